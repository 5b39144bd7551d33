"""A size as a key: a cache stays right at any size, and a table is never silently wrong."""

import functools

import pytest
import torch
from torch import nn

import onnx_symbolics
from onnx_symbolics import ExportWarning
from tests.support.symbolics.helpers import (
    REFUSALS,
    agrees,
    dynamic,
    export,
    export_unreached,
    line_of,
    wave,
)

GAINS = {23: 2.0, 40: 3.0}


def _in_a_literal(x):
    return x * 2 if x.shape[0] in {23, 40} else x


@functools.cache
def _ramp(length):
    return torch.arange(length)[:, None]


class Caching(nn.Module):
    def __init__(self):
        super().__init__()
        self.ramps = {}
        self.eval()

    def forward(self, x):
        key = x.shape[0], x.dtype
        if key not in self.ramps:
            self.ramps[key] = torch.arange(x.shape[0])[:, None]
        return x + self.ramps[key]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "model", [_in_a_literal, lambda x: x + _ramp(x.shape[0]), Caching()]
)
def test_it_is_right_at_any_size(model, dynamo, path):
    agreed = wave(5, 2), wave(23, 2), wave(3000, 2)
    for x in agreed[::2]:
        model(x)
    export_unreached(model, agreed[:1], path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, *agreed)


class Table(nn.Module):
    def __init__(self):
        super().__init__()
        self.shapes = {(23, 2)}
        self.eval()

    def forward(self, x):
        return x * (1 + (tuple(x.shape) in self.shapes))


def _from_a_global(x):
    return x * GAINS.get(x.shape[0], 1)


def _from_a_literal(x):
    return x * {23: 2}.get(len(x), 1)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("model", [_from_a_global, _from_a_literal, Table()])
def test_another_result_at_an_ordinary_size_is_refused(model, dynamo, path):
    with pytest.raises(REFUSALS, match="at 23") as refusal:
        export(model, (wave(5, 2),), path, dynamo=dynamo, **dynamic(0))
    assert line_of(getattr(model, "forward", model), "return") in str(refusal.value)


def test_another_result_at_a_far_size_is_kept_out(path):
    def model(x):
        return x * {512: 2}.get(x.shape[0], 1)

    with pytest.warns(ExportWarning, match="!= 512"):
        export(model, (wave(5, 2),), path, dynamo=False, **dynamic(0))
    agrees(path, model, wave(513, 2))
    with pytest.raises(Exception, match="guard: "):
        onnx_symbolics.load(path)(wave(512, 2))


PAIRS, MANY = {(17, 9): 2}, dict.fromkeys(range(100, 200), 2)


def _from_a_call(x):
    return x * GAINS.copy().get(x.shape[0], 1)


def _by_two_sizes(x):
    return x * PAIRS.get((x.shape[0], x.shape[1]), 1)


def _among_many(x):
    return x * MANY.get(x.shape[0], 1)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("model", [_from_a_call, _by_two_sizes, _among_many])
def test_dynamo_refuses_a_table_whose_keys_are_not_all_tried(model, path):
    with pytest.raises(REFUSALS) as refusal:
        export(model, (wave(5, 3),), path, **dynamic(0, 1))
    assert line_of(model, "return") in str(refusal.value)
