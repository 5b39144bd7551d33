"""Results as a grid for the terminal, as Markdown for Actions, and as JUnit XML."""

import collections
import html
import re
from xml.etree import ElementTree

from onnx_symbolics.matrix._results import Result, Results

_MOST_FAILURES = 50
_ESCAPES = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Without colour codes, and the characters that XML or a terminal cannot take."""
    return _ESCAPES.sub("", text)


def _grid(results: Results) -> list[list[str]]:
    """Opsets across. Each entry counts the tests that pass, of those that ran."""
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
    """Within an HTML block, which only an empty line would end."""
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
