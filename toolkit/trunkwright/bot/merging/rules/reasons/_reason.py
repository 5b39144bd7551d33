"""What every reason has."""

import enum
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from trunkwright.bot.text import code
from trunkwright.settings import Config


class Remedy(enum.StrEnum):
    """Who has to act."""

    AUTHOR = "author"
    REVIEWER = "reviewer"
    WRITER = "writer"
    # Somebody who can change the repository's settings, or merge by hand.
    MAINTAINER = "maintainer"
    # Whoever asked has to look, and give the command again.
    REQUESTER = "requester"
    # It passes by itself, or is only worth knowing.
    NOBODY = "nobody"


class Outlook(enum.Enum):
    """Where a blocker can be lifted, and so whether `merge --auto` waits for it."""

    FINAL = enum.auto()
    # By a review, a label, a push or a check of this pull request.
    HERE = enum.auto()
    # By something that leaves no trace on it, such as the end of a freeze.
    ELSEWHERE = enum.auto()


@dataclass(frozen=True)
class Reason(ABC):
    """One reason why a merge waits or is refused.

    `explain --format json` prints its class's name and its fields, so those are public.
    """

    remedy: ClassVar[Remedy]
    outlook: ClassVar[Outlook] = Outlook.FINAL

    @abstractmethod
    def text(self, config: Config) -> str:
        """Return what is wrong and what to do next, in Markdown."""

    def as_json(self, config: Config) -> dict[str, object]:
        kind = re.sub("(?<=.)(?=[A-Z])", "_", type(self).__name__).lower()
        return {
            "kind": kind,
            "who_acts": self.remedy,
            "text": self.text(config),
            **vars(self),
        }


def typed(config: Config, command: str) -> str:
    """Return the command as somebody would type it in this repository."""
    return code(f"{config.handle} {command}")
