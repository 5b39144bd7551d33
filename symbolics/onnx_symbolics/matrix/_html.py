"""Results as one HTML page that needs no other file."""

import html
import importlib.resources
import itertools
import string
from collections.abc import Callable, Iterable

from onnx_symbolics.matrix._cells import Cell
from onnx_symbolics.matrix._formats import printable
from onnx_symbolics.matrix._results import Result, Results

_MARKS = {"passed": "✓", "failed": "✗", "xfailed": "x", "skipped": "–"}


def _text(text: str) -> str:
    return html.escape(printable(text))


def _group(cell: Cell | None) -> str:
    return f"{cell.exporter} · {cell.place}" if cell else "no cell"


def _options(values: Iterable[str]) -> str:
    return "".join(f"<option>{value}</option>" for value in sorted(set(values)))


def _where(cell: Cell | None) -> str:
    """The attributes that the filters go by."""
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
