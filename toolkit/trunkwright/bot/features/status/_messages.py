"""Writes the text of the status comment, and the replies about it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from trunkwright import _paths
from trunkwright.bot.merging import Cause, Diagnosis, is_optional
from trunkwright.bot.state import FailedJob, WatchState
from trunkwright.bot.text import code, commit, link, one_line, paragraphs, series
from trunkwright.failures import Failure, Kind
from trunkwright.forge import Check, Outcome, PullRequest
from trunkwright.settings import LINK_FIELDS, STATUS_COMMENT, Policy, StatusComment

_OPTIONAL = "optional"
_MOST_JOBS, _MOST_LINKS = 40, 5
# Those that `init --lint` puts into `.lintrunner.toml`.
_UNDER_LINTRUNNER = ("ruff", "flake8", "black", "mypy")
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
    _OPTIONAL: "Optional",
}
# Room for a section's heading, and for its count of what was left out.
_FRAME = 80


def _jobs(checks: Sequence[Check]) -> str:
    names = [
        link(code(check.name), check.url if place < _MOST_LINKS else None)
        for place, check in enumerate(checks[:_MOST_JOBS])
    ]
    more = len(checks) - len(names)
    return ", ".join(names) + (f" and {more} more jobs" if more else "")


def _job_entry(check: Check) -> str:
    """Return the entry of a check of which no failure is known."""
    return f"- {_jobs([check])}" + (
        f": {code(check.description)}" if check.description else ""
    )


@dataclass(frozen=True)
class FailureList:
    diagnoses: Mapping[Check, Diagnosis]
    jobs: Mapping[int, FailedJob]
    # The ids of the tests that are known to flake.
    flaky: frozenset[str]
    has_lintrunner: bool
    watch: WatchState

    def _advice(self, failure: Failure) -> str:
        tools = ("lintrunner", *(_UNDER_LINTRUNNER if self.has_lintrunner else ()))
        if failure.tool in tools:
            return " (run `lintrunner -a`)"
        return " (known to flake)" if failure.id in self.flaky else ""

    def entries(
        self, failed: Sequence[Check], policy: Policy
    ) -> Iterator[tuple[str, str]]:
        """Yield each entry with the section that it goes in."""
        groups: dict[tuple[str, str, str], tuple[Failure, list[Check]]] = {}
        rest = []
        for check in failed:
            job = self.jobs.get(check.job or 0, FailedJob(0))
            diagnosis = self.diagnoses.get(check, Diagnosis(Cause.NEW))
            section = _OPTIONAL if is_optional(check, policy) else diagnosis.cause
            is_whole = (
                section == _OPTIONAL or diagnosis.is_listed or not diagnosis.failures
            )
            issue = (
                f" (hidden by {link('an issue', diagnosis.source)} on the job)"
                * bool(diagnosis.source)
            )
            parts = [(failure, section, issue) for failure in job.failures]
            if not is_whole:
                parts = [
                    (
                        e.failure,
                        e.cause,
                        f" ({link('issue', e.source)})" if e.source else "",
                    )
                    for e in diagnosis.failures
                ]
            for failure, kind, remark in parts:
                name = failure.id if failure.kind is Kind.TEST else failure.signature
                checks = groups.setdefault((kind, name, remark), (failure, []))[1]
                checks += [check] * (check not in checks)
            is_hidden = section is Cause.NEW and all(
                kind != section for _, kind, _ in parts
            )
            if not parts:
                rest.append((section, _job_entry(check) + issue))
            elif is_hidden and job.gap:
                rest.append(
                    (section, f"- {_jobs([check])} is not excused, as {job.gap}.")
                )
            elif job.more:
                rest.append((section, f"- {_jobs([check])}: {job.more} more failures"))
        for (kind, _, remark), (failure, checks) in groups.items():
            advice = self._advice(failure) if kind == Cause.NEW else ""
            if number := self.watch.issue_on(failure):
                advice = f" (trunk has it too: #{number})"
            more = f" and {failure.others} more" * bool(failure.others)
            yield kind, f"- {_jobs(checks)}: {code(failure.line, 400)}{more}{remark}{advice}"
        yield from rest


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
    """Yield the sections that fit.

    The smallest gets its room first, so that a long one crowds no other out.
    """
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
        entries[_OPTIONAL if is_optional(check, policy) else kind].append(
            _job_entry(check)
        )
    settings = STATUS_COMMENT.of(config)
    assert settings
    opening = paragraphs(explanation, _links(pull, settings))[: room // 2]
    closing = (
        f"{sum(check.passes for check in checks)} of {len(checks)} checks had passed when"
        " this was written. It is updated when a check fails or the last one ends;"
        f" {code(f'{config.handle} status')} refreshes it."
    )
    sections = _sections(entries, room - len(opening) - len(closing) - _FRAME)
    return paragraphs(opening, *sections, closing)
