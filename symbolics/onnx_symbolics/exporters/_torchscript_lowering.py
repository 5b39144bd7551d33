"""Our lowerings under the TorchScript exporter.

Its passes over ONNX nodes cast operands as they see fit, which would undo a lowering.
So a symbolic leaves a placeholder with the result's type, and `expand` puts the nodes
in its place once the exporter is done.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ShapeInferencePass
from torch import _C
from torch.onnx._internal.torchscript_exporter import symbolic_helper
from torch.onnx._internal.torchscript_exporter._type_utils import JitScalarType
from torch.onnx._internal.torchscript_exporter.registration import registry

from onnx_symbolics._dtypes import ONNX_DTYPES, TORCH_DTYPES
from onnx_symbolics._source import recorded_line
from onnx_symbolics.exporters._jit import all_nodes, has_schema
from onnx_symbolics.exporters._torch import OpOverload, pytree, swapped
from onnx_symbolics.fixes._all import LOWERINGS
from onnx_symbolics.fixes._builder import Axis, Builder, Operand, Site
from onnx_symbolics.passes import _flow

_DOMAIN = "onnx_symbolics"
_LARGEST_FOLDED = 4096
_BY_SCHEMA = {(op._schema.name, op._schema.overload_name): op for op in LOWERINGS}
_NAMES = {name for name, _ in _BY_SCHEMA}


class _UnknownDtype(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class _Pending:
    op: OpOverload
    site: Site
    arguments: dict[str, Any]

    @property
    def operands(self) -> list[Operand]:
        return [x for x in pytree.tree_leaves(self.arguments) if isinstance(x, Operand)]

    def evaluate(self, inputs: list[torch.Tensor | None]) -> torch.Tensor | None:
        """A small result of constants. Stock folds those, and its symbolics count on it."""
        if torch.Tag.nondeterministic_seeded in self.op.tags:
            return None
        if any(value is None for value in inputs):
            return None
        values = iter(inputs)
        arguments = pytree.tree_map_only(
            Operand, lambda _: next(values), self.arguments
        )
        keywords = {a.name for a in self.op._schema.arguments if a.kwarg_only}
        result: torch.Tensor = self.op(
            *(value for name, value in arguments.items() if name not in keywords),
            **{name: arguments[name] for name in keywords},
        )
        small = result.numel() <= _LARGEST_FOLDED
        return (
            result.to(self.site.dtype or result.dtype).contiguous() if small else None
        )

    def lower(self, g: Builder, inputs: list[Any]) -> ir.Value | None:
        values = iter(inputs)

        def attach(operand: Operand) -> Operand:
            value = next(values)
            value.dtype = ONNX_DTYPES[operand.dtype]
            return dataclasses.replace(operand, value=value)

        arguments = pytree.tree_map_only(Operand, attach, self.arguments)
        return LOWERINGS[self.op](g, self.op, arguments)


def _dtype(value: Any) -> torch.dtype | None:
    kind = value.type()
    return kind.dtype() if isinstance(kind, _C.TensorType) else None


def _sizes(value: Any) -> list[int | None] | None:
    kind = value.type()
    return kind.varyingSizes() if isinstance(kind, _C.TensorType) else None


def _constant(value: Any) -> torch.Tensor | None:
    node = value.node()
    return node.t("value") if node.kind() == "onnx::Constant" else None


def _static_size(value: Any) -> int | None:
    """The size that `x.size(axis)` reads, if that axis is static."""
    node = value.node()
    if node.kind() != "onnx::Gather" or node.inputsAt(0).node().kind() != "onnx::Shape":
        return None
    sizes, axis = _sizes(node.inputsAt(0).node().input()), _constant(node.inputsAt(1))
    return sizes[int(axis)] if sizes and axis is not None and not axis.dim() else None


class Lowerings:
    """The lowerings of one export."""

    def __init__(self) -> None:
        self._calls: dict[int, tuple[OpOverload, list[Any]]] = {}
        self._pending: dict[str, _Pending] = {}
        self._placeholders: dict[str, str] = {}

    def note_overloads(self, graph: Any) -> None:
        """Notes each argument's constant, or its sizes in the example, while they last."""
        for node in all_nodes(graph):
            name = node.kind().removesuffix("_")
            if name in _NAMES and has_schema(node):
                overload = _C.parse_schema(node.schema()).overload_name
                if node.kind() == "aten::pow_":
                    overload = f"Tensor_{overload}"
                if op := _BY_SCHEMA.get((name, overload)):
                    known = [
                        (
                            _sizes(v)
                            if isinstance(v.type(), _C.TensorType)
                            else v.toIValue()
                        )
                        for v in node.inputs()
                    ]
                    self._calls[node.output().unique()] = (op, known)

    def _read(self, kind: str, value: Any, example: Any, inputs: list[Any]) -> Any:
        """An argument as a lowering takes it. What it holds of the graph joins `inputs`."""
        if symbolic_helper._is_none(value):
            return None
        if symbolic_helper._is_packed_list(value):
            items = value.node().inputs()
            return [self._read("number", item, None, inputs) for item in items]
        is_tensor = "Tensor" in kind
        if not is_tensor and (constant := _constant(value)) is not None:
            return constant.tolist()
        if not is_tensor and (size := _static_size(value)) is not None:
            return size
        dtype, sizes = _dtype(value), _sizes(value)
        if dtype is None:
            raise _UnknownDtype
        if sizes is not None and (not example or len(example) != len(sizes)):
            example = sizes
        axes = None if sizes is None else tuple(map(Axis, sizes, example))
        inputs.append(value)
        return Operand(ir.Value(), dtype, axes, is_number=not is_tensor)

    def _arguments(self, node: Any, values: tuple[Any, ...], inputs: list[Any]) -> Any:
        op, known = self._calls[node.output().unique()]
        arguments = {}
        for argument, value, constant in zip(
            op._schema.arguments, values, known, strict=True
        ):
            kind = str(argument.real_type)
            if "Device" in kind or "Layout" in kind or "MemoryFormat" in kind:
                constant = None
            elif constant is None or "Tensor" in kind or constant == []:
                constant = self._read(kind, value, constant, inputs)
            if "ScalarType" in kind and constant is not None:
                constant = JitScalarType(constant).dtype()
            arguments[argument.name] = constant
        return op, arguments

    def _symbolic(self, g: Any, values: tuple[Any, ...]) -> Any:
        """A placeholder for the node, or None to leave it to stock."""
        node, inputs = g.original_node, list[Any]()
        if not node.outputsSize() or node.outputsAt(0).unique() not in self._calls:
            return None
        try:
            op, arguments = self._arguments(node, values, inputs)
        except _UnknownDtype:
            return None
        source = node.sourceRange()
        site = Site(
            op._schema.name,
            g.opset,
            _dtype(node.output()),
            lambda: recorded_line(source),
            lambda: True,
        )
        pending, trial = _Pending(op, site, arguments), Builder(site, "trial")
        dtypes = [site.dtype, *(operand.dtype for operand in pending.operands)]
        if any(dtype and dtype.is_complex for dtype in dtypes):
            trial.refuse("complex tensors need dynamo=True.")
        if any(dtype and dtype not in ONNX_DTYPES for dtype in dtypes):
            return None
        if (known := pending.evaluate(list(map(_constant, inputs)))) is not None:
            return g.op("Constant", value_t=known)
        stand_ins = [
            ir.Value(name=f"input{index}", shape=None if s is None else ir.Shape(s))
            for index, s in enumerate(map(_sizes, inputs))
        ]
        result = pending.lower(trial, stand_ins)
        if result is None:
            return None
        if result in stand_ins:
            return inputs[stand_ins.index(result)]
        if result.shape is None:
            graph = ir.Graph(
                stand_ins, [result], nodes=trial.nodes, opset_imports={"": g.opset}
            )
            ShapeInferencePass(strict_mode=False)(ir.Model(graph, ir_version=10))
        # Like calls share a name, so that modules exported as functions stay alike.
        name = self._placeholders.setdefault(
            repr((op, site.dtype, pytree.tree_map(_without_value, arguments))),
            f"{op.overloadpacket.__name__.title()}{len(self._placeholders)}",
        )
        self._pending[name] = pending
        output = g.op(f"{_DOMAIN}::{name}", *inputs)
        kind: Any = _C.TensorType.get().with_dtype(TORCH_DTYPES[result.dtype])
        if result.shape is not None:
            kind = kind.with_sizes(
                [size if isinstance(size, int) else None for size in result.shape]
            )
        return output.setType(kind)

    @contextmanager
    def installed(self) -> Iterator[None]:
        stock_group = registry.get_function_group

        def group(name: str) -> Any:
            stock = stock_group(name)
            if name not in _NAMES:
                return stock
            return SimpleNamespace(get=lambda opset: self._choose(name, stock, opset))

        with swapped(registry, "get_function_group", group):
            yield

    def _choose(self, name: str, group: Any, opset: int) -> Callable[..., Any]:
        own = group._functions._overrides if group else {}
        if usable := [version for version in own if version <= opset]:
            return own[max(usable)]  # type: ignore[no-any-return]
        stock = group and group.get(opset)

        def symbolic(g: Any, *values: Any) -> Any:
            if (output := self._symbolic(g, values)) is not None:
                return output
            if stock is None:
                raise torch.onnx.errors.UnsupportedOperatorError(name, opset, None)
            return stock(g, *values)

        return symbolic

    def expand(self, model: ir.Model) -> None:
        for node in list(_flow.all_nodes(model)):
            if node.domain != _DOMAIN:
                continue
            pending, (output,) = self._pending[node.op_type], node.outputs
            g = Builder(pending.site, str(output.name), quiet=True)
            result = pending.lower(g, list(node.inputs))
            assert result is not None and node.graph is not None
            if not output.is_graph_output():
                output.shape = None
            result.shape = None
            ir.convenience.replace_nodes_and_values(
                node.graph, node, [node], g.nodes, [output], [result]
            )
        for value in model.graph.inputs:
            # An input with no name is called after its first user, as in onnx::Pow_0.
            if not value.is_initializer():
                value.name = re.sub(
                    rf"^{_DOMAIN}(::\D+)\d+", r"onnx\1", str(value.name)
                )
        imports = [function.opset_imports for function in model.functions.values()]
        for opsets in (model.opset_imports, *imports):
            opsets.pop(_DOMAIN, None)
            opsets.setdefault("", model.opset_imports[""])


def _without_value(argument: Any) -> Any:
    if isinstance(argument, Operand):
        return repr((argument.dtype, argument.axes, argument.is_number))
    return argument
