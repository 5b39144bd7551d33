"""Running a model leaves its caches, counters and statistics as they were."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from onnx_symbolics.exporters._torch import has_data, unrecorded


@contextmanager
def preserved(model: Any) -> Iterator[None]:
    """Restores attributes and buffers. Parameters are too large to copy, and are not."""
    modules = list(model.modules()) if isinstance(model, torch.nn.Module) else []
    modes = [module.training for module in modules]
    tables = [
        (table, dict(table))
        for module in modules
        if not isinstance(module, torch.jit.ScriptModule)
        for table in (vars(module), module._buffers)
    ]
    held = [value for module in modules for value in vars(module).values()]
    held += [buffer for module in modules for buffer in module.buffers(recurse=False)]
    with unrecorded():
        copies = [
            (value, value.detach().clone())
            for value in held
            if has_data(value) and value.layout == torch.strided
        ]
    try:
        yield
    finally:
        for table, saved in tables:
            table.clear()
            table.update(saved)
        for module, mode in zip(modules, modes, strict=True):
            module.training = mode
        with unrecorded():
            for value, copy in copies:
                if not torch.equal(value, copy):
                    value.data.copy_(copy)
