"""Shows results as a grid in the terminal, and writes them as Markdown, JUnit XML and HTML."""

import collections
import html
import importlib.resources
import itertools
import os
import re
import string
from collections.abc import Callable, Iterable
from pathlib import Path
from xml.etree import ElementTree

from onnx_symbolics.matrix._cells import Cell
from onnx_symbolics.matrix._results import Result, Results

_MOST_FAILURES = 50
_ESCAPES = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]"
)

_MARKS = {"passed": "✓", "failed": "✗", "xfailed": "x", "skipped": "–"}

RESULTS_FILE = "matrix.json"


def printable(text: str) -> str:
    """Drop colour codes, and the characters that XML or a terminal cannot take."""
    return _ESCAPES.sub("", text)


def _grid(results: Results) -> list[list[str]]:
    """Return the grid, with opsets across.

    Each entry counts the tests that pass, of those that ran.
    """
    rows: dict[str, dict[int, list[Result]]] = {}
    in_cells = [(result.cell, result) for result in results.results if result.cell]
    for cell, result in sorted(
        in_cells, key=lambda pair: (pair[0].place, pair[0].exporter, pair[0].stock)
    ):
        name = f"{cell.exporter} {cell.place}" + (" (stock)" if cell.stock else "")
        rows.setdefault(name, {}).setdefault(cell.opset, []).append(result)
    opsets = sorted({cell.opset for cell, _ in in_cells})

    def entry(found: list[Result]) -> str:
        counts = collections.Counter(result.outcome for result in found)
        ran = len(found) - counts["skipped"]
        mark = "!" if counts["failed"] else ""
        return f"{mark}{counts['passed']}/{ran}" if ran else "-"

    body = [
        [name, *(entry(row.get(o, [])) for o in opsets)] for name, row in rows.items()
    ]
    return [["opset", *map(str, opsets)], *body] if body else []


def _remarks(results: Results) -> list[str]:
    return [*results.problems, *(f"Not run: {why}" for why in results.not_run)]


def _left_out(results: Results) -> list[str]:
    more = len(results.failures) - _MOST_FAILURES
    return [f"{more} more failures are in the HTML report."] if more > 0 else []


def as_text(results: Results) -> str:
    lines = []
    for result in results.failures[:_MOST_FAILURES]:
        # Indented, so that Actions takes no line of a message for a command of its own.
        message = [f"  | {line}" for line in result.message.splitlines()[:8]]
        lines += [f"FAILED {result.title!r:.300}", *message, f"  $ {result.repeat}", ""]
    lines += _left_out(results)
    grid = _grid(results)
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for name, *entries in grid:
        padded = map(str.rjust, entries, widths[1:])
        lines.append("  ".join([name.ljust(widths[0]), *padded]))
    if grid:
        lines.append("Tests that pass, of those run. ! marks a cell with a failure.")
    lines += [*_remarks(results), results.verdict]
    return printable("\n".join(line.replace("\n", " ") for line in lines))


def _literal(text: str) -> str:
    """Escape text for an HTML block, which only an empty line would end."""
    return html.escape(printable(text)).replace("\n", "&#10;")


def as_markdown(results: Results) -> str:
    lines = [f"## ONNX matrix. {results.verdict}", ""]
    lines += [f"<p><b>{_literal(remark)}</b></p>\n" for remark in _remarks(results)]
    for index, row in enumerate(_grid(results)):
        lines.append(f"| {' | '.join(row).replace('!', '❌ ')} |")
        if index == 0:
            lines.append("|---" * len(row) + "|")
    lines.append("")
    lines += [
        f"<details><summary>{_literal(result.title[:300])}</summary>"
        f"<pre>{_literal(result.message[:2000])}</pre>"
        f"<pre>{_literal(result.repeat[:600])}</pre></details>\n"
        for result in results.failures[:_MOST_FAILURES]
    ]
    return "\n".join([*lines, *_left_out(results), ""])


def as_junit(results: Results) -> bytes:
    suite = ElementTree.Element("testsuite", name="onnx-symbolics matrix")

    def add(name: str, group: str, seconds: float, tag: str | None, text: str) -> None:
        case = ElementTree.SubElement(
            suite, "testcase", name=printable(name), classname=group, time=str(seconds)
        )
        if tag:
            text = printable(text)
            ElementTree.SubElement(case, tag, message=text.partition("\n")[0]).text = (
                text
            )

    for result in results.results:
        tag = None if result.outcome == "passed" else "skipped"
        if result.outcome == "failed" and not result.is_stock:
            tag = "failure"
        group = result.cell.id if result.cell else "other"
        add(
            result.test,
            group,
            result.seconds,
            tag,
            f"{result.message}\n{result.repeat}",
        )
    for problem in results.problems:
        add(problem, "run", 0, "error", problem)
    for why in results.not_run:
        add(why, "run", 0, "skipped", why)
    suite.set("tests", str(len(suite)))
    for count, tag in (
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    return bytes(ElementTree.tostring(suites, "utf-8", xml_declaration=True))


def _text(text: str) -> str:
    return html.escape(printable(text))


def _group(cell: Cell | None) -> str:
    return f"{cell.exporter} · {cell.place}" if cell else "no cell"


def _options(values: Iterable[str]) -> str:
    return "".join(f"<option>{value}</option>" for value in sorted(set(values)))


def _where(cell: Cell | None) -> str:
    """Return the attributes that the filters go by."""
    return (
        f' data-exporter="{cell.exporter}" data-device="{cell.place}"' if cell else ""
    )


def _head(columns: list[Cell | None], stock: bool) -> str:
    groups = [list(cells) for _, cells in itertools.groupby(columns, _group)]
    top = "".join(
        f'<th colspan="{len(cells)}"{_where(cells[0])}>{_group(cells[0])}</th>'
        for cells in groups
    )
    opsets = "".join(f"<th{_where(c)}>{c.opset if c else ''}</th>" for c in columns)
    corner = f'<th rowspan="2" colspan="{1 + stock}">Test</th>'
    return f"<tr>{corner}{top}</tr><tr>{opsets}</tr>"


def _has_detail(result: Result) -> bool:
    return result.outcome in ("failed", "xfailed") or bool(result.notes)


def _detail(result: Result, number: int) -> str:
    body = "\n".join([result.message, *result.notes]).strip()
    return (
        f'<article id="r{number}" class="{result.outcome}" data-test="{_text(result.test)}"'
        f'{_where(result.cell)}{" data-stock" if result.is_stock else ""}>'
        f"<h3>{_text(result.title)}</h3><pre>{_text(body)}</pre>"
        f'<pre class="repeat">{_text(result.repeat)}</pre></article>'
    )


def _entry(
    result: Result | None, column: Cell | None, number: Callable[[Result], int]
) -> str:
    if result is None:
        return f"<td{_where(column)}></td>"
    mark = _MARKS[result.outcome] + ("*" if result.notes else "")
    if _has_detail(result):
        mark = f'<a href="#r{number(result)}">{mark}</a>'
    title = _text(f"{result.outcome} {result.message[:200]}".strip())
    return f'<td class="{result.outcome}" title="{title}"{_where(column)}>{mark}</td>'


def as_html(results: Results) -> str:
    def column(result: Result) -> Cell | None:
        cell = result.cell
        return cell and Cell(cell.device, cell.provider, cell.exporter, cell.opset)

    numbers = {id(result): number for number, result in enumerate(results.results)}
    found = {(r.test, r.is_stock, column(r)): r for r in results.results}
    used = {column(result) for result in results.results}
    cells = sorted(cell for cell in used if cell)
    columns: list[Cell | None] = [*cells, *([None] if None in used else [])]
    sides = [False, True] if any(r.is_stock for r in results.results) else [False]
    bodies = []
    for test in sorted({result.test for result in results.results}):
        rows = []
        for stock in sides:
            name = "" if stock else f'<th rowspan="{len(sides)}">{_text(test)}</th>'
            side = f'<td class="side">{"stock" if stock else "fixed"}</td>' * (
                len(sides) - 1
            )
            entries = "".join(
                _entry(found.get((test, stock, c)), c, lambda r: numbers[id(r)])
                for c in columns
            )
            rows.append(
                f'<tr{" data-stock" if stock else ""}>{name}{side}{entries}</tr>'
            )
        bodies.append(f'<tbody data-test="{_text(test)}">{"".join(rows)}</tbody>')
    details = sorted(
        filter(_has_detail, results.results),
        key=lambda r: (r.is_stock, r.outcome != "failed", r.title),
    )
    remarks = [f'<p class="failed">{_text(text)}</p>' for text in results.problems]
    remarks += [
        f'<p class="xfailed">Not run: {_text(why)}</p>' for why in results.not_run
    ]
    template = importlib.resources.files(__package__).joinpath("page.html")
    return string.Template(template.read_text("utf-8")).substitute(
        status="passed" if results.passed else "failed",
        verdict=results.verdict,
        environments=_text("; ".join(results.environments)),
        remarks="".join(remarks),
        exporters=_options(cell.exporter for cell in cells),
        devices=_options(cell.place for cell in cells),
        head=_head(columns, len(sides) > 1) if columns else "",
        bodies="\n".join(bodies),
        details="\n".join(_detail(r, numbers[id(r)]) for r in details),
    )


def publish(results: Results, folder: Path | None) -> int:
    """Print the results, write their reports into the folder, and return the exit status."""
    if folder:
        results.write(folder / RESULTS_FILE)
        (folder / "matrix.xml").write_bytes(as_junit(results))
        (folder / "matrix.html").write_text(as_html(results), "utf-8")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(as_markdown(results))
    print(as_text(results))
    return 0 if results.passed else 1
