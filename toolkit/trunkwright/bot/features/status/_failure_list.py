"""Lists a pull request's failures by test, each once with the jobs in which it failed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from trunkwright.bot.merging import Cause, Diagnosis, is_optional
from trunkwright.bot.state import FailedJob
from trunkwright.bot.text import code, link
from trunkwright.failures import Failure, Kind
from trunkwright.forge import Check
from trunkwright.settings import Policy

OPTIONAL = "optional"
_MOST_JOBS, _MOST_LINKS = 40, 5
# Those that `init --lint` puts into `.lintrunner.toml`.
_UNDER_LINTRUNNER = ("ruff", "flake8", "black", "mypy")


def _jobs(checks: Sequence[Check]) -> str:
    names = [
        link(code(check.name), check.url if place < _MOST_LINKS else None)
        for place, check in enumerate(checks[:_MOST_JOBS])
    ]
    more = len(checks) - len(names)
    return ", ".join(names) + (f" and {more} more jobs" if more else "")


def job_entry(check: Check) -> str:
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
            section = OPTIONAL if is_optional(check, policy) else diagnosis.cause
            is_whole = (
                section == OPTIONAL or diagnosis.is_listed or not diagnosis.failures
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
                rest.append((section, job_entry(check) + issue))
            elif is_hidden and job.gap:
                rest.append(
                    (section, f"- {_jobs([check])} is not excused, as {job.gap}.")
                )
            elif job.more:
                rest.append((section, f"- {_jobs([check])}: {job.more} more failures"))
        for (kind, _, remark), (failure, checks) in groups.items():
            advice = self._advice(failure) if kind == Cause.NEW else ""
            more = f" and {failure.others} more" * bool(failure.others)
            yield kind, f"- {_jobs(checks)}: {code(failure.line, 400)}{more}{remark}{advice}"
        yield from rest
