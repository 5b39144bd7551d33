"""`onnx-symbolics report`."""

import argparse
from pathlib import Path

from onnx_symbolics._errors import UsageError
from onnx_symbolics.matrix import (
    CONFIG_FILE,
    RESULTS_FILE,
    Config,
    Plan,
    Results,
    merge,
    publish,
)


def run(arguments: argparse.Namespace) -> int:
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
