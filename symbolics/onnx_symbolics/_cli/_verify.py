"""`onnx-symbolics verify`."""

import argparse

from onnx_symbolics._cli._factory import build
from onnx_symbolics._cli._reporting import reporting
from onnx_symbolics.verification import verify


def run(arguments: argparse.Namespace) -> int:
    model, args, options = build(arguments)
    used = {
        k: options[k] for k in ("kwargs", "more_inputs", "rtol", "atol") if k in options
    }
    with reporting():
        report = verify(model, args, arguments.path, **used)
    print(report)
    return 0 if report.checked else 1
