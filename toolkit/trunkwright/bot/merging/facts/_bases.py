"""Tells whether a branch is one that work may land on."""

from datetime import datetime
from fnmatch import fnmatchcase

from trunkwright.bot.context import RepositoryReader
from trunkwright.forge import is_ghstack_branch


def standing_on(
    repository: RepositoryReader, branch: str, asked_at: datetime | None = None
) -> tuple[tuple[int, ...], int | None]:
    """Return the open pull requests whose branch it is, and the merged one that left it
    behind.

    A guarded branch, such as develop, lives on after its own pull request.
    """
    if branch == repository.default_branch:
        return (), None
    if not (use := repository.branches.branch_use(branch)):
        return (), None
    # Anyone can open a pull request from any branch, and must not end a merge by it.
    still_open = tuple(
        pull.number
        for pull in use.open
        if not (asked_at and pull.opened_at >= asked_at)
        or (pull.author and repository.people.can_write(pull.author))
    )
    # GitHub calls a stack's pull request closed when it has landed.
    left_over_from = use.merged or (use.closed if is_ghstack_branch(branch) else None)
    if any(
        fnmatchcase(branch, pattern)
        for pattern in repository.config.long_lived_branches
    ):
        left_over_from = None
    if (still_open or left_over_from) and not repository.branches.protection(
        branch
    ).is_guarded:
        return still_open, None if still_open else left_over_from
    return (), None


def is_renamed_trunk(repository: RepositoryReader, name: str) -> bool:
    """Return whether a base of that name is gone, and not by a merge into the default branch."""
    trunk = repository.default_branch
    return repository.branches.branch_use(name) is None and not any(
        other.is_merged and other.base == trunk
        for other in repository.branches.pulls_from(name)
    )
