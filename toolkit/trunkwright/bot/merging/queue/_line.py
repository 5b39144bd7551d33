"""Moves one base branch's line on, by carrying out the planner's moves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from trunkwright.bot.context._contexts import RunContext, ThreadContext
from trunkwright.bot.context._effects import ReviseQueue
from trunkwright.bot.context._outcomes import NotReady
from trunkwright.bot.merging.facts._failures import telling_line
from trunkwright.bot.merging.queue import _messages as messages
from trunkwright.bot.merging.queue._candidates import Builder, Misfit
from trunkwright.bot.merging.queue._landing import BatchLanding, is_as_built
from trunkwright.bot.merging.queue._lanes import lanes_of
from trunkwright.bot.merging.queue._members import (
    Freeze,
    eject,
    if_all_ready,
    send_back,
)
from trunkwright.bot.merging.queue._planner import (
    Eject,
    LandBatch,
    Rest,
    Revise,
    Start,
    is_of_lane,
    next_move,
    with_trunk_cleared,
)
from trunkwright.bot.merging.queue._results import START_LIMIT, Findings, findings_on
from trunkwright.bot.merging.queue._workflows import cannot_start, queue_workflows
from trunkwright.bot.merging.rules._counted_checks import has_passed
from trunkwright.bot.merging.rules.reasons._pull_request import MergeConflict
from trunkwright.bot.merging.rules.reasons._queue import FailedInQueue, NoCandidate
from trunkwright.bot.state._queue import (
    Candidate,
    Member,
    Pause,
    PauseCause,
    QueueState,
    Suspicion,
)
from trunkwright.bot.text._actions_log import log
from trunkwright.bot.text._escape import code
from trunkwright.forge._errors import ForgeError
from trunkwright.forge._model import CommitCi, QueueView
from trunkwright.settings._sections import Queue

_MOST_MOVES = 2000


class Line:
    def __init__(
        self, run: RunContext, settings: Queue, base: str, view: QueueView
    ) -> None:
        self._run, self._repository, self._settings = run, run.repository, settings
        self.base, self._view = base, view
        self._tree = view.trees.get(base)
        self._builder: Builder | None = None

    @property
    def _state(self) -> QueueState:
        return self._repository.queue

    def _revise(self, state: QueueState) -> None:
        self._run.perform(ReviseQueue(state))

    def ci_of(self, candidate: Candidate) -> CommitCi:
        return self._view.ci.get(candidate.commit, CommitCi(tip=candidate.commit))

    def findings(self, candidate: Candidate) -> Findings:
        repository, settings = self._repository, self._settings
        excused = candidate.ci.excused if settings.lanes else ()
        return findings_on(
            candidate,
            self.ci_of(candidate),
            [name for name in settings.checks if name not in excused],
            repository.now,
            timedelta(minutes=repository.config.merge_timeout_minutes),
        )

    def _stand_on(self, tree: str | None) -> None:
        """Voids each candidate that trunk has left behind, or that somebody has moved."""
        self._tree, state = tree, self._state
        own = state.candidates_on(self.base)
        intact = (c for c in own if self.ci_of(c).tip == c.commit)
        left = (candidate.on(tree or "") for candidate in intact)
        others = state.without_candidates(own).candidates
        if own and all(tree not in candidate.trees for candidate in own):
            state = state.without_suspicion(state.line(self.base))
        self._revise(replace(state, candidates=(*others, *filter(None, left))))

    def _on_trunk(self) -> Builder | None:
        """None if trunk is not where the planner took it to be."""
        tip = self._repository.git().branch_tips(self.base).get(self.base)
        if not (tip and self._builder and self._builder.tip == tip):
            self._builder = Builder(self._repository, self.base, tip) if tip else None
        tree = self._builder.tree if self._builder else None
        if tree == self._tree:
            return self._builder
        self._stand_on(tree)
        return None

    def _trees(
        self,
        builder: Builder,
        members: Sequence[Member],
        pulls: Mapping[int, ThreadContext],
    ) -> tuple[str, ...] | None:
        """None if one of them does not fit, which is then dealt with."""
        if not isinstance(misfit := builder.trees(members, pulls), Misfit):
            return misfit
        member = misfit.member
        if not isinstance(alone := builder.trees([member], pulls), Misfit):
            self._revise(self._state.updated([replace(member, waits_for=misfit.ahead)]))
        elif alone.failure:
            eject(self._run, member, NoCandidate(f"{code(alone.failure)}."))
        else:
            eject(self._run, member, MergeConflict(self.base))
        return None

    def _carry_over(self, candidates: Sequence[Candidate]) -> None:
        """Those of the other lanes, onto what one lane has just landed."""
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
    ) -> None:
        lane = next(x for x in lanes_of(self._state.line(self.base)) if members[0] in x)
        beside = self._state.candidates_on(self.base)
        beside = [candidate for candidate in beside if not is_of_lane(candidate, lane)]
        landing = BatchLanding(self._run, pulls, self.base, builder.tip)
        is_whole = landing.land_all(members, trees)
        if is_whole:
            still_there = filter(None, (self._state.member(m.number) for m in lane))
            self._revise(with_trunk_cleared(self._state, list(still_there)))
        self._on_trunk()
        if is_whole and self._tree == trees[-1]:
            self._carry_over(beside)

    def _land_candidate(self, candidate: Candidate) -> None:
        members = [m for n, _ in candidate.members if (m := self._state.member(n))]
        pulls = if_all_ready(self._run, members)
        if pulls is None or not (builder := self._on_trunk()):
            return
        trees = builder.trees(members, pulls)
        if isinstance(trees, Misfit) or not is_as_built(
            self._repository, candidate, trees
        ):
            log(f"{candidate.branch} is not what the bot would build, and is dropped")
            return self._revise(self._state.without_candidates([candidate]))
        self._land(builder, members, pulls, trees)

    def _needs_no_candidate(
        self, builder: Builder, context: ThreadContext | None, tree: str
    ) -> bool:
        """It is alone, and its own run has tested the very tree that would land."""
        first, *others = self._state.line(self.base)
        if others or not context or first.suspicion is not Suspicion.NONE:
            return False
        git, pull = self._repository.git(), context.pull
        return (
            all(has_passed(name, pull.checks) for name in self._settings.checks)
            and git.contains(pull.head, builder.tip)
            and git.tree(pull.head) == tree
        )

    def _start(self, lane: Sequence[Member], sizes: Sequence[int]) -> Pause | None:
        repository, state = self._repository, self._state
        members = lane[: max(*sizes, 1)]
        tested = {pin for candidate in state.candidates for pin in candidate.members}
        new = [m for m in members if m.is_stack or m.pin not in tested]
        pulls = if_all_ready(self._run, new)
        if pulls is None or not (builder := self._on_trunk()):
            return None
        if not (trees := self._trees(builder, members, pulls)):
            return None
        if self._needs_no_candidate(builder, pulls.get(lane[0].number), trees[1]):
            self._land(builder, members, pulls, trees)
            return None
        workflows = queue_workflows(
            self._settings.checks, repository.workflows_on(self.base)
        )
        stuck = (w for w in workflows if cannot_start(w, repository.has_actions_token))
        if files := tuple(workflow.file for workflow in stuck):
            detail = messages.NOT_DISPATCHABLE
            return Pause(self.base, PauseCause.CI_CANNOT_START, files, detail)
        built = (builder.candidate(self._settings, lane, trees, size) for size in sizes)
        self._revise(replace(state, candidates=(*state.candidates, *built)))
        return None

    def _eject(self, member: Member, candidate: Candidate) -> None:
        failures = self.findings(candidate).failures
        names = tuple(dict.fromkeys(check.name for check in failures))
        line = telling_line(self._repository, failures[0])
        eject(self._run, member, FailedInQueue(self.base, names, failures[0].url, line))

    def _red_trunk(self, evidence: Sequence[Candidate]) -> Pause | None:
        if not evidence:
            return None
        failures = self.findings(evidence[-1]).failures
        names = tuple(dict.fromkeys(check.name for check in failures))
        lanes = lanes_of(self._state.line(self.base))
        held = [x for x in lanes if any(is_of_lane(c, x) for c in evidence)]
        only = tuple(m.number for x in held for m in x) if held != lanes else ()
        return Pause(
            self.base, PauseCause.TRUNK_IS_RED, names, failures[0].url or "", only
        )

    def _silence(self, findings: Mapping[Candidate, Findings]) -> Pause | None:
        for candidate, found in findings.items():
            if (
                found.absent
                and self._repository.now - candidate.started_at >= START_LIMIT
            ):
                return Pause(self.base, PauseCause.CI_DID_NOT_REPORT, found.absent)
        return None

    def _make_moves(self) -> Pause | None:
        for _ in range(_MOST_MOVES):
            if self._tree is None:
                send_back(self._run, [m.number for m in self._state.line(self.base)])
            state = self._state
            findings = {c: self.findings(c) for c in state.candidates_on(self.base)}
            results = {c.commit: found.result for c, found in findings.items()}
            silence = self._silence(findings)
            match next_move(state, self.base, results, self._settings.slots):
                case LandBatch(candidate):
                    self._land_candidate(candidate)
                case Eject(member, candidate):
                    self._eject(member, candidate)
                case Revise(revised):
                    self._revise(revised)
                case Start(lane, sizes):
                    if pause := silence or self._start(lane, sizes):
                        return pause
                case Rest(red_trunk):
                    return silence or self._red_trunk(red_trunk)
        raise ForgeError(f"the merge queue for {self.base} does not come to rest")

    def advance(self) -> None:
        self._stand_on(self._tree)
        try:
            if self._view.freezes:
                raise Freeze(self._view.freezes)
            pause = self._make_moves()
        except Freeze as freeze:
            pause = Pause(self.base, PauseCause.FROZEN, tuple(map(str, freeze.args[0])))
        except NotReady as error:
            # A later run lands the rest, which still lead to the tree that was tested.
            log(f"the merge queue for {self.base} waits: {error}")
            pause = None
        self._revise(self._state.with_pause(self.base, pause))
