"""A drop-in `torch.onnx.export` that mends known faults and verifies the graph."""

import importlib
from typing import TYPE_CHECKING

from onnx_symbolics._errors import ExportMismatch, ExportWarning

if TYPE_CHECKING:
    from onnx_symbolics._export import export, patched
    from onnx_symbolics._load import load
    from onnx_symbolics.fixes import Case, Fix
    from onnx_symbolics.tuning import tune
    from onnx_symbolics.verification import verify

__all__ = [
    "Case",
    "ExportMismatch",
    "ExportWarning",
    "Fix",
    "export",
    "load",
    "patched",
    "tune",
    "verify",
]

# Imported on first use: pytest loads this package in every run, and torch is slow.
_HOMES = {
    "Case": "fixes",
    "Fix": "fixes",
    "export": "_export",
    "load": "_load",
    "patched": "_export",
    "tune": "tuning",
    "verify": "verification._verify",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from onnx_symbolics._extras import require_onnx_extra

    require_onnx_extra()
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
