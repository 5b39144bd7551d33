"""Eager again, rounded another way, as another correct implementation might.

A step that is exact stays exact, since the graph has no excuse there.
"""

import contextlib
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import OpOverload, TorchDispatchMode, pytree, schema_of

_WIDER = {
    torch.bfloat16: torch.float32,
    torch.float16: torch.float32,
    torch.float32: torch.float64,
    torch.complex64: torch.complex128,
}
# These add up terms, in an order of the kernel's choosing, or round inside.
_ACCUMULATES = re.compile(
    r"mm$|mv$|dot$|conv(olution|\d)|attention|rnn|norm|sum$|mean|^(var|std)|softmax|fft"
    r"|avg_pool|quantize_per"
)
_LAYERS = re.compile(r"mm$|convolution$|attention|rnn|_norm")
_INTERPOLATES = re.compile(r"upsample_(bi|tri)?(linear|cubic)")
# Among equal values, these may pick any. A stable sort, and argmax, may not.
_PICKS_AMONG_TIES = {"topk", "sort", "kthvalue", "median", "nanmedian", "mode"}
# Runtimes compute these to a fixed number of places, and not of digits.
_APPROXIMATED = re.compile(r"sigmoid|tanh|erf|elu(?<!relu)|silu|mish|softplus|sin|cos")
APPROXIMATION_ERROR = 4 * torch.finfo(torch.float32).eps


def _name(func: OpOverload) -> str:
    return str(func.overloadpacket.__name__).rstrip("_")


def _kernel_error(dtype: torch.dtype) -> float:
    """Give the relative error of a kernel. One for 16 bits rounds only once."""
    kind = torch.finfo(dtype)
    return kind.eps * (0.75 if kind.bits <= 16 else 24)


def _is_rounded(value: object) -> bool:
    return (
        isinstance(value, Tensor)
        and value.layout == torch.strided
        and (value.dtype in _WIDER or value.dtype in _WIDER.values())
    )


def _widened(value: Any) -> Any:
    """Return a wider copy, which the operator may write to."""
    if isinstance(value, Tensor):
        return value.to(_WIDER.get(value.dtype, value.dtype), copy=True)
    return _WIDER.get(value, value) if isinstance(value, torch.dtype) else value


def _computes(func: Any) -> bool:
    return (
        isinstance(func, OpOverload)
        and not func.is_view
        and not {torch.Tag.nondeterministic_seeded, torch.Tag.inplace_view}
        & set(func.tags)
        and "empty" not in _name(func)
    )


class _Mode(TorchDispatchMode):
    supports_higher_order_operators = True
    run: Callable[..., Any]

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Nothing is compiled under verification, and importing dynamo takes a second."""
        return False

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if not _computes(func):
            return func(*args, **(kwargs or {}))
        return self.run(func, args, kwargs or {})


class InFloat32(_Mode):
    """Runs eager with nothing rounded to 16 bits, as in a runtime that has no such kernels."""

    def run(self, func: OpOverload, args: Any, kwargs: Any) -> Any:
        def widen(value: Any) -> Any:
            dtype = value.dtype if isinstance(value, Tensor) else value
            is_narrow = dtype is torch.float16 or dtype is torch.bfloat16
            return _widened(value) if is_narrow else value

        if not schema_of(func).is_mutable:
            args, kwargs = pytree.tree_map(widen, (args, kwargs))
        return func(*args, **kwargs)


class LightJitter(_Mode):
    """Moves only the results of layers in their last digits, at little more than eager's cost."""

    def __init__(self, seed: int = 0, sign: int = 1) -> None:
        super().__init__()
        self._seed, self._sign = seed, sign
        self.met_approximation = False

    def run(self, func: OpOverload, args: Any, kwargs: Any) -> Any:
        self.met_approximation |= bool(_APPROXIMATED.search(_name(func)))
        result = func(*args, **kwargs)
        made = pytree.tree_leaves(result)[0] if _LAYERS.search(_name(func)) else None
        if (
            isinstance(made, Tensor)
            and _is_rounded(made)
            and not schema_of(func).is_mutable
        ):
            generator = torch.Generator().manual_seed(self._seed + made.numel())
            drawn = torch.rand(made.shape[-2:], generator=generator, device="cpu").to(
                made
            )
            made.addcmul_(
                made, 2 * drawn - 1, value=self._sign * _kernel_error(made.dtype)
            )
        return result


class Jitter(_Mode):
    """Moves each inexact value in its last digits. The other `sign` moves it back."""

    def __init__(self, seed: int, sign: int) -> None:
        super().__init__()
        self._generator, self._sign = torch.Generator().manual_seed(seed), sign
        self.met_approximation = False

    def _draw(self, like: Tensor) -> Tensor:
        """Draw numbers from -1 to 1."""
        uniform = torch.rand(like.shape, generator=self._generator, device="cpu")
        return (self._sign * (2 * uniform - 1)).to(like.device)

    def _moved(self, value: Tensor, dtype: torch.dtype) -> Tensor:
        scale = _kernel_error(dtype)
        wide = value.to(torch.promote_types(value.dtype, torch.float32))
        moved = (wide + wide * (scale * self._draw(value))).to(value.dtype)
        return torch.where(moved.isfinite(), moved, value)

    def run(self, func: OpOverload, args: Any, kwargs: Any) -> Any:
        name = _name(func)
        self.met_approximation |= bool(_APPROXIMATED.search(name))
        if name in _PICKS_AMONG_TIES and not kwargs.get("stable"):
            return self._break_ties(func, args, kwargs)
        if _INTERPOLATES.search(name) and _is_rounded(args[0]):
            return self._interpolate(func, args, kwargs)
        operands = list(filter(_is_rounded, pytree.tree_leaves((args, kwargs))))
        if (
            _ACCUMULATES.search(name)
            and not schema_of(func).is_mutable
            # Whole numbers, such as those of a mask, add up exactly.
            and any(x.is_complex() or (x != x.round()).any() for x in operands)
        ):
            return self._accumulate(func, args, kwargs)
        try:
            wide_args, wide_kwargs = pytree.tree_map(_widened, (args, kwargs))
            wide = pytree.tree_leaves(func(*wide_args, **wide_kwargs))
            if torch.Tag.pointwise in func.tags:
                others = wide
            else:
                others = pytree.tree_leaves(self._on_moved(func, args, kwargs, True))
        except (RuntimeError, TypeError, ValueError):
            wide = others = []
        result = func(*args, **kwargs)
        for made, exact, other in zip(
            pytree.tree_leaves(result), wide, others, strict=False
        ):
            if _is_rounded(made) and made.shape == exact.shape == other.shape:
                inexact = (made != exact) & made.isfinite()
                moved = self._moved(other, made.dtype).to(made.dtype)
                if inexact.any():
                    with contextlib.suppress(RuntimeError):
                        made.copy_(torch.where(inexact, moved, made))
        return result

    def _on_moved(self, func: OpOverload, args: Any, kwargs: Any, widen: bool) -> Any:
        def move(value: Any) -> Any:
            # Weights are large, and moving the other factor has the same effect.
            is_moved = _is_rounded(value) and not isinstance(value, torch.nn.Parameter)
            made = _widened(value) if widen else value
            return self._moved(made, value.dtype) if is_moved else made

        args, kwargs = pytree.tree_map(move, (args, kwargs))
        return func(*args, **kwargs)

    def _accumulate(self, func: OpOverload, args: Any, kwargs: Any) -> Any:
        if "quantize" in _name(func):
            # Its result is a whole number of steps.
            return func(self._moved(args[0], args[0].dtype), *args[1:], **kwargs)
        return pytree.tree_map(
            lambda x: x.copy_(self._moved(x, x.dtype)) if _is_rounded(x) else x,
            self._on_moved(func, args, kwargs, False),
        )

    def _interpolate(self, func: OpOverload, args: Any, kwargs: Any) -> Any:
        """The place of a sample is rounded too, which counts where the image is steep."""
        x, rest = args[0], args[1:]
        step = 2 * torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps
        slopes = sum(
            step * x.shape[axis] * (x - x.roll(side, axis)).abs()
            for axis in range(2, x.dim())
            for side in (-1, 1)
        )
        result = self._accumulate(func, args, kwargs)
        room = func(slopes, *rest, **kwargs).nan_to_num(0, 0, 0)
        return result + (room * self._draw(result)).to(result.dtype) / 2

    def _break_ties(self, func: OpOverload, args: Any, kwargs: Any) -> Any:
        """Runs the operator on the elements in another order, and maps its indices back."""
        named = {a.name: a.default_value for a in schema_of(func).arguments}
        named |= dict(zip(named, args, strict=False)) | kwargs
        values, axis = args[0], named.get("dim")
        if not isinstance(axis, int) or not values.dim() or schema_of(func).is_mutable:
            return func(*args, **kwargs)
        order = self._draw(values).argsort(axis)
        picked, indices = func(values.gather(axis, order), *args[1:], **kwargs)
        kept = indices if indices.dim() == order.dim() else indices.unsqueeze(axis)
        return picked, order.gather(axis, kept).view_as(indices)
