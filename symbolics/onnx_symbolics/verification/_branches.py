"""Turns each branch on a dynamic size into a trial on its other side, or into a limit."""

import collections
import contextlib
import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy

from onnx_symbolics._core import Decision, Formula, Line, at, only_validates
from onnx_symbolics.verification._axis_sweep import (
    CANDIDATES,
    AxisSweep,
    Direction,
    Run,
    guard_formula,
    own_axis,
)
from onnx_symbolics.verification._dynamic_axes import Axis
from onnx_symbolics.verification._findings import Condition, Disagreement, Limit

# Any caller may come to this size, so no guard keeps it out.
ORDINARY_SIZE = 64
# Past these, a branch is not tried: the model's and the inputs' elements times the
# factor by which the inputs grow, and the elements of one of the model's tensors.
MAX_WORK, MAX_ELEMENTS = 2**28, 2**23
# A model may hide work that grows with the square of a size, which up to here is bearable.
MAX_SIZE = 2100
MAX_PROBES = 12
# A size that becomes a plain number is also tried at these.
_FURTHER_SIZES = (ORDINARY_SIZE, 1024)


def _doubt(line: Line | None, detail: str) -> str:
    return (
        f"the other side of a decision by size{at(line)}, as the graph may hold only the "
        f"example's side. {detail}"
    )


class Branches:
    def __init__(self, runs: AxisSweep) -> None:
        self._runs, self._frozen = runs, runs.frozen
        self._limits: dict[Condition, Limit] = {}
        self._probes = 0

    def examine(self) -> list[Limit]:
        """Examine every branch, after the runs near the example.

        Raise a disagreement that no guard may hide.
        """
        runs, done = self._runs, set[Condition]()
        for run in runs.taken:
            self._settle(run, is_ordinary=not self._is_taken_by_chance(run))
        # A trial may show decisions that lie behind the one that it crosses.
        while pending := [c for c in self._distinct_conditions() if c not in done]:
            done.update(pending)
            for condition in sorted(pending, key=self._distance):
                for direction in runs.directions:
                    self._cross(condition, direction)
                    self._climb(condition, direction)
        self._part_equal_axes()
        for direction in runs.directions:
            self._follow_numbers(direction)
        self._keep_sizes_of_one()
        return list(self._limits.values())

    def _is_taken_by_chance(self, run: Run) -> bool:
        """Return whether eager took the run by chance.

        A model that takes only multiples may still take 1, which broadcasts.
        """
        return all(c.is_exporters for c in self._runs.turned(run)) and any(
            direction.runs.get(1) is run
            and direction.example + 1 not in direction.runs
            and 2 * direction.example in direction.runs
            for direction in self._runs.directions
        )

    def _is_relation(self, condition: Condition) -> bool:
        """Return whether it weighs one dynamic size against another."""
        runs, margin, seen = self._runs, condition.margin, condition.seen_at
        if not margin:
            return False
        changes = [
            margin.at(sizes) - margin.at(seen)
            for way in runs.directions
            if (
                sizes := runs.predicted(
                    margin.keys, way, way.example + ORDINARY_SIZE, seen
                )
            )
        ]
        return min(changes, default=0) < 0 < max(changes, default=0)

    def _as_assumed(self, beyond: Mapping[Hashable, Any]) -> Formula | None:
        """Join what dynamo assumed in the model's code, and these sizes are the first to break."""
        runs = self._runs
        agreeing = [run.read for run in runs.taken if not run.disagreement]
        broken = [
            c.as_first_seen()
            for c in runs.conditions
            if c.is_exporters and c.line and c.has_turned(beyond)
            if not any(map(c.has_turned, agreeing))
        ]
        return Formula.fold("both", *broken) if broken else None

    def _asking_line(self, condition: Condition) -> Line | None:
        """Return the line that asks for the condition's truth, by which the tracer
        knows a decision.
        """
        lines = [
            found.line
            for found in self._frozen
            if found.is_truth
            and set(condition.outcome.keys) & set(self._runs.watch.keys_of(found.sizes))
        ]
        return condition.line if condition.line in lines or not lines else lines[0]

    def _limit(
        self,
        condition: Condition,
        beyond: Mapping[Hashable, Any],
        detail: str,
        wrong: Disagreement | None,
    ) -> None:
        """Record a limit at the condition. `beyond` are sizes on its other side."""
        if condition not in self._limits:
            formula = guard_formula(self._runs, condition) or self._as_assumed(beyond)
            line = condition.line if formula else self._asking_line(condition)
            self._limits[condition] = Limit(
                line,
                formula,
                _doubt(line, detail),
                wrong,
                wrong.decision if wrong else None,
            )

    def _is_kept_out(self, sizes: Mapping[Hashable, Any]) -> bool:
        """Return whether a limit that is known already lies before these sizes."""
        known = {**self._runs.example, **sizes}
        return any(
            (
                not limit.formula.at(known)
                if limit.formula
                else condition.has_turned(sizes)
            )
            for condition, limit in self._limits.items()
        )

    def _settle(
        self, run: Run, *, is_ordinary: bool, crossed: Condition | None = None
    ) -> None:
        """Make a disagreement across a branch an error, or a limit of the graph's."""
        if not (wrong := run.disagreement):
            return
        turned = self._runs.turned(run)
        relations = list(filter(self._is_relation, turned))
        suspects = [c for c in turned if c is crossed] or relations or turned
        own = [c for c in (*suspects, *turned) if not c.is_exporters]
        if own:
            wrong.decided_at(own[0].line)
        if sliver := self._runs.sliver_in(run.sizes):
            return self._keep_out(sliver, run, wrong)
        is_declared = all(axis.greatest for axis in run.sizes)
        if not relations and (is_ordinary or is_declared):
            raise wrong
        if not self._is_kept_out(run.read):
            for condition in [c for c in suspects if not c.is_exporters] or suspects:
                self._limit(condition, run.read, f"It is wrong on {run.label}", wrong)

    def _keep_out(self, side: Axis, run: Run, wrong: Disagreement) -> None:
        """Guard against an image that is as thin as the run's, once a wider one is tried."""
        size = run.sizes[side]
        if wider := self._runs.attempt({a: n + 1 for a, n in run.sizes.items()}):
            self._settle(wider, is_ordinary=True)
        if not self._is_kept_out(run.read):
            line = wrong.decision.line if wrong.decision else None
            enough = Formula.apply("gt", Formula.size(side.key), Formula.number(size))
            condition = Condition(enough, None, line, True, self._runs.example)
            self._limit(condition, {}, f"It is wrong on {run.label}", wrong)

    def _keep_sizes_of_one(self) -> None:
        """Let no guard keep out a batch or a length of 1."""
        for run in self._runs.taken:
            if (
                1 not in run.sizes.values()
                or self._is_taken_by_chance(run)
                or self._runs.sliver_in(run.sizes)
            ):
                continue
            for condition, limit in list(self._limits.items()):
                if condition.has_turned(run.read):
                    if wrong := run.disagreement or limit.disagreement:
                        raise wrong
                    self._runs.trials.skip(self._limits.pop(condition).doubt)

    def _distinct_conditions(self) -> list[Condition]:
        """Return each condition once, since every layer of a model asks the same again."""
        reads = [self._runs.example, *(run.read for run in self._runs.taken)]
        distinct: dict[object, Condition] = {}
        for c in self._runs.conditions:
            sizes = tuple(read.get(key) for read in reads for key in c.outcome.keys)
            margin = c.margin and float(c.margin.at(c.seen_at))
            distinct.setdefault(
                (c.line, c.is_exporters, c.outcome.op, sizes, margin), c
            )
        return list(distinct.values())

    def _distance(self, condition: Condition) -> tuple[float, bool]:
        """Return a key that puts the nearest turn first, since a limit there may leave
        the others unreached.
        """
        turns = (
            abs(v - way.example)
            for way in self._runs.directions
            for v in self._turns(condition, way)
        )
        return min(turns, default=math.inf), condition.is_exporters

    def _has_turned_at(
        self, condition: Condition, direction: Direction, values: Any
    ) -> Any:
        outcome, seen = condition.outcome, condition.seen_at
        sizes = self._runs.predicted(outcome.keys, direction, values, seen)
        return outcome.at(sizes) != outcome.at(seen) if sizes else numpy.False_

    def _turns(self, condition: Condition, direction: Direction) -> list[int]:
        """Return the nearest value where it should turn, on each side where it has not yet."""
        example = direction.example
        # A model that rejects one more may take multiples alone, as of a patch.
        stride = 1 if example + 1 in direction.runs else max(example // 2, 1)
        values = CANDIDATES * stride
        if not (turns := self._has_turned_at(condition, direction, values)).any():
            return []
        for outer in condition.behind:
            turns &= self._has_turned_at(outer, direction, values)
        values = values[turns & direction.allows(values)]
        done = {
            value > example
            for value, run in direction.runs.items()
            if condition.has_turned(run.read)
            # At a size of 1, a slice or a broadcast makes most wrong graphs agree.
            and (condition in self._limits or (value > 1 and not run.disagreement))
        }
        nearest = (*values[values > example][:1], *values[values < example][-1:])
        return [int(value) for value in nearest if (value > example) not in done]

    def _cross(self, condition: Condition, direction: Direction) -> None:
        tried, line = set(direction.runs), condition.line
        # Each run mends the prediction, where sizes do not grow in a line.
        for _ in range(3):
            values = [
                value
                for value in self._turns(condition, direction)
                if value not in tried
                and not self._is_kept_out(_by_key(direction.sizes(value)))
            ]
            if not values or condition in self._limits or only_validates(line):
                return
            tried.add(value := values[0])
            sizes = direction.sizes(value)
            if self._probes >= MAX_PROBES or not self._can_afford(direction, value):
                if not condition.is_exporters and not self._runs.trials.is_idle(line):
                    axis, size = next(iter(sizes.items()))
                    detail = f"The model turns near {axis} at {int(size)}"
                    if self._is_ordinary(direction, value):
                        self._runs.trials.skip(_doubt(line, detail))
                    else:
                        # With a margin, since a stride makes the turn hard to predict.
                        beyond = _by_key(direction.sizes(value * 3 // 2))
                        self._limit(condition, beyond, detail, None)
                return
            self._probes += 1
            self._probe(direction, value, condition)
            if not condition.is_exporters and condition not in self._limits:
                # Two sides may meet at the turn, as those of max(n, 100) do.
                self._probe(
                    direction,
                    value + (1 if value > direction.example else -1),
                    condition,
                )

    def _climb(self, condition: Condition, direction: Direction) -> None:
        """Try the sizes behind a stride, which grow in steps and may turn it only now and then."""
        runs, keys, example = self._runs, condition.outcome.keys, direction.example
        sizes = runs.predicted(keys, direction, example + CANDIDATES, condition.seen_at)
        if not sizes or condition.is_exporters or only_validates(condition.line):
            return
        steps = [
            CANDIDATES[numpy.diff(size, prepend=size[0]) != 0]
            for size in sizes.values()
        ]
        stride = min((int(own[1] - own[0]) for own in steps if len(own) > 1), default=1)
        for value in (
            range(example + stride, example + 4 * stride, stride) if stride > 1 else ()
        ):
            has_turned = any(
                condition.has_turned(r.read) for r in direction.runs.values()
            )
            if has_turned or self._probes >= MAX_PROBES or value > 2 * example:
                return
            self._probes += value not in direction.runs
            self._probe(direction, value, condition)

    def _is_ordinary(self, direction: Direction, value: int) -> bool:
        largest = max(direction.sizes(value).values())
        return bool(largest <= ORDINARY_SIZE or value <= 2 * direction.example)

    def _probe(
        self, direction: Direction, value: int, crossed: Condition | None
    ) -> None:
        if not (run := self._runs.step(direction, value)):
            return
        is_ordinary = self._is_ordinary(direction, value)
        if run.disagreement and not is_ordinary and self._holds_both_sides(run):
            # A guard on one of those decisions would keep out sizes that are right.
            return self._go_as_far_as(direction, value, None)
        self._settle(run, is_ordinary=is_ordinary, crossed=crossed)

    def _holds_both_sides(self, run: Run) -> bool:
        """Return whether the graph was right, more than once, across all that the run turns."""
        agreeing = [other.read for other in self._runs.taken if not other.disagreement]
        return all(sum(map(c.has_turned, agreeing)) > 1 for c in self._runs.turned(run))

    def _largest_tensor(self, direction: Direction, value: int) -> float:
        """Estimate its elements, from how each result grew in the runs so far."""
        runs, example = direction.runs, self._runs.watch.elements
        alike = [
            n
            for n in runs
            if n > direction.example and len(runs[n].elements) == len(example)
        ]
        if not (alike and example and direction.example):
            return math.inf
        start, far = numpy.maximum(example, 1.0), max(alike)
        growth = numpy.maximum(runs[far].elements, 1.0) / start
        # A term in the square shows only in part at small sizes, so the power is rounded up.
        powers = numpy.ceil(numpy.log(growth) / math.log(far / direction.example) - 0.2)
        return float((start * (value / direction.example) ** powers).max())

    def _can_afford(self, direction: Direction, value: int) -> bool:
        sizes = direction.sizes(value)
        growth: dict[str, float] = collections.defaultdict(lambda: 1.0)
        for axis, size in sizes.items():
            growth[axis.input] *= size / max(axis.example, 1)
        elements = self._runs.trials.weight_count + sum(a.tensor.numel() for a in sizes)
        most = max(growth.values())
        if self._is_ordinary(direction, value):
            return most <= ORDINARY_SIZE or most * elements <= MAX_WORK
        is_small = (
            max(sizes.values()) <= MAX_SIZE
            or self._largest_tensor(direction, value) <= MAX_ELEMENTS
        )
        return is_small and most * elements <= MAX_WORK

    def _part_equal_axes(self) -> None:
        """Try apart the axes that torch.export gave one name once the model had found
        them equal.
        """
        runs = self._runs
        comparing = {
            condition.line.path
            for condition in runs.watch.conditions
            if condition.line
            and condition.margin
            and len(condition.margin.keys) > 1
            and not only_validates(condition.line)
        }
        axes: dict[Hashable, Axis] = {axis.key: axis for axis in runs.axes.all}
        pairs = [
            (assumed, pair)
            for assumed in runs.conditions
            if assumed.is_exporters and assumed.line and assumed.line.path in comparing
            if len(pair := [axes[key] for key in assumed.outcome.keys]) == 2
            and pair[0].name == pair[1].name
        ]
        for assumed, pair in pairs[:MAX_PROBES]:
            for axis in pair:
                with contextlib.suppress(Disagreement):
                    run = runs.attempt({axis: axis.example + 1})
                    if run and run.disagreement:
                        wrong = run.disagreement.decided_at(assumed.line)
                        self._limit(
                            assumed, run.read, f"It is wrong on {run.label}", wrong
                        )

    def _escapes(self, direction: Direction) -> list[Line | None]:
        """List the lines on which the exporter made a plain number of a size that moves."""
        runs = self._runs
        compared = {
            k
            for c in runs.watch.conditions
            if c.outcome.is_truth
            for k in c.outcome.keys
        }
        return [
            found.line
            for found in self._frozen
            for keys in [runs.watch.keys_of(found.sizes)]
            if not (found.is_truth and compared.intersection(keys))
            if runs.predicted(keys, direction, 0) and not only_validates(found.line)
        ]

    def _follow_numbers(self, direction: Direction) -> None:
        """Try further sizes where one became a plain number, for which one more trial
        proves little.
        """
        runs, lines = self._runs, self._escapes(direction)
        numbers = [
            c
            for c in runs.conditions
            if not (c.outcome.is_truth or only_validates(c.line))
            and runs.predicted(c.outcome.keys, direction, 0, c.seen_at)
        ]
        largest = int(max(direction.sizes(direction.example).values()))
        for size in _FURTHER_SIZES if lines or numbers else ():
            value = direction.example + size - largest
            is_new = size > largest and not self._is_kept_out(
                _by_key(direction.sizes(value))
            )
            if is_new and self._can_afford(direction, value):
                self._go_as_far_as(
                    direction, value, [*lines, *(c.line for c in numbers)][0]
                )
        limited = {limit.line for limit in self._limits.values()}
        for line in (line for line in lines if line not in limited):
            runs.trials.skip(
                _doubt(line, "There a dynamic size becomes a plain number"), line
            )
            runs.trials.doubted += [Decision(line)] if line else []

    def _wrong_at(self, direction: Direction, value: int) -> Disagreement | None:
        try:
            run = self._runs.step(direction, value)
        except Disagreement as wrong:
            return wrong
        return run.disagreement if run else None

    def _go_as_far_as(
        self, direction: Direction, value: int, line: Line | None
    ) -> None:
        """If the graph is wrong there, halve the way back to the last size that is right."""
        if not (wrong := self._wrong_at(direction, value)):
            return
        agreeing = (
            n for n, run in direction.runs.items() if n < value and not run.disagreement
        )
        right, axis = max([direction.example, *agreeing]), own_axis(direction)
        while value - right > 1 and not self._is_ordinary(direction, value):
            middle = (right + value) // 2
            if found := self._wrong_at(direction, middle):
                value, wrong = middle, found
            else:
                right = middle
        if line:
            wrong.decided_at(line)
        if self._is_ordinary(direction, value) or not axis or axis.greatest:
            raise wrong
        within = Formula.apply("le", Formula.size(axis.key), Formula.number(right))
        condition = Condition(within, None, line, True, self._runs.example)
        self._limit(condition, {}, f"It is wrong on {axis} at {value}", wrong)


def _by_key(sizes: Mapping[Axis, Any]) -> dict[Hashable, Any]:
    return {axis.key: size for axis, size in sizes.items()}
