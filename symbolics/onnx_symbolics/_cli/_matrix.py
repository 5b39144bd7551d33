"""Runs `onnx-symbolics matrix`, `report` and `plan`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from onnx_symbolics._errors import UsageError
from onnx_symbolics._extras import require_onnx_extra
from onnx_symbolics.matrix import (
    CONFIG_FILE,
    OPTIONS,
    RESULTS_FILE,
    Config,
    Plan,
    Results,
    Selection,
    merge,
    publish,
)

_BUILT_IN = Path(__file__).parents[1] / "matrix" / "_built_in.py"


def run_matrix(arguments: argparse.Namespace) -> int:
    given = {name: getattr(arguments, name) for name in OPTIONS}
    selection = Selection(**{k: v for k, v in given.items() if v is not None})
    require_onnx_extra("xdist")
    for test in arguments.tests:
        if not os.path.exists(test.partition("::")[0]):
            raise UsageError(f"There is no test file or folder {test!r}.")
    # Alone, since the folder that we are installed in or run from may configure pytest.
    built_in = ["-c", os.devnull, f"--rootdir={_BUILT_IN.parent}", "--noconftest"]
    built_in += ["-p", "no:cacheprovider", str(_BUILT_IN)]
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, RESULTS_FILE)
        command = [
            *(sys.executable, "-m", "pytest", "--quiet", "--no-summary"),
            # Workers even for one core: a cell that kills its process then fails alone.
            f"--numprocesses={arguments.jobs}",
            "--max-worker-restart=1000000",
            f"--onnx-report={path}",
            *selection.arguments("--onnx-"),
            *([f"-k={arguments.k}"] if arguments.k else []),
            *(["--", *arguments.tests] if arguments.tests else built_in),
        ]
        status = subprocess.run(command).returncode
        if not path.exists():
            raise UsageError(f"pytest exited with {status} before it ran a test.")
        results = Results.read(path)
    if selection.shard_numbers[1] == 1:
        results = merge([results])
    return publish(results, arguments.output)


def run_report(arguments: argparse.Namespace) -> int:
    plan = arguments.scope and Plan.of(Config.read(CONFIG_FILE), arguments.scope)
    files: list[Path] = []
    for path in arguments.reports:
        if path.is_dir():
            files += sorted(path.rglob(RESULTS_FILE))
        elif path.exists() or not plan:
            files.append(path)
    earlier = arguments.output and (arguments.output / RESULTS_FILE).resolve()
    files = [f for f in files if f.resolve() != earlier or f in arguments.reports]
    if not files and not plan:
        raise UsageError(
            f"There is no {RESULTS_FILE} in {', '.join(map(str, arguments.reports))}."
        )
    results = merge(map(Results.read, files), plan.selections if plan else ())
    if plan and arguments.required and not plan.selections:
        results.problems.append("The run was asked for, and cannot be made.")
    results.not_run += plan.not_run if plan else []
    return publish(results, arguments.output)


def run_plan(arguments: argparse.Namespace) -> int:
    print(json.dumps(Plan.of(Config.read(CONFIG_FILE), arguments.scope).jobs()))
    return 0
