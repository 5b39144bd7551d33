"""The message of the commit that lands. docs/formats.md defines its trailers."""

import re
from collections.abc import Iterable, Iterator

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.merging._commands import Merge
from trunkwright.bot.merging.rules import Decision
from trunkwright.bot.merging.rules.reasons import SkippedQueue
from trunkwright.bot.state import (
    EXCUSED_FAILURE,
    FORMAT_TRAILER,
    MERGE_COMMAND,
    OWN_LABELS,
    credit,
    trailer_block,
    without_skip_marks,
)
from trunkwright.bot.text import one_line, shown_lines
from trunkwright.forge import PullRequest, same_login

# Lines that pass for a trailer, here or in PyTorch's history, or at which git stops
# looking for trailers.
_FORGERY = re.compile(
    r"""\s*(pull.request(\ resolved)? | [\w-]+[-\ ]by | [\w-]+-command | trunkwright-[\w-]+
        | label | skip-checks | (force|excuse|revert)-(reason|class)
        | reverted-pull-request | (skipped|excused|retried)-[\w-]+)\s*:
    | ---(\s|$) | .\ -{10,}\ >8""",
    re.IGNORECASE | re.VERBOSE,
)
_STACK_LIST = re.compile(r"^Stack.{0,200}:\r?\n(\* [^\r\n]+(\r?\n|\Z))+", re.MULTILINE)
_BY_DEPENDABOT = re.compile(r"(dependabot|renovate)(-preview)?(\[bot\])?$")
# Someone may have opened its pull request again under their own name.
_DEPENDABOTS_WORDS = re.compile(
    r"\ABumps [^\n]+\s+<details>|<summary>Dependabot commands"
)
_DETAILS_TAG = re.compile(r"(</?details\b[^<>]{0,200}>)", re.IGNORECASE)
_DEPENDABOT_LINE = re.compile(
    r"^(<br ?/?>|\[//\]: # .*|\[!\[Dependabot compatibility.*)\r?$", re.MULTILINE
)
_CC_LINE = re.compile(r"cc:?(\s+@[\w/-]+,?)+\s*", re.IGNORECASE)
_SIGN_OFF = re.compile(
    r" {0,8}signed-off-by *: *([^<>\s][^<>]{0,200}(?:<[^<>\s]+>)?)\s*", re.IGNORECASE
)


def _defuse(line: str) -> str:
    return f"> {line}" if _FORGERY.match(line) else line


def commit_title(pull: PullRequest) -> str:
    return without_skip_marks(_defuse(f"{one_line(pull.title)} (#{pull.number})"))


def _without_folded_html(text: str) -> str:
    """Drop what Dependabot folds away: another project's notes, and its own commands."""
    kept, depth = [], 0
    for piece in _DETAILS_TAG.split(text):
        if _DETAILS_TAG.fullmatch(piece):
            depth = max(depth + (-1 if piece[1] == "/" else 1), 0)
        elif not depth:
            kept.append(piece)
    return re.sub(r"(\r?\n){3,}", "\n\n", _DEPENDABOT_LINE.sub("", "".join(kept)))


def _description(pull: PullRequest) -> tuple[str, list[str]]:
    """Return the part of the description that goes into the commit, and its sign-offs."""
    text = _STACK_LIST.sub("", pull.body, 1) if pull.is_stacked else pull.body
    if _BY_DEPENDABOT.match(pull.author or "") or _DEPENDABOTS_WORDS.search(text):
        text = _without_folded_html(text)
    kept, signed = [], []
    for shown, is_code in shown_lines(text):
        line = re.sub(r"[\x00-\x08\x0e-\x1b\x7f\ufeff]", "", shown)
        if _SIGN_OFF.fullmatch(line) and not is_code:
            signed.append(line)
        elif not _CC_LINE.fullmatch(line):
            kept.append(_defuse(line).rstrip())
    return re.sub(r"\n{4,}", "\n\n", "\n".join(kept)).strip("\n"), signed


def _sign_offs(pull: PullRequest, description: Iterable[str]) -> Iterable[str]:
    said = (line for message in pull.commit_messages for line in message.splitlines())
    matches = filter(None, map(_SIGN_OFF.fullmatch, (*said, *description)))
    people: dict[str, str] = {}
    for match in matches:
        people.setdefault(one_line(match[1]).lower(), match[1])
    return people.values()


def _co_authors(pull: PullRequest) -> Iterator[str]:
    # GitHub makes the pull request's author the commit's author.
    seen: set[str] = set()
    for person in pull.commit_authors:
        email = person.email
        keys = {key.lower() for key in (email, person.login) if key}
        if email and not keys & seen and not same_login(person.login, pull.author):
            yield credit(person)
        seen |= keys


def _trailers(
    pull: PullRequest,
    received: ReceivedCommand,
    merge: Merge,
    decision: Decision,
    of_ci: Iterable[tuple[str, str]],
) -> Iterator[tuple[str, str]]:
    yield "Pull-Request", pull.url
    for login in decision.approvers:
        yield "Approved-by", login
    yield MERGE_COMMAND, received.url
    if merge.force is not None:
        yield "Forced-by", received.requester
        yield "Force-Reason", merge.force
        for check in decision.bypassed:
            yield "Skipped-Check", f"{check.name} ({check.outcome})"
        for number in pull.freezes:
            yield "Skipped-Freeze", f"#{number}"
    elif merge.ignore is not None:
        yield "Excused-by", received.requester
        yield "Excuse-Reason", merge.ignore or "already failing when merge -i was given"
        for check in decision.bypassed:
            yield "Excused-Check", check.name
    for note in decision.notes:
        if isinstance(note, SkippedQueue):
            yield "Skipped-Queue", note.base
    excused = [(EXCUSED_FAILURE, f"{c.name} ({why})") for c, why in decision.excused]
    yield from excused
    yield from dict.fromkeys(trailer for trailer in of_ci if trailer not in excused)
    for label in sorted(decision.labels):
        if label.lower() not in OWN_LABELS:
            yield "Label", label
    yield FORMAT_TRAILER
    for author in _co_authors(pull):
        yield "Co-authored-by", author


def commit_body(
    pull: PullRequest,
    received: ReceivedCommand,
    merge: Merge,
    decision: Decision,
    carried: Iterable[tuple[str, str]] = (),
    of_ci: Iterable[tuple[str, str]] = (),
) -> str:
    description, lines = _description(pull)
    signed = (("Signed-off-by", person) for person in _sign_offs(pull, lines))
    block = trailer_block(
        (*carried, *_trailers(pull, received, merge, decision, of_ci), *signed)
    )
    return without_skip_marks(f"{description}\n\n{block}\n".lstrip("\n"))
