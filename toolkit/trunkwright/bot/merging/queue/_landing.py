"""Lands the members of a green candidate one by one, for as long as trunk stays on course."""

import functools
from collections.abc import Iterable, Mapping, Sequence

from trunkwright.bot.context import (
    FollowUp,
    NotReady,
    Reply,
    RepositoryReader,
    RunContext,
    StartTrunkCi,
    ThreadContext,
)
from trunkwright.bot.merging._act import merger_for_member
from trunkwright.bot.merging._steps import Announce, Join, Land
from trunkwright.bot.merging.facts import forget_stack, stack_to_land
from trunkwright.bot.merging.queue import _messages as messages
from trunkwright.bot.merging.queue._hazards import publishing_hazard
from trunkwright.bot.merging.queue._members import eject, send_back
from trunkwright.bot.merging.queue._workflows import queue_workflows
from trunkwright.bot.merging.rules import Stack, Turn
from trunkwright.bot.merging.rules.reasons import GithubRefused
from trunkwright.bot.state import MOST_FAILED_RUNS, Candidate, Marker, Member
from trunkwright.bot.text import paragraphs
from trunkwright.forge import ForgeError, same_login

# What landing may cost at most: for the batch, for each pull request, and for a stack's.
_BATCH_COST, _POINTS_EACH, _REQUESTS_EACH, _STACK_FACTOR = 10, 3, 8, 3
_UNTESTED = "left untested"


def can_finish(
    run: RunContext, count: int, pulls: Iterable[ThreadContext] = ()
) -> bool:
    """Return whether the quota lasts for so many members, and for these once they are read."""
    pages = 0
    for context in pulls:
        pull = context.pull
        longest = max(
            map(len, (pull.paths, pull.checks, pull.comments, pull.commit_messages))
        )
        pages += longest // 100
        count += _STACK_FACTOR * (len(context.related) + 1) * pull.is_stacked
    dispatches = len(run.repository.config.trunk_workflows)
    points = _BATCH_COST + _POINTS_EACH * (count + pages)
    return run.can_afford(
        points, _BATCH_COST + dispatches + _REQUESTS_EACH * count + 3 * pages
    )


def is_as_built(
    repository: RepositoryReader, candidate: Candidate, trees: Sequence[str]
) -> bool:
    """Compare it with trees that are built afresh. Any writer can push to its branch."""
    git, settings = repository.branches.git(), repository.config.queue
    if tuple(trees) != candidate.trees or not git.fetch(candidate.commit):
        return False
    is_carried = candidate.is_carried and settings and settings.lanes
    if not is_carried and git.tree(candidate.commit) != trees[-1]:
        return False
    push = repository.branches.last_push(candidate.branch)
    return not push or (
        push.after == candidate.commit
        and any(same_login(push.actor, account) for account in repository.accounts)
    )


def _ci_for_untested(repository: RepositoryReader, base: str) -> list[str]:
    """Return the queue's workflows that nothing else starts there, and that are safe to."""
    config, workflows = repository.config, repository.files.workflows_on(base)
    return [
        workflow.file
        for workflow in queue_workflows(
            config.queue.checks if config.queue else (), workflows
        )
        if workflow.can_be_dispatched
        and (repository.has_actions_token or not workflow.always_runs_on("push", base))
        and not publishing_hazard(workflow, workflows, config, base)
    ]


def report_untested(run: RunContext, number: int, cause: str) -> None:
    """Start CI on what a broken-off landing has left, and say so on its last pull request."""

    def say(context: ThreadContext) -> bool:
        pull, base = context.pull, context.destination
        landing = pull.landing
        # A merge by hand or by force gives the same tree, and is no landing of the queue's.
        was_forced = landing and "\nSkipped-Queue: " in landing.message
        is_ours = context.conversation.has_landed and not was_forced
        if not is_ours or _UNTESTED in context.conversation.completed_actions:
            return True
        start = StartTrunkCi(
            base,
            landing.at if landing else None,
            _ci_for_untested(run.repository, base),
        )
        replies = reversed(context.conversation.replies)
        asker = next(filter(None, (reply.marker.asked_by for reply in replies)), None)
        text = paragraphs(messages.stopped(base, cause, asker), *context.perform(start))
        context.perform(Reply(text, Marker(completed_actions=(_UNTESTED,))))
        return True

    if run.read_pulls([number]):
        run.act_on(number, say)


class BatchLanding:
    """One try at landing a batch. `stop` then says why it did not get to the end."""

    def __init__(
        self, run: RunContext, pulls: Mapping[int, ThreadContext], base: str, tip: str
    ) -> None:
        self._run, self._repository, self._pulls = run, run.repository, pulls
        self._base, self._tip = base, tip
        self._keeps_its_place = False
        self.landed: list[int] = []
        self.stop: str | None = None

    def _merge(self, tree: str, turn: Turn, context: ThreadContext) -> bool:
        """Return whether it has landed. This starts over whenever GitHub refuses for a moment."""
        merger = merger_for_member(context, turn)
        step = merger and merger.choose()
        self._keeps_its_place = isinstance(step, Join)
        if not (merger and isinstance(step, Land | Announce)):
            return False
        if isinstance(step, Land):
            if self._repository.branches.tip_of(self._base) != self._tip:
                return False
            stack = stack_to_land(context) if context.pull.is_stacked else None
            if stack and not (isinstance(stack, Stack) and stack.trees[-1] == tree):
                return False
        merger.take(step)
        return any(reply.marker.landed for reply in context.conversation.replies[-1:])

    def _land_one(self, member: Member, tree: str, turn: Turn) -> bool:
        repository, number = self._repository, member.number
        forget_stack(self._pulls[number])
        self.stop = messages.left(number)
        try:
            has_landed = self._run.act_on(
                number, functools.partial(self._merge, tree, turn)
            )
        except ForgeError as error:
            is_last_try = repository.is_last_try or isinstance(error, NotReady)
            if not (is_last_try and self._run.event.retries >= MOST_FAILED_RUNS):
                raise
            # Or it would hold up the whole line for good.
            eject(self._run, member, GithubRefused(str(error)))
            return False
        git = repository.branches.git()
        tip = git.branch_tips(self._base).get(self._base)
        if not has_landed:
            if tip != self._tip:
                self.stop = messages.MOVED
            elif not self._keeps_its_place:
                send_back(self._run, [number])
            return False
        self.landed.append(number)
        self._run.perform(FollowUp([number]))
        if not tip or git.tree(tip) != tree:
            self.stop = messages.DIFFERS
            return False
        self._tip, self.stop = tip, None
        return True

    def land_all(
        self, members: Sequence[Member], trees: Sequence[str], turns: Sequence[Turn]
    ) -> None:
        for member, tree, turn in zip(members, trees[1:], turns, strict=True):
            if not self._land_one(member, tree, turn):
                return
