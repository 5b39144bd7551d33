"""What the bot says of a rebase."""

from collections.abc import Sequence

from trunkwright import _paths
from trunkwright.bot.text._escape import code, commit, paragraphs, series, shell
from trunkwright.bot.text._github_refusals import SIGNATURES

MAY_NOT_REBASE = "Only the author or a writer can ask for a rebase. Ask one of them."
AUTHOR_MAY_NOT_PUSH = (
    "Its branch is in this repository, so only a writer can ask to rewrite it."
    " Ask a writer, or rebase it by hand."
)
FORK_IS_GONE = (
    "The repository that its branch is in was deleted, or is hidden from the bot."
    " Open a new pull request from a branch that exists."
)
ORGANISATION_FORK = (
    "Its fork belongs to an organisation, and GitHub lets nobody outside push to those."
    " The author has to rebase it."
)
EDITS_NOT_ALLOWED = 'Its fork does not let the bot push. Tick "Allow edits by maintainers" and ask again.'
NO_STABLE_BRANCH = (
    f"`stable_branch` is turned off in {code(_paths.CONFIG)}. Ask again without `-s`."
)
NO_MERGE_BASE = (
    "It has no single point where it leaves the base branch. Rebase it by hand."
)
NOTHING_LEFT = "The target already has all of its changes. You may want to close it."
MERGE_COMMIT_CHANGES = (
    "It has merge commits with changes of their own, which a rebase would lose."
)
LOSES_SIGNATURES = f"The rebased commits are not signed. {SIGNATURES}"


def shared_branch(branch: str) -> str:
    """Say that the pull request's branch is one that the bot never rewrites."""
    return f"Its branch is {code(branch)}, which I never rewrite."


def target_outside_base(target: str, base: str) -> str:
    """Say that rebasing onto the target would land commits that nobody reviewed."""
    return (
        f"{code(target)} has commits that {code(base)} lacks, and they would land"
        " unreviewed. Rebase first, and ask for the merge afterwards."
    )


def rebase_conflict(target: str, paths: Sequence[str]) -> str:
    """Say in which files the rebase conflicts."""
    return f"It has a conflict with {code(target)} in {series(paths, most=50)}."


def rebase_by_hand(url: str, target: str) -> str:
    """Return the commands for rebasing by hand."""
    return "To rebase by hand, on your copy of the branch:\n" + shell(
        ["git", "fetch", url, f"refs/heads/{target}"],
        ["git", "rebase", "FETCH_HEAD"],
        ["git", "push", "--force-with-lease"],
    )


def not_rebased(reason: str, by_hand: str | None) -> str:
    """Return the reply to a rebase that could not be done."""
    return paragraphs(f"I can't rebase this, and pushed nothing. {reason}", by_hand)


def rebased(branch: str, target: str | None, old: str, new: str) -> str:
    """Return the reply to a rebase that was pushed."""
    onto = f" onto {code(target)}" if target else ""
    return (
        f"Rebased {code(branch)}{onto}, from {commit(old)} to {commit(new)}."
        " To update your local copy, on that branch:\n"
        + shell(["git", "pull", "--rebase"])
    )


def up_to_date(target: str) -> str:
    """Say that there was nothing to rebase."""
    return f"It is already up to date with {code(target)}, so I pushed nothing."


def target_lacks_landed(target: str) -> str:
    """Say that the target does not have the part of the stack that has landed."""
    return (
        f"A part of the stack has landed, and {code(target)} does not have it yet."
        " Rebase onto the default branch, with `-b`."
    )


def stack_rebased(url: str, target: str | None) -> str:
    """Return the reply to the rebase of a stack."""
    onto = f" onto {code(target)}" if target else ""
    return (
        f"Rebased the whole stack{onto}. To update your local copy, with the URL of the"
        " top pull request if this is not it:\n"
    ) + shell(["git", "fetch"], ["ghstack", "checkout", url])
