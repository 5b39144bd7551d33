"""Acts on a merge decision: land, record an intent, or say why not."""

from dataclasses import replace
from datetime import datetime

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import (
    Answer,
    ConfirmSnapshot,
    EditReply,
    MergePull,
    RedoStep,
    Reply,
    SetPendingLabel,
    StartTrunkCi,
    WakeUp,
)
from trunkwright.bot.context._outcomes import NotReady
from trunkwright.bot.evidence._permissions import may_cancel
from trunkwright.bot.features.merge import _messages as messages
from trunkwright.bot.features.merge._attempt import MergeAttempt, read_back
from trunkwright.bot.features.merge._auto import patiently, summary_digest, with_state
from trunkwright.bot.features.merge._commit_message import commit_body, commit_title
from trunkwright.bot.features.merge._github_queue import (
    Refusals,
    as_handed_over,
    can_hand_over,
    events_since,
    hand_over,
    take_back,
)
from trunkwright.bot.features.merge._queueing import leave, membership, through_queue
from trunkwright.bot.features.merge._reasons import (
    GithubNotReady,
    GithubRefused,
    PushRefused,
)
from trunkwright.bot.features.merge._settings import MERGE_METHOD
from trunkwright.bot.features.merge._stack_landing import close_landed, push_stack
from trunkwright.bot.features.merge._verdict import review_waiting
from trunkwright.bot.features.revert._pull_request import revert_trailers
from trunkwright.bot.policy._decision import Decision, Verdict
from trunkwright.bot.policy._ghstack import is_stacked
from trunkwright.bot.policy.reasons._queue import InGithubQueue, InQueue, SkippedQueue
from trunkwright.bot.state._conversation import WaitingMerge
from trunkwright.bot.state._marker import Marker
from trunkwright.bot.state._trailers import command_key
from trunkwright.bot.text._escape import paragraphs
from trunkwright.bot.text._github_refusals import push_denied
from trunkwright.forge._errors import Denial
from trunkwright.forge._model import PullRequest


def _is_waiting(context: ThreadContext, key: str) -> bool:
    waiting = context.conversation.waiting
    return waiting is not None and waiting.intent.command == key


def _closing_marker(context: ThreadContext, key: str) -> Marker:
    if _is_waiting(context, key):
        return replace(context.conversation.answer_to_edit_of(key), ends=key)
    return Marker(answers=(key,))


def turn_down(
    context: ThreadContext, key: str, why: Decision, preface: str | None = None
) -> None:
    """Refuse a new command, or cancel its intent aloud."""
    pull, waiting = context.pull, context.conversation.waiting
    if waiting and _is_waiting(context, key):
        take_back(context)
        leave(context)
        asker = [] if pull.landing else [waiting.asked_by(context.conversation)]
        text = messages.cancelled(pull, waiting.intent.head, why, asker, context.config)
    else:
        text = messages.refused(pull, why, context.config)
    context.perform(Reply(paragraphs(preface, text), _closing_marker(context, key)))


def _waiting_text(context: ThreadContext, attempt: MergeAttempt, why: Decision) -> str:
    merge, config = attempt.merge, context.config
    if not merge.is_auto:
        return messages.waiting(attempt.intent.head, why, config)
    head = attempt.intent.head if attempt.preface else context.pull.head
    return messages.waiting_automatically(head, merge.follows_pushes, why, config)


def _may_not_replace(
    context: ThreadContext, attempt: MergeAttempt, earlier: WaitingMerge
) -> bool:
    """Otherwise a passer-by could take a merge over, and then cancel it."""
    requester, asker = attempt.received.requester, earlier.asked_by(
        context.conversation
    )
    if earlier.intent.auto or attempt.merge.is_auto:
        return not may_cancel(context, requester, asker)
    return earlier.intent.head == attempt.intent.head and not context.can_write(
        requester
    )


def _wait(context: ThreadContext, attempt: MergeAttempt, decision: Decision) -> None:
    received, earlier = attempt.received, context.conversation.waiting
    if decision.changes_in:
        context.perform(WakeUp(decision.changes_in))
    is_queued = any(isinstance(r, InQueue | InGithubQueue) for r in decision.waits)
    text = paragraphs(attempt.preface, _waiting_text(context, attempt, decision))
    if is_queued and not attempt.merge.is_auto:
        queued = messages.queued(attempt.intent.head, decision, context.config)
        text = paragraphs(attempt.preface, queued)
    told = f"queued {received.key}"
    intent = replace(attempt.intent, below=tuple(n for n, _ in decision.below))
    if earlier and _is_waiting(context, received.key):
        if not is_queued:
            take_back(context)
            leave(context)
        if is_queued and not intent.auto:
            if told not in context.conversation.completed_actions:
                context.perform(Reply(text, Marker(completed_actions=(told,))))
        elif intent.auto:
            marker = with_state(
                context, replace(earlier.marker, intent=intent), decision
            )
            context.perform(EditReply(earlier.reply, text, marker))
        return
    if earlier and _may_not_replace(context, attempt, earlier):
        return context.perform(Answer(received, messages.already_waiting(intent.head)))
    ends = earlier.intent.command if earlier else None
    marker = Marker((received.key,), ends, intent, asked_by=received.requester)
    if intent.auto:
        marker = with_state(context, marker, decision)
    elif is_queued:
        marker = replace(marker, completed_actions=(told,))
    # The label comes first, so that no intent is ever out of the index.
    context.perform(SetPendingLabel(True, marker.is_idle and not earlier))
    context.perform(Reply(text, marker))


def _announce(
    context: ThreadContext,
    key: str,
    sha: str,
    landed_earlier: datetime | None,
    decision: Decision | None = None,
    preface: str | None = None,
    starts_ci: bool = True,
) -> None:
    text = messages.landed(
        context.pull, context.destination, sha, decision, context.config
    )
    waiting = context.conversation.waiting
    ends = waiting.intent.command if waiting else None
    marker = replace(_closing_marker(context, key), ends=ends, landed=sha)
    start = StartTrunkCi(context.destination, landed_earlier)
    ci = context.perform(start) if starts_ci else []
    leave(context)
    context.perform(Reply(paragraphs(preface, text, *ci), marker))


def finish_earlier_landing(context: ThreadContext, key: str) -> bool:
    """Announce it, if this command has landed and its run died before it said so."""
    if is_stacked(context.pull):
        if commit := close_landed(context, key):
            _announce(context, key, commit.sha, commit.committed_at)
        return commit is not None
    landing = context.pull.landing
    if not landing:
        return False
    if command_key(landing.message) == key and context.conversation.is_bot(landing.by):
        _announce(context, key, landing.commit, landing.at)
        return True
    events = events_since(context, context.conversation.command(key))
    if was_handed_over := any(event.is_added for event in events):
        _announce(context, key, landing.commit, landing.at, starts_ci=False)
    return was_handed_over


def has_landed_after_all(context: ThreadContext, key: str) -> bool:
    """Before a merge is given up. Git may be what fails, so only the snapshot is asked."""
    pull = context.thread
    is_known = isinstance(pull, PullRequest) and not is_stacked(pull)
    return is_known and finish_earlier_landing(context, key)


def _land_stack(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision, starts_ci: bool
) -> None:
    key, denied = attempt.received.key, push_stack(context, attempt, decision)
    if denied and denied.cause is not Denial.MOVED:
        refusal = Decision(blockers=(PushRefused(push_denied(denied)),))
        return turn_down(context, key, refusal, attempt.preface)
    # Trunk moved, perhaps by a part of this very stack.
    if denied or not (commit := close_landed(context, key)):
        return context.perform(RedoStep())
    _announce(context, key, commit.sha, None, decision, attempt.preface, starts_ci)


def land(
    context: ThreadContext,
    attempt: MergeAttempt,
    decision: Decision,
    starts_ci: bool = True,
) -> None:
    """Unless `starts_ci`, more is about to land, and trunk's CI is left for that."""
    pull, received = context.pull, attempt.received
    if is_stacked(pull):
        return _land_stack(context, attempt, decision, starts_ci)
    if context.cache(Refusals).requires_queue and attempt.merge.force is None:
        return _act_on(context, attempt, hand_over(context, decision))
    body = commit_body(
        pull, received, attempt.merge, decision, revert_trailers(context)
    )
    method = MERGE_METHOD.of(context.config)
    result = context.perform(MergePull(received.key, method, commit_title(pull), body))
    if isinstance(result, str):
        _announce(
            context, received.key, result, None, decision, attempt.preface, starts_ci
        )
    elif can_hand_over(context, attempt, result.message):
        context.cache(Refusals).requires_queue = True
        context.perform(RedoStep())
    elif not result.may_pass:
        refusal = Decision(blockers=(GithubRefused(result.message),))
        turn_down(context, received.key, refusal, attempt.preface)
    elif _is_waiting(context, received.key):
        raise NotReady(f"GitHub is not ready to merge it: {result.message}")
    else:
        _wait(context, attempt, Decision(waits=(GithubNotReady(),)))


def _act_on(context: ThreadContext, attempt: MergeAttempt, decision: Decision) -> None:
    if decision.verdict is Verdict.REFUSE:
        turn_down(context, attempt.received.key, decision, attempt.preface)
    elif decision.verdict is Verdict.WAIT:
        _wait(context, attempt, decision)
    else:
        land(context, attempt, decision)


def _by_way_of_a_queue(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> Decision:
    settings, is_ready = context.config.queue, decision.verdict is Verdict.MERGE
    if attempt.merge.force is not None:
        if not (settings and is_ready):
            return decision
        skipped = SkippedQueue(context.destination)
        return replace(decision, notes=(*decision.notes, skipped))
    if is_ready and (handed_over := as_handed_over(context, attempt, decision)):
        return handed_over
    if not settings:
        return decision
    is_new = is_ready and not (membership(context) or is_stacked(context.pull))
    if is_new and context.repository.has_github_queue(context.destination):
        return hand_over(context, decision)
    decision = through_queue(context, attempt, decision, settings)
    return patiently(decision) if attempt.merge.is_auto else decision


def carry_out(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> None:
    # Reading a stack takes a spell in git, and another pull request's merge can land it.
    if is_stacked(context.pull):
        context.perform(ConfirmSnapshot())
    _act_on(context, attempt, _by_way_of_a_queue(context, attempt, decision))


def resume_merge(context: ThreadContext, waiting: WaitingMerge) -> None:
    key, member, pull = waiting.intent.command, membership(context), context.pull
    # The queue judges it before it lands, so until there is news it can be left alone.
    is_told = f"queued {key}" in context.conversation.completed_actions
    if (
        member
        and is_told
        and pull.is_open
        and not member.is_stack
        and member.seen == summary_digest(pull, context.repository.policy)
        and read_back(context, waiting)
        and not context.conversation.tampered_since(waiting.reply.created_at)
        and not pull.has_conflict
    ):
        return
    decision = review_waiting(context, waiting, thorough=False)
    if decision is None or finish_earlier_landing(context, key):
        return
    if attempt := read_back(context, waiting):
        carry_out(context, attempt, decision)
    else:
        turn_down(context, key, decision)
