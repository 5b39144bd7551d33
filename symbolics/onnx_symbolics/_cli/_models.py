"""Runs `onnx-symbolics export`, `tune` and `verify`, on the model that the user's function gives."""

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
from onnx_symbolics._export import export_with_options
from onnx_symbolics.tuning import measure, table, tune
from onnx_symbolics.verification import announce

_OF_TUNE = ("max_error", "min_cosine", "time_on", "threads")
_OPTIONS = ("rtol", "atol", "opset_version", "verify", *_OF_TUNE)


def _from_factory(arguments: argparse.Namespace) -> tuple[Any, Any, dict[str, Any]]:
    """Return the factory's model, args and options, with the command's own on top."""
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
    given = {name: getattr(arguments, name, None) for name in _OPTIONS}
    if exporter := getattr(arguments, "exporter", None):
        given["dynamo"] = exporter == "dynamo"
    return model, args, {**options, **{k: v for k, v in given.items() if v is not None}}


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
    # One factory serves all three commands.
    own = {"verbose": False} | {k: v for k, v in options.items() if k not in _OF_TUNE}
    with _reporting():
        report = export_with_options(model, args, arguments.path, own)
    print(report or "Not verified.")
    print(f"Wrote {arguments.path}.")
    return 0


def run_tune(arguments: argparse.Namespace) -> int:
    model, args, options = _from_factory(arguments)
    with _reporting():
        print(tune(model, args, arguments.path, **options))
    print(f"Wrote {arguments.path}.")
    return 0


def run_verify(arguments: argparse.Namespace) -> int:
    model, args, options = _from_factory(arguments)
    with _reporting():
        variant = measure(model, args, arguments.path, options)
        if variant._report and not variant._is_wrong:
            print(announce(variant._report))
    print(table([variant]))
    if variant._is_wrong:
        raise ExportMismatch(variant.fault)
    return 0 if variant._report and variant._report.checked else 1
