"""The user's function that gives `export` and `verify` their model."""

import argparse
import importlib
import os
import runpy
import sys
from collections.abc import Mapping
from typing import Any

from onnx_symbolics._errors import UsageError, summary


def build(arguments: argparse.Namespace) -> tuple[Any, Any, dict[str, Any]]:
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
