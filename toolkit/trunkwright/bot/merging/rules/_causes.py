"""Says what a failure is down to. Without evidence it is new."""

import enum
import re
from collections.abc import Iterable
from dataclasses import dataclass

from trunkwright.bot.state._marker import LogExcerpt
from trunkwright.forge._model import Check, Issue
from trunkwright.settings._sections import Flake, Triage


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


def _fits(flake: Flake, check: Check, excerpt: LogExcerpt | None) -> bool:
    # A flaky error does not cover for another one beside it.
    is_lone = excerpt is not None and excerpt.signature and not excerpt.others
    line = excerpt.line if excerpt and is_lone else ""
    return flake.check in check.name and flake.error in line


def diagnose(
    check: Check, excerpt: LogExcerpt | None, triage: Triage, issues: Iterable[Issue]
) -> Diagnosis:
    told = {cause_in(issue, check): issue.url for issue in issues}
    if Cause.UNSTABLE in told or any(part in check.name for part in triage.unstable):
        return Diagnosis(Cause.UNSTABLE, told.get(Cause.UNSTABLE))
    if excerpt and excerpt.on_trunk:
        return Diagnosis(Cause.TRUNK)
    if Cause.FLAKY in told or any(_fits(f, check, excerpt) for f in triage.flaky):
        return Diagnosis(Cause.FLAKY, told.get(Cause.FLAKY))
    return Diagnosis(Cause.NEW)
