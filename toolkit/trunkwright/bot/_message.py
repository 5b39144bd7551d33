"""The message of a landed commit. docs/formats.md defines its trailers."""

import re
from collections.abc import Iterator

from trunkwright.bot._bot import PENDING_LABEL
from trunkwright.bot._commands import Merge
from trunkwright.bot._ledger import Order
from trunkwright.bot._policy import Decision
from trunkwright.bot._text import one_line
from trunkwright.forge._model import PullRequest, same_login

FORMAT_VERSION = 1
_COMMAND = "Merge-Command"
# Lines that pass for a trailer, here or in PyTorch's history, or at which git stops
# looking for trailers.
_FORGERY = re.compile(
    r"""\s*(pull.request(\ resolved)? | [\w-]+[-\ ]by | merge-command | trunkwright-[\w-]+
        | label | (force|excuse)-reason | (skipped|excused)-[\w-]+)\s*:
    | ---(\s|$) | .\ -{10,}\ >8""",
    re.IGNORECASE | re.VERBOSE,
)
_CC_LINE = re.compile(r"cc:?(\s+@[\w/-]+,?)+\s*", re.IGNORECASE)


def _defuse(line: str) -> str:
    return f"> {line}" if _FORGERY.match(line) else line


def title(pull: PullRequest) -> str:
    return _defuse(f"{one_line(pull.title)} (#{pull.number})")


def _description(body: str) -> str:
    lines = re.sub(r"[\x00-\x08\x0e-\x1b\x7f\ufeff]", "", body).splitlines()
    kept = (_defuse(line).rstrip() for line in lines if not _CC_LINE.fullmatch(line))
    return "\n".join(kept).strip("\n")


def _co_authors(pull: PullRequest) -> Iterator[str]:
    # GitHub makes the pull request's author the commit's author.
    seen: set[str] = set()
    for person in pull.commit_authors:
        name, email = (re.sub("[<>]", "", t) for t in (person.name, person.email))
        keys = {key.lower() for key in (email, person.login) if key}
        if email and not keys & seen and not same_login(person.login, pull.author):
            yield f"{name or person.login or email} <{email}>"
        seen |= keys


def _trailers(
    pull: PullRequest, order: Order, merge: Merge, decision: Decision
) -> Iterator[tuple[str, str]]:
    yield "Pull-Request", pull.url
    for login in decision.approvers:
        yield "Approved-by", login
    yield _COMMAND, f"{pull.url}#{order.key}"
    if merge.force is not None:
        yield "Forced-by", order.requester
        yield "Force-Reason", merge.force
        for check in decision.bypassed:
            yield "Skipped-Check", f"{check.name} ({check.outcome})"
        for number in pull.freezes:
            yield "Skipped-Freeze", f"#{number}"
    elif merge.ignore is not None:
        yield "Excused-by", order.requester
        yield "Excuse-Reason", merge.ignore or "already failing when merge -i was given"
        for check in decision.bypassed:
            yield "Excused-Check", check.name
    for check, cause in decision.excused:
        yield "Excused-Failure", f"{check.name} ({cause})"
    for label in sorted(pull.labels):
        if label.lower() != PENDING_LABEL:
            yield "Label", label
    yield "Trunkwright-Format", str(FORMAT_VERSION)
    for author in _co_authors(pull):
        yield "Co-authored-by", author


def body(pull: PullRequest, order: Order, merge: Merge, decision: Decision) -> str:
    trailers = _trailers(pull, order, merge, decision)
    block = "\n".join(f"{key}: {one_line(value)}" for key, value in trailers)
    return f"{_description(pull.body)}\n\n{block}\n".lstrip("\n")


def command_key(message: str) -> str | None:
    """The command that a commit with this message was landed on."""
    block = message.strip().rpartition("\n\n")[2]
    match = re.search(rf"^{_COMMAND}: \S+#(\S+)$", block, re.MULTILINE)
    return match[1] if match else None
