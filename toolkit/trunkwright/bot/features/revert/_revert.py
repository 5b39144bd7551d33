"""Makes the commit that undoes a pull request, and pushes or proposes it."""

from datetime import datetime

from trunkwright._release_labels import NOT_USER_FACING, TOPIC
from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.context import (
    Answer,
    LabelPull,
    OpenPullRequest,
    PushBranches,
    Refused,
    StartTrunkCi,
    ThreadContext,
)
from trunkwright.bot.features.revert import _messages as messages
from trunkwright.bot.features.revert._commands import Revert
from trunkwright.bot.features.revert._commit_message import revert_message, revert_title
from trunkwright.bot.features.revert._pull_request import REVERTED_LABEL, revert_branch
from trunkwright.bot.merging import find_revert, home_of, landed_commit
from trunkwright.bot.state import REVERT_COMMAND, command_key
from trunkwright.bot.text import (
    HELD_CI,
    NOT_LANDED,
    WRITERS_ONLY,
    already_reverted,
    conflict_by_hand,
    nothing_to_undo,
    paragraphs,
    push_denied,
)
from trunkwright.forge import Commit, Conflict, Denial, ForgeError

_MOST_PUSHES = 5


def _reverted(
    context: ThreadContext,
    branch: str,
    commit: Commit,
    sha: str,
    earlier: datetime | None,
) -> str:
    pull = context.pull
    context.perform(LabelPull(pull.number, [REVERTED_LABEL]))
    return paragraphs(
        messages.reverted(commit.sha, branch, sha),
        messages.how_to_reland(pull, sha),
        *context.perform(StartTrunkCi(branch, earlier)),
    )


def _propose(
    context: ThreadContext,
    received: ReceivedCommand,
    command: Revert,
    branch: str,
    commit: Commit,
    sha: str,
) -> str:
    repository, pull = context.repository, context.pull
    proposal = OpenPullRequest(
        command_url=received.url,
        branch=revert_branch(pull.number, commit),
        base=branch,
        commit=sha,
        title=revert_title(commit),
        body=messages.revert_description(pull, commit.sha, received, command),
        labels=(
            [f"{TOPIC}: {NOT_USER_FACING}"]
            if repository.config.require_release_labels
            else []
        ),
    )
    number = context.perform(proposal)
    text = messages.revert_proposed(branch, number, repository.config)
    return paragraphs(text, HELD_CI if repository.has_actions_token else None)


def _revert(context: ThreadContext, received: ReceivedCommand, command: Revert) -> str:
    repository = context.repository
    if not context.can_write(received.requester):
        raise Refused(WRITERS_ONLY)
    git = repository.git()
    if not (commit := landed_commit(context, git)):
        raise Refused(NOT_LANDED)
    branch = home_of(context, git, commit)
    for _ in range(_MOST_PUSHES):
        tip = git.branch_tips(branch).get(branch)
        if not (tip and git.contains(tip, commit.sha)):
            raise Refused(messages.not_on(branch, commit.sha))
        if earlier := find_revert(repository, git, tip, context.pull.number, commit):
            key = command_key(earlier.message, REVERT_COMMAND)
            if key != received.key:
                raise Refused(already_reverted(earlier.sha))
            return _reverted(context, branch, commit, earlier.sha, earlier.committed_at)
        tree = git.apply(commit.sha, commit.parents[0], tip)
        if isinstance(tree, Conflict):
            raise Refused(
                conflict_by_hand(
                    repository.git_url, branch, commit, tree.paths, "revert"
                )
            )
        if tree == git.tree(tip):
            raise Refused(nothing_to_undo(branch))
        message = revert_message(commit, context.pull, received, command)
        sha = git.commit(tree, [tip], message, repository.now)
        if not repository.protection(branch).lets_token_push:
            return _propose(context, received, command, branch, commit, sha)
        denied = context.perform(PushBranches(repository.name, {branch: (tip, sha)}))
        if denied is None:
            return _reverted(context, branch, commit, sha, None)
        if denied.cause in (Denial.RULE, Denial.OTHER):
            return _propose(context, received, command, branch, commit, sha)
        if denied.cause is not Denial.MOVED:
            raise Refused(push_denied(denied))
    raise ForgeError(f"{branch} kept moving during the revert")


def handle_revert(
    context: ThreadContext, received: ReceivedCommand, command: Revert
) -> None:
    try:
        text = _revert(context, received, command)
    except Refused as refusal:
        text = messages.not_reverted(str(refusal))
    context.perform(Answer(received, text))
