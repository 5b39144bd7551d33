"""The list of all fixes, in the order that they see a call."""

from collections.abc import Callable, Iterable
from typing import Any

from onnx_symbolics.fixes import (
    _attention,
    _bits,
    _complex,
    _conjugate,
    _division,
    _doubles,
    _dynamic,
    _elsewhere,
    _experts,
    _factories,
    _factorizations,
    _fourier,
    _gamma,
    _groups,
    _layers,
    _linalg,
    _losses,
    _non_finite,
    _ordering,
    _packed,
    _polynomials,
    _pooling,
    _power,
    _promotion,
    _quantization,
    _recurrent,
    _reductions,
    _resize,
    _scans,
    _scatter,
    _series,
    _singular_values,
    _size_arithmetic,
    _size_branches,
    _sparse,
    _special,
    _squeeze,
    _stability,
    _statistics,
    _views,
    _volumes,
    _windows,
)

FIXES = (
    _elsewhere.PRINTING,
    _conjugate.CONJUGATE,
    _factories.FACTORIES,
    _factories.RANGES,
    _elsewhere.NAMED_TENSORS,
    _elsewhere.DICTS,
    _squeeze.SQUEEZE,
    _power.POW,
    _elsewhere.OPTIMIZER,
    _division.DIVISION,
    _size_arithmetic.SIZE_ARITHMETIC,
    _attention.ATTENTION,
    _promotion.PROMOTION,
    _reductions.REDUCTIONS,
    _scans.SCANS,
    _ordering.ORDERING,
    _scatter.SCATTER,
    _views.VIEWS,
    _views.ALIASES,
    _stability.STABILITY,
    _gamma.GAMMA,
    _special.SPECIAL,
    _polynomials.POLYNOMIALS,
    _complex.COMPLEX,
    _linalg.LINALG,
    _factorizations.FACTORIZATIONS,
    _singular_values.SINGULAR_VALUES,
    _special.BESSEL,
    _series.SERIES,
    _statistics.STATISTICS,
    _bits.BITS,
    _groups.GROUPS,
    _sparse.SPARSE,
    _doubles.DOUBLES,
    _pooling.POOLING,
    _pooling.DYNAMIC_WINDOWS,
    _windows.WINDOWS,
    _resize.RESIZE,
    _resize.NEAREST,
    _resize.SCALE_FACTORS,
    _volumes.VOLUMES,
    _layers.LAYERS,
    _losses.LOSSES,
    _dynamic.DYNAMIC,
    _dynamic.DYNAMIC_OPERANDS,
    _experts.EXPERTS,
    _statistics.HISTOGRAMS,
    _non_finite.NON_FINITE,
    _fourier.FOURIER,
    _fourier.AUDIO,
    _layers.NORMS,
    _recurrent.RECURRENT,
    _packed.PACKED,
    _quantization.QUANTIZATION,
    _elsewhere.KERNELS,
    _pooling.NAN_POOLING,
    _stability.SIGMOID_TAIL,
    _size_branches.SIZE_BRANCHES,
)
# The fixes' stand-ins, by the torch function that each replaces.
CAPTURES: dict[Any, list[Callable[..., Any]]] = {}
for _function, _ours in (pair for fix in FIXES for pair in fix.captures):
    CAPTURES.setdefault(_function, []).append(_ours)
# Each patched method of torch's, with the stand-in that a fix has for it.
METHODS = [pair for fix in FIXES for pair in fix.methods]


def named(opt_in: Iterable[str]) -> set[str]:
    """Return the names of these fixes, or raise if one is no fix's."""
    names = {opt_in} if isinstance(opt_in, str) else set(opt_in)
    if unknown := names - {fix.name for fix in FIXES}:
        raise ValueError(
            f"opt_in takes the name of a fix, and {min(unknown)!r} is none. "
            "`onnx-symbolics fixes` lists them."
        )
    return names
