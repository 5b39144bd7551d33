"""Registers `revert`, and reports the landing of a revert that went through a pull request."""

from dataclasses import dataclass

from trunkwright.bot.commands import (
    Command,
    Option,
    ReceivedCommand,
    Syntax,
    classification_option,
)
from trunkwright.bot.context import (
    Answer,
    CommandHandler,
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
from trunkwright.bot.merging import (
    REVERTED_LABEL,
    Reversal,
    home_of,
    how_to_reland,
    landed_commit,
    revert,
)
from trunkwright.bot.state import (
    REVERT_BRANCH,
    Conversation,
    Marker,
)
from trunkwright.bot.text import (
    NOT_LANDED,
    WRITERS_ONLY,
    paragraphs,
)
from trunkwright.forge import (
    PullRequest,
    PullSummary,
)

_REPORTED = "labelled reverted"


@dataclass(frozen=True)
class Revert(Command):
    message: str
    classification: str | None = None


_REVERT_SYNTAX = Syntax(
    "revert",
    Revert,
    "Undo this pull request's commit. Writers only.",
    (
        Option("message", ("-m", "--message"), "Why.", "REASON", is_required=True),
        classification_option(
            "nosignal", "ignoredsignal", "landrace", "weird", "ghfirst", "autorevert"
        ),
    ),
)


def _not_reverted(reason: str) -> str:
    return f"I did not revert this. {reason}"


def _revert_landed(undone: PullRequest, revert: str) -> str:
    return paragraphs(
        f"#{undone.number} is now reverted.", how_to_reland(undone, revert)
    )


def _revert(context: ThreadContext, received: ReceivedCommand, command: Revert) -> str:
    if not context.can_write(received.requester):
        raise Refused(WRITERS_ONLY)
    git = context.repository.branches.git()
    if not (commit := landed_commit(context, git)):
        raise Refused(NOT_LANDED)
    request = Reversal(
        commit,
        home_of(context, git, commit),
        context.pull,
        received.requester,
        received.url,
        command.message,
        command.classification,
    )
    return revert(context, request)


def _handle_revert(
    context: ThreadContext, received: ReceivedCommand, command: Revert
) -> None:
    try:
        text = _revert(context, received, command)
    except Refused as refusal:
        text = _not_reverted(str(refusal))
    context.perform(Answer(received, text))


def _undone_number(pull: PullSummary) -> int | None:
    """Return the pull request that this one undoes, going by its branch's name alone."""
    match = REVERT_BRANCH.fullmatch(pull.head_branch)
    return int(match[1]) if match else None


def _may_be_unreported(pull: PullSummary, conversation: Conversation) -> bool:
    return (
        bool(_undone_number(pull)) and _REPORTED not in conversation.completed_actions
    )


def _report_landing(context: ThreadContext) -> None:
    """Once the bot's own revert has landed, label the pull request that it undid."""
    pull, number = context.pull, _undone_number(context.pull)
    if not (number and pull.landing and _may_be_unreported(pull, context.conversation)):
        return
    if context.conversation.is_bot(pull.author) and (
        undone := context.read_related([number]).get(number)
    ):
        context.perform(LabelPull(undone.pull.number, [REVERTED_LABEL]))
        text = _revert_landed(undone.pull, pull.landing.commit)
        context.perform(Reply(text, Marker(completed_actions=(_REPORTED,))))


def _needs_reading(context: SummaryContext) -> NeedsReading:
    summary, conversation = context.summary, context.conversation
    is_bots = conversation.is_bot(summary.author) and context.is_worth_a_guess
    has_ended = not (context.pull.is_open or summary.is_locked)
    is_owed = is_bots and has_ended and _may_be_unreported(context.pull, conversation)
    return NeedsReading.YES if is_owed else NeedsReading.NO


REVERT = Feature(
    commands=(CommandHandler(_REVERT_SYNTAX, _handle_revert),),
    steps=(Step(Stage.FOLLOW_UP, _report_landing),),
    has_work=lambda context: _may_be_unreported(context.pull, context.conversation),
    needs_reading=_needs_reading,
)
