"""Python that decides by a size. Most of the work is in exporters/size_branches."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import onnx_ir as ir
import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import surely
from onnx_symbolics._core import EXACT_DTYPES, LOOP_MARKERS, ONNX_DTYPES
from onnx_symbolics.fixes._builder import Axis, Builder, Operand, Scalar, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, operator, wave


def _in_pairs(x: Tensor) -> Tensor:
    if x.shape[0] % 2:
        x = F.pad(x, (0, 1))
    return x.reshape(-1, 2)


def _scaled(x: Tensor) -> Tensor:
    return x / int(math.ceil(x.shape[0] / 2))


SIZE_BRANCHES = BuiltInFix(
    "size-branches",
    "An `if` on a dynamic size, or `int` of one, keeps what the example gave.",
    [
        Case("if_on_a_size", _in_pairs, (wave(4),), (0,), min_opset=11),
        Case("int_of_a_size", _scaled, (wave(4),), (0,)),
    ],
    every_opset=True,
)


def _pick(condition: Tensor, then: list[Tensor], otherwise: list[Tensor]) -> Any:
    return [x.clone() for x in (then if condition else otherwise)]


def _shapes(_: Tensor, then: list[Tensor], otherwise: list[Tensor]) -> list[Tensor]:
    def size(m: Any, n: Any) -> Any:
        return m if surely(m == n) else torch.library.get_ctx().new_dynamic_size()

    return [
        a.new_empty(list(map(size, a.shape, b.shape)))
        for a, b in zip(then, otherwise, strict=True)
    ]


# The operator that becomes an If, and gives the tensors of one side or of the other.
EITHER = operator(
    "either(Tensor condition, Tensor[] then, Tensor[] otherwise) -> Tensor[]",
    _pick,
    _shapes,
)


def _as_operand(g: Builder, x: Scalar) -> Operand:
    if isinstance(x, Operand):
        return x
    return Operand(g.constant(x, EXACT_DTYPES[type(x)]), EXACT_DTYPES[type(x)], ())


@SIZE_BRANCHES.lowers(EITHER, takes_complex=True)
def _either(
    g: Builder, condition: Scalar, then: list[Scalar], otherwise: list[Scalar]
) -> Sequence[ir.Value]:
    sides = [[_as_operand(g, x) for x in side] for side in (then, otherwise)]
    results = g.branches(
        g.cast(condition, torch.bool),
        lambda: [x.value for x in sides[0]],
        lambda: [x.value for x in sides[1]],
    )
    for result, a, b in zip(results, *sides, strict=True):
        if a.axes is not None and b.axes is not None:
            pairs = zip(a.axes, b.axes, strict=True)
            shaped(result, [m.size if m.size == n.size else None for m, n in pairs])
    return results


# The same tensor, which torch is to take for one of other sizes.
AS_SIZED = operator(
    "as_sized(Tensor x, SymInt[] sizes) -> Tensor",
    lambda x, sizes: x.clone(),
    lambda x, sizes: x.new_empty(sizes),
)


@SIZE_BRANCHES.lowers(AS_SIZED, takes_complex=True)
def _as_sized(g: Builder, x: Operand, sizes: list[Scalar]) -> ir.Value:
    return x.value


def _copies(_: Tensor, tensors: list[Tensor]) -> list[Tensor]:
    return [x.clone() for x in tensors]


def _as_after_every_turn(
    places: Tensor, _: Tensor, __: Any, after: list[Tensor], added: list[Tensor]
) -> list[Tensor]:
    """Only the shapes are true, since one turn stands for all."""
    return _copies(
        places, [*after, *(x.expand(places.shape[0], *x.shape) for x in added)]
    )


# The markers around one turn of a loop, which has as many turns as `places` has elements.
# The number of the turn. `name` keeps an optimizer from taking two loops for one.
TURN = operator(
    "turn(Tensor places, int name) -> Tensor", lambda places, _: places.new_zeros([])
)
# The variables as the turn finds them, given those before the loop.
CARRIED = operator("carried(Tensor turn, Tensor[] start) -> Tensor[]", _copies)
# The variables after the loop, and then all that the turns have added to each list.
END_OF_LOOP = operator(
    "end_of_loop(Tensor places, Tensor turn, Tensor[] start, Tensor[] after, "
    "Tensor[] added) -> Tensor[]",
    _as_after_every_turn,
)


def _marker(
    g: Builder,
    name: str,
    inputs: Sequence[Any],
    results: Sequence[Operand],
    **attributes: int,
) -> Sequence[ir.Value]:
    dtypes = [ONNX_DTYPES[x.dtype] for x in results]
    made = g.add(name, [getattr(x, "value", x) for x in inputs], attributes, dtypes)
    g.nodes[-1].domain, g.nodes[-1].version = LOOP_MARKERS, 1
    return [
        shaped(value, like.axes and [axis.size for axis in like.axes])
        for value, like in zip(made, results, strict=True)
    ]


@SIZE_BRANCHES.lowers(TURN)
def _turn(g: Builder, places: Operand, name: int) -> ir.Value:
    return _marker(g, "Turn", [places], [replace(places, axes=())], name_of_loop=name)[
        0
    ]


@SIZE_BRANCHES.lowers(CARRIED)
def _carried(g: Builder, turn: Operand, start: list[Scalar]) -> Sequence[ir.Value]:
    given = [_as_operand(g, x) for x in start]
    return _marker(g, "Carried", [turn, *given], given)


@SIZE_BRANCHES.lowers(END_OF_LOOP)
def _end_of_loop(
    g: Builder, places: Operand, turn: Operand, *lists: list[Scalar]
) -> Sequence[ir.Value]:
    start, after, added = ([_as_operand(g, x) for x in own] for own in lists)
    stacks = [replace(x, axes=(Axis(None), *(x.axes or ()))) for x in added]
    inputs = [g.op("Size", places), turn, *start, *after, *added]
    return _marker(g, "End", inputs, [*after, *stacks], carried=len(after))


# A truth that becomes an output, though the model does not use it.
FLAG = operator("flag(Tensor holds, int number) -> Tensor", lambda x, _: x.clone())
torch.fx.node.has_side_effect(FLAG)


@SIZE_BRANCHES.lowers(FLAG)
def _flag(g: Builder, holds: Operand, number: int) -> ir.Value:
    return holds.value
