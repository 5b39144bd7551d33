"""The steps that a requested merge can take. `next_step` chooses one, and `_act` takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.merging.rules import Decision, Lookup, MergeAttempt
from trunkwright.bot.merging.rules.reasons import Reason
from trunkwright.bot.state import Member
from trunkwright.forge import Commit


@dataclass(frozen=True)
class Need:
    """Make this look-up, and ask for the next step again."""

    lookup: Lookup[object]


@dataclass(frozen=True)
class Land:
    attempt: MergeAttempt
    decision: Decision


@dataclass(frozen=True)
class Join:
    """Join the line, or stay in it."""

    attempt: MergeAttempt
    # To wait for its turn.
    decision: Decision
    member: Member
    # What would keep it from landing if its turn came now.
    obstacles: tuple[Reason, ...] = ()


@dataclass(frozen=True)
class HandOver:
    """Add it to GitHub's own merge queue."""

    attempt: MergeAttempt
    decision: Decision


@dataclass(frozen=True)
class Wait:
    attempt: MergeAttempt
    decision: Decision
    # GitHub's queue has it. Otherwise it is to leave any queue that it is in.
    is_queued: bool = False


@dataclass(frozen=True)
class Keep:
    """Leave it as it is."""

    # When to look again, though no event may come.
    changes_in: timedelta | None = None
    # What holds it up, for no fault of its own. That is said once.
    stall: Reason | None = None


@dataclass(frozen=True)
class Refuse:
    """Refuse the command, or end the merge that was waiting."""

    decision: Decision
    preface: str | None = None


@dataclass(frozen=True)
class Decline:
    """Answer the command with these words, and leave any waiting merge alone."""

    received: ReceivedCommand
    text: str


@dataclass(frozen=True)
class CallOff:
    """Answer this `cancel` together with the merges that it has overtaken."""

    cancel: ReceivedCommand
    merges: tuple[ReceivedCommand, ...]


@dataclass(frozen=True)
class Rebase:
    attempt: MergeAttempt
    # The head that an earlier run has already rebased.
    done_from: str | None = None


@dataclass(frozen=True)
class Announce:
    """Say that it has landed. As a step, it makes up for a run that died before that."""

    commit: str
    # When it landed. None: just now, so no other run has started trunk's CI.
    at: datetime | None
    # The commit of each pull request of a stack, all of which are yet to be closed.
    stack: Mapping[int, Commit] = field(default_factory=dict)
    starts_ci: bool = True


@dataclass(frozen=True)
class Retry:
    """Start over on a new snapshot or, if GitHub has put the merge off, in a later run."""

    put_off_with: str | None = None


Action = (
    Land
    | Join
    | HandOver
    | Wait
    | Keep
    | Refuse
    | Decline
    | CallOff
    | Rebase
    | Announce
    | Retry
)
MergeStep = Action | Need
