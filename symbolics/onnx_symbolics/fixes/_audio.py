"""The inverse of a short-time Fourier transform, at any length."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics.fixes._fix import Case, Fix, wave

AUDIO = Fix(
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
