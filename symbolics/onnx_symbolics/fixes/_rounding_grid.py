"""The grid to which dynamic quantization rounds an activation: its own range, and 0."""

import torch

from onnx_symbolics.fixes._terms import Term, where


def own_grid(x: Term, levels: int) -> tuple[Term, Term, Term]:
    """The whole steps, as floats; the size of a step; and the step that stands for 0."""
    low = x.op("ReduceMin", keepdims=0).min(0)
    span = (x.op("ReduceMax", keepdims=0).max(0) - low).to(torch.float64)
    scale = where(span > 0, span / levels, 1).to(x.dtype)
    zero = (-low / scale).op("Round")
    return ((x * (1 / scale)).op("Round") + zero).max(0).min(255), scale, zero


def on_own_grid(x: Term, levels: int) -> Term:
    steps, scale, zero = own_grid(x, levels)
    return (steps - zero) * scale
