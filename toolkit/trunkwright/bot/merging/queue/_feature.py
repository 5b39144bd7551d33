"""Registers `queue`, the notice of a pause, and the queue's part in each run."""

from dataclasses import dataclass, replace

from trunkwright.bot.commands._comment_reader import ReceivedCommand
from trunkwright.bot.commands._syntax import Command, Option, Syntax
from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import Answer, ReplyOnce, ReviseQueue
from trunkwright.bot.context._feature import CommandHandler, Feature, Stage, Step
from trunkwright.bot.merging._queueing import leave, membership
from trunkwright.bot.merging.queue import _messages as messages
from trunkwright.bot.merging.queue._places import as_reason
from trunkwright.bot.merging.queue._run import run_queue
from trunkwright.bot.state._queue import PauseCause
from trunkwright.bot.text._escape import mention, paragraphs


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
    if command.restart is not None and repository.queue.members:
        if not context.can_write(received.requester):
            return context.perform(Answer(received, messages.ONLY_WRITERS_RESTART))
        state = replace(repository.queue, candidates=(), pauses=())
        context.perform(ReviseQueue(state.without_suspicion(state.members)))
        preface = messages.RESTARTED
    text = paragraphs(preface, messages.whole_queue(repository))
    context.perform(Answer(received, text))


def _keep_informed(context: ThreadContext) -> None:
    waiting, member = context.conversation.waiting, membership(context)
    if not (waiting and member):
        return leave(context)
    pause = context.repository.queue.pause_for(member)
    # The pause is the last run's, and a freeze may have ended since.
    if pause and (pause.cause is not PauseCause.FROZEN or context.pull.freezes):
        asker = mention(waiting.asked_by(context.conversation))
        text = f"{asker}{as_reason(pause).text(context.config)} This keeps its place."
        context.perform(
            ReplyOnce(f"paused {waiting.intent.command} {pause.cause}", text)
        )


MERGE_QUEUE = Feature(
    commands=(
        CommandHandler(
            _SYNTAX, _handle, works_on_issues=True, needs_fresh_snapshot=False
        ),
    ),
    steps=(Step(Stage.FOLLOW_UP, _keep_informed, runs_when_idle=True),),
    after_run=run_queue,
)
