"""An export imports the exporter that it uses, and no other."""

import json
import subprocess
import sys

SCRIPT = """
import json, sys, torch, onnx_symbolics
from onnx_symbolics._compat import attributes, names, patches, typed

def note():
    prefix = "onnx_symbolics.exporters."
    found = [name for name in ("dynamo", "torchscript") if prefix + name in sys.modules]
    seen.append(found + ["onnxscript"] * ("onnxscript" in sys.modules))

seen = []
onnx_symbolics.export, onnx_symbolics.verify, onnx_symbolics.load
note()
for layer in sys.argv[3:]:
    model, dynamo = getattr(torch.nn, layer)().eval(), sys.argv[2] == "dynamo"
    options = {"dynamo": dynamo, "verbose": False, "stock_fallback": False}
    onnx_symbolics.export(model, (torch.ones(2),), sys.argv[1], **options)
    note()
print(json.dumps(seen))
"""


def imported(path, exporter, *layers):
    """What is imported before any export, and after that of each layer."""
    command = [sys.executable, "-c", SCRIPT, path, exporter, *layers]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_dynamo_never_imports_torchscript(path):
    assert imported(path, "dynamo", "ReLU") == [[], ["dynamo", "onnxscript"]]


def test_torchscript_imports_dynamo_only_for_an_operator_that_needs_it(path):
    assert imported(path, "torchscript", "ReLU", "LogSigmoid") == [
        [],
        ["torchscript"],
        ["dynamo", "torchscript", "onnxscript"],
    ]
