"""Linear systems, inverses and distances. ONNX has none, so elimination is a Loop."""

import functools
import math
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import decomposed, private_aten, surely
from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave, working_dtype
from onnx_symbolics.fixes._terms import Term, repeat, where

_MATRIX = torch.tensor([[[0.0, 2, 1], [1, 1, 0], [3, 0, 1]]])
LINALG = BuiltInFix(
    "linalg",
    "inv, solve and cholesky cannot be exported, and p-norm distances are wrong.",
    [
        Case("inverse", torch.linalg.inv, (_MATRIX,)),
        Case("solve", torch.linalg.solve, (_MATRIX, wave(3))),
        Case("cholesky", lambda a: torch.linalg.cholesky(a @ a.mT), (_MATRIX,)),
        Case(
            "cdist",
            lambda a, b: torch.cdist(a, b, p=1),
            (wave(2, 3), wave(4, 3) + 1),
            (0,),
        ),
        Case(
            "einsum_of_bytes",
            lambda a: (torch.einsum("ij,kj->ik", a, a), torch.einsum("ij->i", a)),
            ((wave(2, 3).abs() * 99).byte(),),
        ),
        Case("pdist", torch.pdist, (wave(4, 3),)),
        Case("pairwise", lambda a: torch.pairwise_distance(a, a * 3, 1), (wave(2, 3),)),
    ],
)
LINALG.distrusts(
    "einsum",
    lambda equation, tensors, **_: "..." in equation
    and len({len(x.axes or ()) for x in tensors}) > 1,
)
LINALG.distrusts("cdist pairwise_distance linalg_norm linalg_matrix_norm")


def _no_failures(a: Tensor) -> Tensor:
    """Return LAPACK's `info` as zeros.

    A singular matrix gives inf or NaN in its result instead.
    """
    return torch.zeros(a.shape[:-2], dtype=torch.int32, device=a.device)


@LINALG.rewrites_as(aten.linalg_solve.default)
def _solve(a: Tensor, b: Tensor, *, left: bool = True) -> Any:
    """Brings a call to the one form that is lowered: matrices, with one batch shape."""
    sizes = zip(a.shape, b.shape, strict=False)
    if b.dim() == 1 or (
        b.dim() == a.dim() - 1 and all(surely(m == n) for m, n in sizes)
    ):
        return _solve(a if left else a.mT, b[..., None].expand(*a.shape[:-1], 1))[
            ..., 0
        ]
    if not left:
        return _solve(a.mT, b.mT).mT
    return _solve_matrices(a, b)


def _solve_matrices(a: Tensor, b: Tensor) -> Tensor:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (m.expand(*batch, *m.shape[-2:]) for m in (a, b))
    return aten.linalg_solve.default(a, b)  # type: ignore[no-any-return]


def _row_numbers(g: Builder, a: Operand) -> ir.Value:
    return g.along("Unsqueeze", g.counting(g.size(a.value, -1)), [1])


def _line(g: Builder, m: ir.Value, index: ir.Value, axis: int) -> ir.Value:
    """Return a row or a column, which keeps its axis."""
    return g.op("Gather", m, g.shape([index]), axis=axis)


@LINALG.lowers(aten.linalg_solve.default)
def _eliminate(g: Builder, a: Operand, b: Operand) -> ir.Value:
    """Gauss-Jordan with partial pivoting."""
    rows, size = _row_numbers(g, a), g.size(a.value, -1)
    never, going = g.constant(-1, working_dtype(a.dtype)), g.constant(True, torch.bool)

    def step(k: ir.Value, m: ir.Value) -> list[ir.Value]:
        sizes = g.op(
            "Where", g.op("Less", rows, k), never, g.op("Abs", _line(g, m, k, -1))
        )
        best, current = g.op("ArgMax", sizes, axis=-2), _line(g, m, k, -2)
        pivot = g.op(
            "GatherElements", m, g.op("Expand", best, g.op("Shape", current)), axis=-2
        )
        pivot = g.op("Div", pivot, _line(g, pivot, k, -1))
        m = g.op("Where", g.op("Equal", rows, best), current, m)
        cleared = g.op("Sub", m, g.op("Mul", _line(g, m, k, -1), pivot))
        return [going, g.op("Where", g.op("Equal", rows, k), pivot, cleared)]

    both = g.op("Concat", *(g.cast(m, working_dtype(a.dtype)) for m in (a, b)), axis=-1)
    (solved,) = g.loop(size, [both], step)
    ends = g.constant([2**62]), g.constant([-1])
    return g.cast(g.op("Slice", solved, g.shape([size]), *ends), a.dtype)


def _identity_like(a: Tensor) -> Tensor:
    return torch.eye(a.shape[-1], dtype=a.dtype, device=a.device).expand_as(a)


@LINALG.rewrites_as(aten.linalg_inv.default)
def _inverse(a: Tensor) -> Tensor:
    return _solve_matrices(a, _identity_like(a))


LINALG.rewrites_as(aten.linalg_inv_ex.default)(
    lambda a, **_: (_inverse(a), _no_failures(a))
)


@LINALG.rewrites_as(aten.linalg_solve_ex.default)
def _solve_with_info(a: Tensor, b: Tensor, *, left: bool = True, **_: Any) -> Any:
    return _solve(a, b, left=left), _no_failures(a)


@LINALG.rewrites_as(aten.linalg_solve_triangular.default)
def _solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    if not left:
        return _solve_triangular(
            a.mT, b.mT, upper=not upper, unitriangular=unitriangular
        ).mT
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (m.expand(*batch, *m.shape[-2:]) for m in (a, b))
    solve: Any = aten.linalg_solve_triangular.default
    return solve(a, b, upper=upper, unitriangular=unitriangular)  # type: ignore[no-any-return]


@LINALG.lowers(aten.linalg_solve_triangular.default)
def _substitute(
    g: Builder, a: Operand, b: Operand, *, upper: bool, unitriangular: bool
) -> ir.Value:
    """Row by row. A zero on the diagonal spoils only the rows after it."""
    factors, start = (Term(g, m.value).to(working_dtype(a.dtype)) for m in (a, b))
    size = factors.size(-1)
    rows = size.counting().unsqueeze(1)

    def step(turn: Term, x: Term) -> list[Term]:
        k = size - 1 - turn if upper else turn
        column, row = factors.line(k, -1), x.line(k, -2)
        row = row if unitriangular else row / column.line(k, -2)
        rest = where(rows < k if upper else rows > k, x - column * row, x)
        return [where(rows.equals(k), row, rest)]

    return repeat(size, [start], step)[0].to(a.dtype).value


@LINALG.rewrites_as(aten.cholesky_solve.default)
def _cholesky_solve(b: Tensor, factor: Tensor, upper: bool = False) -> Tensor:
    lower = factor.mT if upper else factor
    half = torch.linalg.solve_triangular(lower, b, upper=False)
    return torch.linalg.solve_triangular(lower.mT, half, upper=True)  # type: ignore[no-any-return]


@LINALG.rewrites_as(aten.cholesky_inverse.default)
def _cholesky_inverse(factor: Tensor, upper: bool = False) -> Tensor:
    return _cholesky_solve(_identity_like(factor), factor, upper)


@LINALG.rewrites_as(aten.linalg_cholesky_ex.default)
def _cholesky_with_info(a: Tensor, *, upper: bool = False, **_: Any) -> Any:
    """LAPACK stops at the first pivot that fails, and leaves the rest as it was given."""
    a = a.mT if upper else a
    factor = torch.linalg.cholesky(a)
    sound = (factor.diagonal(0, -2, -1) > 0).sum(-1, dtype=torch.int32)
    columns, failed = torch.arange(a.shape[-1], device=a.device), sound[..., None, None]
    done = torch.where(columns < failed, factor, 0)
    is_pivot = (columns == failed) & (columns[:, None] == failed)
    rest = torch.where(is_pivot, a - (done * done).sum(-1, keepdim=True), a)
    factor = torch.where(columns < failed, factor, rest).tril()
    return factor.mT if upper else factor, torch.where(
        sound < a.shape[-1], sound + 1, 0
    )


# torch 2.14 has dropped this older name.
if hasattr(aten, "cholesky"):
    LINALG.rewrites_as(aten.cholesky.default)(
        lambda a, upper=False: torch.linalg.cholesky(a, upper=upper)
    )


@LINALG.lowers(aten.linalg_cholesky.default)
def _cholesky(g: Builder, a: Operand, *, upper: bool) -> ir.Value:
    """Column by column. Only the triangle that torch reads has any effect."""
    assert a.axes is not None
    rows, zero = _row_numbers(g, a), g.constant(0, working_dtype(a.dtype))
    order = [*range(len(a.axes) - 2), len(a.axes) - 1, len(a.axes) - 2]
    columns, going = g.op("Transpose", rows), g.constant(True, torch.bool)

    def flipped(m: ir.Value, flip: bool = True) -> ir.Value:
        return g.op("Transpose", m, perm=order) if flip else m

    def step(k: ir.Value, m: ir.Value) -> list[ir.Value]:
        column = _line(g, m, k, -1)
        column = g.op("Div", column, g.op("Sqrt", _line(g, column, k, -2)))
        column = g.op("Where", g.op("Less", rows, k), zero, column)
        rest = g.op("Sub", m, g.op("Mul", column, flipped(column)))
        # A pivot that fails would put NaN into the finished columns too.
        rest = g.op("Where", g.op("Less", columns, k), m, rest)
        return [going, g.op("Where", g.op("Equal", columns, k), column, rest)]

    start = flipped(g.cast(a, working_dtype(a.dtype)), upper)
    (lower,) = g.loop(g.size(a.value, -1), [start], step)
    return g.cast(flipped(lower, upper), a.dtype)


@LINALG.lowers(private_aten.cdist_forward.default)
def _distances(g: Builder, a: Operand, b: Operand, p: float, _: Any) -> ir.Value:
    """One coordinate at a time, so that it needs no more memory than its result."""
    zero, going = g.constant(0, a.dtype), g.constant(True, torch.bool)
    left, right = g.along("Unsqueeze", a.value, [-2]), g.along(
        "Unsqueeze", b.value, [-3]
    )

    def gaps(x: ir.Value, y: ir.Value) -> ir.Value:
        return g.op("Abs", g.op("Sub", x, y))

    def step(k: ir.Value, total: ir.Value) -> list[ir.Value]:
        gap = gaps(*(g.op("Gather", side, k, axis=-1) for side in (left, right)))
        if p == torch.inf:
            return [going, g.op("Max", total, gap)]
        term = g.op("Sign", gap) if p == 0 else g.op("Pow", gap, g.constant(p, a.dtype))
        return [going, g.op("Add", total, term)]

    shape = g.op(
        "Shape",
        gaps(
            *(
                g.along("ReduceSum", s, [len(x.axes or ())], keepdims=0)
                for s, x in ((left, a), (right, b))
            )
        ),
    )
    (total,) = g.loop(g.size(a.value, -1), [g.op("Expand", zero, shape)], step)
    return (
        total
        if p in (0, 1, torch.inf)
        else g.op("Pow", total, g.constant(1 / p, a.dtype))
    )


@LINALG.rewrites_as(private_aten.pdist_forward.default)
def _distances_within(x: Tensor, p: float = 2) -> Tensor:
    count = x.shape[0]
    rows = torch.arange(count, device=x.device)
    every = private_aten.cdist_forward(x, x, p, None).reshape(-1)
    above = (rows[:, None] < rows).reshape(-1)
    return every[torch.nonzero_static(above, size=count * (count - 1) // 2)[:, 0]]  # type: ignore[no-any-return]


@LINALG.rewrites_as(aten.linalg_tensorinv.default)
def _tensor_inverse(a: Tensor, split: int = 2) -> Tensor:
    square = a.reshape(-1, math.prod(a.shape[split:]))
    return _inverse(square).reshape(*a.shape[split:], *a.shape[:split])


_NARROW = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32)


def _is_odd_einsum(tensors: Any, **_: Any) -> bool:
    """torch sums narrow integers in int64, and takes mixed dtypes where it only multiplies."""
    return tensors[0].dtype in _NARROW or len({x.dtype for x in tensors}) > 1


LINALG.distrusts("einsum", _is_odd_einsum)


@LINALG.rewrites_as(aten.einsum.default)
def _einsum(equation: str, operands: list[Tensor], **options: Any) -> Any:
    """ONNX broadcasts neither an ellipsis of another rank, nor a named axis of size 1."""
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    pairs = list(zip(terms, operands, strict=True))
    ranks = {x.dim() - len(term) for term, x in pairs if "..." in term}
    is_one: dict[str, set[bool]] = {}
    for term, x in pairs:
        before, _, after = term.partition("...")
        for axis, name in (*enumerate(before), *enumerate(after, -len(after))):
            is_one.setdefault(name, set()).add(surely(x.shape[axis] == 1))
    is_plain = len(ranks) <= 1 and all(len(s) == 1 for s in is_one.values())
    if is_plain and not _is_odd_einsum(operands):
        return NotImplemented
    return decomposed(aten.einsum.default, equation, operands, **options)


@LINALG.captures_for(torch.kron, Tensor.kron)
def _kronecker(a: Tensor, b: Tensor) -> Tensor:
    """torch's own fixes every size, and says nothing of it."""
    rank = max(a.dim(), b.dim())
    left, right = ([*[1] * (rank - x.dim()), *x.shape] for x in (a, b))
    a = a.reshape([n for size in left for n in (size, 1)])
    b = b.reshape([n for size in right for n in (1, size)])
    return (a * b).reshape([m * n for m, n in zip(left, right, strict=True)])


@LINALG.captures_for(torch.linalg.multi_dot)
def _product_at_any_size(matrices: list[Tensor]) -> Any:
    """torch picks the cheapest order for the example, and keeps its sizes."""
    if all(isinstance(size, int) for matrix in matrices for size in matrix.shape):
        return NotImplemented
    return functools.reduce(torch.matmul, matrices)
