"""Why a stack cannot be landed or rebased."""

from dataclasses import dataclass

from trunkwright.bot.merging.rules.reasons._reason import Outlook, Reason, Remedy
from trunkwright.bot.text import code, commit, series
from trunkwright.settings import Config

_RESUBMIT = "Run `ghstack` on the whole stack."


class StackRefused(Exception):
    """A stack cannot be read, landed or rebased. The exception carries the reason."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class StackCannotBePushed(Reason):
    """The branch's protection forbids the push."""

    branch: str
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        return (
            f"A ghstack stack lands by a push, which the protection of {code(self.branch)}"
            " forbids. Run the bot with an App that may bypass it, or open ordinary pull"
            " requests."
        )


@dataclass(frozen=True)
class StackBranchMissing(Reason):
    """One of the stack's branches is gone."""

    branch: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return f"Its stack needs the branch {code(self.branch)}, which is gone. {_RESUBMIT}"


@dataclass(frozen=True)
class StackTooTall(Reason):
    """The stack has too many commits."""

    limit: int
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return f"Its stack has more than {self.limit} commits. Land a lower part first."


@dataclass(frozen=True)
class StackCommitUnnamed(Reason):
    """This commit is a merge, or does not name exactly one pull request of its own."""

    commit: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            "Each commit of a stack must be no merge, and name one pull request of this"
            f" repository that no other names. {commit(self.commit)} does not. Fix it, and"
            " run `ghstack`."
        )


@dataclass(frozen=True)
class StackNamesStranger(Reason):
    """A commit names a pull request that ghstack did not make."""

    pull_request: int
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"Its stack names #{self.pull_request}, which is no ghstack pull request."
            f" {_RESUBMIT}"
        )


@dataclass(frozen=True)
class StackHasClosed(Reason):
    """This pull request was closed without being merged, or was reverted."""

    pull_request: int
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"#{self.pull_request} is in its stack, and is closed without having landed, or"
            " was reverted. Reopen it, or take it out of the stack."
        )


@dataclass(frozen=True)
class StackOutOfSync(Reason):
    """This pull request differs from its commit in the stack."""

    pull_request: int
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"The stack is out of sync: #{self.pull_request} differs from its commit in"
            f" `orig`. {_RESUBMIT}"
        )


@dataclass(frozen=True)
class StackConflict(Reason):
    """This pull request conflicts with the branch in these files."""

    pull_request: int
    branch: str
    paths: tuple[str, ...]
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"#{self.pull_request} has a conflict with {code(self.branch)} in"
            f" {series(self.paths, most=50)}. Rebase the stack by hand, and run `ghstack`."
        )


@dataclass(frozen=True)
class StackHasEmpty(Reason):
    """The branch already has all of this pull request's changes."""

    pull_request: int
    branch: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"{code(self.branch)} already has all of #{self.pull_request}. Take it out of the"
            " stack."
        )


@dataclass(frozen=True)
class RestOfStackNotJudged(Reason):
    """The decision leaves out the pull requests lower in the stack."""

    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "This leaves out the pull requests below it in its stack, which must pass too."


@dataclass(frozen=True)
class LowerInStack(Reason):
    """A pull request lower in the stack has this reason, which is an object of the same form."""

    pull_request: int
    reason: Reason

    @property
    def remedy(self) -> Remedy:  # type: ignore[override]
        return self.reason.remedy

    @property
    def outlook(self) -> Outlook:  # type: ignore[override]
        return self.reason.outlook

    def text(self, config: Config) -> str:
        return f"#{self.pull_request}: {self.reason.text(config)}"

    def as_json(self, config: Config) -> dict[str, object]:
        return super().as_json(config) | {"reason": self.reason.as_json(config)}
