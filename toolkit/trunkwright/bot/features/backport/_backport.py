"""Picks a landed commit onto another branch, and opens its pull request."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from trunkwright._release_labels import kind_and_value
from trunkwright.bot.commands import Command, ReceivedCommand
from trunkwright.bot.context import (
    OpenPullRequest,
    Refused,
    ThreadContext,
)
from trunkwright.bot.merging import (
    BaseIsLeftOver,
    find_revert,
    is_undone_at,
    landed_commit,
    revert_claims,
    standing_on,
)
from trunkwright.bot.state import (
    credit,
    trailer_block,
    without_skip_marks,
)
from trunkwright.bot.text import (
    HELD_CI,
    NOT_LANDED,
    WRITERS_ONLY,
    already_reverted,
    code,
    conflict_by_hand,
    link,
    no_such_branch,
    nothing_to_undo,
    paragraphs,
    who_asked,
)
from trunkwright.forge import Commit, Conflict, Person, PullRequest, Workspace

_TRAILER_LINE = re.compile(r"[\w-]+: |\(cherry picked from commit ")
_SKIP_TRAILER = re.compile(r"^\s*skip-checks\s*:.*\n?", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class CherryPick(Command):
    onto: str
    classification: str | None = None
    fixes: str | None = None


def _may_be_reverted(sha: str) -> str:
    return (
        f"{sha} says that it reverts this, though much of the change was left in place."
        " Look at it before you land the backport."
    )


def _already_has(branch: str) -> str:
    return f"{code(branch)} already has its changes."


def _backport_description(
    pull: PullRequest,
    received: ReceivedCommand,
    onto: str,
    classification: str | None,
    fixes: str | None,
) -> str:
    return paragraphs(
        f"A backport of #{pull.number} to {code(onto)}."
        f" {who_asked(received.requester, received.url, classification)}",
        fixes and f"It fixes {fixes if fixes[0] == '#' else link(code(fixes), fixes)}.",
    )


def _backport_opened(onto: str, number: int) -> str:
    return f"The backport to {code(onto)} is #{number}."


def _without_branch_tags(text: str, *branches: str) -> str:
    """Drop the `[BRANCH]` that starts a backport's title, which a further one must not inherit."""
    names = "|".join(map(re.escape, branches))
    return re.sub(rf"^(?:\s*\[(?:{names})\]:?)+ *(?=\S)", "", text, flags=re.IGNORECASE)


def _backport_message(
    commit: Commit, base: str, others: Iterable[Person], received: ReceivedCommand
) -> str:
    """Return the message as `git cherry-pick -x` writes it, with any trailers in the last block."""
    text = _SKIP_TRAILER.sub("", _without_branch_tags(commit.message, base)).rstrip()
    last = text.partition("\n\n")[2].rpartition("\n\n")[2]
    has_block = all(map(_TRAILER_LINE.match, last.split("\n")))
    names = {p.email: credit(p) for p in others if f"<{p.email}>" not in last}
    added = [
        *(("Co-authored-by", name) for name in names.values()),
        ("Cherry-Pick-Command", received.url),
    ]
    gap = "\n" if has_block else "\n\n"
    return without_skip_marks(
        f"{text}{gap}{trailer_block(added)}\n{_picked_from(commit)}\n"
    )


def _picked_from(commit: Commit) -> str:
    return f"(cherry picked from commit {commit.sha})"


def target_of(
    context: ThreadContext, received: ReceivedCommand, command: CherryPick
) -> tuple[Workspace, str]:
    if not context.can_write(received.requester):
        raise Refused(WRITERS_ONLY)
    git = context.repository.branches.git()
    if not (tip := git.branch_tips(command.onto).get(command.onto)):
        raise Refused(no_such_branch(command.onto))
    if merged := standing_on(context.repository, command.onto)[1]:
        raise Refused(BaseIsLeftOver(command.onto, merged).text(context.config))
    return git, tip


def _require_not_reverted(
    context: ThreadContext, git: Workspace, commit: Commit
) -> str | None:
    """Refuse a commit that was reverted. Return a caution if a message only claims so."""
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
    return _may_be_reverted(claims[0].sha) if claims else None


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
        raise Refused(_already_has(onto))
    # A merge commit's author only pressed the button.
    is_merge = len(commit.parents) > 1
    source = git.read(commit.parents[1]) if is_merge else commit
    people = context.pull.commit_authors if is_merge else ()
    others = (person for person in people if person.email != source.author[1])
    message = _backport_message(commit, context.pull.base, others, received)
    return git.commit(tree, [tip], message, repository.now, source)


def open_backport(
    context: ThreadContext, received: ReceivedCommand, command: CherryPick
) -> str:
    repository, pull, onto = context.repository, context.pull, command.onto
    git, tip = target_of(context, received, command)
    if not (commit := landed_commit(context, git)):
        raise Refused(NOT_LANDED)
    caution = _require_not_reverted(context, git, commit)
    title = _without_branch_tags(pull.title, pull.base, onto)
    proposal = OpenPullRequest(
        command_url=received.url,
        branch=f"cherry-pick-{pull.number}-onto-{onto}",
        base=onto,
        commit=_pick(context, git, received, commit, onto, tip),
        title=f"[{onto}] {without_skip_marks(title)[:200]} (#{pull.number})",
        body=paragraphs(
            _backport_description(
                pull, received, onto, command.classification, command.fixes
            ),
            _picked_from(commit),
        ),
        labels=list(filter(kind_and_value, pull.labels)),
    )
    number = context.perform(proposal)
    held = HELD_CI if repository.has_actions_token else None
    return paragraphs(_backport_opened(onto, number), caution, held)
