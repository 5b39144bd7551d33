"""Turns pytest's reports into the matrix's results."""

import importlib.metadata
import os
import platform
import shlex
from pathlib import Path

import pytest

from onnx_symbolics.matrix._cells import Cell, Selection, split_test_id
from onnx_symbolics.matrix._results import Result, Results

_BUILT_IN_TEST = "_built_in.py::test_fix["
_PACKAGES = ("torch", "onnx", "onnxscript", "onnxruntime", "onnxruntime-gpu")
_LONGEST_MESSAGE = 4000


def _versions() -> str:
    found = [
        f"{package.name} {package.version}"
        for name in _PACKAGES
        for package in list(importlib.metadata.distributions(name=name))[:1]
    ]
    return ", ".join([f"Python {platform.python_version()}", *found])


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    detail = report.longrepr
    if isinstance(detail, tuple):
        return detail[2].removeprefix("Skipped: ")
    crash = getattr(detail, "reprcrash", None)
    return str(crash.message if crash else detail or "")[:_LONGEST_MESSAGE]


class Recorder:
    def __init__(self, config: pytest.Config, selection: Selection, path: Path) -> None:
        self._config, self._selection, self._path = config, selection, path
        self._results: dict[str, Result] = {}

    def _new(self, test_id: str) -> Result:
        file, colons, name = test_id.partition("::")
        here = self._config.invocation_params.dir
        relative = os.path.relpath(self._config.rootpath / file, here) + colons + name
        test, cell = split_test_id(relative)
        words = ["onnx-symbolics", "matrix", *_options(cell)]
        if test_id.startswith(_BUILT_IN_TEST):
            test = test.partition("[")[2].removesuffix("]")
            words += ["-k", test]
        else:
            words.append(relative)
        return Result(test, cell, "passed", repeat=shlex.join(words))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            result = self._results[report.nodeid] = self._new(report.nodeid)
            result.outcome, result.message = "failed", str(report.longrepr)[-2000:]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = self._results.setdefault(report.nodeid, self._new(report.nodeid))
        result.seconds = round(result.seconds + report.duration, 3)
        result.notes = [str(v) for k, v in report.user_properties if k == "onnx_note"]
        if report.passed or result.outcome == "failed":
            return
        expected = getattr(report, "wasxfail", None)
        if report.failed or (expected == "stock" and result.is_stock):
            result.outcome = "failed"
        else:
            result.outcome = "skipped" if expected is None else "xfailed"
        result.message = _message(report)
        if result.outcome == "xfailed":
            result.message = f"Expected to fail: {expected}\n{result.message}"

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        results = Results(
            [self._selection], [_versions()], list(self._results.values())
        )
        if len(self._results) < session.testscollected:
            done = f"{len(self._results)} of {session.testscollected}"
            results.problems.append(f"{self._selection}: stopped after {done} tests.")
        elif exitstatus not in (
            pytest.ExitCode.OK,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ) and not any(result.outcome == "failed" for result in results.results):
            results.problems.append(
                f"{self._selection}: pytest exited with {exitstatus}."
            )
        results.write(self._path)


def _options(cell: Cell | None) -> list[str]:
    if cell is None:
        return []
    provider = "" if cell.provider == cell.device else cell.provider
    alone = Selection(str(cell.opset), cell.exporter, cell.device, provider, cell.stock)
    return [word for word in alone.arguments() if not word.startswith("--shard")]
