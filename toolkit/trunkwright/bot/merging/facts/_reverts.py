"""The trailers of a revert that lands as a pull request."""

from dataclasses import dataclass, field

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.state._trailers import REVERT_BRANCH, revert_facts


@dataclass
class _Trailers:
    by_head: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)


def revert_trailers(context: ThreadContext) -> tuple[tuple[str, str], ...]:
    """Who asked for the bot's revert and why: trailers that a squash would lose."""
    pull, match = context.pull, REVERT_BRANCH.fullmatch(context.pull.head_branch)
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
