"""Writes the report as Markdown, in which no title or name renders or mentions anyone."""

from collections.abc import Iterator

from trunkwright.bot.text import bullets, code, link, paragraphs
from trunkwright.health._report import Ci, Report, Result, Row
from trunkwright.health._sections import (
    Part,
    Quoted,
    Section,
    TableRow,
    Trend,
    commit_link,
    figures,
    moment,
    periods,
    sections,
)

_BARS = "▁▂▃▄▅▆▇█"
_MOST_COMMITS, _MOST_JOBS, _MOST_PERIODS = 20, 5, 60
_MOST_TEXT = 500


def _part(part: Part | list[Part]) -> str:
    if isinstance(part, list):
        return "<br>".join(map(_part, part))
    if isinstance(part, Quoted):
        # Kept in an issue, a link to a thread would leave a note in that thread.
        url = None if "/issues/" in (part.url or "") else part.url
        return link(code(part.text, _MOST_TEXT), url).replace("|", "\\|")
    if isinstance(part, Trend):
        top = max(part.values) or 1
        return (
            "".join(_BARS[round(value / top * 7)] for value in part.values)
            + f" {part.word}"
        )
    return part


def _section(section: Section, most_rows: int | None) -> str:
    rows = section.rows[:most_rows]
    lines = [section.columns, ["---"] * len(section.columns)]
    lines += (list(map(_part, row.cells)) for row in rows)
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else None
    more = section.more + len(section.rows) - len(rows)
    return paragraphs(
        f"## {section.title}",
        section.text,
        table,
        f"The JSON has {more:,} more." * bool(more),
    )


def _results(row: Row) -> Iterator[Part]:
    failed = [
        (name, cell) for name, cell in row.jobs.items() if cell.result is Result.FAILED
    ]
    for name, cell in sorted(failed, key=lambda pair: pair[1].is_advisory)[:_MOST_JOBS]:
        yield Quoted(f"✕ {name}", cell.url)
        yield from map(Quoted, (cell.failures or ())[:2])
    yield from [f"and {len(failed) - _MOST_JOBS} more failed"] * (
        len(failed) > _MOST_JOBS
    )
    results = [cell.result for cell in row.jobs.values()]
    others = (
        f"{results.count(r)} {r}"
        for r in Result
        if r in results and r is not Result.FAILED
    )
    yield from filter(None, [", ".join(others) if results else "no run"])


def _trunk(report: Report, ci: Ci) -> Section:
    rows = [
        TableRow((moment(row.at), commit_link(report, row), list(_results(row))))
        for row in ci.commits[:_MOST_COMMITS]
    ]
    return Section(
        "Trunk", "", ("When", "Commit", "Jobs"), rows, len(ci.commits) - len(rows)
    )


def _merges(report: Report) -> Section:
    unit, sums = periods(report.history.days, _MOST_PERIODS)
    columns = {
        unit.title(): "date",
        "Merges": "merges",
        "Forced": "forced",
        "Reverts": "reverts",
        "Other commits": "other_commits",
    }
    if report.history.bot != "trunkwright":
        del columns["Forced"]
    busy = (s for s in reversed(sums) if s.merges or s.reverts or s.other_commits)
    rows = [TableRow([str(getattr(s, key)) for key in columns.values()]) for s in busy]
    return Section(
        f"Merges by {unit}", "" if rows else "Nothing landed.", list(columns), rows
    )


def as_markdown(report: Report, most_rows: int | None = None) -> str:
    """Return the page, with at most so many rows in each table."""
    headline = (
        f"{name}: **{value}**" + f" ({remark})" * bool(remark)
        for name, value, remark in figures(report)
    )
    trunk = [_trunk(report, report.ci)] if report.ci and report.ci.commits else []
    return paragraphs(
        f"# Health of {code(report.repository)}",
        f"This covers {code(report.branch)} from {moment(report.since)} to {moment(report.until)} UTC.",
        bullets(headline),
        *(_section(s, most_rows) for s in (*trunk, _merges(report), *sections(report))),
        "## Left out" * bool(report.left_out),
        bullets(report.left_out),
    )
