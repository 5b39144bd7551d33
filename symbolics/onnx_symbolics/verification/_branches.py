"""Each branch on a dynamic size becomes a trial on its other side, or a warning."""

import collections
import contextlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy

from onnx_symbolics._core._source import Line, at, only_validates
from onnx_symbolics.verification._axis_sweep import (
    CANDIDATES,
    AxisSweep,
    Direction,
    Run,
)
from onnx_symbolics.verification._conditions import Condition
from onnx_symbolics.verification._dynamic_axes import Axis
from onnx_symbolics.verification._saved_graph import FrozenSize
from onnx_symbolics.verification._trials import Disagreement

# Any caller may come to this size, so a graph that is wrong there is refused.
ORDINARY_SIZE = 64
# Past these, a branch is named and not tried: a size, and the model's and the inputs'
# elements times the factor by which the inputs grow.
MAX_SIZE, MAX_WORK = 2100, 2**28
MAX_PROBES = 12


class Branches:
    def __init__(self, runs: AxisSweep, advice: Callable[[str], str]) -> None:
        self._runs, self._advice = runs, advice
        self._named: set[Line | None] = set()
        self._probes = 0

    def examine(self, frozen: Sequence[FrozenSize]) -> None:
        """After the runs near the example."""
        for run in self._runs.taken:
            self._settle(run, is_ordinary=not self._is_taken_by_chance(run))
        for condition in self._distinct_conditions():
            for direction in self._runs.directions:
                self._cross(condition, direction)
                self._climb(condition, direction)
        self._part_equal_axes()
        for direction in self._runs.directions:
            self._name_escapes(frozen, direction)

    def _is_taken_by_chance(self, run: Run) -> bool:
        """A model that takes multiples alone may still take 1, which broadcasts."""
        return all(condition.is_guard for condition in self._runs.turned(run)) and any(
            direction.runs.get(1) is run
            and direction.example + 1 not in direction.runs
            and 2 * direction.example in direction.runs
            for direction in self._runs.directions
        )

    def _name(self, line: Line | None, consequence: str) -> None:
        if line not in self._named:
            self._named.add(line)
            self._runs.trials.skip(
                f"the other side of a decision by size{at(line)}, as the graph may hold "
                f"only the example's side. {consequence}"
            )

    def _is_relation(self, condition: Condition) -> bool:
        """Whether it weighs one dynamic size against another."""
        runs, margin = self._runs, condition.margin
        if not margin:
            return False
        changes = [
            margin.at(sizes) - margin.at(runs.example)
            for way in runs.directions
            if (sizes := runs.predicted(margin.keys, way, way.example + ORDINARY_SIZE))
        ]
        return min(changes, default=0) < 0 < max(changes, default=0)

    def _settle(self, run: Run, *, is_ordinary: bool) -> None:
        """A disagreement across a branch is an error, or a limit of the graph's."""
        if not run.disagreement:
            return
        turned = self._runs.turned(run)
        relations = list(filter(self._is_relation, turned))
        line = next((c.line for c in (*relations, *turned) if c.line), None)
        is_declared = all(axis.greatest for axis in run.sizes)
        if not relations and (is_ordinary or is_declared):
            if any(not condition.is_guard for condition in turned):
                file = run.disagreement.deciding_file = line.path if line else ""
                cause = f"The model decides by a size{at(line)}. {self._advice(file)}"
                run.disagreement.cause = cause.strip()
            raise run.disagreement
        self._name(line, f"It is wrong on {run.label}")

    def _distinct_conditions(self) -> list[Condition]:
        """Each layer of a model asks the same again."""
        example = self._runs.example
        reads = [example, *(run.read for run in self._runs.taken)]
        distinct: dict[object, Condition] = {}
        for c in self._runs.conditions:
            sizes = tuple(read.get(key) for read in reads for key in c.outcome.keys)
            margin = c.margin and float(c.margin.at(example))
            distinct.setdefault((c.line, c.is_guard, sizes, margin), c)
        return list(distinct.values())

    def _turns(self, condition: Condition, direction: Direction) -> list[int]:
        """On each side where it has not turned yet, the nearest value where it should."""
        runs, example, outcome = self._runs, direction.example, condition.outcome
        # A model that rejects one more may take multiples alone, as of a patch.
        stride = 1 if example + 1 in direction.runs else max(example // 2, 1)
        values = CANDIDATES * stride
        if not (sizes := runs.predicted(outcome.keys, direction, values)):
            return []
        values = values[
            (outcome.at(sizes) != outcome.at(runs.example)) & direction.allows(values)
        ]
        done = {
            value > example
            for value, run in direction.runs.items()
            if runs.has_turned(condition, run)
        }
        nearest = (*values[values > example][:1], *values[values < example][-1:])
        return [int(value) for value in nearest if (value > example) not in done]

    def _cross(self, condition: Condition, direction: Direction) -> None:
        tried = set(direction.runs)
        # Each run mends the prediction, where sizes do not grow in a line.
        for _ in range(3):
            values = [v for v in self._turns(condition, direction) if v not in tried]
            line = condition.line
            if not values or (line and line in self._named) or only_validates(line):
                return
            tried.add(value := values[0])
            sizes = direction.sizes(value)
            if self._probes >= MAX_PROBES or not self._can_afford(sizes):
                if not condition.is_guard:
                    axis, size = next(iter(sizes.items()))
                    self._name(line, f"The model turns near {axis} at {int(size)}")
                return
            self._probes += 1
            self._probe(direction, value)
            if not condition.is_guard and line not in self._named:
                # Two sides may meet at the turn, as those of max(n, 100) do.
                self._probe(direction, value + (1 if value > direction.example else -1))

    def _climb(self, condition: Condition, direction: Direction) -> None:
        """Sizes behind a stride grow in steps, and may turn it only now and then."""
        runs, keys, example = self._runs, condition.outcome.keys, direction.example
        sizes = runs.predicted(keys, direction, example + CANDIDATES)
        if not sizes or condition.is_guard or only_validates(condition.line):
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
                runs.has_turned(condition, run) for run in direction.runs.values()
            )
            if has_turned or self._probes >= MAX_PROBES or value > 2 * example:
                return
            self._probes += value not in direction.runs
            self._probe(direction, value)

    def _probe(self, direction: Direction, value: int) -> None:
        largest = max(direction.sizes(value).values())
        is_ordinary = largest <= ORDINARY_SIZE or value <= 2 * direction.example
        if run := self._runs.step(direction, value):
            self._settle(run, is_ordinary=is_ordinary)

    def _can_afford(self, sizes: Mapping[Axis, Any]) -> bool:
        growth: dict[str, float] = collections.defaultdict(lambda: 1.0)
        for axis, size in sizes.items():
            growth[axis.input] *= size / max(axis.example, 1)
        elements = self._runs.trials.weight_count + sum(a.tensor.numel() for a in sizes)
        most = max(growth.values())
        return most <= 2 or (
            max(sizes.values()) <= MAX_SIZE and most * elements <= MAX_WORK
        )

    def _part_equal_axes(self) -> None:
        """torch.export gives two axes one name once the model has found them equal."""
        runs = self._runs
        comparing = {
            condition.line.path
            for condition in runs.watch.conditions
            if condition.line
            and condition.margin
            and len(condition.margin.keys) > 1
            and not only_validates(condition.line)
        }
        axes: dict[Hashable, Axis] = {(a.input, a.index): a for a in runs.axes.all}
        pairs = [
            (guard.line, pair)
            for guard in runs.conditions
            if guard.is_guard and guard.line and guard.line.path in comparing
            if len(pair := [axes[key] for key in guard.outcome.keys]) == 2
            and pair[0].name == pair[1].name
        ]
        for line, pair in pairs[:MAX_PROBES]:
            for axis in pair:
                with contextlib.suppress(Disagreement):
                    run = runs.attempt({axis: axis.example + 1})
                    if run and run.disagreement:
                        self._name(line, f"It is wrong on {run.label}")

    def _name_escapes(self, frozen: Sequence[FrozenSize], direction: Direction) -> None:
        """For a size that became a plain number, whose further use nothing can follow.

        The graph holds near the example, so such a number at most decides a branch.
        """
        runs, lines = self._runs, []
        compared = {
            k for c in runs.watch.conditions if c.margin for k in c.outcome.keys
        }
        for found in frozen:
            keys = runs.watch.keys_of(found.sizes)
            is_followed = found.is_truth and not compared.isdisjoint(keys)
            if not is_followed and runs.predicted(keys, direction, 0):
                lines += [] if only_validates(found.line) else [found.line]
        largest = int(max(direction.sizes(direction.example).values()))
        value = direction.example + ORDINARY_SIZE - largest
        if (
            lines
            and largest < ORDINARY_SIZE
            and self._can_afford(direction.sizes(value))
        ):
            self._probe(direction, value)
        for line in lines:
            self._name(line, "There a dynamic size becomes a plain number")
