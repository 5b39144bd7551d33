"""Casts around each node whose types ONNX does not allow, or ONNX Runtime has no kernel for.

The node computes in the narrowest type that is available and holds every value. Where
only a type that rounds is available, that is a warning.
"""

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import onnx
import onnx_ir as ir

from onnx_symbolics._compat import runtime
from onnx_symbolics._core import Unsupported
from onnx_symbolics._errors import warn
from onnx_symbolics.passes._editing import Edit
from onnx_symbolics.passes._types import TYPE_NAMES, Binding, binding, schema_of, typed

_T = ir.DataType
_NARROW = (_T.INT32, _T.INT64, _T.FLOAT)
_WIDER = {
    _T.BOOL: _NARROW,
    _T.UINT8: _NARROW,
    _T.INT8: _NARROW,
    _T.INT16: _NARROW,
    _T.INT32: (_T.INT64, _T.DOUBLE, _T.FLOAT),
    _T.INT64: (_T.DOUBLE, _T.FLOAT),
    _T.FLOAT16: (_T.FLOAT,),
    _T.BFLOAT16: (_T.FLOAT,),
    _T.DOUBLE: (_T.FLOAT,),
}
_ROUNDING = {
    (_T.INT32, _T.FLOAT),
    (_T.INT64, _T.DOUBLE),
    (_T.INT64, _T.FLOAT),
    (_T.DOUBLE, _T.FLOAT),
}
_LEFT_ALONE = {"Cast", "CastLike", "Identity", "If", "Loop", "Scan", "Shape", "Size"}


@functools.cache
def _kernels(on_gpu: bool) -> Mapping[str, list[Any]]:
    kernels: dict[str, list[Any]] = {}
    for kernel in runtime.all_kernels():
        if not kernel.domain and (on_gpu or kernel.provider == "CPUExecutionProvider"):
            kernels.setdefault(kernel.op_name, []).append(kernel)
    return kernels


@functools.cache
def _runs(
    op_type: str, opset: int, on_gpu: bool, bound: tuple[tuple[str, ir.DataType], ...]
) -> bool:
    schema = onnx.defs.get_schema(op_type, opset)
    allowed = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
    if any(TYPE_NAMES[dtype] not in allowed[name] for name, dtype in bound):
        return False
    kernels = [
        kernel.type_constraints
        for kernel in _kernels(on_gpu).get(op_type, ())
        if kernel.version_range[0] <= schema.since_version <= kernel.version_range[1]
    ]
    # The runtime widens float16 by itself. With no kernel at all, it expands a function.
    widened = tuple((name, _T.FLOAT if t == _T.FLOAT16 else t) for name, t in bound)
    return not kernels or any(
        all(TYPE_NAMES[t] in kernel.get(name, [TYPE_NAMES[t]]) for name, t in types)
        for kernel in kernels
        for types in (bound, widened)
    )


def _fails_at_run_time(node: ir.Node, bound: Binding) -> bool:
    """Return whether its kernel is listed for the type, and refuses it once it runs."""
    if node.op_type in ("GRU", "LSTM"):
        return bound.get("T") == _T.DOUBLE
    reduction = node.attributes.get_string("reduction", "none")
    if not node.op_type.startswith("Scatter") or reduction == "none":
        return False
    if bound.get("T") == _T.BOOL:
        return reduction in ("max", "min")
    return bound.get("T") in (_T.FLOAT16, _T.BFLOAT16)


def _cast(value: ir.Value, dtype: ir.DataType, name: str, like: ir.Node) -> ir.Node:
    output = ir.Value(name=name, type=ir.TensorType(dtype))
    node = ir.node(
        "Cast", [value], {"to": dtype}, outputs=[output], name=f"node_{name}/cast"
    )
    node.metadata_props.update(like.metadata_props)
    return node


def _recast(node: ir.Node, schema: Any, old: Binding, new: Binding) -> None:
    stem = next(output.name for output in node.outputs if output.name)
    for index, kind, value in typed(schema.inputs, node.inputs):
        if old.get(kind) != new.get(kind):
            cast = _cast(value, new[kind], f"{stem}/in{index}", node)
            node.prepend(cast)
            node.replace_input_with(index, cast.outputs[0])
    for _, kind, value in typed(schema.outputs, node.outputs):
        if old.get(kind) != new.get(kind) and value.name:
            name, value.name = value.name, f"{value.name}/wide"
            cast = _cast(value, value.dtype or old[kind], name, node)
            cast.outputs[0].shape = value.shape
            value.replace_all_uses_with(cast.outputs[0], replace_graph_outputs=True)
            cast.replace_input_with(0, value)
            node.append(cast)
            value.type = ir.TensorType(new[kind])


def _mend(
    node: ir.Node, opset: int, on_gpu: bool
) -> tuple[ir.DataType, ir.DataType] | None:
    """Cast around one node if it needs that, and return any change of type that rounds."""
    schema = schema_of(node.op_type, opset)
    bound = binding(node, schema)
    for index, kind, value in typed(schema.inputs, node.inputs):
        if kind == TYPE_NAMES[_T.INT64] and value.dtype == _T.INT32:
            node.replace_input_with(
                index, Edit(node, f"index{index}/").cast(value, _T.INT64)
            )

    def runs(types: Binding) -> bool:
        fits = _runs(node.op_type, opset, on_gpu, tuple(types.items()))
        return fits and not _fails_at_run_time(node, types)

    if opset < 13 and _T.BFLOAT16 in (*bound.values(), node.attributes.get_int("to")):
        raise Unsupported(
            f"Opset {opset} cannot express {node.op_type}, because it has a value of type "
            "tensor(bfloat16). That type needs opset_version=13 or higher."
        )
    if node.op_type in _LEFT_ALONE or "Sequence" in node.op_type or runs(bound):
        return None
    choices = [(dtype, *_WIDER.get(dtype, ())) for dtype in bound.values()]
    for dtypes in itertools.product(*choices):
        if runs(new := dict(zip(bound, dtypes, strict=True))):
            _recast(node, schema, bound, new)
            return next(
                (c for c in zip(bound.values(), dtypes, strict=True) if c in _ROUNDING),
                None,
            )
    return None


def cast_around_missing_kernels(
    nodes: Iterable[ir.Node], opset: int, on_gpu: bool
) -> None:
    """Cast around each node that lacks a kernel, and warn where that rounds."""
    rounded = {
        f"{node.op_type} has no kernel for {change[0].name.lower()}, so it computes in "
        f"{change[1].name.lower()}, which rounds."
        for node in nodes
        if (change := _mend(node, opset, on_gpu))
    }
    for message in sorted(rounded):
        warn(message)
