"""Writes the report as one HTML file, which loads nothing from elsewhere."""

import base64
import hashlib
import html
import re
from collections.abc import Iterable, Iterator
from itertools import count, groupby
from pathlib import Path

from trunkwright.health._report import Cell, Ci, Report, Result, Row
from trunkwright.health._sections import (
    Part,
    Quoted,
    Section,
    TableRow,
    Trend,
    commit_link,
    counted,
    figures,
    moment,
    periods,
    sections,
)

_MARKS = {
    Result.PASSED: "✓",
    Result.FAILED: "✕",
    Result.RUNNING: "…",
    Result.CANCELLED: "○",
    Result.SKIPPED: "–",
}
_ADVISORY_MARK = "!"
_MOST_BARS, _MOST_IN_A_HEADING = 92, 29
_EMPTY_TAGS = ("meta", "input")
# A browser may show these as nothing, or turn the text around them.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


class _Markup(str):
    """HTML. Any other text is escaped on its way into a tag."""


def _escaped(text: object) -> str:
    return (
        text
        if isinstance(text, _Markup)
        else html.escape(_UNPRINTABLE.sub("\ufffd", str(text)))
    )


def _tag(name: str, /, *children: str, **attributes: object) -> _Markup:
    """Make an element. An attribute that is None is left out, and `_` in a name is `-`."""
    pairs = "".join(
        f' {key.strip("_").replace("_", "-")}="{_escaped(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    end = "" if name in _EMPTY_TAGS else f"</{name}>"
    return _Markup(f"<{name}{pairs}>{''.join(map(_escaped, children))}{end}")


def _link(text: str, url: str | None) -> str:
    # Any app can give a check any address.
    return _tag("a", text, href=url) if url and re.match("https?://", url) else text


def _chart(
    name: str, width: float, height: float, shapes: Iterable[str], label: str
) -> _Markup:
    box = {"viewBox": f"0 0 {width:g} {height:g}", "preserveAspectRatio": "none"}
    return _tag("svg", *shapes, class_=name, role="img", aria_label=label, **box)


def _bar(
    kind: str, x: float, y: float, width: float, height: float, *more: str
) -> _Markup:
    sizes = {"x": x, "y": y, "width": width, "height": height}
    return _tag("rect", *more, class_=kind, **{k: f"{v:.4g}" for k, v in sizes.items()})


def _part(part: Part | list[Part]) -> str:
    if isinstance(part, list):
        return _tag("div", *(_tag("div", _part(each)) for each in part))
    if isinstance(part, Trend):
        top = max(part.values) or 1
        heights = [max(value / top, 0.05) for value in part.values]
        bars = (_bar("merges", x, 1 - h, 0.8, h) for x, h in enumerate(heights))
        return _tag(
            "span", _chart("trend", len(heights), 1, bars, "oldest first"), part.word
        )
    return _link(*part) if isinstance(part, Quoted) else _tag("span", part)


def _headed(title: str, *children: str) -> _Markup:
    return _tag(
        "section",
        _tag("h2", title, id=title.lower().replace(" ", "-"), tabindex=-1),
        *children,
    )


def _section(section: Section) -> _Markup:
    def row(cells: TableRow) -> str:
        pairs = zip(section.columns, cells.cells, strict=True)
        return _tag(
            "tr",
            *(_tag("td", _part(cell), data_column=column) for column, cell in pairs),
            data_job=cells.job,
            data_test=cells.test,
        )

    head = _tag(
        "thead", _tag("tr", *(_tag("th", c, scope="col") for c in section.columns))
    )
    table = _tag("table", head, _tag("tbody", *map(row, section.rows)), class_="list")
    more = f"The JSON has {section.more:,} more." * bool(section.more)
    return _headed(
        section.title,
        _tag("p", section.text) if section.text else "",
        table if section.rows else "",
        _tag("p", more) if more else "",
    )


def _legend(entries: Iterable[tuple[str, str, str]]) -> _Markup:
    items = (
        _tag("li", _tag("span", mark, class_=kind), words)
        for kind, mark, words in entries
    )
    return _tag("ul", *items, class_="legend")


def _axis(start: str, end: str) -> _Markup:
    return _tag("div", _tag("span", start), _tag("span", end), class_="axis")


def _merges(report: Report) -> _Markup:
    unit, sums = periods(report.history.days, _MOST_BARS)
    if not (
        top := max((s.merges + s.reverts + s.other_commits for s in sums), default=0)
    ):
        return _headed(f"Merges by {unit}", _tag("p", "Nothing landed."))
    bars = []
    for x, each in enumerate(sums):
        parts = {
            "merges": each.merges - each.forced,
            "other": each.other_commits,
            "forced": each.forced,
            "reverts": each.reverts,
        }
        words = (
            f"{each.date}: {counted(each.merges, 'merge')}, {each.forced} forced,"
            f" {counted(each.reverts, 'revert')}, {counted(each.other_commits, 'other commit')}"
        )
        y = top
        for kind, height in filter(lambda part: part[1], parts.items()):
            bars.append(
                _bar(kind, x + 0.1, y := y - height, 0.8, height, _tag("title", words))
            )
    kinds = {
        "merges": "merges",
        "other": "other commits",
        "forced": "forced",
        "reverts": "reverts",
    }
    return _headed(
        f"Merges by {unit}",
        _tag(
            "p",
            f"The busiest {unit} had {counted(top, 'commit')}. From the bottom, a bar has:",
        ),
        _legend((f"swatch {kind}", "", words) for kind, words in kinds.items()),
        _chart("bars", len(sums), top, bars, f"Commits by {unit}, up to {top:,}"),
        _axis(str(sums[0].date), str(sums[-1].date)),
    )


def _timeline(report: Report, ci: Ci) -> Iterator[str]:
    """Yield a strip of the time that trunk was green, from which its red spells stand up."""
    if not (start := ci.green_share_since) or start >= report.until:
        return
    bars, end, length = [], report.until, report.until - start
    judged = (row for row in ci.commits if row.is_green is not None)
    for is_green, spell in groupby(judged, lambda row: row.is_green):
        begin = min(max(list(spell)[-1].at, start), end)
        x, width = (begin - start) / length * 1000, (end - begin) / length * 1000
        bars.append(
            _bar("green", x, 2, width, 1)
            if is_green
            else _bar("red", x, 0, max(width, 1), 3)
        )
        end = begin
    yield _tag("p", "Trunk was green where the strip is low, and red where it is tall.")
    yield _chart("strip", 1000, 3, bars, f"Green {ci.green_share or 0:.0%} of the time")
    yield _axis(moment(start), moment(report.until))


def _cell(name: str, cell: Cell | None, row: Row, ids: Iterator[int]) -> str:
    if not cell or cell.result is not Result.FAILED:
        return _Markup(
            f'<td class="{cell.result}">{_MARKS[cell.result]}</td>'
            if cell
            else "<td></td>"
        )
    key, lines = f"job{next(ids)}", cell.failures
    unknown = "Its log was not read." if lines is None else "Its log names no failure."
    details = _tag(
        "div",
        _tag("h3", name),
        _tag("p", f"It failed on {row.commit[:7]}, {row.title}"),
        (
            _tag("ul", *(_tag("li", line) for line in lines))
            if lines
            else _tag("p", unknown)
        ),
        _tag("p", _link("Open the log", cell.url)) if cell.url else "",
        _tag("button", "Close", popovertarget=key, popovertargetaction="hide"),
        id=key,
        popover="auto",
    )
    mark = _ADVISORY_MARK if cell.is_advisory else _MARKS[cell.result]
    button = _tag(
        "button",
        mark,
        popovertarget=key,
        aria_label=f"{name} failed on {row.commit[:7]}",
    )
    kind = "advisory" if cell.is_advisory else "failed"
    return _tag("td", button, details, class_=kind, data_test="\n".join(lines or ()))


def _shortened(name: str) -> str:
    """Keep a long name's end, which tells the jobs of a matrix apart."""
    return (
        name
        if len(name) <= _MOST_IN_A_HEADING
        else f"{name[:7]}…{name[8 - _MOST_IN_A_HEADING :]}"
    )


def _grid(report: Report, ci: Ci) -> _Markup:
    names, ids = sorted({name for row in ci.commits for name in row.jobs}), count()
    if not names:
        return _headed("Trunk", _tag("p", "No CI has run on trunk's commits."))
    # The jobs that are red now come first, or a wide grid would hide them.
    newest = {
        n: c
        for row in reversed(ci.commits)
        for n, c in row.jobs.items()
        if c.result in (Result.PASSED, Result.FAILED)
    }
    names.sort(key=lambda n: not (n in newest and newest[n].result is Result.FAILED))
    heads = (
        _tag("th", _tag("span", _shortened(name)), scope="col", title=name)
        for name in names
    )
    rows = (
        _tag(
            "tr",
            _tag(
                "th",
                _tag("time", moment(row.at)[5:]),
                _link(*commit_link(report, row)),
                scope="row",
                title=row.title,
            ),
            *(_cell(name, row.jobs.get(name), row, ids) for name in names),
        )
        for row in ci.commits
    )
    table = _tag(
        "table",
        _tag("thead", _tag("tr", _tag("th", "Commit", scope="col"), *heads)),
        _tag("tbody", *rows),
    )
    marks = [(result.value, mark, result.value) for result, mark in _MARKS.items()]
    marks.insert(2, ("advisory", _ADVISORY_MARK, "failed, and does not count"))
    return _headed(
        "Trunk",
        *_timeline(report, ci),
        _legend(marks),
        _tag("a", "Skip the grid", href="#after-the-grid", class_="skip"),
        _tag(
            "div",
            table,
            id="grid",
            tabindex=0,
            role="region",
            aria_label="Commits by job",
        ),
        _tag(
            "p",
            "Choose a failed job to see its tests.",
            id="after-the-grid",
            tabindex=-1,
        ),
    )


def _filters() -> _Markup:
    boxes = (
        _tag(
            "label",
            name.title(),
            _tag(
                "input", type="search", id=name, placeholder=f"Part of a {name}'s name"
            ),
        )
        for name in ("job", "test")
    )
    # The script shows it, since it does nothing without.
    return _tag("search", *boxes, _tag("output", id="shown"), hidden="")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def as_html(report: Report) -> str:
    """Return the page. Its policy lets only its own style and script load."""
    style, script = (
        Path(__file__).with_name(f"page.{kind}").read_text("utf-8")
        for kind in ("css", "js")
    )
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    title = f"Health of {report.repository}"
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=policy),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", title),
        _tag("style", _Markup(style)),
    )
    tiles = (
        _tag("div", _tag("dt", name), _tag("dd", value), _tag("dd", remark))
        for name, value, remark in figures(report)
    )
    left_out = _tag("ul", *(_tag("li", text) for text in report.left_out))
    main = _tag(
        "main",
        _tag("h1", title),
        _tag(
            "p",
            f"This covers {report.branch} from {moment(report.since)} to {moment(report.until)} UTC.",
        ),
        _tag("dl", *tiles),
        _filters(),
        _grid(report, report.ci) if report.ci and report.ci.commits else "",
        _merges(report),
        *map(_section, sections(report)),
        _headed("Left out", left_out) if report.left_out else "",
    )
    return "<!doctype html>\n" + _tag(
        "html", head, _tag("body", main, _tag("script", _Markup(script))), lang="en"
    )
