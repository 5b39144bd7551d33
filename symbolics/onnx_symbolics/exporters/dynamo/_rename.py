"""Gives the inputs and outputs of dynamo's graph their names."""

from collections.abc import Iterator, Sequence
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import stock_dynamo
from onnx_symbolics._errors import UsageError
from onnx_symbolics.exporters._io_names import IOPaths, unused_name


def _values(graph: ir.Graph) -> Iterator[ir.Value]:
    for block in (graph, *graph.subgraphs()):
        yield from block.inputs
        yield from block.initializers.values()
        yield from (value for node in block for value in node.outputs)


def _separate_outputs(graph: ir.Graph) -> None:
    """Copy each output that is also an input or another output, since a value has one name."""
    seen = set(graph.inputs)
    for index, value in enumerate(graph.outputs):
        if value in seen:
            name = unused_name(str(value.name), {v.name for v in _values(graph)})
            copy = ir.Value(name=name, type=value.type, shape=value.shape)
            graph.append(ir.node("Identity", [value], outputs=[copy]))
            graph.outputs[index] = copy
        seen.add(value)


def _wanted(
    values: Sequence[ir.Value], places: IOPaths, names: Sequence[str]
) -> dict[ir.Value, str]:
    places.warn_of_doubts(names)
    pairs = zip(values, places.assign(names), strict=False)
    return {value: name for value, name in pairs if name is not None}


def rename(
    model: ir.Model,
    inputs: IOPaths,
    input_names: Sequence[str],
    outputs: IOPaths,
    output_names: Sequence[str],
) -> None:
    graph = model.graph
    if output_names:
        _separate_outputs(graph)
    wanted = _wanted(graph.inputs, inputs, input_names)
    wanted |= _wanted(graph.outputs, outputs, output_names)
    given = list(wanted.values())
    if twice := [name for name in given if given.count(name) > 1]:
        raise UsageError(
            f"input_names and output_names give {twice[0]!r} to two values, and a name "
            "can stand for one only."
        )
    values = list(_values(graph))
    taken = {*given, *(value.name for value in values)}
    for value in values:
        # Such as the result of a layer, which is named linear or relu.
        if value not in wanted and value.name in given:
            value.name = unused_name(value.name, taken)
            taken.add(value.name)
    if input_names:
        stock_dynamo.rename_inputs(model, _names(graph.inputs, wanted))
    if output_names:
        stock_dynamo.rename_outputs(model, _names(graph.outputs, wanted))


def _names(values: Sequence[ir.Value], wanted: dict[ir.Value, str]) -> list[str]:
    return [wanted.get(value, str(value.name)) for value in values]


class _KeywordProgram(torch.onnx.ONNXProgram):
    keywords: list[str]

    def __call__(self, *args: Any, **kwargs: Any) -> Sequence[torch.Tensor]:
        known = dict.fromkeys(name for name in self.keywords if name in kwargs)
        return super().__call__(*args, **(known | kwargs))


def take_keywords_by_name(program: Any, keywords: Sequence[str]) -> None:
    """Have the program match keywords by name, for a graph whose order is not the example's."""
    program.__class__ = _KeywordProgram
    program.keywords = list(keywords)
