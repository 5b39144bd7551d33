"""Chooses the commits that a search tests next, and says when it has an answer.

Commits are numbered from 0, the last green one, to the red one. One pass clears a commit
and all before it. A failure may be chance, so a commit is named only after many.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from trunkwright.bot.state import Conclusion, ProbeResult

# If a tenth of all runs fail by chance, an innocent commit fails so often once in 10,000
# times that it is suspected.
FAILURES_TO_BLAME = 5
PASSES_OF_THE_PARENT = 2
# Less is at stake in blaming nobody.
_FAILURES_OF_THE_LAST_GREEN = 3
_MOST_WITHOUT_A_RESULT = 3
_MOST_RUNS_OF_THE_PARENT = 5
_CLEARING = (ProbeResult.PASSED, ProbeResult.FAILED_OTHERWISE)
# The results of each commit's runs.
Results = Sequence[Sequence[ProbeResult]]


@dataclass(frozen=True)
class Answer:
    """The end of a search."""

    conclusion: Conclusion
    culprit: int | None = None


def bounds(results: Results) -> tuple[int, int]:
    """Return the last commit that is cleared, or -1, and the first after it that failed."""
    cleared = (i for i, own in enumerate(results) if any(r in _CLEARING for r in own))
    low = max(cleared, default=-1)
    later = range(low + 1, len(results))
    failed = (i for i in later if ProbeResult.FAILED in results[i])
    return low, next(failed, len(results))


def _spread(commits: Sequence[int], count: int) -> list[int]:
    """Choose so many of the commits that they split the rest evenly."""
    count = min(count, len(commits))
    return [
        commits[(len(commits) + 1) * k // (count + 1) - 1] for k in range(1, count + 1)
    ]


def _confirmation(
    results: Results, suspect: int, needs_green_parent: bool
) -> list[int]:
    """Return the runs that are still needed to name the suspect, the parent's first."""
    parent = results[suspect - 1]
    cleared = sum(result in _CLEARING for result in parent)
    passes = PASSES_OF_THE_PARENT - cleared
    if needs_green_parent:
        green = PASSES_OF_THE_PARENT - parent.count(ProbeResult.PASSED)
        passes = max(passes, min(green, _MOST_RUNS_OF_THE_PARENT - cleared))
    failures = FAILURES_TO_BLAME - results[suspect].count(ProbeResult.FAILED)
    pairs = zip_longest([suspect - 1] * passes, [suspect] * failures)
    return [commit for pair in pairs for commit in pair if commit is not None]


def next_round(
    results: Results, untestable: Collection[int], slots: int, needs_green_parent: bool
) -> Answer | list[int]:
    """Return the answer, or else the commits to test at once. One may be listed again."""

    def can_test(commit: int) -> bool:
        unknown = results[commit].count(ProbeResult.UNKNOWN)
        return commit not in untestable and unknown < _MOST_WITHOUT_A_RESULT

    low, high = bounds(results)
    if high == len(results):
        return Answer(Conclusion.CHANCE)
    failures = results[high].count(ProbeResult.FAILED)
    if high == 0 and failures >= _FAILURES_OF_THE_LAST_GREEN:
        return Answer(Conclusion.OUTSIDE)
    if high == 0:
        wanted = [0] * (_FAILURES_OF_THE_LAST_GREEN - failures)
    elif inside := list(filter(can_test, range(max(low, 0) + 1, high))):
        wanted = [0] * (low < 0 and can_test(0))
        wanted += _spread(inside, slots - len(wanted))
    elif high - max(low, 0) > 1:
        return Answer(Conclusion.UNDECIDED)
    elif not (wanted := _confirmation(results, high, needs_green_parent)):
        return Answer(Conclusion.CULPRIT, high)
    if not all(map(can_test, wanted)):
        return Answer(Conclusion.UNDECIDED)
    # A spare slot saves a round if the parent fails by chance.
    return [*wanted, *[low] * (low in wanted)][:slots]
