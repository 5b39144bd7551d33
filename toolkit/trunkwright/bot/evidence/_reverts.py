"""Recognises a revert in a branch's history."""

import re

from trunkwright.bot.context._repository import RepositoryReader
from trunkwright.forge._workspace import Commit, Workspace

_SHORTEST_ID = 7


def is_undone_at(git: Workspace, commit: Commit, other: str) -> bool:
    """Whether `other` has none of the commit's changes."""
    return git.apply(commit.sha, commit.parents[0], other) == git.tree(other)


def _undoes(git: Workspace, later: str, commit: Commit) -> bool:
    """All of it or, as where a conflict was settled by hand, most of its lines."""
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
    """The commits that say they revert it: in git's words, those of GitHub's button, or ours."""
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
    """Anyone can write such words, so git must agree that the branch lost the change there."""
    claims = revert_claims(repository, git, tip, number, commit)
    line = git.first_parents(commit.sha, tip) if claims else []
    # A branch that was merged may have undone it and put it back.
    for arrival, claim in {
        git.first_to_contain(line, c.sha): c for c in claims
    }.items():
        if _undoes(git, arrival, commit):
            return claim
    return None
