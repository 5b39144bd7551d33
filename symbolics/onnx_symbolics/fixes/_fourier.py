"""Fourier transforms and spectrograms, which pad or cut an input of any size to their length."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import jit, private_aten, surely
from onnx_symbolics.fixes._builder import Builder, Operand, shaped
from onnx_symbolics.fixes._complex import LONGEST_TABLE, fourier_table
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, operator, wave

FOURIER = BuiltInFix(
    "fourier",
    "A transform of a given length is fixed to padding, or to cutting, as the example was.",
    [Case("given_length", lambda x: torch.fft.rfft(x, 4).abs(), (wave(2, 4),), (1,))],
)


def _real_at_the_ends(pairs: Tensor, axis: int, length: Any) -> Tensor:
    """A real signal's spectrum is real at 0 and at half the sampling rate.

    The runtime leaves a rounding error there, whose sign would decide the phase.
    """
    bins = torch.arange(pairs.shape[axis], device=pairs.device)
    is_real = (2 * bins % length == 0).reshape(-1, *[1] * (-axis - 1))
    return torch.where(is_real & (torch.arange(2, device=pairs.device) == 1), 0, pairs)


@FOURIER.rewrites_as(private_aten.fft_r2c.default)
def _spectrum_of_reals(x: Tensor, dims: list[int], *rest: Any) -> Any:
    if len(dims) != 1:
        return NotImplemented
    axis = dims[0] % x.dim() - x.dim()
    pairs = torch.view_as_real(private_aten.fft_r2c(x, dims, *rest))
    real = _real_at_the_ends(pairs, axis - 1, x.shape[axis])
    return torch.view_as_complex(real.contiguous())


def _filtered(x: Tensor, n_fft: int, hop: int, window: Tensor, bins: int) -> Tensor:
    """A spectrogram as one convolution, which has a filter for each part of each bin."""
    margin = n_fft - window.shape[0]
    window = F.pad(window, (margin // 2, (margin + 1) // 2))
    filters = torch.stack(fourier_table(window, n_fft, bins, -1), -1).flatten(1).T
    parts = F.conv1d(x.unsqueeze(-2), (filters * window)[:, None], stride=hop)
    return torch.unflatten(parts, -2, (bins, 2)).transpose(-1, -2)


@FOURIER.rewrites_as(aten.stft.default)
def _spectrogram_of_reals(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    *rest: Any,
) -> Any:
    """Unless a frame's length is a power of 2, the runtime's float32 STFT loses digits."""
    if x.is_complex() or (window is not None and window.is_complex()):
        return NotImplemented

    def by_the_runtime(dtype: torch.dtype) -> Tensor:
        options = (
            n_fft,
            hop_length,
            win_length,
            None if window is None else window.to(dtype),
        )
        result = aten.stft.default(
            x.to(dtype), *options, normalized, onesided, True, *rest
        )
        return torch.view_as_real(result).to(x.dtype)

    if x.dtype != torch.float32 or (isinstance(n_fft, int) and n_fft.bit_count() == 1):
        pairs = by_the_runtime(x.dtype)
    elif (
        any(rest)
        or not all(isinstance(n, int | None) for n in (n_fft, hop_length))
        or n_fft > LONGEST_TABLE
    ):
        pairs = by_the_runtime(torch.float64)
    else:
        taper = (
            x.new_ones(win_length or n_fft) if window is None else window.to(x.dtype)
        )
        taper = taper / n_fft**0.5 if normalized else taper
        bins = n_fft if onesided is False else n_fft // 2 + 1
        pairs = _filtered(x, n_fft, hop_length or n_fft // 4, taper, bins)
    pairs = _real_at_the_ends(pairs, -3, n_fft)
    return torch.view_as_complex(pairs.contiguous()) if return_complex else pairs


def _padded_and_cut(x: Tensor, dim: int, length: int) -> Tensor:
    padded = F.pad(x, [0, 0] * (x.dim() - 1 - dim) + [0, length])
    return padded.index_select(dim, torch.arange(length, device=x.device))


_RESIZED = operator(
    "resized(Tensor x, int dim, SymInt length) -> Tensor", _padded_and_cut
)


@FOURIER.lowers(_RESIZED, stands_alone=True)
def _resized(g: Builder, x: Operand, dim: int, length: Any) -> ir.Value:
    """Zeros are added first, so that no branch asks which is longer."""
    sizes = [axis.size for axis in x.axes or ()]
    sizes[dim], amounts = length, [0] * 2 * len(sizes)
    amounts[len(sizes) + dim] = length
    padded = g.op("Pad", x.value, g.shape(amounts))
    return shaped(g.op("Gather", padded, g.counting(length), axis=dim), sizes)


def _of_length(x: Tensor, dim: int, length: int) -> Any:
    if x.is_complex():
        pairs = _RESIZED(torch.view_as_real(x.resolve_conj()), dim % x.dim(), length)
        return torch.view_as_complex(pairs.contiguous())
    return _RESIZED(x, dim % x.dim(), length)


def _resizing(name: str) -> Callable[..., Any]:
    transform = getattr(torch.fft, name)
    # These take the first half of a spectrum.
    takes_half = name.startswith(("irfft", "hfft"))

    def stand_in(
        x: Tensor, n: Any = None, dim: Any = None, norm: Any = None, s: Any = None
    ) -> Any:
        given = s if n is None else n
        lengths = list(given) if isinstance(given, (list, tuple)) else [given]
        if not all(type(length) in (int, torch.SymInt) for length in lengths):
            return NotImplemented
        dims = (
            range(-len(lengths), 0)
            if dim is None
            else [dim] if isinstance(dim, int) else dim
        )
        sizes = [*lengths, *(x.shape[d] for d in dims)]
        if not jit.is_tracing() and all(isinstance(size, int) for size in sizes):
            return NotImplemented
        for place, (axis, length) in enumerate(zip(dims, lengths, strict=True), 1):
            if not surely(length <= 0):
                is_half = takes_half and place == len(lengths)
                x = _of_length(x, axis, length // 2 + 1 if is_half else length)
        return transform(x, given, **({} if dim is None else {"dim": dim}), norm=norm)

    return stand_in


for _kind in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    for _name in (_kind, f"{_kind}2", f"{_kind}n"):
        _operator = getattr(aten, f"fft_{_name}").default
        FOURIER.captures_for(getattr(torch.fft, _name), _operator)(_resizing(_name))


AUDIO = BuiltInFix(
    "audio",
    "istft gives a graph that is not valid, or fixes the number of frames.",
    [
        Case(
            "inverse_spectrogram",
            lambda x: torch.istft(
                torch.view_as_complex(x), 8, 2, window=wave(8).to(x.device) + 3
            ),
            (wave(2, 5, 6, 2),),
            (2,),
        )
    ],
)


def _overlapped(frames: Tensor, length: int, hop: int) -> Tensor:
    """The sum of frames, [..., count, length], that each start `hop` after the last.

    Their pieces of `hop` samples form rows. Read at a width one less, each row moves on.
    """
    pieces, count = -(-length // hop), frames.size(-2)
    rows = F.pad(frames, (0, pieces * hop - length)).unflatten(-1, (pieces, hop))
    rows = F.pad(rows.transpose(-2, -3).flatten(-2), (0, pieces * hop))
    skewed: Tensor = rows.flatten(-2)[..., : -pieces * hop].unflatten(-1, (pieces, -1))
    return skewed.sum(-2).narrow(-1, 0, (count - 1) * hop + length)


@AUDIO.captures_for(torch.istft, Tensor.istft)
def _istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: Any = None,
    return_complex: bool = False,
) -> Any:
    if not input.is_complex() or (window is not None and window.is_complex()):
        return NotImplemented
    n_fft = int(n_fft)
    hop, width = int(hop_length or n_fft // 4), int(win_length or n_fft)
    spectra, norm = input.transpose(-1, -2), "ortho" if normalized else None
    if return_complex:
        parts = torch.view_as_real(torch.fft.ifft(spectra, norm=norm)).movedim(-1, 0)
    else:
        parts = torch.fft.irfft(spectra, n_fft, norm=norm)
    window = parts.new_ones(width) if window is None else window
    window = F.pad(window, ((n_fft - width) // 2, (n_fft - width + 1) // 2))
    weights = (window * window).expand(parts.size(-2), n_fft)
    total, envelope = (_overlapped(x, n_fft, hop) for x in (parts * window, weights))
    start = n_fft // 2 if center else 0
    if length is None:
        length = total.size(-1) - 2 * start
    # One index past the end stands for the zeros that a greater length is filled with.
    places = torch.arange(length, device=input.device) + start
    places = torch.minimum(places, places.new_zeros([]) + total.size(-1))
    signal = F.pad(total / envelope, (0, 1)).index_select(-1, places)
    if return_complex:
        return torch.view_as_complex(signal.movedim(0, -1).contiguous())
    return signal
