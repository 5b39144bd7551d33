"""`torch.cond` and `torch.while_loop`, of which the tracer knows nothing.

Both branches, or one turn of the loop, are traced in line between two markers. Once the
graph is written, the nodes between them move into an If or a Loop.
"""

from collections.abc import Callable, Sequence
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import jit, pytree, unrecorded
from onnx_symbolics._core import ONNX_DTYPES, Unsupported, at, current_lines, nested
from onnx_symbolics.exporters.torchscript._op_calls import sizes_of

_DOMAIN = "onnx_symbolics_control"


def _marker(
    kind: str, inputs: Sequence[Tensor], results: Sequence[Tensor], alike: int = 1
) -> list[Tensor]:
    """Trace a marker node.

    Each result has the sizes on which `alike` of the last inputs agree.
    """
    count, dtypes = len(results), [result.dtype for result in results]
    with unrecorded():
        shapes = [result.shape for result in results]

    class Marker(torch.autograd.Function):
        @staticmethod
        def forward(_: Any, *given: Tensor) -> tuple[Tensor, ...]:
            # The tracer wants to see each result made.
            made = [
                torch.empty(n, dtype=x.dtype, device=x.device)
                for n, x in zip(shapes, results, strict=True)
            ]
            with unrecorded():
                return tuple(map(Tensor.copy_, made, results))

        @staticmethod
        def symbolic(g: Any, *given: Any) -> Any:
            types = [int(ONNX_DTYPES[dtype]) for dtype in dtypes]
            made = g.op(f"{_DOMAIN}::{kind}", *given, types_i=types, outputs=count)
            for index, output in enumerate([made] if count == 1 else made):
                sources = given[-alike * count :][index::count]
                known = [sizes_of(x) or [None] * len(shapes[index]) for x in sources]
                sizes = [
                    s[0] if len(set(s)) == 1 else None
                    for s in zip(*known, strict=False)
                ]
                tensor = jit.TensorType.get().with_dtype(dtypes[index])
                output.setType(tensor.with_sizes(sizes))
            return made

    return list(Marker.apply(*inputs))  # type: ignore[no-untyped-call]


def _tensors(tree: Any) -> list[Tensor]:
    leaves = pytree.tree_leaves(tree)
    return [x if isinstance(x, Tensor) else torch.tensor(x) for x in leaves]


def _truth(condition: Any) -> Tensor:
    return _tensors(condition)[0].reshape([]).bool()


def _on_the_example(what: str, function: Callable[..., Any], operands: Any) -> Any:
    try:
        return function(*operands)
    except (RuntimeError, IndexError) as error:
        raise Unsupported(
            f"{what}{at(next(iter(current_lines()), None))} fails on the example: {error}. "
            "The tracer has to run it. Give an example that it takes, or use dynamo=True."
        ) from error


def cond(condition: Any, then: Any, otherwise: Any, operands: Any) -> Any:
    flag = _truth(condition)
    (flag,) = _marker("Begin", [flag], [flag])
    sides = [
        _on_the_example("A branch of torch.cond", branch, operands)
        for branch in (then, otherwise)
    ]
    first, second = map(_tensors, sides)
    with unrecorded():
        taken = first if flag else second
    results = _marker("If", [flag, *first, *second], taken, alike=2)
    return pytree.tree_structure(sides[0]).unflatten(results)


def while_loop(going: Any, body: Any, carried: Any, more: Any) -> Any:
    start = _tensors(carried)
    with unrecorded():
        last = [x.detach().clone() for x in start]
        while going(*last, *more):
            last = _tensors(body(*last, *more))
    at_first = _truth(going(*start, *more))
    before = _marker("Begin", start, start)
    turn = _on_the_example("The body of torch.while_loop", body, (*before, *more))
    after = _tensors(turn)
    again = _truth(going(*after, *more))
    results = _marker("Loop", [at_first, again, *before, *after], last, alike=2)
    return pytree.tree_structure(turn).unflatten(results)


def _block(
    name: str, between: list[ir.Node], results: Sequence[Any], types: Sequence[Any]
) -> ir.Graph:
    """Make a subgraph of those nodes that serve `results` alone."""
    copies = [
        ir.node("Identity", [result], outputs=[ir.val(f"{name}/{index}", kind)])
        for index, (result, kind) in enumerate(zip(results, types, strict=True))
    ]
    inside, moved = set(copies), []
    for node in reversed(between):
        users = [user for value in node.outputs for user in value.consumers()]
        is_result = any(value.is_graph_output() for value in node.outputs)
        if node.graph and users and not is_result and inside.issuperset(users):
            inside.update(nested(node))
            node.graph.remove(node)
            moved.append(node)
    outputs = [node.outputs[0] for node in copies]
    return ir.Graph([], outputs, nodes=[*reversed(moved), *copies], name=name)


def _build(end: ir.Node) -> None:
    graph, inputs, name = end.graph, list(end.inputs), end.outputs[0].name
    types = list(map(ir.DataType, end.attributes.pop("types").as_ints()))
    count, is_loop = len(types), end.op_type == "Loop"
    begin = inputs[2 if is_loop else 0].producer()  # type: ignore[union-attr]
    assert graph is not None and begin is not None
    nodes = list(graph)
    between = nodes[nodes.index(begin) + 1 : nodes.index(end)]
    start = [None, inputs[0], *begin.inputs] if is_loop else list(begin.inputs)
    if is_loop:
        results = [inputs[1], *inputs[-count:]]
        end.resize_inputs(0)
        body = _block(f"{name}/body", between, results, [ir.DataType.BOOL, *types])
        carried = [ir.val(f"{name}/carried{n}", kind) for n, kind in enumerate(types)]
        ir.convenience.replace_all_uses_with(begin.outputs, carried)
        turn = ir.val(f"{name}/turn", ir.DataType.INT64, [])
        body.inputs.extend(
            [turn, ir.val(f"{name}/going", ir.DataType.BOOL, []), *carried]
        )
        end.attributes.add(ir.AttrGraph("body", body))
    else:
        sides = {"then_branch": inputs[1 : count + 1], "else_branch": inputs[-count:]}
        # Each side's values stay in use until its turn, lest the other take them.
        for side, results in reversed(sides.items()):
            end.resize_inputs(len(end.inputs) - count)
            outer = [node for node in between if node.graph is graph]
            end.attributes.add(
                ir.AttrGraph(side, _block(f"{name}/{side}", outer, results, types))
            )
    end.domain = ""
    end.resize_inputs(len(start))
    for index, value in enumerate(start):
        end.replace_input_with(index, value)
    graph.remove(begin, safe=True)


def build_control_flow(model: ir.Model) -> None:
    if model.opset_imports.pop(_DOMAIN, None) is None:
        return
    # In order, so that one inside another is built first.
    for node in list(model.graph.all_nodes()):
        if node.domain == _DOMAIN and node.op_type != "Begin":
            _build(node)
