"""The fixes whose work is done in `exporters` and `passes`, with the cases that prove them."""

import torch

from onnx_symbolics._compat import TORCH_HAS_NAMES, jit
from onnx_symbolics.fixes._fix import BuiltInFix, Case, wave


def _format_a_number(x: torch.Tensor) -> torch.Tensor:
    _ = f"mean {x.mean():.2f} of {x.shape[0]:4d} rows"
    return x + 1


def _list_without_use(x: torch.Tensor) -> torch.Tensor:
    x.tolist()
    return x + 1


PRINTING = BuiltInFix(
    "printing",
    "A formatted number stops the export, and an unused tolist() fixes dynamic axes.",
    [
        Case("formatted_number", _format_a_number, (wave(3, 2),), dynamic=(0,)),
        Case("unused_tolist", _list_without_use, (wave(3, 2),), dynamic=(0,)),
    ],
    every_opset=True,
)


_NAMES_REFUSAL = "Named tensors are not supported with the tracer"
_NAMES_CASES = [
    Case(
        "names_argument",
        lambda x: x + torch.zeros(3, 2, names=("N", "C")),  # type: ignore[call-overload]
        (wave(3, 2),),
        refusal=_NAMES_REFUSAL,
    ),
    Case(
        "select_by_name",
        lambda x: x.select("N", 1),
        (wave(3, 2),),
        refusal=_NAMES_REFUSAL,
    ),
]

NAMED_TENSORS = BuiltInFix(
    "named-tensors",
    "Named tensors, where torch has them, fail with errors that do not name the cause.",
    _NAMES_CASES if TORCH_HAS_NAMES else [],
    every_opset=True,
)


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


DICTS = BuiltInFix(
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


OPTIMIZER = BuiltInFix(
    "optimizer",
    "The optimizer drops a small addend and a factor near 1, and fuses clamps wrongly.",
    [
        Case("small_addend", lambda x: x / (x.norm() + 1e-9), (torch.zeros(3),)),
        Case("factor_near_one", lambda x: (x * 1.000005 - x) * 1e6, (wave(3),)),
        Case("disjoint_clamps", lambda x: x.clamp(0, 1).clamp(2, 3), (wave(4),)),
    ],
    every_opset=True,
)


T = torch.tensor
KERNELS = BuiltInFix(
    "kernels",
    "A graph does not load or run for a type that has no kernel, or an empty tensor.",
    [
        Case(
            "bools",
            lambda a: a.masked_fill(a.flip(0), True),
            (T([False, False, True]),),
        ),
        Case(
            "bfloat16", lambda x: (x + torch.ones_like(x)).relu(), (wave(3).bfloat16(),)
        ),
        Case(
            "half_scatter",
            lambda x, i: x.scatter_add(0, i, x),
            (wave(2).half(), T([0, 0])),
        ),
        Case("empty", lambda x: (x.reshape(3, 0), x.mean(0)), (torch.zeros(0, 3),)),
    ],
)
KERNELS.distrusts(
    "zeros ones zeros_like ones_like new_zeros new_ones",
    lambda dtype, self=None, **_: (dtype or (self and self.dtype)) == torch.bfloat16,
)
# To Reshape, a 0 means the size that the input has.
KERNELS.distrusts(
    "reshape view",
    lambda shape=None, size=None, **_: isinstance(sizes := shape or size, list)
    and 0 in sizes,
)
