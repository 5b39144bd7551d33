"""The one place that acts on a merge: it asks `next_step`, and takes the step it gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.context import (
    Answer,
    AwaitNewHead,
    ConfirmSnapshot,
    EnterGithubQueue,
    MergePull,
    MergeRejection,
    NotReady,
    PushBranches,
    RedoStep,
    ReviseQueue,
    ThreadContext,
    WakeUp,
)
from trunkwright.bot.merging._commands import MERGE_METHOD, Merge
from trunkwright.bot.merging._commit_message import commit_body, commit_title
from trunkwright.bot.merging._next import earlier_landing, next_step
from trunkwright.bot.merging._rebase import NotRebased, Rebased, rebase, report_rebase
from trunkwright.bot.merging._replies import (
    announce,
    call_off,
    record_wait,
    tell_of_stall,
    turn_down,
)
from trunkwright.bot.merging._retrying import retry_failed_jobs, retry_trailers
from trunkwright.bot.merging._state import Asked, InLine, MergeState, state_of
from trunkwright.bot.merging._steps import (
    Action,
    Announce,
    CallOff,
    Decline,
    HandOver,
    Join,
    Keep,
    Land,
    Need,
    Rebase,
    Refuse,
    Retry,
    Wait,
)
from trunkwright.bot.merging.facts import (
    forget_stack,
    landed_stack,
    look_up,
    read_facts,
    revert_trailers,
    stack_to_land,
    with_facts,
)
from trunkwright.bot.merging.rules import Facts, MergeAttempt, Stack, Turn
from trunkwright.bot.merging.rules.reasons import Reason
from trunkwright.bot.state import WaitingMerge
from trunkwright.forge import Commit, PullRequest, PushDenied

Setback = MergeRejection | PushDenied | Reason


@dataclass
class _Learned:
    """What outlasts a step that starts over on a new snapshot."""

    # By command.
    attempts: dict[str, MergeAttempt] = field(default_factory=dict)
    requires_github_queue: bool = False


class Merger:
    """Moves one requested merge on, from one snapshot of its pull request."""

    def __init__(self, context: ThreadContext, state: MergeState, facts: Facts) -> None:
        self._context, self._learned = context, context.cache(_Learned)
        self._state = state
        self._facts = replace(
            facts, requires_github_queue=self._learned.requires_github_queue
        )

    def choose(self) -> Action:
        """Return the next step, after reading whatever the choice needs."""
        while isinstance(step := next_step(self._state, self._facts), Need):
            self._facts = look_up(self._context, self._facts, step.lookup)
        return step

    def advance(self) -> None:
        self.take(self.choose())

    def take(self, step: Action) -> None:
        context, key = self._context, self._state.key
        if isinstance(step, Land | Join | HandOver | Wait):
            self._learned.attempts[key] = step.attempt
        is_decided = (
            isinstance(step, Land | Join | Wait | Refuse) and not self._facts.setback
        )
        # Reading a stack takes a spell in git, and another pull request's merge can land it.
        if is_decided and context.pull.is_stacked and context.pull.is_open:
            context.perform(ConfirmSnapshot())
        match step:
            case Land():
                self._land(step)
            case Join(attempt, decision, member):
                context.perform(
                    ReviseQueue(context.repository.stored.queue.joined_by(member))
                )
                record_wait(context, attempt, decision, is_queued=True)
            case HandOver(attempt, decision):
                self._learned.requires_github_queue = True
                if refusal := context.perform(EnterGithubQueue()):
                    return self._choose_again(MergeRejection(refusal, may_pass=False))
                record_wait(context, attempt, decision, is_queued=True)
            case Wait(attempt, decision, is_queued):
                # The record comes first, since a retry hides the failure that it was for.
                record_wait(context, attempt, decision, is_queued)
                retry_failed_jobs(context, decision)
            case Keep(changes_in, stall):
                if changes_in:
                    context.perform(WakeUp(changes_in))
                if stall:
                    tell_of_stall(
                        context, type(stall).__name__, stall.text(context.config)
                    )
            case Refuse(decision, preface):
                turn_down(context, key, decision, preface)
            case Decline(received, text):
                context.perform(Answer(received, text))
            case CallOff(cancel, merges):
                call_off(context, cancel, merges)
            case Rebase():
                self._rebase(step)
            case Announce():
                announce(context, key, step)
            case Retry(None):
                context.perform(RedoStep())
            case Retry(message):
                raise NotReady(f"GitHub is not ready to merge it: {message}")

    def _choose_again(self, setback: Setback) -> None:
        self._facts = replace(self._facts, setback=setback)
        self.advance()

    def _land(self, step: Land) -> None:
        context, attempt, turn = self._context, step.attempt, self._facts.turn
        pull, key = context.pull, attempt.received.key
        stack: Mapping[int, Commit] = {}
        in_queue = turn.trailers if turn else ()
        if pull.is_stacked:
            if denied := _push_stack(context, step, in_queue):
                return self._choose_again(denied)
            if not (stack := landed_stack(context, key)):
                return context.perform(RedoStep())
            sha = stack[pull.number].sha
        else:
            carried = revert_trailers(context)
            retried = (*retry_trailers(context.conversation, pull.head), *in_queue)
            body = commit_body(
                pull, attempt.received, attempt.merge, step.decision, carried, retried
            )
            method = MERGE_METHOD.of(context.config)
            result = context.perform(MergePull(key, method, commit_title(pull), body))
            if isinstance(result, MergeRejection):
                return self._choose_again(result)
            sha = result
        landed = Announce(sha, None, stack, starts_ci=not turn or turn.is_last)
        announce(context, key, landed, step.decision, attempt.preface)

    def _rebase(self, step: Rebase) -> None:
        context, attempt, before = self._context, step.attempt, self._context.pull
        try:
            if step.done_from:
                done = Rebased(step.done_from, before.head, None)
            else:
                done = rebase(
                    context,
                    attempt.received,
                    attempt.merge.rebase or None,
                    to_land=True,
                )
        except NotRebased as refusal:
            return context.perform(Answer(attempt.received, str(refusal)))
        if done.old == done.new:
            self._state = Asked(attempt.received, attempt.merge, attempt)
            return self.advance()
        if context.pull.head == done.old:
            context.perform(AwaitNewHead(done.old))
        attempt = attempt.rebased(before, done.new, done.old, self._facts.policy)
        preface = report_rebase(context, done)
        self._learned.attempts[attempt.received.key] = replace(attempt, preface=preface)
        # The conversation may have gone on during the rebase.
        context.perform(RedoStep())


def _push_stack(
    context: ThreadContext, step: Land, in_queue: Sequence[tuple[str, str]]
) -> PushDenied | None:
    """Push one commit for each pull request of the stack, in one fast-forward."""
    repository, stack = context.repository, stack_to_land(context)
    assert isinstance(stack, Stack)
    git, tip, decisions = (
        repository.branches.git(),
        stack.trunk,
        dict(step.decision.below),
    )
    for entry, tree in zip(stack.entries, stack.trees, strict=True):
        pull = context.related.get(entry.number, context).pull
        email = entry.commit.author[1]
        people = (
            *repository.people.commit_authors(entry.commit.sha),
            *pull.commit_authors,
        )
        others = tuple(p for p in people if p.email.lower() != email.lower())
        body = commit_body(
            replace(
                pull, commit_authors=others, commit_messages=(entry.commit.message,)
            ),
            step.attempt.received,
            step.attempt.merge,
            decisions.get(entry.number, step.decision),
            of_ci=(*retry_trailers(context.conversation, pull.head), *in_queue),
        )
        message = f"{commit_title(pull)}\n\n{body}"
        tip = git.commit(tree, [tip], message, repository.now, entry.commit)
    forget_stack(context, may_have_landed=True)
    moves = {context.destination: (stack.trunk, tip)}
    return context.perform(PushBranches(repository.name, moves))


def handle_merge(
    context: ThreadContext, received: ReceivedCommand, merge: Merge
) -> None:
    attempt = context.cache(_Learned).attempts.get(received.key)
    Merger(context, Asked(received, merge, attempt), read_facts(context)).advance()


def resume_merge(context: ThreadContext, waiting: WaitingMerge) -> None:
    """Move a waiting merge on, by what its pull request shows now."""
    facts = read_facts(context)
    Merger(context, state_of(facts, waiting), facts).advance()


def merger_for_member(
    context: ThreadContext, turn: Turn | None = None, setback: Reason | None = None
) -> Merger | None:
    """Return a `Merger` that judges a member of the line in full, or None if it is no
    longer one.
    """
    facts = replace(read_facts(context), is_thorough=True, turn=turn, setback=setback)
    waiting = context.conversation.waiting
    state = waiting and state_of(facts, waiting)
    return Merger(context, state, facts) if isinstance(state, InLine) else None


def announce_if_landed(context: ThreadContext, key: str) -> bool:
    """Return whether the command landed in a run that died, and say so if it did."""
    if landed := with_facts(context, lambda facts: earlier_landing(key, facts)):
        announce(context, key, landed)
    return landed is not None


def has_landed_after_all(context: ThreadContext, key: str) -> bool:
    """Return whether a merge that is about to be given up has landed, and say so if it has.

    Git may be what fails, so no stack is read.
    """
    pull = context.thread
    is_known = isinstance(pull, PullRequest) and not pull.is_stacked
    return is_known and announce_if_landed(context, key)
