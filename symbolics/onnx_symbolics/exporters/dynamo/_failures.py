"""What torch.export cannot trace, or traces wrongly: where it is, and what to do."""

import contextlib
import operator
import re
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import torch
from torch.fx import Node

from onnx_symbolics._compat import (
    OpOverload,
    patches,
    pytree,
    schema_of,
    stock_dynamo,
    surely,
)
from onnx_symbolics._core import (
    FIX_THE_AXIS,
    Call,
    FixedSize,
    Line,
    NoTranslation,
    Unsupported,
    at,
    current_lines,
    raising_line,
    recorded_line,
    users_line,
)
from onnx_symbolics._errors import causes
from onnx_symbolics.exporters.dynamo._questions import overheard

_aten = torch.ops.aten
_EXPANSIONS = (
    _aten.expand.default,
    _aten.expand_as.default,
    _aten.broadcast_to.default,
)

_OF_AN_ARGUMENT = "takes only a constant where the model gives it a dynamic size"
_OF_A_TENSOR = "fixes a dynamic size of its input"


def decision_by_data(error: Exception) -> NoTranslation | None:
    for cause in causes(error):
        if isinstance(cause, stock_dynamo.DependsOnData | stock_dynamo.NeedsData):
            line = raising_line(traceback.walk_tb(cause.__traceback__))
            return NoTranslation(
                f"A tensor's value decides a branch, a loop or a size{at(line)}, and "
                "the graph cannot hold both sides of that. Use torch.where, "
                "torch.cond or torch.while_loop, or script that part. If the line is a "
                "library's, try dynamo=False, for which some have code of their own. "
                f"torch says: {str(cause).splitlines()[0]}"
            ).decided_at(line, is_by_value=True)
    return None


def empty_example(error: Exception, call: Call) -> NoTranslation | None:
    """Explain a failure that comes from an empty example, by whose sizes torch divides
    to order strides.
    """
    *_, cause = causes(error)
    tensors = filter(torch.is_tensor, pytree.tree_leaves(call.tree))
    shape = next((list(x.shape) for x in tensors if not x.numel()), None)
    # Or it finds that what it assumed of a dynamic size is false of 0.
    is_false = isinstance(cause, AssertionError) and re.match(r"\w+ != \w+", str(cause))
    if shape is None or not (is_false or isinstance(cause, ZeroDivisionError)):
        return None
    return NoTranslation(
        f"torch.export fails on an input of shape {shape}, which has no elements. "
        "Give each dynamic axis a size of 2 or more in the example. The graph can still "
        "take an empty input."
    )


def _shares_elements(view: Node) -> bool:
    """Return whether several of its elements may be one in memory, or some lie in no window."""
    if view.target is _aten.unfold.default:
        return True
    is_expansion = view.target in _EXPANSIONS
    return is_expansion and not surely(
        view.meta["val"].numel() == view.all_input_nodes[0].meta["val"].numel()
    )


def _write_through(view: Node) -> Any:
    """Find a call that writes through the view, or through any view of it."""
    views = [view]
    for made in views:
        for user in made.users:
            if user.target is operator.getitem:
                views.append(user)
            if not isinstance(user.target, OpOverload):
                continue
            if user.kwargs.get("out", user.args[0] if user.args else None) is not made:
                continue
            if schema_of(user.target).is_mutable:
                return user
            if user.target.is_view:
                views.append(user)
    return None


def refuse_writes_that_go_wrong(program: torch.export.ExportedProgram) -> None:
    for view in filter(_shares_elements, program.graph.nodes):
        if write := _write_through(view):
            maker = str(view.target).split(".")[1]
            raise Unsupported(
                f"{schema_of(write.target).name}{at(recorded_line(write.stack_trace))} "
                f"writes through a view that `{maker}` made, which torch.export gets "
                "wrong. Clone the view first, or write to its base."
            )


def select_written_pieces(program: torch.export.ExportedProgram) -> None:
    """Take `unbind`'s pieces one by one where one is written to, or torch fixes every size."""
    found = program.graph.find_nodes(op="call_function", target=_aten.unbind.int)
    for node in filter(_write_through, found):
        x, dim = (*node.args, node.kwargs.get("dim", 0))[:2]
        for piece in list(node.users):
            piece.target, piece.args = _aten.select.int, (x, dim, piece.args[1])
        program.graph.erase_node(node)
        program.graph_module.recompile()


def part_shared_buffers(program: torch.export.ExportedProgram) -> None:
    """Give a copy to each unused name of a buffer that is written to, or torch fails.

    A buffer has several names where layers share the module that holds it.
    """
    names = program.graph_signature.inputs_to_buffers
    nodes = [n for n in program.graph.find_nodes(op="placeholder") if n.name in names]

    def store_of(node: Node) -> Any:
        is_saved = names[node.name] in program.state_dict
        return program.state_dict if is_saved else program.constants

    def may_be_written(node: Node) -> bool:
        # A block under `autocast` or `no_grad` is a graph of its own.
        kinds = (getattr(user.target, "namespace", "") for user in node.users)
        return "higher_order" in kinds or bool(_write_through(node))

    written = {id(store_of(n)[names[n.name]]) for n in nodes if may_be_written(n)}
    for node in nodes:
        store, name = store_of(node), names[node.name]
        if not node.users and id(store[name]) in written:
            store[name] = store[name].clone()


def _symbols_in(args: tuple[Any, ...], of_tensors: bool) -> Iterator[Any]:
    for value in args:
        if type(value) in (torch.SymInt, torch.SymFloat):
            yield value
        elif isinstance(value, list | tuple):
            yield from _symbols_in(tuple(value), of_tensors)
        elif of_tensors and isinstance(value, torch.Tensor):
            yield from _symbols_in(tuple(value.shape), of_tensors)


def _is_free(size: Any) -> bool:
    ranges = map(size.node.shape_env.var_to_range.get, size.node.expr.free_symbols)
    return not all(found and found.is_singleton() for found in ranges)


class FixedSizes:
    """Notes the first line that fixes a dynamic size, to explain the failure that follows."""

    def __init__(self) -> None:
        self._first: tuple[str, Line | None] | None = None
        # This slows each call, so it is only for a second trace after a failure.
        self._of_tensors = False

    def watch(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        given = _symbols_in((*args, *kwargs.values()), self._of_tensors)
        free = [size for size in given if _is_free(size)]
        result = func(*args, **kwargs)
        if not self._first and not all(map(_is_free, free)):
            line = next(iter(current_lines()), None)
            fault = _OF_A_TENSOR if self._of_tensors else _OF_AN_ARGUMENT
            self._first = f"{func.__name__}{at(line)} {fault}", line
        return result

    def _overhear(self, frame: FrameType, sizes: list[int], _: object) -> None:
        line = users_line(frame)
        if sizes and not self._first:
            self._first = (
                f"Python needs a plain number of a dynamic size at {line}",
                line,
            )

    def explained(self, trace: Callable[[], Any]) -> Any:
        try:
            with overheard(self._overhear, patches.SYMINT_INT, patches.SYMINT_INDEX):
                return trace()
        except (ValueError, AssertionError) as error:
            if not re.search("static shape|Expected a constraint on", str(error)):
                raise
            if not self._first:
                self._of_tensors = True
                with contextlib.suppress(ValueError, AssertionError):
                    trace()
            what, line = self._first or ("The model fixes a dynamic size", None)
            raise FixedSize(
                f"{what}. {FIX_THE_AXIS} "
                f"torch says: {str(error).splitlines()[-1].lstrip('- ')}"
            ).decided_at(line) from error
