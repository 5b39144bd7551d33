"""torch's global settings: changed for a while, and put back as they were.

Precision is set without torch.backends, whose flags torch's own test tools freeze.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from onnx_symbolics._compat import core

# A key that is "none" takes the value of its backend's "all", and that the generic one.
_PRECISION_KEYS = [
    ("generic", "all"),
    *(
        (backend, kernel)
        for backend in ("cuda", "mkldnn")
        for kernel in ("all", "matmul", "conv", "rnn")
    ),
]
_Precisions = dict[tuple[str, str], str]


def _own_precisions() -> _Precisions:
    """Read each `fp32_precision` as it was set. torch shows only what it inherits."""
    found: _Precisions = {}
    with ExitStack() as stack:
        for backend, kernel in _PRECISION_KEYS:
            own = found[backend, kernel] = core.precision_of(backend, kernel)
            if kernel == "all":
                stack.callback(core.set_precision, backend, kernel, own)
                core.set_precision(backend, kernel, "none")
    return found


def _set_precisions(wanted: _Precisions) -> None:
    # Only those that differ, since cuDNN's default is no value that can be set again.
    for key, value in _own_precisions().items():
        if value != wanted[key]:
            core.set_precision(*key, wanted[key])


@contextmanager
def _kept_precisions() -> Iterator[None]:
    before = _own_precisions()
    try:
        yield
    finally:
        _set_precisions(before)


def _allows_cudnn_tf32() -> bool:
    """Read the older flag, once the newer ones are "ieee". torch raises if they clash."""
    try:
        return bool(core.get_cudnn_tf32())
    except RuntimeError:
        return True


@contextmanager
def full_precision(*, on_gpu: bool) -> Iterator[None]:
    """Compute float32 with all its digits, and not in TF32 or bfloat16."""
    with _kept_precisions(), ExitStack() as stack:
        for backend, kernel in _PRECISION_KEYS:
            if backend == "mkldnn" or (backend == "cuda" and on_gpu):
                core.set_precision(backend, kernel, "ieee")
        if on_gpu:
            # The older flags follow, or a model that reads one would fail.
            older = torch.get_float32_matmul_precision()
            stack.callback(torch.set_float32_matmul_precision, older)
            stack.callback(core.set_cudnn_tf32, _allows_cudnn_tf32())
            torch.set_float32_matmul_precision("highest")
            core.set_cudnn_tf32(False)
        yield


@contextmanager
def backends_off() -> Iterator[None]:
    """Turn the backends off for torch.export, whose own way trips over `fp32_precision`."""
    with ExitStack() as stack:
        stack.callback(core.set_mkldnn_enabled, torch.backends.mkldnn.enabled)
        stack.callback(core.set_cudnn_enabled, torch.backends.cudnn.enabled)
        stack.enter_context(torch.backends.nnpack.flags(enabled=False))
        core.set_mkldnn_enabled(False)
        core.set_cudnn_enabled(False)
        yield


def used_gpus() -> list[int]:
    """Return the numbers of the GPUs, or none if torch has not started CUDA."""
    return list(range(torch.cuda.device_count() * torch.cuda.is_initialized()))


@contextmanager
def kept_settings() -> Iterator[None]:
    """Put back what an exporter or a model may leave changed, random generators too."""
    attention = torch.backends.mha
    settings: list[tuple[Callable[[Any], object], Any]] = [
        (torch.set_grad_enabled, torch.is_grad_enabled()),
        (torch.set_default_dtype, torch.get_default_dtype()),
        (torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled()),
        (attention.set_fastpath_enabled, attention.get_fastpath_enabled()),
        (core.set_mkldnn_enabled, torch.backends.mkldnn.enabled),
        (core.set_cudnn_enabled, torch.backends.cudnn.enabled),
    ]
    with _kept_precisions(), torch.random.fork_rng(used_gpus()), ExitStack() as stack:
        for put_back, value in settings:
            stack.callback(put_back, value)
        yield


@contextmanager
def fewer_collections() -> Iterator[None]:
    """Have Python collect garbage less often in the block, where an export makes many objects."""
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0] and max(thresholds[0], 200_000))
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
