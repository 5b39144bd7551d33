"""Whether a pull request may land, has to wait, or is refused, with every reason."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from trunkwright._release_labels import place_of
from trunkwright.bot.merging.rules._approvals import (
    changed_since_approval,
    counted_approvers,
    fewest_approvals,
    missing_approval,
    missing_code_owners,
    missing_path_approval,
    objectors,
    outdated_approval,
)
from trunkwright.bot.merging.rules._checks import decide_checks, with_retries
from trunkwright.bot.merging.rules._decision import Decision, Evidence, Request
from trunkwright.bot.merging.rules._signers import identity, unsigned
from trunkwright.bot.merging.rules.reasons import (
    ApiNotCompared,
    Approvers,
    BaseIsLeftOver,
    BaseIsOpen,
    ChangesRequested,
    Draft,
    FaultySettings,
    FewestApprovals,
    FilesWithoutRule,
    Frozen,
    MergeConflict,
    MissingCodeOwner,
    MissingPathApproval,
    MissingReleaseLabels,
    NoChanges,
    NoRuleCovers,
    OnHold,
    OutdatedApproval,
    Reason,
    Remedy,
    TooLarge,
    UndeclaredBreak,
    UnknownStackLayout,
    UnreadableCodeOwners,
    UnsignedCla,
    not_open,
)
from trunkwright.forge import PullRequest
from trunkwright.settings import (
    Config,
    Policy,
    Rule,
    by_covering_rules,
    covering_rules,
    uncovered,
)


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
    if pull.is_odd_stack:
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
    if holds := _holds(pull.labels, config):
        yield OnHold(holds)
    if evidence.code_owners and evidence.code_owners.fault:
        yield UnreadableCodeOwners(
            evidence.code_owners.path, evidence.code_owners.fault
        )
    if pull.freezes and not (request.force or evidence.is_revert):
        yield Frozen(pull.freezes)
    needs_labels = config.require_release_labels and not request.force
    if needs_labels and (kinds := place_of(pull.labels).missing):
        yield MissingReleaseLabels(tuple(kinds))
    if (breaks := evidence.api_breaks) and breaks.names:
        yield UndeclaredBreak(breaks.names)
    elif breaks and breaks.fault:
        yield ApiNotCompared(breaks.fault)
    if config.cla and (people := unsigned(pull, config.cla)):
        yield UnsignedCla(tuple(map(identity, people)))


def _holds(labels: Iterable[str], config: Config) -> tuple[str, ...]:
    return tuple(filter(config.is_hold, labels))


def _under_rules(
    pull: PullRequest,
    paths: Sequence[str],
    policy: Policy,
    request: Request,
    evidence: Evidence,
) -> tuple[Decision, list[MissingPathApproval]]:
    """Decide under the merge rules.

    Also return each group of files that lacks an approval, with the ways to get one.
    """

    @functools.cache
    def checks_under(*rules: Rule) -> Decision:
        return decide_checks(pull, policy, rules, request, evidence)

    def distance(files: Sequence[str], rule: Rule) -> tuple[bool, ...]:
        lack = missing_approval(pull, files, rule, request, evidence)
        checks = checks_under(rule)
        return bool(lack), bool(checks.blockers), bool(checks.waits)

    is_combined = policy.config.combine_rules and paths
    groups: Mapping[tuple[Rule, ...], Sequence[str]] = (
        by_covering_rules(policy.rules, paths)
        if is_combined
        else {tuple(covering_rules(policy.rules, paths)): paths}
    )
    closest = (
        min(rules, key=functools.partial(distance, group))
        for rules, group in groups.items()
        if rules
    )
    rules = list(dict.fromkeys(closest))
    found = (
        missing_path_approval(pull, group, rules, request, evidence)
        for rules, group in groups.items()
        if rules
    )
    unapproved = list(filter(None, found))
    blockers: list[Reason | None] = []
    if is_combined and () in groups:
        blockers.append(FilesWithoutRule(tuple(groups[()])))
    elif not rules:
        rules = [min(policy.rules, key=lambda r: len(uncovered(r.patterns, paths)))]
        left_out = tuple(uncovered(rules[0].patterns, paths))
        blockers.append(NoRuleCovers(rules[0].name, left_out))
    if is_combined:
        blockers += unapproved
    elif lack := missing_approval(pull, paths, rules[0], request, evidence):
        blockers.append(outdated_approval(pull, rules[0], evidence) or lack)
    decision = replace(
        checks_under(*rules),
        rules=tuple(rules),
        approvers=counted_approvers(pull, rules, evidence),
    )
    return decision.refused_for(*blockers), unapproved


def _with_code_owners(
    decision: Decision,
    unapproved: Sequence[MissingPathApproval],
    unowned: Sequence[MissingCodeOwner],
    evidence: Evidence,
) -> Decision:
    needs = [
        *(reason.choices for reason in unapproved),
        *([Approvers("", reason.owners)] for reason in unowned),
    ]
    if len(needs) > 1 and (fewest := fewest_approvals(needs, evidence.teams)):
        decision = replace(decision, notes=(FewestApprovals(fewest), *decision.notes))
    is_said = any(isinstance(r, OutdatedApproval) for r in decision.blockers)
    if needs and evidence.outdated and not is_said:
        decision = decision.refused_for(
            OutdatedApproval(tuple(sorted(evidence.outdated)))
        )
    return decision.refused_for(*unowned)


def decide(
    pull: PullRequest, policy: Policy, request: Request, evidence: Evidence
) -> Decision:
    holds = _holds(pull.labels, policy.config)
    if evidence.labels is not None:
        pull = replace(pull, labels=evidence.labels)
    paths = evidence.paths_of(pull)
    decision, unapproved = Decision(), list[MissingPathApproval]()
    if policy.rules:
        decision, unapproved = _under_rules(pull, paths, policy, request, evidence)
    unowned = list(missing_code_owners(pull, paths, request, evidence))
    decision = _with_code_owners(decision, unapproved, unowned, evidence)
    if any(reason.remedy is Remedy.REVIEWER for reason in decision.blockers):
        decision = decision.refused_for(changed_since_approval(paths, evidence))
    # A hold by somebody who may not cancel the merge stops it, but does not end it.
    if holds and not _holds(pull.labels, policy.config):
        decision = replace(decision, waits=(OnHold(holds), *decision.waits))
    rules = policy.rules_for(paths)
    blockers = _blockers_under_any_rule(pull, policy, rules, request, evidence)
    return with_retries(
        replace(decision, labels=pull.labels).refused_for(*blockers), pull
    )
