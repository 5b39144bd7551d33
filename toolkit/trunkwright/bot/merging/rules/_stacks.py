"""Judges a whole ghstack stack: each pull request, under the top one's command."""

from dataclasses import replace
from itertools import chain

from trunkwright.bot.merging.rules._counted_checks import failures_seen
from trunkwright.bot.merging.rules._decision import Decision, Request
from trunkwright.bot.merging.rules._facts import (
    CommitAuthors,
    Facts,
    StackEntry,
    StackToLand,
)
from trunkwright.bot.merging.rules._heads import moved_since, own_push
from trunkwright.bot.merging.rules._judge import best_case, judge
from trunkwright.bot.merging.rules._people import cancel_after
from trunkwright.bot.merging.rules._pins import MergeAttempt
from trunkwright.bot.merging.rules._signers import identity, unsigned
from trunkwright.bot.merging.rules.reasons import (
    Cancelled,
    HeadIsNewer,
    HeadNotShownYet,
    LowerInStack,
    Reason,
    StackNamesStranger,
    UnsignedCla,
)


def _request_below(facts: Facts, attempt: MergeAttempt, request: Request) -> Request:
    excuses = request.by_writer and attempt.merge.ignore is not None
    written = attempt.received.comment.created_at
    seen = failures_seen(facts.pull, written) if excuses else []
    return replace(
        request,
        excused=frozenset(check.digest for check in seen),
        earlier_heads=None if request.earlier_heads is None else (),
    )


def _cancel_below(facts: Facts, attempt: MergeAttempt) -> Reason | None:
    """Find a `cancel` on a lower pull request, which ends the merge of the stack above it."""
    cancel = cancel_after(facts, attempt.received)
    return Cancelled(cancel.requester) if cancel else None


def best_cases_below(
    facts: Facts, attempt: MergeAttempt, request: Request
) -> list[Decision | None]:
    """Judge without git. One that has closed may have landed, which only git can tell."""
    return [
        (
            None
            if _cancel_below(lower, attempt)
            else best_case(lower, _request_below(lower, attempt, request))
        )
        for lower in facts.related(attempt.intent.below).values()
        if lower.pull.is_open
    ]


def _late_head(facts: Facts, attempt: MergeAttempt) -> Reason | None:
    """Find that a lower pull request's head came after the command.

    The top's head fixes every tree, but not what the bottom stands on.
    """
    # No stack comes from a fork, so whoever pushed has write access.
    if attempt.merge.follows_pushes:
        return None
    pull, pushes = facts.pull, facts.head_pushes()
    comment = replace(attempt.received.comment, reviewed_commit=None)
    is_our_rebase = attempt.intent.rebased_from and any(
        own_push(pull, pushes, comment, login) for login in facts.accounts
    )
    is_late = moved_since(pull, pushes, comment.created_at)
    if not (is_late or attempt.intent.rebased_from):
        arrived = facts.head_arrival()
        is_late = not (arrived and arrived < comment.created_at)
    return HeadIsNewer(pull.head) if is_late and not is_our_rebase else None


def _judge_entry(facts: Facts, entry: StackEntry, request: Request) -> Decision:
    pull = facts.pull
    if pull.head != entry.tips["head"]:
        return Decision(waits=(HeadNotShownYet(),))
    decision = judge(facts, request)
    # The commit that lands is not among the pull request's, and has authors of its own.
    if cla := facts.config.cla:
        authors = facts.get(CommitAuthors(entry.commit.sha))
        if people := unsigned(replace(pull, author=None, commit_authors=authors), cla):
            return decision.refused_for(UnsignedCla(tuple(map(identity, people))))
    return decision


def judge_stack(facts: Facts, attempt: MergeAttempt, request: Request) -> Decision:
    """Decide on a whole stack, with each lower pull request's reasons under its number."""
    stack = facts.get(StackToLand())
    if isinstance(stack, Reason):
        return Decision(blockers=(stack,))
    *lower, top = stack.entries
    below = facts.related(entry.number for entry in lower)
    if strangers := [entry.number for entry in lower if entry.number not in below]:
        return Decision(blockers=(StackNamesStranger(strangers[0]),))
    paths = [below[entry.number].pull.paths for entry in lower]
    trees = (stack.trunk, *stack.trees)

    def at(height: int, request: Request) -> Request:
        under = tuple(chain(*paths[:height]))
        return replace(
            request, paths_below=under, trees=(trees[height], trees[height + 1])
        )

    # These look-ups come first, since each one has all that stands before it done again.
    late = {
        entry.number: _late_head(below[entry.number], attempt)
        for entry in lower
        if below[entry.number].pull.head == entry.tips["head"]
    }
    whole = _judge_entry(facts, top, at(len(lower), request))
    for height, entry in enumerate(lower):
        own = below[entry.number]
        part = _judge_entry(
            own, entry, at(height, _request_below(own, attempt, request))
        )
        part = part.refused_for(late.get(entry.number), _cancel_below(own, attempt))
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
