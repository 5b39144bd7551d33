"""Whether a pull request may land, has to wait, or is refused, with every reason."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trunkwright._release_labels import place_of
from trunkwright.bot.policy._approvals import approval, objectors
from trunkwright.bot.policy._checks import decide_checks
from trunkwright.bot.policy._decision import Decision, Evidence, Policy, Request
from trunkwright.bot.policy._ghstack import is_odd_stack
from trunkwright.bot.policy._signers import identity, unsigned
from trunkwright.bot.policy.reasons._pull_request import (
    BaseIsLeftOver,
    BaseIsOpen,
    Draft,
    FaultySettings,
    Frozen,
    MergeConflict,
    MissingReleaseLabels,
    NoChanges,
    TooLarge,
    UnknownStackLayout,
    UnsignedCla,
    not_open,
)
from trunkwright.bot.policy.reasons._reason import Reason
from trunkwright.bot.policy.reasons._reviews import ChangesRequested, NoRuleCovers
from trunkwright.forge._model import PullRequest
from trunkwright.settings._patterns import uncovered
from trunkwright.settings._rules import Rule, covering_rules


def _blockers_under_any_rule(
    pull: PullRequest,
    policy: Policy,
    covering: Sequence[Rule],
    request: Request,
    evidence: Evidence,
) -> Iterator[Reason]:
    config = policy.config
    if policy.problems:
        yield FaultySettings(tuple(map(str, policy.problems)))
    if not pull.is_open:
        yield not_open(pull)
    if pull.is_draft:
        yield Draft()
    if is_odd_stack(pull):
        yield UnknownStackLayout()
    if evidence.based_on:
        yield BaseIsOpen(evidence.based_on)
    if evidence.left_over_from:
        yield BaseIsLeftOver(pull.base, evidence.left_over_from)
    if pull.cut_short:
        yield TooLarge(pull.cut_short)
    elif not pull.paths:
        yield NoChanges()
    if pull.has_conflict and not request.before_rebase:
        yield MergeConflict(pull.base)
    if reviewers := objectors(pull, covering, evidence):
        yield ChangesRequested(reviewers)
    if pull.freezes and not request.force:
        yield Frozen(pull.freezes)
    needs_labels = config.require_release_labels and not request.force
    if needs_labels and (kinds := place_of(pull.labels).missing):
        yield MissingReleaseLabels(tuple(kinds))
    if config.cla and (people := unsigned(pull, config.cla)):
        yield UnsignedCla(tuple(map(identity, people)))


def decide(
    pull: PullRequest, policy: Policy, request: Request, evidence: Evidence
) -> Decision:
    if evidence.labels is not None:
        pull = replace(pull, labels=evidence.labels)

    def under(rule: Rule) -> tuple[tuple[bool, ...], Decision]:
        """The rule's distance from a merge, and its decision."""
        approvers, lack = approval(pull, rule, request, evidence)
        checks = decide_checks(pull, policy, rule, request, evidence)
        distance = (bool(lack), bool(checks.blockers), bool(checks.waits))
        return distance, replace(checks, rule=rule, approvers=approvers).refused_for(
            lack
        )

    paths = (*pull.paths, *evidence.rename_sources)
    covering = covering_rules(policy.rules, paths)
    decision = Decision()
    if covering:
        decision = min(map(under, covering), key=lambda pair: pair[0])[1]
    elif policy.rules:
        closest = min(policy.rules, key=lambda r: len(uncovered(r.patterns, paths)))
        left_out = tuple(uncovered(closest.patterns, paths))
        decision = under(closest)[1].refused_for(NoRuleCovers(closest.name, left_out))
    blockers = _blockers_under_any_rule(pull, policy, covering, request, evidence)
    return replace(decision, labels=pull.labels).refused_for(*blockers)
