"""Dicts in and out. The work is in _core/_structure.py and exporters/torchscript/."""

import torch

from onnx_symbolics._compat import jit
from onnx_symbolics.fixes._fix import Case, Fix, wave


class _Doubled(torch.nn.Module):
    def forward(self, values: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {key: value * 2 for key, value in values.items()}


class _AcrossScript(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.doubled = jit.script(_Doubled())

    def forward(self, values: dict[str, torch.Tensor]) -> torch.Tensor:
        doubled: dict[str, torch.Tensor] = self.doubled(values)
        return doubled["a"] - doubled["b"]


DICTS = Fix(
    "dicts",
    "Dicts with int keys, or that cross scripted code, cannot be exported.",
    [
        Case(
            "int_keys",
            lambda d: {1: {"gap": d[0] - d[5]}},
            ({0: wave(2), 5: wave(2) + 1},),
        ),
        Case("across_script", _AcrossScript, ({"b": wave(2), "a": wave(2) + 1},)),
    ],
    every_opset=True,
)
