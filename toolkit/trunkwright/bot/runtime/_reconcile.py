"""Brings one thread up to date: every command answered, every waiting merge looked at.

Each step is safe to repeat, so a run may die anywhere and the next one carries on.
"""

import functools
from collections.abc import Callable

from trunkwright.bot.commands import (
    MAX_COMMANDS_PER_COMMENT,
    Command,
    Mistake,
    ReceivedCommand,
    mistake,
)
from trunkwright.bot.context import (
    Answer,
    DeferredCommands,
    DeleteComment,
    Reply,
    SetPendingLabel,
    Stage,
    TryReplying,
)
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import (
    FaultySettings,
    handle_edited,
    has_landed_after_all,
    resume_merge,
)
from trunkwright.bot.reader import Priority
from trunkwright.bot.runtime._contexts import LiveThread, until_fresh
from trunkwright.bot.runtime._failures import (
    cause_of,
    note_failure,
    try_command,
    withdraw_retry_notices,
)
from trunkwright.bot.runtime._fairness import next_command, payer
from trunkwright.bot.state import Marker, WaitingMerge
from trunkwright.bot.text import could_not, gave_up, rejected
from trunkwright.forge import PullRequest, RateLimited, Rejected, same_login

_MAYBE_ANSWERED = (
    "One of my comments was edited or deleted after this command, so I cannot tell"
    " whether it has run, and I did not run it now. Write it again if you still want it."
)
_NOT_A_PULL_REQUEST = "That command works on pull requests only."


def _dispatch(context: LiveThread, received: ReceivedCommand) -> None:
    if received.comment.edited_at:
        return handle_edited(context, received)
    if context.conversation.tampered_since(received.comment.created_at):
        return context.perform(Answer(received, _MAYBE_ANSWERED))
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
        return context.perform(Answer(received, _NOT_A_PULL_REQUEST))
    if handler.needs_fresh_snapshot:
        context.executor.require_fresh()
    handler.handle(context, received, command)


def _run_command(context: LiveThread, received: ReceivedCommand) -> None:
    try:
        _dispatch(context, received)
        context.executor.end_step()
    except Rejected as error:
        context.perform(Answer(received, rejected(str(error))))


def _is_independent(command: Command | Mistake) -> bool:
    return isinstance(command, Mistake) or FEATURES.handler(command).is_independent


def _give_up(context: LiveThread, received: ReceivedCommand, cause: str) -> None:
    if not has_landed_after_all(context, received.key):
        context.perform(Answer(received, gave_up(received.requester, cause)))


def _give_up_waiting(context: LiveThread, waiting: WaitingMerge, cause: str) -> None:
    key = waiting.intent.command
    if not has_landed_after_all(context, key):
        context.perform(
            Reply(
                gave_up(waiting.asked_by(context.conversation), cause), Marker(ends=key)
            )
        )


def _open_commands(context: LiveThread) -> list[ReceivedCommand]:
    repository, commands = context.repository, []
    is_held_up = False
    for received in context.conversation.unanswered(repository.oldest_command):
        if received.key in context.handled:
            is_held_up = True
        elif (not is_held_up or _is_independent(received.command)) and (
            repository.was_adopted(received.comment.changed_at)
        ):
            commands.append(received)
    return commands


def _answer_next(context: LiveThread) -> bool:
    """Answer the oldest open command, if it is its turn."""
    commands = _open_commands(context)
    # What cannot be answered would be done again by every run.
    if not commands or not context.perform(TryReplying()):
        return False
    if not (received := next_command(context, commands)):
        return False
    with context.budget.charged_to(payer(context, received)):
        try_command(
            context,
            received.key,
            functools.partial(_run_command, context, received),
            give_up=functools.partial(_give_up, context, received),
        )
    context.handled.append(received.key)
    return True


def _is_patient(context: LiveThread, waiting: WaitingMerge) -> bool:
    return context.now < waiting.deadline(context.config)


def _resume(context: LiveThread) -> None:
    waiting = (
        context.conversation.waiting
        if isinstance(context.thread, PullRequest)
        else None
    )
    # The last command's intent was judged a moment ago.
    if waiting and waiting.intent.command not in context.handled[-1:]:
        with context.budget.charged_to(None):
            try_command(
                context,
                waiting.intent.command,
                functools.partial(resume_merge, context, waiting),
                functools.partial(_give_up_waiting, context, waiting),
                _is_patient(context, waiting),
            )


def _step(context: LiveThread) -> bool:
    """Answer a command or, with none left, resume the intent. True if there may be more."""
    if not (has_answered := _answer_next(context)):
        _resume(context)
    return has_answered


def _try_each(context: LiveThread, *steps: Callable[[LiveThread], None]) -> None:
    """Run each step, so that one's failure holds up neither the others nor a command."""
    for step in steps:
        try:
            until_fresh(context, step)
        except RateLimited:
            raise
        except Exception as error:
            if not (context.repository.is_last_try or isinstance(error, Rejected)):
                raise
            context.failures.append(cause_of(error))


def _lay_groundwork(context: LiveThread) -> None:
    """Run the steps that a merge depends on, ahead of any command."""
    repository = context.repository
    if not isinstance(context.thread, PullRequest) or repository.config_problems:
        return
    is_wanted = context.conversation.waiting or any(
        context.conversation.unanswered(repository.oldest_command)
    )
    if is_wanted or repository.budget.allows(Priority.COSMETIC):
        _try_each(context, *(step.run for step in FEATURES.steps(Stage.GROUNDWORK)))


def _run_deferred(deferred: DeferredCommands, context: LiveThread) -> None:
    for key in deferred.due(context):
        carry_out = functools.partial(deferred.carry_out, context, key)
        try_command(
            context, key, carry_out, functools.partial(deferred.give_up, context, key)
        )


def _tend(context: LiveThread) -> None:
    """Run the steps that come after the commands, as far as the quota allows."""
    budget, features = context.budget, FEATURES.features
    steps = FEATURES.steps(Stage.FOLLOW_UP, Stage.COSMETIC)
    if not (
        FEATURES.informs(context.config) or any(f.has_work(context) for f in features)
    ):
        return _try_each(context, *(step.run for step in steps if step.runs_when_idle))
    # A flow may be all that a waiting merge lacks.
    is_waiting = context.conversation.waiting
    if not budget.claim(Priority.LANDING if is_waiting else Priority.ANSWER):
        return
    context.executor.catch_up_with_moves()
    is_locked = context.pull.is_locked
    for deferred in filter(None, (feature.deferred for feature in features)):
        _try_each(context, functools.partial(_run_deferred, deferred))
    for step in steps:
        if is_locked and not step.runs_when_locked(context):
            continue
        if step.stage is not Stage.COSMETIC or budget.claim(Priority.COSMETIC):
            _try_each(context, step.run)


def _delete_duplicates(context: LiveThread) -> None:
    for duplicate in context.conversation.duplicates:
        if same_login(duplicate.author, context.repository.login):
            context.perform(DeleteComment(duplicate))


def _update_index(context: LiveThread) -> None:
    waiting = context.conversation.waiting
    context.perform(
        SetPendingLabel(bool(waiting), bool(waiting and waiting.marker.is_idle))
    )


def reconcile(context: LiveThread) -> None:
    repository = context.repository
    _try_each(context, _delete_duplicates)
    _lay_groundwork(context)
    while until_fresh(context, _step):
        _lay_groundwork(context)
    _update_index(context)
    if isinstance(context.thread, PullRequest) and not repository.config_problems:
        _tend(context)
    withdraw_retry_notices(context)


def report_unreadable(context: LiveThread, error: Exception) -> None:
    """Fail what is owed on a thread of which only the summary could be read, with that cause."""
    commands, waiting = _open_commands(context), context.conversation.waiting
    if not (commands or waiting) or not context.perform(TryReplying()):
        raise error
    for received in commands[:MAX_COMMANDS_PER_COMMENT]:
        if not context.stuck:
            give_up = functools.partial(_give_up, context, received)
            note_failure(context, received.key, error, give_up)
    if waiting:
        give_up = functools.partial(_give_up_waiting, context, waiting)
        is_patient = _is_patient(context, waiting)
        note_failure(context, waiting.intent.command, error, give_up, is_patient)
    _update_index(context)
    withdraw_retry_notices(context)
