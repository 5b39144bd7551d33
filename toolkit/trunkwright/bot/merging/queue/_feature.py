"""Registers `queue`, the notice of a pause, and the queue's part in each run."""

from dataclasses import dataclass, replace

from trunkwright.bot.commands import Command, Option, ReceivedCommand, Syntax
from trunkwright.bot.context import (
    Answer,
    CommandHandler,
    Feature,
    ReviseQueue,
    SaveQueue,
    Stage,
    Step,
    ThreadContext,
)
from trunkwright.bot.merging._replies import leave_the_line, tell_of_stall
from trunkwright.bot.merging.queue import _messages as messages
from trunkwright.bot.merging.queue._places import as_reason
from trunkwright.bot.merging.queue._run import run_queue
from trunkwright.bot.merging.rules import member_in
from trunkwright.bot.state import PauseCause
from trunkwright.bot.text import paragraphs


@dataclass(frozen=True)
class ShowQueue(Command):
    restart: str | None = None


_SYNTAX = Syntax(
    "queue",
    ShowQueue,
    "Show the merge queue, where this repository has one.",
    (
        Option(
            "restart",
            ("--restart",),
            "Drop its candidates, and test again. Writers only.",
        ),
    ),
)


def _handle(
    context: ThreadContext, received: ReceivedCommand, command: ShowQueue
) -> None:
    repository, preface = context.repository, None
    if command.restart is not None and repository.stored.queue.members:
        if not context.can_write(received.requester):
            return context.perform(Answer(received, messages.ONLY_WRITERS_RESTART))
        dropped = (
            replace(c, is_dropped=True) for c in repository.stored.queue.candidates
        )
        state = replace(repository.stored.queue, candidates=tuple(dropped), pauses=())
        context.perform(ReviseQueue(state.without_suspicion(state.members)))
        # Before the answer, or a run that failed later would lose the command.
        if denied := context.perform(SaveQueue()):
            return context.perform(Answer(received, messages.not_stored(denied)))
        preface = messages.RESTARTED
    text = paragraphs(preface, messages.whole_queue(repository))
    context.perform(Answer(received, text))


def _keep_informed(context: ThreadContext) -> None:
    repository, pull = context.repository, context.pull
    member = member_in(
        repository.stored.queue, pull, context.destination, repository.policy
    )
    if not (member and context.conversation.waiting):
        return leave_the_line(context)
    pause = repository.stored.queue.pause_for(member)
    # The pause is the last run's, and a freeze may have ended since.
    if pause and (
        pause.cause is not PauseCause.FROZEN or (pull.freezes and not member.is_revert)
    ):
        tell_of_stall(context, pause.cause, as_reason(pause).text(context.config))


MERGE_QUEUE = Feature(
    commands=(
        CommandHandler(
            _SYNTAX, _handle, works_on_issues=True, needs_fresh_snapshot=False
        ),
    ),
    steps=(Step(Stage.FOLLOW_UP, _keep_informed, runs_when_idle=True),),
    after_run=run_queue,
)
