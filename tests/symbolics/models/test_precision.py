"""Autocast, half precision, and norms whose weights have another dtype than their input."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tests.support.symbolics.helpers import wave
from tests.support.symbolics.running import Using, holds

TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 8e-2}


def layers():
    torch.manual_seed(0)
    norms = nn.BatchNorm1d(4), nn.GroupNorm(2, 4), nn.InstanceNorm1d(4, affine=True)
    return nn.Sequential(
        *(nn.Conv1d(4, 4, 1), *norms, nn.Linear(6, 6), nn.LayerNorm(6), nn.RMSNorm(6))
    )


def mixed(stack, x):
    y = stack(x)
    attended = F.scaled_dot_product_attention(y, x, x)
    return y, attended + x, (y @ x.mT).softmax(-1), F.mse_loss(y, x)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
def test_autocast_around_the_export(dtype, path, dynamo):
    model, options = Using(mixed, layers()), {"tolerance": TOLERANCES[dtype]}
    with torch.autocast("cpu", dtype):
        others, axes = [(wave(5, 4, 6),)], [{0: "batch"}]
        holds(model, (wave(3, 4, 6),), others, path, axes, dynamo=dynamo, **options)


@pytest.mark.long(keep=1)
def test_autocast_inside_the_model(path, dynamo):
    def run(stack, x):
        with torch.autocast("cpu", torch.float16):
            y = stack(x)
            with torch.autocast("cpu", enabled=False):
                exact = x @ x.mT
        return y, exact

    model = Using(run, layers())
    holds(model, (wave(3, 4, 6),), [], path, tolerance=1e-2, dynamo=dynamo)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
def test_a_model_in_half_precision(dtype, path, dynamo):
    model, x = Using(mixed, layers()).to(dtype), wave(3, 4, 6).to(dtype)
    holds(model, (x,), [], path, tolerance=TOLERANCES[dtype], dynamo=dynamo)


def test_norms_whose_squares_pass_the_largest_half(path, dynamo):
    norms = nn.LayerNorm(6), nn.GroupNorm(2, 4), nn.RMSNorm(6).half()
    model = Using(lambda *given: [norm(given[-1]) for norm in given[:-1]], *norms)
    x = (wave(2, 4, 6) * 400).half()
    holds(model, (x,), [], path, tolerance=1e-2, dynamo=dynamo)
