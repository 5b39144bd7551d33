"""An array of numpy's that a model makes of a dynamic size stays dynamic."""

import numpy
import pytest
import torch
import torch.nn.functional as F

from tests.support.symbolics.helpers import (
    REFUSALS,
    agrees,
    dynamic,
    export,
    export_unreached,
    line_of,
    wave,
)

EXAMPLE = wave(2, 6, 4)
OTHERS = wave(1, 3, 4), wave(3, 19, 4)


def future_mask(x):
    length = x.size(1)
    later = numpy.triu(numpy.ones((1, length, length)), k=1).astype("uint8")
    return (x @ x.mT).masked_fill(torch.from_numpy(later) != 0, -1e9).softmax(-1)


def table_of_sines(x):
    angles = numpy.arange(x.shape[1])[:, None] / 100 ** (numpy.arange(4) // 2)
    angles[:, ::2] = numpy.sin(angles[:, ::2])
    angles[:, 1::2] *= 0.5
    return x + torch.FloatTensor(angles)


def grid(x):
    across, down = numpy.meshgrid(
        numpy.linspace(-1, 1, 4), numpy.linspace(0, 2, x.shape[1])
    )
    return x * torch.tensor(numpy.stack([across, down], -1).sum(-1), dtype=x.dtype)


def mirrored(x):
    length = x.shape[1]
    places = numpy.fmod(numpy.arange(2 * length + 3, dtype="int32") + 0.5, 2 * length)
    places = numpy.where(places > length, 2 * length - places, places)
    return x[:, numpy.array(places - 0.5, dtype=int)[1:]]


def padded_to_a_multiple(x):
    missing = -numpy.array(x.shape[1:]) % 5
    return F.pad(x, (0, int(missing[1]), 0, int(missing[0])))


def resized(x):
    sizes = numpy.ceil(numpy.array(x.shape[1:]) / 4).astype(int) * 4
    return F.interpolate(x[None], size=sizes.tolist(), mode="bilinear")


def pairs(x):
    rows, columns = numpy.triu_indices(x.shape[1], 1)
    return x[:, rows] * x[:, columns[::-1].copy()]


def off_the_diagonal(x):
    weights = (1 - numpy.eye(x.shape[1])) * numpy.hanning(x.shape[1])
    return torch.as_tensor(weights).float() @ x


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "model",
    [
        future_mask,
        table_of_sines,
        grid,
        mirrored,
        padded_to_a_multiple,
        resized,
        pairs,
        off_the_diagonal,
    ],
)
def test_it_is_right_at_any_size(model, dynamo, path):
    export_unreached(model, (EXAMPLE,), path, dynamo=dynamo, **dynamic(0, 1))
    agrees(path, model, *OTHERS)


@pytest.mark.long(keep=1)
def test_what_torch_cannot_follow_is_refused_at_the_users_line(dynamo, path):
    def model(x):
        weights = numpy.unwrap(numpy.ones(x.shape[1]).cumsum() * 4)
        return x * torch.from_numpy(weights).float()[:, None]

    with pytest.raises(REFUSALS) as refusal:
        export(model, (EXAMPLE,), path, dynamo=dynamo, **dynamic(1))
    assert line_of(model, "unwrap") in str(refusal.value)
