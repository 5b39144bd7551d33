"""Calls that give their input back, or a view of it, where the exporters see a copy."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics.fixes._fix import Case, Fix, wave


def _write_to_aliases(x: Tensor) -> Tensor:
    y = x.clone()
    y.type_as(x).add_(1)
    F.dropout(y, training=False).mul_(2)
    torch.einsum("...ii->...i", y).neg_()
    return y


ALIASES = Fix(
    "aliases",
    "A write to the result of type_as, dropout or einsum does not reach its input.",
    [Case("writes_to_results", _write_to_aliases, (wave(2, 3, 3),))],
)


@ALIASES.captures_for(Tensor.type_as)
def _of_its_own_type(x: Tensor, other: Tensor) -> Any:
    return x if (x.dtype, x.device) == (other.dtype, other.device) else NotImplemented


@ALIASES.captures_for(F.dropout, torch.dropout)
def _with_none_dropped(
    x: Tensor, p: Any, train: Any = None, training: Any = None, inplace: bool = False
) -> Any:
    return x if train is False or training is False else NotImplemented


def _labels(term: str, rank: int) -> list[Any]:
    """One for each axis. Those that `...` stands for get numbers."""
    before, dots, after = term.partition("...")
    return [*before, *range((rank - len(before + after)) * bool(dots)), *after]


@ALIASES.captures_for(torch.einsum)
def _with_no_sum(equation: Any, x: Any) -> Any:
    if not isinstance(equation, str) or "->" not in equation or not torch.is_tensor(x):
        return NotImplemented
    source, target = equation.replace(" ", "").split("->")
    labels = _labels(source, x.dim())
    wanted = _labels(target, len(set(labels)))
    if len(labels) != x.dim() or sorted(map(str, wanted)) != sorted(
        map(str, {*labels})
    ):
        return NotImplemented
    for label in wanted:
        while labels.count(label) > 1:
            first, second = [i for i, own in enumerate(labels) if own == label][:2]
            x = x.diagonal(0, first, second)
            del labels[second], labels[first]
            labels.append(label)
    return x.permute([labels.index(label) for label in wanted])
