"""What a lowering writes ONNX nodes with, whichever exporter called it."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import onnx_ir as ir
import torch

from onnx_symbolics._core import Line, NodeBuilder, Unsupported, at
from onnx_symbolics._errors import warn

Number = bool | int | float


@dataclass(frozen=True)
class Axis:
    """What is known of one axis of an operand."""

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


class Builder(NodeBuilder):
    """The writer of ONNX nodes that a lowering gets, as `g`."""

    def __init__(self, site: Site, prefix: str) -> None:
        super().__init__(f"{prefix}/{count}" for count in itertools.count())
        self.site = site
        self.nodes: list[ir.Node] = []
        # Set by a lowering whose result may have another rank than torch believes.
        self.rank_varies = False

    def warn(self, message: str) -> None:
        warn(f"{self.site.operator}{at(self.site.line())}: {message}")

    def refuse(self, message: str) -> NoReturn:
        raise Unsupported(f"{self.site.operator}{at(self.site.line())}: {message}")

    def _place(self, node: ir.Node) -> None:
        node.version = self.site.opset
        self.nodes.append(node)

    def op(
        self, op_type: str, *inputs: Operand | ir.Value | None, **attributes: Any
    ) -> ir.Value:
        """Add a node with one output. An operator of another domain is `domain::Name`."""
        domain, _, name = op_type.rpartition("::")
        values = (x.value if isinstance(x, Operand) else x for x in inputs)
        result = super().op(name, *values, **attributes)
        if domain:
            self.nodes[-1].domain, self.nodes[-1].version = domain, 1
        return result

    def several(
        self,
        op_type: str,
        inputs: Sequence[ir.Value | None],
        count: int,
        **attributes: Any,
    ) -> Sequence[ir.Value]:
        """Adds a node whose outputs all have the dtype of its first input."""
        assert inputs[0] is not None
        return self.add(op_type, inputs, attributes, [inputs[0].dtype] * count)

    def cast(
        self, x: Operand | ir.Value | Number, dtype: ir.DataType | torch.dtype
    ) -> ir.Value:
        """Return a value, an operand or a Python number as a value of that dtype."""
        if isinstance(x, Number):
            return self.constant(x, dtype)
        return super().cast(x.value if isinstance(x, Operand) else x, dtype)

    def along(
        self, op_type: str, x: ir.Value, axes: Sequence[int], **attributes: Any
    ) -> ir.Value:
        """Add a reduction, Squeeze or Unsqueeze, in the form of this call's opset."""
        return self.op_with_axes(op_type, x, axes, self.site.opset, **attributes)

    def any(self, x: ir.Value) -> ir.Value:
        found = self.op("NonZero", self.cast(x, torch.bool))
        return self.cast(self.op("Size", found), torch.bool)

    def shape(self, sizes: Sequence[Operand | ir.Value | int]) -> ir.Value:
        """Return sizes, some known only at run time, as one vector."""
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
        """Return 0, 1 and so on up to `count`, as int64."""
        if self.site.opset >= 11:
            return self.count_to(self.cast(count, torch.int64))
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
        """Add an If with several results."""
        blocks = {
            "then_branch": self._block([], then),
            "else_branch": self._block([], otherwise),
        }
        dtypes = [value.dtype for value in blocks["then_branch"].outputs]
        return self.add("If", [condition], blocks, dtypes)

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
        return self.add("Loop", [most, start, *state], {"body": body}, dtypes)


def shaped(value: ir.Value, sizes: Sequence[object] | None) -> ir.Value:
    """Declares what ONNX cannot infer. A size that is no int is unknown."""
    if sizes is not None:
        value.shape = ir.Shape([s if isinstance(s, int) else None for s in sizes])
    return value


def broadcast(shapes: Iterable[Sequence[int | None]]) -> list[int | None]:
    """Return what is known of the shape that these broadcast to."""
    result: list[int | None] = []
    for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        known = {*sizes} - {1, None}
        result.insert(0, known.pop() if known else None if None in sizes else 1)
    return result


def dtype_of_numbers(*numbers: Scalar) -> torch.dtype:
    """Return what a factory makes of these Python numbers when no dtype is given."""
    dtypes = [
        n.dtype if isinstance(n, Operand) else torch.tensor(n).dtype for n in numbers
    ]
    if any(dtype.is_floating_point for dtype in dtypes):
        return torch.get_default_dtype()
    return torch.bool if set(dtypes) == {torch.bool} else torch.int64


def _stand_in(x: Scalar) -> Any:
    """Return something that promotes as `x` does."""
    if isinstance(x, Number):
        return x
    sample = torch.ones([] if x.axes == () or x.is_number else [1], dtype=x.dtype)
    return sample.item() if x.is_number else sample


def result_type(a: Scalar, b: Scalar) -> torch.dtype:
    return torch.result_type(_stand_in(a), _stand_in(b))


def is_empty(x: Operand) -> bool:
    """Return whether it is known to have no elements."""
    return any(axis.size == 0 for axis in x.axes or ())
