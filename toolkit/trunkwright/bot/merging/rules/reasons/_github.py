"""Reasons in what GitHub says of a merge, and in its own merge queue."""

from dataclasses import dataclass

from trunkwright.bot.merging.rules.reasons._reason import Outlook, Reason, Remedy, typed
from trunkwright.bot.text import code, github_refused
from trunkwright.settings import Config


@dataclass(frozen=True)
class GithubNotReady(Reason):
    """GitHub is still working out whether it can be merged."""

    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "GitHub is still working out whether it can be merged."


@dataclass(frozen=True)
class GithubRefused(Reason):
    """GitHub refused the merge."""

    message: str
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        return github_refused(self.message)


@dataclass(frozen=True)
class PushRefused(Reason):
    """GitHub refused the push that would merge a stack."""

    message: str
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        return self.message


@dataclass(frozen=True)
class InGithubQueue(Reason):
    """The pull request is in GitHub's own merge queue."""

    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return "It is in GitHub's merge queue, which will test it and merge it."


@dataclass(frozen=True)
class LeftGithubQueue(Reason):
    """The pull request was taken out of GitHub's queue."""

    cause: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        cause = f": {code(self.cause)}" if self.cause else ""
        return f"It was taken out of GitHub's merge queue{cause}."


@dataclass(frozen=True)
class BehindBase(Reason):
    """GitHub refused the merge, because the branch must be up to date."""

    base: str
    message: str
    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            f"GitHub refused the merge: {code(self.message, 1000)}. It says that of a head that"
            f" is behind {code(self.base)}, where a rule requires it to be up to date."
            f" {typed(config, 'merge -r')} sees to that."
        )
