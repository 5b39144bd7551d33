"""Trials at other sizes, with what the model read in each."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy

from onnx_symbolics._compat import pytree
from onnx_symbolics._core import Call, Formula, Line, Sizes, only_validates
from onnx_symbolics.verification._dynamic_axes import Axes, Axis, Move
from onnx_symbolics.verification._findings import Condition, Disagreement
from onnx_symbolics.verification._generated_inputs import at_sizes
from onnx_symbolics.verification._saved_graph import FrozenSize, SavedGraph
from onnx_symbolics.verification._tracked_sizes import SizeTracker
from onnx_symbolics.verification._trials import Trials

# The values at which a symbol's range and a condition's turn are looked for.
CANDIDATES = numpy.concatenate([numpy.arange(8200), 2 ** numpy.arange(14, 25) + 1])
# Of the decisions that only runs at other sizes reach.
_MOST_HIDDEN = 16
_LEAST_IMAGE, _MOST_COLOURS = 8, 4


@dataclass(frozen=True)
class Run:
    label: str
    sizes: Mapping[Axis, int]
    # The inputs' sizes, and each that the model read.
    read: Mapping[Hashable, int]
    disagreement: Disagreement | None
    # The elements in each result of a torch function, if the run was watched.
    elements: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class Direction:
    """A way to change a symbol, and the runs so far by the symbol's value."""

    axes: Axes
    symbol: str
    move: Move
    runs: dict[int, Run] = field(default_factory=dict)

    @property
    def example(self) -> int:
        return self.axes.symbols[self.symbol]

    def sizes(self, values: Any) -> dict[Axis, Any]:
        return self.axes.sizes(self.move, values - self.example)

    def allows(self, values: Any) -> Any:
        return numpy.logical_and.reduce(
            [
                (size >= max(axis.least, 1)) & (size <= (axis.greatest or numpy.inf))
                for axis, size in self.sizes(values).items()
            ]
        )

    def least(self) -> int:
        return int(CANDIDATES[1:][self.allows(CANDIDATES[1:]).argmax()])


class AxisSweep:
    def __init__(
        self, trials: Trials, axes: Axes, call: Call, saved: SavedGraph
    ) -> None:
        self.trials, self.axes, self._call = trials, axes, call
        self.watch = trials.watch_sizes()
        self.frozen = [found for found in saved.frozen if isinstance(found, FrozenSize)]
        self.example: dict[Hashable, int] = {
            **self.watch.sizes,
            **{axis.key: axis.example for axis in axes.all},
        }
        self.conditions = [
            dataclasses.replace(condition, seen_at=self.example)
            for condition in (*self.watch.conditions, *saved.assumptions)
            if all(key in self.example for key in condition.outcome.keys)
        ]
        self._asked = [k for c in self.watch.conditions for k in c.outcome.keys]
        self._known = {(c.line, c.outcome.op, c.outcome.keys) for c in self.conditions}
        # Those that eager takes.
        self.directions: list[Direction] = []
        self._by_label: dict[str, Run | None] = {}

    @property
    def taken(self) -> list[Run]:
        return [run for run in self._by_label.values() if run]

    def attempt(
        self, sizes: Mapping[Axis, Any], *, least: int = 1, is_watched: bool = True
    ) -> Run | None:
        """Try these sizes.

        Return None if they are outside their ranges, or eager or a guard rejects them.
        Raises a disagreement, unless a condition has turned and may explain it, or the
        input is a sliver.
        """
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
        if label not in self._by_label:
            watch, disagreement = SizeTracker(self.watch.shadowed), None
            call = at_sizes(self._call, sizes)
            try:
                taken = self.trials.attempt(label, call, watch if is_watched else None)
            except Disagreement as found:
                taken, disagreement = True, found
            read = watch.sizes | {axis.key: size for axis, size in sizes.items()}
            run = Run(label, sizes, read, disagreement, watch.elements)
            self._by_label[label] = run if taken else None
            if disagreement and not self.turned(run):
                if line := self._frozen_line(run):
                    disagreement.decided_at(line)
                if not self.sliver_in(sizes):
                    raise disagreement
            if taken and not disagreement:
                self._adopt(watch.conditions, run)
        return self._by_label[label]

    def _frozen_line(self, run: Run) -> Line | None:
        """Find where the exporter made a plain number of a size that this run changes."""
        for found in self.frozen:
            keys = () if only_validates(found.line) else self.watch.keys_of(found.sizes)
            if any(run.read.get(k, self.example[k]) != self.example[k] for k in keys):
                return found.line
        return None

    def sliver_in(self, sizes: Mapping[Axis, int]) -> Axis | None:
        """Return a side of an image, if these sizes only make it thinner than any in use."""
        thin = (
            a for a, size in sizes.items() if size < min(_LEAST_IMAGE, a.example / 2)
        )
        return next(thin, None) if all(map(self._is_a_side, sizes)) else None

    def _is_a_side(self, axis: Axis) -> bool:
        """Return whether it is one of several dynamic sides of an image or a volume."""
        shape = axis.tensor.shape
        dynamic = {a.index for a in self.axes.all if a.input == axis.input}
        if len(shape) in (3, 4):
            # Colours last in a batch, or first in a single image.
            colours = 3 if len(shape) == 4 else 0
            if colours not in dynamic and shape[colours] <= _MOST_COLOURS:
                return axis.index in (1, 2) and dynamic >= {1, 2}
        return axis.index >= 2 and len(dynamic - {0, 1}) > 1

    def _adopt(self, conditions: Sequence[Condition], run: Run) -> None:
        """Take up the decisions that lie behind another's other side."""
        turned = self.turned(run)
        behind = tuple(c for c in turned if c.outcome.is_truth and not c.is_exporters)
        for condition in conditions if behind else ():
            name = condition.line, condition.outcome.op, condition.outcome.keys
            has_room = sum(bool(c.behind) for c in self.conditions) < _MOST_HIDDEN
            if (
                has_room
                and name not in self._known
                and not only_validates(condition.line)
            ):
                self._known.add(name)
                self.conditions.append(
                    dataclasses.replace(condition, seen_at=run.read, behind=behind)
                )

    def step(self, direction: Direction, value: int, least: int = 1) -> Run | None:
        # Watching takes time. Two runs show whether any condition's sizes move.
        is_watched = bool(self.watch.sizes) and (
            len(direction.runs) < 2 or bool(self.predicted(self._asked, direction, 0))
        )
        sizes = direction.sizes(value)
        if run := self.attempt(sizes, least=least, is_watched=is_watched):
            direction.runs[value] = run
        return run

    def read_at(self, sizes: Mapping[Axis, Any]) -> Mapping[Hashable, int]:
        """Run the model alone, for the sizes that it reads."""
        watch = SizeTracker(self.watch.shadowed)
        self.trials.eager(
            at_sizes(self._call, {a: int(n) for a, n in sizes.items()}), watch
        )
        return watch.sizes

    def turned(self, run: Run) -> list[Condition]:
        return [found for found in self.conditions if found.has_turned(run.read)]

    def points(self, key: Hashable, direction: Direction) -> dict[int, int]:
        """Gather the size in each run that read it, by the symbol's value."""
        reads = {n: run.read for n, run in direction.runs.items()}
        reads = {direction.example: self.example, **reads}
        return {value: read[key] for value, read in reads.items() if key in read}

    def predicted(
        self,
        keys: Sequence[Hashable],
        direction: Direction,
        values: Any,
        at: Sizes | None = None,
    ) -> dict[Hashable, Any] | None:
        """Predict these sizes, along the line through the largest run.

        Return None if none moves. One that no run in this direction read stays as it is
        `at`.
        """
        sizes, moves = {}, False
        for key in keys:
            points = self.points(key, direction) or {0: (at or self.example)[key]}
            first, *others = points
            far = max(others, default=first)
            slope = (points[far] - points[first]) / ((far - first) or 1)
            sizes[key] = numpy.floor(points[first] + slope * (values - first) + 0.5)
            moves |= bool(slope)
        return sizes if moves else None


def own_axis(direction: Direction) -> Axis | None:
    """Find an axis whose size is the direction's symbol itself."""
    axes = direction.axes.of(direction.symbol)
    return next((axis for axis in axes if axis.formula.op == "size"), None)


def _line_through(points: dict[int, int], axis: Axis) -> Formula | None:
    """Return the line's formula if three or more points lie exactly on one, as no stride's do."""
    (first, start), *others = points.items()
    slopes = {Fraction(size - start, value - first) for value, size in others}
    if len(slopes) != 1 or len(others) < 2:
        return None
    (slope,) = slopes
    formula, offset = (
        Formula.size(axis.key),
        (start - slope * first) * slope.denominator,
    )
    steps = (
        ("mul", slope.numerator, 1),
        ("add", int(offset), 0),
        ("floordiv", slope.denominator, 1),
    )
    for op, number, idle in steps:
        if number != idle:
            formula = Formula.apply(op, formula, Formula.number(number))
    return formula


def _joined(
    runs: AxisSweep, key: Hashable, lines: dict[Direction, Formula]
) -> Formula | None:
    """Return a size's formula in several axes.

    One more run tells a sum of sizes from a product.
    """
    start, count = runs.example[key], len(lines) - 1
    sizes = {a: n for way in lines for a, n in way.sizes(max(way.runs)).items()}
    known = runs.example | {axis.key: size for axis, size in sizes.items()}
    read = runs.read_at(sizes).get(key)
    guesses = (
        Formula.apply(
            "sub", Formula.fold("add", *lines.values()), Formula.number(start * count)
        ),
        Formula.apply(
            "floordiv",
            Formula.fold("mul", *lines.values()),
            Formula.number(start**count),
        ),
    )
    return next((guess for guess in guesses if guess.at(known) == read), None)


def _of_inputs(runs: AxisSweep, key: Hashable) -> Formula | None:
    reads = [
        read for read in (runs.example, *(r.read for r in runs.taken)) if key in read
    ]
    if len({read[key] for read in reads}) == 1:
        return Formula.number(reads[0][key])
    for axis in runs.axes.all:
        if all(read[key] == read.get(axis.key, axis.example) for read in reads):
            return Formula.size(axis.key)
    lines: dict[Direction, Formula] = {}
    for direction in runs.directions:
        points, own = runs.points(key, direction), own_axis(direction)
        if len(set(points.values())) > 1:
            if not (
                own and key in runs.example and (line := _line_through(points, own))
            ):
                return None
            lines[direction] = line
    return (
        _joined(runs, key, lines)
        if len(lines) > 1
        else next(iter(lines.values()), None)
    )


def guard_formula(runs: AxisSweep, condition: Condition) -> Formula | None:
    """Return a formula that holds while the condition has not turned, or None if the
    runs do not settle it.
    """
    holds = condition.as_first_seen()
    if condition.is_exporters:
        return holds
    found = {key: formula for key in holds.keys if (formula := _of_inputs(runs, key))}
    return holds.with_sizes(found) if len(found) == len(set(holds.keys)) else None
