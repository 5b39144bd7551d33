"""Says what a failure is down to. Without evidence it is new."""

import enum
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from trunkwright.bot.merging.rules._counted_checks import is_named_itself
from trunkwright.bot.state._marker import LogExcerpt
from trunkwright.forge._model import Check, Issue, Outcome
from trunkwright.settings._policy import Policy
from trunkwright.settings._sections import Flake


class Cause(enum.StrEnum):
    NEW = "new failure"
    TRUNK = "broken on trunk"
    FLAKY = "flaky"
    UNSTABLE = "unstable"


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    # The issue that says so.
    source: str | None = None


def cause_in(issue: Issue, check: Check) -> Cause | None:
    """`FLAKY CI / test` names that job, with any of its matrix values."""
    title = " ".join(issue.title.lower().split())
    match = re.fullmatch(r"\[?(flaky|unstable)\]?:? (.+)", title)
    name = " ".join(check.name.lower().split())
    if match and match[2].strip('`"“”') in (name, name.partition(" (")[0]):
        return Cause(match[1])
    return None


def vouched_issues(
    issues: Iterable[Issue],
    checks: Sequence[Check],
    is_bot: Callable[[str | None], bool],
    can_write: Callable[[str], bool],
) -> tuple[Issue, ...]:
    """Return the issues on checks that have not passed, by authors who may say so.

    An author can change the title after somebody else has labelled it.
    """
    unpassed = [check for check in checks if not check.passes]
    return tuple(
        issue
        for issue in issues
        if any(cause_in(issue, check) for check in unpassed)
        and (is_bot(issue.author) or (issue.author and can_write(issue.author)))
    )


def is_unstable(
    check: Check, policy: Policy, issues: Iterable[Issue], names: Sequence[str] = ()
) -> bool:
    """Return whether `triage` or an issue calls it so, and nothing names the job itself."""
    triage = policy.config.triage
    is_listed = triage is not None and (
        any(part in check.name for part in triage.unstable)
        or any(cause_in(issue, check) is Cause.UNSTABLE for issue in issues)
    )
    return is_listed and not is_named_itself(check, policy, names)


def _fits(flake: Flake, check: Check, excerpt: LogExcerpt | None) -> bool:
    # A flaky error does not cover for another one beside it.
    is_lone = excerpt is not None and excerpt.signature and not excerpt.others
    line = excerpt.line if excerpt and is_lone else ""
    return flake.check in check.name and flake.error in line


def diagnose(
    checks: Iterable[Check],
    excerpts: Mapping[int, LogExcerpt],
    policy: Policy,
    issues: Sequence[Issue],
) -> dict[Check, Diagnosis]:
    """Say what each failure is down to. Without `triage`, nothing is said."""
    if not (triage := policy.config.triage):
        return {}

    def diagnosis(check: Check) -> Diagnosis:
        told = {cause_in(issue, check): issue.url for issue in issues}
        excerpt = excerpts.get(check.job or 0)
        if is_unstable(check, policy, issues):
            return Diagnosis(Cause.UNSTABLE, told.get(Cause.UNSTABLE))
        if excerpt and excerpt.on_trunk:
            return Diagnosis(Cause.TRUNK)
        if Cause.FLAKY in told or any(_fits(f, check, excerpt) for f in triage.flaky):
            return Diagnosis(Cause.FLAKY, told.get(Cause.FLAKY))
        return Diagnosis(Cause.NEW)

    return {c: diagnosis(c) for c in checks if c.outcome is Outcome.FAILED}
