"""The optimizer keeps values. The work is in passes/_exact_rules.py."""

import torch

from onnx_symbolics.fixes._fix import Case, Fix, wave

OPTIMIZER = Fix(
    "optimizer",
    "The optimizer drops a small addend and a factor near 1, and fuses clamps wrongly.",
    [
        Case("small_addend", lambda x: x / (x.norm() + 1e-9), (torch.zeros(3),)),
        Case("factor_near_one", lambda x: (x * 1.000005 - x) * 1e6, (wave(3),)),
        Case("disjoint_clamps", lambda x: x.clamp(0, 1).clamp(2, 3), (wave(4),)),
    ],
    every_opset=True,
)
