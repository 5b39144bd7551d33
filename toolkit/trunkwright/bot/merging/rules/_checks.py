"""What a pull request's checks mean for a merge under its rules."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta

from trunkwright.bot.merging.rules._causes import Cause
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
from trunkwright.bot.merging.rules._expected_checks import (
    FilterVerdicts,
    jobs_still_to_come,
)
from trunkwright.bot.merging.rules._flows import wanted_flows
from trunkwright.bot.merging.rules.reasons._checks import (
    CheckForEarlierBase,
    ExcusedFailures,
    FailedChecks,
    FailedUnforceableChecks,
    FilteredOutChecks,
    HeldChecks,
    MissingChecks,
    NoCheckYet,
    NotTheRealCheck,
    OptionalChecks,
    PendingChecks,
    SkippedChecks,
    TooManyToExcuse,
)
from trunkwright.bot.merging.rules.reasons._reason import Reason
from trunkwright.forge._model import Check, Outcome, PullRequest, Source
from trunkwright.settings._config import Config
from trunkwright.settings._policy import Policy
from trunkwright.settings._rules import Rule

# How long CI gets to appear on a new head, where the rule demands none.
CI_START = timedelta(minutes=5)
# With more flaky and broken jobs than this, CI has tested too little.
MOST_EXCUSED = 10


def _missing(
    pull: PullRequest,
    config: Config,
    names: Iterable[str],
    paths: Sequence[str],
    filters: FilterVerdicts,
) -> dict[str, Reason | None]:
    """By name, each with why a check that seems to be it is not."""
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
    """That nothing is red proves nothing while it has not."""
    config = policy.config
    names = (c.name for c in pull.checks if c.source is not Source.REPORT)
    return not all(
        is_unforceable(n, config) or config.flow(n) or is_optional(n, policy)
        for n in names
    )


def _excused(
    config: Config, evidence: Evidence, ignored: Collection[Check]
) -> tuple[dict[Check, Cause], list[Reason]]:
    """The failures that are not this pull request's, and what to note of them."""
    excused: dict[Check, Cause] = {
        check: diagnosis.cause
        for check, diagnosis in evidence.diagnoses.items()
        if diagnosis.cause is not Cause.NEW
        and not is_unforceable(check.name, config)
        and check not in ignored
    }
    notes: list[Reason] = []
    counted = sum(cause is not Cause.UNSTABLE for cause in excused.values())
    if counted > MOST_EXCUSED:
        excused = {c: why for c, why in excused.items() if why is Cause.UNSTABLE}
        notes.append(TooManyToExcuse(counted, MOST_EXCUSED))
    if excused:
        notes.insert(
            0, ExcusedFailures(tuple((c.name, str(why)) for c, why in excused.items()))
        )
    return excused, notes


def _failures(names: Sequence[str], config: Config) -> Iterator[Reason]:
    if forceable := tuple(n for n in names if not is_unforceable(n, config)):
        yield FailedChecks(forceable)
    if unforceable := tuple(n for n in names if is_unforceable(n, config)):
        yield FailedUnforceableChecks(unforceable)


def _unfinished(names: Mapping[Outcome, Sequence[str]]) -> Iterator[Reason]:
    if pending := names[Outcome.PENDING]:
        yield PendingChecks(tuple(pending))
    if held := names[Outcome.HELD]:
        yield HeldChecks(tuple(held))
    if missing := names[Outcome.MISSING]:
        yield MissingChecks(tuple(missing))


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
    optional = {check for check in checks if is_optional(check.name, policy)}
    unpassed = tuple(c.name for c in checks if c in optional and not c.passes)
    checks = (
        *(check for check in checks if check not in optional),
        *jobs_still_to_come(pull, paths, policy, evidence),
    )
    missing = [Check(name, Outcome.MISSING) for name in why_missing]
    ignored = excused_by(request.excused, request.asked_at, checks)
    may_excuse = all(rule.excuses for rule in rules) and not request.force
    excused, notes = (
        _excused(config, evidence, ignored | optional) if may_excuse else ({}, [])
    )
    names: dict[Outcome, list[str]] = {outcome: [] for outcome in Outcome}
    bypassed = []
    for check in (*checks, *missing):
        is_waived = request.force or check in ignored
        if is_waived and not check.passes and not is_unforceable(check.name, config):
            bypassed.append(check)
        elif check not in excused:
            names[check.outcome].append(check.name)
    if skipped := names[Outcome.SKIPPED]:
        notes.insert(0, SkippedChecks(tuple(skipped)))
    notes += [FilteredOutChecks(filtered_out)] if filtered_out else []
    notes += [OptionalChecks(unpassed)] if unpassed else []
    waits = [
        *_unfinished(names),
        *filter(None, map(why_missing.get, names[Outcome.MISSING])),
    ]
    changes_in = None
    if not (request.force or has_ci_started(pull, policy)):
        may_start = filters.any_may_start() if listed else policy.has_ci_workflows
        if any(rule.checks is None for rule in rules):
            waits.append(NoCheckYet())
        elif not mandatory and may_start and evidence.head_age < CI_START:
            waits.append(NoCheckYet())
            changes_in = CI_START - evidence.head_age
    named = (*mandatory, *(flow.name for flow in wanted_flows(pull, config)))
    awaited = (c for c in checks if not request.force or is_unforceable(c.name, config))
    return Decision(
        blockers=tuple(_failures(names[Outcome.FAILED], config)),
        waits=tuple(waits),
        notes=tuple(notes),
        excused=tuple(excused.items()),
        missing=tuple(missing),
        bypassed=tuple(bypassed),
        awaited=tuple(awaited),
        required=(*config.unforceable_checks, *(() if request.force else named)),
        changes_in=changes_in,
    )
