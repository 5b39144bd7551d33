"""A merge into a branch that requires GitHub's own merge queue is handed over to that."""

from dataclasses import dataclass, replace

from trunkwright.bot.commands._comment_reader import ReceivedCommand
from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import EnterGithubQueue, LeaveGithubQueue
from trunkwright.bot.merging._attempt import MergeAttempt
from trunkwright.bot.merging.rules._decision import Decision
from trunkwright.bot.merging.rules.reasons._github import (
    GithubRefused,
    InGithubQueue,
    LeftGithubQueue,
)
from trunkwright.forge._model import GithubQueueEvent

REQUIRED = "Changes must be made through the merge queue"


@dataclass
class Refusals:
    """What GitHub has said of a merge in this turn. Asking first would cost each merge a read."""

    requires_queue: bool = False


def events_since(
    context: ThreadContext, received: ReceivedCommand | None
) -> list[GithubQueueEvent]:
    since = received.comment.created_at if received else context.now
    return [event for event in context.pull.github_queue_events if event.at >= since]


def as_handed_over(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> Decision | None:
    """For a merge that could land, if GitHub's queue has it or has thrown it out."""
    if context.pull.is_in_github_queue:
        return replace(decision, waits=(InGithubQueue(),))
    for last in events_since(context, attempt.received)[-1:]:
        if not (last.is_added or context.conversation.is_bot(last.actor)):
            return decision.refused_for(LeftGithubQueue(last.reason))
    return None


def can_hand_over(context: ThreadContext, attempt: MergeAttempt, refusal: str) -> bool:
    is_possible = (
        attempt.merge.force is None and not context.repository.has_actions_token
    )
    return is_possible and REQUIRED.lower() in refusal.lower()


def hand_over(context: ThreadContext, decision: Decision) -> Decision:
    # Its entry would start no CI, and would hold up all those behind it.
    if context.repository.has_actions_token:
        return decision.refused_for(GithubRefused(REQUIRED))
    if refusal := context.perform(EnterGithubQueue()):
        return decision.refused_for(GithubRefused(refusal))
    return replace(decision, waits=(InGithubQueue(),))


def take_back(context: ThreadContext) -> None:
    """Before a waiting merge ends or has to wait again, or GitHub would still land it."""
    pull = context.pull
    adders = [event.actor for event in pull.github_queue_events if event.is_added][-1:]
    is_somebodys = any(who and not context.conversation.is_bot(who) for who in adders)
    if pull.is_open and pull.is_in_github_queue and not is_somebodys:
        context.perform(LeaveGithubQueue())
