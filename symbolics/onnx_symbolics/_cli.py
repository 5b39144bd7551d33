"""The `onnx-symbolics` command."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from onnx_symbolics._errors import ExportMismatch, UsageError
from onnx_symbolics._extras import require_onnx_extra
from onnx_symbolics.matrix._cells import EXPORTERS, OPTIONS
from onnx_symbolics.matrix._plan import SCOPES


def _jobs(text: str) -> str:
    if text != "auto" and not (text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError("must be auto, or a number from 1 up")
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="onnx-symbolics",
        description="torch.onnx.export with fixes, verified in ONNX Runtime.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=text, description=text, allow_abbrev=False
        )

    export = command("export", "export a model, and verify the graph")
    verify = command("verify", "check an existing graph against the model")
    for each in (export, verify):
        each.add_argument(
            "factory",
            metavar="MODULE:FACTORY",
            help="a function that returns (model, args), or (model, args, options)",
        )
        each.add_argument("path", metavar="FILE", type=Path, help="the .onnx file")
        each.add_argument("--rtol", type=float, help="the relative tolerance")
        each.add_argument("--atol", type=float, help="the absolute tolerance")
    export.add_argument("--exporter", choices=EXPORTERS, help="default: dynamo")
    export.add_argument("--opset", type=int)
    export.add_argument("--no-verify", action="store_true")
    command("fixes", "list the fixes").add_argument(
        "--check", action="store_true", help="say which the installed torch still needs"
    )

    matrix = command("matrix", "run tests over exporters, opsets and devices")
    matrix.add_argument(
        "tests", metavar="TESTS", nargs="*", help="default: the cases of the fixes"
    )
    for name, text in OPTIONS.items():
        action = "store_true" if name == "stock" else "store"
        matrix.add_argument(f"--{name}", action=action, help=text)
    matrix.add_argument("-k", metavar="EXPRESSION", help="choose tests, as pytest does")
    matrix.add_argument("--jobs", type=_jobs, default="auto", help="worker processes")
    report = command("report", "merge the results of shards; a missing one fails")
    report.add_argument(
        "reports",
        metavar="PATH",
        type=Path,
        nargs="+",
        help="a matrix.json, or a folder",
    )
    report.add_argument("--scope", choices=SCOPES, help="expect the jobs of this plan")
    report.add_argument(
        "--required", action="store_true", help="fail if the plan has no job"
    )
    for each in (matrix, report):
        each.add_argument(
            "--output",
            metavar="FOLDER",
            type=Path,
            help="write JSON, JUnit and HTML there",
        )
    command("plan", "print a workflow's jobs, from pyproject.toml").add_argument(
        "scope", choices=SCOPES
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        if arguments.command in ("matrix", "report", "plan"):
            home = "matrix._commands"
        else:
            require_onnx_extra()
            home = "_commands"
        module = importlib.import_module(f"onnx_symbolics.{home}")
        return int(getattr(module, arguments.command)(arguments))
    except (ExportMismatch, UsageError, ModuleNotFoundError, OSError) as error:
        print(f"onnx-symbolics: error: {error}", file=sys.stderr)
        return 1 if isinstance(error, ExportMismatch) else 2
    except KeyboardInterrupt:
        return 130
