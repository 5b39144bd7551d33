import warnings

import pytest


@pytest.fixture(params=[True, False], ids=["dynamo", "torchscript"])
def dynamo(request):
    return request.param


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture(autouse=True)
def our_warnings_are_errors():
    """So each test says which it expects. torch's own are beside the point."""
    from onnx_symbolics import ExportWarning

    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", ExportWarning)
        yield
