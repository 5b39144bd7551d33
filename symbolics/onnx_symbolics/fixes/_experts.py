"""Mixtures of experts: each group of rows times its own matrix, with routing left free."""

import itertools
from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import core, private_aten, schema_of, unrecorded, untraced
from onnx_symbolics.fixes._builder import Builder, Operand, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, operator, wave

_ENDS = torch.tensor([1, 1, 4], dtype=torch.int32)

EXPERTS = BuiltInFix(
    "experts",
    "grouped_mm, with which a mixture of experts routes its tokens, cannot be exported.",
    [
        Case(
            "rows_by_group",
            lambda x, w, ends: core.grouped_mm(x, w, ends),
            (wave(4, 4), wave(3, 4, 8), _ENDS),
            more_inputs=((wave(4, 4), wave(3, 4, 8), _ENDS.new_tensor([0, 3, 4])),),
        )
    ],
)


def _by_group(rows: Tensor, matrices: Tensor, ends: Tensor) -> Tensor:
    """Multiply each group of rows by its matrix.

    Rows past the last group give zeros, where torch leaves them unwritten.
    """
    result = rows.new_zeros(rows.shape[0], matrices.shape[2])
    for group, (start, end) in enumerate(itertools.pairwise([0, *ends.tolist()])):
        result[start:end] = rows[start:end] @ matrices[group]
    return result


# torch's own operator can be traced only in bfloat16, and at aligned sizes.
_GROUPED = operator(
    "grouped_mm(Tensor rows, Tensor matrices, Tensor ends) -> Tensor",
    _by_group,
    lambda rows, matrices, _: rows.new_empty(rows.shape[0], matrices.shape[2]),
)


@EXPERTS.lowers(_GROUPED, stands_alone=True)
def _grouped(g: Builder, rows: Operand, matrices: Operand, ends: Operand) -> ir.Value:
    """Lower it as a MatMul for each group, so that an idle expert costs nothing and no
    weight is copied.
    """
    assert rows.axes and matrices.axes
    count = matrices.axes[0].size
    if not count:
        g.refuse("the number of groups must be the same in every run.")
    total = g.op("Shape", rows.value, end=1)
    bounds = g.cast(ends, torch.int64)
    sizes = g.op(
        "Sub",
        g.op("Concat", bounds, total, axis=0),
        g.op("Concat", g.constant([0]), bounds, axis=0),
    )
    *groups, _ = g.several("Split", [rows.value, sizes], count + 1)
    stacked = g.op("Flatten", matrices.value, axis=2)
    own = g.several("Split", [stacked], count, num_outputs=count)
    products = [g.op("MatMul", *pair) for pair in zip(groups, own, strict=True)]
    rest = g.shape([0, 0, g.op("Gather", sizes, g.constant(count)), 0])
    result = g.op("Pad", g.op("Concat", *products, axis=0), rest)
    return shaped(result, [rows.axes[0].size, matrices.axes[2].size])


@EXPERTS.captures_for(core.grouped_mm, private_aten.grouped_mm)
def _any_form(
    a: Tensor,
    b: Tensor,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Any:
    if bias is not None:
        return NotImplemented
    if offs is None:
        result = a @ b
    elif b.dim() == 3:
        result = _GROUPED(a, b, offs)
    elif a.dim() == 3:
        result = _GROUPED(b.t(), a.transpose(1, 2), offs).t()
    else:
        # The groups divide the inner axis.
        places = torch.arange(a.shape[1], device=a.device)
        starts = torch.cat([offs.new_zeros(1), offs[:-1]])
        inside = ((starts[:, None] <= places) & (places < offs[:, None]))[:, None]
        result = torch.where(inside, a, 0) @ torch.where(inside.transpose(1, 2), b, 0)
    return result.to(out_dtype or a.dtype)


def _multiplies_by_group(op: Callable[..., Any], device: torch.device) -> bool:
    with unrecorded(), untraced(), torch.no_grad():
        given = [x.to(device) for x in (wave(4, 16), wave(3, 16, 16), _ENDS)]
        try:
            return torch.allclose(op(*given), _by_group(*given), 1e-3, 1e-3)
        except Exception:
            return False


@EXPERTS.captures_custom_operators
def _stand_in_of_a_library(op: Any, *args: Any, **kwargs: Any) -> Any:
    """Stand in for a library's own grouped product, if a trial shows that it is the same."""
    if "grouped" not in schema_of(op).name or len(schema_of(op).arguments) != 3:
        return NotImplemented
    names = [argument.name for argument in schema_of(op).arguments]
    operands: list[Any] = [*args, *(kwargs.get(name) for name in names[len(args) :])]
    ranks = [x.dim() if isinstance(x, Tensor) else None for x in operands]
    if ranks != [2, 3, 1] or not _multiplies_by_group(op, operands[0].device):
        return NotImplemented
    return _GROUPED(*operands)
