"""Inputs like the example's: at other sizes, or with other values."""

import functools
from collections.abc import Callable, Iterator, Mapping

import torch
from torch import Tensor

from onnx_symbolics._compat import pytree
from onnx_symbolics._core import Call
from onnx_symbolics.verification._dynamic_axes import Axis, is_mask

_REDRAWS = 4


def _resized(tensor: Tensor, axis: int, size: int) -> Tensor:
    """Cut or repeat a tensor, so that ids and masks stay valid, and what is sorted stays so."""
    have = tensor.shape[axis]
    if size <= have:
        return tensor.narrow(axis, 0, size).clone()
    shape = [*tensor.shape[:axis], size - have, *tensor.shape[axis + 1 :]]
    if not have:
        return tensor.new_zeros([*shape[:axis], size, *shape[axis + 1 :]])
    places = torch.arange(size - have, device=tensor.device) % have
    more = tensor.index_select(axis, places)
    if is_mask(tensor) or tensor.is_complex() or tensor.is_quantized:
        return torch.cat([tensor, more], axis)
    if more.is_floating_point():
        # Exact repeats would tie in a sort, and hide a mean over the wrong length.
        noise = torch.rand(shape, generator=torch.Generator().manual_seed(axis))
        more = more * (1 - noise / 8).to(more)
    grown = torch.cat([tensor, more], axis)
    ordered = grown.sort(axis).values
    is_sorted = have > 2 and torch.equal(tensor, tensor.sort(axis).values)
    return ordered if is_sorted else grown


def _causal(like: Tensor, example: Tensor) -> Tensor:
    """Return a causal mask of the example's two values, with the second where a query
    may not see a key.
    """
    rows, columns = like.shape[-2:]
    is_seen = like.new_ones(rows, columns, dtype=torch.bool).tril(columns - rows)
    corner = (
        example.detach().flatten(0, -3)[0] if example.dim() > 2 else example.detach()
    )
    return torch.where(is_seen, corner[-1, 0], corner[0, -1]).expand_as(like).clone()


def _is_causal(tensor: Tensor) -> bool:
    if tensor.dim() < 2 or min(tensor.shape) < 1 or tensor.is_quantized:
        return False
    has_two = min(tensor.shape[-2:]) > 1 and (tensor != tensor.flatten()[0]).any()
    return bool(has_two) and torch.equal(tensor, _causal(tensor, tensor))


def at_sizes(call: Call, sizes: Mapping[Axis, int]) -> Call:
    def resize(example: Tensor) -> Tensor:
        tensor = example
        for axis in [axis for axis in sizes if axis.tensor is example]:
            tensor = _resized(tensor.detach(), axis.index, sizes[axis])
        is_rebuilt = tensor is not example and _is_causal(example)
        return _causal(tensor, example) if is_rebuilt else tensor

    return call.map(resize)


def _is_unpadded_mask(tensor: Tensor) -> bool:
    """Return whether it has a row for each item of the batch, with nothing masked."""
    is_whole = not (tensor.is_floating_point() or tensor.is_complex())
    return (
        is_whole
        and tensor.dim() == 2
        and tensor.shape[1] > 1
        and tensor.numel() > 0
        and is_mask(tensor)
        and bool(tensor.all() or (tensor.dtype == torch.bool and not tensor.any()))
    )


def with_padding(call: Call) -> Call | None:
    """Return the call with its last item shorter, or None if it has no mask or has
    padding already.
    """
    padded = []

    def pad(tensor: Tensor) -> Tensor:
        if _is_unpadded_mask(tensor):
            padded.append(tensor := tensor.clone())
            tensor[-1, -max(1, tensor.shape[1] // 4) :] = not tensor[0, 0]
        return tensor

    made = call.map(pad)
    return made if padded else None


def _is_plain(x: Tensor) -> bool:
    return not (x.is_complex() or x.is_quantized) and x.layout == torch.strided


def _is_uniform(x: Tensor) -> bool:
    if not _is_plain(x) or not x.numel() or not x.isfinite().all():
        return False
    return bool((x == x.flatten()[0]).all()) and (x.numel() > 1 or is_mask(x))


def with_varied_floats(call: Call, *, is_signed: bool = False) -> Call | None:
    """Vary each tensor of floats that holds a single value. None if there is none."""
    generator, varied = torch.Generator().manual_seed(0), []

    def vary(x: Tensor) -> Tensor:
        if not (x.is_floating_point() and _is_uniform(x)):
            return x
        varied.append(x)
        drawn = torch.rand(x.shape, generator=generator, device="cpu").to(x)
        size = float(x.detach().flatten()[0]) or 1
        return size * (2 * drawn - 1 if is_signed else 0.25 + 0.75 * drawn)

    made = call.map(vary)
    return made if varied else None


def with_varied_integers(call: Call) -> Call | None:
    """Mix zeros and ones where a tensor holds only one of them, as a quick example's ids do."""
    varied = []

    def vary(x: Tensor) -> Tensor:
        if (
            x.is_floating_point()
            or not (_is_uniform(x) and is_mask(x))
            or x.numel() < 2
        ):
            return x
        varied.append(x := x.clone(memory_format=torch.contiguous_format))
        # The first of each row stays, so that a mask leaves something to attend to.
        x[..., 1::2] = not x.flatten()[0]
        return x

    made = call.map(vary)
    return made if varied else None


def _can_vary(x: Tensor) -> bool:
    return (
        _is_plain(x)
        and bool(x.numel() and x.isfinite().all())
        and not (is_mask(x) or _is_causal(x))
    )


def with_other_values(call: Call) -> Iterator[Call]:
    """Yield calls with other values, each tensor within the range of its own.

    Masks stay as they are.
    """
    generator = torch.Generator().manual_seed(0)

    def redraw(tensor: Tensor) -> Tensor:
        if not _can_vary(tensor):
            return tensor
        low, high = (float(limit) for limit in tensor.detach().aminmax())
        high += not tensor.is_floating_point()
        drawn = torch.rand(tensor.shape, generator=generator, dtype=torch.float64)
        drawn = low + (high - low) * drawn
        return (drawn if tensor.is_floating_point() else drawn.floor()).to(tensor)

    for _ in range(_REDRAWS):
        yield call.map(redraw)


_EXTREMES: dict[str, Callable[[Tensor], Tensor]] = {
    "the least of each input's values": lambda x: x.amin().expand_as(x),
    "the greatest of each input's values": lambda x: x.amax().expand_as(x),
    "values a thousand times as large": lambda x: x * 1000,
    "values a thousandth as large": lambda x: x / 1000,
    "values above the example's": lambda x: x + 2 * x.abs().amax(),
    "values below the example's": lambda x: x - 2 * x.abs().amax(),
    # Where one part is weighed against another, the two sides agree near a tie.
    "values that grow along each input": lambda x: x * _ramp(x),
    "values that shrink along each input": lambda x: x / _ramp(x),
}
_MOST_SINGLED_OUT = 4


def _ramp(x: Tensor) -> Tensor:
    return torch.logspace(-2, 2, x.numel(), device=x.device).reshape(x.shape)


def with_extreme_values(call: Call) -> Iterator[tuple[str, Call]]:
    """Make inputs that may turn a decision on values, each with its label."""

    def changed(change: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        made = change(x.detach()).to(x.dtype).contiguous() if _can_vary(x) else x
        # On zeros, the two sides of most decisions agree by chance.
        return made if not made.is_floating_point() or made.any() else x

    def filled(flag: bool, x: Tensor) -> Tensor:
        return torch.full_like(x, flag) if _is_plain(x) and is_mask(x) else x

    for label, change in _EXTREMES.items():
        yield label, call.map(functools.partial(changed, change))
    tensors = [
        x for x in pytree.tree_leaves(call.tree) if torch.is_tensor(x) and _can_vary(x)
    ]
    for index, one in enumerate(
        tensors[:_MOST_SINGLED_OUT] if len(tensors) > 1 else ()
    ):
        yield f"large values in input {index} alone", call.map(
            lambda x, one=one: changed(lambda y: y * 1000, x) if x is one else x  # type: ignore[misc]
        )
    for flag in (True, False):
        yield f"masks of {int(flag)} alone", call.map(functools.partial(filled, flag))
