"""Reads node's test runner, Jest, Vitest and Mocha."""

import re
from collections import defaultdict
from collections.abc import Iterator

from trunkwright.failures._model import Failure, Gap, failed_test
from trunkwright.failures.readers._reader import (
    Lines,
    Reader,
    Reading,
    after,
    blocks,
    captured,
    counted,
    part,
    sessions,
    until,
)

_FRAME = r" +at (?:\S|async )"
_SOURCE = r" *(?:> )?\d* ?\|"


def _own_files(lines: Lines) -> list[str]:
    """Return the project's innermost and outermost files in a stack trace."""
    frames = captured(
        lines, r" +at (?:[^(]*\()?(?:file://)?([^():]+):\d+:\d+\)?(?: \{)?$"
    )
    files = [file for file in frames if "node_modules" not in file]
    return files[-1:] + files[:1]


def _indented_end(lines: Lines, start: int, also: str = "(?!)") -> int:
    """Return where a report ends whose lines are blank, indented or of that form."""
    belongs = re.compile(f"$|\\s|{also}").match
    outside = (i for i in range(start, len(lines)) if not belongs(lines[i]))
    return next(outside, len(lines))


def _tap_failures(lines: Lines) -> Iterator[tuple[Failure, bool]]:
    """Yield each failed test, with whether it only sums up the tests inside it."""
    parents: list[str] = []
    for match, text in blocks(lines, r"( *)(# Subtest:|(?:not )?ok \d+ -) (.*)"):
        depth, name = len(match[1]) // 4, match[3]
        parents[depth:] = [name] if depth < 20 else []
        fields = [line.strip() for line in text]
        if not match[2].startswith("not") or re.search(" # (TODO|SKIP)", name):
            continue
        if "type: 'suite'" in fields and "failureType: 'subtestsFailed'" in fields:
            continue
        said = captured(fields, "error: (?!\\|-)(.*)") or after(fields, r"error: \|-")
        kind = "".join(captured(fields, r"name: '(\w+)'")[:1])
        first, *rest = until(said, "(?:code|name|stack): ") or [""]
        files = captured(fields, r"location: '(.*):\d+:\d+'")[:1]
        message = [f"{kind}: {first}" if kind else first, *rest]
        title = " > ".join(parents)
        failure = failed_test("node", title, f"not ok - {title}", message, *files)
        yield failure, "failureType: 'subtestsFailed'" in fields


def _spec_failures(lines: Lines) -> Iterator[Failure]:
    for place, text in blocks(lines, r"test at (?:file://)?(.+):\d+:\d+$"):
        for name, said in blocks(text, r"✖ (.+?)(?: \([\d.]+ms\))?$"):
            title = f"{place[1]} > {name[1]}"
            yield failed_test(
                "node", title, f"✖ {title}", until(said, _FRAME), place[1]
            )


def _read_node(lines: Lines) -> Reading:
    reading, done = Reading(), 0
    start = r"TAP version|# Subtest: |▶ | *[✔✖] .*\([\d.]+ms\)$"
    for span, end in sessions(lines, start, "[#ℹ] duration_ms "):
        if not end and span.start < done:
            continue
        span = range(max(span.start, done), span.stop)
        own = part(lines, span)
        count = counted("\n".join(own) if end else None, r"\n[#ℹ] fail (\d+)")
        if end and end.startswith("ℹ"):
            done = _indented_end(lines, span.stop, "✖ |test at ")
            failures = list(_spec_failures(lines[span.stop : done]))
            span = range(span.start, done)
            # It counts a test whose subtests failed, and lists only the subtests.
            if count and len(failures) < count <= len(captured(own, " *(✖) ")):
                count = len(failures)
        else:
            found = list(_tap_failures(own))
            failures = [failure for failure, is_parent in found if not is_parent]
            count = count and count - len(found) + len(failures)
        reading.add_run(span, failures, count)
        died = (
            r"[#ℹ] cancelled [1-9]| *(?:not ok \d+ -|✖) \S+\.[cm]?[jt]s(?: \(\S+\))?$"
        )
        reading.note_if(own, died, Gap.STOPPED)
    return reading


def _jest_failures(lines: Lines) -> Iterator[Failure]:
    # A test can have several errors, and a long run repeats them all at its end.
    messages: dict[tuple[str, str], list[str]] = defaultdict(list)
    lines = after(lines, "Summary of all failing tests") or lines
    for suite, text in blocks(lines, r" ?(PASS|FAIL) +(.+?)(?: \([\d.]+ m?s[^)]*\))?$"):
        for name, said in blocks(text, "  ● (.+)") if suite[1] == "FAIL" else ():
            if name[1] != "Console":
                messages[suite[2], name[1]] += until(said, rf"{_SOURCE}|{_FRAME}|\S")
    for (file, test), message in messages.items():
        file = file.removeprefix("./")
        title = f"{file} › {test}"
        yield failed_test("jest", title, f"● {title}", message, file.split()[-1])


def _read_jest(lines: Lines) -> Reading:
    reading = Reading()
    for span, end in sessions(lines, r" ?(?:PASS|FAIL) +\S", r"Tests: +\d"):
        own = part(lines, span)
        reading.add_run(span, list(_jest_failures(own)), counted(end, r" (\d+) failed"))
        stopped = r"  ● Test suite failed to run|Test Suites: .*\d of \d+ total"
        reading.note_if(own, stopped, Gap.STOPPED)
        reading.note_if(own, "Jest: .*threshold", Gap.OTHER_FAILURE)
    reading.take(lines, "Snapshots: |Time: |Ran all test suites")
    return reading


def _vitest_failures(lines: Lines) -> Iterator[Failure]:
    message: list[str] = []
    # Tests with the same error are listed above one copy of it.
    for match, text in reversed(blocks(lines, r" FAIL +((?:\|[^|]*\| +)?(\S+).*)")):
        message = until(text, " ❯ |⎯") or message
        yield failed_test("vitest", match[1], f"FAIL {match[1]}", message, match[2])


def _read_vitest(lines: Lines) -> Reading:
    reading = Reading()
    for span, end in sessions(lines, r" RUN +v\d|⎯+ Failed ", r" +Duration +\d"):
        own = part(lines, span)
        tests = captured(own, r" +Tests +(.*)")
        count = counted(tests[-1] if end and tests else None, r"(?<!\d)(\d+) failed")
        reading.add_run(span, list(_vitest_failures(own))[::-1], count)
        for totals in captured(own, r" +(?:Tests|Test Files) +(\d.*)"):
            if counted(totals, r"(?<![\d(])(\d+) \w") != counted(totals, r"\((\d+)\)"):
                reading.note(Gap.STOPPED)
        reading.note_if(own, "⎯+ Failed Suites", Gap.STOPPED)
        reading.note_if(own, "⎯+ Unhandled", Gap.OTHER_FAILURE)
    # In Actions it repeats each error as an annotation, which ends with its place.
    start = max(reading.taken, default=len(lines))
    places = [i for i in range(start, len(lines)) if lines[i].startswith(" ❯ ")]
    reading.taken += range(start, places[-1] + 1) if places else ()
    return reading


def _mocha_failure(title: str, text: Lines) -> Failure:
    lines = [title, *text]
    end = next((i for i, line in enumerate(lines[:20]) if line.endswith(":")), 0)
    name = " ".join(line.strip() for line in lines[: end + 1]).removesuffix(":")
    message = until(lines[end + 1 :], _FRAME)
    return failed_test("mocha", name, name, message, *_own_files(text))


def _read_mocha(lines: Lines) -> Reading:
    reading = Reading()
    ends = [i for i, line in enumerate(lines) if re.match(r"  \d+ passing \(", line)]
    for earlier, end, limit in zip(
        [0, *ends], ends, [*ends[1:], len(lines)], strict=False
    ):
        start = end
        while start > earlier and lines[start - 1][:1] in ("", " "):
            start -= 1
        report = lines[end:limit]
        # A message may have lines that are not indented, but its stack trace follows.
        traces = [i for i, line in enumerate(report) if re.match(_FRAME, line)]
        count = counted("\n".join(report[:4]), r"\n  (\d+) failing")
        report = report[: _indented_end(report, traces[-1] if count and traces else 0)]
        found = blocks(report, r"  \d+\) (.*)") if count else []
        failures = [_mocha_failure(match[1], text) for match, text in found]
        reading.add_run(range(start, end + len(report)), failures, count)
        hooks = (failure.id for failure in failures)
        reading.note_if(
            hooks, '.*"(?:before|after) (?:all|each)" hook|Uncaught', Gap.STOPPED
        )
    return reading


NODE = Reader(
    _read_node,
    sign=r"# Subtest: |ℹ tests \d",
    command=r"--test",
    runs_tests=True,
)
JEST = Reader(
    _read_jest,
    sign=r"Test Suites: +\d|  ● \S",
    command="jest",
    stop_option=r" -b\b",
    runs_tests=True,
)
VITEST = Reader(
    _read_vitest, sign=r" RUN +v\d|⎯+ Failed ", command="vitest", runs_tests=True
)
MOCHA = Reader(
    _read_mocha,
    sign=r"  \d+ passing \(",
    command="_?mocha",
    stop_option=r" -b\b",
    runs_tests=True,
)
