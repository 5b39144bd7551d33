"""Recognises a revert in a branch's history, and a merge that would bring its work back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from trunkwright.bot.context import RepositoryReader, ThreadContext
from trunkwright.bot.merging.rules import UndoneRevert
from trunkwright.bot.state import BACKPORT_BRANCH, REVERT_BRANCH, revert_facts
from trunkwright.forge import Commit, Conflict, Workspace, speaks_of_a_revert

_SHORTEST_ID = 7


def is_undone_at(git: Workspace, commit: Commit, other: str) -> bool:
    """Return whether `other` has none of the commit's changes."""
    return git.apply(commit.sha, commit.parents[0], other) == git.tree(other)


def _undoes(git: Workspace, later: str, commit: Commit) -> bool:
    """Return whether `later` undoes the commit: all of it or, after a conflict, most of
    its lines.
    """
    if is_undone_at(git, commit, later):
        return not is_undone_at(git, commit, f"{later}^")
    made = git.changed_lines(commit.parents[0], commit.sha)
    undone = git.changed_lines(later, f"{later}^")
    # A line that was rewritten, and not taken back, leaves a new one in its file.
    files = {file for file, _, _ in made}
    new = sum(
        n
        for (file, sign, _), n in (undone - made).items()
        if sign == "-" and file in files
    )
    return ((made & undone).total() - new) * 2 > made.total()


def revert_claims(
    repository: RepositoryReader, git: Workspace, tip: str, number: int, commit: Commit
) -> list[Commit]:
    """Return the commits that say they revert it: in git's words, those of GitHub's
    button, or ours.
    """
    here = re.escape(repository.name)
    says = re.compile(
        rf"^This reverts commit ([0-9a-f]{{{_SHORTEST_ID},}})\b"
        rf"|^(?:Reverts (?:{here})?#|Reverted-Pull-Request: \S+/{here}/pull/){number}\b",
        re.IGNORECASE | re.MULTILINE,
    )
    texts = (commit.sha[:_SHORTEST_ID], f"#{number}", f"/pull/{number}")
    return [
        later
        for later in git.search(texts, f"{commit.sha}..{tip}")
        if any(
            not m[1] or commit.sha.startswith(m[1].lower())
            for m in says.finditer(later.message)
        )
    ]


def find_revert(
    repository: RepositoryReader, git: Workspace, tip: str, number: int, commit: Commit
) -> Commit | None:
    """Return the commit that reverted it.

    Anyone can write such a message, so git must agree that the branch lost the change
    there.
    """
    claims = revert_claims(repository, git, tip, number, commit)
    line = git.first_parents(commit.sha, tip) if claims else []
    # A branch that was merged may have undone it and put it back.
    for arrival, claim in {
        git.first_to_contain(line, c.sha): c for c in claims
    }.items():
        if _undoes(git, arrival, commit):
            return claim
    return None


def is_only_revert(
    git: Workspace, onto: str, tree: str, claimed: Sequence[str]
) -> bool:
    """Return whether reverting those commits gives the tree. To revert a revert is to reland."""
    line, result = git.first_parents_of(onto), git.tree(onto)
    for commit in (git.read(sha) for sha in line if sha.startswith(tuple(claimed))):
        if speaks_of_a_revert(commit.message) or not commit.parents:
            return False
        if isinstance(
            reverted := git.apply(commit.sha, commit.parents[0], result), Conflict
        ):
            return False
        result = reverted
    return result == tree != git.tree(onto)


def _brings_back(git: Workspace, revert: Commit, merge: UndoneRevert) -> bool:
    """Return whether the merge has most of the reverted lines, or a commit made of them."""
    onto, tree, parent = merge.onto, merge.tree, revert.parents[0]
    reverted = git.changed_lines(revert.sha, parent)
    back = reverted & git.changed_lines(onto, tree)
    is_whole = is_undone_at(git, revert, tree) and not is_undone_at(git, revert, onto)
    if not (is_whole or back):
        return False
    is_later = revert.committed_at >= merge.opened_at
    if is_later and (is_whole or back.total() * 2 > reverted.total()):
        return True
    paths = set(git.changed_paths(parent, revert.sha))

    def is_part_of_it(commit: Commit) -> bool:
        own = git.changed_paths(commit.parents[0], commit.sha)
        if not (own and paths.issuperset(own)):
            return False
        lines = git.changed_lines(commit.parents[0], commit.sha)
        is_in_merge = is_whole or bool(lines & back)
        return is_in_merge and (lines & reverted).total() * 2 >= lines.total()

    return any(
        is_part_of_it(commit)
        for commit in git.log("--no-merges", merge.head, f"^{onto}")
        if commit.parents and (is_later or commit.committed_at < revert.committed_at)
    )


def undone_revert(repository: RepositoryReader, merge: UndoneRevert) -> str | None:
    git, since = repository.branches.git(), f"--since={merge.since.isoformat()}"
    recent = git.search(["revert"], "--regexp-ignore-case", since, merge.onto)
    reverts = [c for c in recent if c.parents and speaks_of_a_revert(c.message)]
    changed = set(git.changed_paths(merge.onto, merge.tree))
    for revert in (*map(git.read, merge.ahead), *reverts):
        meets = not changed.isdisjoint(git.changed_paths(revert.parents[0], revert.sha))
        if meets and _brings_back(git, revert, merge):
            return revert.sha
    return None


def revert_of_original(
    context: ThreadContext, commits: Sequence[str], since: datetime
) -> str | None:
    """Find a revert of a backport's original, on the default branch or the one that it
    was picked from.
    """
    repository = context.repository
    is_the_bots = context.conversation.is_bot(context.pull.author)
    branches = {repository.default_branch}
    if match := BACKPORT_BRANCH.match(context.pull.head_branch):
        original = context.read_related([int(match[1])]).get(int(match[1]))
        branches |= {original.destination} if original else set()
    git = repository.branches.git()
    for tip in git.branch_tips(*branches).values():
        for commit in map(
            git.read, set(commits).intersection(git.first_parents_of(tip))
        ):
            number = re.search(r"\(#([0-9]{1,9})\)$", commit.subject)
            revert = find_revert(
                repository, git, tip, int(number[1]) if number else 0, commit
            )
            # Where the revert is itself undone, the work was relanded.
            if not revert or is_undone_at(git, revert, tip):
                continue
            # It may have been written long before it was merged.
            arrival = git.first_to_contain(
                git.first_parents(commit.sha, tip), revert.sha
            )
            # The bot opens no backport of reverted work, so none of its own is deliberate.
            if is_the_bots or git.read(arrival).committed_at >= since:
                return revert.sha
    return None


@dataclass
class _Trailers:
    by_head: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)


def revert_trailers(context: ThreadContext) -> tuple[tuple[str, str], ...]:
    """Return the trailers that say who asked for the bot's revert and why, which a
    squash would lose.
    """
    pull, match = context.pull, REVERT_BRANCH.fullmatch(context.pull.head_branch)
    if not match or pull.is_fork or not context.conversation.is_bot(pull.author):
        return ()
    known = context.cache(_Trailers).by_head
    if pull.head not in known:
        git, line = context.repository.branches.git(), f"This reverts commit {match[2]}"
        git.fetch(pull.head)
        found = git.search([line], "-1", "--first-parent", pull.head)
        message = found[0].message if found else ""
        known[pull.head] = revert_facts(message)
    return known[pull.head]
