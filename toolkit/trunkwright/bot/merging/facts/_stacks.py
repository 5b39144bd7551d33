"""Reads a ghstack stack from its branches, and refuses one that does not add up.

Each pull request must show exactly its commit of `orig`, tree for tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from trunkwright.bot.context import ThreadContext
from trunkwright.bot.merging.facts._history import named_pulls, pushed_landings
from trunkwright.bot.merging.facts._reverts import find_revert
from trunkwright.bot.merging.rules import Stack, StackEntry
from trunkwright.bot.merging.rules.reasons import (
    AlreadyMerged,
    Reason,
    StackBranchMissing,
    StackCommitUnnamed,
    StackConflict,
    StackHasClosed,
    StackHasEmpty,
    StackNamesStranger,
    StackOutOfSync,
    StackRefused,
    StackTooTall,
)
from trunkwright.bot.state import command_key
from trunkwright.forge import Commit, Conflict, Workspace

_MOST_COMMITS = 50
_KINDS = ("base", "head", "orig")


@dataclass(frozen=True)
class StackReading:
    """A stack's commits as git has them, and those of them that have landed."""

    # Parents first.
    entries: tuple[StackEntry, ...]
    # Each commit of the stack that has landed, with what it landed as.
    landed: dict[Commit, Commit]


def trunk_and_orig(context: ThreadContext, git: Workspace) -> tuple[str, str]:
    """Return the tips of trunk and of the stack's `orig` branch."""
    branches = (context.destination, context.pull.stack_branch("orig"))
    tips = git.branch_tips(*branches)
    for branch in branches:
        if branch not in tips:
            raise StackRefused(StackBranchMissing(branch))
    return tips[branches[0]], tips[branches[1]]


def _numbered(context: ThreadContext, commits: Sequence[Commit]) -> dict[int, Commit]:
    if len(commits) > _MOST_COMMITS:
        raise StackRefused(StackTooTall(_MOST_COMMITS))
    numbered: dict[int, Commit] = {}
    for commit in commits:
        number, *more = named_pulls(context.repository, commit) or [None]
        if more or number is None or number in numbered or len(commit.parents) != 1:
            raise StackRefused(StackCommitUnnamed(commit.sha))
        numbered[number] = commit
    return numbered


def _entries(
    context: ThreadContext, git: Workspace, commits: dict[int, Commit]
) -> list[StackEntry]:
    members, branches = context.read_related(list(commits)), {}
    for number in commits:
        if number not in members or not members[number].pull.is_stacked:
            raise StackRefused(StackNamesStranger(number))
        if not members[number].pull.is_open:
            raise StackRefused(StackHasClosed(number))
        branches[number] = {k: members[number].pull.stack_branch(k) for k in _KINDS}
    tips = git.branch_tips(
        *(name for names in branches.values() for name in names.values())
    )
    entries = []
    for number, commit in commits.items():
        if lost := [name for name in branches[number].values() if name not in tips]:
            raise StackRefused(StackBranchMissing(lost[0]))
        base, head, orig = (tips[branches[number][kind]] for kind in _KINDS)
        trees = [git.tree(sha) for sha in (base, head, orig)]
        wanted = [git.tree(commit.parents[0]), commit.tree, commit.tree]
        if trees != wanted or not git.contains(head, base):
            raise StackRefused(StackOutOfSync(number))
        entries.append(
            StackEntry(number, commit, {"base": base, "head": head, "orig": orig})
        )
    return entries


def read_stack(
    context: ThreadContext,
    git: Workspace,
    trunk: str,
    orig: str,
    above: Sequence[str] = (),
) -> StackReading:
    """Read the stack between trunk and `orig`, or raise `StackRefused`."""
    commits = git.log(f"-{_MOST_COMMITS + 1}", orig, *above, f"^{trunk}")[::-1]
    numbered, own = _numbered(context, commits), context.pull.number
    if own not in numbered or numbered[own].sha != orig:
        raise StackRefused(StackOutOfSync(own))
    landings = pushed_landings(context.repository, git, trunk, numbered)
    standing = {
        n: c
        for n, c in landings.items()
        if not find_revert(context.repository, git, trunk, n, c)
    }
    if own in standing:
        raise StackRefused(AlreadyMerged(standing[own].sha))
    unlanded = {n: commit for n, commit in numbered.items() if n not in standing}
    landed = {numbered[number]: commit for number, commit in standing.items()}
    return StackReading(tuple(_entries(context, git, unlanded)), landed)


@dataclass
class _LastRead:
    stack: Stack | Reason | None = None
    # The commands that trunk showed no landing of.
    unlanded: set[str] = field(default_factory=set)


def _read(context: ThreadContext) -> Stack:
    git = context.repository.branches.git()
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
    """Return the stack as git has it, or why it cannot land."""
    cache = context.cache(_LastRead)
    if cache.stack is None:
        try:
            cache.stack = _read(context)
        except StackRefused as refusal:
            cache.stack = refusal.reason
    return cache.stack


def forget_stack(context: ThreadContext, may_have_landed: bool = False) -> None:
    """Have git read again, as it must be after a push."""
    if may_have_landed:
        context.cache(_LastRead).unlanded.clear()
    context.cache(_LastRead).stack = None


def landed_stack(context: ThreadContext, key: str) -> dict[int, Commit]:
    """Return what trunk shows that the command has landed, by pull request."""
    unlanded = context.cache(_LastRead).unlanded
    if key in unlanded:
        return {}
    repository, trunk, own = (
        context.repository,
        context.destination,
        context.pull.number,
    )
    git = repository.branches.git()
    tip = git.branch_tips(trunk).get(trunk)
    found = git.search([f"/{own}#{key}"], "--first-parent", tip) if tip else []
    commits = {
        number: commit
        for commit in reversed(found)
        for number in named_pulls(repository, commit)[-1:]
        if number
        and commit.subject.endswith(f"(#{number})")
        and command_key(commit.message) == key
    }
    if own not in commits:
        unlanded.add(key)
    return commits if own in commits else {}
