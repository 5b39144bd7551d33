"""Inputs like the example's: at other sizes, or with other values."""

from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from onnx_symbolics._core._call import Call
from onnx_symbolics.verification._dynamic_axes import Axis, is_mask

_REDRAWS = 4


def _resized(tensor: Tensor, axis: int, size: int) -> Tensor:
    """Cut or repeated, so that ids and masks stay valid, and what is sorted stays so."""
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
    """The example's two values, with the second where a query may not see a key."""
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
    """A row for each item of the batch, with nothing masked."""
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
    """The last item is shorter. None if the example has no mask, or has padding."""
    padded = []

    def pad(tensor: Tensor) -> Tensor:
        if _is_unpadded_mask(tensor):
            padded.append(tensor := tensor.clone())
            tensor[-1, -max(1, tensor.shape[1] // 4) :] = not tensor[0, 0]
        return tensor

    made = call.map(pad)
    return made if padded else None


def with_other_values(call: Call) -> Iterator[Call]:
    """Each tensor keeps to the range of its own values. Masks stay as they are."""
    generator = torch.Generator().manual_seed(0)

    def can_vary(x: Tensor) -> bool:
        is_other = x.is_complex() or x.is_quantized
        return not (is_other or is_mask(x) or _is_causal(x)) and bool(
            x.isfinite().all()
        )

    def redraw(tensor: Tensor) -> Tensor:
        if not can_vary(tensor):
            return tensor
        low, high = (float(limit) for limit in tensor.detach().aminmax())
        high += not tensor.is_floating_point()
        drawn = torch.rand(tensor.shape, generator=generator, dtype=torch.float64)
        drawn = low + (high - low) * drawn
        return (drawn if tensor.is_floating_point() else drawn.floor()).to(tensor)

    for _ in range(_REDRAWS):
        yield call.map(redraw)
    for limit in (torch.amin, torch.amax):
        yield call.map(
            lambda x, limit=limit: x.detach().clone().fill_(limit(x)) if can_vary(x) else x  # type: ignore[misc]
        )
