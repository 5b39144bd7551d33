"""The bot's own revert, where that has to land as a pull request."""

from trunkwright.bot.context import LabelPull, Reply, ThreadContext
from trunkwright.bot.features.revert import _messages as messages
from trunkwright.bot.state import REVERT_BRANCH, Conversation, Marker
from trunkwright.forge import Commit, PullSummary

REVERTED_LABEL = "reverted"
_REPORTED = "labelled reverted"


def revert_branch(number: int, commit: Commit) -> str:
    return f"revert-{number}-{commit.sha[:12]}"


def _undone_number(pull: PullSummary) -> int | None:
    """The pull request that this one undoes, going by its branch's name alone."""
    match = REVERT_BRANCH.fullmatch(pull.head_branch)
    return int(match[1]) if match else None


def may_be_unreported(pull: PullSummary, conversation: Conversation) -> bool:
    return (
        bool(_undone_number(pull)) and _REPORTED not in conversation.completed_actions
    )


def report_landing(context: ThreadContext) -> None:
    """Once the bot's own revert has landed, label the pull request that it undid."""
    pull, number = context.pull, _undone_number(context.pull)
    if not (number and pull.landing and may_be_unreported(pull, context.conversation)):
        return
    if context.conversation.is_bot(pull.author) and (
        undone := context.read_related([number]).get(number)
    ):
        context.perform(LabelPull(undone.pull.number, [REVERTED_LABEL]))
        text = messages.revert_landed(undone.pull, pull.landing.commit)
        context.perform(Reply(text, Marker(completed_actions=(_REPORTED,))))
