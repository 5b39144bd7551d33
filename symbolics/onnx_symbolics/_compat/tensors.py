"""Questions about a tensor or a size that may be only traced."""

from typing import Any, TypeGuard

import torch

from onnx_symbolics._compat.names import core

# torch 2.11 has named tensors, and 2.13 has none.
TORCH_HAS_NAMES = hasattr(torch.Tensor, "refine_names")


def has_data(value: object) -> TypeGuard[torch.Tensor]:
    return (
        isinstance(value, torch.Tensor)
        and not isinstance(value, core.FakeTensor)
        and not value.is_meta
    )


def surely(condition: Any) -> bool:
    """Whether it holds at every size. Asking so fixes no dynamic size, as `if` would."""
    holds: bool = core.statically_known_true(condition)
    return holds


def is_data_dependent(size: Any) -> bool:
    return isinstance(size, torch.SymInt) and core.has_free_unbacked_symbols(size)
