"""Puts a decision in terms of the inputs' sizes, so that a guard can make it."""

from collections.abc import Hashable
from fractions import Fraction

from onnx_symbolics._core import Formula
from onnx_symbolics.verification._axis_sweep import AxisSweep, Direction
from onnx_symbolics.verification._conditions import Condition
from onnx_symbolics.verification._dynamic_axes import Axis


def own_axis(direction: Direction) -> Axis | None:
    """Find an axis whose size is the direction's symbol itself."""
    axes = direction.axes.of(direction.symbol)
    return next((axis for axis in axes if axis.formula.op == "size"), None)


def _line_through(points: dict[int, int], axis: Axis) -> Formula | None:
    """None unless three or more points lie exactly on one line, as no stride's do."""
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
    """One more run tells a sum of sizes from a product."""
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
    """Give the truth that it has not turned. None if the runs do not settle it."""
    holds = condition.as_first_seen()
    if condition.is_exporters:
        return holds
    found = {key: formula for key in holds.keys if (formula := _of_inputs(runs, key))}
    return holds.with_sizes(found) if len(found) == len(set(holds.keys)) else None
