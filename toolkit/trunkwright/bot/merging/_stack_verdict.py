"""Judges a whole ghstack stack: each pull request, under the top one's command."""

from dataclasses import replace
from itertools import chain

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.merging._attempt import MergeAttempt
from trunkwright.bot.merging._interference import cancel_after
from trunkwright.bot.merging._judge import best_case, judge
from trunkwright.bot.merging.facts._stacks import StackEntry, stack_to_land
from trunkwright.bot.merging.rules._counted_checks import failures_seen
from trunkwright.bot.merging.rules._decision import Decision, Request, Verdict
from trunkwright.bot.merging.rules._heads import moved_since, own_push
from trunkwright.bot.merging.rules._signers import identity, unsigned
from trunkwright.bot.merging.rules.reasons._command import (
    Cancelled,
    HeadIsNewer,
    HeadNotShownYet,
)
from trunkwright.bot.merging.rules.reasons._pull_request import UnsignedCla
from trunkwright.bot.merging.rules.reasons._reason import Reason
from trunkwright.bot.merging.rules.reasons._stack import (
    LowerInStack,
    StackCannotBePushed,
    StackNamesStranger,
)


def protection_fault(context: ThreadContext) -> Reason | None:
    trunk = context.destination
    if (
        context.pull.is_stacked
        and not context.repository.protection(trunk).lets_token_push
    ):
        return StackCannotBePushed(trunk)
    return None


def _request_below(
    member: ThreadContext, attempt: MergeAttempt, request: Request
) -> Request:
    excuses = request.by_writer and attempt.merge.ignore is not None
    seen = (
        failures_seen(member.pull, attempt.received.comment.created_at)
        if excuses
        else []
    )
    return replace(request, excused=frozenset(check.digest for check in seen))


def _cancel_below(member: ThreadContext, attempt: MergeAttempt) -> Reason | None:
    """A stack's merge lands this one too, so a `cancel` here ends it."""
    cancel = cancel_after(member, attempt.received)
    return Cancelled(cancel.requester) if cancel else None


def best_cases_below(
    context: ThreadContext, attempt: MergeAttempt, request: Request
) -> list[Verdict | None]:
    """Without git. One that has closed may have landed, which only git can tell."""
    members = context.read_related(attempt.intent.below).values()
    others = (
        member for member in members if member is not context and member.pull.is_open
    )
    return [
        (
            Verdict.REFUSE
            if _cancel_below(member, attempt)
            else best_case(member, _request_below(member, attempt, request))
        )
        for member in others
    ]


def _late_head(member: ThreadContext, attempt: MergeAttempt) -> Reason | None:
    """The top's head fixes every tree of the stack, but not what the bottom stands on."""
    # No stack comes from a fork, so whoever pushed has write access.
    if attempt.merge.follows_pushes:
        return None
    pull, pushes = member.pull, member.head_pushes()
    comment = replace(attempt.received.comment, reviewed_commit=None)
    is_our_rebase = attempt.intent.rebased_from and any(
        own_push(pull, pushes, comment, login) for login in member.repository.accounts
    )
    is_late = moved_since(pull, pushes, comment.created_at)
    if not (is_late or attempt.intent.rebased_from):
        arrived = member.head_arrival()
        is_late = not (arrived and arrived < comment.created_at)
    return HeadIsNewer(pull.head) if is_late and not is_our_rebase else None


def _judge_entry(
    member: ThreadContext, entry: StackEntry, request: Request
) -> Decision:
    repository, pull = member.repository, member.pull
    if pull.head != entry.tips["head"]:
        return Decision(waits=(HeadNotShownYet(),))
    decision = judge(member, request)
    # The commit that lands is not among the pull request's, and has authors of its own.
    if cla := repository.config.cla:
        landing = replace(
            pull,
            author=None,
            commit_authors=repository.commit_authors(entry.commit.sha),
        )
        if people := unsigned(landing, cla):
            return decision.refused_for(UnsignedCla(tuple(map(identity, people))))
    return decision


def judge_stack(
    context: ThreadContext, attempt: MergeAttempt, request: Request
) -> Decision:
    stack = stack_to_land(context)
    if isinstance(stack, Reason):
        return Decision(blockers=(stack,))
    *lower, top = stack.entries
    members = context.read_related([entry.number for entry in lower])
    paths = [members[k.number].pull.paths for k in lower if k.number in members]

    def above(count: int, request: Request) -> Request:
        return replace(request, paths_below=tuple(chain(*paths[:count])))

    whole = _judge_entry(context, top, above(len(lower), request))
    for height, entry in enumerate(lower):
        if not (member := members.get(entry.number)):
            return whole.refused_for(StackNamesStranger(entry.number))
        own = above(height, _request_below(member, attempt, request))
        part = _judge_entry(member, entry, own)
        part = part.refused_for(_cancel_below(member, attempt))
        if member.pull.head == entry.tips["head"]:
            part = part.refused_for(_late_head(member, attempt))
        whole = replace(
            whole,
            blockers=(
                *whole.blockers,
                *(LowerInStack(entry.number, r) for r in part.blockers),
            ),
            waits=(*whole.waits, *(LowerInStack(entry.number, r) for r in part.waits)),
            changes_in=whole.changes_in or part.changes_in,
            below=(*whole.below, (entry.number, part)),
        )
    return whole
