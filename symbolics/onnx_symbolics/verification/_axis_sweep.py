"""Trials at other sizes, with what the model read in each."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy

from onnx_symbolics._compat.typed import pytree
from onnx_symbolics._core._call import Call
from onnx_symbolics.verification._conditions import Condition
from onnx_symbolics.verification._dynamic_axes import Axes, Axis, Move
from onnx_symbolics.verification._generated_inputs import at_sizes
from onnx_symbolics.verification._tracked_sizes import SizeTracker
from onnx_symbolics.verification._trials import Disagreement, Trials

# The values at which a symbol's range and a condition's turn are looked for.
CANDIDATES = numpy.concatenate([numpy.arange(8200), 2 ** numpy.arange(14, 25) + 1])
# Past this size a difference across a branch is only a warning, and noise takes minutes.
_FAR = 512


@dataclass(frozen=True)
class Run:
    label: str
    sizes: Mapping[Axis, int]
    # The inputs' sizes, and each that the model read.
    read: Mapping[Hashable, int]
    disagreement: Disagreement | None


@dataclass(frozen=True)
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
        self, trials: Trials, axes: Axes, call: Call, guards: Sequence[Condition]
    ) -> None:
        self.trials, self.axes, self._call = trials, axes, call
        self.watch = trials.watch_sizes(call)
        self.example: dict[Hashable, int] = {
            **self.watch.sizes,
            **{(axis.input, axis.index): axis.example for axis in axes.all},
        }
        self.conditions = [
            condition
            for condition in (*self.watch.conditions, *guards)
            if all(key in self.example for key in condition.outcome.keys)
        ]
        self._asked = [k for c in self.watch.conditions for k in c.outcome.keys]
        # Those that eager takes.
        self.directions: list[Direction] = []
        self._by_label: dict[str, Run | None] = {}

    @property
    def taken(self) -> list[Run]:
        return [run for run in self._by_label.values() if run]

    def attempt(
        self, sizes: Mapping[Axis, Any], *, least: int = 1, is_watched: bool = True
    ) -> Run | None:
        """None if the sizes are outside their ranges, or eager rejects them.

        Raises a disagreement, unless a condition has turned and may explain it.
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
            watch, disagreement = SizeTracker(), None
            call = at_sizes(self._call, sizes)
            given: dict[Hashable, int] = {
                (axis.input, axis.index): size for axis, size in sizes.items()
            }

            def is_across_a_far_branch() -> bool:
                is_far = any(
                    size > max(_FAR, 2 * axis.example) and not axis.greatest
                    for axis, size in sizes.items()
                )
                return is_far and bool(
                    self.turned(Run(label, sizes, {**watch.sizes, **given}, None))
                )

            try:
                watching = watch if is_watched else None
                taken = self.trials.attempt(
                    label, call, watching, is_across_a_far_branch
                )
            except Disagreement as found:
                taken, disagreement = True, found
            run = Run(label, sizes, {**watch.sizes, **given}, disagreement)
            self._by_label[label] = run if taken else None
            if disagreement and not self.turned(run):
                raise disagreement
        return self._by_label[label]

    def step(self, direction: Direction, value: int, least: int = 1) -> Run | None:
        # Watching takes time. Two runs show whether any condition's sizes move.
        is_watched = bool(self.watch.sizes) and (
            len(direction.runs) < 2 or bool(self.predicted(self._asked, direction, 0))
        )
        sizes = direction.sizes(value)
        if run := self.attempt(sizes, least=least, is_watched=is_watched):
            direction.runs[value] = run
        return run

    def has_turned(self, condition: Condition, run: Run) -> bool:
        sizes = {
            key: run.read.get(key, self.example[key]) for key in condition.outcome.keys
        }
        return bool(condition.outcome.at(sizes) != condition.outcome.at(self.example))

    def turned(self, run: Run) -> list[Condition]:
        return [found for found in self.conditions if self.has_turned(found, run)]

    def predicted(
        self, keys: Sequence[Hashable], direction: Direction, values: Any
    ) -> dict[Hashable, Any] | None:
        """These sizes, along the line through the largest run. None if none moves."""
        sizes, moves = {}, False
        for key in keys:
            start, slope = self.example[key], 0.0
            if known := [n for n, run in direction.runs.items() if key in run.read]:
                far = max(known)
                slope = (direction.runs[far].read[key] - start) / (
                    far - direction.example
                )
            sizes[key] = numpy.floor(start + slope * (values - direction.example) + 0.5)
            moves |= bool(slope)
        return sizes if moves else None
