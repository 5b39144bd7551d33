"""The text of the status comment."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from trunkwright import _paths
from trunkwright.bot.features.status._failure_list import (
    OPTIONAL,
    FailureList,
    job_entry,
)
from trunkwright.bot.merging import Cause, is_optional
from trunkwright.bot.text import code, commit, link, one_line, paragraphs, series
from trunkwright.forge import Check, Outcome, PullRequest
from trunkwright.settings import LINK_FIELDS, STATUS_COMMENT, Policy, StatusComment

TURNED_OFF = f"`status_comment` is not turned on in {code(_paths.CONFIG)}."
NOT_OPEN = "It is not open, so it has no status."
_HEADINGS = {
    Cause.NEW: "New failures",
    Outcome.PENDING: "Pending",
    Outcome.HELD: "Awaiting approval",
    Cause.TRUNK: "Broken on trunk",
    Cause.FLAKY: "Flaky",
    Cause.QUARANTINED: "Quarantined",
    Cause.OTHER_ATTEMPT: "Passed in another attempt",
    Cause.UNSTABLE: "Unstable",
    OPTIONAL: "Optional",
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
    failures: FailureList,
    policy: Policy,
    room: int,
) -> str:
    config = policy.config
    entries: dict[str, list[str]] = defaultdict(list)
    unpassed = sorted((c for c in checks if not c.passes), key=lambda c: c.name)
    failed = [check for check in unpassed if check.outcome is Outcome.FAILED]
    for kind, entry in failures.entries(failed, policy):
        entries[kind].append(entry)
    for check in (c for c in unpassed if c.outcome is not Outcome.FAILED):
        kind = Outcome.HELD if check.outcome is Outcome.HELD else Outcome.PENDING
        entries[OPTIONAL if is_optional(check, policy) else kind].append(
            job_entry(check)
        )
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
