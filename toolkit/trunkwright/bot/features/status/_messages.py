"""The text of the status comment."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from trunkwright import _paths
from trunkwright.bot.merging import Cause, Diagnosis, is_optional
from trunkwright.bot.state._marker import LogExcerpt
from trunkwright.bot.text._escape import (
    code,
    commit,
    link,
    one_line,
    paragraphs,
    series,
)
from trunkwright.forge._model import Check, Outcome, PullRequest
from trunkwright.settings._policy import Policy
from trunkwright.settings._status_comment import (
    LINK_FIELDS,
    STATUS_COMMENT,
    StatusComment,
)

TURNED_OFF = f"`status_comment` is not turned on in {code(_paths.CONFIG)}."
NOT_OPEN = "It is not open, so it has no status."
_OPTIONAL = "optional"
_HEADINGS = {
    Cause.NEW: "New failures",
    Outcome.PENDING: "Pending",
    Outcome.HELD: "Awaiting approval",
    Cause.TRUNK: "Broken on trunk",
    Cause.FLAKY: "Flaky",
    Cause.UNSTABLE: "Unstable",
    _OPTIONAL: "Optional",
}
# Room for a section's heading, and for its count of what was left out.
_FRAME = 80


def opted_out(label: str) -> str:
    return f"The label {code(label)} turns the status comment off here."


def refreshed(url: str) -> str:
    return f"{link('The status comment', url)} is up to date."


def still_waiting(names: Sequence[str]) -> str:
    return f"The merge is still waiting. It will excuse {series(names)}."


def closed(pull: PullRequest, landed: str | None) -> str:
    return f"Merged {commit(pull.head)} as {landed}." if landed else "It is closed."


def _links(pull: PullRequest, settings: StatusComment) -> str:
    values = (str(pull.number), pull.head, quote(pull.head_branch, safe=""))
    fields = dict(zip(LINK_FIELDS, values, strict=True))
    return " · ".join(
        link(
            re.sub(r"[\\\[\]<`]", r"\\\g<0>", one_line(name)[:100]),
            re.sub(r"{(\w+)}", lambda field: fields[field[1]], url),
        )
        for name, url in settings.links
    )


def _entry(check: Check, excerpt: LogExcerpt | None, source: str | None) -> str:
    text = f"- {link(code(check.name), check.url)}"
    if line := (excerpt and excerpt.line) or check.description:
        text += f": {code(line)}"
    if excerpt and excerpt.others:
        text += f" and {excerpt.others} more"
    return f"{text} ({link('issue', source)})" if source else text


def _sections(entries: Mapping[str, list[str]], room: int) -> Iterator[str]:
    """The smallest is served first, so that a long list crowds no other out."""
    shown, left = {}, len(entries)
    for kind in sorted(entries, key=lambda kind: sum(map(len, entries[kind]))):
        share = room // left - _FRAME
        lines: list[str] = []
        for line in entries[kind]:
            if (share := share - len(line) - 1) < 0:
                lines.append(f"- and {len(entries[kind]) - len(lines)} more")
                break
            lines.append(line)
        shown[kind] = "\n".join(lines)
        room, left = room - len(shown[kind]) - _FRAME, left - 1
    for kind, heading in _HEADINGS.items():
        if kind in shown:
            yield f"### {heading} ({len(entries[kind])})\n{shown[kind]}"


def status(
    pull: PullRequest,
    explanation: str,
    checks: Sequence[Check],
    diagnoses: Mapping[Check, Diagnosis],
    excerpts: Mapping[int, LogExcerpt],
    policy: Policy,
    room: int,
) -> str:
    config = policy.config
    entries: dict[str, list[str]] = defaultdict(list)
    for check in sorted((c for c in checks if not c.passes), key=lambda c: c.name):
        diagnosis = diagnoses.get(check, Diagnosis(Cause.NEW))
        kind: str = Outcome.HELD if check.outcome is Outcome.HELD else Outcome.PENDING
        kind = diagnosis.cause if check.outcome is Outcome.FAILED else kind
        kind = _OPTIONAL if is_optional(check, policy) else kind
        excerpt = excerpts.get(check.job or 0)
        entries[kind].append(_entry(check, excerpt, diagnosis.source))
    settings = STATUS_COMMENT.of(config)
    assert settings
    opening = paragraphs(explanation, _links(pull, settings))[: room // 2]
    closing = (
        f"{sum(check.passes for check in checks)} of {len(checks)} checks had passed when"
        " this was written. It is updated when a check fails or the last one ends;"
        f" {code(f'{config.handle} drci')} refreshes it."
    )
    sections = _sections(entries, room - len(opening) - len(closing) - _FRAME)
    return paragraphs(opening, *sections, closing)
