"""One operator of a TorchScript export, translated by dynamo.

This is how a rewrite serves both exporters, and how TorchScript gets the operators that
only dynamo has. The operator is exported alone, with each size that is not known left
dynamic, and its nodes are put in the place of the call.
"""

import contextlib
import copy
import dataclasses
import io
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import onnx
import onnx_ir as ir
import torch

from onnx_symbolics._compat import core, example_values_of, pytree, schema_of
from onnx_symbolics._core import Call
from onnx_symbolics._errors import ExportWarning, warn
from onnx_symbolics.exporters._request import Request
from onnx_symbolics.exporters.torchscript._op_calls import OpCall
from onnx_symbolics.fixes import Axis, Fix, Operand
from onnx_symbolics.passes.opsets import set_opset

DYNAMO_OPSET = 18
# For scripted code, which has no example, and for an empty one, which torch divides by.
_ANY_SIZE = 6
_POSITIVE = ("output_size", "kernel_size", "stride", "n", "k", "s")


def _without_symbols(value: ir.Value) -> ir.Shape | None:
    """Return a value's shape without dynamo's symbols, which mean nothing in the larger graph.

    ONNX infers what it can there. It cannot infer the rank of a Loop's result, and
    without one the runtime may crash while it fuses a Transpose into a MatMul.
    """
    node = value.producer()
    if node is None or node.op_type != "Loop" or value.shape is None:
        return None
    return ir.Shape([None] * len(value.shape))


@dataclasses.dataclass(frozen=True)
class Subgraph:
    proto: onnx.GraphProto
    # Each result's dtype and sizes, with None for a size that varies.
    results: list[tuple[torch.dtype, list[int | None]]]
    # Sizes that vary in the model, and that torch had to fix to translate the call.
    fixed_a_size: bool

    def nodes(
        self, prefix: str, inputs: Sequence[ir.Value | None]
    ) -> tuple[list[ir.Node], list[ir.Value]]:
        """Return a copy of the nodes that reads `inputs`, and its results."""
        graph = ir.serde.deserialize_graph(copy.deepcopy(self.proto))
        constants = [
            ir.node("Constant", [], {"value": value.const_value})
            for value in graph.initializers.values()
        ]
        ir.convenience.replace_all_uses_with(
            [*graph.inputs, *graph.initializers.values()],
            [*inputs, *(node.outputs[0] for node in constants)],  # type: ignore[list-item]
            replace_graph_outputs=True,
        )
        blocks = [value for block in graph.subgraphs() for value in block.inputs]
        every = [*constants, *graph.all_nodes()]
        for count, value in enumerate(
            [*blocks, *(v for n in every for v in n.outputs)]
        ):
            value.name = f"{prefix}/{count}" if value.name != "" else ""
            if value not in blocks:
                value.shape = _without_symbols(value)
        for count, node in enumerate(every):
            node.name = f"node_{prefix}/{count}"
            node.metadata_props.clear()
        nodes, outputs = list(graph), list(graph.outputs)
        graph.outputs.clear()
        graph.remove(nodes)
        return [*constants, *nodes], outputs


class _Alone(torch.nn.Module):
    def __init__(self, call: OpCall, dtypes: Sequence[torch.dtype | None]) -> None:
        super().__init__()
        self.call, self.dtypes = call, dtypes

    def forward(self, *tensors: torch.Tensor) -> list[torch.Tensor]:
        whole = {
            id(operand)
            for argument in schema_of(self.call.op).arguments
            if "int" in str(argument.type)
            for operand in pytree.tree_leaves(self.call.arguments[argument.name])
        }
        # A size that was scaled is traced as a float.
        tensors = tuple(
            t.long() if id(operand) in whole else t
            for operand, t in zip(self.call.operands, tensors, strict=True)
        )
        values = [
            (t.tolist() if t.dim() else t.item()) if operand.is_number else t
            for operand, t in zip(self.call.operands, tensors, strict=True)
        ]
        for name, given in self.call.with_operands(values).items():
            for size in pytree.tree_leaves(given):
                if isinstance(size, torch.SymInt) and name in _POSITIVE:
                    core.check(size > 0)
                    if self.call.op.__name__.startswith("fft_"):
                        # The fix holds at any length, but torch orders strides by one.
                        lengths = example_values_of(size.node.shape_env)
                        lengths[size.node.expr] = size.node.expr * 0 + _ANY_SIZE
        results = [
            result if isinstance(result, torch.Tensor) else torch.tensor(result)
            for result in pytree.tree_leaves(self.call.run(values))
        ]
        if len(results) != len(self.dtypes):
            return results
        return [r.to(d or r.dtype) for r, d in zip(results, self.dtypes, strict=True)]


def _example(operand: Operand) -> torch.Tensor:
    if operand.axes is None and not operand.is_number:
        raise ValueError("The rank of an operand is not known.")
    sizes = [
        a.size if a.size is not None else a.example or None for a in operand.axes or ()
    ]
    return torch.empty(
        [_ANY_SIZE if s is None else s for s in sizes], dtype=operand.dtype
    )


def _at_opset(model: ir.Model, opset: int) -> onnx.GraphProto:
    set_opset(model, opset)
    return ir.to_proto(model).graph


def _takes_other_sizes(
    alone: _Alone, examples: Sequence[torch.Tensor], fixed: list[tuple[int, int]]
) -> bool:
    """Return whether the operator runs at other sizes.

    If not, it asks for these itself, as a norm does for its last axis.
    """
    for axes in [fixed, *([axis] for axis in fixed)] if fixed else ():
        shapes = [list(example.shape) for example in examples]
        for index, dim in axes:
            shapes[index][dim] += 1
        pairs = list(zip(examples, shapes, strict=True))
        # A divisor may not be 0, and the first of some offsets has to be.
        for fill in (1, 0):
            with contextlib.suppress(
                RuntimeError, ValueError, IndexError, AssertionError
            ):
                alone(*(x.new_full(shape, fill) for x, shape in pairs))
                return True
    return False


def translate(
    call: OpCall,
    dtypes: Sequence[torch.dtype | None],
    opset: int,
    fixes: tuple[Fix, ...],
) -> Subgraph:
    """Translate one call with dynamo, or raise if it cannot.

    `dtypes` are those that the results were traced with.
    """
    if call.op is torch.ops.aten.view_as_complex.default and (
        axes := call.operands[0].axes
    ):
        # The trace may have lost sight of the one size that the pairs have.
        pairs = dataclasses.replace(call.operands[0], axes=(*axes[:-1], Axis(2)))
        call = dataclasses.replace(call, arguments={"self": pairs})
    examples = tuple(map(_example, call.operands))
    varying = [
        [dim for dim, axis in enumerate(operand.axes or ()) if axis.size is None]
        for operand in call.operands
    ]
    shapes = tuple(dict.fromkeys(dims, torch.export.Dim.AUTO) for dims in varying)
    options = {
        "opset_version": max(opset, DYNAMO_OPSET),
        "dynamic_shapes": (shapes,) if any(varying) else None,
        "verbose": False,
    }
    alone = _Alone(call, dtypes).eval()
    request = Request(alone, Call(examples, {}), True, options, fixes=fixes)
    with contextlib.ExitStack() as scratch:
        caught = scratch.enter_context(
            warnings.catch_warnings(record=True, action="ignore")
        )
        warnings.simplefilter("always", ExportWarning)
        for device in ("cpu", "cuda"):
            # The trace already has its casts.
            scratch.enter_context(torch.autocast(device, enabled=False))
        scratch.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.CRITICAL)
        # torch prints the graph that it could not finish, which is not the user's.
        scratch.enter_context(contextlib.redirect_stderr(io.StringIO()))
        # Only now, since most exports never need dynamo.
        from onnx_symbolics.exporters.dynamo import DYNAMO

        exported = DYNAMO.export(request, scratch)
    for message in dict.fromkeys(str(warning.message) for warning in caught or ()):
        warn(message)
    assert exported.program and exported.program.exported_program
    traced: Any = exported.program.exported_program.graph.output_node().args[0]
    graph = exported.model.graph
    fakes = [node.meta["val"] for node in traced[-len(graph.outputs) :]]
    fixed = [
        (index, dim)
        for index, (value, dims) in enumerate(zip(graph.inputs, varying, strict=True))
        for dim in dims
        if value.shape is not None and isinstance(value.shape[dim], int)
    ]
    return Subgraph(
        _at_opset(exported.model, opset),
        [
            (t.dtype, [s if isinstance(s, int) else None for s in t.shape])
            for t in fakes
        ],
        _takes_other_sizes(alone, examples, fixed),
    )
