"""Every fix."""

from collections.abc import Iterable

from onnx_symbolics.fixes import (
    _attention,
    _complex,
    _conjugate,
    _dicts,
    _division,
    _dynamic,
    _factories,
    _gamma,
    _kernels,
    _layers,
    _linalg,
    _named_tensors,
    _optimizer,
    _ordering,
    _polynomials,
    _pooling,
    _power,
    _printing,
    _promotion,
    _ranges,
    _reductions,
    _resize,
    _scans,
    _scatter,
    _special,
    _squeeze,
    _stability,
    _views,
    _windows,
)
from onnx_symbolics.fixes._fix import Fix

FIXES = (
    _printing.PRINTING,
    _conjugate.CONJUGATE,
    _factories.FACTORIES,
    _ranges.RANGES,
    _named_tensors.NAMED_TENSORS,
    _dicts.DICTS,
    _squeeze.SQUEEZE,
    _power.POW,
    _optimizer.OPTIMIZER,
    _division.DIVISION,
    _attention.ATTENTION,
    _promotion.PROMOTION,
    _reductions.REDUCTIONS,
    _scans.SCANS,
    _ordering.ORDERING,
    _scatter.SCATTER,
    _views.VIEWS,
    _stability.STABILITY,
    _gamma.GAMMA,
    _special.SPECIAL,
    _polynomials.POLYNOMIALS,
    _complex.COMPLEX,
    _linalg.LINALG,
    _pooling.POOLING,
    _windows.WINDOWS,
    _resize.RESIZE,
    _layers.LAYERS,
    _dynamic.DYNAMIC,
    _kernels.KERNELS,
    _pooling.NAN_POOLING,
    _stability.SIGMOID_TAIL,
)
CAPTURES = {function: ours for fix in FIXES for function, ours in fix.captures}


def chosen(opt_in: Iterable[str]) -> tuple[Fix, ...]:
    """The fixes that always apply, and the optional ones that are named."""
    names = {opt_in} if isinstance(opt_in, str) else set(opt_in)
    optional = [fix.name for fix in FIXES if fix.optional]
    if unknown := names - set(optional):
        raise ValueError(
            f"opt_in takes {' and '.join(optional)}, not {min(unknown)!r}."
        )
    return tuple(fix for fix in FIXES if not fix.optional or fix.name in names)
