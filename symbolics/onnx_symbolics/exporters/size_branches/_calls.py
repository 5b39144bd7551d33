"""Stand-ins for the functions of torch's that would take a traced size for a constant."""

import functools
import math
from collections.abc import Callable
from types import BuiltinMethodType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import core, jit, pytree, unrecorded
from onnx_symbolics.exporters.size_branches._arrays import Array
from onnx_symbolics.exporters.size_branches._lists import joined, stacked
from onnx_symbolics.exporters.size_branches._merging import Merge, Sizes
from onnx_symbolics.exporters.size_branches._numbers import Numbers
from onnx_symbolics.fixes import SCALED, WITH_ANY_GROUPS, groups_in, per_axis

_TYPED = {
    torch.Tensor: None,
    torch.FloatTensor: torch.float32,
    torch.DoubleTensor: torch.float64,
    torch.IntTensor: torch.int32,
    torch.LongTensor: torch.int64,
}


class TorchCalls:
    """With `has_values`, `torch.equal` and `torch.allclose` give a traced truth too."""

    def __init__(self, sizes: Sizes, numbers: Numbers, has_values: bool) -> None:
        self._sizes, self._numbers = sizes, numbers
        stand_ins: dict[Any, Callable[..., Any]] = {
            torch.from_numpy: lambda x: (
                x.tensor if type(x) is Array else torch.from_numpy(x)
            ),
            core.as_subclass: sizes.as_subclass,
            F.scaled_dot_product_attention: self._attention,
            F.interpolate: self._interpolated,
        }
        for functions, ours in (
            (WITH_ANY_GROUPS, self._convolved),
            ((torch.tensor, torch.as_tensor), self._tensor),
            ((torch.stack, torch.cat, torch.concat), joined),
        ):
            stand_ins |= {f: functools.partial(ours, f) for f in functions}
        stand_ins |= {f: functools.partial(self._typed, f, _TYPED[f]) for f in _TYPED}
        if has_values:
            stand_ins[torch.equal] = lambda a, b: a.shape == b.shape and (a == b).all()
            stand_ins[torch.allclose] = lambda *a, **k: torch.isclose(*a, **k).all()
        # By identity, since what the model calls may have no hash.
        self._stand_ins = {id(stock): ours for stock, ours in stand_ins.items()}

    def stand_in(self, function: Any) -> Any:
        if isinstance(function, type) and issubclass(function, torch.nn.Module):
            return functools.partial(self._layer, function)
        is_new = type(function) is BuiltinMethodType and function.__name__ == "new"
        if is_new and isinstance(like := function.__self__, Tensor) and like.is_cpu:
            return functools.partial(self._typed, function, like.dtype)
        return self._stand_ins.get(id(function), function)

    def _typed(self, stock: Any, dtype: Any, *args: Any, **named: Any) -> Any:
        """Call `torch.FloatTensor` or one of its kin, which take either sizes or data."""
        dtype = dtype or torch.get_default_dtype()
        if named or not args:
            return stock(*args, **named)
        if sizes := self._numbers.all_numbers(
            args[0] if type(args[0]) is torch.Size else args
        ):
            return torch.zeros(sizes, dtype=dtype)
        is_dynamic = (
            type(args[0]) is Array
            or stacked(args[0]) is not None
            or (
                type(args[0]) in (list, tuple)
                and self._numbers.all_numbers(pytree.tree_leaves(args[0]))
            )
        )
        if is_dynamic:
            return self._tensor(torch.tensor, args[0], dtype=dtype)
        return stock(*args)

    def _tensor(self, stock: Any, data: Any, *args: Any, **named: Any) -> Any:
        """Make a tensor of nested numbers, of which the tracer would keep the example's."""
        if type(data) is Array:
            return data.tensor.to(named.get("device"), named.get("dtype"), copy=True)
        if (whole := stacked(data)) is not None:
            is_of_floats = whole.is_floating_point() and not named.get("dtype")
            return whole.to(
                named.get("device"),
                torch.get_default_dtype() if is_of_floats else named.get("dtype"),
            )
        leaves, spec = pytree.tree_flatten(
            tuple(data) if type(data) is torch.Size else data
        )
        if not jit.get_tracing_state() or not (
            numbers := self._numbers.all_numbers(leaves)
        ):
            return stock(data, *args, **named)
        with unrecorded():
            like = stock(
                spec.unflatten(self._numbers.in_example(numbers)), *args, **named
            )
            shape = list(like.shape)
        parts = [self._sizes.tensor(number, like.dtype) for number in numbers]
        return torch.stack(parts).reshape(shape).to(like.device)

    def _convolved(self, stock: Any, *args: Any, **named: Any) -> Any:
        groups = self._numbers.traced(groups_in(args, named))
        if groups is None or type(groups) is torch.SymInt:
            return stock(*args, **named)
        # Conv is quicker, and the size may well be one that never changes.
        usual = self._sizes.in_example(groups)
        if "groups" in named:
            plain = stock(*args, **named | {"groups": usual})
        else:
            plain = stock(*args[:6], usual, *args[7:], **named)
        merge = Merge(self._sizes, groups == usual)
        return merge.of(plain, WITH_ANY_GROUPS[stock](*args, **named))

    def _layer(self, kind: type, *args: Any, **named: Any) -> Any:
        """Make a layer, which would take a size that is a tensor for a list."""

        def number(value: Any) -> Any:
            traced = (
                self._numbers.traced(value) if self._sizes.is_a_number(value) else None
            )
            return value if traced is None else traced

        return kind(*map(number, args), **{k: number(v) for k, v in named.items()})

    def _attention(self, *args: Any, **named: Any) -> Any:
        """Keep both sides of an `is_causal` that comes from a size."""
        attend: Any = F.scaled_dot_product_attention
        if (truth := self._numbers.truth(named.get("is_causal"))) is None:
            return attend(*args, **named)
        sides = (attend(*args, **named | {"is_causal": side}) for side in (True, False))
        return Merge(self._sizes, truth).of(*sides)

    def _interpolated(
        self,
        input: Tensor,
        size: Any = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
        antialias: bool = False,
    ) -> Any:
        """Resize by a factor that comes from a size, where torch takes only a constant."""
        resize = functools.partial(
            F.interpolate,
            input,
            mode=mode,
            align_corners=align_corners,
            antialias=antialias,
        )
        factors = self._numbers.all_numbers(per_axis(scale_factor, input.dim() - 2))
        # Otherwise the factor itself says where each sample lies.
        is_by_size = factors and (
            recompute_scale_factor
            or align_corners
            or mode == "area"
            or float not in map(type, self._numbers.in_example(factors))
        )
        if not factors or (antialias and not is_by_size):
            return resize(
                size, scale_factor, recompute_scale_factor=recompute_scale_factor
            )
        sizes = (
            n if type(n) is int else self._numbers.traced(n) for n in input.shape[2:]
        )
        counts = [math.floor(n * f) for n, f in zip(sizes, factors, strict=True)]
        if is_by_size:
            return resize(counts)
        exact = [self._sizes.tensor(factor, torch.float64) for factor in factors]
        return SCALED(input, torch.stack(exact), torch.zeros(counts), mode)
