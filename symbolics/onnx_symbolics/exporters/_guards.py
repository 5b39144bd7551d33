"""Makes a graph fail at run time on the inputs for which it may be wrong.

ONNX has no assertion, and an index out of range gives zeros in some runtimes. So a guard
reshapes one number to a scalar, or two where its condition is false, which no runtime
can. The smallest output is multiplied by that 1, lest the guard be pruned. Nothing else
in the graph is touched, so no fusion is blocked.
"""

import functools
import itertools
import operator
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._core import TORCH_DTYPES, Line
from onnx_symbolics.exporters._template import PREFIX, Template
from onnx_symbolics.fixes import Builder, Site, Term, computed
from onnx_symbolics.passes import (
    cast_around_missing_kernels,
    remove_if_unread,
    with_types,
)
from onnx_symbolics.verification import Limit

_WRITTEN_IN = 18


class _Guards:
    """Builds the guards apart from the graph, on copies of the values that they read."""

    def __init__(self, graph: ir.Graph, flags: Mapping[Line | None, ir.Value]) -> None:
        self._inputs, self._flags = {value.name: value for value in graph.inputs}, flags
        self.g = Builder(
            Site("guard", _WRITTEN_IN, None, lambda: None, lambda: False), PREFIX
        )
        self.copies: dict[ir.Value, ir.Value] = {}

    def term(self, value: ir.Value, dtype: ir.DataType | None = None) -> Term:
        kind = ir.TensorType(dtype or value.dtype or ir.DataType.FLOAT)
        copy = ir.Value(name=f"input{len(self.copies)}", type=kind, shape=value.shape)
        return Term(self.g, self.copies.setdefault(value, copy))

    def _holds(self, limit: Limit) -> Term:
        if not limit.formula:
            return self.term(self._flags[limit.line], ir.DataType.BOOL)
        keys: tuple[Any, ...] = limit.formula.keys
        sizes: dict[Hashable, Term] = {
            key: self.term(self._inputs[key[0]]).size(key[1])
            for key in dict.fromkeys(keys)
        }
        return computed(self.g, limit.formula, sizes)

    def one_or_failure(self, limit: Limit) -> Term:
        count = 2 - self._holds(limit).to(torch.int64).reshape([1])
        ones = count.op("ConstantOfShape", value=self.g.literal([1], torch.float32))
        one = ones.reshape([])
        self.g.nodes[-1].doc_string = limit.guard
        return one


def _carrier(graph: ir.Graph, elements: Mapping[str, int]) -> ir.Value | None:
    """Choose the output that is cheapest to multiply."""
    outputs = [
        value
        for value in graph.outputs
        if value.producer()
        and isinstance(value.type, ir.TensorType)
        and value.dtype in TORCH_DTYPES
    ]
    # A runtime may skip the work for an output that is empty.
    return min(outputs, key=lambda v: elements.get(str(v.name)) or 2**63, default=None)


def _add(
    model: ir.Model,
    limits: Sequence[Limit],
    flags: Mapping[Line | None, ir.Value],
    output: ir.Value,
) -> None:
    graph, opset = model.graph, model.opset_imports[""]
    guards = _Guards(graph, flags)
    one = functools.reduce(operator.mul, map(guards.one_or_failure, limits))
    given = guards.term(output)
    result = given.op(
        "And" if given.dtype == torch.bool else "Mul", one.to(given.dtype)
    )
    template = Template(
        list(guards.copies.values()), guards.g.nodes, [result.value], _WRITTEN_IN, opset
    )
    nodes, (guarded,) = template.nodes(f"{output.name}/guard", list(guards.copies))
    for node in nodes:
        node.name, node.doc_string = node.doc_string or node.name, None
    # ONNX Runtime starts from the last, so a guard fails before any other node can.
    graph.extend(nodes)
    guarded.name, output.name = output.name, f"{output.name}/unguarded"
    guarded.type, guarded.shape = output.type, output.shape
    for index in itertools.compress(
        itertools.count(), [v is output for v in graph.outputs]
    ):
        graph.outputs[index] = guarded
    with with_types(graph, opset):
        cast_around_missing_kernels(nodes, opset, on_gpu=False)


def add_guards(
    model: ir.Model,
    limits: Sequence[Limit],
    flags: Mapping[Line | None, ir.Value],
    elements: Mapping[str, int],
) -> None:
    """Guard each limit that has a formula or a flag, and take the flags out of the outputs.

    `elements` counts those of each output on the example.
    """
    for flag in flags.values():
        model.graph.outputs.remove(flag)
    possible = {
        limit.guard: limit for limit in limits if limit.formula or limit.line in flags
    }
    if possible and (output := _carrier(model.graph, elements)):
        _add(model, list(possible.values()), flags, output)
    for flag in flags.values():
        remove_if_unread(flag.producer())
