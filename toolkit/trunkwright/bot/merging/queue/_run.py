"""The queue's part in each run: moves every line on, stores the result, and starts CI."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from trunkwright.bot.context import (
    AddToSummary,
    CancelRuns,
    DispatchOn,
    FollowUp,
    RetryRun,
    ReviseFlakes,
    ReviseQueue,
    RunContext,
    SaveQueue,
    WakeUp,
)
from trunkwright.bot.merging.queue import _messages as messages
from trunkwright.bot.merging.queue._landing import report_untested
from trunkwright.bot.merging.queue._line import Line
from trunkwright.bot.merging.queue._members import eject, tell
from trunkwright.bot.merging.queue._places import standing_of
from trunkwright.bot.merging.queue._planner import Result
from trunkwright.bot.merging.queue._results import START_LIMIT
from trunkwright.bot.merging.queue._tests import CandidateTests
from trunkwright.bot.merging.queue._workflows import edits_a_workflow
from trunkwright.bot.merging.rules.reasons import NoCandidate
from trunkwright.bot.state import Candidate, Pause, PauseCause, QueueState
from trunkwright.bot.text import code, log, push_denied
from trunkwright.forge import Denial, ForgeError, PushDenied, QueueView
from trunkwright.settings import STATUS_COMMENT

# GitHub shows a run within this time of its start.
_RUN_LAG = timedelta(minutes=1)
# How often to look, where the end of a run will wake nobody.
_POLL = timedelta(minutes=5)
# Those further back hear of a pause, or of their new place, when they move up.
_MOST_TOLD = 10


def _unsaved(run: RunContext, view: QueueView) -> list[Candidate]:
    return [
        c for c in run.repository.stored.queue.candidates if c.commit not in view.ci
    ]


def _not_stored(denied: PushDenied) -> ForgeError:
    return ForgeError(messages.not_stored(denied))


def _wait_out(run: RunContext, denied: PushDenied) -> None:
    """End no merge for a refusal that is no member's doing. They join again in a later run."""
    repository, is_lasting = run.repository, denied.cause is Denial.IN_THE_WAY
    members = repository.stored.queue.members[:_MOST_TOLD]
    run.perform(ReviseQueue(repository.stored.saved_queue))
    if is_lasting or repository.is_last_try:
        tell(run, members, f"push {denied.cause.name}", messages.not_stored(denied))
    if not is_lasting:
        raise _not_stored(denied)
    log(messages.not_stored(denied))


def _give_up_on(run: RunContext, new: Sequence[Candidate], denied: PushDenied) -> None:
    """End the merge of a member that GitHub will not take in a candidate."""
    state = run.repository.stored.queue
    if denied.cause is Denial.WORKFLOWS:
        new = [candidate for candidate in new if candidate.ci.is_edited] or new
    if not new:
        raise _not_stored(denied)
    run.perform(ReviseQueue(state.without_candidates(new)))
    shortest = min(new, key=lambda candidate: len(candidate.members))
    numbers = [number for number, _ in shortest.members] or [shortest.number]
    number = numbers[-1]
    if denied.cause is Denial.WORKFLOWS:
        pulls = run.read_pulls(numbers)
        editors = (n for n in pulls if edits_a_workflow(pulls[n].pull.paths))
        number = next(editors, number)
    if member := state.member(number):
        eject(run, member, NoCandidate(push_denied(denied)))


def _keep_failed_jobs(run: RunContext, lines: Sequence[Line]) -> None:
    """Have the line store what has been read of each candidate's failures."""
    state, tests = run.repository.stored.queue, {
        line.base: line.tests for line in lines
    }
    candidates = (
        (
            replace(c, failed_jobs=failures.jobs_to_keep())
            if c.base in tests and (failures := tests[c.base].failures(c))
            else c
        )
        for c in state.candidates
    )
    run.perform(ReviseQueue(replace(state, candidates=tuple(candidates))))


def _learn_flakes(run: RunContext, line: Line, candidates: Sequence[Candidate]) -> None:
    for failures in filter(None, map(line.tests.failures, candidates)):
        run.perform(
            ReviseFlakes(run.repository.stored.flakes.noting(failures.flakes()))
        )


def _retry(run: RunContext, line: Line, candidate: Candidate) -> None:
    runs = {check.run or 0 for check in line.tests.findings(candidate).retries}
    for number in sorted(runs.difference(line.tests.ci_of(candidate).unfinished_runs)):
        if run.perform(RetryRun(number)) and (
            failures := line.tests.failures(candidate)
        ):
            failures.give_up_on(number)
            run.perform(WakeUp(_RUN_LAG))


def _start_ci(run: RunContext, line: Line, candidate: Candidate, is_new: bool) -> None:
    """Dispatch the workflows that have no run yet, and have the bot woken where no
    event is sure to.
    """
    repository, ci, findings = (
        run.repository,
        candidate.ci,
        line.tests.findings(candidate),
    )
    has_ended = findings.skipped or line.tests.loss_of(candidate)
    if findings.result is not Result.RUNNING or has_ended:
        return
    age = repository.now - candidate.started_at
    unstarted = [
        f for f in ci.dispatched if f not in line.tests.ci_of(candidate).workflows
    ]
    is_due = is_new or age >= _RUN_LAG
    for file in unstarted if is_due else ():
        refusal = run.perform(DispatchOn(file, candidate.branch))
        if refusal and not ci.is_edited:
            said = f"GitHub said: {code(refusal)}."
            pause = Pause(line.base, PauseCause.CI_CANNOT_START, (file,), said)
            return run.perform(
                ReviseQueue(repository.stored.queue.with_pause(line.base, pause))
            )
        if refusal:
            return run.perform(WakeUp(max(START_LIMIT - age, _RUN_LAG)))
    # What the bot has just dispatched is sure to run, and to wake it or to be polled.
    is_sure = unstarted and is_due and ci.dispatched == ci.workflows
    if findings.absent and not is_sure and age < START_LIMIT:
        run.perform(WakeUp(START_LIMIT - age if age >= _RUN_LAG else _RUN_LAG))
    elif ci.ends_silently and (is_sure or not findings.absent):
        run.perform(WakeUp(_POLL))


def _tell_members(run: RunContext, before: QueueState) -> None:
    state = run.repository.stored.queue
    has_status = STATUS_COMMENT.of(run.repository.config) is not None
    for base in state.bases:
        for member in state.line(base)[:_MOST_TOLD]:
            old, pause = before.member(member.number), state.pause_for(member)
            is_news = standing_of(state, member.number) != standing_of(
                before, member.number
            )
            if (pause and pause != (old and before.pause_for(old))) or (
                has_status and is_news and run.claim_quota()
            ):
                run.perform(FollowUp([member.number]))


def _cancel_the_unneeded(run: RunContext, view: QueueView) -> None:
    needed = {candidate.commit for candidate in run.repository.stored.queue.candidates}
    for commit in view.ci.keys() - needed:
        run.perform(CancelRuns(view.ci[commit].unfinished_runs))


def _save(run: RunContext) -> None:
    if denied := run.perform(SaveQueue()):
        raise _not_stored(denied)


def run_queue(run: RunContext) -> None:
    repository, before = run.repository, run.repository.stored.queue
    settings = repository.config.queue
    if repository.stored.is_queue_saved and not before.members:
        return
    view = repository.stored.queue_view()
    bases = dict.fromkeys((*before.bases, *repository.stored.saved_queue.bases))
    if repository.policy.problems or not settings:
        for base in bases:
            tests = CandidateTests(repository, base, view)
            if broken_off := tests.broken_off_at(view.trees.get(base)):
                report_untested(run, *broken_off)
    if repository.policy.problems:
        return _save(run)
    if not settings:
        run.perform(FollowUp([member.number for member in before.members]))
        run.perform(ReviseQueue(QueueState()))
    lines = [Line(run, settings, base, view) for base in bases] if settings else []
    while True:
        for line in lines:
            line.advance()
            _learn_flakes(run, line, before.candidates_on(line.base))
        _keep_failed_jobs(run, lines)
        state = repository.stored.queue
        candidates = tuple(c for c in state.candidates if c.base in state.bases)
        pauses = tuple(pause for pause in state.pauses if pause.base in state.bases)
        run.perform(ReviseQueue(replace(state, candidates=candidates, pauses=pauses)))
        if not (denied := run.perform(SaveQueue())):
            break
        if denied.cause in (Denial.IN_THE_WAY, Denial.OTHER):
            return _wait_out(run, denied)
        _give_up_on(run, _unsaved(run, view), denied)
    for line in lines:
        for candidate in repository.stored.queue.candidates_on(line.base):
            _retry(run, line, candidate)
            _start_ci(run, line, candidate, candidate.commit not in view.ci)
    _keep_failed_jobs(run, lines)
    _save(run)
    _cancel_the_unneeded(run, view)
    _tell_members(run, before)
    run.perform(AddToSummary(messages.HEADING, messages.whole_queue(repository)))
