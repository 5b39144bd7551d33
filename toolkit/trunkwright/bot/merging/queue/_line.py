"""Moves one base branch's line on, by carrying out the planner's moves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from trunkwright.bot.context import (
    NotReady,
    ReviseQueue,
    RunContext,
    ThreadContext,
    WakeUp,
)
from trunkwright.bot.merging.facts import telling_line
from trunkwright.bot.merging.queue import _messages as messages
from trunkwright.bot.merging.queue._candidates import Builder, Misfit
from trunkwright.bot.merging.queue._landing import (
    BatchLanding,
    can_finish,
    is_as_built,
    report_untested,
)
from trunkwright.bot.merging.queue._lanes import lanes_of
from trunkwright.bot.merging.queue._members import (
    Judged,
    eject,
    if_all_stay,
    may_land_in,
    send_back,
)
from trunkwright.bot.merging.queue._planner import (
    Eject,
    LandBatch,
    Rest,
    Result,
    Revise,
    Start,
    is_of_lane,
    next_move,
    with_trunk_cleared,
)
from trunkwright.bot.merging.queue._results import START_LIMIT, Findings
from trunkwright.bot.merging.queue._tests import CandidateTests
from trunkwright.bot.merging.queue._workflows import cannot_start
from trunkwright.bot.merging.rules.reasons import (
    FailedInQueue,
    MergeConflict,
    NoCandidate,
)
from trunkwright.bot.state import (
    Candidate,
    Member,
    Pause,
    PauseCause,
    QueueState,
    Suspicion,
)
from trunkwright.bot.text import code, log
from trunkwright.forge import ForgeError, QueueView
from trunkwright.settings import Queue

_MOST_MOVES = 2000
# How many candidates in a row may come to no result before the line pauses.
_MOST_LOST_TRIES = 3
# How long a green candidate waits for a check that has started on one of its members.
_HOLD = timedelta(minutes=15)


class Line:
    def __init__(
        self, run: RunContext, settings: Queue, base: str, view: QueueView
    ) -> None:
        self._run, self._repository, self._settings = run, run.repository, settings
        self.base, self._view = base, view
        self.tests = CandidateTests(run.repository, base, view)
        self._tree = view.trees.get(base)
        self._builder: Builder | None = None
        self._freezes = view.freezes
        # The green candidates that cannot land in this run, and why the line then pauses.
        self._held: set[str] = set()
        self._stall: Pause | None = None
        # The pull request on which a landing has broken off in this run, and why.
        self._broken_off: tuple[int, str] | None = None

    @property
    def _state(self) -> QueueState:
        return self._repository.stored.queue

    def _revise(self, state: QueueState) -> None:
        self._run.perform(ReviseQueue(state))

    def _stand_on(self, tree: str | None) -> None:
        """Void each candidate that trunk has left behind."""
        self._tree, state = tree, self._state
        own = state.candidates_on(self.base)
        left = (
            candidate.on(tree or "") for candidate in own if not candidate.is_dropped
        )
        others = state.without_candidates(own).candidates
        if own and all(tree not in candidate.trees for candidate in own):
            state = state.without_suspicion(state.line(self.base))
        self._revise(replace(state, candidates=(*others, *filter(None, left))))

    def _on_trunk(self) -> Builder | None:
        """Return a builder on trunk's tip, or None if trunk is not where the planner
        took it to be.
        """
        tip = self._repository.branches.git().branch_tips(self.base).get(self.base)
        if not (tip and self._builder and self._builder.tip == tip):
            self._builder = Builder(self._repository, self.base, tip) if tip else None
        tree = self._builder.tree if self._builder else None
        if tree == self._tree:
            return self._builder
        self._stand_on(tree)
        return None

    def _retry_lost(self) -> None:
        """Drop the candidates that came to no result, or pause if that keeps happening."""
        state = self._state
        lost = {
            c: why
            for c in state.candidates_on(self.base)
            if (why := self.tests.loss_of(c))
        }
        led = {
            c: state.member(c.members[0][0] if c.members else c.number) for c in lost
        }
        # Those of the last try stay, as the evidence that the next run goes by.
        spent = [
            c
            for c, first in led.items()
            if first and first.lost_tries + 1 >= _MOST_LOST_TRIES
        ]
        self._held.update(candidate.commit for candidate in spent)
        self._stall = next((lost[candidate] for candidate in spent), self._stall)
        dropped = [candidate for candidate in lost if candidate not in spent]
        firsts = filter(None, (led[candidate] for candidate in dropped))
        counted = (replace(first, lost_tries=first.lost_tries + 1) for first in firsts)
        self._revise(state.without_candidates(dropped).updated(counted))

    def _wait_for_those_ahead(self, member: Member, ahead: Iterable[int]) -> None:
        self._revise(self._state.updated([replace(member, waits_for=tuple(ahead))]))

    def _trees(
        self,
        builder: Builder,
        members: Sequence[Member],
        pulls: Mapping[int, ThreadContext],
    ) -> tuple[str, ...] | None:
        """Return the members' trees, or None after dealing with one that does not fit."""
        if not isinstance(misfit := builder.trees(members, pulls), Misfit):
            return misfit
        member = misfit.member
        if not isinstance(alone := builder.trees([member], pulls), Misfit):
            self._wait_for_those_ahead(member, misfit.ahead)
        elif alone.failure:
            eject(self._run, member, NoCandidate(f"{code(alone.failure)}."))
        else:
            eject(self._run, member, MergeConflict(self.base))
        return None

    def _judged(self, members: Sequence[Member]) -> dict[int, Judged] | None:
        """Judge the members again.

        Return None if the line has changed, by one that left or by a freeze.
        """
        judged = if_all_stay(self._run, members)
        freezes = [
            n for each in (judged or {}).values() for n in each.context.pull.freezes
        ]
        if freezes and not self._freezes:
            self._freezes = tuple(dict.fromkeys(freezes))
            return None
        return judged

    def _carry_over(self, candidates: Sequence[Candidate]) -> None:
        """Move those of the other lanes onto what one lane has just landed."""
        state, builder = self._state, self._builder
        for candidate in candidates:
            members = [m for n, _ in candidate.members if (m := state.member(n))]
            trees = builder.trees(members, {}) if builder else None
            if isinstance(trees, tuple) and len(trees) == len(candidate.trees):
                carried = replace(candidate, trees=trees, is_carried=True)
                kept = state.without_candidates([candidate]).candidates
                state = replace(state, candidates=(*kept, carried))
        self._revise(state)

    def _land(
        self,
        builder: Builder,
        members: Sequence[Member],
        pulls: Mapping[int, ThreadContext],
        trees: Sequence[str],
        trailers: Sequence[tuple[str, str]] = (),
    ) -> None:
        turns = [
            replace(turn, trailers=tuple(trailers)) for turn in builder.turns(members)
        ]
        for place, member in list(enumerate(members))[1:]:
            # Such as an edit of a file that one ahead moves to other owners.
            if not may_land_in(turns[place], pulls[member.number]):
                return self._wait_for_those_ahead(
                    member, (m.number for m in members[:place])
                )
        lanes = lanes_of(self._state.moving(self.base, bool(self._freezes)))
        lane = next(lane for lane in lanes if members[0] in lane)
        beside = [
            c for c in self._state.candidates_on(self.base) if not is_of_lane(c, lane)
        ]
        landing = BatchLanding(self._run, pulls, self.base, builder.tip)
        try:
            landing.land_all(members, trees, turns)
        finally:
            if landing.landed:
                self._broken_off = (
                    (landing.landed[-1], landing.stop) if landing.stop else None
                )
        if not landing.stop:
            still_there = filter(None, (self._state.member(m.number) for m in lane))
            self._revise(with_trunk_cleared(self._state, list(still_there)))
        self._on_trunk()
        if not landing.stop and self._tree == trees[-1]:
            self._carry_over(beside)
        self._report_broken_off()

    def _report_broken_off(self) -> None:
        if self._broken_off and self._tree not in self.tests.tested_trees():
            report_untested(self._run, *self._broken_off)
        self._broken_off = None

    def _must_wait(self, candidate: Candidate, judged: Mapping[int, Judged]) -> bool:
        """Return whether a green candidate cannot be landed to its end just now."""
        if busy := [number for number, each in judged.items() if each.step.obstacles]:
            left = self.tests.ended_at(candidate) + _HOLD - self._repository.now
            if left > timedelta():
                self._run.perform(WakeUp(left))
            else:
                send_back(self._run, busy)
            return True
        return not can_finish(
            self._run, len(judged), (j.context for j in judged.values())
        )

    def _is_refused_as_behind(
        self, builder: Builder, members: Sequence[Member]
    ) -> bool:
        """Return whether a rule requires an up-to-date head, which only the first can have."""
        if self.base not in self._view.bases_that_require_checks:
            return False
        git, head = self._repository.branches.git(), members[0].head
        is_current = (
            len(members) == 1 and git.fetch(head) and git.contains(head, builder.tip)
        )
        return not is_current and self._repository.branches.must_be_up_to_date(
            self.base
        )

    def _land_candidate(self, candidate: Candidate) -> None:
        members = [m for n, _ in candidate.members if (m := self._state.member(n))]
        if not can_finish(self._run, len(members)):
            return self._held.add(candidate.commit)
        if (judged := self._judged(members)) is None:
            return
        parts = [part for each in judged.values() for part in each.parts]
        if self.tests.compare_with_members(candidate, parts).result is not Result.GREEN:
            return
        if self._must_wait(candidate, judged):
            return self._held.add(candidate.commit)
        if not (builder := self._on_trunk()):
            return
        if self._is_refused_as_behind(builder, members):
            self._stall = Pause(self.base, PauseCause.MUST_BE_UP_TO_DATE)
            return self._held.add(candidate.commit)
        pulls = {number: each.context for number, each in judged.items()}
        trees = builder.trees(members, pulls)
        if isinstance(trees, Misfit) or not is_as_built(
            self._repository, candidate, trees
        ):
            log(f"{candidate.branch} is not what the bot would build, and is dropped")
            self.tests.distrust(candidate)
            return self._retry_lost()
        failures = self.tests.failures(candidate)
        self._land(
            builder, members, pulls, trees, failures.trailers() if failures else ()
        )

    def _needs_no_candidate(
        self, builder: Builder, judged: Judged | None, tree: str
    ) -> bool:
        """Return whether it is alone, and its own run has tested the tree that would land."""
        first, *others = self._state.moving(self.base, bool(self._freezes))
        if (
            others
            or not judged
            or judged.step.obstacles
            or first.suspicion is not Suspicion.NONE
        ):
            return False
        git, pull = self._repository.branches.git(), judged.context.pull
        return (
            git.contains(pull.head, builder.tip)
            and git.tree(pull.head) == tree
            and self.tests.has_tested_itself(
                pull, builder.ci_for(self._settings, pull.paths)
            )
        )

    def _start(self, lane: Sequence[Member], sizes: Sequence[int]) -> Pause | None:
        repository, state = self._repository, self._state
        members = lane[: max(*sizes, 1)]
        tested = {pin for candidate in state.candidates for pin in candidate.members}
        judged = self._judged([m for m in members if m.is_stack or m.pin not in tested])
        if judged is None or not (builder := self._on_trunk()):
            return None
        pulls = {number: each.context for number, each in judged.items()}
        if not (trees := self._trees(builder, members, pulls)):
            return None
        if self._needs_no_candidate(builder, judged.get(lane[0].number), trees[1]):
            self._land(builder, members, pulls, trees)
            return None
        built = [builder.candidate(self._settings, lane, trees, size) for size in sizes]
        due = {file for candidate in built for file in candidate.ci.workflows}
        if files := tuple(
            workflow.file
            for workflow in repository.files.workflows_on(self.base)
            if workflow.file in due
            and cannot_start(workflow, repository.has_actions_token)
        ):
            return Pause(
                self.base, PauseCause.CI_CANNOT_START, files, messages.NOT_DISPATCHABLE
            )
        self._revise(replace(state, candidates=(*state.candidates, *built)))
        return None

    def _eject(self, member: Member, candidate: Candidate) -> None:
        failures = self.tests.findings(candidate).failures
        names = tuple(dict.fromkeys(check.name for check in failures))
        kept = (job for job in candidate.failed_jobs if job.job == failures[0].job)
        line = next((f.line for job in kept for f in job.failures), None)
        line = line or telling_line(self._repository, failures[0])
        eject(self._run, member, FailedInQueue(self.base, names, failures[0].url, line))

    def _red_trunk(self, evidence: Sequence[Candidate]) -> Pause | None:
        if not evidence:
            return None
        failures = self.tests.findings(evidence[-1]).failures
        names = tuple(dict.fromkeys(check.name for check in failures))
        lanes = lanes_of(self._state.line(self.base))
        held = [x for x in lanes if any(is_of_lane(c, x) for c in evidence)]
        only = tuple(m.number for x in held for m in x) if held != lanes else ()
        return Pause(
            self.base, PauseCause.TRUNK_IS_RED, names, failures[0].url or "", only
        )

    def _obstruction(self, findings: Mapping[Candidate, Findings]) -> Pause | None:
        """Find why no further candidate is worth starting."""
        if (
            not self._held.isdisjoint(candidate.commit for candidate in findings)
            and self._stall
        ):
            return self._stall
        for candidate, found in findings.items():
            is_overdue = self._repository.now - candidate.started_at >= START_LIMIT
            if names := found.skipped or (found.absent if is_overdue else ()):
                return Pause(self.base, PauseCause.CI_DID_NOT_REPORT, names)
        return None

    def _make_moves(self) -> Pause | None:
        for _ in range(_MOST_MOVES):
            if self._tree is None:
                send_back(self._run, [m.number for m in self._state.line(self.base)])
            state, is_frozen = self._state, bool(self._freezes)
            # The candidates are kept, and count when the freeze ends.
            if is_frozen and not state.moving(self.base, is_frozen):
                return None
            findings = {
                c: self.tests.findings(c) for c in state.candidates_on(self.base)
            }
            results = {c.commit: found.result for c, found in findings.items()}
            results |= dict.fromkeys(self._held, Result.RUNNING)
            obstruction = self._obstruction(findings)
            lent = len(self._repository.stored.watch.running)
            match next_move(
                state, self.base, results, self._settings.slots, is_frozen, lent
            ):
                case LandBatch(candidate):
                    self._land_candidate(candidate)
                case Eject(member, candidate):
                    self._eject(member, candidate)
                case Revise(revised):
                    self._revise(revised)
                case Start(lane, sizes):
                    if pause := obstruction or self._start(lane, sizes):
                        return pause
                case Rest(red_trunk):
                    return obstruction or self._red_trunk(red_trunk)
        raise ForgeError(f"the merge queue for {self.base} does not come to rest")

    def _freeze(self) -> Pause | None:
        line = self._state.line(self.base)
        held = tuple(member.number for member in line if not member.is_revert)
        if not (self._freezes and held):
            return None
        issues = tuple(map(str, self._freezes))
        return Pause(
            self.base,
            PauseCause.FROZEN,
            issues,
            only=held if len(held) < len(line) else (),
        )

    def advance(self) -> None:
        self._broken_off = self.tests.broken_off_at(self._tree)
        self._stand_on(self._tree)
        self._retry_lost()
        try:
            pause = self._make_moves()
        except NotReady as error:
            # A later run lands the rest, which still lead to the tree that was tested.
            log(f"the merge queue for {self.base} waits: {error}")
            self._on_trunk()
            pause = None
        self._report_broken_off()
        self._revise(self._state.with_pause(self.base, pause or self._freeze()))
