"""What has landed on a branch, read from its history."""

import re
from collections.abc import Collection

from trunkwright.bot.context import Refused, RepositoryReader, ThreadContext
from trunkwright.bot.merging.facts._bases import standing_on
from trunkwright.bot.text import (
    COMMIT_IS_GONE,
    SEVERAL_COMMITS,
    WITH_OTHER_WORK,
    came_with,
)
from trunkwright.forge import Commit, Workspace

# Ours, which is also ghstack's newest, and ghstack's three older spellings.
_NAMES_PULL = re.compile(
    r"^(?:Pull[- ]Request(?:[- ]resolved)?: *https?://[^/\s]+/(\S+)/pull/([0-9]{1,9})"
    r"|gh-metadata: (\S+ \S+) ([0-9]{1,9}) \S+)[ /]*$",
    re.IGNORECASE | re.MULTILINE,
)


def named_pulls(repository: RepositoryReader, commit: Commit) -> list[int | None]:
    """Return the pull requests that its message says it is.

    None is another repository's. In a landed commit only the last is sure: the others
    may be the description's.
    """
    here = repository.name.lower()
    return [
        (
            int(number or old_number)
            if (name or old_name.replace(" ", "/")).lower() == here
            else None
        )
        for name, number, old_name, old_number in _NAMES_PULL.findall(commit.message)
    ]


def pushed_landings(
    repository: RepositoryReader, git: Workspace, tip: str, numbers: Collection[int]
) -> dict[int, Commit]:
    """Return the latest commit of each pull request that landed without GitHub's merge."""
    # A merged branch's own commits say whatever their author likes.
    commits = git.search((f"(#{number})" for number in numbers), "--first-parent", tip)
    return {
        number: commit
        for commit in reversed(commits)
        for number in named_pulls(repository, commit)[-1:]
        if number and number in numbers and commit.subject.endswith(f"(#{number})")
    }


def _is_one_of_several(git: Workspace, commit: Commit, head: str) -> bool:
    """Return whether the pull request landed as several commits, of which GitHub names
    only the last.
    """
    if commit.sha == head:
        return True
    # That method leaves out merges and empty commits, so the last may not be the head.
    own = git.log("--no-merges", head, f"^{commit.parents[0]}")
    identities = [(each.author, each.subject) for each in own]
    return len(own) > 1 and (commit.author, commit.subject) in identities


def landed_commit(context: ThreadContext, git: Workspace) -> Commit | None:
    """Return the one commit that holds all of the pull request's change."""
    pull = context.pull
    if pull.is_open:
        return None
    if pull.is_stacked or not pull.landing:
        tip = git.branch_tips(context.destination).get(context.destination)
        found = (
            pushed_landings(context.repository, git, tip, [pull.number]) if tip else {}
        )
        return found.get(pull.number)
    if not git.fetch(pull.landing.commit, pull.head):
        raise Refused(COMMIT_IS_GONE)
    commit = git.read(pull.landing.commit)
    # GitHub also calls it merged when its commits came in with other work.
    is_squash = not git.contains(commit.sha, pull.head)
    if not (is_squash or commit.sha == pull.head or commit.parents[1:] == (pull.head,)):
        raise Refused(WITH_OTHER_WORK)
    if pull.commit_count > 1 and _is_one_of_several(git, commit, pull.head):
        raise Refused(SEVERAL_COMMITS)
    return commit


def home_of(context: ThreadContext, git: Workspace, commit: Commit) -> str:
    """Return the branch that a landed commit lives on, which need not be its pull
    request's base.

    The base may be a merged pull request's leftover, or an old name of the default
    branch that somebody has pushed again.
    """
    repository = context.repository
    base = context.destination
    trunk = context.repository.default_branch
    if base == trunk:
        return base
    tips = git.branch_tips(base, trunk)
    is_on_trunk = trunk in tips and git.contains(tips[trunk], commit.sha)
    if left_over_from := standing_on(repository, base)[1]:
        if is_on_trunk:
            return trunk
        raise Refused(came_with(left_over_from))
    is_left_behind = (
        is_on_trunk
        and base in tips
        and (base in ("main", "master", "trunk") or tips[base] != tips[trunk])
        and git.contains(tips[trunk], tips[base])
        and commit.sha in git.first_parents(commit.parents[0], tips[trunk])
    )
    return (
        trunk
        if is_left_behind and not repository.branches.protection(base).is_guarded
        else base
    )
