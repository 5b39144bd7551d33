"""Lays the report out as figures and tables, which the Markdown and the HTML both show."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from trunkwright.health._report import Ci, Day, Entry, PassedOver, Report, Timing

_MOST_ROWS, _MOST_TESTS, _MOST_IN_A_CELL = 100, 20, 20
_MOST_REASON = 400
_STEPS_OF_A_TREND = 10
_DAYS_IN = {"day": 1, "week": 7, "month": 30}


class Quoted(NamedTuple):
    """Somebody's text, such as a title or a test's name, which may be a link."""

    text: str
    url: str | None = None


class Trend(NamedTuple):
    """A few values, oldest first, and what they come to in a word."""

    values: Sequence[float]
    word: str


# A plain `str` is the page's own words, or a number or a date.
Part = str | Quoted | Trend


class TableRow(NamedTuple):
    cells: Sequence[Part | list[Part]]
    # What the filters look in. None: that filter leaves the row alone.
    job: str | None = None
    test: str | None = None


@dataclass
class Section:
    title: str
    # What to say above the table, or in its place.
    text: str
    columns: Sequence[str] = ()
    rows: list[TableRow] = field(default_factory=list)
    # How many more rows the JSON has.
    more: int = 0


class Figure(NamedTuple):
    name: str
    value: str
    remark: str = ""


def duration(seconds: int) -> str:
    for unit, size, least in (("days", 86_400, 2), ("h", 3600, 1.5), ("min", 60, 1.5)):
        if seconds >= size * least:
            count = seconds / size
            return f"{count:.{int(count < 10)}f}".removesuffix(".0") + f" {unit}"
    return f"{seconds} s"


def moment(at: datetime) -> str:
    return at.isoformat(" ")[:16]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def commit_link(report: Report, entry: Entry) -> Quoted:
    return Quoted(
        entry.title or entry.commit[:12],
        report.url and f"{report.url}/commit/{entry.commit}",
    )


def _number_link(report: Report, number: int) -> Quoted:
    return Quoted(f"#{number}", report.url and f"{report.url}/issues/{number}")


def _reason(text: str | None) -> Part:
    text = " ".join((text or "").split())
    return (
        Quoted(text[:_MOST_REASON] + "…" * (len(text) > _MOST_REASON))
        if text
        else "none given"
    )


def _first_few(texts: Sequence[str]) -> list[Part]:
    more = len(texts) - _MOST_IN_A_CELL
    return [*map(Quoted, texts[:_MOST_IN_A_CELL]), *[f"and {more:,} more"] * (more > 0)]


def _steps(values: Sequence[int]) -> list[Sequence[int]]:
    count = min(_STEPS_OF_A_TREND, len(values))
    return [
        values[len(values) * i // count : len(values) * (i + 1) // count]
        for i in range(count)
    ]


def _trend(values: Sequence[float], least_change: float) -> Trend:
    half = len(values) // 2
    earlier, later = sum(values[:half]), sum(values[len(values) - half :])
    is_steady = abs(later - earlier) <= least_change * max(earlier, later)
    return Trend(
        values, "steady" if is_steady else "rising" if later > earlier else "falling"
    )


def _timing_row(timing: Timing, job: str | None) -> TableRow:
    medians = [Timing("", list(step)).median for step in _steps(timing.seconds)]
    figures = (duration(timing.median), duration(max(timing.seconds)))
    return TableRow((Quoted(timing.name), *figures, _trend(medians, 0.15)), job)


def _start_of(unit: str, day: date) -> date:
    if unit in ("month", "year"):
        return day.replace(month=day.month if unit == "month" else 1, day=1)
    return day - timedelta(day.weekday()) if unit == "week" else day


def periods(days: Sequence[Day], most: int) -> tuple[str, list[Day]]:
    """Sum the days up by week, month or year, if there are more than so many."""
    unit = next((u for u, size in _DAYS_IN.items() if len(days) <= most * size), "year")
    sums: dict[date, Day] = {}
    for day in days:
        total = sums.setdefault(start := _start_of(unit, day.date), Day(start))
        total.merges += day.merges
        total.forced += day.forced
        total.reverts += day.reverts
        total.other_commits += day.other_commits
    return unit, list(sums.values())


def _figures_of_ci(ci: Ci) -> Iterator[Figure]:
    if ci.commits and (is_green := ci.commits[0].is_green) is not None:
        remark = f"see issue {ci.issue}" if ci.issue and not is_green else ""
        yield Figure("Trunk", "✓ green" if is_green else "✕ red", remark)
    if ci.green_share is not None and ci.green_share_since:
        share = f"{int(ci.green_share * 1000) / 10:g}%"
        yield Figure("Time green", share, f"since {ci.green_share_since.date()}")
    if timing := ci.merge_to_landed:
        yield Figure(
            "Merge to landed",
            duration(timing.median),
            f"median of {len(timing.seconds)}",
        )
    if stable := ci.stable_branch:
        age = f"by {duration(stable.seconds_behind)}" * bool(stable.commits_behind)
        yield Figure("Stable branch", f"{stable.commits_behind:,} behind", age)


def figures(report: Report) -> Iterator[Figure]:
    """Yield the headline figures."""
    history = report.history
    yield from _figures_of_ci(report.ci) if report.ci else ()
    merges = sum(day.merges for day in history.days)
    days = max((report.until - report.since).total_seconds() / 86_400, 1)
    yield Figure("Merges", f"{merges:,}", f"{merges / days:.1f} a day")
    if history.bot == "trunkwright":
        reverted = sum(merge.was_reverted for merge in history.forced)
        yield Figure(
            "Forced merges",
            f"{len(history.forced):,}",
            f"{reverted:,} reverted" * bool(history.forced),
        )
    times = [revert.seconds for revert in history.reverts if revert.seconds is not None]
    remark = f"after {duration(Timing('', times).median)}, median" if times else ""
    yield Figure("Reverts", f"{len(history.reverts):,}", remark)


def _forced(report: Report) -> Section:
    rows = [
        TableRow(
            (
                moment(merge.at),
                [
                    commit_link(report, merge),
                    *["It was reverted."] * merge.was_reverted,
                ],
                Quoted(merge.by),
                _reason(merge.reason),
                _first_few(merge.skipped) or "no check",
            )
        )
        for merge in report.history.forced
    ]
    columns = ("When", "Commit", "Who", "Why", "Skipped")
    return Section(
        "Forced merges", "" if rows else "No merge was forced.", columns, rows
    )


def _reverts(report: Report) -> Section:
    rows = [
        TableRow(
            (
                moment(revert.at),
                commit_link(report, revert),
                Quoted(revert.by),
                [
                    _reason(revert.reason),
                    *map(Quoted, filter(None, [revert.classification])),
                ],
                "unknown" if revert.seconds is None else duration(revert.seconds),
            )
        )
        for revert in report.history.reverts
    ]
    columns = ("When", "Commit", "Who", "Why", "After")
    return Section("Reverts", "" if rows else "Nothing was reverted.", columns, rows)


def _passed_over(report: Report) -> Section:
    groups: dict[tuple[str | None, ...], list[PassedOver]] = defaultdict(list)
    for each in report.history.passed_over:
        groups[each.check, each.why, each.by, each.reason].append(each)
    rows = []
    for group in sorted(groups.values(), key=len, reverse=True)[:_MOST_ROWS]:
        last, tests = group[0], Counter(test for each in group for test in each.tests)
        why: list[Part] = [Quoted(last.why)]
        why += [Quoted(last.by), _reason(last.reason)] if last.by else []
        why += [Quoted(test) for test, _ in tests.most_common(3)]
        cells = (Quoted(last.check), why, f"{len(group):,}", commit_link(report, last))
        rows.append(TableRow(cells, last.check, "\n".join(tests)))
    return Section(
        "Excused and retried failures",
        "" if rows else "No failure was excused or retried.",
        ("Check", "Why", "Times", "Last in"),
        rows,
        len(groups) - len(rows),
    )


def _around_the_bot(report: Report) -> Section:
    history = report.history
    rows = [
        TableRow(
            (
                moment(commit.at),
                commit_link(report, commit),
                Quoted(commit.author),
                "by a pull request" if commit.pull_request else "names no pull request",
            )
        )
        for commit in history.around_the_bot[:_MOST_ROWS]
    ]
    total = len(history.around_the_bot)
    count = counted(total, "commit") if total else "No commit"
    title, text = "Around the bot", f"{count} landed without the bot."
    if not history.bot:
        title, text = "Without a pull request", f"{count} landed without naming one."
    columns = ("When", "Commit", "Author", "How")
    return Section(title, text, columns, rows, len(history.around_the_bot) - len(rows))


def _flaky_tests(report: Report) -> Section:
    days, rows = [day.date.isoformat() for day in report.history.days], []
    for test in report.flaky_tests[:_MOST_TESTS]:
        steps = _steps([test.days.get(day, 0) for day in days])
        issue = [_number_link(report, test.issue)] if test.issue else []
        name: list[Part] = [Quoted(test.test), *issue]
        cells = (
            name,
            f"{test.count:,}",
            max(test.days),
            _trend([sum(step) for step in steps], 0.3),
        )
        rows.append(TableRow(cells, test=test.test))
    text = "" if rows else "No test is known to have flaked."
    columns = ("Test", "Flakes", "Last on", "Trend")
    return Section(
        "Flakiest tests", text, columns, rows, len(report.flaky_tests) - len(rows)
    )


def _sections_of_ci(report: Report, ci: Ci) -> Iterator[Section]:
    figures = ("Median", "Longest", "Trend")
    if ci.slowest_jobs:
        rows = [_timing_row(timing, timing.name) for timing in ci.slowest_jobs]
        yield Section(
            "Slowest jobs", "Only runs that passed count.", ("Job", *figures), rows
        )
    if ci.waits_for_runners:
        rows = [TableRow(_timing_row(t, None).cells[:-1]) for t in ci.waits_for_runners]
        yield Section(
            "Wait for runners",
            "These are trunk's newest runs.",
            ("Runner", *figures[:-1]),
            rows,
        )
    if ci.queue is not None:
        rows = [
            TableRow(
                (
                    Quoted(line.base),
                    [
                        _number_link(report, number)
                        for number in line.pull_requests[:_MOST_IN_A_CELL]
                    ],
                    f"{len(line.pull_requests):,}",
                    f"paused: {line.pause}" if line.pause else "moving",
                )
            )
            for line in ci.queue
        ]
        columns = ("Base", "At the front", "Waiting", "State")
        yield Section(
            "Merge queue", "" if rows else "The queue is empty.", columns, rows
        )
    if ci.merge_to_landed:
        text = "This runs from the command to the commit, for the newest merges."
        yield Section(
            "From merge to landed",
            text,
            ("Command", *figures),
            [_timing_row(ci.merge_to_landed, None)],
        )


def sections(report: Report) -> Iterator[Section]:
    """Yield the sections that follow the figures, the grid and the merges by day."""
    has_trailers = report.history.bot == "trunkwright"
    yield from [_forced(report)] if has_trailers else ()
    yield _reverts(report)
    yield from [_passed_over(report)] if has_trailers else ()
    yield from [_flaky_tests(report)] if has_trailers or report.flaky_tests else ()
    yield from _sections_of_ci(report, report.ci) if report.ci else ()
    yield _around_the_bot(report)
