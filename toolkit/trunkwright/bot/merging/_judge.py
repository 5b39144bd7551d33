"""Gathers the evidence that the policy needs, and no more, then asks it."""

from dataclasses import replace

from trunkwright._release_labels import is_breaking_label
from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.merging._interference import labels_as_asked
from trunkwright.bot.merging._workflow_evidence import with_workflows
from trunkwright.bot.merging.facts._api_breaks import api_breaks
from trunkwright.bot.merging.facts._bases import standing_on
from trunkwright.bot.merging.facts._failures import diagnoses, read_failure_logs
from trunkwright.bot.merging.facts._patches import is_same_patch
from trunkwright.bot.merging.rules._approvals import missing_code_owners, speaks_for
from trunkwright.bot.merging.rules._checks import has_ci_started
from trunkwright.bot.merging.rules._counted_checks import excused_by
from trunkwright.bot.merging.rules._decide import decide
from trunkwright.bot.merging.rules._decision import Decision, Evidence, Request, Verdict
from trunkwright.bot.merging.rules._heads import reviewed_commits
from trunkwright.forge._model import Outcome, Review
from trunkwright.settings._code_owners import is_email
from trunkwright.settings._rules import Rule, is_group


def _is_outdated(context: ThreadContext, review: Review) -> bool:
    commits = reviewed_commits(context.pull, context.head_pushes(), review)
    return not all(is_same_patch(context, commit) for commit in commits)


def approvals_are_current(context: ThreadContext) -> bool:
    """If so, a plain merge is judged alike whoever asks, and nobody need be looked up."""
    pull = context.pull
    approvals = [review for review in pull.reviews if review.approves]
    return any(review.by_writer for review in approvals) and all(
        reviewed_commits(pull, context.head_pushes(), review) == {pull.head}
        for review in approvals
    )


def _with_outdated(
    context: ThreadContext, rules: list[Rule], evidence: Evidence
) -> Evidence:
    outdated = (
        review.author
        for review in context.pull.reviews
        if review.approves
        and (review.by_writer or any(speaks_for(review, r, evidence) for r in rules))
        and _is_outdated(context, review)
    )
    return replace(evidence, outdated=frozenset(outdated))


def _may_be_excused(
    context: ThreadContext, request: Request, rules: list[Rule]
) -> bool:
    checks = context.pull.checks
    failed = (check for check in checks if check.outcome is Outcome.FAILED)
    ignored = excused_by(request.excused, request.asked_at, checks)
    return (
        context.config.triage is not None
        and not (request.force or request.before_rebase)
        and any(rule.excuses for rule in rules)
        and any(check not in ignored for check in failed)
    )


def _must_keep_api(
    context: ThreadContext, request: Request, evidence: Evidence
) -> bool:
    pull = context.pull
    labels = pull.labels if evidence.labels is None else evidence.labels
    return (
        context.config.require_breaking_label
        and pull.is_open
        and not (request.force or pull.cut_short or pull.has_conflict)
        and not any(map(is_breaking_label, labels))
    )


def judge(context: ThreadContext, request: Request) -> Decision:
    repository, pull = context.repository, context.pull
    evidence = Evidence()
    if pull.renamed_paths and not pull.cut_short:
        evidence = Evidence(rename_sources=repository.rename_sources(pull))
    paths = (*pull.paths, *evidence.rename_sources)
    rules = repository.policy.rules_for(paths)
    evidence = with_workflows(context, request, rules, evidence)
    if context.config.code_owners and pull.is_open:
        code_owners = repository.code_owners(context.destination)
        evidence = replace(evidence, code_owners=code_owners)
    may_lack_ci = evidence.workflows and not has_ci_started(pull, repository.policy)
    if may_lack_ci or any(rule.checks == () for rule in rules):
        now = repository.now
        arrived = context.head_arrival() or request.asked_at or now
        evidence = replace(evidence, head_age=now - arrived)
    if pull.is_open and not pull.is_stacked:
        based_on, left_over = standing_on(repository, pull.base, request.asked_at)
        evidence = replace(evidence, based_on=based_on, left_over_from=left_over)
    if request.asked_at and request.requester:
        labels = labels_as_asked(context, request.asked_at, request.requester)
        evidence = replace(evidence, labels=labels)
    if _must_keep_api(context, request, evidence):
        evidence = replace(evidence, api_breaks=api_breaks(context))
    if _may_be_excused(context, request, rules):
        read_failure_logs(context)
        evidence = replace(evidence, diagnoses=diagnoses(context))

    def as_reviewed(evidence: Evidence) -> Evidence:
        return (
            evidence if request.by_writer else _with_outdated(context, rules, evidence)
        )

    def decide_with(evidence: Evidence) -> Decision:
        return decide(pull, repository.policy, request, as_reviewed(evidence))

    decision = decide_with(evidence)
    teams = {team for rule in rules for team in rule.teams}
    if any(review.approves for review in pull.reviews):
        lacks = missing_code_owners(pull, paths, as_reviewed(evidence))
        teams.update(
            o for lack in lacks for o in lack.owners if is_group(o) or is_email(o)
        )
    outsider_objects = any(not (r.approves or r.by_writer) for r in pull.reviews)
    if (
        teams
        and pull.reviews
        and (decision.verdict != Verdict.MERGE or outsider_objects)
    ):
        members = {team: repository.members(team) for team in sorted(teams)}
        return decide_with(replace(evidence, teams=members))
    return decision


def best_case(context: ThreadContext, request: Request) -> Verdict | None:
    """The verdict if every look-up favours the merge, where that costs next to nothing."""
    pull, policy = context.pull, context.repository.policy
    if not all(review.approves or review.by_writer for review in pull.reviews):
        return None
    approvers = frozenset(review.author.lower() for review in pull.reviews)
    teams = {team: approvers for rule in policy.rules for team in rule.teams}
    code_owners = None
    if policy.config.code_owners:
        code_owners = context.repository.code_owners(context.destination)
        for line in code_owners.lines if code_owners else ():
            teams |= {o: approvers for o in line.owners if is_group(o) or is_email(o)}
    hopeful = replace(request, by_writer=True)
    since = request.asked_at or context.now
    added = {e.label for e in pull.label_events if e.is_added and e.at >= since}
    evidence = Evidence(
        teams=teams,
        code_owners=code_owners,
        diagnoses=diagnoses(context, trusting=True),
        labels=tuple(
            n for n in pull.labels if not (n in added and policy.config.flow(n))
        ),
    )
    rules = policy.rules_for(pull.paths)
    evidence = with_workflows(context, request, rules, evidence, to_explain=False)
    return decide(pull, policy, hopeful, evidence).verdict
