"""A model that is prepared for quantization is exported with the scales it has by now."""

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.ao import quantization

from onnx_symbolics._compat import has_data, patches
from onnx_symbolics._errors import warn

_FAKE_QUANTIZERS = (
    quantization.FakeQuantize.forward,
    quantization.FusedMovingAvgObsFakeQuantize.forward,
)


def _modules(model: Any) -> list[Any]:
    return list(model.modules()) if isinstance(model, torch.nn.Module) else []


def _quantizers(model: Any) -> list[Any]:
    return [
        module
        for module in _modules(model)
        if isinstance(module, quantization.FakeQuantize)
        and type(module).forward in _FAKE_QUANTIZERS
        and has_data(module.scale)
    ]


@contextmanager
def observers_stopped(model: Any) -> Iterator[None]:
    """Stop the model's observers in the block, for the export and its verification."""
    running = [module for module in _quantizers(model) if module.observer_enabled.any()]
    observers = [
        module
        for module in _modules(model)
        if isinstance(module, quantization.ObserverBase)
        and type(module).__module__ == quantization.ObserverBase.__module__
    ]
    if any(module.fake_quant_enabled.any() for module in running):
        warn(
            "The model's observers are on, so in PyTorch each call moves its scales. The "
            "graph keeps them as they are now. To compare the two, first call "
            "model.apply(torch.ao.quantization.disable_observer)."
        )
    with ExitStack() as stack:
        for module in running:
            module.disable_observer()
            stack.callback(module.enable_observer)
        for module in observers:
            stack.enter_context(patches.MODULE_FORWARD.replaced_on(module, lambda x: x))
        yield


def _fixed(module: Any) -> Callable[[Tensor], Tensor]:
    if not module.fake_quant_enabled.any():
        return lambda x: x
    observer = module.activation_post_process
    limits = {"quant_min": observer.quant_min, "quant_max": observer.quant_max}
    if not module.is_per_channel:
        grid = {"scale": float(module.scale), "zero_point": int(module.zero_point)}
        return functools.partial(
            torch.fake_quantize_per_tensor_affine, **grid, **limits
        )
    return lambda x: torch.fake_quantize_per_channel_affine(
        x, module.scale, module.zero_point, module.ch_axis, **limits
    )


@contextmanager
def at_fixed_scales(model: Any) -> Iterator[None]:
    """Have each fake quantizer use today's scale in the block, since a trace cannot
    read its switches.
    """
    with ExitStack() as stack:
        for module in _quantizers(model):
            stack.enter_context(
                patches.MODULE_FORWARD.replaced_on(module, _fixed(module))
            )
        yield
