"""The reasons that arise while a merge is carried out. The policy has the others."""

from dataclasses import dataclass

from trunkwright.bot.policy.reasons._reason import Outlook, Reason, Remedy
from trunkwright.bot.text._escape import code, commit
from trunkwright.bot.text._github_refusals import github_refused
from trunkwright.settings._config import Config


@dataclass(frozen=True)
class FlagNeedsWriter(Reason):
    flag: str
    requester: str
    remedy = Remedy.WRITER

    def text(self, config: Config) -> str:
        return (
            f"{code(f'merge {self.flag}')} needs write access, which {code(self.requester)}"
            " does not have. Ask a writer."
        )


@dataclass(frozen=True)
class AutoNeedsAuthorOrWriter(Reason):
    requester: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            "`merge --auto` is for the author and for people with write access, and"
            f" {code(self.requester)} is neither. Ask one of them."
        )


@dataclass(frozen=True)
class PushedWithoutWriteAccess(Reason):
    head: str
    # None where GitHub does not say.
    by: str | None
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        cause = "GitHub's records do not show that a writer pushed it"
        if self.by:
            cause = f"{code(self.by)}, who has no write access, has pushed since the command"
        return (
            f"The head is now {commit(self.head)}, and {cause}. Look at what changed."
        )


@dataclass(frozen=True)
class PushNotLoggedYet(Reason):
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "GitHub does not show yet who pushed this commit."


@dataclass(frozen=True)
class AutoMergeExpired(Reason):
    days: int
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"The time limit of {self.days} day{'s' * (self.days != 1)} ran out."


@dataclass(frozen=True)
class Cancelled(Reason):
    by: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"{code(self.by)} cancelled it."


@dataclass(frozen=True)
class TimedOut(Reason):
    minutes: int
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"The time limit of {self.minutes} minutes ran out."


@dataclass(frozen=True)
class HeadNotShownYet(Reason):
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "GitHub does not show the rebased commit yet."


@dataclass(frozen=True)
class GithubNotReady(Reason):
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "GitHub is still working out whether it can be merged."


@dataclass(frozen=True)
class GithubRefused(Reason):
    message: str
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        return github_refused(self.message)


@dataclass(frozen=True)
class PushRefused(Reason):
    message: str
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        return self.message


@dataclass(frozen=True)
class RestOfStackNotJudged(Reason):
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "This leaves out the pull requests below it in its stack, which must pass too."


@dataclass(frozen=True)
class LowerInStack(Reason):
    """The reason of a pull request under this one."""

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
