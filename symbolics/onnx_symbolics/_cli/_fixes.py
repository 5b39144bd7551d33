"""`onnx-symbolics fixes`."""

import argparse
import contextlib
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch

from onnx_symbolics.fixes import FIXES
from onnx_symbolics.matrix import stock_fails


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """A failing exporter prints whole graphs, from C++ too."""
    logging.disable(logging.CRITICAL)
    with open(os.devnull, "w") as nowhere, contextlib.ExitStack() as stack:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            saved = os.dup(stream.fileno())
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, stream.fileno())
            stack.callback(stream.flush)
            os.dup2(nowhere.fileno(), stream.fileno())
        yield


def run(arguments: argparse.Namespace) -> int:
    for fix in FIXES:
        print(f"{fix.name}: {fix.reason}")
        needed = False
        for case in fix.cases:
            if not arguments.check:
                print(f"    {case.name}")
                continue
            with tempfile.TemporaryDirectory() as folder, _silence():
                failing = [
                    e for e in case.exporters if stock_fails(fix, case, e, Path(folder))
                ]
            needed = needed or bool(failing)
            state = f"fails under {' and '.join(failing)}" if failing else "is right"
            print(f"    {case.name}: stock {state}")
        if arguments.check:
            print(
                f"    {'Needed' if needed else 'Not needed'} on torch {torch.__version__}."
            )
    return 0
