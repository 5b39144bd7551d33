"""Runs a waiting merge's failed jobs again, and keeps the record that its trailers come from."""

from collections.abc import Iterator

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import RedoStep, RetryRun
from trunkwright.bot.merging.facts._failures import failed_jobs, give_up_retrying
from trunkwright.bot.merging.rules._decision import Decision
from trunkwright.bot.merging.rules._retries import describe_retry
from trunkwright.bot.state._conversation import Conversation
from trunkwright.bot.state._trailers import RETRIED_CHECK
from trunkwright.forge._model import Check


def _due(
    context: ThreadContext, decision: Decision
) -> Iterator[tuple[ThreadContext, Check]]:
    parts = ((context.related[number], part) for number, part in decision.below)
    for own, part in ((context, decision), *parts) if decision.may_retry else ():
        yield from ((own, check) for check in part.retries)


def retry_actions(context: ThreadContext, decision: Decision) -> tuple[str, ...]:
    """Return the completed actions of the retries that are due."""
    return tuple(
        f"retried {own.pull.head} {check.job} {describe_retry(failed_jobs(own)[check.job or 0])}"
        for own, check in _due(context, decision)
    )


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
    own = (a.split(" ", 3) for a in actions if a.startswith(f"retried {head} "))
    return list(dict.fromkeys((RETRIED_CHECK, words[-1]) for words in own))
