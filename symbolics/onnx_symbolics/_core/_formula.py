"""Python's arithmetic on sizes, kept so that it can be done again at other sizes."""

import functools
import operator
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy

# The value of each size, by its key. A value may be an array of them.
Sizes = Mapping[Hashable, Any]


def _on_bits(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: function(*map(numpy.int64, values))


# Each operation: how to compute it on arrays, and how Python writes it.
_OPERATIONS: dict[str, tuple[Callable[..., Any], str]] = {
    "add": (operator.add, "({} + {})"),
    "sub": (operator.sub, "({} - {})"),
    "mul": (operator.mul, "({} * {})"),
    "truediv": (numpy.true_divide, "({} / {})"),
    "floordiv": (numpy.floor_divide, "({} // {})"),
    "mod": (numpy.mod, "({} % {})"),
    "pow": (numpy.float_power, "({} ** {})"),
    "lshift": (_on_bits(operator.lshift), "({} << {})"),
    "rshift": (_on_bits(operator.rshift), "({} >> {})"),
    "and": (_on_bits(operator.and_), "({} & {})"),
    "or": (_on_bits(operator.or_), "({} | {})"),
    "eq": (operator.eq, "({} == {})"),
    "ne": (operator.ne, "({} != {})"),
    "lt": (operator.lt, "({} < {})"),
    "le": (operator.le, "({} <= {})"),
    "gt": (operator.gt, "({} > {})"),
    "ge": (operator.ge, "({} >= {})"),
    "both": (numpy.logical_and, "({} and {})"),
    "either": (numpy.logical_or, "({} or {})"),
    "not": (numpy.logical_not, "(not {})"),
    "neg": (operator.neg, "(-{})"),
    "float": (operator.pos, "float({})"),
    "max": (numpy.maximum, "max({}, {})"),
    "min": (numpy.minimum, "min({}, {})"),
    **{
        name: (getattr(numpy, name), name + "({})")
        for name in ("abs", "ceil", "floor", "trunc", "round")
        + ("sqrt", "exp", "log", "log2", "log10")
    },
}
_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_TRUTHS = {*_OPPOSITES, "both", "either", "not"}


@dataclass(frozen=True, eq=False)
class Formula:
    """An operation on other formulas, or a "size" or a "number" that `value` gives."""

    op: str
    operands: tuple["Formula", ...] = ()
    value: Any = None
    # The key of each size in it, with repeats.
    keys: tuple[Hashable, ...] = ()
    steps: int = 1

    @classmethod
    def size(cls, key: Hashable) -> "Formula":
        return cls("size", value=key, keys=(key,))

    @classmethod
    def number(cls, value: float) -> "Formula":
        return cls("number", value=value)

    @classmethod
    def apply(cls, op: str, *operands: "Formula") -> "Formula":
        keys = tuple(key for operand in operands for key in operand.keys)
        return cls(op, operands, None, keys, 1 + sum(x.steps for x in operands))

    @classmethod
    def fold(cls, op: str, *operands: "Formula") -> "Formula":
        """Apply an operation of two operands to any number of them."""
        return functools.reduce(functools.partial(cls.apply, op), operands)

    @property
    def is_truth(self) -> bool:
        return self.op in _TRUTHS

    def negated(self) -> "Formula":
        if self.op in _OPPOSITES:
            return Formula.apply(_OPPOSITES[self.op], *self.operands)
        return Formula.apply("not", self)

    def with_sizes(self, formulas: Mapping[Hashable, "Formula"]) -> "Formula":
        """Put a formula in the place of each size."""
        if not self.operands:
            return formulas[self.value] if self.keys else self
        return Formula.apply(self.op, *(x.with_sizes(formulas) for x in self.operands))

    def _compute(self, sizes: Sizes) -> Any:
        if not self.operands:
            return numpy.asarray(sizes[self.value] if self.keys else self.value, float)
        return _OPERATIONS[self.op][0](*(x._compute(sizes) for x in self.operands))

    def at(self, sizes: Sizes) -> Any:
        with numpy.errstate(all="ignore"):
            return self._compute(sizes)

    def _text(self, name: Callable[[Any], str]) -> str:
        if not self.operands:
            return name(self.value) if self.keys else str(self.value)
        return _OPERATIONS[self.op][1].format(*(x._text(name) for x in self.operands))

    def text(self, name: Callable[[Any], str]) -> str:
        """Write it as Python, with each size as `name` gives it for its key."""
        text = self._text(name)
        return text[1:-1] if text.startswith("(") else text
