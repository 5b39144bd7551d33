"""Reads a ghstack stack from its branches, and refuses one that does not add up.

Each pull request must show exactly its commit of `orig`, tree for tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from trunkwright.bot import _reverts, _trunk
from trunkwright.bot import _trunk_wording as say
from trunkwright.bot._policy import is_stacked, stack_branch
from trunkwright.bot._visit import Link, Refused, Visit
from trunkwright.forge._workspace import Commit, Workspace

MOST_COMMITS = 50
_KINDS = ("base", "head", "orig")


@dataclass(frozen=True)
class Reading:
    # Parents first.
    links: tuple[Link, ...]
    # Each commit of the stack that has landed, with what it landed as.
    landed: dict[Commit, Commit]


def trunk_and_orig(visit: Visit, git: Workspace) -> tuple[str, str]:
    branches = (visit.destination, stack_branch(visit.pull, "orig"))
    tips = git.branch_tips(*branches)
    for branch in branches:
        if branch not in tips:
            raise Refused(say.stack_branch_missing(branch))
    return tips[branches[0]], tips[branches[1]]


def _numbered(visit: Visit, commits: Sequence[Commit]) -> dict[int, Commit]:
    if len(commits) > MOST_COMMITS:
        raise Refused(say.stack_too_tall(MOST_COMMITS))
    numbered: dict[int, Commit] = {}
    for commit in commits:
        number, *more = _trunk.named_pulls(visit.bot, commit) or [None]
        if more or number is None or number in numbered or len(commit.parents) != 1:
            raise Refused(say.not_one_pull_request(commit.sha))
        numbered[number] = commit
    return numbered


def _links(visit: Visit, git: Workspace, commits: dict[int, Commit]) -> list[Link]:
    members, branches = visit.look_at(list(commits)), {}
    for number in commits:
        if number not in members or not is_stacked(members[number].pull):
            raise Refused(say.not_in_a_stack(number))
        if not members[number].pull.is_open:
            raise Refused(say.closed_in_stack(number))
        branches[number] = {k: stack_branch(members[number].pull, k) for k in _KINDS}
    tips = git.branch_tips(
        *(name for names in branches.values() for name in names.values())
    )
    links = []
    for number, commit in commits.items():
        if lost := [name for name in branches[number].values() if name not in tips]:
            raise Refused(say.stack_branch_missing(lost[0]))
        base, head, orig = (tips[branches[number][kind]] for kind in _KINDS)
        trees = [git.tree(sha) for sha in (base, head, orig)]
        wanted = [git.tree(commit.parents[0]), commit.tree, commit.tree]
        if trees != wanted or not git.contains(head, base):
            raise Refused(say.out_of_sync(number))
        links.append(Link(number, commit, {"base": base, "head": head, "orig": orig}))
    return links


def read(
    visit: Visit, git: Workspace, trunk: str, orig: str, above: Sequence[str] = ()
) -> Reading:
    commits = git.log(f"-{MOST_COMMITS + 1}", orig, *above, f"^{trunk}")[::-1]
    numbered, own = _numbered(visit, commits), visit.pull.number
    if own not in numbered or numbered[own].sha != orig:
        raise Refused(say.out_of_sync(own))
    landings = _trunk.pushed_landings(visit.bot, git, trunk, numbered)
    standing = {
        n: c
        for n, c in landings.items()
        if not _reverts.revert_of(visit.bot, git, trunk, n, c)
    }
    if own in standing:
        raise Refused(say.already_landed(standing[own].sha))
    unlanded = {n: commit for n, commit in numbered.items() if n not in standing}
    landed = {numbered[number]: commit for number, commit in standing.items()}
    return Reading(tuple(_links(visit, git, unlanded)), landed)
