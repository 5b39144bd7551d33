"""The dtype of each value, by ONNX's schemas. An exporter declares only some."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import onnx
import onnx_ir as ir

_T = ir.DataType
TYPE_NAMES = {dtype: f"tensor({dtype.name.lower()})" for dtype in _T}
_BY_NAME = {name: dtype for dtype, name in TYPE_NAMES.items()}

# By the schema's name for a type.
Binding = dict[str, ir.DataType]


@functools.cache
def schema_of(op_type: str, opset: int) -> Any:
    """Return an operator's schema in Python's own objects, which are far quicker to
    read than ONNX's.
    """
    found = onnx.defs.get_schema(op_type, opset)
    return SimpleNamespace(
        inputs=[formal.type_str for formal in found.inputs],
        outputs=[formal.type_str for formal in found.outputs],
        types={c.type_param_str: c.allowed_type_strs for c in found.type_constraints},
    )


def typed(
    formals: Sequence[str], values: Sequence[ir.Value | None]
) -> Iterator[tuple[int, str, ir.Value]]:
    """Yield each value with the schema's name for its type. The last formal may repeat."""
    for index, value in enumerate(values):
        if value is not None and formals:
            yield index, formals[min(index, len(formals) - 1)], value


def _is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.TensorType)


def _stated_dtype(node: ir.Node) -> ir.DataType | None:
    """Return the dtype of an output whose type is in an attribute."""
    attributes = node.attributes
    for name in ("to", "dtype"):
        if name in attributes and not attributes[name].is_ref():
            return _T(attributes[name].as_int())
    if "value" in attributes and attributes["value"].type == ir.AttributeType.TENSOR:
        return None if attributes["value"].is_ref() else attributes["value"].value.dtype
    return None


def standard_nodes(graph: ir.Graph, opset: int) -> list[ir.Node]:
    return [
        node
        for node in graph.all_nodes()
        if not node.domain and onnx.defs.has(node.op_type, opset)
    ]


def binding(node: ir.Node, schema: Any) -> Binding:
    return {
        kind: value.dtype
        for _, kind, value in typed(schema.inputs, node.inputs)
        if "(" not in kind and _is_tensor(value) and value.dtype
    }


def result_types(node: ir.Node, schema: Any) -> Iterator[tuple[ir.Value, ir.DataType]]:
    """Yield each output whose dtype follows from the inputs and the attributes."""
    if node.op_type in ("If", "Loop", "Scan") or "Sequence" in node.op_type:
        return
    bound = binding(node, schema)
    for _, kind, value in typed(schema.outputs, node.outputs):
        if not (dtype := bound.get(kind)):
            only = schema.types.get(kind, [kind])
            dtype = _BY_NAME.get(only[0]) if len(only) == 1 else _stated_dtype(node)
        if dtype:
            yield value, dtype


@contextmanager
def with_types(graph: ir.Graph, opset: int) -> Iterator[None]:
    """Give every value its dtype within the block.

    They are taken off again, so that the file stays as the exporter wrote it.
    """
    inferred = []
    for node in standard_nodes(graph, opset):
        for value, dtype in result_types(node, schema_of(node.op_type, opset)):
            if value.type is None:
                value.type = ir.TensorType(dtype)
                inferred.append(value)
    yield
    for value in inferred:
        value.type = None
