"""Which of a head's checks answer to a name in the settings, or to `merge -i`."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import chain

from trunkwright import _paths
from trunkwright.bot.merging.rules._signers import CLA_CONTEXT, cla_status
from trunkwright.forge import Check, Outcome, PullRequest, Source
from trunkwright.settings import Config, Policy


def is_unforceable(name: str, config: Config) -> bool:
    """Return whether a check of that name must pass even with -f or -i."""
    is_cla = config.cla is not None and name == CLA_CONTEXT
    return is_cla or any(part in name for part in config.unforceable_checks)


def _names_the_job(part: str, check: Check) -> bool:
    """Return whether a name in the settings means this check, and not its whole workflow."""
    return part in check.name and not (
        check.workflow and part in f"{check.workflow} / "
    )


def _demanding(check: Check, policy: Policy, names: Iterable[str]) -> list[str]:
    listed = chain(names, *(rule.checks or () for rule in policy.rules))
    return [part for part in listed if part in check.name]


def is_named_itself(check: Check, policy: Policy, names: Iterable[str]) -> bool:
    """Return whether the settings ask for this very job, which then stays mandatory."""
    config = policy.config
    return bool(
        is_unforceable(check.name, config)
        or config.flow(check.name)
        or any(_names_the_job(part, check) for part in _demanding(check, policy, names))
    )


def is_optional(check: Check, policy: Policy, names: Sequence[str] = ()) -> bool:
    """Return whether `optional_checks` exempts the check.

    An entry can exempt one job of a mandatory workflow, but not that whole workflow, and
    not a job that a rule or one of `names` names itself.
    """
    parts = [part for part in policy.config.optional_checks if part in check.name]
    if not parts or is_named_itself(check, policy, names):
        return False
    is_precise = any(_names_the_job(part, check) for part in parts)
    return is_precise or not _demanding(check, policy, names)


def status_of(pull: PullRequest, context: str) -> Check | None:
    """Return the commit status with that context.

    A workflow of that name does not count, since a pull request can add one.
    """
    statuses = (
        check for check in pull.checks if check.source in (Source.STATUS, Source.APP)
    )
    return next((c for c in statuses if c.name.lower() == context.lower()), None)


def checks_of(pull: PullRequest, config: Config) -> tuple[Check, ...]:
    """Return the head's checks, with the CLA's status worked out afresh, since the
    posted one may be old or forged.
    """
    if config.cla is None:
        return pull.checks
    posted = status_of(pull, CLA_CONTEXT)
    others = (check for check in pull.checks if check is not posted)
    return (*others, cla_status(pull, config.cla))


def is_defined_by(check: Check, paths: Collection[str]) -> bool:
    """Return whether a change to these files decides what the check does, or is called."""
    folder = f"{_paths.WORKFLOWS}/"
    files = {path.removeprefix(folder) for path in paths if path.startswith(folder)}
    # Any workflow may have made a report.
    if check.source is Source.REPORT:
        return bool(files)
    # A `_target` event runs the default branch's workflow.
    if check.source is not Source.JOB or str(check.event).endswith("_target"):
        return False
    is_called = " / " in check.name.removeprefix(f"{check.workflow} / ")
    return check.file in files or (is_called and bool(files))


def has_reported(name: str, checks: Sequence[Check]) -> bool:
    """Return whether a check with that in its name has reported for today's base."""
    return any(name in c.name and not c.is_for_earlier_base for c in checks)


def stand_ins(
    name: str, checks: Sequence[Check], paths: Collection[str]
) -> list[Check]:
    """Return the checks that have this unforceable name, unless one of them is the real thing."""
    named = [c for c in checks if name in c.name and not c.is_for_earlier_base]
    is_real = (
        check.outcome is not Outcome.SKIPPED and not is_defined_by(check, paths)
        for check in named
    )
    return [] if any(is_real) else named


def excused_by(
    digests: Collection[str], asked_at: datetime | None, checks: Sequence[Check]
) -> set[Check]:
    """Return the failures that `merge -i` meant.

    One may fail again on a re-run, unless it cannot be told from a namesake.
    """
    if not digests:
        return set()
    counts = Counter(d for check in checks for d in (check.digest, check.name_digest))

    def is_meant(check: Check, digest: str) -> bool:
        was_seen = asked_at and check.finished_at and check.finished_at <= asked_at
        return digest in digests and bool(was_seen or counts[digest] == 1)

    return {
        check
        for check in checks
        if check.outcome is Outcome.FAILED
        and (is_meant(check, check.digest) or is_meant(check, check.name_digest))
    }


def failures_seen(pull: PullRequest, written: datetime) -> list[Check]:
    """Return the failures that were there when a command was written."""
    failed = (check for check in pull.checks if check.outcome is Outcome.FAILED)
    return [c for c in failed if c.finished_at and c.finished_at <= written]
