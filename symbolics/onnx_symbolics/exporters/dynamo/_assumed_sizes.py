"""What torch.export assumed of the inputs' sizes, and the graph does not check."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any

import onnx_ir as ir
import sympy  # type: ignore[import-untyped]
import torch

from onnx_symbolics._compat import first_symbol_of, patches
from onnx_symbolics._core import Formula, Line, in_library, recorded_line, users_line
from onnx_symbolics.exporters._request import Request
from onnx_symbolics.exporters.dynamo._dynamic_shapes import is_value, user_inputs
from onnx_symbolics.exporters.dynamo._questions import overheard
from onnx_symbolics.verification import Condition, FrozenSize, FrozenValue

# By the names of sympy's classes, and of those that torch adds.
_OPERATIONS = {
    **{name: name.lower() for name in ("Add", "Mul", "Max", "Min", "Not", "Pow")},
    "And": "both",
    "Or": "either",
    "Equality": "eq",
    "Unequality": "ne",
    "LessThan": "le",
    "StrictLessThan": "lt",
    "GreaterThan": "ge",
    "StrictGreaterThan": "gt",
    "PowByNatural": "pow",
    **dict.fromkeys(["FloorDiv", "CleanDiv"], "floordiv"),
    **dict.fromkeys(["IntTrueDiv", "FloatTrueDiv"], "truediv"),
    **dict.fromkeys(["Mod", "PythonMod"], "mod"),
    "ToFloat": "float",
    "CeilToInt": "ceil",
    "FloorToInt": "floor",
    "TruncToInt": "trunc",
}


def _formula(expression: Any, axes: Mapping[Any, tuple[str, int]]) -> Formula:
    """Turn sympy's expression into a formula.

    Raise KeyError for a size that no input has, or a function that we lack.
    """
    if expression.is_Symbol:
        return Formula.size(axes[expression])
    if expression.is_Number:
        return Formula.number((int if expression.is_Integer else float)(expression))
    operands = [_formula(operand, axes) for operand in expression.args]
    join = Formula.fold if len(operands) > 1 else Formula.apply
    return join(_OPERATIONS[type(expression).__name__], *operands)


def _line(place: Any) -> Line | None:
    frame = place.framework_loc
    is_users = hasattr(frame, "filename") and not in_library(frame.filename)
    return Line(frame.filename, frame.lineno) if is_users else None


def assumed(shapes: Any) -> Iterator[tuple[Any, Line | None]]:
    for guard in shapes.guards:
        yield guard.expr, _line(guard.sloc)
    for symbol, place in shapes.replacements_slocs.items():
        yield sympy.Eq(symbol, shapes.replacements[symbol]), _line(place)
    for symbol, places in shapes.var_to_range_sloc.items():
        # torch keeps a comparison with a number as an end of the size's range.
        bounds = shapes.var_to_range[symbol]
        if (line := _line(places.upper)) and bounds.upper < 2**62:
            yield symbol <= bounds.upper, line
    for check in shapes.deferred_runtime_asserts.get(None, ()):
        frames = (
            f'File "{f.filename}", line {f.lineno}' for f in check.stack.summary()
        )
        yield check.expr, recorded_line("\n".join(frames))


def assumptions_of(program: torch.onnx.ONNXProgram) -> list[Condition]:
    """Return what torch assumed of the sizes, each of which is known by its input's
    name and its axis.
    """
    traced = program.exported_program
    assert traced is not None
    fakes = {node.name: node.meta.get("val") for node in traced.graph.nodes}
    inputs = [fakes[spec.arg.name] for spec in user_inputs(traced) if is_value(spec)]
    axes: dict[Any, tuple[str, int]] = {}
    shapes = None
    for fake, value in zip(inputs, program.model.graph.inputs, strict=False):
        for axis, size in enumerate(getattr(fake, "shape", ())):
            if isinstance(size, torch.SymInt):
                # The symbol that it began as, before torch found it equal to another.
                axes.setdefault(first_symbol_of(size.node), (str(value.name), axis))
                shapes = size.node.shape_env
    found = []
    for expression, line in assumed(shapes) if shapes else ():
        try:
            is_comparison = isinstance(expression, sympy.Rel)
            sides = [_formula(s, axes) for s in expression.args if is_comparison]
            margin = Formula.apply("sub", *sides) if sides else None
            found.append(Condition(_formula(expression, axes), margin, line, True))
        except (KeyError, TypeError):
            continue
    return found


def _fixed(size: torch.SymInt) -> int | None:
    shapes, symbol = size.node.shape_env, size.node.expr
    if (bounds := shapes.bound_sympy(symbol)).is_singleton():
        return int(bounds.lower)
    for check in shapes.deferred_runtime_asserts.get(None, ()):
        claim = check.expr
        if isinstance(claim, sympy.Eq) and claim.lhs == symbol and claim.rhs.is_number:
            return int(claim.rhs)
    return None


def declare_fixed_sizes(program: torch.export.ExportedProgram, graph: ir.Graph) -> None:
    """Declare as fixed each axis that torch has fixed.

    Stock leaves it its name, and drops the check of it.
    """
    inputs = {value.name: value for value in graph.inputs}
    for node in program.graph.find_nodes(op="placeholder"):
        shape = inputs[node.name].shape if node.name in inputs else None
        if shape is None:
            continue
        sizes = list(shape)
        for axis, size in enumerate(getattr(node.meta.get("val"), "shape", ())):
            if isinstance(size, torch.SymInt) and (number := _fixed(size)) is not None:
                sizes[axis] = number
        if sizes != list(shape):
            inputs[node.name].shape = ir.Shape(sizes)


@contextmanager
def frozen_sizes(request: Request) -> Iterator[list[FrozenValue | FrozenSize]]:
    """Yield a list that fills with each place where the model makes a plain number of a
    symbolic size.

    torch then traces again in its strict mode, whose guards the program does not keep.
    """
    found: list[FrozenValue | FrozenSize] = []

    def note(frame: FrameType, sizes: list[int], _: int) -> None:
        line = users_line(frame)
        read = frozenset((None, size) for size in sizes)
        found.append(FrozenSize(line, read, is_truth=False))

    with overheard(
        note,
        patches.SYMINT_INT,
        patches.SYMINT_INDEX,
        fixing=not request.unchecked_numbers,
    ):
        yield found
    found += [FrozenValue(x, False, is_truth=True) for x in request.example_sides or ()]
