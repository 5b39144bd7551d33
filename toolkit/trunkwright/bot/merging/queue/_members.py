"""Judges the members of a line again, and takes out those that may not stay."""

from collections.abc import Sequence
from typing import NamedTuple

from trunkwright.bot.context import (
    FollowUp,
    ReviseQueue,
    RunContext,
    SetPendingLabel,
    ThreadContext,
)
from trunkwright.bot.merging._act import merger_for_member
from trunkwright.bot.merging._replies import tell_of_stall
from trunkwright.bot.merging._steps import Join, Land
from trunkwright.bot.merging.facts import forget_stack
from trunkwright.bot.merging.rules import Decision, Turn
from trunkwright.bot.merging.rules.reasons import Reason
from trunkwright.bot.state import Member
from trunkwright.bot.text import log
from trunkwright.forge import PullRequest, RateLimited


class Judged(NamedTuple):
    """A member that keeps its place, on a fresh snapshot."""

    context: ThreadContext
    step: Join

    @property
    def parts(self) -> list[tuple[PullRequest, Decision]]:
        """Each pull request that lands with it, and the decision on that one."""
        related, decision = self.context.related, self.step.decision
        below = [(related[number].pull, part) for number, part in decision.below]
        return [(self.context.pull, decision), *below]


def send_back(run: RunContext, numbers: Sequence[int]) -> None:
    """Give each a turn of its own, which tells it why it is out, or lets it join again."""
    run.perform(ReviseQueue(run.repository.stored.queue.without(numbers)))
    run.perform(FollowUp(numbers))


def _judge(context: ThreadContext) -> Judged | None:
    forget_stack(context)
    merger = merger_for_member(context)
    step = merger and merger.choose()
    return Judged(context, step) if isinstance(step, Join) else None


def if_all_stay(run: RunContext, members: Sequence[Member]) -> dict[int, Judged] | None:
    """Judge them in full. Return None if any may not stay, which then leaves the line."""
    pulls: dict[int, ThreadContext] = {}
    staying: dict[int, Judged] = {}
    numbers, is_last_try = [m.number for m in members], run.repository.is_last_try
    if not is_last_try:
        pulls |= run.read_pulls(numbers)
    for number in numbers:
        try:
            # One at a time, in case one of them is why the first try failed.
            pulls |= run.read_pulls([number]) if is_last_try else {}
            if judged := number in pulls and _judge(pulls[number]):
                staying[number] = judged
        except RateLimited:
            raise
        except Exception as error:
            if not is_last_try:
                raise
            log(
                f"#{number} leaves the queue, as it cannot be judged: {type(error).__name__}"
            )
    send_back(run, [number for number in numbers if number not in staying])
    return staying if len(staying) == len(numbers) else None


def may_land_in(turn: Turn, context: ThreadContext) -> bool:
    """Return whether a member that is ready now is still so once those ahead have landed."""
    merger = merger_for_member(context, turn)
    return merger is not None and isinstance(merger.choose(), Land)


def eject(run: RunContext, member: Member, reason: Reason) -> None:
    """Take it out of the line. Its merge ends, unless it is one that waits such a thing out."""

    def step(context: ThreadContext) -> bool:
        if context.pull.is_open and (
            merger := merger_for_member(context, setback=reason)
        ):
            merger.advance()
            if not context.conversation.waiting:
                context.perform(SetPendingLabel(False))
        return True

    if run.read_pulls([member.number]):
        run.act_on(member.number, step)
    send_back(run, [member.number])


def tell(run: RunContext, members: Sequence[Member], cause: str, text: str) -> None:
    """Tell them what holds them up, where that cannot be stored as a pause."""

    def step(context: ThreadContext) -> bool:
        tell_of_stall(context, cause, text)
        return True

    for number in run.read_pulls([member.number for member in members]):
        run.act_on(number, step)
