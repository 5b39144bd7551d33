"""Runs `onnx-symbolics fixes`, which lists the fixes and checks that stock needs them."""

import argparse
import contextlib
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch

from onnx_symbolics.fixes import FIXES, Case, Fix
from onnx_symbolics.matrix import CaseError, stock_fails


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """Hide all output in the block.

    A failing exporter prints whole graphs, from C++ too.
    """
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


def _failing_exporters(fix: Fix, case: Case) -> list[str]:
    with tempfile.TemporaryDirectory() as folder, _silence():
        return [e for e in case.exporters if stock_fails(fix, case, e, Path(folder))]


def _check(fix: Fix) -> bool:
    """Print whether stock still needs the fix. Return whether every case could be judged."""
    is_needed, is_judged = False, True
    for case in fix.cases:
        try:
            failing = _failing_exporters(fix, case)
        except CaseError as error:
            is_judged = False
            print(f"    {case.name}: not checked", flush=True)
            print(f"onnx-symbolics: error: {error}", file=sys.stderr)
            continue
        is_needed = is_needed or bool(failing)
        state = f"fails under {' and '.join(failing)}" if failing else "is right"
        print(f"    {case.name}: stock {state}")
    verdict = "Needed" if is_needed else "Not needed" if is_judged else "Not known"
    print(f"    {verdict} on torch {torch.__version__}.")
    return is_judged


def run_fixes(arguments: argparse.Namespace) -> int:
    status = 0
    for fix in FIXES:
        print(f"{fix.name}: {fix.reason}")
        if not arguments.check:
            for case in fix.cases:
                print(f"    {case.name}")
        elif not _check(fix):
            status = 1
    return status
