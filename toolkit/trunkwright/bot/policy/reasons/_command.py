"""Reasons why a command cannot be taken to mean the pull request as it is now."""

from dataclasses import dataclass

from trunkwright.bot.policy.reasons._reason import Reason, Remedy, typed
from trunkwright.bot.text._escape import code, commit
from trunkwright.settings._config import Config

HEAD_IS_UNDATED = "GitHub's records do not show that the head was here before the command was written."


@dataclass(frozen=True)
class CommandChanged(Reason):
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return "The comment that asked for it was edited or deleted."


@dataclass(frozen=True)
class BotCommentChanged(Reason):
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return (
            "One of the bot's comments was edited or deleted since this was asked, so its"
            " record cannot be trusted."
        )


@dataclass(frozen=True)
class BaseChanged(Reason):
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return "The base branch changed after the command was written."


@dataclass(frozen=True)
class HeadMoved(Reason):
    old: str
    new: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"The head moved from {commit(self.old)} to {commit(self.new)}."


@dataclass(frozen=True)
class HeadIsNewer(Reason):
    head: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return (
            f"The head {commit(self.head)} arrived after the command was written. Look at"
            " what changed."
        )


@dataclass(frozen=True)
class HeadIsAnother(Reason):
    head: str
    named: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return f"The head is {commit(self.head)}, not {code(self.named)}. Look at what changed."


@dataclass(frozen=True)
class HeadIsUndated(Reason):
    head: str
    remedy = Remedy.REQUESTER

    def text(self, config: Config) -> str:
        return (
            f"{HEAD_IS_UNDATED} If it is the commit you mean, name it in full:"
            f" {typed(config, f'merge --sha {self.head}')}."
        )
