"""What a model or its exporter asked about sizes, in a form to ask again at others."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy

from onnx_symbolics._core._source import Line

# Each size that was read in one run, or an array of values for it.
Sizes = Mapping[Hashable, Any]


@dataclass(frozen=True, eq=False)
class Formula:
    compute: Callable[[Sizes], Any]
    # The key of each size in it, with repeats.
    keys: tuple[Hashable, ...] = ()
    steps: int = 1

    @classmethod
    def size(cls, key: Hashable) -> "Formula":
        return cls(lambda sizes: sizes[key], (key,))

    @classmethod
    def number(cls, value: float) -> "Formula":
        return cls(lambda _: value)

    @classmethod
    def apply(cls, function: Callable[..., Any], *operands: "Formula") -> "Formula":
        return cls(
            lambda sizes: function(*(operand.compute(sizes) for operand in operands)),
            tuple(key for operand in operands for key in operand.keys),
            1 + sum(operand.steps for operand in operands),
        )

    def at(self, sizes: Sizes) -> Any:
        values = {key: numpy.asarray(sizes[key], float) for key in self.keys}
        with numpy.errstate(all="ignore"):
            return self.compute(values)


@dataclass(frozen=True, eq=False)
class Condition:
    """The graph may hold only at sizes where `outcome` is what it was in the example."""

    outcome: Formula
    # For a comparison, its left side less its right.
    margin: Formula | None
    line: Line | None
    # An exporter's guard may come from inside torch. The others are the model's own.
    is_guard: bool = False
