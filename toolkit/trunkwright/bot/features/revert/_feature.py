"""Makes the commit that undoes a pull request, and pushes it or opens a pull request."""

from dataclasses import dataclass
from datetime import datetime

from trunkwright._release_labels import NOT_USER_FACING, TOPIC
from trunkwright.bot.commands import (
    Command,
    Option,
    ReceivedCommand,
    Syntax,
    classification_option,
)
from trunkwright.bot.context import (
    Answer,
    CommandHandler,
    Feature,
    LabelPull,
    NeedsReading,
    OpenPullRequest,
    PushBranches,
    Refused,
    Reply,
    Stage,
    StartTrunkCi,
    Step,
    SummaryContext,
    ThreadContext,
)
from trunkwright.bot.merging import find_revert, home_of, landed_commit
from trunkwright.bot.state import (
    FORMAT_TRAILER,
    REVERT_BRANCH,
    REVERT_COMMAND,
    REVERT_FACTS,
    Conversation,
    Marker,
    command_key,
    trailer_block,
    without_skip_marks,
)
from trunkwright.bot.text import (
    HELD_CI,
    NOT_LANDED,
    WRITERS_ONLY,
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
from trunkwright.forge import (
    Commit,
    Conflict,
    Denial,
    ForgeError,
    PullRequest,
    PullSummary,
)
from trunkwright.settings import Config

_WHOLE_REASON = 2000
_MOST_PUSHES = 5
_REVERTED_LABEL = "reverted"
_REPORTED = "labelled reverted"


@dataclass(frozen=True)
class Revert(Command):
    message: str
    classification: str | None = None


_REVERT_SYNTAX = Syntax(
    "revert",
    Revert,
    "Undo this pull request's commit. Writers only.",
    (
        Option("message", ("-m", "--message"), "Why.", "REASON", is_required=True),
        classification_option(
            "nosignal", "ignoredsignal", "landrace", "weird", "ghfirst", "autorevert"
        ),
    ),
)


def _not_reverted(reason: str) -> str:
    return f"I did not revert this. {reason}"


def _not_on(branch: str, sha: str) -> str:
    return f"Its commit, {commit(sha)}, is not on {code(branch)}. Revert it by hand."


def _reverted(sha: str, branch: str, revert: str) -> str:
    return f"Reverted {commit(sha)} on {code(branch)}, with {revert}."


def _how_to_reland(pull: PullRequest, revert: str) -> str:
    if pull.is_stacked:
        return (
            f"To reland #{pull.number}, reopen it, rebase and fix the stack, and run"
            " `ghstack`."
        )
    return (
        f"GitHub cannot reopen a merged pull request. To reland #{pull.number}, run this on"
        " a new branch, add the fix and open a new one:\n"
    ) + shell(["git", "revert", revert])


def _revert_description(
    pull: PullRequest, sha: str, received: ReceivedCommand, command: Revert
) -> str:
    return paragraphs(
        f"This reverts commit {sha}.",
        f"It undoes #{pull.number}. {who_asked(received.requester, received.url, command.classification)}",
        f"Reason: {code(command.message, _WHOLE_REASON)}",
    )


def _revert_proposed(branch: str, number: int, config: Config) -> str:
    return (
        f"{code(branch)} is protected, so the revert is #{number}. Approve it, and land it"
        f" with {code(f'{config.handle} merge')}."
    )


def _revert_landed(undone: PullRequest, revert: str) -> str:
    return paragraphs(
        f"#{undone.number} is now reverted.", _how_to_reland(undone, revert)
    )


def _revert_title(commit: Commit) -> str:
    return without_skip_marks(f'Revert "{commit.subject}"')


def _revert_message(
    commit: Commit, pull: PullRequest, received: ReceivedCommand, command: Revert
) -> str:
    why = (command.message, command.classification)
    facts = zip(
        REVERT_FACTS, (pull.url, received.requester, *why, received.url), strict=True
    )
    trailers = (*((key, value) for key, value in facts if value), FORMAT_TRAILER)
    return without_skip_marks(
        f"{_revert_title(commit)}\n\nThis reverts commit {commit.sha}.\n\n"
        f"{trailer_block(trailers)}\n"
    )


def _finish(
    context: ThreadContext,
    branch: str,
    commit: Commit,
    sha: str,
    earlier: datetime | None,
) -> str:
    pull = context.pull
    context.perform(LabelPull(pull.number, [_REVERTED_LABEL]))
    return paragraphs(
        _reverted(commit.sha, branch, sha),
        _how_to_reland(pull, sha),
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
        branch=_revert_branch(pull.number, commit),
        base=branch,
        commit=sha,
        title=_revert_title(commit),
        body=_revert_description(pull, commit.sha, received, command),
        labels=(
            [f"{TOPIC}: {NOT_USER_FACING}"]
            if repository.config.require_release_labels
            else []
        ),
    )
    number = context.perform(proposal)
    text = _revert_proposed(branch, number, repository.config)
    return paragraphs(text, HELD_CI if repository.has_actions_token else None)


def _revert(context: ThreadContext, received: ReceivedCommand, command: Revert) -> str:
    repository = context.repository
    if not context.can_write(received.requester):
        raise Refused(WRITERS_ONLY)
    git = repository.branches.git()
    if not (commit := landed_commit(context, git)):
        raise Refused(NOT_LANDED)
    branch = home_of(context, git, commit)
    for _ in range(_MOST_PUSHES):
        tip = git.branch_tips(branch).get(branch)
        if not (tip and git.contains(tip, commit.sha)):
            raise Refused(_not_on(branch, commit.sha))
        if earlier := find_revert(repository, git, tip, context.pull.number, commit):
            key = command_key(earlier.message, REVERT_COMMAND)
            if key != received.key:
                raise Refused(already_reverted(earlier.sha))
            return _finish(context, branch, commit, earlier.sha, earlier.committed_at)
        tree = git.apply(commit.sha, commit.parents[0], tip)
        if isinstance(tree, Conflict):
            raise Refused(
                conflict_by_hand(
                    repository.git_url, branch, commit, tree.paths, "revert"
                )
            )
        if tree == git.tree(tip):
            raise Refused(nothing_to_undo(branch))
        message = _revert_message(commit, context.pull, received, command)
        sha = git.commit(tree, [tip], message, repository.now)
        if not repository.branches.protection(branch).lets_token_push:
            return _propose(context, received, command, branch, commit, sha)
        denied = context.perform(PushBranches(repository.name, {branch: (tip, sha)}))
        if denied is None:
            return _finish(context, branch, commit, sha, None)
        if denied.cause in (Denial.RULE, Denial.OTHER):
            return _propose(context, received, command, branch, commit, sha)
        if denied.cause is not Denial.MOVED:
            raise Refused(push_denied(denied))
    raise ForgeError(f"{branch} kept moving during the revert")


def _handle_revert(
    context: ThreadContext, received: ReceivedCommand, command: Revert
) -> None:
    try:
        text = _revert(context, received, command)
    except Refused as refusal:
        text = _not_reverted(str(refusal))
    context.perform(Answer(received, text))


def _revert_branch(number: int, commit: Commit) -> str:
    return f"revert-{number}-{commit.sha[:12]}"


def _undone_number(pull: PullSummary) -> int | None:
    """Return the pull request that this one undoes, going by its branch's name alone."""
    match = REVERT_BRANCH.fullmatch(pull.head_branch)
    return int(match[1]) if match else None


def _may_be_unreported(pull: PullSummary, conversation: Conversation) -> bool:
    return (
        bool(_undone_number(pull)) and _REPORTED not in conversation.completed_actions
    )


def _report_landing(context: ThreadContext) -> None:
    """Once the bot's own revert has landed, label the pull request that it undid."""
    pull, number = context.pull, _undone_number(context.pull)
    if not (number and pull.landing and _may_be_unreported(pull, context.conversation)):
        return
    if context.conversation.is_bot(pull.author) and (
        undone := context.read_related([number]).get(number)
    ):
        context.perform(LabelPull(undone.pull.number, [_REVERTED_LABEL]))
        text = _revert_landed(undone.pull, pull.landing.commit)
        context.perform(Reply(text, Marker(completed_actions=(_REPORTED,))))


def _needs_reading(context: SummaryContext) -> NeedsReading:
    summary, conversation = context.summary, context.conversation
    is_bots = conversation.is_bot(summary.author) and context.is_worth_a_guess
    has_ended = not (context.pull.is_open or summary.is_locked)
    is_owed = is_bots and has_ended and _may_be_unreported(context.pull, conversation)
    return NeedsReading.YES if is_owed else NeedsReading.NO


REVERT = Feature(
    commands=(CommandHandler(_REVERT_SYNTAX, _handle_revert),),
    steps=(Step(Stage.FOLLOW_UP, _report_landing),),
    has_work=lambda context: _may_be_unreported(context.pull, context.conversation),
    needs_reading=_needs_reading,
)
