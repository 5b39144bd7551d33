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
from trunkwright.bot.features.merge._auto import with_state
from trunkwright.bot.features.merge._commit_message import commit_body, commit_title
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
    text = paragraphs(attempt.preface, _waiting_text(context, attempt, decision))
    intent = replace(attempt.intent, below=tuple(n for n, _ in decision.below))
    if earlier and _is_waiting(context, received.key):
        if intent.auto:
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
) -> None:
    text = messages.landed(
        context.pull, context.destination, sha, decision, context.config
    )
    waiting = context.conversation.waiting
    ends = waiting.intent.command if waiting else None
    marker = replace(_closing_marker(context, key), ends=ends, landed=sha)
    ci = context.perform(StartTrunkCi(context.destination, landed_earlier))
    context.perform(Reply(paragraphs(preface, text, *ci), marker))


def finish_earlier_landing(context: ThreadContext, key: str) -> bool:
    """Announce it, if this command has landed and its run died before it said so."""
    if is_stacked(context.pull):
        if commit := close_landed(context, key):
            _announce(context, key, commit.sha, commit.committed_at)
        return commit is not None
    landing = context.pull.landing
    if not landing or command_key(landing.message) != key:
        return False
    if not context.conversation.is_bot(landing.by):
        return False
    _announce(context, key, landing.commit, landing.at)
    return True


def has_landed_after_all(context: ThreadContext, key: str) -> bool:
    """Before a merge is given up. Git may be what fails, so only the snapshot is asked."""
    pull = context.thread
    is_known = isinstance(pull, PullRequest) and not is_stacked(pull)
    return is_known and finish_earlier_landing(context, key)


def _land_stack(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> None:
    key, denied = attempt.received.key, push_stack(context, attempt, decision)
    if denied and denied.cause is not Denial.MOVED:
        refusal = Decision(blockers=(PushRefused(push_denied(denied)),))
        return turn_down(context, key, refusal, attempt.preface)
    # Trunk moved, perhaps by a part of this very stack.
    if denied or not (commit := close_landed(context, key)):
        return context.perform(RedoStep())
    _announce(context, key, commit.sha, None, decision, attempt.preface)


def _land(context: ThreadContext, attempt: MergeAttempt, decision: Decision) -> None:
    pull, received = context.pull, attempt.received
    body = commit_body(
        pull, received, attempt.merge, decision, revert_trailers(context)
    )
    method = MERGE_METHOD.of(context.config)
    result = context.perform(MergePull(received.key, method, commit_title(pull), body))
    if isinstance(result, str):
        _announce(context, received.key, result, None, decision, attempt.preface)
    elif not result.may_pass:
        refusal = Decision(blockers=(GithubRefused(result.message),))
        turn_down(context, received.key, refusal, attempt.preface)
    elif _is_waiting(context, received.key):
        raise NotReady(f"GitHub is not ready to merge it: {result.message}")
    else:
        _wait(context, attempt, Decision(waits=(GithubNotReady(),)))


def carry_out(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> None:
    # Reading a stack takes a spell in git, and another pull request's merge can land it.
    if is_stacked(context.pull):
        context.perform(ConfirmSnapshot())
    if decision.verdict is Verdict.REFUSE:
        turn_down(context, attempt.received.key, decision, attempt.preface)
    elif decision.verdict is Verdict.WAIT:
        _wait(context, attempt, decision)
    elif is_stacked(context.pull):
        _land_stack(context, attempt, decision)
    else:
        _land(context, attempt, decision)


def resume_merge(context: ThreadContext, waiting: WaitingMerge) -> None:
    key = waiting.intent.command
    decision = review_waiting(context, waiting, thorough=False)
    if decision is None or finish_earlier_landing(context, key):
        return
    if attempt := read_back(context, waiting):
        carry_out(context, attempt, decision)
    else:
        turn_down(context, key, decision)
