"""Handles `cherry-pick`: at once, or when the pull request has landed."""

import re

from trunkwright.bot.commands import (
    BareWord,
    CheckedValue,
    Option,
    ReceivedCommand,
    Syntax,
    classification_option,
)
from trunkwright.bot.context import (
    Answer,
    ChangeLabels,
    CommandHandler,
    DeferredCommands,
    Feature,
    LabelPull,
    NeedsReading,
    Refused,
    Reply,
    Stage,
    Step,
    SummaryContext,
    ThreadContext,
)
from trunkwright.bot.features.backport._backport import (
    CherryPick,
    open_backport,
    target_of,
)
from trunkwright.bot.merging import CommandChanged
from trunkwright.bot.state import BACKPORT_LABEL, Conversation, Marker, settled
from trunkwright.bot.text import code, gave_up, mention


def _check_issue(text: str) -> CheckedValue:
    if re.fullmatch(r"https?://[^\s<>]{1,500}|#[0-9]{1,9}", text):
        return CheckedValue(text)
    return CheckedValue("URL", _not_a_link(text))


_CHERRY_PICK_SYNTAX = Syntax(
    "cherry-pick",
    CherryPick,
    "Open a backport of this pull request, once it has landed. Writers only.",
    (
        Option(
            "onto",
            ("--onto", "--into"),
            "Its base.",
            "BRANCH",
            is_required=True,
            bare_word=BareWord.ANY,
        ),
        classification_option(
            "regression", "critical", "fixnewfeature", "docs", "release"
        ),
        Option(
            "fixes", ("--fixes",), "The issue that it fixes.", "URL", check=_check_issue
        ),
    ),
)


def _not_a_link(text: str) -> str:
    return f"{code(text)} is not an issue's URL or number."


def _promised(conversation: Conversation) -> list[str]:
    """Return the commands that have yet to be carried out."""
    keys = (reply.marker.defers for reply in conversation.replies)
    return [
        key
        for key in keys
        if key and settled(key) not in conversation.completed_actions
    ]


def _due_backports(context: ThreadContext) -> list[str]:
    pull = context.pull
    # In a locked thread a reply may be lost, and the label alone says what is owed.
    is_owed = not pull.is_locked or pull.has_label(BACKPORT_LABEL)
    return _promised(context.conversation) if is_owed and not pull.is_open else []


def _settle(context: ThreadContext, key: str, text: str) -> None:
    context.perform(Reply(text, Marker(completed_actions=(settled(key),))))


def _fail(context: ThreadContext, key: str, text: str) -> None:
    """Report a failed backport, and mention whoever asked, who may no longer be looking."""
    received = context.conversation.command(key)
    recorded = (
        r.marker.asked_by
        for r in context.conversation.replies
        if r.marker.defers == key
    )
    asker = received.requester if received else next(recorded, None)
    _settle(context, key, _for_asker(asker, text))


def _open_promised(context: ThreadContext, key: str) -> None:
    received = context.conversation.command(key)
    command = received.command if received and not received.comment.edited_at else None
    if not (received and isinstance(command, CherryPick)):
        return _fail(
            context,
            key,
            _backport_called_off(CommandChanged().text(context.config)),
        )
    try:
        _settle(context, key, open_backport(context, received, command))
    except Refused as refusal:
        _fail(context, key, _not_picked(command.onto, str(refusal)))


def _give_up_promised(context: ThreadContext, key: str, cause: str) -> None:
    _fail(context, key, _backport_called_off(gave_up(None, cause)))


def _clear_label(context: ThreadContext) -> None:
    pull = context.pull
    is_done = not (pull.is_open or _promised(context.conversation))
    if is_done and pull.has_label(BACKPORT_LABEL):
        context.perform(LabelPull(pull.number, removed=[BACKPORT_LABEL]))


def _handle_cherry_pick(
    context: ThreadContext, received: ReceivedCommand, command: CherryPick
) -> None:
    try:
        if not context.pull.is_open:
            return context.perform(
                Answer(received, open_backport(context, received, command))
            )
        target_of(context, received, command)
    except Refused as refusal:
        return context.perform(
            Answer(received, _not_picked(command.onto, str(refusal)))
        )
    # The label comes first: it is how a run that sees the merge knows to look here.
    context.perform(ChangeLabels(added=[BACKPORT_LABEL]))
    marker = Marker(
        answers=(received.key,), defers=received.key, asked_by=received.requester
    )
    context.perform(Reply(_backport_deferred(command.onto), marker))


def _not_picked(onto: str, reason: str) -> str:
    return f"I opened no backport to {code(onto)}. {reason}"


def _backport_deferred(onto: str) -> str:
    return (
        f"I'll open a backport to {code(onto)} once this has landed. Deleting the command"
        " calls that off."
    )


def _for_asker(login: str | None, text: str) -> str:
    return f"{mention(login)}{text}"


def _backport_called_off(reason: str) -> str:
    return f"A backport is called off. {reason}"


def _has_work(context: ThreadContext) -> bool:
    return context.pull.has_label(BACKPORT_LABEL) or bool(
        _promised(context.conversation)
    )


def _needs_reading(context: SummaryContext) -> NeedsReading:
    is_promised = not context.summary.is_locked and _promised(context.conversation)
    is_owed = context.pull.has_label(BACKPORT_LABEL) or is_promised
    return NeedsReading.YES if is_owed and not context.pull.is_open else NeedsReading.NO


BACKPORT = Feature(
    commands=(CommandHandler(_CHERRY_PICK_SYNTAX, _handle_cherry_pick),),
    deferred=DeferredCommands(_due_backports, _open_promised, _give_up_promised),
    steps=(Step(Stage.FOLLOW_UP, _clear_label, runs_when_locked=lambda context: True),),
    has_work=_has_work,
    needs_reading=_needs_reading,
)
