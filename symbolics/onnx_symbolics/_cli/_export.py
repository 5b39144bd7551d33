"""`onnx-symbolics export`."""

import argparse

from onnx_symbolics._cli._factory import build
from onnx_symbolics._cli._reporting import reporting
from onnx_symbolics._export import export_checked
from onnx_symbolics.verification import Checks


def run(arguments: argparse.Namespace) -> int:
    model, args, options = build(arguments)
    if arguments.exporter:
        options["dynamo"] = arguments.exporter == "dynamo"
    if arguments.opset is not None:
        options["opset_version"] = arguments.opset
    options.setdefault("verbose", False)
    with reporting():
        checks = Checks(
            **{
                k: options.pop(k)
                for k in ("more_inputs", "rtol", "atol")
                if k in options
            }
        )
        wanted = options.pop("verify", True) and not arguments.no_verify
        fallback = options.pop("stock_fallback", True)
        _, report = export_checked(
            model, args, arguments.path, options, checks if wanted else None, fallback
        )
    print(report or "Not verified.")
    print(f"Wrote {arguments.path}.")
    return 0
