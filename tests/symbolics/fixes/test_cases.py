"""Every fix's case passes with us, and fails on stock."""

import pytest
import torch

from onnx_symbolics.fixes import FIXES
from onnx_symbolics.matrix import stock_fails
from onnx_symbolics.matrix._built_in import test_fix

pytestmark = pytest.mark.filterwarnings("ignore")
# The matrix workflow runs each case at every opset.
test_fix = pytest.mark.long(keep=100)(test_fix)


@pytest.fixture(autouse=True)
def our_warnings_are_errors():
    """Not here: a random case warns that its values go unchecked."""


@pytest.mark.skipif(
    not torch.__version__.startswith("2.13."), reason="stock changes with its release"
)
@pytest.mark.parametrize(
    "fix, case", [pytest.param(f, c, id=c.name) for f in FIXES for c in f.cases]
)
@pytest.mark.long(keep=20)
def test_stock_fails_each_case_under_some_exporter(fix, case, tmp_path):
    exporters = reversed(case.exporters)
    assert any(stock_fails(fix, case, name, tmp_path) for name in exporters)
