"""Moves a whole stack the way that ghstack does, in one push.

`orig` is rewritten. `base` and `head` only gain commits, so no review is lost.
"""

import re

from trunkwright.bot.context import ThreadContext
from trunkwright.bot.merging.facts import StackReading, named_pulls, read_stack
from trunkwright.bot.merging.rules.reasons import (
    StackConflict,
    StackHasEmpty,
    StackRefused,
)
from trunkwright.forge import Conflict, Workspace

# ghstack refuses to submit a commit that says this, so none can be taken for real work.
_POISON = "\n\n[ghstack-poisoned]\n"
_SOURCE_ID = re.compile(r"^(ghstack-source-id: ).+$", re.MULTILINE)


def read_whole_stack(
    context: ThreadContext, git: Workspace, trunk: str, orig: str
) -> StackReading:
    """With the open pull requests that are above this one, or branch off under it."""
    bottom = read_stack(context, git, trunk, orig).entries[0].commit
    prefix = re.sub("[0-9]+/head$", "", context.pull.head_branch)
    tips = {
        number: tip
        for tip in git.tips_above(bottom.sha, prefix, "/orig")
        for number in named_pulls(context.repository, git.read(tip))
        if number
    }
    above = [
        tips[n]
        for n, member in context.read_related(list(tips)).items()
        if n in tips and member.pull.is_open
    ]
    return read_stack(context, git, trunk, orig, above)


def stack_moves(
    context: ThreadContext, git: Workspace, stack: StackReading, target: str, onto: str
) -> dict[str, tuple[str, str]]:
    """Each branch's tip, and where it is to go."""
    now, result = context.now, {}
    under_landed = {commit.sha: commit.parents[0] for commit in stack.landed}
    moved: dict[str, str] = {}
    for entry in stack.entries:
        commit, tips, under = entry.commit, entry.tips, entry.commit.parents[0]
        while under in under_landed:
            under = under_landed[under]
        parent = moved.get(under, onto)
        tree = git.apply(commit.parents[0], commit.sha, parent)
        base_tree = git.tree(parent)
        if isinstance(tree, Conflict):
            raise StackRefused(StackConflict(entry.number, target, tree.paths))
        if tree == base_tree:
            raise StackRefused(StackHasEmpty(entry.number, target))
        # By a new source id, ghstack stops a stale local copy from undoing this.
        message = _SOURCE_ID.sub(rf"\g<1>{tree}", commit.message)
        moved[commit.sha] = orig = git.commit(tree, [parent], message, now, commit)
        base = git.commit(
            base_tree,
            [tips["base"], onto],
            f"Update (base update){_POISON}",
            now,
            commit,
        )
        head = git.commit(tree, [tips["head"], base], f"Update{_POISON}", now, commit)
        pull = context.related.get(entry.number, context).pull
        for kind, new in {"base": base, "head": head, "orig": orig}.items():
            result[pull.stack_branch(kind)] = (tips[kind], new)
    return result
