"""What a lowering writes ONNX nodes with, whichever exporter called it."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy
import onnx_ir as ir
import torch

from onnx_symbolics._core import ONNX_DTYPES, TORCH_DTYPES, Line, Unsupported, at
from onnx_symbolics._errors import warn

Number = bool | int | float
_PREDICATES = {
    "And",
    "Equal",
    "Greater",
    "GreaterOrEqual",
    "IsInf",
    "IsNaN",
    "Less",
    "LessOrEqual",
    "Not",
    "Or",
    "Xor",
}


@dataclass(frozen=True)
class Axis:
    # None where it is known only at run time.
    size: int | None
    # Its size in the example, where the exporter kept that.
    example: int | None = None
    least: int = 0


@dataclass(frozen=True)
class Operand:
    """A tensor, or a Python number that is known only at run time."""

    value: ir.Value
    dtype: torch.dtype
    # None where even the rank is unknown, as it can be in scripted code.
    axes: tuple[Axis, ...] | None
    is_number: bool = False
    # Whether it is known to hold no negative number, as a size or a count of places.
    is_natural: bool = False


Scalar = Operand | Number


@dataclass(frozen=True)
class Site:
    """The call being lowered."""

    operator: str
    opset: int
    # The result's, except in scripted code, where nothing has worked it out.
    dtype: torch.dtype | None
    line: Callable[[], Line | None]
    # Whether what follows still holds if the result's rank changes at run time.
    rank_is_free: Callable[[], bool]


class Builder:
    def __init__(self, site: Site, prefix: str) -> None:
        self.site = site
        self.nodes: list[ir.Node] = []
        # Set by a lowering whose result may have another rank than torch believes.
        self.rank_varies = False
        self._names = (f"{prefix}/{count}" for count in itertools.count())

    def warn(self, message: str) -> None:
        warn(f"{self.site.operator}{at(self.site.line())}: {message}")

    def refuse(self, message: str) -> NoReturn:
        raise Unsupported(f"{self.site.operator}{at(self.site.line())}: {message}")

    def _value(self, dtype: ir.DataType | None) -> ir.Value:
        kind = ir.TensorType(dtype) if dtype else None
        return ir.Value(name=next(self._names), type=kind)

    def _add(
        self,
        op_type: str,
        inputs: Sequence[ir.Value | None],
        attributes: dict[str, Any],
        dtypes: Sequence[ir.DataType | None],
    ) -> Sequence[ir.Value]:
        outputs = [self._value(dtype) for dtype in dtypes]
        name = f"node_{outputs[0].name}"
        self.nodes.append(
            ir.node(
                op_type,
                inputs,
                attributes,
                outputs=outputs,
                version=self.site.opset,
                name=name,
            )
        )
        return outputs

    def op(self, op_type: str, *inputs: ir.Value, **attributes: Any) -> ir.Value:
        """Adds a node with one output."""
        dtype: ir.DataType | None
        if op_type in _PREDICATES:
            dtype = ir.DataType.BOOL
        elif op_type in ("ArgMax", "ArgMin", "NonZero", "Shape", "Size"):
            dtype = ir.DataType.INT64
        elif "to" in attributes:
            dtype = attributes["to"]
        elif "value" in attributes:
            dtype = attributes["value"].dtype
        else:
            dtype = inputs[op_type == "Where"].dtype
        return self._add(op_type, inputs, attributes, [dtype])[0]

    def several(
        self,
        op_type: str,
        inputs: Sequence[ir.Value | None],
        count: int,
        **attributes: Any,
    ) -> Sequence[ir.Value]:
        """Adds a node whose outputs all have the dtype of its first input."""
        assert inputs[0] is not None
        return self._add(op_type, inputs, attributes, [inputs[0].dtype] * count)

    def literal(self, values: Any, dtype: torch.dtype) -> ir.TensorProtocol:
        """Numbers as an attribute, rounded or wrapped as torch would convert them."""
        exact = torch.from_numpy(numpy.asarray(values)).to(dtype)
        if dtype == torch.bfloat16:
            exact = exact.float()
        return ir.tensor(exact.numpy().astype(ONNX_DTYPES[dtype].numpy()))

    def constant(self, values: Any, dtype: torch.dtype = torch.int64) -> ir.Value:
        return self.op("Constant", value=self.literal(values, dtype))

    def cast(self, x: Operand | ir.Value | Number, dtype: torch.dtype) -> ir.Value:
        """`x` as a value of that dtype, with no Cast where it has it already."""
        if isinstance(x, Number):
            return self.constant(x, dtype)
        value = x.value if isinstance(x, Operand) else x
        if TORCH_DTYPES.get(value.dtype) == dtype:
            return value
        return self.op("Cast", value, to=ONNX_DTYPES[dtype])

    def along(
        self, op_type: str, x: ir.Value, axes: Sequence[int], **attributes: Any
    ) -> ir.Value:
        """An operator whose axes were an attribute once, and are an input now."""
        since = 13 if op_type in ("Squeeze", "Unsqueeze", "ReduceSum") else 18
        if self.site.opset < since:
            return self.op(op_type, x, axes=list(axes), **attributes)
        return self.op(op_type, x, self.constant(axes), **attributes)

    def any(self, x: ir.Value) -> ir.Value:
        found = self.op("NonZero", self.cast(x, torch.bool))
        return self.cast(self.op("Size", found), torch.bool)

    def size(self, x: ir.Value, axis: int) -> ir.Value:
        return self.op("Gather", self.op("Shape", x), self.constant(axis))

    def shape(self, sizes: Sequence[Operand | ir.Value | int]) -> ir.Value:
        """Sizes, some known only at run time, as one vector."""
        if all(isinstance(size, int) for size in sizes):
            return self.constant(sizes)
        one = self.constant([1])
        parts = [
            (
                self.constant([size])
                if isinstance(size, int)
                else self.op("Reshape", self.cast(size, torch.int64), one)
            )
            for size in sizes
        ]
        return self.op("Concat", *parts, axis=0)

    def counting(self, count: Operand | ir.Value | int) -> ir.Value:
        """0, 1, ... up to `count`, as int64."""
        if self.site.opset >= 11:
            end = self.cast(count, torch.int64)
            return self.op("Range", self.constant(0), end, self.constant(1))
        true = self.literal([True], torch.bool)
        places = self.op(
            "NonZero", self.op("ConstantOfShape", self.shape([count]), value=true)
        )
        return self.op("Reshape", places, self.constant([-1]))

    def _block(
        self, inputs: Sequence[ir.Value], body: Callable[[], Sequence[ir.Value]]
    ) -> ir.Graph:
        outer, self.nodes = self.nodes, []
        # A block may not return an outer value as it is.
        outputs = [self.op("Identity", value) for value in body()]
        nodes, self.nodes = self.nodes, outer
        return ir.Graph(inputs, outputs, nodes=nodes, name=next(self._names))

    def branch(
        self,
        condition: ir.Value,
        then: Callable[[], ir.Value],
        otherwise: Callable[[], ir.Value],
    ) -> ir.Value:
        return self.branches(condition, lambda: [then()], lambda: [otherwise()])[0]

    def branches(
        self,
        condition: ir.Value,
        then: Callable[[], Sequence[ir.Value]],
        otherwise: Callable[[], Sequence[ir.Value]],
    ) -> Sequence[ir.Value]:
        """An If with several results."""
        blocks = {
            "then_branch": self._block([], then),
            "else_branch": self._block([], otherwise),
        }
        dtypes = [value.dtype for value in blocks["then_branch"].outputs]
        return self._add("If", [condition], blocks, dtypes)

    def loop(
        self,
        most: ir.Value,
        state: Sequence[ir.Value],
        step: Callable[..., Sequence[ir.Value]],
    ) -> Sequence[ir.Value]:
        """Repeats `step(count, *state)`, which gives whether to go on, then the state.

        Any more values that it gives are stacked, turn by turn.
        """
        dtypes = [value.dtype for value in state]
        count, going = self._value(ir.DataType.INT64), self._value(ir.DataType.BOOL)
        count.shape = going.shape = ir.Shape([])
        carried = [self._value(dtype) for dtype in dtypes]
        body = self._block([count, going, *carried], lambda: step(count, *carried))
        start = self.constant(True, torch.bool)
        dtypes += [value.dtype for value in body.outputs[1 + len(state) :]]
        return self._add("Loop", [most, start, *state], {"body": body}, dtypes)


def shaped(value: ir.Value, sizes: Sequence[object] | None) -> ir.Value:
    """Declares what ONNX cannot infer. A size that is no int is unknown."""
    if sizes is not None:
        value.shape = ir.Shape([s if isinstance(s, int) else None for s in sizes])
    return value


def broadcast(shapes: Iterable[Sequence[int | None]]) -> list[int | None]:
    """What is known of the shape that these broadcast to."""
    result: list[int | None] = []
    for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        known = {*sizes} - {1, None}
        result.insert(0, known.pop() if known else None if None in sizes else 1)
    return result


def dtype_of_numbers(*numbers: Scalar) -> torch.dtype:
    """What a factory makes of these Python numbers when no dtype is given."""
    dtypes = [
        n.dtype if isinstance(n, Operand) else torch.tensor(n).dtype for n in numbers
    ]
    if any(dtype.is_floating_point for dtype in dtypes):
        return torch.get_default_dtype()
    return torch.bool if set(dtypes) == {torch.bool} else torch.int64


def _stand_in(x: Scalar) -> Any:
    """Something that promotes as `x` does."""
    if isinstance(x, Number):
        return x
    sample = torch.ones([] if x.axes == () or x.is_number else [1], dtype=x.dtype)
    return sample.item() if x.is_number else sample


def result_type(a: Scalar, b: Scalar) -> torch.dtype:
    return torch.result_type(_stand_in(a), _stand_in(b))


def is_empty(x: Operand) -> bool:
    """Whether it is known to have no elements."""
    return any(axis.size == 0 for axis in x.axes or ())
