"""Records CLA signatures, one file for each signer, and shows who has yet to sign."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from trunkwright import _paths
from trunkwright.bot.commands import Command, ReceivedCommand, Syntax
from trunkwright.bot.context import (
    AddFile,
    Answer,
    CommandHandler,
    Feature,
    PostNotice,
    PostStatus,
    Stage,
    Step,
    ThreadContext,
    WithdrawNotice,
)
from trunkwright.bot.merging import (
    CLA_CONTEXT,
    cla_status,
    identity,
    signature_file,
    status_of,
    unsigned,
)
from trunkwright.bot.state import Marker
from trunkwright.bot.text import bullets, code, link, mention, paragraphs
from trunkwright.forge import Person, PushDenied
from trunkwright.settings import Cla, Config

_MOST_LISTED = 100
_NO_CLA = f"This repository has no `cla` in {code(_paths.CONFIG)}, so there is nothing to sign."
_ONLY_PEOPLE_SIGN = (
    "Only a person can sign. A maintainer can list an app under `cla.exempt`."
)
_FORMAT_VERSION = 1
_NOTICE = "cla"


@dataclass(frozen=True)
class SignCla(Command):
    pass


_SIGN_CLA_SYNTAX = Syntax(
    "sign-cla", SignCla, "Sign the CLA, where this repository has one."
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


def _please_sign(people: Sequence[Person], cla: Cla, config: Config) -> str:
    more = len(people) - _MOST_LISTED
    return paragraphs(
        f"These contributors have not signed {_agreement(cla)}:",
        bullets(map(_unsigned, people[:_MOST_LISTED])),
        f"{more} more have not signed either." if more > 0 else None,
        f"To sign, read it and comment {code(f'{config.handle} sign-cla')}. Your account's"
        " id, the time and the version are then recorded in this repository.",
    )


def _signed(login: str, cla: Cla) -> str:
    return f"{code(login)} has signed {_agreement(cla)}. Thank you."


def _not_signed(cla: Cla, denied: PushDenied) -> str:
    return (
        f"I could not record the signature: {code(denied.message)}. A maintainer must let"
        f" the bot push to {code(cla.branch)}. Then sign again."
    )


def _signature(received: ReceivedCommand, cla: Cla) -> str:
    signature = {
        "format": _FORMAT_VERSION,
        "account_id": received.comment.author_id,
        "login": received.requester,
        "signed_at": received.comment.created_at.isoformat(),
        "document": cla.document,
        "document_version": cla.version,
        "comment": received.comment.url,
    }
    return json.dumps(signature, indent=2) + "\n"


def _handle_sign_cla(
    context: ThreadContext, received: ReceivedCommand, command: SignCla
) -> None:
    cla, account_id = context.config.cla, received.comment.author_id
    if cla is None or account_id is None:
        refusal = _ONLY_PEOPLE_SIGN if cla else _NO_CLA
        return context.perform(Answer(received, refusal))
    signature = AddFile(
        cla.branch,
        f"{cla.folder}/{signature_file(account_id)}",
        _signature(received, cla),
        f"{received.requester} signs version {cla.version} of the CLA",
    )
    if denied := context.perform(signature):
        return context.perform(Answer(received, _not_signed(cla, denied)))
    context.perform(Answer(received, _signed(received.requester, cla)))


def _post_cla_status(context: ThreadContext) -> None:
    cla, pull = context.config.cla, context.pull
    if not (cla and pull.is_open):
        return
    wanted, posted = cla_status(pull, cla), status_of(pull, CLA_CONTEXT)
    if not posted or (posted.outcome, posted.description) != (
        wanted.outcome,
        wanted.description,
    ):
        context.perform(PostStatus(wanted))


def _remind_to_sign(context: ThreadContext) -> None:
    config, pull = context.config, context.pull
    if not config.cla:
        return
    if pull.is_open and (people := unsigned(pull, config.cla)):
        text = _please_sign(people, config.cla, config)
        context.perform(PostNotice(text, Marker(notice=_NOTICE)))
    else:
        context.perform(WithdrawNotice(_NOTICE))


CLA = Feature(
    commands=(
        CommandHandler(
            _SIGN_CLA_SYNTAX,
            _handle_sign_cla,
            works_on_issues=True,
            is_independent=True,
            needs_fresh_snapshot=False,
        ),
    ),
    steps=(
        Step(Stage.GROUNDWORK, _post_cla_status),
        Step(Stage.COSMETIC, _post_cla_status),
        Step(Stage.COSMETIC, _remind_to_sign),
    ),
    informs=lambda config: config.cla is not None,
)
