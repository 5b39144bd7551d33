"""Lands the members of a green candidate one by one, for as long as trunk stays on course."""

import functools
from collections.abc import Mapping, Sequence

from trunkwright.bot.context._contexts import RunContext, ThreadContext
from trunkwright.bot.context._effects import FollowUp, Reply, StartTrunkCi
from trunkwright.bot.context._outcomes import NotReady
from trunkwright.bot.context._repository import RepositoryReader
from trunkwright.bot.merging._landing import finish_earlier_landing, land
from trunkwright.bot.merging.facts._stacks import Stack, forget_stack, stack_to_land
from trunkwright.bot.merging.queue import _messages as messages
from trunkwright.bot.merging.queue._members import Freeze, eject, readiness, send_back
from trunkwright.bot.merging.rules.reasons._github import GithubRefused
from trunkwright.bot.state._marker import Marker
from trunkwright.bot.state._queue import Candidate, Member
from trunkwright.bot.state._retries import MOST_FAILED_RUNS
from trunkwright.bot.text._escape import paragraphs
from trunkwright.forge._errors import ForgeError
from trunkwright.forge._model import same_login


def is_as_built(
    repository: RepositoryReader, candidate: Candidate, trees: Sequence[str]
) -> bool:
    """`trees` are built afresh. Any writer can push to the queue's branches."""
    git, settings = repository.git(), repository.config.queue
    if tuple(trees) != candidate.trees or not git.fetch(candidate.commit):
        return False
    is_carried = candidate.is_carried and settings and settings.lanes
    if not is_carried and git.tree(candidate.commit) != trees[-1]:
        return False
    push = repository.last_push(candidate.branch)
    return not push or (
        push.after == candidate.commit
        and any(same_login(push.actor, account) for account in repository.accounts)
    )


class BatchLanding:
    def __init__(
        self, run: RunContext, pulls: Mapping[int, ThreadContext], base: str, tip: str
    ) -> None:
        self._run, self._repository, self._pulls = run, run.repository, pulls
        self._base, self._tip = base, tip
        self._landed: list[int] = []

    def _merge(self, tree: str, is_last: bool, context: ThreadContext) -> bool:
        """Whether it has landed. This starts over whenever GitHub refuses for a moment."""
        waiting = context.conversation.waiting
        if waiting and finish_earlier_landing(context, waiting.intent.command):
            return True
        if not (ready := readiness(context)):
            return False
        if self._repository.tip_of(self._base) != self._tip:
            return False
        if context.pull.is_stacked:
            stack = stack_to_land(context)
            if not (isinstance(stack, Stack) and stack.trees[-1] == tree):
                return False
        land(context, ready.attempt, ready.decision, starts_ci=is_last)
        return any(reply.marker.landed for reply in context.conversation.replies[-1:])

    def _stop(self, cause: str, has_started_ci: bool = False) -> None:
        """Trunk then has a tree that no candidate tested, and somebody must know."""

        def say(context: ThreadContext) -> bool:
            start = StartTrunkCi(self._base, None)
            ci = [] if has_started_ci else context.perform(start)
            text = paragraphs(messages.stopped(self._base, cause), *ci)
            context.perform(Reply(text, Marker()))
            return True

        for number in self._landed[-1:]:
            self._run.act_on(number, say)

    def _land_one(self, member: Member, tree: str, is_last: bool) -> bool:
        repository, number = self._repository, member.number
        forget_stack(self._pulls[number])
        step = functools.partial(self._merge, tree, is_last)
        try:
            has_landed = self._run.act_on(number, step)
        except Freeze:
            self._stop(messages.FROZEN)
            raise
        except ForgeError as error:
            is_last_try = repository.is_last_try or isinstance(error, NotReady)
            if not (is_last_try and self._run.event.retries >= MOST_FAILED_RUNS):
                raise
            # Or it would hold up the whole line for good.
            eject(self._run, member, GithubRefused(str(error)))
            self._stop(messages.left(number))
            return False
        git = repository.git()
        tip = git.branch_tips(self._base).get(self._base)
        if not has_landed:
            if tip == self._tip:
                send_back(self._run, [number])
            self._stop(messages.left(number) if tip == self._tip else messages.MOVED)
            return False
        self._landed.append(number)
        self._run.perform(FollowUp([number]))
        if not tip or git.tree(tip) != tree:
            self._stop(messages.DIFFERS, has_started_ci=is_last)
            return False
        self._tip = tip
        return True

    def land_all(self, members: Sequence[Member], trees: Sequence[str]) -> bool:
        """Whether trunk has ended up with the last of the trees."""
        return all(
            self._land_one(member, tree, member is members[-1])
            for member, tree in zip(members, trees[1:], strict=True)
        )
