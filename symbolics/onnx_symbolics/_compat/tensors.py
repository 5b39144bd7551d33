"""Questions about a tensor or a size that may be only traced."""

import re
from typing import Any, TypeGuard

import torch

from onnx_symbolics._compat.attributes import script_type_of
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


def holds_packed_weights(model: Any) -> bool:
    """Those of a quantized layer, which are an object of C++'s and no tensor."""
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    return any(
        re.search(r"\.(quantized|rnn)\.", str(script_type_of(value)()))
        for module in modules
        for value in vars(module).values()
        if type(value) is torch.ScriptObject
    )
