"""Reads a node of a TorchScript graph as a call of an ATen operator."""

from dataclasses import dataclass
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import (
    OpOverload,
    jit,
    pytree,
    schema_of,
    schemas_of,
    stock_torchscript,
)
from onnx_symbolics.exporters.torchscript._graph import has_schema
from onnx_symbolics.fixes import Axis, Number, Operand, split_arguments

_LARGEST_FOLDED = 4096
_PROMOTED = {"to", "type_as", "add", "sub", "rsub", "mul", "div", "true_divide"}
_KEEP_ELEMENTS = (
    "Cast",
    "Expand",
    "Gather",
    "Reshape",
    "Slice",
    "Squeeze",
    "Unsqueeze",
)


class _Unreadable(Exception):
    pass


def dtype_of(value: Any) -> torch.dtype | None:
    kind = value.type()
    return kind.dtype() if isinstance(kind, jit.TensorType) else None


def sizes_of(value: Any) -> list[int | None] | None:
    kind = value.type()
    return kind.varyingSizes() if isinstance(kind, jit.TensorType) else None


def constant_of(value: Any) -> torch.Tensor | None:
    node = value.node()
    is_tensor = node.kind() == "onnx::Constant" and node.kindOf("value") == "t"
    return node.t("value") if is_tensor else None


def _static_size(value: Any) -> int | None:
    """Return the size that `x.size(axis)` reads, if that axis is static."""
    node = value.node()
    if node.kind() != "onnx::Gather" or node.inputsAt(0).node().kind() != "onnx::Shape":
        return None
    sizes, axis = sizes_of(node.inputsAt(0).node().input()), constant_of(
        node.inputsAt(1)
    )
    if not sizes or axis is None or axis.dim() or not -len(sizes) <= axis < len(sizes):
        return None
    return sizes[int(axis)]


def _is_natural(value: Any, depth: int = 16) -> bool:
    """Return whether it is made of sizes and constants in a way that gives no negative number."""
    if (constant := constant_of(value)) is not None:
        return not constant.is_floating_point() and bool((constant >= 0).all())
    node = value.node()
    kind = node.kind().removeprefix("onnx::")
    if kind in ("Shape", "Size", "NonZero"):
        return True
    sources = list(node.inputs())[: 1 if kind in _KEEP_ELEMENTS else None]
    return (
        depth > 0
        and kind in (*_KEEP_ELEMENTS, "Add", "Concat", "Div", "Mul", "Range")
        and dtype_of(value) == torch.int64
        and all(_is_natural(source, depth - 1) for source in sources)
    )


@dataclass(frozen=True)
class _Example:
    """A tensor as it was traced."""

    dtype: torch.dtype | None
    sizes: list[int | None] | None


def _as_traced(value: Any) -> Any:
    if value.node().kind() == "prim::ListConstruct":
        return [_as_traced(item) for item in value.node().inputs()]
    # A Python number comes back as one, though the graph holds it as a tensor.
    constant = value.toIValue()
    if isinstance(value.type(), jit.TensorType) and not isinstance(
        constant, Number | complex
    ):
        return _Example(dtype_of(value), sizes_of(value))
    return constant


def _takes(schema: Any) -> list[tuple[str, bool]]:
    return [(str(argument.type), argument.kwarg_only) for argument in schema.arguments]


def _overload(node: Any) -> OpOverload | None:
    """Return the operator, or for one that works in place, its twin that does not."""
    schema = jit.parse_schema(node.schema())
    namespace, _, name = schema.name.partition("::")
    ops = getattr(torch.ops, namespace)
    if name.endswith("_") and not name.endswith("__"):
        # Twins need not name their overloads alike.
        twin: Any = getattr(ops, name[:-1], None)
        for overload, other in schemas_of(twin, {}).items():
            if _takes(other) == _takes(schema):
                return getattr(twin, overload or "default")  # type: ignore[no-any-return]
    op = getattr(getattr(ops, name, None), schema.overload_name or "default", None)
    return op if op and len(schema_of(op).arguments) == node.inputsSize() else None


@dataclass(frozen=True)
class OpCall:
    op: OpOverload
    arguments: dict[str, Any]
    # The exporter's value for each Operand among the arguments, in order.
    inputs: list[Any]

    @property
    def operands(self) -> list[Operand]:
        return [x for x in pytree.tree_leaves(self.arguments) if isinstance(x, Operand)]

    @property
    def is_degenerate(self) -> bool:
        """Whether it has an empty operand, or an axis of a scalar.

        Few of stock's symbolics allow for one.
        """
        first = next(iter(self.arguments.values()), None)
        takes_axes = {"dim", "dims", "dim0", "start_dim", "dimension"} & set(
            self.arguments
        )
        if takes_axes and isinstance(first, Operand) and first.axes == ():
            return self.op is not torch.ops.aten.unsqueeze.default
        return any(axis.size == 0 for x in self.operands for axis in x.axes or ())

    def makes_floats_of_integers(self, result: torch.dtype | None) -> bool:
        """Return whether it gives floats for integers.

        Stock's symbolics mostly cast the result, where torch casts first.
        """
        name = self.op.overloadpacket.__name__
        if name in _PROMOTED or name.endswith("_like") or name.startswith("new_"):
            return False
        kinds = [x.dtype.is_floating_point for x in self.operands if not x.is_number]
        return kinds == [False] and result is not None and result.is_floating_point

    @property
    def signature(self) -> str:
        """A text that is equal for calls that lower alike."""
        described = pytree.tree_map_only(
            Operand,
            lambda x: str((x.dtype, x.axes, x.is_number, x.is_natural)),
            self.arguments,
        )
        return repr((self.op, described))

    def with_operands(self, values: list[Any]) -> dict[str, Any]:
        remaining = iter(values)
        filled: dict[str, Any] = pytree.tree_map_only(
            Operand, lambda _: next(remaining), self.arguments
        )
        return filled

    def run(self, values: list[Any]) -> Any:
        args, keywords = split_arguments(self.op, self.with_operands(values))
        if schema_of(self.op).is_mutable and isinstance(args[0], torch.Tensor):
            args[0] = args[0].clone()
        return self.op(*args, **keywords)

    def fold(self) -> torch.Tensor | None:
        """Compute a small result of constants.

        Stock folds those, and its symbolics count on it.
        """
        constants = [
            (
                constant_of(value)
                if (size := _static_size(value)) is None
                else torch.tensor(size)
            )
            for value in self.inputs
        ]
        is_random = torch.Tag.nondeterministic_seeded in self.op.tags
        is_complex = any(operand.dtype.is_complex for operand in self.operands)
        if is_random or is_complex or any(value is None for value in constants):
            return None
        result = self.run(constants)
        if isinstance(result, torch.Tensor) and not result.is_complex():
            return result.contiguous() if result.numel() <= _LARGEST_FOLDED else None
        return None


class TracedNode:
    """What is known of a node before numbers become tensors and example sizes go."""

    def __init__(self, op: OpOverload, node: Any) -> None:
        self.op = op
        self._traced = [_as_traced(value) for value in node.inputs()]

    @classmethod
    def of(cls, node: Any) -> "TracedNode | None":
        if node.kind().startswith(("prim::", "onnx::")) or not has_schema(node):
            return None
        op = _overload(node)
        return cls(op, node) if op and node.outputsSize() else None

    def call(self, values: tuple[Any, ...]) -> OpCall | None:
        """Return the call, given the ONNX values of the node's inputs.

        Return None if a type is unknown.
        """
        inputs: list[Any] = []
        try:
            arguments = {
                argument.name: _read(str(argument.real_type), value, traced, inputs)
                for argument, value, traced in zip(
                    schema_of(self.op).arguments, values, self._traced, strict=True
                )
            }
        except _Unreadable:
            return None
        return OpCall(self.op, arguments, inputs)


def _read(kind: str, value: Any, traced: Any, inputs: list[Any]) -> Any:
    """Return an argument as a lowering takes it.

    What it holds of the graph joins `inputs`.
    """
    if "MemoryFormat" in kind:
        return None if "Optional" in kind else torch.contiguous_format
    if "Device" in kind or "Layout" in kind or stock_torchscript.is_none(value):
        return None
    if "ScalarType" in kind:
        number = _read("int", value, traced, inputs)
        if not isinstance(number, int):
            raise _Unreadable
        return stock_torchscript.JitScalarType(number).dtype()
    if stock_torchscript.is_packed_list(value):
        items = list(value.node().inputs())
        alike = isinstance(traced, list) and len(traced) == len(items)
        pairs = zip(items, traced if alike else [None] * len(items), strict=True)
        return [_read(kind, item, example, inputs) for item, example in pairs]
    is_tensor = "Tensor" in kind
    if isinstance(traced, Number | complex | str):
        return traced
    if isinstance(traced, list) and {*map(type, traced)} == {float}:
        # The graph's constant has rounded them to float32.
        return traced
    if not is_tensor and (constant := constant_of(value)) is not None:
        return constant.tolist()
    if not is_tensor and (size := _static_size(value)) is not None:
        return size
    example = traced if isinstance(traced, _Example) else _Example(None, None)
    dtype, sizes = dtype_of(value) or example.dtype, sizes_of(value)
    if dtype is None:
        raise _Unreadable
    if example.dtype and example.dtype.is_complex and not dtype.is_complex:
        dtype, sizes = example.dtype, sizes and sizes[:-1]
    if sizes is None and example.sizes is not None:
        sizes = [None] * len(example.sizes)
    axes = None
    if sizes is not None:
        alike = example.sizes is not None and len(example.sizes) == len(sizes)
        axes = tuple(
            map(Axis, sizes, example.sizes if alike and example.sizes else sizes)
        )
    inputs.append(value)
    is_natural = dtype == torch.int64 and _is_natural(value)
    return Operand(ir.Value(), dtype, axes, not is_tensor, is_natural)
