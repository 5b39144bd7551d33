"""Reasons in the command: who gave it, and whether it still means the pull request as it is."""

from dataclasses import dataclass

from trunkwright.bot.merging.rules.reasons._reason import Reason, Remedy, typed
from trunkwright.bot.text import code, commit
from trunkwright.settings import Config

HEAD_IS_UNDATED = "GitHub's records do not show that the head was here before the command was written."


@dataclass(frozen=True)
class CommandChanged(Reason):
    """The comment with the command was edited or deleted."""

    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return "The comment that asked for it was edited or deleted."


@dataclass(frozen=True)
class BotCommentChanged(Reason):
    """One of the bot's comments was edited or deleted."""

    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return (
            "One of the bot's comments was edited or deleted since this was asked, so its"
            " record cannot be trusted."
        )


@dataclass(frozen=True)
class BaseChanged(Reason):
    """The base branch was changed after the command."""

    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return "The base branch changed after the command was written."


@dataclass(frozen=True)
class HeadMoved(Reason):
    """The head commit changed while the merge waited."""

    old: str
    new: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"The head moved from {commit(self.old)} to {commit(self.new)}."


@dataclass(frozen=True)
class HeadIsNewer(Reason):
    """The head commit arrived after the command."""

    head: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return (
            f"The head {commit(self.head)} arrived after the command was written. Look at"
            " what changed."
        )


@dataclass(frozen=True)
class HeadIsAnother(Reason):
    """The head commit is not the one that `--sha` named."""

    head: str
    named: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"The head is {commit(self.head)}, not {code(self.named)}. Look at what changed."


@dataclass(frozen=True)
class HeadIsUndated(Reason):
    """The bot cannot tell when the head commit arrived."""

    head: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return (
            f"{HEAD_IS_UNDATED} If it is the commit you mean, name it in full:"
            f" {typed(config, f'merge --sha {self.head}')}."
        )


@dataclass(frozen=True)
class FlagNeedsWriter(Reason):
    """The requester used a flag that needs write access."""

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
    """Somebody else asked for `merge --auto`."""

    requester: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            "`merge --auto` is for the author and for people with write access, and"
            f" {code(self.requester)} is neither. Ask one of them."
        )


@dataclass(frozen=True)
class PushedWithoutWriteAccess(Reason):
    """A push ended a `merge --auto`. `by` is None if GitHub does not show who pushed."""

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
    """GitHub does not show yet who pushed the head commit."""

    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "GitHub does not show yet who pushed this commit."


@dataclass(frozen=True)
class AutoMergeExpired(Reason):
    """The time limit of a `merge --auto` ran out."""

    days: int
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"The time limit of {self.days} day{'s' * (self.days != 1)} ran out."


@dataclass(frozen=True)
class Cancelled(Reason):
    """Somebody cancelled the merge."""

    by: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"{code(self.by)} cancelled it."


@dataclass(frozen=True)
class TimedOut(Reason):
    """The time limit ran out."""

    minutes: int
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"The time limit of {self.minutes} minutes ran out."


@dataclass(frozen=True)
class HeadNotShownYet(Reason):
    """GitHub does not show the rebased commit yet."""

    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "GitHub does not show the rebased commit yet."
