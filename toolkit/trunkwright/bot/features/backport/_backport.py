"""Picks a landed commit onto another branch, and opens its pull request."""

from trunkwright._release_labels import kind_and_value
from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.context import (
    Answer,
    ChangeLabels,
    OpenPullRequest,
    Refused,
    Reply,
    ThreadContext,
)
from trunkwright.bot.features.backport import _messages as messages
from trunkwright.bot.features.backport._commands import CherryPick
from trunkwright.bot.features.backport._commit_message import (
    backport_message,
    picked_from,
    without_branch_tags,
)
from trunkwright.bot.merging import (
    BaseIsLeftOver,
    find_revert,
    is_undone_at,
    landed_commit,
    revert_claims,
    standing_on,
)
from trunkwright.bot.state import BACKPORT_LABEL, Marker, without_skip_marks
from trunkwright.bot.text import (
    HELD_CI,
    NOT_LANDED,
    WRITERS_ONLY,
    already_reverted,
    conflict_by_hand,
    no_such_branch,
    nothing_to_undo,
    paragraphs,
)
from trunkwright.forge import Commit, Conflict, Workspace


def _target(
    context: ThreadContext, received: ReceivedCommand, command: CherryPick
) -> tuple[Workspace, str]:
    if not context.can_write(received.requester):
        raise Refused(WRITERS_ONLY)
    git = context.repository.git()
    if not (tip := git.branch_tips(command.onto).get(command.onto)):
        raise Refused(no_such_branch(command.onto))
    if merged := standing_on(context.repository, command.onto)[1]:
        raise Refused(BaseIsLeftOver(command.onto, merged).text(context.config))
    return git, tip


def _require_not_reverted(
    context: ThreadContext, git: Workspace, commit: Commit
) -> str | None:
    """A caution, where a commit says otherwise."""
    repository, claims = context.repository, []
    branches = (context.destination, repository.default_branch)
    for branch, tip in git.branch_tips(*branches).items():
        if not git.contains(tip, commit.sha):
            continue
        if revert := find_revert(repository, git, tip, context.pull.number, commit):
            raise Refused(already_reverted(revert.sha))
        if is_undone_at(git, commit, tip):
            raise Refused(nothing_to_undo(branch))
        claims += revert_claims(repository, git, tip, context.pull.number, commit)
    return messages.may_be_reverted(claims[0].sha) if claims else None


def _pick(
    context: ThreadContext,
    git: Workspace,
    received: ReceivedCommand,
    commit: Commit,
    onto: str,
    tip: str,
) -> str:
    repository = context.repository
    tree = git.apply(commit.parents[0], commit.sha, tip)
    if isinstance(tree, Conflict):
        raise Refused(
            conflict_by_hand(
                repository.git_url, onto, commit, tree.paths, "cherry-pick", "-x"
            )
        )
    if tree == git.tree(tip):
        raise Refused(messages.already_has(onto))
    # A merge commit's author only pressed the button.
    is_merge = len(commit.parents) > 1
    source = git.read(commit.parents[1]) if is_merge else commit
    people = context.pull.commit_authors if is_merge else ()
    others = (person for person in people if person.email != source.author[1])
    message = backport_message(commit, context.pull.base, others, received)
    return git.commit(tree, [tip], message, repository.now, source)


def open_backport(
    context: ThreadContext, received: ReceivedCommand, command: CherryPick
) -> str:
    repository, pull, onto = context.repository, context.pull, command.onto
    git, tip = _target(context, received, command)
    if not (commit := landed_commit(context, git)):
        raise Refused(NOT_LANDED)
    caution = _require_not_reverted(context, git, commit)
    title = without_branch_tags(pull.title, pull.base, onto)
    proposal = OpenPullRequest(
        command_url=received.url,
        branch=f"cherry-pick-{pull.number}-onto-{onto}",
        base=onto,
        commit=_pick(context, git, received, commit, onto, tip),
        title=f"[{onto}] {without_skip_marks(title)[:200]} (#{pull.number})",
        body=paragraphs(
            messages.backport_description(
                pull, received, onto, command.classification, command.fixes
            ),
            picked_from(commit),
        ),
        labels=list(filter(kind_and_value, pull.labels)),
    )
    number = context.perform(proposal)
    held = HELD_CI if repository.has_actions_token else None
    return paragraphs(messages.backport_opened(onto, number), caution, held)


def handle_cherry_pick(
    context: ThreadContext, received: ReceivedCommand, command: CherryPick
) -> None:
    try:
        if not context.pull.is_open:
            return context.perform(
                Answer(received, open_backport(context, received, command))
            )
        _target(context, received, command)
    except Refused as refusal:
        return context.perform(
            Answer(received, messages.not_picked(command.onto, str(refusal)))
        )
    # The label comes first: it is how a run that sees the merge knows to look here.
    context.perform(ChangeLabels(added=[BACKPORT_LABEL]))
    marker = Marker(
        answers=(received.key,), defers=received.key, asked_by=received.requester
    )
    context.perform(Reply(messages.backport_deferred(command.onto), marker))
