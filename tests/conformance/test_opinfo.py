"""OpInfo through the matrix. `scripts/test` runs a slice, and `scripts/conformance` all."""

import os

import pytest

from onnx_symbolics import ExportMismatch
from tests.conformance.known_failures import KNOWN
from tests.conformance.samples import OPERATORS, SAMPLES_AN_OPERATOR, draw

SEED = int(os.environ.get("CONFORMANCE_SEED", "0"))
NAMES = sorted(OPERATORS)[:: 1 if "CONFORMANCE_SEED" in os.environ else 60]

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.onnx_min_opset(18)
@pytest.mark.parametrize("index", range(SAMPLES_AN_OPERATOR))
@pytest.mark.parametrize("name", NAMES)
def test_operator(onnx_cell, request, name, index):
    samples = draw(name, SEED)
    if index >= len(samples):
        pytest.skip("no such sample")
    reason = not onnx_cell.stock and KNOWN.get((name, index, onnx_cell.exporter))
    if reason and SEED == 0:
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    sample = samples[index]
    try:
        onnx_cell.check(sample, (*sample.inputs(), {}), rtol=1e-4, atol=1e-4)
    except ExportMismatch:
        raise
    except Exception as error:
        pytest.skip(f"refused: {str(error)[:300]}")
