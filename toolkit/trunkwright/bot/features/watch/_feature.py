"""The trunk watch's part in each run: looks at trunk, moves each search on, and keeps the issue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trunkwright import _paths
from trunkwright.bot.context import (
    CloseIssue,
    EditIssue,
    Feature,
    OpenIssue,
    RetryRun,
    RunContext,
    SaveWatch,
)
from trunkwright.bot.features.watch import _messages as messages
from trunkwright.bot.features.watch._culprit import deal_with_culprit
from trunkwright.bot.features.watch._search import Search, given_up
from trunkwright.bot.features.watch._trunk import Trunk
from trunkwright.bot.merging import is_the_bot
from trunkwright.bot.state import Conclusion, WatchState
from trunkwright.bot.text import log, push_denied
from trunkwright.forge import RED_TRUNK_LABEL, Denial, Issue, PushDenied, Rejected

_UNREADABLE = f"{_paths.WATCH_FILE} on the branch {_paths.WATCH_BRANCH} cannot be read"


@dataclass
class _Progress:
    has_looked: bool = False


def _save(run: RunContext, state: WatchState) -> PushDenied | None:
    if run.repository.stored.is_watch_unreadable:
        return PushDenied(Denial.OTHER, _UNREADABLE)
    return run.perform(SaveWatch(state))


def _with_searches_moved_on(
    run: RunContext, search: Search, state: WatchState
) -> WatchState:
    """Plan the next rounds, push their branches with the state, and start their runs."""
    denied = _save(run, planned := search.with_next_rounds(state))
    if denied and denied.cause is Denial.WORKFLOWS:
        state = search.without_other_workflows(state)
        denied = _save(run, planned := search.with_next_rounds(state))
    if not denied:
        return search.start(planned)
    obstacle = f"I cannot push my branches. {push_denied(denied).removesuffix('.')}"
    if run.repository.stored.is_watch_unreadable:
        obstacle = f"{_UNREADABLE}. Delete that branch"
    log(f"the trunk watch is not stored, because {obstacle}")
    for breakage in (b for b in state.breakages if not b.conclusion):
        state = state.with_breakage(given_up(breakage, obstacle))
    return state


def _open_issue(run: RunContext, state: WatchState) -> int:
    body = messages.issue_body(run.repository, state)
    try:
        return run.perform(OpenIssue(messages.TITLE, body, [RED_TRUNK_LABEL]))
    except Rejected as error:
        log(f"trunk is red, and no issue was opened: {error.reason}")
        return 0


def _write(run: RunContext, effect: EditIssue | CloseIssue) -> None:
    try:
        run.perform(effect)
    except Rejected as error:
        log(f"#{effect.number} was not changed: {error.reason}")


def _close(run: RunContext, state: WatchState, issues: Sequence[Issue]) -> None:
    for issue in issues:
        _write(
            run,
            CloseIssue(issue.number, messages.green_again(run.repository, issue.body)),
        )
    # Somebody may have taken its label off.
    if state.issue and state.issue not in (issue.number for issue in issues):
        _write(run, CloseIssue(state.issue))


def _watch(run: RunContext, is_cue: bool) -> None:
    repository, before = run.repository, run.repository.stored.watch
    trunk, search = Trunk(run, before, is_cue), Search(run)
    state = trunk.state()
    # By its title too, since a run may die after it opens one and before it stores that.
    issues = [
        issue
        for issue in trunk.issues
        if issue.number == state.issue
        or (issue.title == messages.TITLE and is_the_bot(repository, issue.author))
    ]
    bodies = {issue.number: issue.body for issue in issues}
    is_new = any(breakage not in before.breakages for breakage in state.breakages)
    searching = {b.source for b in state.breakages if not b.conclusion}
    if not state.breakages:
        _close(run, state, issues)
        state = replace(state, issue=None)
    elif is_new and state.issue and state.issue not in bodies:
        # One that somebody has closed stays closed, until something else breaks.
        bodies[state.issue] = messages.issue_body(repository, state)
        _write(run, EditIssue(state.issue, bodies[state.issue]))
    state = _with_searches_moved_on(run, search, search.with_results(state))
    search.cancel_the_unneeded(state)
    if state.breakages and state.issue is None:
        state = replace(state, issue=min(bodies, default=0) or _open_issue(run, state))
    for breakage in state.breakages:
        red_at = trunk.red_at.get(breakage.source)
        if breakage.culprit and not breakage.outcome and red_at:
            outcome = deal_with_culprit(run, breakage, state.issue or 0, red_at)
            state = state.with_breakage(replace(breakage, outcome=outcome))
        is_chance = (
            breakage.conclusion is Conclusion.CHANCE and red_at == breakage.commit
        )
        if is_chance and breakage.source in searching:
            run.perform(RetryRun(breakage.run or 0))
    _save(run, state)
    body = messages.issue_body(repository, state)
    if state.issue and bodies.get(state.issue, body).strip() != body:
        _write(run, EditIssue(state.issue, body))


def _after_run(run: RunContext) -> None:
    repository, event = run.repository, run.event
    progress = repository.cache(_Progress)
    if repository.policy.problems or progress.has_looked:
        return
    progress.has_looked = True
    if not repository.config.watch_trunk:
        if repository.stored.watch != WatchState():
            Search(run).cancel_the_unneeded(WatchState())
            _save(run, WatchState())
        return
    is_own_branch = event.branch.startswith(
        (_paths.PROBE_PREFIX, _paths.CANDIDATE_PREFIX)
    )
    is_cue = (
        event.is_sweep or is_own_branch or event.branch == repository.default_branch
    )
    # Any event may have pushed a cue out of the workflow's concurrency group.
    is_due = is_cue or repository.stored.watch.running
    if run.has_spare_quota or (is_due and run.claim_quota()):
        _watch(run, is_cue)


WATCH = Feature(
    labels=lambda config: [RED_TRUNK_LABEL] if config.watch_trunk else [],
    after_run=_after_run,
)
