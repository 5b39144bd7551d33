"""The ways in which a request to GitHub fails."""

import enum
from dataclasses import dataclass

from trunkwright._errors import TrunkwrightError


class ForgeError(TrunkwrightError):
    """GitHub gave no clear answer, so the request may or may not have taken effect."""


class Rejected(ForgeError):
    """GitHub said no, and nothing changed."""

    def __init__(self, what: str, status: int, reason: str) -> None:
        super().__init__(f"GitHub refused {what} ({status}): {reason}")
        self.status = status
        self.reason = reason


class TooSlow(ForgeError):
    """GitHub gave a query up. A smaller one may be answered in time."""


class Denial(enum.Enum):
    """Why the server turned a push down."""

    MOVED = enum.auto()
    WORKFLOWS = enum.auto()
    UNSIGNED = enum.auto()
    NO_ACCESS = enum.auto()
    # A branch `a` rules out every branch `a/b`. The message is the name of that branch.
    IN_THE_WAY = enum.auto()
    RULE = enum.auto()
    OTHER = enum.auto()


@dataclass(frozen=True)
class PushDenied:
    """A push that the server turned down, with its cause and the server's words."""

    cause: Denial
    message: str
