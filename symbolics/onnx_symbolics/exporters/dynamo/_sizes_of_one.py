"""What torch.export makes of a dynamic size that is 1 in the example, or 0.

It may take the size to be 1 for good, so the model is traced again at larger sizes. Or,
where the axis is broadcast, it takes the size to be that of the axis that it meets, so
the model is traced again with the axis fixed.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from types import FrameType
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch import Tensor
from torch.export import ExportedProgram

from onnx_symbolics._compat import first_symbol_of, patches, pytree
from onnx_symbolics._core import Call, Line, only_validates
from onnx_symbolics.exporters.dynamo import _dynamic_shapes
from onnx_symbolics.exporters.dynamo._assumed_sizes import assumed
from onnx_symbolics.exporters.dynamo._questions import overheard

_Capture = Callable[[Call, Any], ExportedProgram]
# By a tensor's identity.
_Axes = Mapping[int, set[int]]


def _noting(answers: set[object]) -> AbstractContextManager[None]:
    """Collect what the model's own Python learns about a dynamic size."""

    def note(frame: FrameType, _: object, answer: object) -> None:
        line = Line(frame.f_code.co_filename, frame.f_lineno)
        if not only_validates(line):
            answers.add((line, frame.f_lasti, answer))

    truths = patches.SYMBOOL_TRUTH, patches.SYMINT_TRUTH
    return overheard(note, *truths, patches.SYMINT_INT, patches.SYMINT_INDEX)


def _sizes(program: ExportedProgram, call: Call) -> Iterator[tuple[Tensor, int, Any]]:
    """Yield each axis of an input that torch has a symbol for."""
    fakes = {
        n.name: n.meta.get("val") for n in program.graph.find_nodes(op="placeholder")
    }
    inputs = _dynamic_shapes.user_inputs(program)
    for leaf, spec in zip(pytree.tree_leaves(call.tree), inputs, strict=False):
        for axis, size in enumerate(getattr(fakes.get(spec.arg.name), "shape", ())):
            if isinstance(size, torch.SymInt):
                yield leaf, axis, size.node


def _equations(program: ExportedProgram, call: Call) -> list[Any]:
    shapes = next((size.shape_env for *_, size in _sizes(program, call)), None)
    found = (expression for expression, _ in (assumed(shapes) if shapes else ()))
    return [expression for expression in found if isinstance(expression, sympy.Eq)]


def _broken_by(example: Call, program: ExportedProgram, call: Call) -> list[Any]:
    """Return the equations that torch assumed of `call`, and that `example` does not meet."""
    pairs = zip(*map(pytree.tree_leaves, (call.tree, example.tree)), strict=True)
    own = {id(traced): given for traced, given in pairs}
    values = {
        first_symbol_of(size): sympy.Integer(own[id(leaf)].shape[axis])
        for leaf, axis, size in _sizes(program, call)
    }
    return [e for e in _equations(program, call) if e.xreplace(values) is sympy.false]


def _broadcast_axes(program: ExportedProgram, call: Call) -> _Axes:
    symbols = {s for e in _broken_by(call, program, call) for s in e.free_symbols}
    found: dict[int, set[int]] = {}
    for leaf, axis, size in _sizes(program, call):
        if leaf.shape[axis] == 1 and first_symbol_of(size) in symbols:
            found.setdefault(id(leaf), set()).add(axis)
    return found


def _took_a_size_for_one(program: ExportedProgram, call: Call, axes: _Axes) -> bool:
    symbolic = {(id(leaf), axis) for leaf, axis, _ in _sizes(program, call)}
    return any(1 in equation.args for equation in _equations(program, call)) or any(
        leaf.shape[axis] == 1 and (id(leaf), axis) not in symbolic
        for leaf in pytree.tree_leaves(call.tree)
        for axis in axes.get(id(leaf), ())
    )


def _squeezed(program: ExportedProgram) -> list[int]:
    """Return the rank that each squeeze leaves."""
    nodes = (n for n in program.graph.nodes if str(n.target).startswith("aten.squeeze"))
    return [node.meta["val"].dim() for node in nodes]


def _is_empty(call: Call, axes: _Axes) -> bool:
    leaves = pytree.tree_leaves(call.tree)
    return any(not leaf.shape[axis] for leaf in leaves for axis in axes[id(leaf)])


def _larger(call: Call, axes: _Axes) -> Iterator[Call]:
    """Yield the call at larger sizes.

    Sizes that are equal, or sums of others, stay so when all double.
    """
    tensors = list(filter(torch.is_tensor, pytree.tree_leaves(call.tree)))
    batches = {id(x): axes[id(x)] & {0} for x in tensors if x.shape[:1] == (1,)}
    empty = {id(x): {a for a in axes[id(x)] if not x.shape[a]} for x in tensors}
    for chosen in (found for found in (axes, batches, empty) if any(found.values())):

        def doubled(x: Tensor, chosen: _Axes = chosen) -> Tensor:
            own = chosen.get(id(x), ())
            sizes = [
                (2 * n or 2) if axis in own else n for axis, n in enumerate(x.shape)
            ]
            return x.new_empty(sizes) if own else x

        yield call.map(doubled)


def past_sizes_of_one(
    capture: _Capture, model: Any, call: Call, shapes: Any, is_forced: bool
) -> ExportedProgram:
    """Capture the model, again at other sizes if a size of 1 has misled torch.

    With `is_forced`, those are tried even if the example's seem to do.
    """
    axes = _dynamic_shapes.dynamic_axes(model, call, shapes)
    if not any(axes.values()):
        return capture(call, shapes)
    answers: set[object] = set()
    program, failure = None, None
    try:
        with _noting(answers):
            program = capture(call, shapes)
    except Exception as error:
        # The size of 1 may be a result's, such as a count of windows. torch also divides
        # by the sizes of the example, to order a result's strides.
        if "static shape of " not in str(error) and not _is_empty(call, axes):
            raise
        failure = error
    if program and (fixed := _broadcast_axes(program, call)):
        shapes = _dynamic_shapes.with_fixed(model, call, shapes, fixed)
        return past_sizes_of_one(capture, model, call, shapes, is_forced)
    if is_forced or not program or _took_a_size_for_one(program, call, axes):
        for larger in _larger(call, axes):
            again: set[object] = set()
            with suppress(Exception), _noting(again):
                other = capture(larger, shapes)
                # Else the graph would be that of another way through the model.
                is_alike = not program or _squeezed(other) == _squeezed(program)
                if (
                    is_alike
                    and again == answers
                    and not _broken_by(call, other, larger)
                ):
                    other.example_inputs = call.tree
                    return other
    if program is None:
        raise failure or AssertionError
    return program
