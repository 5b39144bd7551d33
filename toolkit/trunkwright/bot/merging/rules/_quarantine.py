"""Reads the issues in which a writer marks a job or a test as one to pass over."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from trunkwright.bot.state import FailedJob
from trunkwright.failures import Failure, Kind
from trunkwright.forge import Check, Issue

_TITLE = re.compile(r"\[?(flaky|unstable|quarantined?|disabled)\]?:? (.+)")
# PyTorch's, as in `test_add (__main__.TestOps)`.
_TEST_AND_OWNER = re.compile(r"(\S+) \(([\w.]+)\)")
_PLATFORMS = re.compile(r"(?im)^platforms:(.*)")
_PLATFORM_NAMES = {
    "linux": "linux|ubuntu",
    "win": "win",
    "windows": "win",
    "macos": "mac",
}


@dataclass(frozen=True)
class FailureEvidence:
    """What is known of one commit's failures."""

    # By id, with the earlier attempts that were kept.
    jobs: Mapping[int, FailedJob] = field(default_factory=dict)
    issues: Sequence[Issue] = ()
    # The files that the pull request, or the candidate, changes.
    paths: Sequence[str] = ()
    # The ids of the tests that are known to flake.
    flaky: frozenset[str] = frozenset()

    def failures_of(self, check: Check) -> tuple[Failure, ...]:
        job = self.jobs.get(check.job or 0)
        return job.failures if job else ()


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _marking(issue: Issue) -> tuple[str, str]:
    """Return the first word of its title, and what that names."""
    match = _TITLE.fullmatch(_plain(issue.title))
    return (match[1], match[2].strip('`"“”')) if match else ("", "")


def marks_job(issue: Issue, check: Check, word: str) -> bool:
    """Return whether the issue's title names this job.

    `FLAKY CI / test` covers all of its matrix.
    """
    name = _plain(check.name)
    return _marking(issue) in ((word, name), (word, name.partition(" (")[0]))


def _names_test(named: str, failure: Failure) -> bool:
    """Return whether a name means the failed test.

    It may leave out the file, the package and the parameters.
    """
    whole = _plain(failure.id)
    names = whole, whole.partition("[")[0]
    if match := _TEST_AND_OWNER.fullmatch(named):
        *owners, _ = re.split(r"(?:\.py)?::|[./]", names[1])
        is_owned = match[2].rpartition(".")[2] in (*owners[-1:], "__main__")
        if is_owned and _names_test(match[1], failure):
            return True
    ends = tuple(separator + named for separator in ("::", ".", " > ", " › "))
    return any(name == named or name.endswith(ends) for name in names)


def _is_on_its_platforms(issue: Issue, check: Check) -> bool:
    """Return whether the job's name shows a platform that the issue lists, or it lists none."""
    listed = re.findall(r"\w+", "".join(_PLATFORMS.findall(issue.body)[:1]).lower())
    return not listed or any(
        re.search(rf"(?<![a-z])({_PLATFORM_NAMES.get(name, name)})", check.name.lower())
        for name in listed
    )


def quarantines(issue: Issue, failure: Failure, check: Check) -> bool:
    named = _marking(issue)[1]
    return (
        bool(named)
        and failure.kind is Kind.TEST
        and _names_test(named, failure)
        and _is_on_its_platforms(issue, check)
    )


def vouched_issues(
    issues: Iterable[Issue],
    checks: Sequence[Check],
    is_bot: Callable[[str | None], bool],
    can_write: Callable[[str], bool],
    failures_of: Callable[[Check], Sequence[Failure]] = lambda check: (),
) -> tuple[Issue, ...]:
    """Return the issues on checks that have not passed, by authors who may say so.

    An author can change the title after somebody else has labelled it.
    """
    unpassed = [check for check in checks if not check.passes]

    def is_about(issue: Issue, check: Check) -> bool:
        return any(
            marks_job(issue, check, word) for word in ("flaky", "unstable")
        ) or any(quarantines(issue, failure, check) for failure in failures_of(check))

    return tuple(
        issue
        for issue in issues
        if any(is_about(issue, check) for check in unpassed)
        and (is_bot(issue.author) or (issue.author and can_write(issue.author)))
    )


def standing_issues(
    evidence: FailureEvidence,
    checks: Sequence[Check],
    is_bot: Callable[[str | None], bool],
    can_write: Callable[[str], bool],
    body_of: Callable[[int], str],
) -> tuple[Issue, ...]:
    """Return the vouched issues on jobs and on tests. PyTorch's form comes with its body."""
    issues = vouched_issues(
        evidence.issues, checks, is_bot, can_write, evidence.failures_of
    )
    return tuple(
        replace(i, body=body_of(i.number)) if _marking(i)[0] == "disabled" else i
        for i in issues
    )
