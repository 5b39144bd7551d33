"""The example again, at other sizes of each dynamic axis."""

import torch

from onnx_symbolics._compat import pytree
from onnx_symbolics._core import Call
from onnx_symbolics.verification._axis_sweep import AxisSweep, Direction
from onnx_symbolics.verification._branches import Branches
from onnx_symbolics.verification._dynamic_axes import Axes
from onnx_symbolics.verification._findings import Disagreement, Limit
from onnx_symbolics.verification._saved_graph import FrozenSize, SavedGraph
from onnx_symbolics.verification._trials import Trials

# A run that computes more elements takes seconds, so its batch is not doubled.
_HEAVY = 2**27


def _follows_a_later_part(axes: Axes, symbol: str) -> bool:
    names, values = list(axes.symbols), axes.symbols
    later = [s for s in names[names.index(symbol) :] if values[s] < values[symbol]]
    return any(symbol in axes.totals(part) for part in later)


def _try_smaller(runs: AxisSweep, direction: Direction) -> None:
    for value in (direction.example - 1, direction.example // 2):
        runs.step(direction, value)


def _try_near(runs: AxisSweep, direction: Direction) -> None:
    example = direction.example
    larger = [runs.step(direction, example + 1)]
    is_batch = all(axis.index == 0 for axis in direction.sizes(example))
    if not (
        larger[0] and is_batch and example > 1 and sum(runs.watch.elements) > _HEAVY
    ):
        larger.append(runs.step(direction, max(2 * example, example + 2)))
    if any(larger) or not direction.allows(example + 1):
        if not all(larger):
            _try_smaller(runs, direction)
        runs.step(direction, direction.least())
        if runs.axes.is_cache(direction.symbol):
            runs.step(direction, 0, least=0)


def _try_on_the_examples_side(runs: AxisSweep, others: list[Direction]) -> None:
    """Try the other ways to move, one of which may keep the relation that the first way broke."""
    for direction in others:
        run = runs.step(direction, direction.example + 1)
        if run and not runs.turned(run):
            return _try_near(runs, direction)


def _direction_of(runs: AxisSweep, symbol: str) -> Direction | None:
    """Tries the symbol near the example, in the first way that eager takes."""
    directions = [
        Direction(runs.axes, symbol, move) for move in runs.axes.moves(symbol)
    ]
    for index, direction in enumerate(directions):
        _try_near(runs, direction)
        if any(run.disagreement for run in direction.runs.values()):
            _try_on_the_examples_side(runs, directions[index + 1 :])
        if direction.runs:
            return direction
    # The example may be as large as eager takes, as with a table of positions.
    for direction in reversed(directions):
        _try_smaller(runs, direction)
        runs.step(direction, direction.least())
        if direction.runs:
            return direction
    return None


def _try_dropped_inputs(trials: Trials, call: Call, saved: SavedGraph) -> None:
    """Grow each input that the tracer found unused, though Python may have taken its size."""
    frozen = [found for found in saved.frozen if isinstance(found, FrozenSize)]
    for place, axes in saved.dropped_inputs if frozen else ():
        for axis in axes:
            leaves, spec = pytree.tree_flatten(call.tree)
            x = leaves[place]
            leaves[place] = torch.cat(
                [x, x.narrow(axis, 0, min(x.size(axis), 1))], axis
            )
            label = f"axis {axis} at {leaves[place].size(axis)} of an input that the graph lacks"
            try:
                trials.attempt(label, Call(*spec.unflatten(leaves)))
            except Disagreement as wrong:
                wrong.decided_at(frozen[0].line)
                raise


def try_other_sizes(
    trials: Trials, axes: Axes, call: Call, saved: SavedGraph
) -> list[Limit]:
    _try_dropped_inputs(trials, call, saved)
    if not axes.all:
        return []
    runs = AxisSweep(trials, axes, call, saved)
    # A total comes last, and moves by itself only if none of its parts has moved it.
    for symbol in sorted(axes.symbols, key=lambda s: _follows_a_later_part(axes, s)):
        if any(symbol in found.move for found in runs.directions):
            continue
        if direction := _direction_of(runs, symbol):
            runs.directions.append(direction)
    limits = Branches(runs).examine()
    moved = {axis for run in runs.taken for axis in run.sizes}
    if stuck := [str(axis) for axis in axes.all if axis not in moved]:
        trials.skip(
            f"other sizes of {', '.join(stuck)}, as eager took none of those tried; "
            "pass one in more_inputs"
        )
    return limits
