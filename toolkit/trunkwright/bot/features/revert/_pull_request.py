"""The bot's own revert, where that has to land as a pull request."""

import re
from dataclasses import dataclass, field

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import LabelPull, Reply
from trunkwright.bot.features.revert import _messages as messages
from trunkwright.bot.features.revert._commit_message import revert_facts
from trunkwright.bot.state._conversation import Conversation
from trunkwright.bot.state._marker import Marker
from trunkwright.forge._model import PullSummary
from trunkwright.forge._workspace import Commit

REVERTED_LABEL = "reverted"
_REPORTED = "labelled reverted"
_BRANCH = re.compile(r"revert-([0-9]{1,9})-([0-9a-f]{12})")


def revert_branch(number: int, commit: Commit) -> str:
    return f"revert-{number}-{commit.sha[:12]}"


def _undone_number(pull: PullSummary) -> int | None:
    """The pull request that this one undoes, going by its branch's name alone."""
    match = _BRANCH.fullmatch(pull.head_branch)
    return int(match[1]) if match else None


@dataclass
class _Trailers:
    by_head: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)


def revert_trailers(context: ThreadContext) -> tuple[tuple[str, str], ...]:
    """Who asked for the bot's revert and why: trailers that a squash would lose."""
    pull, match = context.pull, _BRANCH.fullmatch(context.pull.head_branch)
    if not match or pull.is_fork or not context.conversation.is_bot(pull.author):
        return ()
    known = context.cache(_Trailers).by_head
    if pull.head not in known:
        git, line = context.repository.git(), f"This reverts commit {match[2]}"
        git.fetch(pull.head)
        found = git.search([line], "-1", "--first-parent", pull.head)
        message = found[0].message if found else ""
        known[pull.head] = revert_facts(message)
    return known[pull.head]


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
