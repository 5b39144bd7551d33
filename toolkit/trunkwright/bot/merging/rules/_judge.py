"""Gathers the evidence that a decision needs, and no more, and then decides."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from trunkwright._release_labels import is_breaking_label
from trunkwright.bot.merging.rules._approvals import (
    approvals_of,
    missing_code_owners,
    speaks_for,
)
from trunkwright.bot.merging.rules._causes import diagnose, namesakes
from trunkwright.bot.merging.rules._checks import has_ci_started
from trunkwright.bot.merging.rules._counted_checks import (
    checks_of,
    excused_by,
    has_reported,
)
from trunkwright.bot.merging.rules._decide import decide
from trunkwright.bot.merging.rules._decision import (
    ApiBreaks,
    Decision,
    Evidence,
    Request,
    Verdict,
)
from trunkwright.bot.merging.rules._expected_checks import FilterVerdicts
from trunkwright.bot.merging.rules._facts import (
    BaseStanding,
    BrokenApi,
    ChecksOf,
    CodeOwnersOf,
    Facts,
    FailedJobs,
    IsCheckInSight,
    IssueBody,
    Members,
    RecentCheckNames,
    RenameSources,
    Workflows,
)
from trunkwright.bot.merging.rules._green import (
    Demands,
    needs_workflows,
    skipped_in_draft,
)
from trunkwright.bot.merging.rules._heads import reviewed_commits
from trunkwright.bot.merging.rules._outcome import (
    claimed_reverts,
    is_revert,
    paths_after_renames,
    reverted_work,
    unreadable_settings,
    unseen_by_approvers,
)
from trunkwright.bot.merging.rules._people import labels_as_asked
from trunkwright.bot.merging.rules._quarantine import FailureEvidence, standing_issues
from trunkwright.bot.merging.rules._signers import CLA_CONTEXT
from trunkwright.bot.merging.rules.reasons import OutsideCiNotReported, Remedy
from trunkwright.forge import Outcome, Source
from trunkwright.settings import Rule, is_email, is_group

# The heads before today's whose outside CI an automatic merge waits for.
_MOST_EARLIER_HEADS = 3


def approvals_are_current(facts: Facts) -> bool:
    """Return whether a plain merge is judged alike whoever asks, so that nobody is looked up."""
    pull = facts.pull
    approvals = [review for review in pull.reviews if review.approves]
    return any(review.by_writer for review in approvals) and all(
        reviewed_commits(pull, facts.head_pushes(), review) == {pull.head}
        for review in approvals
    )


def _outdated(
    facts: Facts, rules: Sequence[Rule], evidence: Evidence
) -> frozenset[str]:
    pull = facts.pull
    return frozenset(
        review.author
        for review in pull.reviews
        if review.approves
        and (review.by_writer or any(speaks_for(review, r, evidence) for r in rules))
        and not all(
            map(
                facts.is_same_patch, reviewed_commits(pull, facts.head_pushes(), review)
            )
        )
    )


def _mended(facts: Facts, evidence: Evidence) -> tuple[str, ...]:
    """Find the jobs whose failures were trunk's, and which pass on trunk's tip."""
    tip, jobs = facts.pull.base_tip, evidence.failures.jobs
    old = [
        check
        for check in evidence.diagnoses
        if (job := jobs.get(check.job or 0)) and job.on_trunk and job.tested_with != tip
    ]
    now = facts.get(ChecksOf(tip)) if tip and old else ()
    return tuple(
        check.name
        for check in old
        if {other.outcome for other in namesakes(check, now)} == {Outcome.PASSED}
    )


def _with_failures(
    facts: Facts, request: Request, rules: Sequence[Rule], evidence: Evidence
) -> Evidence:
    triage, pull = facts.config.triage, facts.pull
    if not triage or request.force or request.before_rebase:
        return evidence
    if not (triage.retries or any(rule.excuses for rule in rules)):
        return evidence
    ignored = excused_by(request.excused, request.asked_at, pull.checks)
    has_failed = any(
        c.outcome is Outcome.FAILED and c not in ignored for c in pull.checks
    )
    failures = FailureEvidence(
        facts.get(FailedJobs(pull.number, reads_logs=True)) if has_failed else {},
        pull.triage_issues,
        (*pull.paths, *request.paths_below),
        facts.flaky_tests,
    )
    issues = standing_issues(
        failures,
        pull.checks,
        facts.conversation.is_bot,
        facts.can_write,
        lambda number: facts.get(IssueBody(number)),
    )
    evidence = replace(evidence, failures=replace(failures, issues=issues))
    if has_failed:
        diagnoses = diagnose(pull.checks, evidence.failures, facts.policy)
        evidence = replace(evidence, diagnoses=diagnoses)
    return replace(evidence, mended=_mended(facts, evidence))


def _with_workflows(
    facts: Facts,
    request: Request,
    rules: Sequence[Rule],
    evidence: Evidence,
    to_explain: bool = True,
) -> Evidence:
    """Add the base's workflows to the evidence, where they matter.

    Unless `to_explain`, mere wording does not.
    """
    pull, config = facts.pull, facts.config
    if request.before_rebase or not pull.is_open:
        return evidence
    checks = checks_of(pull, config)
    names = (
        *(n for rule in rules for n in rule.checks or ()),
        *config.unforceable_checks,
    )
    absent = [name for name in names if not has_reported(name, checks)]
    demands = Demands(facts.policy, names, counts_all=True, issues=evidence.issues)
    may_let_go = config.optional_checks or config.triage or request.excused
    if not (
        absent
        or skipped_in_draft(pull)
        # Such a run is retried only if its workflow shows no sign of deploying.
        or any(c.run and c.event != "pull_request" for c in evidence.diagnoses)
        or (may_let_go and needs_workflows(checks, demands))
    ):
        return evidence
    evidence = replace(evidence, workflows=facts.get(Workflows(facts.destination)))
    paths = (*pull.paths, *evidence.rename_sources)
    filters = FilterVerdicts(pull, paths, request.paths_below, evidence)

    def needs_recent_checks(name: str) -> bool:
        if filters.is_in_a_workflow(name):
            is_unsure = not filters.names_a_workflow(name)
            return is_unsure and filters.only_filtered_workflows_have(name)
        return to_explain and not facts.get(IsCheckInSight(name))

    if any(map(needs_recent_checks, absent)):
        return replace(evidence, recent_checks=facts.get(RecentCheckNames()))
    return evidence


def _api_breaks(
    facts: Facts, request: Request, labels: Iterable[str]
) -> ApiBreaks | None:
    pull = facts.pull
    must_keep_api = (
        facts.config.require_breaking_label
        and pull.is_open
        and not (request.force or pull.cut_short or pull.has_conflict)
        and not any(map(is_breaking_label, labels))
    )
    return facts.get(BrokenApi(pull.number)) if must_keep_api else None


def _gather(facts: Facts, request: Request, evidence: Evidence) -> Evidence:
    pull = facts.pull
    rules = facts.policy.rules_for(evidence.paths_of(pull))
    evidence = _with_failures(facts, request, rules, evidence)
    evidence = _with_workflows(facts, request, rules, evidence)
    if facts.config.code_owners and pull.is_open:
        evidence = replace(
            evidence, code_owners=facts.get(CodeOwnersOf(facts.destination))
        )
    may_lack_ci = evidence.workflows and not has_ci_started(pull, facts.policy)
    if may_lack_ci or any(rule.checks == () for rule in rules):
        arrived = facts.head_arrival() or request.asked_at or facts.now
        evidence = replace(evidence, head_age=facts.now - arrived)
    if pull.is_open and not pull.is_stacked:
        based_on, left_over = facts.get(BaseStanding(pull.base, request.asked_at))
        evidence = replace(evidence, based_on=based_on, left_over_from=left_over)
    labels = pull.labels
    if request.asked_at and request.requester:
        labels = labels_as_asked(facts, request.asked_at, request.requester)
    return replace(
        evidence,
        labels=labels,
        api_breaks=_api_breaks(facts, request, labels),
        is_revert=bool(pull.freezes) and not request.force and is_revert(facts),
        unseen=unseen_by_approvers(facts, request, rules),
    )


def _decide(facts: Facts, request: Request, evidence: Evidence) -> Decision:
    """Decide without reading any team, and again with them if they could matter."""
    pull, evidence = facts.pull, _gather(facts, request, evidence)
    paths = evidence.paths_of(pull)
    rules = facts.policy.rules_for(paths)

    def as_reviewed(evidence: Evidence) -> Evidence:
        if request.by_writer:
            return evidence
        return replace(evidence, outdated=_outdated(facts, rules, evidence))

    decision = decide(pull, facts.policy, request, as_reviewed(evidence))
    has_outside_objection = any(not (r.approves or r.by_writer) for r in pull.reviews)
    if not pull.reviews or (
        decision.verdict is Verdict.MERGE and not has_outside_objection
    ):
        return decision
    teams = {team for rule in rules for team in rule.teams}
    if any(review.approves for review in pull.reviews):
        lacks = missing_code_owners(pull, paths, request, as_reviewed(evidence))
        teams.update(
            o for lack in lacks for o in lack.owners if is_group(o) or is_email(o)
        )
    if not teams:
        return decision
    members = {team: facts.get(Members(team)) for team in sorted(teams)}
    return decide(
        pull, facts.policy, request, as_reviewed(replace(evidence, teams=members))
    )


def _silent_outside_ci(facts: Facts, request: Request) -> OutsideCiNotReported | None:
    """Find the CI outside Actions that reported on an earlier head, and not on this one."""
    pull, config = facts.pull, facts.config
    # Before it was opened, the branch may have stood on a commit of trunk's.
    pushes = facts.head_pushes()[:_MOST_EARLIER_HEADS]
    pushed_over = (push.before for push in pushes if push.at >= pull.opened_at)
    heads = dict.fromkeys((*(request.earlier_heads or ()), *pushed_over))
    here = {check.name for check in pull.checks}
    demands = Demands(facts.policy, (), counts_all=True)
    names = dict.fromkeys(
        check.name
        for head in heads
        if head and head.strip("0") and head != pull.head
        for check in facts.get(ChecksOf(head))
        if check.source in (Source.STATUS, Source.APP)
        and not (
            check.name in here or config.flow(check.name) or check.name == CLA_CONTEXT
        )
        and demands.counts(check)
    )
    return OutsideCiNotReported(tuple(names)) if names else None


def judge(facts: Facts, request: Request) -> Decision:
    """Decide on one pull request. The dearer look-ups wait until nothing else is in the way."""
    pull, evidence = facts.pull, Evidence()
    if pull.renamed_paths and not pull.cut_short:
        evidence = Evidence(rename_sources=facts.get(RenameSources(pull.number)))
    decision = _decide(facts, request, evidence)
    if not pull.is_open or request.before_rebase:
        return decision
    paths = evidence.paths_of(pull)
    may_have_other_owners = (
        request.asked_at
        and approvals_of(pull)
        and any(reason.remedy is Remedy.REVIEWER for reason in decision.blockers)
    )
    if (decision.verdict is Verdict.MERGE or may_have_other_owners) and (
        moved := paths_after_renames(facts, request, paths)
    ):
        decision = _decide(facts, request, replace(evidence, landing_paths=moved))
    if not decision.blockers:
        decision = decision.refused_for(unreadable_settings(facts, request, paths))
    if decision.verdict is Verdict.MERGE and request.earlier_heads is not None:
        decision = decision.waiting_for(_silent_outside_ci(facts, request))
    if decision.verdict is Verdict.MERGE:
        decision = decision.refused_for(reverted_work(facts))
    return decision


def best_case(facts: Facts, request: Request) -> Decision | None:
    """Decide as if every look-up favoured the merge. None: that cannot be done cheaply."""
    pull, policy = facts.pull, facts.policy
    if not all(review.approves or review.by_writer for review in pull.reviews):
        return None
    approvers = frozenset(review.author.lower() for review in pull.reviews)
    teams = {team: approvers for rule in policy.rules for team in rule.teams}
    code_owners = None
    if policy.config.code_owners:
        code_owners = facts.get(CodeOwnersOf(facts.destination))
        for line in code_owners.lines if code_owners else ():
            teams |= {o: approvers for o in line.owners if is_group(o) or is_email(o)}
    since = request.asked_at or facts.now
    added = {e.label for e in pull.label_events if e.is_added and e.at >= since}
    jobs = facts.get(FailedJobs(pull.number, reads_logs=False))
    failures = FailureEvidence(jobs, pull.triage_issues, pull.paths, facts.flaky_tests)
    evidence = Evidence(
        teams=teams,
        code_owners=code_owners,
        failures=failures,
        diagnoses=diagnose(pull.checks, failures, policy),
        labels=tuple(
            n for n in pull.labels if not (n in added and policy.config.flow(n))
        ),
        is_revert=bool(claimed_reverts(pull)),
    )
    rules = policy.rules_for(pull.paths)
    evidence = _with_workflows(facts, request, rules, evidence, to_explain=False)
    return decide(pull, policy, replace(request, by_writer=True), evidence)
