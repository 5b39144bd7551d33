"""A lowering's values with Python's operators, so that a long formula reads as one."""

from collections.abc import Callable, Sequence
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._core import TORCH_DTYPES
from onnx_symbolics.fixes._builder import Builder

_Operator = Callable[["Term", Any], "Term"]


def _binary(op_type: str) -> _Operator:
    return lambda self, other: self.op(op_type, other)


def _reflected(op_type: str) -> _Operator:
    return lambda self, other: self.like(other).op(op_type, self)


class Term:
    """A value with Python's operators.

    Nothing is promoted: a Python number takes the dtype of the term beside it.
    """

    def __init__(self, g: Builder, value: ir.Value) -> None:
        self.g, self.value = g, value

    @property
    def dtype(self) -> torch.dtype:
        return TORCH_DTYPES[self.value.dtype]

    def like(self, other: Any, dtype: torch.dtype | None = None) -> "Term":
        if isinstance(other, Term):
            return other
        return Term(self.g, self.g.constant(other, dtype or self.dtype))

    def op(self, op_type: str, *others: Any, **attributes: Any) -> "Term":
        inputs = [self.like(other).value for other in others]
        return Term(self.g, self.g.op(op_type, self.value, *inputs, **attributes))

    def _with_integers(self, op_type: str, numbers: Any, **attributes: Any) -> "Term":
        return self.op(op_type, self.like(numbers, torch.int64), **attributes)

    __add__, __radd__ = _binary("Add"), _reflected("Add")
    __sub__, __rsub__ = _binary("Sub"), _reflected("Sub")
    __mul__, __rmul__ = _binary("Mul"), _reflected("Mul")
    __truediv__, __rtruediv__ = _binary("Div"), _reflected("Div")
    __pow__, __mod__, __matmul__ = _binary("Pow"), _binary("Mod"), _binary("MatMul")
    __lt__, __le__ = _binary("Less"), _binary("LessOrEqual")
    __gt__, __ge__ = _binary("Greater"), _binary("GreaterOrEqual")
    __and__, __or__ = _binary("And"), _binary("Or")
    equals, min, max = _binary("Equal"), _binary("Min"), _binary("Max")

    def __neg__(self) -> "Term":
        return self.op("Neg")

    def __invert__(self) -> "Term":
        return self.op("Not")

    def __abs__(self) -> "Term":
        return self.op("Abs")

    def to(self, dtype: torch.dtype) -> "Term":
        return Term(self.g, self.g.cast(self.value, dtype))

    def any(self) -> "Term":
        return Term(self.g, self.g.any(self.value))

    def size(self, axis: int) -> "Term":
        return Term(self.g, self.g.size(self.value, axis))

    def counting(self) -> "Term":
        """Return 0, 1 and so on up to this number."""
        return Term(self.g, self.g.counting(self.value))

    def reshape(self, sizes: Any) -> "Term":
        return self._with_integers("Reshape", sizes)

    def expand_as(self, other: "Term") -> "Term":
        return self.op("Expand", other.op("Shape"))

    def unsqueeze(self, axis: int) -> "Term":
        return self._with_integers("Unsqueeze", [axis])

    def squeeze(self, axis: int) -> "Term":
        return self._with_integers("Squeeze", [axis])

    def take(self, places: Any, axis: int) -> "Term":
        return self._with_integers("Gather", places, axis=axis)

    def line(self, place: "Term", axis: int) -> "Term":
        """Return a row or a column, which keeps its axis."""
        return self.take(place.unsqueeze(0), axis)

    def reduce(self, kind: str, axis: int) -> "Term":
        """Reduce an axis and keep it.

        The runtime misreads a negative axis of an empty tensor.
        """
        return self._with_integers(f"Reduce{kind}", [axis])

    def transposed(self, rank: int) -> "Term":
        return self.op("Transpose", perm=[*range(rank - 2), rank - 1, rank - 2])


def where(condition: Term, then: Any, otherwise: Any) -> Term:
    typed = then if isinstance(then, Term) else otherwise
    return condition.op("Where", typed.like(then), typed.like(otherwise))


def repeat(
    most: Term,
    state: Sequence[Term],
    step: Callable[..., Sequence[Term]],
    going: Callable[..., Term] | None = None,
) -> list[Term]:
    """Return the state after `step(count, *state)`, for as long as `going(*state)` holds."""
    g = most.g

    def body(*values: ir.Value) -> list[ir.Value]:
        after = step(*(Term(g, value) for value in values))
        more = going(*after).value if going else g.constant(True, torch.bool)
        return [more, *(term.value for term in after)]

    start = [term.value for term in state]
    return [Term(g, value) for value in g.loop(most.value, start, body)]
