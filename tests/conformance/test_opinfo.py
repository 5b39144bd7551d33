"""OpInfo through the matrix. `scripts/test` runs a slice, and `scripts/conformance` all."""

import os

import pytest

from tests.benchmarks.conformance.outcomes import MATCH, REFUSED, outcome, read_expected
from tests.benchmarks.conformance.samples import (
    SAMPLES_AN_OPERATOR,
    USUAL_DTYPES,
    draw,
    names_in,
)

SEED = int(os.environ.get("CONFORMANCE_SEED", "0"))
NAMES = names_in(*USUAL_DTYPES)[:: 1 if "CONFORMANCE_SEED" in os.environ else 60]
EXPECTED = read_expected()

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.onnx_min_opset(18)
@pytest.mark.parametrize("index", range(SAMPLES_AN_OPERATOR))
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.long(keep=5)
def test_a_sample_has_its_expected_outcome(onnx_cell, record_property, name, index):
    samples = draw(name, SEED)
    if index >= len(samples):
        assert SEED or (name, index, onnx_cell.exporter) not in EXPECTED
        pytest.skip("no such sample")
    kind, error = outcome(onnx_cell, samples[index])
    record_property("onnx_note", f"Outcome: {kind}")
    if onnx_cell.stock:
        allowed = [MATCH]
    elif SEED == 0:
        allowed = [EXPECTED.get((name, index, onnx_cell.exporter), MATCH)]
    else:
        allowed = [MATCH, REFUSED]
    if kind not in allowed:
        detail = str(error or "")[:1000]
        raise AssertionError(f"{kind}, and not {allowed[0]}. {detail}") from error
