"""Runs the model for reference, and leaves it and the random generators as they were."""

import contextlib
from dataclasses import dataclass
from typing import Any

import torch

from onnx_symbolics._call import Call, plain
from onnx_symbolics._state import preserved
from onnx_symbolics.exporters._torch import pytree, without_tf32


@dataclass(frozen=True)
class Eager:
    result: Any
    drew_random: bool


def _generators(devices: list[int]) -> list[torch.Tensor]:
    return [torch.get_rng_state(), *map(torch.cuda.get_rng_state, devices)]


def run_eager(
    model: Any,
    call: Call,
    *,
    force_eval: bool = False,
    watch: contextlib.AbstractContextManager[Any] | None = None,
) -> Eager:
    """`watch` is entered around the model alone."""
    args, kwargs = call.copy().tree
    devices = list(range(torch.cuda.device_count() * torch.cuda.is_initialized()))
    with (
        preserved(model),
        torch.random.fork_rng(devices),
        torch.no_grad(),
        without_tf32(),
    ):
        if force_eval and isinstance(model, torch.nn.Module):
            model.eval()
        before = _generators(devices)
        with watch or contextlib.nullcontext():
            result = model(*args, **kwargs)
            # Copied, as it may be a buffer that is about to be restored.
            result = pytree.tree_map_only(torch.Tensor, torch.clone, plain(result))
        return Eager(result, not all(map(torch.equal, before, _generators(devices))))
