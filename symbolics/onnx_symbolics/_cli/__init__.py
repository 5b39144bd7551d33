"""The `onnx-symbolics` command."""

import importlib
import io
import sys
from collections.abc import Sequence

from onnx_symbolics._cli._parser import build_parser
from onnx_symbolics._errors import ExportMismatch, UsageError
from onnx_symbolics._extras import require_onnx_extra

_NEED_TORCH = ("export", "tune", "verify", "fixes")
# The module that holds each subcommand's `run_<name>`. It is imported only for its own.
_MODULES = {
    "export": "_models",
    "tune": "_models",
    "verify": "_models",
    "fixes": "_fixes",
    "matrix": "_matrix",
    "report": "_matrix",
    "plan": "_matrix",
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        if arguments.command in _NEED_TORCH:
            require_onnx_extra()
        module = importlib.import_module(f"{__name__}.{_MODULES[arguments.command]}")
        return int(getattr(module, f"run_{arguments.command}")(arguments))
    except (ExportMismatch, UsageError, ModuleNotFoundError, OSError) as error:
        print(f"onnx-symbolics: error: {error}", file=sys.stderr)
        return 1 if isinstance(error, ExportMismatch) else 2
    except KeyboardInterrupt:
        return 130
