"""The differences between two opsets that ONNX's schemas state: attributes and types."""

import functools
from collections.abc import Sequence
from typing import Any

import onnx
import onnx_ir as ir

from onnx_symbolics.passes.opsets._step import Result, Step, Stuck

_T = ir.DataType
_INTEGERS = (_T.INT32, _T.INT64, _T.FLOAT)
# The types that hold every value of a type.
_WIDER: dict[ir.DataType | None, tuple[ir.DataType, ...]] = {
    _T.BOOL: _INTEGERS,
    _T.INT8: _INTEGERS,
    _T.UINT8: _INTEGERS,
    _T.INT16: _INTEGERS,
    _T.UINT16: _INTEGERS,
    _T.INT32: (_T.INT64, _T.DOUBLE),
    _T.UINT32: (_T.INT64, _T.DOUBLE),
    _T.FLOAT16: (_T.FLOAT, _T.DOUBLE),
    _T.BFLOAT16: (_T.FLOAT, _T.DOUBLE),
    _T.FLOAT: (_T.DOUBLE,),
}
# A cast around these would change nothing inside them.
_NOT_WIDENED = {"Cast", "Constant", "If", "Loop", "Scan"}
# ONNX's own converter computes these in floats. The kernels pass does too, and warns.
_MAY_ROUND = {(op_type, 9) for op_type in ("Flatten", "Gemm", "MatMul", "PRelu")}


@functools.cache
def schema(op_type: str, opset: int) -> Any:
    """Return an operator's schema, or None if the opset has no such operator."""
    has = onnx.defs.has(op_type, opset)
    return onnx.defs.get_schema(op_type, opset) if has else None


def fits(node: ir.Node, opset: int) -> bool:
    """Return whether the opset has the operator, with these attributes and as many inputs."""
    found = schema(node.op_type, opset)
    if found is None or not found.min_input <= _count(node) <= found.max_input:
        return False
    declared = found.attributes
    required = {name for name in declared if declared[name].required}
    return required <= set(node.attributes) <= set(declared)


def _count(node: ir.Node) -> int:
    given = (index + 1 for index, value in enumerate(node.inputs) if value is not None)
    return max(given, default=0)


def _default(attribute: Any) -> Any:
    if attribute is None or not attribute.default_value.type:
        return None
    return ir.serde.deserialize_attribute(attribute.default_value).value


def _spelled(kind: Any) -> str:
    if isinstance(kind, (ir.SequenceType, ir.OptionalType)):
        outer = "seq" if isinstance(kind, ir.SequenceType) else "optional"
        return f"{outer}({_spelled(kind.elem_type)})"
    return f"tensor({kind.dtype.name.lower()})"


@functools.cache
def _formals(op_type: str, opset: int) -> list[list[tuple[str, set[str]]]]:
    """For the inputs and for the outputs: each one's type variable, and its types."""
    found = schema(op_type, opset)
    allowed = {c.type_param_str: c.allowed_type_strs for c in found.type_constraints}
    return [
        [(f.type_str, set(allowed.get(f.type_str, [f.type_str]))) for f in formals]
        for formals in (found.inputs, found.outputs)
    ]


def _formal(
    formals: Sequence[tuple[str, set[str]]], index: int
) -> tuple[str, set[str]]:
    return formals[min(index, len(formals) - 1)]


def _widened(step: Step, version: int) -> Result:
    """Computes in a wider type where the older schema has lost one."""
    node, changes = step.node, {}
    new, old = _formals(node.op_type, version), _formals(node.op_type, version - 1)
    for side, values in enumerate((node.inputs, node.outputs)):
        for index, value in enumerate(values):
            if value is None or value.type is None:
                continue
            kind, (variable, allowed) = _spelled(value.type), _formal(old[side], index)
            # A type that was never allowed is for the pass that knows the kernels.
            if kind in allowed or variable in changes:
                continue
            if kind not in _formal(new[side], index)[1]:
                continue
            if (node.op_type, version) in _MAY_ROUND and value.dtype == _T.INT64:
                continue
            wider = [
                dtype
                for dtype in _WIDER.get(value.dtype, ())
                if _spelled(ir.TensorType(dtype)) in allowed
            ]
            is_tensor = isinstance(value.type, ir.TensorType)
            if side or not wider or not is_tensor or node.op_type in _NOT_WIDENED:
                raise Stuck(f"it has a value of type {kind}")
            changes[variable] = wider[0]
    if not changes:
        return None
    inputs = [
        (
            step.cast(value, changes[variable])
            if value is not None and (variable := _formal(old[0], index)[0]) in changes
            else value
        )
        for index, value in enumerate(node.inputs)
    ]
    count = len(node.outputs)
    made = step.emit(node.op_type, inputs, dict(node.attributes), count, version - 1)
    return [
        step.cast(value, output.dtype) if output.dtype else value
        for value, output in zip(made, node.outputs, strict=True)
    ]


def conform(step: Step, version: int) -> Result:
    """Fits the node to the schema before `version`, once its rule, if any, has run."""
    node = step.node
    new, old = schema(node.op_type, version), schema(node.op_type, version - 1)
    if old is None:
        raise Stuck("no older opset has that operator")
    declared = old.attributes
    for name in [name for name in node.attributes if name not in declared]:
        if (value := step.pop(name)) != _default(new.attributes.get(name)):
            raise Stuck(f"it has {name}={value!r}")
    node.resize_inputs(_count(node))
    for output in node.outputs[old.max_output :]:
        if output.uses() or output.is_graph_output():
            raise Stuck(f"its output {output.index()} is used")
    node.resize_outputs(min(len(node.outputs), old.max_output))
    if not fits(node, version - 1):
        raise Stuck("the older operator takes other inputs")
    return _widened(step, version)
