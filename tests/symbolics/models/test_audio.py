"""Short-time Fourier transforms, there and back, at other lengths."""

import pytest
import torch

import onnx_symbolics
from tests.support.symbolics.helpers import wave
from tests.support.symbolics.running import Using, holds

OPTIONS = {
    "usual": {"hop_length": 4, "window": torch.hann_window(16)},
    "short_window": {"hop_length": 3, "win_length": 10, "window": wave(10) + 3},
    "plain": {"center": False, "normalized": True, "onesided": False},
}


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.long(keep=1)
def test_a_signal_is_filtered_between_the_two(name, path, dynamo):
    def run(x):
        spectrum = torch.stft(x, 16, return_complex=True, **OPTIONS[name])
        masked = spectrum * spectrum.abs().sigmoid()
        length = x.shape[1] if name == "usual" else None
        return torch.istft(masked, 16, length=length, **OPTIONS[name])

    others, axes = [(wave(3, 75) ** 3,)], [{0: "batch", 1: "samples"}]
    holds(Using(run), (wave(2, 48) ** 3,), others, path, axes, dynamo=dynamo)


@pytest.mark.long(keep=1)
def test_one_complex_signal_padded_to_a_length(path, dynamo):
    def run(x):
        return torch.istft(torch.view_as_complex(x), 8, length=30, return_complex=True)

    holds(Using(run), (wave(8, 6, 2),), [], path, dynamo=dynamo, opset_version=17)


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("n_fft", [400, 1200])
@pytest.mark.long(keep=1)
def test_a_frame_of_any_length_keeps_its_digits(n_fft, name, path, dynamo):
    options = {"win_length": 16, **OPTIONS[name], "hop_length": 160}

    def run(x):
        return torch.view_as_real(torch.stft(x, n_fft, return_complex=True, **options))

    x = torch.randn(2000, generator=torch.Generator().manual_seed(0))
    holds(Using(run), (x,), [(x[:1500],)], path, [{0: "samples"}], dynamo=dynamo)
    error = onnx_symbolics.load(path)(x) - run(x)
    assert error.abs().max() < 2e-6 * run(x).abs().max()
