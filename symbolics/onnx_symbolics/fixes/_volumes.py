"""grid_sample of a volume. ONNX's GridSample takes only images before opset 20."""

import itertools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

# As ATen numbers them.
_NEAREST = 1
_ZEROS, _BORDER, _REFLECTION = range(3)

VOLUMES = BuiltInFix(
    "volumes",
    "grid_sample of a volume cannot be exported.",
    [
        Case(
            "sampled",
            lambda x: F.grid_sample(x, x.movedim(1, -1), align_corners=False),
            (wave(2, 3, 2, 3, 4),),
            (0,),
        )
    ],
)
VOLUMES.distrusts("grid_sampler", lambda input, **_: len(input.axes or ()) == 5)


def _in_voxels(place: Tensor, size: Tensor, padding: int, aligned: bool) -> Tensor:
    first, span = (0, size - 1) if aligned else (-0.5, size)
    place = (place + 1) / 2 * span
    if padding == _REFLECTION:
        place = span - (place.abs().fmod(2 * span.clamp(min=1)) - span).abs()
    place = place + first
    if padding == _ZEROS:
        return place
    # torch takes a NaN to the far end.
    return torch.where(place < size - 1, place.clamp(min=0), size - 1)


@VOLUMES.rewrites_as(aten.grid_sampler_3d.default)
def _sample(x: Tensor, grid: Tensor, mode: int, padding: int, aligned: bool) -> Any:
    wide = torch.promote_types(grid.dtype, torch.float32)
    # For each axis, the voxels that a point reads, and their weights.
    axes = []
    for count, given in zip(x.shape[2:], reversed(grid.unbind(-1)), strict=True):
        size = grid.new_ones([], dtype=wide) * count
        place = _in_voxels(given.to(wide).flatten(1)[:, None], size, padding, aligned)
        low = place.round() if mode == _NEAREST else place.floor()
        pairs = [(low, low + 1 - place), (low + 1, place - low)]
        if mode == _NEAREST:
            pairs = [(low, torch.ones_like(low))]
        axes.append([(v, w, (v >= 0) & (v < size), count) for v, w in pairs])
    flat, total = x.flatten(2), grid.new_zeros([], dtype=wide)
    for corner in itertools.product(*axes):
        index: Any = 0
        weight: Any = 1
        is_inside: Any = True
        for voxel, share, fits, count in corner:
            index = index * count + torch.where(fits, voxel, 0).long()
            weight, is_inside = weight * share, fits & is_inside
        read = flat.gather(2, index.expand(-1, x.shape[1], -1))
        total = total + torch.where(is_inside, read * weight, 0)
    return total.to(x.dtype).unflatten(2, grid.shape[1:-1])


@VOLUMES.rewrites_as(aten.grid_sampler.default)
def _sample_any(x: Tensor, *rest: Any) -> Any:
    return _sample(x, *rest) if x.dim() == 5 else NotImplemented
