"""Moves a whole stack the way that ghstack does, in one push.

`orig` is rewritten. `base` and `head` only gain commits, so no review is lost.
"""

import re

from trunkwright.bot import _stacks, _trunk
from trunkwright.bot import _trunk_wording as say
from trunkwright.bot._policy import stack_branch
from trunkwright.bot._visit import Refused, Visit
from trunkwright.forge._workspace import Conflict, Workspace

# ghstack refuses to submit a commit that says this, so none can be taken for real work.
_POISON = "\n\n[ghstack-poisoned]\n"
_SOURCE_ID = re.compile(r"^(ghstack-source-id: ).+$", re.MULTILINE)


def read_whole(visit: Visit, git: Workspace, trunk: str, orig: str) -> _stacks.Reading:
    """With the open pull requests that are above this one, or branch off under it."""
    bottom = _stacks.read(visit, git, trunk, orig).links[0].commit
    prefix = re.sub("[0-9]+/head$", "", visit.pull.head_branch)
    tips = {
        number: tip
        for tip in git.tips_above(bottom.sha, prefix, "/orig")
        for number in _trunk.named_pulls(visit.bot, git.read(tip))
        if number
    }
    above = [
        tips[n]
        for n, v in visit.look_at(list(tips)).items()
        if n in tips and v.pull.is_open
    ]
    return _stacks.read(visit, git, trunk, orig, above)


def moves(
    visit: Visit, git: Workspace, stack: _stacks.Reading, target: str, onto: str
) -> dict[str, tuple[str, str]]:
    """Each branch's tip, and where it is to go."""
    now, result = visit.bot.github.now, {}
    under_landed = {commit.sha: commit.parents[0] for commit in stack.landed}
    moved: dict[str, str] = {}
    for link in stack.links:
        commit, tips, under = link.commit, link.tips, link.commit.parents[0]
        while under in under_landed:
            under = under_landed[under]
        parent = moved.get(under, onto)
        tree = git.apply(commit.parents[0], commit.sha, parent)
        base_tree = git.tree(parent)
        if isinstance(tree, Conflict):
            raise Refused(say.stack_conflict(link.number, target, tree.paths))
        if tree == base_tree:
            raise Refused(say.nothing_left_of(link.number, target))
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
        pull = visit.neighbours.get(link.number, visit).pull
        for kind, new in {"base": base, "head": head, "orig": orig}.items():
            result[stack_branch(pull, kind)] = (tips[kind], new)
    return result
