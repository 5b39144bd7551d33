"""What trunk would look like after each pull request of a stack."""

from dataclasses import dataclass

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.features.stacks._reading import (
    StackEntry,
    read_stack,
    trunk_and_orig,
)
from trunkwright.bot.features.stacks._reasons import (
    StackConflict,
    StackHasEmpty,
    StackRefused,
)
from trunkwright.bot.policy.reasons._reason import Reason
from trunkwright.forge._workspace import Conflict


@dataclass(frozen=True)
class Stack:
    trunk: str
    # Bottom first, without those that have landed.
    entries: tuple[StackEntry, ...]
    # Trunk's tree after each of them.
    trees: tuple[str, ...]


@dataclass
class _LastRead:
    stack: Stack | Reason | None = None


def _read(context: ThreadContext) -> Stack:
    git = context.repository.git()
    trunk, orig = trunk_and_orig(context, git)
    entries, trees = read_stack(context, git, trunk, orig).entries, [git.tree(trunk)]
    for entry in entries:
        tree = git.apply(entry.commit.parents[0], entry.commit.sha, trees[-1])
        if isinstance(tree, Conflict):
            raise StackRefused(
                StackConflict(entry.number, context.destination, tree.paths)
            )
        if tree == trees[-1]:
            raise StackRefused(StackHasEmpty(entry.number, context.destination))
        trees.append(tree)
    return Stack(trunk, entries, tuple(trees[1:]))


def stack_to_land(context: ThreadContext) -> Stack | Reason:
    """The stack as git has it, or why it cannot land."""
    cache = context.cache(_LastRead)
    if cache.stack is None:
        try:
            cache.stack = _read(context)
        except StackRefused as refusal:
            cache.stack = refusal.reason
    return cache.stack


def forget_stack(context: ThreadContext) -> None:
    """After a push, git must be read again."""
    context.cache(_LastRead).stack = None
