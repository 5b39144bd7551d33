"""Looking at a tensor leaves the graph alone. See exporters/dynamo/_printing.py."""

import torch

from onnx_symbolics.fixes._fix import Case, Fix, wave


def _format_a_number(x: torch.Tensor) -> torch.Tensor:
    _ = f"mean {x.mean():.2f} of {x.shape[0]:4d} rows"
    return x + 1


def _list_without_use(x: torch.Tensor) -> torch.Tensor:
    x.tolist()
    return x + 1


PRINTING = Fix(
    "printing",
    "A formatted number stops the export, and an unused tolist() fixes dynamic axes.",
    [
        Case("formatted_number", _format_a_number, (wave(3, 2),), dynamic=(0,)),
        Case("unused_tolist", _list_without_use, (wave(3, 2),), dynamic=(0,)),
    ],
    every_opset=True,
)
