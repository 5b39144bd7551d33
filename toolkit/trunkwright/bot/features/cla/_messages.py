"""What the bot says of the CLA."""

from collections.abc import Sequence

from trunkwright import _paths
from trunkwright.bot.merging import identity
from trunkwright.bot.text import bullets, code, link, mention, paragraphs
from trunkwright.forge import Person, PushDenied
from trunkwright.settings import Cla, Config

_MOST_LISTED = 100
NO_CLA = f"This repository has no `cla` in {code(_paths.CONFIG)}, so there is nothing to sign."
ONLY_PEOPLE_SIGN = (
    "Only a person can sign. A maintainer can list an app under `cla.exempt`."
)


def _agreement(cla: Cla) -> str:
    return f"version {cla.version} of {link('the Contributor License Agreement', cla.document)}"


def _unsigned(person: Person) -> str:
    if person.login:
        return mention(person.login).strip() or code(person.login)
    return (
        f"{code(identity(person))} is linked to no GitHub account, so it cannot"
        " sign. Add that email to your account, or amend the commits to use one that is."
    )


def please_sign(people: Sequence[Person], cla: Cla, config: Config) -> str:
    more = len(people) - _MOST_LISTED
    return paragraphs(
        f"These contributors have not signed {_agreement(cla)}:",
        bullets(map(_unsigned, people[:_MOST_LISTED])),
        f"{more} more have not signed either." if more > 0 else None,
        f"To sign, read it and comment {code(f'{config.handle} sign-cla')}. Your account's"
        " id, the time and the version are then recorded in this repository.",
    )


def signed(login: str, cla: Cla) -> str:
    return f"{code(login)} has signed {_agreement(cla)}. Thank you."


def not_signed(cla: Cla, denied: PushDenied) -> str:
    return (
        f"I could not record the signature: {code(denied.message)}. A maintainer must let"
        f" the bot push to {code(cla.branch)}. Then sign again."
    )
