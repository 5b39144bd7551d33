"""Every fix."""

from collections.abc import Callable, Iterable
from typing import Any

from onnx_symbolics.fixes import (
    _aliases,
    _attention,
    _audio,
    _bessel,
    _bits,
    _complex,
    _conjugate,
    _dicts,
    _division,
    _doubles,
    _dynamic,
    _experts,
    _factories,
    _factorizations,
    _fourier,
    _gamma,
    _histograms,
    _kernels,
    _layers,
    _linalg,
    _losses,
    _named_tensors,
    _nearest,
    _non_finite,
    _norms,
    _optimizer,
    _ordering,
    _packed,
    _polynomials,
    _pooling,
    _power,
    _printing,
    _promotion,
    _quantization,
    _ranges,
    _recurrent,
    _reductions,
    _resize,
    _scale_factors,
    _scans,
    _scatter,
    _series,
    _singular_values,
    _special,
    _squeeze,
    _stability,
    _statistics,
    _views,
    _volumes,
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
    _aliases.ALIASES,
    _stability.STABILITY,
    _gamma.GAMMA,
    _special.SPECIAL,
    _polynomials.POLYNOMIALS,
    _complex.COMPLEX,
    _linalg.LINALG,
    _factorizations.FACTORIZATIONS,
    _singular_values.SINGULAR_VALUES,
    _bessel.BESSEL,
    _series.SERIES,
    _statistics.STATISTICS,
    _bits.BITS,
    _doubles.DOUBLES,
    _pooling.POOLING,
    _windows.WINDOWS,
    _resize.RESIZE,
    _nearest.NEAREST,
    _scale_factors.SCALE_FACTORS,
    _volumes.VOLUMES,
    _layers.LAYERS,
    _losses.LOSSES,
    _dynamic.DYNAMIC,
    _experts.EXPERTS,
    _histograms.HISTOGRAMS,
    _non_finite.NON_FINITE,
    _fourier.FOURIER,
    _audio.AUDIO,
    _norms.NORMS,
    _recurrent.RECURRENT,
    _packed.PACKED,
    _quantization.QUANTIZATION,
    _kernels.KERNELS,
    _pooling.NAN_POOLING,
    _stability.SIGMOID_TAIL,
)
CAPTURES: dict[Any, list[Callable[..., Any]]] = {}
for _function, _ours in (pair for fix in FIXES for pair in fix.captures):
    CAPTURES.setdefault(_function, []).append(_ours)
METHODS = [pair for fix in FIXES for pair in fix.methods]


def chosen(opt_in: Iterable[str]) -> tuple[Fix, ...]:
    """The fixes that always apply, and the optional ones that are named."""
    names = {opt_in} if isinstance(opt_in, str) else set(opt_in)
    optional = [fix.name for fix in FIXES if fix.optional]
    if unknown := names - set(optional):
        raise ValueError(
            f"opt_in takes {' and '.join(optional)}, not {min(unknown)!r}."
        )
    return tuple(fix for fix in FIXES if not fix.optional or fix.name in names)
