"""Conjugates, and the lazy negation that `.conj().imag` leaves behind."""

import onnx_ir as ir
import torch

from onnx_symbolics._compat import private_aten
from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

CONJUGATE = BuiltInFix(
    "conjugate",
    "conj_physical and the imaginary part of a conjugate cannot be exported.",
    [
        Case(
            "imaginary_part_of_a_conjugate",
            lambda x: torch.view_as_complex(x).conj().imag,
            (wave(3, 2),),
            min_opset=18,
        ),
        Case(
            "physical_conjugate",
            lambda x: torch.view_as_complex(x).conj_physical(),
            (wave(3, 2),),
            min_opset=18,
        ),
    ],
    every_opset=True,
)


@CONJUGATE.lowers(
    aten.conj.default,
    aten.conj_physical.default,
    private_aten.conj_physical.default,
    takes_complex=True,
)
def _conjugate(g: Builder, x: Operand) -> ir.Value:
    if not x.dtype.is_complex:
        return x.value
    return g.op("Mul", x.value, g.constant([1, -1], x.dtype.to_real()))


@CONJUGATE.lowers(private_aten.neg_view.default, takes_complex=True)
def _negate(g: Builder, x: Operand) -> ir.Value:
    return g.op("Neg", x.value)
