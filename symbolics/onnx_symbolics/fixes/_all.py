"""Every fix, and the lowerings that they hold."""

from onnx_symbolics.fixes import (
    _conjugate,
    _containers,
    _factories,
    _named,
    _optimizer,
    _power,
    _printing,
    _ranges,
    _squeeze,
)

FIXES = (
    _printing.PRINTING,
    _conjugate.CONJUGATE,
    _factories.FACTORIES,
    _ranges.RANGES,
    _named.NAMED_TENSORS,
    _containers.DICTS,
    _squeeze.SQUEEZE,
    _power.POW,
    _optimizer.OPTIMIZER,
)
LOWERINGS = {op: lowering for fix in FIXES for op, lowering in fix.lowerings.items()}
CAPTURES = {function: ours for fix in FIXES for function, ours in fix.captures.items()}
