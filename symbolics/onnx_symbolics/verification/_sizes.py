"""The example again, at sizes near its own, and across each branch on a size."""

import collections
import contextlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from onnx_symbolics._call import Call
from onnx_symbolics._source import Line, at, only_validates
from onnx_symbolics.exporters._torch import pytree
from onnx_symbolics.verification._axes import Axes, Axis, Move
from onnx_symbolics.verification._conditions import Condition
from onnx_symbolics.verification._inputs import at_sizes
from onnx_symbolics.verification._size_watch import SizeWatch
from onnx_symbolics.verification._trial import Disagreement, Trials

# Any caller may come to this size, so a graph that is wrong there is refused.
ORDINARY_SIZE = 64
# Past these, a branch is named and not tried: a size, and the model's and the inputs'
# elements times the factor by which the inputs grow.
MAX_SIZE, MAX_WORK = 2100, 2**28
MAX_PROBES = 12
_CANDIDATES = numpy.concatenate([numpy.arange(8200), 2 ** numpy.arange(14, 25) + 1])


@dataclass(frozen=True)
class _Run:
    label: str
    sizes: Mapping[Axis, int]
    # Each size that the model read.
    read: Mapping[Hashable, int]
    disagreement: Disagreement | None


@dataclass(frozen=True)
class _Direction:
    """A move that eager takes, with the runs so far by their number of steps."""

    symbol: str
    move: Move
    runs: dict[int, _Run]


class SizeTrials:
    def __init__(
        self, trials: Trials, axes: Axes, call: Call, guards: Sequence[Condition]
    ) -> None:
        self._trials, self._axes, self._call = trials, axes, call
        self._runs: dict[str, _Run | None] = {}
        self._directions: list[_Direction] = []
        self._named: set[Line | None] = set()
        watch = trials.watch_sizes(call) if axes.all else SizeWatch()
        self._example: dict[Hashable, int] = {
            **watch.sizes,
            **{(axis.input, axis.index): axis.example for axis in axes.all},
        }
        self._conditions = [
            condition
            for condition in (*watch.conditions, *guards)
            if all(key in self._example for key in condition.outcome.keys)
        ]

    def run(self) -> None:
        for symbol in self._axes.symbols:
            if not any(symbol in found.move for found in self._directions):
                self._try_near(symbol)
        for run in filter(None, list(self._runs.values())):
            self._settle(run, is_ordinary=True)
        self._cross_branches()
        self._part_equal_axes()
        runs = list(filter(None, self._runs.values()))
        stuck = [str(a) for a in self._axes.all if all(a not in r.sizes for r in runs)]
        if stuck:
            self._trials.skip(
                f"other sizes of {', '.join(stuck)}, as eager took none of those tried; "
                "pass one in more_inputs"
            )

    def _attempt(self, sizes: Mapping[Axis, Any], *, least: int = 1) -> _Run | None:
        """None if the sizes are outside their ranges, or eager rejects them."""
        sizes = {a: int(n) for a, n in sizes.items() if n != a.example and n == n}
        # A quantized input's axes are those of its integers, which are a copy.
        leaves = set(map(id, pytree.tree_leaves(self._call.tree)))
        if not sizes or not all(
            id(axis.tensor) in leaves
            and max(axis.least, least) <= size <= (axis.greatest or size)
            for axis, size in sizes.items()
        ):
            return None
        label = ", ".join(f"{axis} at {size}" for axis, size in sizes.items())
        if label not in self._runs:
            watch, disagreement = SizeWatch(), None
            call = at_sizes(self._call, sizes)
            try:
                taken = self._trials.attempt(
                    label, call, watch if self._conditions else None
                )
            except Disagreement as found:
                taken, disagreement = True, found
            given = {(axis.input, axis.index): size for axis, size in sizes.items()}
            run = _Run(label, sizes, {**watch.sizes, **given}, disagreement)
            self._runs[label] = run if taken else None
            if disagreement and not self._flipped(run):
                raise disagreement
        return self._runs[label]

    def _try_near(self, symbol: str) -> None:
        example = self._axes.symbols[symbol]
        if any(symbol in self._axes.totals(s) for s in self._later(symbol)):
            # It follows its parts.
            return
        more, double = example + 1, max(2 * example, example + 2)
        for move in self._axes.moves(symbol):
            direction = _Direction(symbol, move, {})
            larger = [self._step(direction, value) for value in (more, double)]
            if not any(larger) and self._has_room(move):
                continue
            if not all(larger):
                for value in (example - 1, example // 2):
                    self._step(direction, value)
            self._step(direction, self._least(direction))
            if self._axes.is_cache(symbol):
                self._step(direction, 0, least=0)
            if direction.runs:
                self._directions.append(direction)
                return
        # The example may be as large as eager takes, like a table of positions.
        for move in reversed(list(self._axes.moves(symbol))[:3]):
            direction = _Direction(symbol, move, {})
            for value in (example - 1, example // 2, self._least(direction)):
                self._step(direction, value)
            if direction.runs:
                self._directions.append(direction)
                return

    def _later(self, symbol: str) -> list[str]:
        """The smaller symbols, which have yet to be moved."""
        values = self._axes.symbols
        names = list(values)
        return [s for s in names[names.index(symbol) :] if values[s] < values[symbol]]

    def _has_room(self, move: Move) -> bool:
        sizes = self._axes.sizes(move, 1)
        return all(size <= (axis.greatest or size) for axis, size in sizes.items())

    def _allowed(self, direction: _Direction, values: Any) -> Any:
        steps = values - self._axes.symbols[direction.symbol]
        sizes = self._axes.sizes(direction.move, steps)
        return numpy.logical_and.reduce(
            [
                (size >= max(axis.least, 1)) & (size <= (axis.greatest or numpy.inf))
                for axis, size in sizes.items()
            ]
        )

    def _least(self, direction: _Direction) -> int:
        values = _CANDIDATES[1:]
        return int(values[self._allowed(direction, values).argmax()])

    def _step(self, direction: _Direction, value: int, least: int = 1) -> _Run | None:
        steps = value - self._axes.symbols[direction.symbol]
        run = self._attempt(self._axes.sizes(direction.move, steps), least=least)
        if run:
            direction.runs[steps] = run
        return run

    def _flipped(self, run: _Run) -> list[Condition]:
        sizes = collections.ChainMap(dict(run.read), self._example)
        return [
            condition
            for condition in self._conditions
            if any(sizes[key] != self._example[key] for key in condition.outcome.keys)
            and condition.outcome.at(sizes) != condition.outcome.at(self._example)
        ]

    def _predicted(
        self, condition: Condition, direction: _Direction, steps: Any
    ) -> dict[Hashable, Any] | None:
        """Its sizes, along the line through the farthest run. None if none moves."""
        sizes, moves = {}, False
        for key in condition.outcome.keys:
            known = [n for n, run in direction.runs.items() if key in run.read]
            far = max(known, default=0)
            slope = far and (direction.runs[far].read[key] - self._example[key]) / far
            sizes[key] = numpy.floor(self._example[key] + slope * steps + 0.5)
            moves |= bool(slope)
        return sizes if moves else None

    def _is_relation(self, condition: Condition) -> bool:
        """Whether it weighs one dynamic size against another."""
        if not condition.margin:
            return False
        start = condition.margin.at(self._example)
        changes = [
            condition.margin.at(sizes) - start
            for direction in self._directions
            if (sizes := self._predicted(condition, direction, ORDINARY_SIZE))
        ]
        return min(changes, default=0) < 0 < max(changes, default=0)

    def _settle(self, run: _Run, *, is_ordinary: bool) -> None:
        """A disagreement across a branch is an error, or a limit of the graph's."""
        if not run.disagreement:
            return
        flipped = self._flipped(run)
        relations = list(filter(self._is_relation, flipped))
        line = next((c.line for c in (*relations, *flipped) if c.line), None)
        is_declared = all(axis.greatest for axis in run.sizes)
        if not relations and (is_ordinary or is_declared):
            if any(not condition.is_guard for condition in flipped):
                run.disagreement.cause = f"The model decides by a size{at(line)}."
            raise run.disagreement
        self._name(line, f"It is wrong on {run.label}")

    def _name(self, line: Line | None, consequence: str) -> None:
        if line not in self._named:
            self._named.add(line)
            self._trials.skip(
                f"the other side of a decision by size{at(line)}, as the graph holds "
                f"only the example's side. {consequence}"
            )

    def _crossings(self, condition: Condition, direction: _Direction) -> Iterator[int]:
        """The nearest value above and below the example at which it should turn."""
        example = self._axes.symbols[direction.symbol]
        if not self._predicted(condition, direction, 0):
            return
        # A model that rejects one more may take multiples alone, as of a patch.
        values = _CANDIDATES * (1 if 1 in direction.runs else max(example // 2, 1))
        sizes = self._predicted(condition, direction, values - example)
        assert sizes
        turned = condition.outcome.at(sizes) != condition.outcome.at(self._example)
        values = values[turned & self._allowed(direction, values)]
        yield from map(
            int, (*values[values > example][:1], *values[values < example][-1:])
        )

    def _distinct_conditions(self) -> list[Condition]:
        """Each layer of a model asks the same again."""
        runs = [self._example, *(r.read for r in self._runs.values() if r)]
        distinct: dict[object, Condition] = {}
        for c in self._conditions:
            sizes = tuple(read.get(key) for read in runs for key in c.outcome.keys)
            margin = c.margin and float(c.margin.at(self._example))
            distinct.setdefault((c.line, c.is_guard, sizes, margin), c)
        return list(distinct.values())

    def _cross_branches(self) -> None:
        probes = 0
        for condition in self._distinct_conditions():
            for direction in self._directions:
                tried: set[int] = set()
                # Each run mends the prediction, where sizes do not grow in a line.
                while len(tried) < 3 and (
                    value := self._next_probe(condition, direction, tried)
                ):
                    tried.add(value)
                    steps = value - self._axes.symbols[direction.symbol]
                    sizes = self._axes.sizes(direction.move, steps)
                    if probes >= MAX_PROBES or not self._can_afford(sizes):
                        axis, size = next(iter(sizes.items()))
                        if not condition.is_guard:
                            turn = f"The model turns near {axis} at {int(size)}"
                            self._name(condition.line, turn)
                        break
                    probes += 1
                    self._probe(direction, value, max(sizes.values()))

    def _probe(self, direction: _Direction, value: int, largest: int) -> None:
        is_ordinary = largest <= ORDINARY_SIZE or (
            value <= 2 * self._axes.symbols[direction.symbol]
        )
        if run := self._step(direction, value):
            self._settle(run, is_ordinary=is_ordinary)

    def _next_probe(
        self, condition: Condition, direction: _Direction, tried: set[int]
    ) -> int | None:
        example = self._axes.symbols[direction.symbol]
        start = condition.outcome.at(self._example)
        sides = {
            steps > 0
            for steps, run in direction.runs.items()
            if condition.outcome.at({**self._example, **run.read}) != start
        }
        values = [
            value
            for value in self._crossings(condition, direction)
            if (value > example) not in sides
            and value not in tried
            and value - example not in direction.runs
        ]
        if not values or condition.line in self._named:
            return None
        return None if only_validates(condition.line) else values[0]

    def _can_afford(self, sizes: Mapping[Axis, Any]) -> bool:
        growth: dict[str, float] = collections.defaultdict(lambda: 1.0)
        for axis, size in sizes.items():
            growth[axis.input] *= size / max(axis.example, 1)
        elements = self._trials.weight_count + sum(a.tensor.numel() for a in sizes)
        most = max(growth.values())
        return most <= 2 or (
            max(sizes.values()) <= MAX_SIZE and most * elements <= MAX_WORK
        )

    def _part_equal_axes(self) -> None:
        """torch.export gives two axes one name once the model has found them equal."""
        comparing = {
            condition.line.path
            for condition in self._conditions
            if not condition.is_guard
            and condition.line
            and condition.margin
            and len(condition.margin.keys) > 1
            and not only_validates(condition.line)
        }
        axes: dict[Hashable, Axis] = {(a.input, a.index): a for a in self._axes.all}
        pairs = [
            (guard.line, pair)
            for guard in self._conditions
            if guard.is_guard and guard.line and guard.line.path in comparing
            if len(pair := [axes[key] for key in guard.outcome.keys]) == 2
            and pair[0].name == pair[1].name
        ]
        for line, pair in pairs[:MAX_PROBES]:
            for axis in pair:
                with contextlib.suppress(Disagreement):
                    run = self._attempt({axis: axis.example + 1})
                    if run and run.disagreement:
                        self._name(line, f"It is wrong on {run.label}")
