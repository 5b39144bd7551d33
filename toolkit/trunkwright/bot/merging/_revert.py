"""Makes the commit that undoes a landed one, and pushes it or opens a pull request."""

from dataclasses import dataclass
from datetime import datetime

from trunkwright._release_labels import NOT_USER_FACING, TOPIC
from trunkwright.bot.context import (
    LabelPull,
    OpenPullRequest,
    PushBranches,
    Refused,
    RunContext,
    StartTrunkCi,
    ThreadContext,
)
from trunkwright.bot.merging.facts import find_revert
from trunkwright.bot.state import (
    FORMAT_TRAILER,
    REVERT_COMMAND,
    REVERT_FACTS,
    command_key,
    trailer_block,
    without_skip_marks,
)
from trunkwright.bot.text import (
    HELD_CI,
    already_reverted,
    code,
    commit,
    conflict_by_hand,
    nothing_to_undo,
    paragraphs,
    push_denied,
    shell,
    who_asked,
)
from trunkwright.forge import Commit, Conflict, Denial, ForgeError, PullRequest

# The label on a pull request that was reverted.
REVERTED_LABEL = "reverted"
_WHOLE_REASON = 2000
_MOST_PUSHES = 5


@dataclass(frozen=True)
class Reversal:
    """A request to undo one commit of a branch."""

    commit: Commit
    branch: str
    # The pull request that landed as that commit, if one did.
    pull: PullRequest | None
    requester: str
    # Where it was asked for. By its fragment, a later run knows the revert.
    url: str
    reason: str
    classification: str | None

    @property
    def number(self) -> int:
        return self.pull.number if self.pull else 0

    @property
    def title(self) -> str:
        return without_skip_marks(f'Revert "{self.commit.subject}"')

    def has_made(self, revert: Commit) -> bool:
        """Return whether that revert was made for this request."""
        return (
            command_key(revert.message, REVERT_COMMAND) == self.url.rpartition("#")[2]
        )


def how_to_reland(pull: PullRequest, revert: str) -> str:
    """Say how to land a reverted pull request again."""
    if pull.is_stacked:
        return (
            f"To reland #{pull.number}, reopen it, rebase and fix the stack, and run"
            " `ghstack`."
        )
    return (
        f"GitHub cannot reopen a merged pull request. To reland #{pull.number}, run this on"
        " a new branch, add the fix and open a new one:\n"
    ) + shell(["git", "revert", revert])


def _message(request: Reversal) -> str:
    pull_url = request.pull.url if request.pull else None
    why = (request.reason, request.classification)
    facts = zip(
        REVERT_FACTS, (pull_url, request.requester, *why, request.url), strict=True
    )
    trailers = (*((key, value) for key, value in facts if value), FORMAT_TRAILER)
    return without_skip_marks(
        f"{request.title}\n\nThis reverts commit {request.commit.sha}.\n\n"
        f"{trailer_block(trailers)}\n"
    )


def _finish(
    context: ThreadContext | RunContext,
    request: Reversal,
    sha: str,
    earlier: datetime | None,
) -> str:
    if request.pull:
        context.perform(LabelPull(request.number, [REVERTED_LABEL]))
    return paragraphs(
        f"Reverted {commit(request.commit.sha)} on {code(request.branch)}, with {sha}.",
        how_to_reland(request.pull, sha) if request.pull else None,
        *context.perform(StartTrunkCi(request.branch, earlier)),
    )


def _propose(context: ThreadContext | RunContext, request: Reversal, sha: str) -> str:
    repository, config = context.repository, context.repository.config
    undoes = f"It undoes #{request.number}. " if request.pull else ""
    proposal = OpenPullRequest(
        command_url=request.url,
        branch=f"revert-{request.number}-{request.commit.sha[:12]}",
        base=request.branch,
        commit=sha,
        title=request.title,
        body=paragraphs(
            f"This reverts commit {request.commit.sha}.",
            undoes + who_asked(request.requester, request.url, request.classification),
            f"Reason: {code(request.reason, _WHOLE_REASON)}",
        ),
        labels=[f"{TOPIC}: {NOT_USER_FACING}"] if config.require_release_labels else [],
    )
    return paragraphs(
        f"{code(request.branch)} is protected, so the revert is #{context.perform(proposal)}."
        f" Approve it, and land it with {code(f'{config.handle} merge')}.",
        HELD_CI if repository.has_actions_token else None,
    )


def revert(context: ThreadContext | RunContext, request: Reversal) -> str:
    """Undo the commit, unless an earlier run has, and return what to say. It may raise `Refused`."""
    repository, branch, landed = context.repository, request.branch, request.commit
    git = repository.branches.git()
    for _ in range(_MOST_PUSHES):
        tip = git.branch_tips(branch).get(branch)
        if not (tip and git.contains(tip, landed.sha)):
            raise Refused(
                f"Its commit, {commit(landed.sha)}, is not on {code(branch)}. Revert it by hand."
            )
        if earlier := find_revert(repository, git, tip, request.number, landed):
            if not request.has_made(earlier):
                raise Refused(already_reverted(earlier.sha))
            return _finish(context, request, earlier.sha, earlier.committed_at)
        tree = git.apply(landed.sha, landed.parents[0], tip)
        if isinstance(tree, Conflict):
            raise Refused(
                conflict_by_hand(
                    repository.git_url, branch, landed, tree.paths, "revert"
                )
            )
        if tree == git.tree(tip):
            raise Refused(nothing_to_undo(branch))
        sha = git.commit(tree, [tip], _message(request), repository.now)
        if not repository.branches.protection(branch).lets_token_push:
            return _propose(context, request, sha)
        denied = context.perform(PushBranches(repository.name, {branch: (tip, sha)}))
        if denied is None:
            return _finish(context, request, sha, None)
        if denied.cause in (Denial.RULE, Denial.OTHER):
            return _propose(context, request, sha)
        if denied.cause is not Denial.MOVED:
            raise Refused(push_denied(denied))
    raise ForgeError(f"{branch} kept moving during the revert")
