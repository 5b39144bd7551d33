"""Casts around each node whose types ONNX does not allow, or ONNX Runtime has no kernel for.

The node computes in the narrowest type that is available and holds every value. Where
only a type that rounds is available, that is a warning.
"""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import onnx
import onnx_ir as ir

from onnx_symbolics._compat.names import runtime
from onnx_symbolics._core._errors import warn

_T = ir.DataType
_NARROW = (_T.INT32, _T.INT64, _T.FLOAT)
_WIDER = {
    _T.BOOL: (_T.UINT8, *_NARROW),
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
_NAMES = {dtype: f"tensor({dtype.name.lower()})" for dtype in _T}
_BY_NAME = {name: dtype for dtype, name in _NAMES.items()}
_LEFT_ALONE = {"Cast", "CastLike", "Identity", "If", "Loop", "Scan", "Shape", "Size"}
Binding = dict[str, ir.DataType]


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
    if any(_NAMES[dtype] not in allowed[name] for name, dtype in bound):
        return False
    kernels = [
        kernel.type_constraints
        for kernel in _kernels(on_gpu).get(op_type, ())
        if kernel.version_range[0] <= schema.since_version <= kernel.version_range[1]
    ]
    # The runtime widens float16 by itself. With no kernel at all, it expands a function.
    widened = tuple((name, _T.FLOAT if t == _T.FLOAT16 else t) for name, t in bound)
    return not kernels or any(
        all(_NAMES[t] in kernel.get(name, [_NAMES[t]]) for name, t in types)
        for kernel in kernels
        for types in (bound, widened)
    )


def _typed(
    formals: Sequence[Any], values: Sequence[ir.Value | None]
) -> Iterator[tuple[int, str, ir.Value]]:
    """Each value with the schema's name for its type. The last formal may repeat."""
    for index, value in enumerate(values):
        if value is not None and formals:
            yield index, formals[min(index, len(formals) - 1)].type_str, value


def _is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.TensorType)


def _stated_dtype(node: ir.Node) -> ir.DataType | None:
    """That of an output whose type is in an attribute."""
    attributes = node.attributes
    for name in ("to", "dtype"):
        if name in attributes and not attributes[name].is_ref():
            return _T(attributes[name].as_int())
    if "value" in attributes and attributes["value"].type == ir.AttributeType.TENSOR:
        return (
            None
            if attributes["value"].is_ref()
            else attributes["value"].as_tensor().dtype
        )
    return None


def _fails_at_run_time(node: ir.Node, bound: Binding) -> bool:
    """A kernel that is listed for the type, and refuses it once it runs."""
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
    for index, kind, value in _typed(schema.inputs, node.inputs):
        if old.get(kind) != new.get(kind):
            cast = _cast(value, new[kind], f"{stem}/in{index}", node)
            node.prepend(cast)
            node.replace_input_with(index, cast.outputs[0])
    for _, kind, value in _typed(schema.outputs, node.outputs):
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
    """Also gives the outputs their dtypes. Returns a change of type that rounds."""
    schema = onnx.defs.get_schema(node.op_type, opset)
    variables = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
    bound: Binding = {
        kind: value.dtype
        for _, kind, value in _typed(schema.inputs, node.inputs)
        if kind in variables and _is_tensor(value) and value.dtype
    }
    if node.op_type not in ("If", "Loop", "Scan"):
        for _, kind, value in _typed(schema.outputs, node.outputs):
            only = variables.get(kind, [kind])
            sole = _BY_NAME.get(only[0]) if len(only) == 1 else None
            dtype = bound.get(kind) or sole or _stated_dtype(node)
            if value.type is None and dtype and "Sequence" not in node.op_type:
                value.meta["inferred_type"] = True
                value.type = ir.TensorType(dtype)

    def runs(types: Binding) -> bool:
        fits = _runs(node.op_type, opset, on_gpu, tuple(types.items()))
        return fits and not _fails_at_run_time(node, types)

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


def cast_around_missing_kernels(model: ir.Model, on_gpu: bool) -> None:
    opset = model.opset_imports.get("", 0)
    nodes = list(model.graph.all_nodes())
    rounded = {
        f"{node.op_type} has no kernel for {change[0].name.lower()}, so it computes in "
        f"{change[1].name.lower()}, which rounds."
        for node in nodes
        if not node.domain and onnx.defs.has(node.op_type, opset)
        if (change := _mend(node, opset, on_gpu))
    }
    for node in nodes:
        for value in node.outputs:
            # The file stays as the exporter wrote it.
            if value.meta.pop("inferred_type", False):
                value.type = None
    for message in sorted(rounded):
        warn(message)
