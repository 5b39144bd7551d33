"""An export imports the exporter that it uses, and no other."""

import json
import subprocess
import sys

import pytest

# Each exporter gets a fork, so that torch is imported once.
SCRIPT = """
import gc, json, os, sys
gc.disable()
import torch, torch._dynamo, onnx_symbolics
from onnx_symbolics._compat import attributes, names, patches, typed

def imported():
    prefix = "onnx_symbolics.exporters."
    found = [name for name in ("dynamo", "torchscript") if prefix + name in sys.modules]
    return found + ["onnxscript"] * ("onnxscript" in sys.modules)

def export(layer, dynamo):
    options = {"dynamo": dynamo, "verbose": False, "stock_fallback": False}
    onnx_symbolics.export(layer().eval(), (torch.ones(2),), "model.onnx", **options)
    return imported()

def report(name, *seen):
    with open(name, "w") as file:
        json.dump(seen, file)
    os._exit(0)

onnx_symbolics.export, onnx_symbolics.verify, onnx_symbolics.load
before = imported()
if not os.fork():
    report("dynamo", before, export(torch.nn.ReLU, True))
os.wait()
report("torchscript", before, export(torch.nn.ReLU, False), export(torch.nn.LogSigmoid, False))
"""


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    """What is imported before any export, and after each one with an exporter."""
    folder = tmp_path_factory.mktemp("imports")
    command = [sys.executable, "-c", SCRIPT]
    errors = subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr

    def read(exporter):
        assert (folder / exporter).exists(), errors[-2000:]
        return json.loads((folder / exporter).read_text())

    return read


@pytest.mark.long
def test_dynamo_never_imports_torchscript(imported):
    assert imported("dynamo") == [[], ["dynamo", "onnxscript"]]


def test_torchscript_imports_dynamo_only_for_an_operator_that_needs_it(imported):
    assert imported("torchscript") == [
        [],
        ["torchscript"],
        ["dynamo", "torchscript", "onnxscript"],
    ]
