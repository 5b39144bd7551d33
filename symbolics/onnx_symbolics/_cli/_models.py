"""Runs `onnx-symbolics export` and `verify`, on the model that the user's function gives."""

import argparse
import contextlib
import importlib
import os
import runpy
import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from onnx_symbolics._core import Unsupported, at, raising_line
from onnx_symbolics._errors import (
    ExportMismatch,
    ExportWarning,
    UsageError,
    summary,
)
from onnx_symbolics._export import export_checked
from onnx_symbolics.verification import Checks, verify


def _from_factory(arguments: argparse.Namespace) -> tuple[Any, Any, dict[str, Any]]:
    """Return the factory's model, args and options, with the command's tolerances."""
    home, _, name = arguments.factory.rpartition(":")
    if not home or not name:
        raise UsageError(f"{arguments.factory!r} is not of the form module:factory.")
    is_file = home.endswith(".py")
    sys.path.insert(0, os.path.abspath(os.path.dirname(home) if is_file else ""))
    try:
        names = runpy.run_path(home) if is_file else vars(importlib.import_module(home))
        made = names[name]() if name in names else None
    except Exception as error:
        line = raising_line(traceback.walk_tb(error.__traceback__), is_own=True)
        raise UsageError(
            f"{arguments.factory} failed{at(line)}: {summary(error)}"
        ) from None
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


def run_export(arguments: argparse.Namespace) -> int:
    model, args, options = _from_factory(arguments)
    if arguments.exporter:
        options["dynamo"] = arguments.exporter == "dynamo"
    if arguments.opset is not None:
        options["opset_version"] = arguments.opset
    options.setdefault("verbose", False)
    with _reporting():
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


def run_verify(arguments: argparse.Namespace) -> int:
    model, args, options = _from_factory(arguments)
    used = {
        k: options[k] for k in ("kwargs", "more_inputs", "rtol", "atol") if k in options
    }
    with _reporting():
        report = verify(model, args, arguments.path, **used)
    print(report)
    return 0 if report.checked else 1
