"""`onnx-symbolics export`, `verify` and `fixes`."""

import argparse
import contextlib
import importlib
import logging
import os
import runpy
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from onnx_symbolics._errors import ExportMismatch, ExportWarning, UsageError, summary
from onnx_symbolics._export import export_checked
from onnx_symbolics._unsupported import Unsupported
from onnx_symbolics.fixes._all import FIXES
from onnx_symbolics.fixes._fix import Case, Fix
from onnx_symbolics.matrix._cases import run_case
from onnx_symbolics.matrix._cells import Cell
from onnx_symbolics.matrix._runner import CellRunner
from onnx_symbolics.verification import _verify


def _build(arguments: argparse.Namespace) -> tuple[Any, Any, dict[str, Any]]:
    """The factory's model, args and options, with the command's tolerances."""
    home, _, name = arguments.factory.rpartition(":")
    if not home or not name:
        raise UsageError(f"{arguments.factory!r} is not of the form module:factory.")
    is_file = home.endswith(".py")
    sys.path.insert(0, os.path.abspath(os.path.dirname(home) if is_file else ""))
    try:
        names = runpy.run_path(home) if is_file else vars(importlib.import_module(home))
        made = names[name]() if name in names else None
    except Exception as error:
        raise UsageError(f"{arguments.factory} failed: {summary(error)}") from None
    if name not in names:
        raise UsageError(f"{home} has no function {name}.")
    if type(made) is tuple and len(made) == 2:
        made += ({},)
    if type(made) is not tuple or len(made) != 3 or not isinstance(made[2], Mapping):
        raise UsageError(
            f"{arguments.factory} must return (model, args) or (model, args, options)."
        )
    model, args, options = made
    limits = {
        k: v for k in ("rtol", "atol") if (v := getattr(arguments, k)) is not None
    }
    return model, args, {**options, **limits}


@contextlib.contextmanager
def _reporting() -> Iterator[None]:
    """Shows our warnings as plain lines, and makes a failed export one sentence."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ExportWarning)
        try:
            yield
        except (ExportMismatch, OSError):
            raise
        except Unsupported as error:
            raise ExportMismatch(str(error)) from None
        except (TypeError, ValueError) as error:
            raise UsageError(str(error)) from None
        except Exception as error:
            raise ExportMismatch(f"The export failed. {summary(error)}") from None
        finally:
            for warning in caught:
                if warning.category is ExportWarning:
                    print(
                        f"onnx-symbolics: warning: {warning.message}", file=sys.stderr
                    )


def export(arguments: argparse.Namespace) -> int:
    model, args, options = _build(arguments)
    if arguments.exporter:
        options["dynamo"] = arguments.exporter == "dynamo"
    if arguments.opset is not None:
        options["opset_version"] = arguments.opset
    options.setdefault("verbose", False)
    with _reporting():
        checks = _verify.Checks(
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


def verify(arguments: argparse.Namespace) -> int:
    model, args, options = _build(arguments)
    used = {
        k: options[k] for k in ("kwargs", "more_inputs", "rtol", "atol") if k in options
    }
    with _reporting():
        report = _verify.verify(model, args, arguments.path, **used)
    print(report)
    return 0 if report.checked else 1


def _stock_fails(fix: Fix, case: Case, exporter: str, folder: Path) -> bool:
    cell = Cell("cpu", "cpu", exporter, 18, stock=True)
    try:
        run_case(CellRunner(cell, folder, lambda note: None), fix, case)
    except Exception:
        return True
    return False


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


def fixes(arguments: argparse.Namespace) -> int:
    for fix in FIXES:
        print(f"{fix.name}{' (opt-in)' * fix.optional}: {fix.reason}")
        needed = False
        for case in fix.cases:
            if not arguments.check:
                print(f"    {case.name}")
                continue
            with tempfile.TemporaryDirectory() as folder, _silence():
                failing = [
                    e
                    for e in case.exporters
                    if _stock_fails(fix, case, e, Path(folder))
                ]
            needed = needed or bool(failing)
            state = f"fails under {' and '.join(failing)}" if failing else "is right"
            print(f"    {case.name}: stock {state}")
        if arguments.check:
            print(
                f"    {'Needed' if needed else 'Not needed'} on torch {torch.__version__}."
            )
    return 0
