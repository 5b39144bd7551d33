"""Named tensors are refused by name. The work is in exporters/_named_tensors.py."""

import torch

from onnx_symbolics._compat import TORCH_HAS_NAMES
from onnx_symbolics.fixes._fix import Case, Fix, wave

_REFUSAL = "Named tensors are not supported with the tracer"
_CASES = [
    Case(
        "names_argument",
        lambda x: x + torch.zeros(3, 2, names=("N", "C")),  # type: ignore[call-overload]
        (wave(3, 2),),
        refusal=_REFUSAL,
    ),
    Case("select_by_name", lambda x: x.select("N", 1), (wave(3, 2),), refusal=_REFUSAL),
]

NAMED_TENSORS = Fix(
    "named-tensors",
    "Named tensors, where torch has them, fail with errors that do not name the cause.",
    _CASES if TORCH_HAS_NAMES else [],
    every_opset=True,
)
