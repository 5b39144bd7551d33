"""What a pull request's checks mean for a merge under its rules."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain

from trunkwright.bot.merging.rules._causes import (
    MOST_EXCUSED,
    Cause,
    count_of_excused,
    is_unstable,
)
from trunkwright.bot.merging.rules._counted_checks import (
    checks_of,
    excused_by,
    has_reported,
    is_optional,
    is_unforceable,
    stand_ins,
    status_of,
)
from trunkwright.bot.merging.rules._decision import Decision, Evidence, Request
from trunkwright.bot.merging.rules._expected_checks import FilterVerdicts
from trunkwright.bot.merging.rules._flows import wanted_flows
from trunkwright.bot.merging.rules._green import (
    CheckResults,
    Demands,
    KnownWorkflows,
    judge_checks,
    known_workflows,
    skipped_in_draft,
    was_skipped_for_draft,
)
from trunkwright.bot.merging.rules._retries import Retries
from trunkwright.bot.merging.rules.reasons import (
    CheckForEarlierBase,
    ExcusedFailures,
    FailedChecks,
    FailedUnforceableChecks,
    FailureMayBeAnothers,
    FilteredOutChecks,
    HeldChecks,
    MissingChecks,
    NoCheckYet,
    NotTheRealCheck,
    OptionalChecks,
    PendingChecks,
    Reason,
    RetryingChecks,
    SkippedAfterFailure,
    SkippedAsDraft,
    SkippedChecks,
    TooManyToExcuse,
    TrunkWasMended,
)
from trunkwright.forge import DYNAMIC, Check, Outcome, PullRequest, Source
from trunkwright.settings import Config, Policy, Rule, sign_of_publishing

# How long CI gets to appear on a new head, where the rule demands none.
CI_START = timedelta(minutes=5)
# How often to look at a run that GitHub started itself, whose end may send no event.
_POLL = timedelta(minutes=5)


def _missing(
    pull: PullRequest,
    config: Config,
    names: Iterable[str],
    paths: Sequence[str],
    filters: FilterVerdicts,
) -> dict[str, Reason | None]:
    """Return the named checks that have not reported, each with why one that looks like
    it does not count.
    """
    checks = checks_of(pull, config)
    missing: dict[str, Reason | None] = {}
    for name in names:
        if not has_reported(name, checks):
            is_old = any(name in check.name for check in checks)
            missing[name] = (
                CheckForEarlierBase(name)
                if is_old
                else filters.doubt_about(name) or filters.unknown_name(name)
            )
    for name in config.unforceable_checks:
        if others := stand_ins(name, checks, paths):
            missing[name] = NotTheRealCheck(
                name,
                skipped=tuple(c.name for c in others if c.outcome is Outcome.SKIPPED),
                changed=tuple(
                    c.name for c in others if c.outcome is not Outcome.SKIPPED
                ),
            )
    for flow in wanted_flows(pull, config):
        if not status_of(pull, flow.name):
            missing.setdefault(flow.name)
    return missing


def has_ci_started(pull: PullRequest, policy: Policy) -> bool:
    """Return whether any real CI has shown itself. Until then, nothing has had a chance to fail."""
    config = policy.config

    def is_beside_it(check: Check) -> bool:
        return bool(
            check.source is Source.REPORT
            or is_unforceable(check.name, config)
            or config.flow(check.name)
            or is_optional(check, policy)
            or (check.is_unfinished and is_unstable(check, policy, pull.triage_issues))
        )

    return not all(map(is_beside_it, pull.checks))


def _excused(
    config: Config, evidence: Evidence, ignored: Collection[Check]
) -> tuple[dict[Check, Cause], list[Reason]]:
    """Return the failures that are not this pull request's, and what to note of them."""
    excused: dict[Check, Cause] = {
        check: diagnosis.cause
        for check, diagnosis in evidence.diagnoses.items()
        if diagnosis.cause is not Cause.NEW
        and not is_unforceable(check.name, config)
        and check not in ignored
    }
    notes: list[Reason] = []
    counted = count_of_excused(
        ((c, evidence.diagnoses[c]) for c in excused), evidence.failures
    )
    if counted > MOST_EXCUSED:
        excused = {c: why for c, why in excused.items() if why is Cause.UNSTABLE}
        notes.append(TooManyToExcuse(counted, MOST_EXCUSED))
    if excused:
        notes.insert(
            0, ExcusedFailures(tuple((c.name, str(why)) for c, why in excused.items()))
        )
    return excused, notes


def _names(checks: Iterable[Check], outcome: Outcome | None = None) -> tuple[str, ...]:
    return tuple(c.name for c in checks if outcome in (None, c.outcome))


def _failures(checks: Sequence[Check], config: Config) -> Iterator[Reason]:
    names = _names((c for c in checks if not c.may_be_anothers), Outcome.FAILED)
    if forceable := tuple(n for n in names if not is_unforceable(n, config)):
        yield FailedChecks(forceable)
    if unforceable := tuple(n for n in names if is_unforceable(n, config)):
        yield FailedUnforceableChecks(unforceable)


def _waits(checks: Sequence[Check]) -> Iterator[Reason]:
    if pending := _names(checks, Outcome.PENDING):
        yield PendingChecks(pending)
    if held := _names(checks, Outcome.HELD):
        yield HeldChecks(held)
    if missing := _names(checks, Outcome.MISSING):
        yield MissingChecks(missing)
    if doubtful := _names((c for c in checks if c.may_be_anothers), Outcome.FAILED):
        yield FailureMayBeAnothers(doubtful)


def _with_skipped(
    decision: Decision,
    pull: PullRequest,
    results: CheckResults,
    demands: Demands,
    workflows: KnownWorkflows,
) -> Decision:
    """Add what the skipped jobs mean. Each passes, unless it was kept from running."""
    drafts = [
        check
        for check in skipped_in_draft(pull)
        if was_skipped_for_draft(check, results, demands, workflows)
    ]
    if drafts:
        decision = decision.waiting_for(SkippedAsDraft(_names(drafts)))
    if results.not_run:
        causes = tuple(dict.fromkeys(_names(chain(*results.not_run.values()))))
        stopped = SkippedAfterFailure(_names(results.not_run), causes)
        decision = replace(decision, blockers=(*decision.blockers, stopped))
    if drafts or results.not_run:
        notes = (note for note in decision.notes if not isinstance(note, SkippedChecks))
        return replace(decision, notes=tuple(notes))
    return decision


def decide_checks(
    pull: PullRequest,
    policy: Policy,
    rules: Sequence[Rule],
    request: Request,
    evidence: Evidence,
) -> Decision:
    if request.before_rebase:
        return Decision()
    config = policy.config
    own_paths = (*pull.paths, *evidence.rename_sources)
    paths = (*own_paths, *request.paths_below)
    filters = FilterVerdicts(pull, own_paths, request.paths_below, evidence)
    checks = checks_of(pull, config)
    listed = dict.fromkeys(name for rule in rules for name in rule.checks or ())
    filtered_out = tuple(
        name
        for name in listed
        if not (has_reported(name, checks) or name in config.unforceable_checks)
        and filters.rules_out(name)
    )
    mandatory = [name for name in listed if name not in filtered_out]
    expected = () if all(rule.checks for rule in rules) else request.expected
    wanted = (*mandatory, *config.unforceable_checks, *expected)
    why_missing = _missing(pull, config, wanted, paths, filters)
    missing = [Check(name, Outcome.MISSING) for name in why_missing]

    may_excuse = all(rule.excuses for rule in rules) and not request.force
    demands = Demands(policy, tuple(mandatory), True, evidence.issues, may_excuse)
    workflows = known_workflows(evidence.workflows, paths)
    optional = dict.fromkeys(check for check in checks if is_optional(check, policy))
    ignored = {
        check
        for check in excused_by(request.excused, request.asked_at, checks)
        if not (check in optional or is_unforceable(check.name, config))
    }
    excused, notes = (
        _excused(config, evidence, {*ignored, *optional}) if may_excuse else ({}, [])
    )
    results = judge_checks(checks, demands, workflows, {*ignored, *excused})

    def is_waived(check: Check) -> bool:
        may_waive = not is_unforceable(check.name, config)
        return may_waive and (request.force or check in ignored)

    outstanding = (*results.failed, *results.unfinished, *missing)
    open_checks = [check for check in outstanding if not is_waived(check)]
    doubts = map(why_missing.get, _names(open_checks, Outcome.MISSING))
    waits = [*_waits(open_checks), *filter(None, doubts)]
    if skipped := _names(results.counted, Outcome.SKIPPED):
        notes.insert(0, SkippedChecks(skipped))
    notes += [FilteredOutChecks(filtered_out)] if filtered_out else []
    if lagging := _names(check for check in optional if not check.passes):
        notes.append(OptionalChecks(lagging))

    events = {check.event for check in open_checks if check.outcome is Outcome.PENDING}
    changes_in = _POLL if events == {DYNAMIC} else None
    if not (request.force or has_ci_started(pull, policy)):
        may_start = filters.any_may_start() if listed else policy.has_ci_workflows
        if any(rule.checks is None for rule in rules):
            waits.append(NoCheckYet())
        elif not mandatory and may_start and evidence.head_age < CI_START:
            waits.append(NoCheckYet())
            changes_in = CI_START - evidence.head_age
    named = (*mandatory, *(flow.name for flow in wanted_flows(pull, config)))
    advisory = list(filter(demands.is_advisory, checks))
    every = (*results.counted, *(c for c in advisory if c in ignored), *missing)
    decision = Decision(
        blockers=tuple(_failures(open_checks, config)),
        waits=tuple(waits),
        notes=tuple(notes),
        excused=tuple(excused.items()),
        missing=tuple(missing),
        bypassed=tuple(c for c in every if not c.passes and is_waived(c)),
        awaited=tuple(
            c for c in results.counted if not (request.force and is_waived(c))
        ),
        required=(*config.unforceable_checks, *(() if request.force else named)),
        advisory=_names(advisory),
        changes_in=changes_in,
    )
    if request.force:
        return decision
    if evidence.mended:
        decision = replace(
            decision, notes=(*decision.notes, TrunkWasMended(evidence.mended))
        )
    decision = _with_skipped(decision, pull, results, demands, workflows)
    if not (config.triage and decision.blockers):
        return decision
    failed = [
        c for c in open_checks if c.outcome is Outcome.FAILED and not c.may_be_anothers
    ]
    rule = Retries(
        config.triage, checks, evidence.failures, evidence.diagnoses, workflows
    )
    retriable = rule.for_all_of((*failed, *chain(*results.not_run.values())))
    is_safe = all(
        _is_safe_to_rerun(c, pull, config, evidence, workflows) for c in retriable
    )
    return replace(decision, retriable=retriable) if is_safe else decision


def _is_safe_to_rerun(
    check: Check,
    pull: PullRequest,
    config: Config,
    evidence: Evidence,
    workflows: KnownWorkflows,
) -> bool:
    """Return whether the job may be run again.

    A run for a push, or a privileged one, may deploy what it tests.
    """
    if check.event == "pull_request" or check.file in config.safe_to_dispatch:
        return True
    workflow = workflows.get(check.file or "")
    return bool(
        workflow
        and not sign_of_publishing(workflow, evidence.workflows, pull.head_branch)
    )


def with_retries(decision: Decision, pull: PullRequest) -> Decision:
    """Turn a refusal into a wait, if only failures that may be chance are in the way."""
    kinds = (FailedChecks, FailedUnforceableChecks, SkippedAfterFailure)
    if not (
        decision.retriable and all(isinstance(r, kinds) for r in decision.blockers)
    ):
        return decision
    running = {check.run for check in pull.checks if check.is_unfinished}
    return replace(
        decision,
        blockers=(),
        waits=(RetryingChecks(_names(decision.retriable)), *decision.waits),
        retries=tuple(
            check for check in decision.retriable if check.run not in running
        ),
    )
