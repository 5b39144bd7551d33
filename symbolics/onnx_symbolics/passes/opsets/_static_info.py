"""What is known of a value before the graph runs: its type, its shape, its numbers."""

import contextlib
from typing import Any

import numpy
import onnx
import onnx_ir as ir
from numpy.typing import NDArray
from onnx.reference import ReferenceEvaluator

Array = NDArray[Any]

# Enough for sizes, axes and windows. Weights are never read.
_MOST_ELEMENTS = 4096
_DEEPEST = 32
_FOLDED = {
    *("Identity", "Cast", "CastLike", "Reshape", "Squeeze", "Unsqueeze", "Transpose"),
    *("Concat", "Slice", "Gather", "Expand", "ConstantOfShape", "Range"),
    *("Add", "Sub", "Mul", "Div", "Mod", "Neg", "Abs", "Max", "Min", "Round"),
    *("Equal", "Less", "Greater", "Not", "And", "Or", "Where"),
    *("BlackmanWindow", "HammingWindow", "HannWindow"),
}


def is_small(value: ir.Value) -> bool:
    shape = value.shape
    if shape is None or not shape.is_static():
        return False
    return int(numpy.prod(shape.numpy())) <= _MOST_ELEMENTS


class StaticInfo:
    """What is known of a graph's values.

    `versions` holds the opset that each node is written in.
    """

    def __init__(self, versions: dict[ir.Node, int]) -> None:
        self.versions = versions
        self._constants: dict[ir.Value, Array | None] = {}

    def constant(self, value: ir.Value, depth: int = 0) -> Array | None:
        if value not in self._constants and depth < _DEEPEST:
            self._constants[value] = self._evaluate(value, depth)
        return self._constants.get(value)

    def _evaluate(self, value: ir.Value, depth: int) -> Array | None:
        if value.is_graph_input():
            return None
        if (tensor := ir.convenience.get_const_tensor(value)) is not None:
            # A weight of a model on the meta device has no numbers.
            with contextlib.suppress(TypeError, RuntimeError):
                return tensor.numpy() if tensor.size <= _MOST_ELEMENTS else None
        node = value.producer()
        if node is None or node not in self.versions:
            return None
        if node.op_type in ("Shape", "Size"):
            return _measured(node)
        if node.op_type not in _FOLDED or not is_small(value):
            return None
        feeds: dict[Any, Array] = {}
        for index, operand in enumerate(node.inputs):
            if operand is None:
                continue
            if node.op_type == "CastLike" and index and operand.dtype:
                feeds[operand.name] = numpy.zeros((), operand.dtype.numpy())
            elif (known := self.constant(operand, depth + 1)) is not None:
                feeds[operand.name] = known
            else:
                return None
        proto, opsets = ir.serde.serialize_node(node), {"": self.versions[node]}
        try:
            results: Any = ReferenceEvaluator(proto, opsets=opsets).run(None, feeds)
        except Exception:
            return None
        return numpy.asarray(results[0])

    def infer_all(self, graph: ir.Graph) -> None:
        for weight in graph.initializers.values():
            if (tensor := weight.const_value) is not None and weight.type is None:
                weight.type = ir.TensorType(tensor.dtype)
                weight.shape = ir.Shape(tensor.shape.numpy())
        for node in graph:
            if node.op_type == "Loop" and node in self.versions:
                _type_the_body(node)
            for attribute in node.attributes.values():
                if attribute.type == ir.AttributeType.GRAPH:
                    self.infer_all(attribute.as_graph())
            if node in self.versions:
                self.infer(node)

    def infer(self, node: ir.Node) -> None:
        """Gives the node's outputs the types and shapes that they lack."""
        if all(v.type is not None and v.shape is not None for v in node.outputs):
            return
        for output, (kind, shape) in zip(node.outputs, self._types(node), strict=False):
            if output.type is None:
                output.type = kind
            if output.shape is None and isinstance(output.type, ir.TensorType):
                output.shape = shape

    def _types(self, node: ir.Node) -> list[tuple[Any, ir.Shape | None]]:
        if node.op_type == "Constant":
            tensor = ir.convenience.get_const_tensor(node.outputs[0])
            if tensor is None:
                return []
            return [(ir.TensorType(tensor.dtype), ir.Shape(tensor.shape.numpy()))]
        if node.op_type == "If":
            results = node.attributes["then_branch"].as_graph().outputs
            return [(value.type, None) for value in results]
        if node.op_type == "Loop":
            results = node.attributes["body"].as_graph().outputs
            return [(value.type, None) for value in results[1:]]
        types, numbers = {}, {}
        for value in node.inputs:
            if value is None:
                continue
            if value.type is None:
                return []
            types[str(value.name)] = ir.serde.serialize_value(value).type
            known = self.constant(value) if value.dtype == ir.DataType.INT64 else None
            if known is not None:
                numbers[str(value.name)] = onnx.numpy_helper.from_array(known)
        schema = onnx.defs.get_schema(node.op_type, self.versions[node])
        try:
            found = onnx.shape_inference.infer_node_outputs(
                schema, ir.serde.serialize_node(node), types, numbers
            )
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            return []
        protos = [found.get(str(v.name), onnx.TypeProto()) for v in node.outputs]
        return [
            (
                ir.serde.deserialize_type_proto_for_type(proto),
                ir.serde.deserialize_type_proto_for_shape(proto),
            )
            for proto in protos
        ]


def _type_the_body(loop: ir.Node) -> None:
    """A carried value keeps its type. Its shape may change."""
    types = [ir.TensorType(ir.DataType.INT64), ir.TensorType(ir.DataType.BOOL)]
    carried = [value.type if value else None for value in loop.inputs[2:]]
    inputs = loop.attributes["body"].as_graph().inputs
    for value, kind in zip(inputs, [*types, *carried], strict=False):
        value.type = value.type or kind


def _measured(node: ir.Node) -> Array | None:
    operand = node.inputs[0]
    if operand is None or operand.shape is None:
        return None
    attributes = node.attributes
    sizes = operand.shape.dims[attributes.get_int("start") : attributes.get_int("end")]
    if not all(isinstance(size, int) for size in sizes):
        return None
    shape = numpy.array(sizes, numpy.int64)
    return shape if node.op_type == "Shape" else numpy.asarray(shape.prod())
