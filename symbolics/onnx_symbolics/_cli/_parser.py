"""The arguments of `onnx-symbolics`, and its help. Imports no torch."""

import argparse
from pathlib import Path
from typing import Any

from onnx_symbolics.matrix import EXPORTERS, OPTIONS, SCOPES


def _jobs(text: str) -> str:
    if text != "auto" and not (text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError("must be auto, or a number from 1 up")
    return text


def _command(
    commands: Any, name: str, summary: str, details: str
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=f"{summary} {details}", allow_abbrev=False
    )
    return parser


def _add_model(parser: argparse.ArgumentParser, file: str) -> None:
    parser.add_argument(
        "factory",
        metavar="MODULE:FACTORY",
        help="Your function that returns (model, args) or (model, args, options), such "
        "as models:resnet or path/to/models.py:resnet. The options are the keywords of "
        "onnx_symbolics.export.",
    )
    parser.add_argument("path", metavar="FILE", type=Path, help=file)
    for name, kind in (("rtol", "relative"), ("atol", "absolute")):
        parser.add_argument(
            f"--{name}",
            type=float,
            help=f"The {kind} tolerance. By default it follows each output's dtype.",
        )


def _add_exporter(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--exporter",
        choices=EXPORTERS,
        help="Which of torch's exporters to use. The default is dynamo.",
    )
    parser.add_argument(
        "--opset",
        dest="opset_version",
        metavar="OPSET",
        type=int,
        help="The ONNX opset to write. The default is torch's.",
    )


def _add_budget(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-error",
        type=float,
        help="A budget: how far any element of an output may be from the model's.",
    )
    parser.add_argument(
        "--min-cosine",
        type=float,
        help="A budget: the least cosine similarity of an output to the model's.",
    )
    parser.add_argument(
        "--threads",
        type=int,
        help="The threads to time a graph on. The default is 1, and 0 takes every core.",
    )


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        metavar="FOLDER",
        type=Path,
        help="Write matrix.json, matrix.xml (JUnit) and matrix.html in this folder.",
    )


def _add_export(commands: Any) -> None:
    parser = _command(
        commands,
        "export",
        "Export a model to ONNX, and verify the graph.",
        "The graph runs in ONNX Runtime, and its results are compared with PyTorch's. "
        "If they differ, the command says where, and writes no file.",
    )
    _add_model(parser, "The .onnx file to write.")
    _add_exporter(parser)
    parser.add_argument(
        "--no-verify",
        dest="verify",
        action="store_const",
        const=False,
        help="Write the graph without running it.",
    )


def _add_tune(commands: Any) -> None:
    parser = _command(
        commands,
        "tune",
        "Write the fastest variant of a model's graph that verifies.",
        "The variants are a newer opset, ONNX Runtime's fusions and, if you give a "
        "budget, its int8 and int4 quantization. The command prints the size, the time "
        "and the error of each.",
    )
    _add_model(parser, "The .onnx file to write.")
    _add_exporter(parser)
    _add_budget(parser)


def _add_verify(commands: Any) -> None:
    parser = _command(
        commands,
        "verify",
        "Check an existing ONNX file against its model.",
        "The file may come from any tool. The command lists the inputs on which the "
        "graph agrees with PyTorch, and gives its size, time and error. It fails if "
        "the graph differs, or is beyond a budget that you give, or cannot be run.",
    )
    _add_model(parser, "The .onnx file to check.")
    _add_budget(parser)


def _add_fixes(commands: Any) -> None:
    parser = _command(
        commands,
        "fixes",
        "List the faults of torch.onnx.export that are fixed.",
        "Each fix comes with its reason, and with the small models that show the fault.",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="Export each of those models without the fixes, and say which fixes the "
        "installed torch still needs. The command fails if a model cannot be checked.",
    )


def _add_matrix(commands: Any) -> None:
    parser = _command(
        commands,
        "matrix",
        "Run your tests for each exporter, opset and device.",
        "Each pytest test that takes the onnx_cell fixture runs once in each such "
        "combination, which is called a cell. The command prints a grid of the results, "
        "and for each failure a command that repeats it.",
    )
    parser.add_argument(
        "tests",
        metavar="TESTS",
        nargs="*",
        help="Test files or folders. With none, the cases of the built-in fixes run.",
    )
    for name, text in OPTIONS.items():
        action = "store_true" if name == "stock" else "store"
        parser.add_argument(f"--{name}", action=action, help=text)
    parser.add_argument(
        "-k",
        metavar="EXPRESSION",
        help="Run only the tests that match, as pytest does.",
    )
    parser.add_argument(
        "--jobs",
        type=_jobs,
        default="auto",
        help="The number of worker processes. The default is one for each core.",
    )
    _add_output(parser)


def _add_report(commands: Any) -> None:
    parser = _command(
        commands,
        "report",
        "Merge the results of several matrix runs into one report.",
        "The command fails if a test failed, or if the results of a shard are missing.",
    )
    parser.add_argument(
        "reports",
        metavar="PATH",
        type=Path,
        nargs="+",
        help="A matrix.json, or a folder to search for such files.",
    )
    parser.add_argument(
        "--scope",
        choices=SCOPES,
        help="Expect results from every job that `plan` lists for this scope.",
    )
    parser.add_argument(
        "--required",
        action="store_true",
        help="With --scope, fail if the plan has no job, as when no GPU runner is set.",
    )
    _add_output(parser)


def _add_plan(commands: Any) -> None:
    parser = _command(
        commands,
        "plan",
        "Print the jobs of the matrix as JSON, for a GitHub workflow.",
        "They come from [tool.onnx-symbolics.matrix] in pyproject.toml.",
    )
    parser.add_argument(
        "scope",
        choices=SCOPES,
        help="pull-request plans the lowest and the highest opset, full plans every "
        "opset that is configured, and cuda plans those on the GPU runner.",
    )


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of all subcommands."""
    parser = argparse.ArgumentParser(
        prog="onnx-symbolics",
        description="Export PyTorch models to ONNX with the known faults of "
        "torch.onnx.export fixed, and check in ONNX Runtime that each graph gives the "
        "model's results.",
        epilog="Run `onnx-symbolics COMMAND --help` to read about a command. The exit "
        "status is 0 for success, 1 if an export or a test fails, and 2 if the command "
        "could not be run as given.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add in (
        _add_export,
        _add_tune,
        _add_verify,
        _add_fixes,
        _add_matrix,
        _add_report,
        _add_plan,
    ):
        add(commands)
    return parser
