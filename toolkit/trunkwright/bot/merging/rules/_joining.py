"""Who may join the merge queue, who keeps a place in it, and as what member."""

from dataclasses import replace
from datetime import timedelta
from itertools import chain

from trunkwright.bot.merging.queue import (
    as_reason,
    edits_a_workflow,
    places_in,
    started_on_a_candidate,
)
from trunkwright.bot.merging.rules._decision import Decision
from trunkwright.bot.merging.rules._facts import (
    Facts,
    RenameSources,
    Workflows,
    WorkflowsIn,
)
from trunkwright.bot.merging.rules._outcome import is_revert, merged
from trunkwright.bot.merging.rules._people import only_writers_push
from trunkwright.bot.merging.rules._pins import MergeAttempt
from trunkwright.bot.merging.rules._progress import summary_digest
from trunkwright.bot.merging.rules.reasons import (
    Frozen,
    LowerInStack,
    MergeConflict,
    NoCandidate,
    PendingChecks,
    QueueNeedsWriter,
    Reason,
    SecretsNotAccepted,
)
from trunkwright.bot.state import MAX_MEMBERS, PENDING_LABEL, AutoState, Member
from trunkwright.forge import PullRequest
from trunkwright.settings import (
    ALL_SECRETS,
    Queue,
    affected_packages,
    secrets_of,
    uncovered,
)


def innermost(reason: Reason) -> Reason:
    """Return the reason itself, where it is one of a pull request lower in the stack."""
    return reason.reason if isinstance(reason, LowerInStack) else reason


def keeps_its_place(facts: Facts, decision: Decision) -> bool:
    """Return whether a member has only a freeze or a running check in its way."""
    reasons = map(innermost, (*decision.blockers, *decision.waits))
    return bool(facts.member) and all(
        isinstance(r, Frozen | PendingChecks) for r in reasons
    )


def _secrets_for_a_fork(facts: Facts, settings: Queue) -> list[str]:
    """Return the secrets that its code would get, and that no maintainer has accepted."""
    pull = facts.pull
    if not pull.is_fork or ALL_SECRETS in settings.secrets:
        return []
    workflows = {w.file: w for w in facts.get(Workflows(facts.destination))}
    before = started_on_a_candidate(
        settings.checks, [*workflows.values()], facts.has_actions_token
    )
    # A candidate runs its own copies of the workflows.
    edited = tuple(path for path in pull.paths if edits_a_workflow([path]))
    if edited and (trees := merged(facts)):
        workflows |= {w.file: w for w in facts.get(WorkflowsIn(trees[1], edited))}
    after = [*workflows.values()]
    # GitHub may read what the bot cannot.
    if any(workflow.problems and workflow.path in edited for workflow in after):
        return [] if only_writers_push(facts) else [ALL_SECRETS]
    started = (
        *before,
        *started_on_a_candidate(settings.checks, after, facts.has_actions_token),
    )
    names = chain(
        *(secrets_of(workflows[workflow.file], after) for workflow in started)
    )
    unaccepted = settings.unaccepted(names)
    return [] if unaccepted and only_writers_push(facts) else unaccepted


def queue_fault(
    facts: Facts, attempt: MergeAttempt, decision: Decision, settings: Queue
) -> Reason | None:
    """Say why a merge that could land may not go into a candidate."""
    pull, waiting = facts.pull, facts.conversation.waiting
    writers = {review.author for review in pull.reviews if review.by_writer}
    if writers.isdisjoint(decision.approvers) and not facts.can_write(
        attempt.received.requester
    ):
        return QueueNeedsWriter()
    if secrets := _secrets_for_a_fork(facts, settings):
        return SecretsNotAccepted(tuple(secrets))
    # The bot could not say so when it ended this one, and it must not go round again.
    is_resumed = waiting and waiting.intent.command == attempt.received.key
    if is_resumed and pull.is_locked and not pull.has_label(PENDING_LABEL):
        return NoCandidate("It has already left the line.")
    if facts.member:
        return None
    if len(facts.queue.members) >= MAX_MEMBERS:
        return NoCandidate(f"It holds {MAX_MEMBERS:,} pull requests already.")
    # The queue would send it straight back, and it would join again.
    may_conflict = pull.has_conflict is None or (
        waiting and waiting.marker.state == AutoState.ELSEWHERE
    )
    if may_conflict and not pull.is_stacked and not merged(facts):
        return MergeConflict(pull.base)
    return None


def _packages(facts: Facts, settings: Queue) -> tuple[str, ...] | None:
    config, pull = facts.config, facts.pull
    if not settings.lanes or pull.is_stacked or pull.is_release:
        return None
    sources = facts.get(RenameSources(pull.number)) if pull.renamed_paths else ()
    paths = strays = [*pull.paths, *sources]
    for package in config.packages:
        strays = uncovered(package.paths, strays)
    names = affected_packages(config.packages, config.affects_all_packages, paths)
    return None if strays or len(names) == len(config.packages) else tuple(names)


def _minutes(pull: PullRequest, settings: Queue) -> int | None:
    spans = (
        check.finished_at - check.began_at
        for check in pull.checks
        if check.began_at and check.finished_at
        if any(name in check.name for name in settings.checks)
    )
    return -(-max(spans, default=timedelta()) // timedelta(minutes=1)) or None


def as_member(facts: Facts, attempt: MergeAttempt, settings: Queue) -> Member:
    """Return the pull request as a member of the line."""
    pull, old = facts.pull, facts.member
    return Member(
        pull.number,
        pull.head,
        facts.destination,
        is_stack=pull.is_stacked,
        has_priority=attempt.merge.priority is not None,
        packages=old.packages if old else _packages(facts, settings),
        minutes=_minutes(pull, settings),
        seen=summary_digest(pull, facts.policy),
        is_revert=old.is_revert if old else is_revert(facts),
        is_release=pull.is_release,
    )


def with_place(facts: Facts, decision: Decision) -> Decision:
    """Turn the decision on a member that keeps its place into a wait for its turn."""
    state, settings = facts.queue, facts.config.queue
    if not (settings and keeps_its_place(facts, decision)):
        return decision
    places = places_in(
        state, facts.destination, settings.slots, facts.now, facts.commits_url
    )
    member, place = next(p for p in places if p[0].number == facts.pull.number)
    pause = state.pause_for(member)
    pauses = (as_reason(pause),) if pause else ()
    return replace(decision, blockers=(), waits=(place, *pauses, *decision.waits))
