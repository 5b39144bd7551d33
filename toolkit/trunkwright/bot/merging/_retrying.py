"""Runs a waiting merge's failed jobs again, and keeps the record that its trailers come from."""

from collections.abc import Iterator, Sequence

from trunkwright.bot.context import RedoStep, RetryRun, ThreadContext
from trunkwright.bot.merging.facts import failed_jobs, give_up_retrying
from trunkwright.bot.merging.rules import Decision, describe_retry
from trunkwright.bot.state import RETRIED_CHECK, Conversation, stored_size
from trunkwright.bot.text import bullets, code
from trunkwright.forge import Check

_RETRIED = "retried "
_ROOM_IN_A_MARKER = 10_000
_MOST_LISTED = 10


def _due(
    context: ThreadContext, decision: Decision
) -> Iterator[tuple[ThreadContext, Check]]:
    parts = ((context.related[number], part) for number, part in decision.below)
    for own, part in ((context, decision), *parts) if decision.may_retry else ():
        yield from ((own, check) for check in part.retries)


def with_retry_actions(
    earlier: Sequence[str], context: ThreadContext, decision: Decision
) -> tuple[str, ...]:
    """Add the completed actions of the retries that are due, as far as a marker has room."""
    due = (
        f"{_RETRIED}{own.pull.head} {check.job} {describe_retry(failed_jobs(own)[check.job or 0])}"
        for own, check in _due(context, decision)
    )
    actions = list(dict.fromkeys((*earlier, *due)))
    retries = [action for action in actions if action.startswith(_RETRIED)]
    while stored_size(retries) > _ROOM_IN_A_MARKER:
        actions.remove(retries.pop(0))
    return tuple(actions)


def retried_failures(context: ThreadContext, decision: Decision) -> str:
    """List what failed, since the retry is about to hide it."""
    lines = (
        code(failure.line)
        for own, check in _due(context, decision)
        for failure in failed_jobs(own)[check.job or 0].failures
    )
    listed = bullets(list(dict.fromkeys(lines))[:_MOST_LISTED])
    return listed and f"I am retrying after these failures:\n\n{listed}"


def retry_failed_jobs(context: ThreadContext, decision: Decision) -> None:
    """Start the retries that are due. Where GitHub refuses, the merge is judged again."""
    runs = dict.fromkeys(check.run for _, check in _due(context, decision))
    if refused := [run for run in runs if run and context.perform(RetryRun(run))]:
        give_up_retrying(context, refused)
        context.perform(RedoStep())


def retry_trailers(conversation: Conversation, head: str) -> list[tuple[str, str]]:
    actions = (
        a for reply in conversation.replies for a in reply.marker.completed_actions
    )
    own = (a.split(" ", 3) for a in actions if a.startswith(f"{_RETRIED}{head} "))
    return list(dict.fromkeys((RETRIED_CHECK, words[-1]) for words in own))
