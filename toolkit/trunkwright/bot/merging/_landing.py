"""Lands a pull request or a stack, and says so."""

from dataclasses import replace
from datetime import datetime

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import MergePull, RedoStep, Reply, StartTrunkCi
from trunkwright.bot.context._outcomes import NotReady
from trunkwright.bot.merging import _messages as messages
from trunkwright.bot.merging._attempt import MergeAttempt
from trunkwright.bot.merging._commit_message import commit_body, commit_title
from trunkwright.bot.merging._github_queue import (
    Refusals,
    can_hand_over,
    events_since,
    hand_over,
)
from trunkwright.bot.merging._queueing import leave
from trunkwright.bot.merging._settings import MERGE_METHOD
from trunkwright.bot.merging._stack_landing import close_landed, push_stack
from trunkwright.bot.merging._waiting import (
    closing_marker,
    is_waiting,
    refuse_or_wait,
    turn_down,
    wait,
)
from trunkwright.bot.merging.facts._reverts import revert_trailers
from trunkwright.bot.merging.rules._decision import Decision
from trunkwright.bot.merging.rules.reasons._github import (
    GithubNotReady,
    GithubRefused,
    PushRefused,
)
from trunkwright.bot.state._trailers import command_key
from trunkwright.bot.text._escape import paragraphs
from trunkwright.bot.text._github_refusals import push_denied
from trunkwright.forge._errors import Denial
from trunkwright.forge._model import PullRequest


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
    marker = replace(closing_marker(context, key), ends=ends, landed=sha)
    start = StartTrunkCi(context.destination, landed_earlier)
    ci = context.perform(start) if starts_ci else []
    leave(context)
    context.perform(Reply(paragraphs(preface, text, *ci), marker))


def finish_earlier_landing(context: ThreadContext, key: str) -> bool:
    """Announce it, if this command has landed and its run died before it said so."""
    if context.pull.is_stacked:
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
    is_known = isinstance(pull, PullRequest) and not pull.is_stacked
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
    if pull.is_stacked:
        return _land_stack(context, attempt, decision, starts_ci)
    if context.cache(Refusals).requires_queue and attempt.merge.force is None:
        return refuse_or_wait(context, attempt, hand_over(context, decision))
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
    elif is_waiting(context, received.key):
        raise NotReady(f"GitHub is not ready to merge it: {result.message}")
    else:
        wait(context, attempt, Decision(waits=(GithubNotReady(),)))
