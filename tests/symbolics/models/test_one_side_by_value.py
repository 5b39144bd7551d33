"""A decision by a value whose two sides no graph can hold, under either exporter."""

import pytest
import torch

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


def _with_an_optional_mask(x):
    mask = x < 0
    if not mask.any():
        mask = None
    return x if mask is None else x.masked_fill(mask, 0)


def test_a_side_that_serves_every_input_needs_no_guard(dynamo, path):
    export_unreached(
        _with_an_optional_mask, (wave(4, 3),), path, dynamo=dynamo, **dynamic(0)
    )
    agrees(path, _with_an_optional_mask, wave(6, 3), wave(2, 3).abs())


def _of_another_rank(x):
    for _ in range(2):
        if x[: x.shape[0] // 2 + 1].max() > 100:
            x = x[None]
        x = x * 3
    return x


def _by_equality(x):
    return x[0] if torch.equal(x, x.clamp(max=100)) else x


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "model, beyond",
    [(_of_another_rank, 200.0), (_of_another_rank, 50.0), (_by_equality, 200.0)],
)
def test_the_other_side_fails_at_run_time(model, beyond, dynamo, path):
    with pytest.warns(ExportWarning) as warned:
        export(model, (wave(4, 3),), path, dynamo=dynamo, **dynamic(0))
    assert any("goes as in the example" in str(w.message) for w in warned)
    agrees(path, model, wave(7, 3))
    with pytest.raises(Exception, match="guard: "):
        onnx_symbolics.load(path)(torch.full((4, 3), beyond))


def test_a_side_that_ordinary_values_leave_is_refused(dynamo, path):
    def model(x):
        return x.sum(0) if x[0, 0] > 0 else x

    with pytest.raises(REFUSALS) as refusal:
        export(model, (wave(4, 3),), path, dynamo=dynamo)
    assert line_of(model, "return") in str(refusal.value)


@pytest.mark.long
def test_the_value_may_lie_behind_many_steps_and_writes(path):
    def model(x):
        for _ in range(400):
            x = x.sin()
        x.relu_()
        x[0] = x[1] + 0.1
        return x[0] if x.max() > 100 else x

    with pytest.warns(ExportWarning) as warned:
        export(model, (wave(4, 3),), path)
    assert any("goes as in the example" in str(w.message) for w in warned)
    agrees(path, model, wave(4, 3) + 1)
