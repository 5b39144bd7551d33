"""The conformance test can fail: a fix that crashes is never taken for a refusal."""

import pytest
import torch

from onnx_symbolics.fixes import _losses
from tests.benchmarks.conformance.outcomes import (
    BROKEN,
    CRASHED,
    MATCH,
    REFUSED,
    WRONG,
    outcome,
)
from tests.support.symbolics.helpers import Model, wave

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.onnx_min_opset(18)]


def sample(function):
    model = Model(function)
    model.inputs = lambda: (wave(3, 3),)
    return model


def soft_labels(x):
    return torch.nn.functional.cross_entropy(x, x.softmax(1))


@pytest.mark.parametrize(
    "fault, kind",
    [
        (None, MATCH),
        (lambda op, x, *rest: x.no_such_method(), CRASHED),
        (lambda op, x, *rest: x.view(7), CRASHED),
        (lambda op, x, *rest: x.sum(), WRONG),
    ],
)
def test_a_fault_in_a_fix_is_never_taken_for_a_refusal(
    onnx_cell, monkeypatch, fault, kind
):
    if fault:
        monkeypatch.setattr(_losses, "decomposed", fault)
    if kind == CRASHED and onnx_cell.exporter == "torchscript":
        # It goes on to stock's symbolic, which has the fault that the fix is for.
        kind = BROKEN
    assert outcome(onnx_cell, sample(soft_labels))[0] == kind


def test_an_operator_with_no_translation_counts_as_refused(onnx_cell):
    assert outcome(onnx_cell, sample(torch.linalg.eig))[0] == REFUSED
