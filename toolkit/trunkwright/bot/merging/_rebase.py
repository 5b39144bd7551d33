"""Chooses where a pull request is to stand, replays it there and pushes.

A stack moves as ghstack moves it, in one push: `orig` is rewritten, while `base` and
`head` only gain commits, so no review is lost.
"""

import re
from dataclasses import dataclass

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.context import AwaitNewHead, FollowUp, PushBranches, ThreadContext
from trunkwright.bot.merging.facts import (
    StackReading,
    forget_stack,
    named_pulls,
    read_stack,
    trunk_and_orig,
    with_facts,
)
from trunkwright.bot.merging.rules import rebased_from
from trunkwright.bot.merging.rules.reasons import (
    StackConflict,
    StackHasEmpty,
    StackOutOfSync,
    StackRefused,
)
from trunkwright.bot.text import HELD_CI, no_such_branch, paragraphs, push_denied
from trunkwright.bot.text import rebase_messages as messages
from trunkwright.forge import Conflict, Denial, PushDenied, Workspace

# ghstack refuses to submit a commit that says this, so none can be taken for real work.
_POISON = "\n\n[ghstack-poisoned]\n"
_SOURCE_ID = re.compile(r"^(ghstack-source-id: ).+$", re.MULTILINE)


def read_whole_stack(
    context: ThreadContext, git: Workspace, trunk: str, orig: str
) -> StackReading:
    """Read the stack, with the open pull requests that are above this one or branch off
    under it.
    """
    bottom = read_stack(context, git, trunk, orig).entries[0].commit
    prefix = re.sub("[0-9]+/head$", "", context.pull.head_branch)
    tips = {
        number: tip
        for tip in git.tips_above(bottom.sha, prefix, "/orig")
        for number in named_pulls(context.repository, git.read(tip))
        if number
    }
    above = [
        tips[n]
        for n, member in context.read_related(list(tips)).items()
        if n in tips and member.pull.is_open
    ]
    return read_stack(context, git, trunk, orig, above)


def stack_moves(
    context: ThreadContext, git: Workspace, stack: StackReading, target: str, onto: str
) -> dict[str, tuple[str, str]]:
    """Return each branch's tip, and where it is to go."""
    now, result = context.now, {}
    under_landed = {commit.sha: commit.parents[0] for commit in stack.landed}
    moved: dict[str, str] = {}
    for entry in stack.entries:
        commit, tips, under = entry.commit, entry.tips, entry.commit.parents[0]
        while under in under_landed:
            under = under_landed[under]
        parent = moved.get(under, onto)
        tree = git.apply(commit.parents[0], commit.sha, parent)
        base_tree = git.tree(parent)
        if isinstance(tree, Conflict):
            raise StackRefused(StackConflict(entry.number, target, tree.paths))
        if tree == base_tree:
            raise StackRefused(StackHasEmpty(entry.number, target))
        # By a new source id, ghstack stops a stale local copy from undoing this.
        message = _SOURCE_ID.sub(rf"\g<1>{tree}", commit.message)
        moved[commit.sha] = orig = git.commit(tree, [parent], message, now, commit)
        base = git.commit(
            base_tree,
            [tips["base"], onto],
            f"Update (base update){_POISON}",
            now,
            commit,
        )
        head = git.commit(tree, [tips["head"], base], f"Update{_POISON}", now, commit)
        pull = context.related.get(entry.number, context).pull
        for kind, new in {"base": base, "head": head, "orig": orig}.items():
            result[pull.stack_branch(kind)] = (tips[kind], new)
    return result


@dataclass(frozen=True)
class Rebased:
    old: str
    new: str
    # None where an earlier run pushed and did not get to say so.
    target: str | None


class NotRebased(Exception):
    """A pull request could not be rebased. The message is the reply."""

    def __init__(self, reason: str, by_hand: str | None = None) -> None:
        super().__init__(messages.not_rebased(reason, by_hand))


@dataclass(frozen=True)
class _Plan:
    target: str
    onto: str
    # The last commit that is not the pull request's own.
    start: str


def _plan(
    context: ThreadContext, git: Workspace, head: str, asked: str | None, to_land: bool
) -> _Plan:
    repository, destination = context.repository, context.destination
    follows_trunk = destination == repository.default_branch
    stable = repository.config.stable_branch if follows_trunk else None
    tips = git.branch_tips(*filter(None, (destination, asked or stable)))
    for branch in filter(None, (asked, destination)):
        if branch not in tips:
            raise NotRebased(no_such_branch(branch))
    base = tips[destination]
    start = git.merge_base(head, base) if git.fetch(head) else None
    if start is None:
        raise NotRebased(messages.NO_MERGE_BASE)
    target = asked or destination
    if stable in tips and not asked:
        is_ahead = git.contains(tips[stable], start)
        target = (
            stable if is_ahead and git.contains(base, tips[stable]) else destination
        )
    onto = tips[target]
    if to_land and not git.contains(base, onto):
        raise NotRebased(messages.target_outside_base(target, destination))
    # Replaying from further back than the base would drag trunk's commits along.
    shared = git.merge_base(head, onto)
    return _Plan(
        target, onto, shared if shared and git.contains(shared, start) else start
    )


def _replay(context: ThreadContext, git: Workspace, plan: _Plan, by_hand: str) -> str:
    head = context.pull.head
    new = git.rebase(plan.start, head, plan.onto)
    if isinstance(new, Conflict):
        raise NotRebased(messages.rebase_conflict(plan.target, new.paths), by_hand)
    has_merges = git.has_merges(plan.start, head)
    if has_merges and not git.is_replay(plan.start, head, plan.onto, new):
        raise NotRebased(messages.MERGE_COMMIT_CHANGES, by_hand)
    if new == plan.onto:
        raise NotRebased(messages.NOTHING_LEFT)
    return new


def earlier_rebase(context: ThreadContext, received: ReceivedCommand) -> Rebased | None:
    """Find the push of a run that died, or of one that is running beside this one."""
    old = with_facts(context, lambda facts: rebased_from(facts, received))
    return Rebased(old, context.pull.head, None) if old else None


def _outcome(
    context: ThreadContext,
    received: ReceivedCommand,
    wanted: Rebased,
    denied: PushDenied | None,
    by_hand: str | None,
) -> Rebased:
    if denied is None:
        forget_stack(context)
        return wanted
    if denied.cause is not Denial.MOVED:
        raise NotRebased(push_denied(denied), by_hand)
    context.perform(AwaitNewHead(wanted.old))
    if done := earlier_rebase(context, received):
        return done
    raise NotRebased(push_denied(denied))


def _rebase_stack(
    context: ThreadContext, received: ReceivedCommand, git: Workspace, asked: str | None
) -> Rebased:
    pull = context.pull
    trunk, orig = trunk_and_orig(context, git)
    stack = read_whole_stack(context, git, trunk, orig)
    # A stack is whatever trunk lacks, so it can only stand on a commit of trunk's.
    plan = _plan(context, git, orig, asked, to_land=True)
    if not all(git.contains(plan.onto, landed.sha) for landed in stack.landed.values()):
        if asked:
            raise NotRebased(messages.target_lacks_landed(asked))
        plan = _Plan(context.destination, trunk, plan.start)
    if plan.start == plan.onto:
        return Rebased(pull.head, pull.head, plan.target)
    moves = stack_moves(context, git, stack, plan.target, plan.onto)
    old, new = moves[pull.head_branch]
    if old != pull.head:
        raise StackRefused(StackOutOfSync(pull.number))
    denied = context.perform(PushBranches(context.repository.name, moves))
    context.perform(
        FollowUp([e.number for e in stack.entries if e.number != pull.number])
    )
    return _outcome(context, received, Rebased(old, new, plan.target), denied, None)


def rebase(
    context: ThreadContext, received: ReceivedCommand, asked: str | None, to_land: bool
) -> Rebased:
    """Rebase the pull request or its stack, and push it.

    Raise `NotRebased` if that cannot be done.
    """
    pull, repository = context.pull, context.repository
    if pull.head_repository is None:
        raise NotRebased(messages.FORK_IS_GONE)
    git = repository.branches.git()
    if pull.is_stacked:
        try:
            return _rebase_stack(context, received, git, asked)
        except StackRefused as refusal:
            raise NotRebased(refusal.reason.text(context.config)) from None
    plan = _plan(context, git, pull.head, asked, to_land)
    if plan.start == plan.onto:
        return Rebased(pull.head, pull.head, plan.target)
    by_hand = messages.rebase_by_hand(repository.git_url, plan.target)
    if pull.is_fork and not pull.maintainers_can_push:
        is_org = pull.fork_of_organisation
        raise NotRebased(
            messages.ORGANISATION_FORK if is_org else messages.EDITS_NOT_ALLOWED,
            by_hand,
        )
    new = _replay(context, git, plan, by_hand)
    moves = {pull.head_branch: (pull.head, new)}
    denied = context.perform(PushBranches(pull.head_repository, moves))
    return _outcome(
        context, received, Rebased(pull.head, new, plan.target), denied, by_hand
    )


def report_rebase(context: ThreadContext, done: Rebased) -> str:
    """Return the reply that reports a rebase."""
    if done.old == done.new:
        return messages.up_to_date(done.target or context.destination)
    text = messages.rebased(context.pull.head_branch, done.target, done.old, done.new)
    if context.pull.is_stacked:
        text = messages.stack_rebased(context.pull.url, done.target)
    return paragraphs(
        text,
        HELD_CI if context.repository.has_actions_token else None,
        (
            messages.LOSES_SIGNATURES
            if context.repository.branches.protection(
                context.destination
            ).requires_signatures
            else None
        ),
    )
