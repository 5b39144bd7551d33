import gc
import logging
import os
import warnings

import pytest
import torch

# Each core has a worker of its own, so a second thread would only wait for its turn.
os.environ.setdefault("OMP_NUM_THREADS", "1")
torch.set_num_threads(1)
# Else pytest gives this logger a handler, and torch then prints each graph for it.
logging.getLogger("torch.__trace").propagate = True
# A full collection walks all of torch's objects, and by default comes every few exports.
gc.set_threshold(100_000)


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
