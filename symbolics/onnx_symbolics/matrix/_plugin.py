"""The pytest plugin. Every pytest run loads it, so it imports torch only for a cell."""

import importlib.metadata
import os
import platform
import shlex
import sys
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import pytest

from onnx_symbolics._errors import UsageError
from onnx_symbolics._extras import require_onnx_extra
from onnx_symbolics.matrix._cases import run_case
from onnx_symbolics.matrix._cells import (
    OPTIONS,
    Cell,
    Selection,
    split_test_id,
)
from onnx_symbolics.matrix._results import Result, Results

if TYPE_CHECKING:
    from onnx_symbolics.fixes import Case, Fix
    from onnx_symbolics.matrix._runner import CellRunner

_SELECTION = pytest.StashKey[Selection]()
_MARKERS = (
    "onnx_min_opset(opset): skip the cells below this opset",
    "onnx_only(exporter=, opsets=, device=): skip the cells that do not match",
    "onnx_xfail(reason, exporter=, opsets=, device=): the cells that match must fail",
)

_BUILT_IN_TEST = "_built_in.py::test_fix["
_PACKAGES = ("torch", "onnx", "onnxscript", "onnxruntime", "onnxruntime-gpu")
_LONGEST_MESSAGE = 4000


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("onnx-symbolics", "cells of the onnx_cell fixture")
    for name, text in OPTIONS.items():
        action = "store_true" if name == "stock" else "store"
        group.addoption(f"--onnx-{name}", action=action, help=text)
    group.addoption("--onnx-report", metavar="FILE", help="write the results as JSON")


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    given = {name: config.getoption(f"onnx_{name}") for name in OPTIONS}
    try:
        selection = Selection(**{k: v for k, v in given.items() if v is not None})
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    config.stash[_SELECTION] = selection
    path = config.getoption("onnx_report")
    if path and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(config, selection, Path(path)))


def _highest_dynamo_opset() -> int:
    require_onnx_extra()
    from onnx_symbolics.matrix._runner import highest_dynamo_opset

    return highest_dynamo_opset()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "onnx_cell" in metafunc.fixturenames:
        selection = metafunc.config.stash[_SELECTION]
        cells = selection.cells(_highest_dynamo_opset)
        if not cells:
            pytest.fail(f"No cell matches {selection}.", pytrace=False)
        metafunc.parametrize("onnx_cell", cells, ids=lambda c: c.id, indirect=True)


def _is_defined_in(fix: object, module: str) -> TypeGuard["Fix"]:
    """Return whether it is a user's fix with a rewrite or a lowering in that module."""
    # Without importing torch, which no module with a fix can have done without.
    fixes = sys.modules.get("onnx_symbolics.fixes")
    if fixes is None or type(fix) is not fixes.Fix:
        return False
    hooks = [f for _, f in fix.rewrites] + [x.function for _, x in fix.lowerings]  # type: ignore[attr-defined]
    return any(hook.__module__ == module for hook in hooks)


def as_parameter(case: "Case", name: str, min_opset: int) -> Any:
    """Return the case with the marks that keep it to its cells."""
    only = pytest.mark.onnx_only(exporter=",".join(case.exporters))
    return pytest.param(
        case, id=name, marks=[pytest.mark.onnx_min_opset(min_opset), only]
    )


def pytest_pycollect_makeitem(
    collector: pytest.Module | pytest.Class, name: str, obj: object
) -> object:
    """Collect the cases of a `Fix` as tests, in the file that defines it."""
    if not _is_defined_in(obj, collector.obj.__name__):
        return None
    cases = [as_parameter(case, case.name, case.min_opset) for case in obj.cases]

    @pytest.mark.parametrize("case", cases)
    def test(onnx_cell: "CellRunner", case: "Case") -> None:
        run_case(onnx_cell, case, fixes=[obj])

    name = f"test_{name}"
    setattr(collector.obj, name, test)
    return collector.ihook.pytest_pycollect_makeitem(
        collector=collector, name=name, obj=test
    )


def _matches(
    cell: Cell,
    exporter: str | None = None,
    opsets: object = None,
    device: str | None = None,
) -> bool:
    """Return whether a marker means this cell.

    `Selection` checks its words, so that a typo is an error.
    """
    if isinstance(opsets, (range, list, tuple)):
        opsets = ",".join(map(str, opsets))
    wanted = Selection(
        str(opsets or "all"), exporter or cell.exporter, device or cell.device
    )
    return any(
        (c.exporter, c.opset, c.device) == (cell.exporter, cell.opset, cell.device)
        for c in wanted.cells(_highest_dynamo_opset)
    )


def _mark(item: pytest.Item, cell: Cell) -> None:
    for mark in item.iter_markers("onnx_min_opset"):
        if cell.opset < (least := int(*mark.args, *mark.kwargs.values())):
            item.add_marker(pytest.mark.skip(reason=f"needs opset {least}"))
    for mark in item.iter_markers("onnx_only"):
        if not _matches(cell, *mark.args, **mark.kwargs):
            item.add_marker(pytest.mark.skip(reason="not for this cell"))
    for mark in item.iter_markers("onnx_xfail"):
        where = dict(mark.kwargs)
        (reason,) = mark.args or [where.pop("reason")]
        if _matches(cell, **where) and not cell.stock:
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> None:
    for item in items:
        if cell := _cell_of(item):
            try:
                _mark(item, cell)
            except (TypeError, ValueError, KeyError) as error:
                raise pytest.UsageError(
                    f"{item.nodeid} has a wrong onnx marker: {error}"
                ) from None
    index, count = config.stash[_SELECTION].shard_numbers
    if count > 1:
        # By id, since another plugin may shuffle the tests on each machine.
        mine = set(sorted(items, key=lambda item: item.nodeid)[index - 1 :: count])
        config.hook.pytest_deselected(items=[i for i in items if i not in mine])
        items[:] = [item for item in items if item in mine]


def _cell_of(item: pytest.Item) -> Cell | None:
    cell = getattr(getattr(item, "callspec", None), "params", {}).get("onnx_cell")
    return cell if isinstance(cell, Cell) else None


class _CannotRun(Exception):
    """The machine cannot run the cell.

    That is no expected failure, and no failure of stock's.
    """


def _excuse_stock(report: pytest.TestReport) -> None:
    report.outcome = "skipped"
    report.wasxfail = "stock"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    cell = _cell_of(item)
    if cell and call.excinfo and call.excinfo.errisinstance(_CannotRun):
        report.outcome, report.longrepr = "failed", str(call.excinfo.value)
        vars(report).pop("wasxfail", None)
    elif cell and cell.stock and report.failed:
        _excuse_stock(report)
    return report


@pytest.hookimpl(optionalhook=True)
def pytest_handlecrashitem(crashitem: str, report: pytest.TestReport) -> None:
    _, cell = split_test_id(crashitem)
    if cell and cell.stock:
        _excuse_stock(report)


@pytest.fixture
def onnx_cell(request: pytest.FixtureRequest, tmp_path: Path) -> "CellRunner":
    """Runs the test in each selected cell. Call `onnx_cell.check(model, args)`."""
    require_onnx_extra()
    from onnx_symbolics.matrix._runner import CellRunner, obstacle

    cell: Cell = request.param
    if cause := obstacle(cell.device, cell.provider):
        raise _CannotRun(cause)
    notes = request.node.user_properties
    return CellRunner(cell, tmp_path, lambda note: notes.append(("onnx_note", note)))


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


class _Recorder:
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
