"""Runs a breakage's workflow on earlier commits, round by round, and records the results."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from trunkwright import _paths
from trunkwright.bot.context import CancelRuns, DispatchOn, RunContext, WakeUp
from trunkwright.bot.features.watch._failures import (
    named,
    read_jobs,
    result_of,
    shared_failures,
    with_timeout,
)
from trunkwright.bot.features.watch._planner import Answer, Results, next_round
from trunkwright.bot.features.watch._safety import (
    push_starts_workflows,
    runs_one_at_a_commit,
    why_not_to_probe,
)
from trunkwright.bot.merging import judge_on_trunk
from trunkwright.bot.state import Breakage, Conclusion, Probe, ProbeResult, WatchState
from trunkwright.bot.text import code
from trunkwright.forge import Check, CommitCi, ForgeError
from trunkwright.settings import Queue

# For one breakage: its runs, those that came to no result, and the commits that it may not test.
MOST_PROBES, _MOST_WITHOUT_A_RESULT, _MOST_REFUSED_AT_ONCE = 60, 12, 10
# GitHub shows a run within this time of its start.
_RUN_LAG = timedelta(minutes=1)
# A probe with no run by then is not dispatched yet again.
_START_LIMIT = timedelta(minutes=10)


def line_of(breakage: Breakage) -> list[str]:
    """Return the commits from the last green one to the red one."""
    suspects = (sha for sha, _ in breakage.suspects)
    return [breakage.last_green, *suspects] if breakage.last_green else []


def results_of(breakage: Breakage) -> Results:
    """Return the results of each of those commits, with the red one's failures on trunk."""
    return [
        [probe.result for probe in breakage.probes if probe.commit == commit]
        + [ProbeResult.FAILED] * breakage.failed_attempts * (commit == breakage.commit)
        for commit in line_of(breakage)
    ]


def given_up(breakage: Breakage, obstacle: str) -> Breakage:
    """Return it with its search ended, and without the runs that still go on."""
    ended = tuple(probe for probe in breakage.probes if probe not in breakage.running)
    return replace(
        breakage, probes=ended, conclusion=Conclusion.UNDECIDED, obstacle=obstacle
    )


def _concluded(breakage: Breakage, answer: Answer) -> Breakage:
    if answer.culprit is None:
        return replace(breakage, conclusion=answer.conclusion)
    culprit = line_of(breakage)[answer.culprit]
    # A failure that came later is another breakage, which shows once this one is mended.
    own = {name for p in breakage.probes if p.commit == culprit for name in p.failures}
    failures = tuple(f for f in breakage.failures if f.id in own or not named([f]))
    return replace(
        breakage,
        conclusion=answer.conclusion,
        culprit=culprit,
        failures=failures if own else breakage.failures,
    )


class Search:
    """The searches of all breakages, in one run of the bot."""

    def __init__(self, run: RunContext) -> None:
        self._run, self._repository = run, run.repository
        branches = [probe.branch for probe in run.repository.stored.watch.running]
        # By branch, for the probes that an earlier run has stored.
        self._ci = run.repository.ci.branch_runs(branches) if branches else {}

    def _with_result(self, breakage: Breakage, probe: Probe) -> Probe:
        repository, ci = self._repository, self._ci.get(probe.branch)
        if not ci:
            return probe
        limit = timedelta(minutes=repository.config.merge_timeout_minutes)
        checks: Sequence[Check] = [c for c in ci.checks if c.file == breakage.file]
        limit = limit if checks else _START_LIMIT
        is_running = not checks or any(check.is_unfinished for check in checks)
        # Any writer can push to its branch, or delete that.
        if ci.tip != probe.tip or (
            is_running and repository.now >= probe.started_at + limit
        ):
            return replace(probe, result=ProbeResult.UNKNOWN)
        if is_running:
            return probe
        checks = with_timeout(repository, checks)
        failed, is_green = judge_on_trunk(repository, checks)
        names = {name for name, _ in breakage.jobs}
        failed.sort(key=lambda check: check.name not in names)
        # One log that has the failure is enough.
        jobs = read_jobs(repository, failed[:1], {})
        if not shared_failures(breakage, jobs):
            jobs = read_jobs(repository, failed, jobs)
        return replace(
            probe,
            result=result_of(breakage, checks, failed, is_green, jobs),
            run=checks[0].run,
            failures=tuple(sorted(shared_failures(breakage, jobs))),
        )

    def with_results(self, state: WatchState) -> WatchState:
        """Return the state with the results of the probes that have ended."""
        for breakage in state.breakages:
            probes = tuple(self._with_result(breakage, p) for p in breakage.probes)
            state = state.with_breakage(replace(breakage, probes=probes))
        return state

    def _free_slots(self, state: WatchState) -> int:
        stored, settings = (
            self._repository.stored,
            self._repository.config.queue or Queue(),
        )
        candidates = stored.saved_queue.candidates_on(self._repository.default_branch)
        view = stored.queue_view().ci if candidates else {}
        runs = (view.get(candidate.commit, CommitCi()) for candidate in candidates)
        busy = sum(bool(ci.unfinished_runs or not ci.checks) for ci in runs)
        return settings.slots - busy - len(state.running)

    def _probe(self, breakage: Breakage, commit: str, is_repeat: bool) -> Probe:
        repository, git = self._repository, self._repository.branches.git()
        probe = Probe(commit, secrets.token_hex(4), repository.now, commit)
        if not git.fetch(commit):
            raise ForgeError(f"GitHub no longer has {commit}")
        if push_starts_workflows(repository, commit) or (
            is_repeat and runs_one_at_a_commit(repository, breakage.file, commit)
        ):
            original, message = (
                git.read(commit),
                f"Copy {commit} as {probe.id} [skip ci]\n",
            )
            tip = git.commit(original.tree, original.parents, message, repository.now)
            return replace(probe, tip=tip)
        return probe

    def _with_round(self, breakage: Breakage, slots: int) -> Breakage:
        line, results = line_of(breakage), results_of(breakage)
        settings, refused = self._repository.config.watch_trunk, 0
        while refused < _MOST_REFUSED_AT_ONCE:
            untestable = set(map(line.index, breakage.untestable))
            plan = next_round(
                results, untestable, max(slots, 1), bool(settings and settings.revert)
            )
            if isinstance(plan, Answer):
                return _concluded(breakage, plan)
            unknown = sum(p.result is ProbeResult.UNKNOWN for p in breakage.probes)
            if len(breakage.probes) >= MOST_PROBES or unknown >= _MOST_WITHOUT_A_RESULT:
                return given_up(
                    breakage, f"{len(breakage.probes)} runs have not settled it"
                )
            commits = [line[place] for place in plan[: max(slots, 0)]]
            reasons = {
                commit: reason
                for commit in commits
                if (reason := why_not_to_probe(self._repository, breakage.file, commit))
            }
            if not reasons:
                new = (
                    self._probe(breakage, c, c in commits[:i])
                    for i, c in enumerate(commits)
                )
                return replace(breakage, probes=(*breakage.probes, *new))
            refused += len(reasons)
            breakage = replace(
                breakage,
                untestable=(*breakage.untestable, *reasons),
                obstacle=f"on some of them {next(iter(reasons.values()))}",
            )
        return given_up(breakage, breakage.obstacle)

    def with_next_rounds(self, state: WatchState) -> WatchState:
        """Conclude or go on with each search whose round has ended."""
        for breakage in state.breakages:
            if not (breakage.conclusion or breakage.running):
                state = state.with_breakage(
                    self._with_round(breakage, self._free_slots(state))
                )
        return state

    def without_other_workflows(self, state: WatchState) -> WatchState:
        """Rule out the commits whose workflows differ from the tip's, which a token may not push."""
        git, trunk = self._repository.branches.git(), self._repository.default_branch
        tip = git.branch_tips(trunk)[trunk]
        for breakage in (b for b in state.breakages if not b.conclusion):
            differing = (
                commit
                for commit in line_of(breakage)
                if git.fetch(commit)
                and any(
                    p.startswith(f"{_paths.WORKFLOWS}/")
                    for p in git.changed_paths(commit, tip)
                )
            )
            state = state.with_breakage(
                replace(
                    breakage,
                    untestable=tuple(dict.fromkeys((*breakage.untestable, *differing))),
                    obstacle="the bot's token may not push a commit whose workflows have since changed",
                )
            )
        return state

    def start(self, state: WatchState) -> WatchState:
        """Dispatch the workflow for each stored probe that has no run yet."""
        for breakage in state.breakages:
            for probe in breakage.running:
                ci = self._ci.get(probe.branch)
                if ci and breakage.file in ci.workflows:
                    continue
                if ci and self._repository.now < probe.started_at + _RUN_LAG:
                    self._run.perform(WakeUp(_RUN_LAG))
                elif refusal := self._run.perform(
                    DispatchOn(breakage.file, probe.branch)
                ):
                    said = f"GitHub refused to start it: {code(refusal)}"
                    state = state.with_breakage(given_up(breakage, said))
                    break
        return state

    def cancel_the_unneeded(self, state: WatchState) -> None:
        """Cancel the runs of the probes that the state no longer waits for."""
        for branch in self._ci.keys() - {probe.branch for probe in state.running}:
            self._run.perform(CancelRuns(self._ci[branch].unfinished_runs))
