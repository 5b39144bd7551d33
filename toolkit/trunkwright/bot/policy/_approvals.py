"""Whose reviews count under a merge rule."""

from collections.abc import Sequence

from trunkwright.bot.policy._decision import Evidence, Request
from trunkwright.bot.policy.reasons._reason import Reason
from trunkwright.bot.policy.reasons._reviews import MissingApproval, OutdatedApproval
from trunkwright.forge._model import PullRequest, Review, same_login
from trunkwright.settings._rules import ANY_WRITER, DEFAULT_RULE, Rule


def speaks_for(review: Review, rule: Rule, evidence: Evidence) -> bool:
    # PyTorch's rules name apps without their suffix.
    logins = (review.author, review.author.removesuffix("[bot]"))
    return any(
        (name == ANY_WRITER and review.by_writer)
        or any(same_login(name, login) for login in logins)
        or review.author.lower() in (evidence.teams.get(name) or ())
        for name in rule.approved_by
    )


def objectors(
    pull: PullRequest, rules: Sequence[Rule], evidence: Evidence
) -> tuple[str, ...]:
    """A passer-by's change request would let anyone block any merge."""
    return tuple(
        review.author
        for review in pull.reviews
        if not review.approves
        and (
            review.by_writer
            or any(speaks_for(review, rule, evidence) for rule in rules)
        )
    )


def approval(
    pull: PullRequest, rule: Rule, request: Request, evidence: Evidence
) -> tuple[tuple[str, ...], Reason | None]:
    """Who approved, and why that is not enough."""
    approvals = [
        review
        for review in pull.reviews
        if review.approves and not same_login(review.author, pull.author)
    ]
    named = [r.author for r in approvals if speaks_for(r, rule, evidence)]
    counted = [r.author for r in approvals if r.by_writer or r.author in named]
    current = tuple(a for a in counted if a not in evidence.outdated)
    # Where the rule needs nobody, a requester who cannot write still needs a writer.
    needed = named if rule.approved_by else counted
    if any(author in current for author in needed):
        return current, None
    if not rule.approved_by and request.by_writer:
        return current, None
    if needed:
        return current, OutdatedApproval(tuple(needed))
    hidden = tuple(t for t in rule.teams if evidence.teams.get(t, ()) is None)
    name = None if rule is DEFAULT_RULE else rule.name
    return current, MissingApproval(name, rule.approved_by, hidden)
