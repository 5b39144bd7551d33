"""Records in the conversation what became of a merge. The replies are the bot's only store."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.context import (
    ClosePull,
    EditReply,
    FollowUp,
    LeaveGithubQueue,
    Reply,
    ReplyOnce,
    ReviseQueue,
    SetPendingLabel,
    StartTrunkCi,
    ThreadContext,
    WakeUp,
)
from trunkwright.bot.merging import _messages as messages
from trunkwright.bot.merging._retrying import retried_failures, with_retry_actions
from trunkwright.bot.merging._state import queued_action
from trunkwright.bot.merging._steps import Announce
from trunkwright.bot.merging.facts import failed_jobs, jobs_to_keep
from trunkwright.bot.merging.rules import (
    CLA_CONTEXT,
    Decision,
    MergeAttempt,
    canceller,
    may_cancel,
    snapshot_digest,
)
from trunkwright.bot.merging.rules.reasons import (
    Cancelled,
    FailedUnforceableChecks,
    Outlook,
    UnsignedCla,
)
from trunkwright.bot.state import AutoState, Marker, WaitingMerge
from trunkwright.bot.text import mention, paragraphs
from trunkwright.forge import Commit, same_login


def leave_the_line(context: ThreadContext) -> None:
    context.perform(
        ReviseQueue(context.repository.stored.queue.without([context.pull.number]))
    )


def _leave_any_queue(context: ThreadContext) -> None:
    """Take the pull request out of its queue before its merge ends or waits, so that it
    does not land.
    """
    pull = context.pull
    adders = [event.actor for event in pull.github_queue_events if event.is_added][-1:]
    is_somebodys = any(who and not context.conversation.is_bot(who) for who in adders)
    if pull.is_open and pull.is_in_github_queue and not is_somebodys:
        context.perform(LeaveGithubQueue())
    leave_the_line(context)


def _waiting_with(context: ThreadContext, key: str) -> WaitingMerge | None:
    waiting = context.conversation.waiting
    return waiting if waiting and waiting.intent.command == key else None


def _closing_marker(context: ThreadContext, key: str) -> Marker:
    if _waiting_with(context, key):
        return replace(context.conversation.answer_to_edit_of(key), ends=key)
    return Marker(answers=(key,))


def _issue_on_trunk(context: ThreadContext) -> str | None:
    """Point to the issue on a red trunk, if a failure that has been read is the same."""
    watch = context.repository.stored.watch
    if not watch.issue:
        return None
    jobs = (failed_jobs(context).get(check.job or 0) for check in context.pull.checks)
    if any(watch.issue_on(failure) for job in jobs if job for failure in job.failures):
        return f"Trunk has the same failure: #{watch.issue}."
    return None


def turn_down(
    context: ThreadContext, key: str, why: Decision, preface: str | None
) -> None:
    """Refuse a new command, or end its waiting merge aloud."""
    pull = context.pull
    if waiting := _waiting_with(context, key):
        _leave_any_queue(context)
        asker = [] if pull.landing else [waiting.asked_by(context.conversation)]
        text = messages.cancelled(pull, waiting.intent.head, why, asker, context.config)
    else:
        text = messages.refused(pull, why, context.config)
    text = paragraphs(preface, text, _issue_on_trunk(context))
    context.perform(Reply(text, _closing_marker(context, key)))


def _waiting_text(
    context: ThreadContext, attempt: MergeAttempt, why: Decision, is_queued: bool
) -> str:
    merge, config = attempt.merge, context.config
    if not merge.is_auto:
        say = messages.queued if is_queued else messages.waiting
        return say(attempt.intent.head, why, config)
    head = attempt.intent.head if attempt.preface else context.pull.head
    return messages.waiting_automatically(head, merge.follows_pushes, why, config)


def _auto_state(decision: Decision) -> AutoState:
    # The CLA's status fails until then, and a signature may be given anywhere.
    is_unsigned = any(isinstance(reason, UnsignedCla) for reason in decision.waits)
    outlooks = {
        reason.outlook
        for reason in decision.waits
        if not (is_unsigned and reason == FailedUnforceableChecks((CLA_CONTEXT,)))
    }
    if Outlook.HERE in outlooks:
        return AutoState.PERSON
    return AutoState.ELSEWHERE if Outlook.ELSEWHERE in outlooks else AutoState.CHECKS


def _with_auto_state(
    context: ThreadContext, marker: Marker, decision: Decision
) -> Marker:
    return replace(
        marker,
        state=_auto_state(decision),
        seen=snapshot_digest(context.pull, context.repository.policy),
        failed_jobs=jobs_to_keep(context),
        completed_actions=with_retry_actions(
            marker.completed_actions, context, decision
        ),
    )


def record_wait(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision, is_queued: bool
) -> None:
    """Store a new merge's intent, or bring the record of a waiting one up to date."""
    received, earlier = attempt.received, context.conversation.waiting
    if decision.changes_in:
        context.perform(WakeUp(decision.changes_in))
    text = paragraphs(
        attempt.preface,
        _waiting_text(context, attempt, decision, is_queued),
        retried_failures(context, decision),
        _issue_on_trunk(context),
    )
    retried = with_retry_actions((), context, decision)
    told = (queued_action(received.key),) if is_queued else retried
    jobs = jobs_to_keep(context) if decision.retriable else ()
    intent = replace(attempt.intent, below=tuple(n for n, _ in decision.below))
    if own := _waiting_with(context, received.key):
        if not is_queued:
            _leave_any_queue(context)
        if intent.auto:
            marker = _with_auto_state(
                context, replace(own.marker, intent=intent), decision
            )
            context.perform(EditReply(own.reply, text, marker))
        elif not context.conversation.completed_actions.issuperset(told):
            context.perform(
                Reply(text, Marker(completed_actions=told, failed_jobs=jobs))
            )
        return
    ends = earlier.intent.command if earlier else None
    marker = Marker((received.key,), ends, intent, asked_by=received.requester)
    if intent.auto:
        marker = _with_auto_state(context, marker, decision)
    else:
        marker = replace(marker, completed_actions=told, failed_jobs=jobs)
    # The label comes first, so that no intent is ever out of the index.
    context.perform(SetPendingLabel(True, marker.is_idle and not earlier))
    context.perform(Reply(text, marker))


def tell_of_stall(context: ThreadContext, cause: str, text: str) -> None:
    """Tell whoever asked what holds their merge up, once for each cause."""
    if waiting := context.conversation.waiting:
        asker = mention(waiting.asked_by(context.conversation))
        action = f"paused {waiting.intent.command} {cause}"
        context.perform(ReplyOnce(action, f"{asker}{text} This merge goes on waiting."))


def _close_stack(context: ThreadContext, commits: Mapping[int, Commit]) -> None:
    top, trunk = context.pull.number, context.destination
    for number, landed in context.read_related(list(commits)).items():
        sha, conversation = commits[number].sha, landed.conversation
        if landed is not context:
            context.perform(FollowUp([number]))
            if not any(reply.marker.landed == sha for reply in conversation.replies):
                ends = (
                    conversation.waiting.intent.command
                    if conversation.waiting
                    else None
                )
                marker = Marker(
                    ends=ends, landed=sha, completed_actions=(f"landed {sha}",)
                )
                landed.perform(Reply(messages.landed_under(top, trunk, sha), marker))
        if landed.pull.is_open:
            context.perform(ClosePull(number))


def announce(
    context: ThreadContext,
    key: str,
    landed: Announce,
    decision: Decision | None = None,
    preface: str | None = None,
) -> None:
    """Finish a landing: close its stack, start trunk's CI, and say that it has landed."""
    if landed.stack:
        _close_stack(context, landed.stack)
    trunk, waiting = context.destination, context.conversation.waiting
    text = messages.landed(context.pull, trunk, landed.commit, decision, context.config)
    ends = waiting.intent.command if waiting else None
    marker = replace(_closing_marker(context, key), ends=ends, landed=landed.commit)
    ci = context.perform(StartTrunkCi(trunk, landed.at)) if landed.starts_ci else []
    leave_the_line(context)
    text = paragraphs(preface, text, _issue_on_trunk(context), *ci)
    context.perform(Reply(text, marker))


def may_end_the_wait(context: ThreadContext, cancel: ReceivedCommand) -> bool:
    waiting = context.conversation.waiting
    return waiting is not None and may_cancel(
        context, canceller(cancel), waiting.asked_by(context.conversation)
    )


def call_off(
    context: ThreadContext, cancel: ReceivedCommand, merges: Sequence[ReceivedCommand]
) -> None:
    """Answer a `cancel` and those merges in one reply, and end the one that waits."""
    conversation, by = context.conversation, canceller(cancel) or cancel.requester
    waiting = conversation.waiting if may_end_the_wait(context, cancel) else None
    if waiting or not conversation.waiting:
        _leave_any_queue(context)
    marker = Marker.joined(map(conversation.answer_to, (*merges, cancel)))
    askers = [waiting.asked_by(conversation)] if waiting else []
    askers += (merge.requester for merge in merges)
    text = messages.cancelled(
        context.pull,
        waiting.intent.head if waiting else context.pull.head,
        Decision(blockers=(Cancelled(by),)),
        [login for login in askers if not same_login(login, by)],
        context.config,
    )
    other = messages.OTHER_STILL_WAITS if conversation.waiting != waiting else None
    ends = waiting.intent.command if waiting else None
    context.perform(Reply(paragraphs(text, other), replace(marker, ends=ends)))
