"""Hands one command to its feature, or says why it is not run."""

from trunkwright.bot.commands import Mistake, ReceivedCommand, mistake
from trunkwright.bot.context import Answer
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import FaultySettings, handle_edited
from trunkwright.bot.runtime import _messages as messages
from trunkwright.bot.runtime._thread import LiveThread
from trunkwright.bot.text import could_not, rejected
from trunkwright.forge import PullRequest, Rejected


def _dispatch(context: LiveThread, received: ReceivedCommand) -> None:
    if received.comment.edited_at:
        return handle_edited(context, received)
    if context.conversation.tampered_since(received.comment.created_at):
        return context.perform(Answer(received, messages.MAYBE_ANSWERED))
    command, config = received.command, context.config
    if isinstance(command, Mistake):
        text = mistake(command.problem, command.suggestion, config)
        return context.perform(Answer(received, text))
    handler, problems = FEATURES.handler(command), context.repository.config_problems
    fits = handler.works_on_issues or isinstance(context.thread, PullRequest)
    if problems and not (fits and handler.works_with_faulty_settings):
        reason = FaultySettings(tuple(map(str, problems)))
        return context.perform(Answer(received, could_not(reason.text(config))))
    if not fits:
        return context.perform(Answer(received, messages.NOT_A_PULL_REQUEST))
    if handler.needs_fresh_snapshot:
        context.executor.require_fresh()
    handler.handle(context, received, command)


def run_command(context: LiveThread, received: ReceivedCommand) -> None:
    try:
        _dispatch(context, received)
        context.executor.end_step()
    except Rejected as error:
        context.perform(Answer(received, rejected(str(error))))
