"""The tests that have failed and then passed on one commit of trunk's or of the queue's.

It is a file on a branch. It decides how often to retry and what to report, and it excuses
nothing. docs/formats.md defines it.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

import msgspec

from trunkwright.bot.state._stored import DAMAGE, Time

FORMAT_VERSION = 1
# A test that has not flaked for so long is forgotten, and its issue is closed.
QUIET_TIME = timedelta(days=14)
# Each run of the bot reads the file, which has to stay small.
_MOST_TESTS, _MOST_SIGHTINGS, _MOST_RUNS = 200, 10, 200


@dataclass(frozen=True)
class Sighting:
    """One job in which a test failed by chance."""

    run: int
    job: int
    at: Time


@dataclass(frozen=True)
class FlakyTest:
    """A test that has failed by chance, with its latest sightings."""

    id: str
    count: int = 0
    # The latest, oldest first.
    sightings: tuple[Sighting, ...] = ()
    # The number of the bot's issue on it. 0: GitHub refused to open one.
    issue: int | None = None

    def lately(self, now: datetime) -> list[Sighting]:
        return [seen for seen in self.sightings if now - seen.at < QUIET_TIME]


@dataclass(frozen=True)
class FlakeHistory:
    """The stored record of the tests that flake."""

    # The one that flaked last comes last.
    tests: tuple[FlakyTest, ...] = ()
    # Trunk's re-runs that have been looked at, each as its id and its attempt.
    runs: tuple[tuple[int, int], ...] = ()

    def known(self, now: datetime) -> frozenset[str]:
        """Return the ids of the tests that are known to flake."""
        return frozenset(test.id for test in self.tests if test.lately(now))

    def noting(self, flakes: Iterable[tuple[str, Sighting]]) -> "FlakeHistory":
        """Return it with these counted. A job counts once, however often it is seen."""
        tests = {test.id: test for test in self.tests}
        for name, new in flakes:
            test = tests.get(name, FlakyTest(name))
            jobs = [seen.job for seen in test.sightings]
            is_forgotten = len(jobs) == _MOST_SIGHTINGS and new.job < min(jobs)
            if new.job not in jobs and not is_forgotten:
                kept = sorted((*test.sightings, new), key=lambda seen: seen.job)
                tests.pop(name, None)
                tests[name] = replace(
                    test, count=test.count + 1, sightings=tuple(kept[-_MOST_SIGHTINGS:])
                )
        spare = [name for name, test in tests.items() if not test.issue]
        for name in spare[: max(len(tests) - _MOST_TESTS, 0)]:
            del tests[name]
        return replace(self, tests=tuple(tests.values()))

    def with_run(self, run: int, attempt: int) -> "FlakeHistory":
        return replace(self, runs=(*self.runs, (run, attempt))[-_MOST_RUNS:])

    def with_test(self, old: FlakyTest, new: FlakyTest | None) -> "FlakeHistory":
        tests = (new if test == old else test for test in self.tests)
        return replace(self, tests=tuple(filter(None, tests)))

    def render(self) -> str:
        fields = {"format": FORMAT_VERSION, **asdict(self)}
        return json.dumps(fields, separators=(",", ":"), default=datetime.isoformat)


def read_history(content: bytes | None) -> FlakeHistory | None:
    """Parse the stored history. Return None if it is damaged, or a later release's."""
    try:
        fields = json.loads(content or b"{}")
        if fields["format"] != FORMAT_VERSION:
            return None
        return msgspec.convert(
            {key: fields[key] for key in ("tests", "runs")}, FlakeHistory
        )
    except DAMAGE:
        return None
