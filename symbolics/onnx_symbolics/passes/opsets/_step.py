"""One node on its way from one opset to the one before, and the means to rewrite it."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import onnx_ir as ir

from onnx_symbolics._core import NodeBuilder
from onnx_symbolics.passes.opsets._static_info import Array, StaticInfo

# The opset that dynamo writes, and that a rule writes its new nodes in.
SOURCE = 18


class Stuck(Exception):
    """The older opset cannot say the same. The text ends "because ..."."""


class Step(NodeBuilder):
    def __init__(self, node: ir.Node, facts: StaticInfo, names: Iterator[str]) -> None:
        super().__init__(names)
        self.node, self._facts = node, facts
        self.made: list[ir.Node] = []
        self._insert: Callable[[ir.Node], None] = node.prepend

    def optional(self, index: int) -> ir.Value | None:
        return self.node.inputs[index] if index < len(self.node.inputs) else None

    def __getitem__(self, index: int) -> ir.Value:
        value = self.optional(index)
        if value is None:
            raise Stuck(f"it lacks input {index}")
        return value

    def get(self, name: str, default: Any = None) -> Any:
        attribute = self.node.attributes.get(name)
        return default if attribute is None else attribute.value

    def pop(self, name: str, default: Any = None) -> Any:
        value = self.get(name, default)
        self.node.attributes.pop(name, None)
        return value

    def set(self, **attributes: Any) -> None:
        for attribute in ir.convenience.convert_attributes(attributes):
            self.node.attributes[attribute.name] = attribute

    def set_inputs(self, *values: ir.Value | None) -> None:
        self.node.resize_inputs(len(values))
        for index, value in enumerate(values):
            self.node.replace_input_with(index, value)

    def known(self, value: ir.Value) -> Array | None:
        return self._facts.constant(value)

    def numbers(self, index: int, what: str) -> list[Any]:
        """Return the numbers of an input that has to be constant.

        An absent input has none.
        """
        if (value := self.optional(index)) is None:
            return []
        if (known := self.known(value)) is None:
            raise Stuck(f"it computes its {what} at run time")
        return list(known.reshape(-1).tolist())

    def dtype(self, index: int = 0) -> ir.DataType:
        if (dtype := self[index].dtype) is None:
            raise Stuck("the type of its input is not known")
        return dtype

    def rank(self) -> int:
        if (shape := self[0].shape) is None:
            raise Stuck("the rank of its input is not known")
        return len(shape)

    def axis(self, axis: int) -> int:
        return axis if axis >= 0 else axis + self.rank()

    def static_size(self, axis: int) -> int | None:
        shape = self[0].shape
        size = None if shape is None else shape[axis]
        return size if isinstance(size, int) else None

    def _place(self, node: ir.Node) -> None:
        node.name = f"node_{node.op_type}_{node.outputs[0].name}"
        if node.op_type != "Constant":
            node.metadata_props.update(self.node.metadata_props)
        self._insert(node)
        self.made.append(node)

    def emit(
        self,
        op_type: str,
        inputs: Sequence[ir.Value | None],
        attributes: dict[str, Any],
        outputs: int = 1,
        version: int = SOURCE,
    ) -> Sequence[ir.Value]:
        """Add a node of opset `version`, and let ONNX infer its types and shapes."""
        results = self.add(op_type, inputs, attributes, [None] * outputs)
        self._facts.versions[self.made[-1]] = version
        self._facts.infer(self.made[-1])
        return results

    def op(self, op_type: str, *inputs: ir.Value | None, **attributes: Any) -> ir.Value:
        return self.emit(op_type, inputs, attributes)[0]

    def folded(self) -> ir.Value | None:
        """Return the node's result as a constant, if it is one."""
        known = self.known(self.node.outputs[0])
        return None if known is None else self.op("Constant", value=ir.tensor(known))

    def block(self, *types: tuple[ir.DataType, list[None]]) -> tuple["Step", ir.Graph]:
        """Return a subgraph with inputs of these types and shapes, and a step that fills it."""
        inputs = [ir.val(next(self._names), dtype, shape) for dtype, shape in types]
        graph = ir.Graph(inputs, [], nodes=[], name=next(self._names))
        inner = copy.copy(self)
        inner._insert = graph.append
        return inner, graph

    def input_size(self, axis: int) -> ir.Value:
        """Return the size of an axis of the first input, as a scalar."""
        if (size := self.static_size(axis)) is not None:
            return self.constant(size)
        axis = axis if self[0].shape is None else self.axis(axis)
        return self.size(self[0], axis)


# A rule changes the node in place and returns None, or returns what replaces its outputs.
Result = ir.Value | Sequence[ir.Value] | None
Rule = Callable[[Step], Result]


class Rules(dict[tuple[str, int], Rule]):
    """The rules, by operator and by the opset that brought the difference which each undoes."""

    def below(self, version: int, *op_types: str) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            self.update({(op_type, version): rule for op_type in op_types})
            return rule

        return register
