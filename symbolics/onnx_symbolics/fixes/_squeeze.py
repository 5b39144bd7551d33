"""squeeze, which in ONNX fails on an axis that is not 1, and in torch leaves it alone."""

import onnx_ir as ir

from onnx_symbolics.fixes._builder import Axis, Builder, Operand, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

SQUEEZE = BuiltInFix(
    "squeeze",
    "Squeezing an axis that is not 1 gives a graph that crashes.",
    [
        Case("axis_that_is_not_one", lambda x: x.squeeze(1), (wave(2, 3),)),
        Case("several_axes", lambda x: x.squeeze((0, -2)), (wave(2, 1, 3),)),
        Case(
            "axis_known_at_run_time",
            lambda x: x.squeeze((0, 1)) * 2,
            (wave(1, 3),),
            dynamic=(1,),
            min_opset=11,
        ),
    ],
    every_opset=True,
)


def _may_be_one(axis: Axis) -> bool:
    return axis.size is None and axis.least <= 1


def _warn_of_fixed_rank(g: Builder, dim: int, assumed: str) -> None:
    remedy = (
        "Use opset 11 or later"
        if g.site.opset < 11
        else "Declare the axis with Dim(min=2) or as static, use dynamo=False"
    )
    g.warn(
        f"the size of axis {dim} is known only at run time, but the graph is fixed to "
        f"the rank it has when that size {assumed}. {remedy}, or say what is meant: "
        "`select` to drop the axis, or no squeeze to keep it."
    )


def _squeeze_if_one(g: Builder, x: ir.Value, dim: int) -> ir.Value:
    g.rank_varies = True
    is_one = g.op("Equal", g.size(x, dim), g.constant(1))
    return g.branch(is_one, lambda: g.along("Squeeze", x, [dim]), lambda: x)


@SQUEEZE.lowers(aten.squeeze.dim, aten.squeeze.dims, takes_complex=True)
def _squeeze_axes(
    g: Builder, x: Operand, dims: int | Operand | list[int]
) -> ir.Value | None:
    wanted = dims if isinstance(dims, list) else [dims]
    if x.axes is None or not all(isinstance(dim, int) for dim in wanted):
        return None
    result, sizes = x.value, [axis.size for axis in x.axes]
    chosen = {dim % len(x.axes) for dim in wanted if x.axes and isinstance(dim, int)}
    # From the back, so that dropping an axis renumbers none that is still to come.
    for dim in sorted(chosen, reverse=True):
        axis = x.axes[dim]
        if axis.size != 1 and not _may_be_one(axis):
            continue
        if axis.size == 1:
            result = g.along("Squeeze", result, [dim])
        elif g.site.opset >= 11 and g.site.rank_is_free():
            result = _squeeze_if_one(g, result, dim)
        elif axis.example == 1:
            _warn_of_fixed_rank(g, dim, "is 1")
            g.rank_varies = True
            result = g.along("Squeeze", result, [dim])
        else:
            _warn_of_fixed_rank(g, dim, "is not 1")
        if 1 in (axis.size, axis.example):
            del sizes[dim]
    if result is x.value:
        return result
    return shaped(result, [None] * len(sizes) if g.rank_varies else sizes)


@SQUEEZE.lowers(aten.squeeze.default, takes_complex=True)
def _squeeze_all(g: Builder, x: Operand) -> ir.Value | None:
    if x.axes is None:
        return None
    open_dims = [dim for dim, axis in enumerate(x.axes) if _may_be_one(axis)]
    if not open_dims:
        return _squeeze_axes(g, x, list(range(len(x.axes))))
    if not g.site.rank_is_free():
        for dim in open_dims:
            _warn_of_fixed_rank(g, dim, "is not 1")
    g.rank_varies = True
    kept = [None for axis in x.axes if 1 not in (axis.size, axis.example)]
    return shaped(g.op("Squeeze", x.value), kept)
