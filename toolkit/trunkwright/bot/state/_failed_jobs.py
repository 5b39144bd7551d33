"""What the bot keeps of each failed job, in a marker or in the line, so that it reads it once."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, fields, replace
from typing import Any

import msgspec

from trunkwright.failures import Failure, Gap

# This is above the most failures that are ever excused.
MOST_FAILURES_KEPT = 12


@dataclass(frozen=True)
class FailedJob:
    """One failed job: its failures, and what is known of them from trunk and other attempts."""

    job: int
    run: int | None = None
    # The check's name.
    name: str = ""
    failures: tuple[Failure, ...] = ()
    # How many more failures it has.
    more: int = 0
    gap: Gap | None = None
    # How often it has failed in its run. 0: it cannot be run again.
    failed_attempts: int = 0
    # The ids of those of its tests that passed in another attempt.
    passed_before: tuple[str, ...] = ()
    # The log has fixes from the lint action.
    has_patches: bool = False
    # The trunk commit that it was merged with or, if its log shows that it was not, the head.
    tested_with: str = ""
    # Trunk's failed jobs of that name. None: they have yet to be compared with it.
    trunk_jobs: tuple[int, ...] | None = None
    # The signatures of the failures that those have too.
    on_trunk: tuple[str, ...] = ()
    # On a candidate, the files of its failed tests that a member changes.
    changed_files: tuple[str, ...] = ()

    def shortened(self) -> "FailedJob":
        """Return it with as many failures as are kept, those that trunk lacks first."""
        theirs = set(self.on_trunk)
        ranked = sorted(self.failures, key=lambda failure: failure.signature in theirs)
        kept = ranked[:MOST_FAILURES_KEPT]
        return replace(
            self,
            failures=tuple(kept),
            more=self.more + len(ranked) - len(kept),
            on_trunk=tuple(f.signature for f in kept if f.signature in theirs),
            passed_before=tuple(f.id for f in kept if f.id in self.passed_before),
        )


def as_stored(jobs: Sequence[FailedJob]) -> dict[str, Any]:
    """Return them as JSON's data. The jobs of a matrix share one copy of a failure."""
    failures = dict.fromkeys(failure for job in jobs for failure in job.failures)
    places = {failure: place for place, failure in enumerate(failures)}
    entries = (
        asdict(replace(job, failures=()))
        | {
            "failures": [places[f] for f in job.failures],
            "gap": job.gap and job.gap.name,
        }
        for job in jobs
    )
    return {
        "failures": list(map(astuple, failures)),
        "jobs": [
            {k: v for k, v in e.items() if v or k == "trunk_jobs"} for e in entries
        ],
    }


def from_stored(stored: dict[str, Any] | None) -> tuple[FailedJob, ...]:
    """Parse what `as_stored` returned. A damaged record raises one of `DAMAGE`."""
    if not stored:
        return ()
    names = [field.name for field in fields(Failure)]
    failures = [
        dict(zip(names, row[: len(names)], strict=True)) for row in stored["failures"]
    ]
    jobs = [
        job
        | {
            "failures": [failures[place] for place in job.get("failures", ())],
            "gap": Gap[job["gap"]] if "gap" in job else None,
        }
        for job in stored["jobs"]
    ]
    return msgspec.convert(jobs, tuple[FailedJob, ...])


def stored_size(data: object) -> int:
    """Return how many characters it takes at most. A marker escapes some in six."""
    text = json.dumps(data, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, "<>@-"))


def fitting(jobs: Iterable[FailedJob], room: int) -> tuple[FailedJob, ...]:
    """Return as many of the first jobs as can be stored in so many characters."""
    kept = list(jobs)
    while kept and stored_size(as_stored(kept)) > room:
        del kept[-1 - len(kept) // 8 :]
    return tuple(kept)
