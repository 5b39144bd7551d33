"""Complex arithmetic, in terms of real and imaginary parts. TorchScript gets all of it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import private_aten, pytree
from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

_Z = torch.view_as_complex(wave(2, 2, 2))


def _spectral_layer(x: Tensor, weights: Tensor) -> Tensor:
    spectrum = torch.fft.rfft(x)
    kept = torch.zeros(x.shape[0], 2, 5, dtype=spectrum.dtype, device=x.device)
    kept[..., :2] = torch.einsum("bix,iox->box", spectrum[..., :2], weights)
    return torch.fft.irfft(kept, 8)  # type: ignore[no-any-return]


LONGEST_TABLE = 1024

COMPLEX = BuiltInFix(
    "complex",
    "TorchScript has no complex tensors or FFT, and dynamo lacks many of their operators.",
    [
        Case(
            "arithmetic",
            lambda z: ((z @ z / z).exp().log() * 2j, (z + 1).sqrt()),
            (_Z,),
        ),
        Case("rearranging", lambda z: z.flip(0).cumsum(1).repeat(2, 1).mean(0), (_Z,)),
        Case("spectral_layer", _spectral_layer, (wave(3, 2, 8), _Z * _Z[..., None])),
        Case("padded_fft", lambda x: torch.fft.fft2(x, (3, 6)).abs(), (wave(2, 4),)),
        Case(
            "spectrogram",
            lambda x, w: torch.stft(x, 8, 2, 4, w, return_complex=True).angle().cos(),
            (wave(2, 16) ** 3, wave(4)),
        ),
    ],
)
COMPLEX.distrusts("stft")


@COMPLEX.lowers(aten.sym_size.int, takes_complex=True)
def _size(g: Builder, z: Operand, dim: int) -> ir.Value | None:
    """Stock reads only the size of a real tensor."""
    return g.size(z.value, dim % len(z.axes)) if z.dtype.is_complex and z.axes else None


def _parts(z: Any) -> tuple[Any, Any]:
    if not isinstance(z, Tensor):
        return z.real, z.imag
    if not z.is_complex():
        return z, torch.zeros_like(z)
    real, imaginary = torch.view_as_real(z.resolve_conj()).unbind(-1)
    return real, imaginary


def _joined(real: Tensor, imaginary: Tensor) -> Tensor:
    return torch.view_as_complex(
        torch.stack(torch.broadcast_tensors(real, imaginary), -1)
    )


def _is_complex(value: Any) -> bool:
    return isinstance(value, complex) or (
        isinstance(value, Tensor) and value.is_complex()
    )


def _for_complex(*ops: Any) -> Callable[[Callable[..., Any]], Any]:
    def register(formula: Callable[..., Any]) -> Any:
        def rewrite(*args: Any, **kwargs: Any) -> Any:
            applies = any(map(_is_complex, pytree.tree_leaves(args)))
            return formula(*args, **kwargs) if applies else NotImplemented

        COMPLEX.rewrites_as(*ops)(rewrite)
        return formula

    return register


def _part_by_part(op: Any) -> Callable[..., Any]:
    """Return the rewrite of an operator that is linear in its first argument."""

    def formula(z: Tensor, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("dtype") or any(map(_is_complex, args)):
            return NotImplemented
        results = (op(part, *args, **kwargs) for part in _parts(z))
        return pytree.tree_map(_joined, *results)

    return formula


for _op in (
    *(aten.sum.default, aten.sum.dim_IntList, aten.mean.default, aten.mean.dim),
    *(aten.cumsum.default, aten.flip.default, aten.repeat.default, aten.neg.default),
    *(aten.index.Tensor, aten.index_select.default, aten.gather.default),
    *(aten.tril.default, aten.triu.default, aten.expand.default, aten.select.int),
    *(aten.split.Tensor, aten.split_with_sizes.default, aten.unbind.int),
    *(aten.diag_embed.default, aten.diagonal.default),
):
    _for_complex(_op)(_part_by_part(_op))


_for_complex(aten.expand_as.default)(lambda z, like: z.expand(like.shape))


def _filled(number: int | None) -> Callable[..., Any]:
    def rewrite(
        size: Any, value: Any = number, *, dtype: Any = None, **where: Any
    ) -> Any:
        if dtype is None or not dtype.is_complex:
            return NotImplemented
        options = {"dtype": dtype.to_real(), "device": where.get("device")}
        return _joined(*(torch.full(size, part, **options) for part in _parts(value)))

    return rewrite


COMPLEX.rewrites_as(aten.zeros.default, aten.empty.memory_format)(_filled(0))
COMPLEX.rewrites_as(aten.ones.default)(_filled(1))
COMPLEX.rewrites_as(aten.full.default)(_filled(None))


def _filled_anew(number: int | None) -> Callable[..., Any]:
    def rewrite(
        x: Tensor, size: Any, value: Any = number, *, dtype: Any = None, **_: Any
    ) -> Any:
        return _filled(None)(size, value, dtype=dtype or x.dtype, device=x.device)

    return rewrite


def _filled_alike(number: int | None) -> Callable[..., Any]:
    def rewrite(x: Tensor, value: Any = number, **options: Any) -> Any:
        return _filled_anew(None)(x, x.shape, value, **options)

    return rewrite


for _name, _number in (("zeros", 0), ("empty", 0), ("ones", 1), ("full", None)):
    COMPLEX.rewrites_as(getattr(aten, f"new_{_name}").default)(_filled_anew(_number))
    COMPLEX.rewrites_as(getattr(aten, f"{_name}_like").default)(_filled_alike(_number))
_for_complex(aten.fill.Scalar)(_filled_alike(None))
_for_complex(aten.fill.Tensor)(lambda z, value: aten.copy(z, value.expand(z.shape)))


@_for_complex(aten.masked_fill.Scalar, aten.masked_fill.Tensor)
def _masked_fill(z: Tensor, mask: Tensor, value: Any) -> Tensor:
    pairs = zip(_parts(z), _parts(value), strict=True)
    return _joined(*(part.masked_fill(mask, fill) for part, fill in pairs))


@_for_complex(aten.linear.default)
def _linear(z: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = z @ weight.transpose(0, -1)
    return product if bias is None else product + bias


@_for_complex(aten.unsqueeze.default)
def _unsqueeze(z: Tensor, dim: int) -> Tensor:
    at = dim % (z.dim() + 1)
    return z.view(*z.shape[:at], 1, *z.shape[at:])


@_for_complex(aten.constant_pad_nd.default)
def _pad(z: Tensor, amounts: list[int], value: Any = 0) -> Tensor:
    pairs = zip(_parts(z), _parts(value), strict=True)
    return _joined(*(aten.constant_pad_nd(part, amounts, fill) for part, fill in pairs))


@_for_complex(aten.pad.default)
def _pad_any_way(
    z: Tensor, amounts: list[int], mode: str = "constant", value: Any = None
) -> Any:
    if mode == "constant":
        return _pad(z, amounts, value or 0)
    return _joined(*(aten.pad(part, amounts, mode) for part in _parts(z)))


@_for_complex(aten.where.self)
def _where(flags: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return _joined(
        *(x.where(flags, y) for x, y in zip(_parts(a), _parts(b), strict=True))
    )


def _product(times: Callable[[Any, Any], Tensor]) -> Callable[..., Tensor]:
    def formula(z: Any, w: Any) -> Tensor:
        (a, b), (c, d) = _parts(z), _parts(w)
        return _joined(times(a, c) - times(b, d), times(a, d) + times(b, c))

    return formula


_for_complex(aten.mul.Tensor, aten.mul.Scalar)(_product(torch.mul))
_for_complex(aten.matmul.default, aten.mm.default, aten.bmm.default)(
    _product(torch.matmul)
)


@_for_complex(aten.einsum.default)
def _einsum(equation: str, operands: list[Tensor], **_: Any) -> Any:
    def of_parts(*parts: Tensor) -> Tensor:
        return torch.einsum(equation, *parts)

    if len(operands) == 1:
        return _part_by_part(of_parts)(*operands)
    return _product(of_parts)(*operands) if len(operands) == 2 else NotImplemented


def _writing(op: Any, place: int) -> Callable[..., Any]:
    """Return the rewrite of an operator that writes its argument at `place` into its first."""

    def formula(*args: Any) -> Any:
        if not args[0].is_complex():
            return NotImplemented
        before, after = args[1:place], args[place + 1 :]
        pairs = zip(_parts(args[0]), _parts(args[place]), strict=True)
        return _joined(
            *(op(old, *before, new.to(old.dtype), *after) for old, new in pairs)
        )

    return formula


for _op, _place in (
    (aten.copy.default, 1),
    (aten.slice_scatter.default, 1),
    (aten.select_scatter.default, 1),
    (aten.index_put.default, 2),
):
    _for_complex(_op)(_writing(_op, _place))


@_for_complex(aten.add.Tensor, aten.add.Scalar)
def _add(z: Any, w: Any, alpha: Any = 1) -> Tensor:
    (a, b), (c, d) = _parts(z), _parts(w if alpha == 1 else w * alpha)
    return _joined(a + c, b + d)


_for_complex(aten.sub.Tensor, aten.sub.Scalar)(lambda z, w, alpha=1: _add(z, w, -alpha))


@_for_complex(aten.div.Tensor, aten.div.Scalar)
def _divide(z: Any, w: Any) -> Tensor:
    (a, b), (c, d) = _parts(z), _parts(w)
    if not _is_complex(w):
        return _joined(a / c, b / c)
    size = w.abs() if isinstance(w, Tensor) else abs(w)
    c, d = c / size, d / size
    return _joined((a * c + b * d) / size, (b * c - a * d) / size)


def _polar(size: Tensor, angle: Tensor) -> Tensor:
    return _joined(size * angle.cos(), size * angle.sin())


_for_complex(aten.abs.default)(lambda z: torch.hypot(*_parts(z)))
_for_complex(aten.linalg_vector_norm.default)(
    lambda z, *args, dtype=None, **named: aten.linalg_vector_norm(
        z.abs(), *args, dtype=dtype and dtype.to_real(), **named
    )
)
_for_complex(aten.reciprocal.default)(lambda z: _divide(1.0, z))
_for_complex(aten.exp.default)(lambda z: _polar(_parts(z)[0].exp(), _parts(z)[1]))
_for_complex(aten.log.default)(lambda z: _joined(z.abs().log(), z.angle()))
_for_complex(aten.sgn.default)(
    lambda z: _divide(z, z.abs().masked_fill(z.abs() == 0, 1))
)
_for_complex(aten.sqrt.default)(lambda z: _polar(z.abs().sqrt(), z.angle() / 2))


@_for_complex(aten.pow.Tensor_Scalar)
def _power(z: Tensor, exponent: Any) -> Any:
    if isinstance(exponent, complex):
        return NotImplemented
    return z * z if exponent == 2 else _polar(z.abs() ** exponent, z.angle() * exponent)


def fourier_table(
    x: Tensor, length: int, count: int, sign: int
) -> tuple[Tensor, Tensor]:
    """Return the cosines and sines that transform the last axis of x to `count` values."""
    rows, columns = (torch.arange(n, device=x.device) for n in (x.shape[-1], count))
    # Whole turns go first, while they are exact.
    angles = (rows[:, None] * columns % length).to(x.dtype) * (sign * math.tau / length)
    return angles.cos(), angles.sin()


def _by_table(
    parts: Sequence[Tensor], dim: int, length: int, count: int, sign: int
) -> tuple[Tensor, Tensor]:
    """Transform the real and any imaginary part along an axis, to `count` values."""
    a, *b = (part.movedim(dim, -1) for part in parts)
    cosines, sines = fourier_table(a, length, count, sign)
    real, imaginary = a @ cosines, a @ sines
    if b:
        real, imaginary = real - b[0] @ sines, imaginary + b[0] @ cosines
    return real.movedim(-1, dim), imaginary.movedim(-1, dim)


def _by_tables(
    op: Any, x: Tensor, lengths: dict[int, int], norm: int, last: Any
) -> Tensor:
    """Compute a transform by tables of sines.

    `last` is the operator's last argument: one-sided, forward, or the result's length.
    """
    is_to_real = op is private_aten.fft_c2r.default
    is_forward = not is_to_real and (not x.is_complex() or last)
    parts: Sequence[Tensor] = _parts(x) if x.is_complex() else [x]
    for dim, length in lengths.items():
        is_last, count = dim == list(lengths)[-1], length
        if is_last and is_to_real:
            # Each value stands for its mirror image too, unless it is its own.
            places = torch.arange(x.shape[dim], device=x.device)
            weights = (2 * places % length != 0).to(parts[0].dtype) + 1
            parts = [(p.movedim(dim, -1) * weights).movedim(-1, dim) for p in parts]
        elif is_last and last and not x.is_complex():
            count = length // 2 + 1
        parts = _by_table(parts, dim, length, count, -1 if is_forward else 1)
    parts = [part / math.prod(lengths.values()) ** (norm / 2) for part in parts]
    return parts[0] if is_to_real else _joined(*parts)


def _with_all_digits(op: Any) -> Callable[..., Any]:
    """For a length that is no power of 2, the runtime's float32 DFT loses two digits."""

    def rewrite(x: Tensor, dims: list[int], *rest: Any) -> Any:
        sizes = [x.shape[dim] for dim in dims]
        if op is private_aten.fft_c2r.default:
            sizes[-1] = rest[-1]
        is_radix_2 = all(isinstance(n, int) and n & (n - 1) == 0 for n in sizes)
        if is_radix_2 or x.dtype.to_real() != torch.float32:
            return NotImplemented
        if all(isinstance(n, int) and n <= LONGEST_TABLE for n in sizes):
            return _by_tables(op, x, dict(zip(dims, sizes, strict=True)), *rest)
        return _with_precision(
            op(_with_precision(x, torch.float64), dims, *rest), torch.float32
        )

    return rewrite


def _with_precision(x: Tensor, dtype: torch.dtype) -> Tensor:
    if not x.is_complex():
        return x.to(dtype)
    return torch.view_as_complex(
        torch.view_as_real(x.resolve_conj()).to(dtype).contiguous()
    )


for _op in (
    private_aten.fft_r2c.default,
    private_aten.fft_c2c.default,
    private_aten.fft_c2r.default,
):
    COMPLEX.rewrites_as(_op)(_with_all_digits(_op))
