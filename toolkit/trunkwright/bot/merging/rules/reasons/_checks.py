"""Reasons in the checks."""

from dataclasses import dataclass

from trunkwright.bot.merging.rules.reasons._reason import Outlook, Reason, Remedy, typed
from trunkwright.bot.text import code, series
from trunkwright.settings import Config


@dataclass(frozen=True)
class FailedChecks(Reason):
    """These checks failed."""

    checks: tuple[str, ...]
    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            f"{series(self.checks)} failed. Push a fix or re-run; a writer can excuse failures"
            f" with {typed(config, 'merge -i')}."
        )


@dataclass(frozen=True)
class FailedUnforceableChecks(Reason):
    """These unforceable checks failed."""

    checks: tuple[str, ...]
    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return f"{series(self.checks)} failed, and cannot be forced or excused. It has to pass."


@dataclass(frozen=True)
class RetryingChecks(Reason):
    """These jobs failed, and a merge runs them again."""

    checks: tuple[str, ...]
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return (
            f"{series(self.checks)} failed, perhaps by chance. For a merge, I run the failed"
            " jobs again once their workflow has ended."
        )


@dataclass(frozen=True)
class TrunkWasMended(Reason):
    """These jobs had trunk's failures, and trunk now passes them."""

    checks: tuple[str, ...]
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"Trunk had the same failures in {series(self.checks)}, and passes there now. Update"
            f" the branch, as with {typed(config, 'rebase')}, since a re-run tests the old merge."
        )


@dataclass(frozen=True)
class PendingChecks(Reason):
    """These checks are running."""

    checks: tuple[str, ...]
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return f"It is waiting for {series(self.checks)} to finish."


@dataclass(frozen=True)
class MissingChecks(Reason):
    """These required checks have not reported."""

    checks: tuple[str, ...]
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return (
            f"It is waiting for {series(self.checks)}, which has not reported yet. If it"
            " never starts, run `trunkwright doctor`."
        )


@dataclass(frozen=True)
class FilterInDoubt(Reason):
    """The bot cannot tell whether the workflow will start."""

    check: str
    workflow: str
    cause: str
    remedy = Remedy.WRITER

    def text(self, config: Config) -> str:
        force = typed(config, 'merge -f "REASON"')
        return (
            f"The filters of {code(self.workflow)} may keep {code(self.check)} from starting,"
            f" but the bot cannot be sure, because {self.cause}. If it does not start, a"
            f" writer can merge with {force}."
        )


@dataclass(frozen=True)
class UnknownCheckName(Reason):
    """No workflow and no recent check has this required name. `nearest` may be None."""

    check: str
    nearest: str | None
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        hint = f" The nearest name is {code(self.nearest)}." if self.nearest else ""
        return (
            f"No workflow and no recent check has {code(self.check)} in its name, so it may"
            f" never report.{hint} A maintainer can correct the name in the bot's settings."
        )


@dataclass(frozen=True)
class FilteredOutChecks(Reason):
    """These required checks are not waited for, because their workflows' filters rule
    the pull request out.
    """

    checks: tuple[str, ...]
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return (
            "Not waited for, as the workflow's filters rule this pull request out:"
            f" {series(self.checks)}."
        )


@dataclass(frozen=True)
class OptionalChecks(Reason):
    """These optional checks have not passed."""

    checks: tuple[str, ...]
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return f"Not passed, but optional: {series(self.checks)}."


@dataclass(frozen=True)
class HeldChecks(Reason):
    """These checks wait for approval to run."""

    checks: tuple[str, ...]
    remedy = Remedy.WRITER

    def text(self, config: Config) -> str:
        return (
            f"It is waiting for {series(self.checks)}, which a writer must approve on the"
            " Checks tab."
        )


@dataclass(frozen=True)
class NoCheckYet(Reason):
    """No check has reported."""

    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "No CI has reported on this commit yet."


@dataclass(frozen=True)
class CheckForEarlierBase(Reason):
    """A required check ran only for an earlier base branch."""

    check: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"{code(self.check)} ran only for an earlier base. Push, or close and reopen the"
            " pull request, to start it for this one."
        )


@dataclass(frozen=True)
class NotTheRealCheck(Reason):
    """An unforceable check is matched only by checks that do not count.

    `skipped` lists those that were skipped, and `changed` those whose workflow the pull
    request changes.
    """

    check: str
    skipped: tuple[str, ...]
    # The jobs whose workflow the pull request changes.
    changed: tuple[str, ...]
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        text = f"{code(self.check)} is unforceable, so it must really pass."
        if self.skipped:
            text += f" Being skipped or neutral does not count: {series(self.skipped)}."
        if self.changed:
            text += (
                " A job whose workflow this pull request changes does not count:"
                f" {series(self.changed)}. If that is the real check, a maintainer has to"
                " merge this one by hand."
            )
        return text


@dataclass(frozen=True)
class SkippedChecks(Reason):
    """These checks were skipped or neutral, and so pass."""

    checks: tuple[str, ...]
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return f"Skipped or neutral, which passes as it does on GitHub: {series(self.checks)}."


@dataclass(frozen=True)
class ExcusedFailures(Reason):
    """`triage` excuses these failures. Each is a pair of the check's name and the cause."""

    # Each check's name, and what its failure is down to.
    failures: tuple[tuple[str, str], ...]
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        groups = (
            f"{series([name for name, why in self.failures if why == cause])} ({cause})"
            for cause in dict.fromkeys(why for _, why in self.failures)
        )
        return f"Excused, which the commit's trailers record: {'; '.join(groups)}."


@dataclass(frozen=True)
class TooManyToExcuse(Reason):
    """Too many different failures are flaky, quarantined or broken on trunk for any of
    them to be excused.
    """

    count: int
    limit: int
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return (
            f"{self.count} different failures are flaky, quarantined or broken on trunk. With"
            f" more than {self.limit}, none of them is excused. Re-run them, or ask a writer for"
            f" {typed(config, 'merge -i')}."
        )


@dataclass(frozen=True)
class SkippedAfterFailure(Reason):
    """These mandatory jobs were skipped, because those excused or optional jobs failed."""

    checks: tuple[str, ...]
    # The excused or optional jobs that they need.
    failures: tuple[str, ...]
    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        force = typed(config, 'merge -f "REASON"')
        return (
            f"{series(self.checks)} did not run, because {series(self.failures)} failed. That"
            " failure can be passed over, but not the tests that it stopped. Re-run it, or"
            f" rebase onto a fix. A writer can merge without them with {force}."
        )


@dataclass(frozen=True)
class SkippedAsDraft(Reason):
    """These mandatory jobs were skipped while it was a draft, and have not run since."""

    checks: tuple[str, ...]
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"{series(self.checks)} was skipped while this was a draft, and has not run since."
            " Push, or close and reopen the pull request. With `ready_for_review` among its"
            " `types`, the workflow starts by itself."
        )


@dataclass(frozen=True)
class FailureMayBeAnothers(Reason):
    """These checks failed in a run that another pull request from the same branch may
    have started.
    """

    checks: tuple[str, ...]
    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            f"{series(self.checks)} failed, perhaps for another pull request from the same branch."
            " Close that one and run the check again, or push a fix. A writer can excuse it"
            f" with {typed(config, 'merge -i')}."
        )


@dataclass(frozen=True)
class OutsideCiNotReported(Reason):
    """This CI outside Actions reported on an earlier head, and not on this one."""

    checks: tuple[str, ...]
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return (
            f"It is waiting for {series(self.checks)}, which reported on an earlier head. If that"
            f" will not report on this one, use a plain {typed(config, 'merge')}."
        )
