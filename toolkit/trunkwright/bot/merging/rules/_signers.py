"""Works out who has yet to sign the CLA, and the status that says so."""

from trunkwright.forge import Check, Outcome, Person, PullRequest
from trunkwright.settings import Cla

# The name of the commit status that shows who has signed.
CLA_CONTEXT = "CLA"


def signature_file(account_id: int) -> str:
    """Return the name of the file that holds an account's signature."""
    return f"{account_id}.json"


def unsigned(pull: PullRequest, cla: Cla) -> list[Person]:
    """Return the people who have yet to sign.

    Anyone can put any email on a commit, so whoever opened the pull request must sign
    too.
    """
    exempt = {name.lower().removeprefix("@") for name in cla.exempt}
    opener = (
        [Person(pull.author, "", pull.author, pull.author_id)] if pull.author else []
    )
    people = {
        (person.login or person.email or person.name).lower(): person
        for person in (*opener, *pull.commit_authors)
        if not exempt & {(person.login or "").lower(), person.email.lower()}
        and not (
            person.account_id
            and signature_file(person.account_id) in pull.signature_files
        )
    }
    return list(people.values())


def cla_status(pull: PullRequest, cla: Cla) -> Check:
    """Return the CLA's status, as the signatures stand now."""
    count = len(unsigned(pull, cla))
    outcome, text = Outcome.PASSED, f"Everyone has signed version {cla.version}."
    if count:
        outcome, text = Outcome.FAILED, f"{count} yet to sign version {cla.version}."
    elif "commits" in pull.cut_short:
        outcome, text = Outcome.FAILED, "It has more commits than GitHub lists."
    return Check(CLA_CONTEXT, outcome, url=cla.document, description=text)


def identity(person: Person) -> str:
    """Return a person's login or, without one, their name and email."""
    return person.login or f"{person.name} <{person.email}>"
