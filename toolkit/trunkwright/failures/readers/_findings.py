"""Reads compilers and linters."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from trunkwright.failures._model import Failure, Gap, finding
from trunkwright.failures.readers._reader import (
    Lines,
    Reader,
    Reading,
    blocks,
    captured,
    sessions,
    until,
)

# A path, which on Windows may start with a drive.
_FILE = r"(?P<file>(?:[A-Z]:)?[^\s:(][^:(]*+)"
_ARROW = re.compile(r" *--> (.+?):(\d+):\d+$")
# The source and the notes that a tool prints under a finding.
_CONTEXT = re.compile(r"$|\s|\d+ +[|+~-]|\d+ |help: |note: |\.\.\.|--+$")
Found = Iterator[tuple[int, Failure | None]]


@dataclass(frozen=True)
class _Table:
    """How to read one tool. `find` gives the line of each finding, or None for a warning."""

    find: Callable[[Lines], Found]
    # The line in which it counts its findings, its other lines, and its giving up.
    count: str = "(?!)"
    own: str = "(?!)"
    stopped: str = "(?!)"

    def __call__(self, lines: Lines) -> Reading:
        reading, found = Reading(), dict(self.find(lines))
        reading.failures = list(filter(None, found.values()))
        if not found:
            return reading
        is_inside = False
        for index, line in enumerate(lines):
            is_inside = index in found or (is_inside and bool(_CONTEXT.match(line)))
            reading.taken += [index] * is_inside
        reading.take(lines, f"{self.own}|{self.count}")
        counts = [int(count[:9]) for count in captured(lines, self.count)]
        reading.failed_runs = bool(reading.failures) * max(len(counts), 1)
        if counts and sum(counts) != len(reading.failures):
            reading.note(Gap.MISCOUNTED)
        reading.note_if(lines, self.stopped, Gap.STOPPED)
        return reading


def _by_line(tool: str, pattern: str) -> Callable[[Lines], Found]:
    """Find the findings of a tool that gives each on one line."""

    def find(lines: Lines) -> Found:
        for index, match in enumerate(map(re.compile(pattern).match, lines)):
            if match:
                fields = match.groupdict("")
                parts = (
                    fields.get(key, "") for key in ("file", "line", "rule", "message")
                )
                is_error = fields.get("level", "error").endswith("error")
                yield index, finding(tool, *parts) if is_error else None

    return find


def _with_arrows(
    lines: Lines, heading: str, file: str
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Yield the file, line, rule and message of each heading that has `--> FILE` under it."""
    for index, at in enumerate(map(_ARROW.match, lines[1:])):
        if at and re.search(file, at[1]) and (match := re.match(heading, lines[index])):
            yield index, (*at.groups(), *match.groups())


def _find_rustc(lines: Lines) -> Found:
    for index, parts in _with_arrows(
        lines, r"(error(?:\[\w+\])?|warning): (.*)", r"\.rs$"
    ):
        yield index, None if parts[2] == "warning" else finding("rustc", *parts)


def _find_ruff(lines: Lines) -> Found:
    heading = r"(?:error\[)?([\w-]+)\]?:? ?(?:\[\*\]:? )?(.*)"
    for index, parts in _with_arrows(lines, heading, r"\.(?:pyi?$|toml$|ipynb)"):
        yield index, finding("ruff", *parts)


def _find_eslint(lines: Lines) -> Found:
    problem, file = re.compile(r" +(\d+):\d+ +(error|warning) +(.*)"), 0
    for index, line in enumerate(lines):
        if line[:1].strip():
            file = index
        elif match := problem.match(line):
            message, _, rule = match[3].rpartition("  ")
            message, rule = (message, rule) if message else (rule, "")
            found = finding("eslint", lines[file], match[1], rule, message)
            yield file, None
            yield index, found if match[2] == "error" else None


def _lintrunner_findings(lines: Lines) -> Iterator[Failure]:
    for heading, text in blocks(
        lines, r">>> (?:Lint for (.+):|General linter failure:)$"
    ):
        for lint, said in blocks(text, r"  (?:Error|Warning|Advice) \((\w+)\) (.*)"):
            marked = captured(said, r" +>>> +(\d+) +\|")
            # A patch counts its lines from 0.
            patched = [str(int(n[:9]) + 1) for n in captured(said, r" +(\d+) +\|-")]
            line = (marked or patched or [""])[0]
            message = " ".join(until(said, "$"))
            rule = f"{lint[1]} {lint[2]}"
            yield finding("lintrunner", heading[1] or "", line, rule, message)


def _read_lintrunner(lines: Lines) -> Reading:
    """Read its usual output, which the lint action also gives."""
    reading = Reading(list(_lintrunner_findings(lines)))
    heading = re.compile(">>> (?:Lint for |General linter failure)")
    is_inside = False
    for index, line in enumerate(lines):
        is_own = line[:1] in ("", " ") or line.startswith(
            ("You can reproduce", "ok No lint")
        )
        is_inside = bool(heading.match(line)) or (is_inside and is_own)
        reading.taken += [index] * is_inside
    # Ahead of this group are the lint action's annotations, which repeat the findings.
    for span, end in sessions(
        lines, r"##\[group\]Fixes to suggest$", r"##\[endgroup\]$"
    ):
        if end and lines[span.start].endswith("to suggest"):
            reading.taken += range(span.stop)
            break
    reading.take(
        lines, "WARNING: No previous init|Warning: Could not find a lintrunner"
    )
    reading.failed_runs = bool(reading.failures)
    gave_up = r">>> General linter|  \w+ \(\w+\) (?:Linter failed|command-failed|.*syntax|E999)"
    reading.note_if(lines, gave_up, Gap.STOPPED)
    return reading


LINTRUNNER = Reader(
    _read_lintrunner, sign=">>> (?:Lint for |General linter)", command="lintrunner"
)
RUSTC = Reader(
    _Table(
        _find_rustc,
        count=r"error: aborting due to (\d+) previous",
        own="For more information about|Some errors have detailed|error: could not compile"
        r"|warning: (?:build failed|`|\d+ warning)| +(?:Compiling|Checking) ",
        # Cargo goes on neither to the crates that need this one, nor to the tests.
        stopped="error: could not compile|error: (?:expected|unexpected|this file contains)",
    ),
    sign=r" *--> [^\n]*\.rs:",
    command="rustc",
    builds=True,
)
_RUFFS_LINES = r"\[\*\] \d+ fixable|No fixes available|\d+ files? would be reformatted"
_RUFFS_COUNT = r"Found (\d+) errors?\.$"
RUFF = Reader(
    _Table(
        _find_ruff,
        count=_RUFFS_COUNT,
        own=_RUFFS_LINES,
        stopped=r"(?:error\[)?(?:invalid-syntax|E902|SyntaxError)",
    ),
    sign=" *--> ",
    command="ruff",
)
# Ruff's concise output and Pylint's have the same form.
FLAKE8 = Reader(
    _Table(
        _by_line(
            "flake8",
            _FILE
            + r":(?P<line>\d+:\d+): (?P<rule>[A-Z]+\d+|invalid-syntax|SyntaxError):? "
            r"(?:\[\*\] )?(?P<message>.*)",
        ),
        count=_RUFFS_COUNT,
        own=rf"{_RUFFS_LINES}|\d+$|\d+ +[A-Z]+\d+ ",
        stopped=r"[^:]+:\d+:\d+: (?:E999|E902|invalid-syntax|SyntaxError)",
    ),
    sign=r"[^\n:]*:\d+:\d+: (?:[A-Z]+\d|invalid-syntax|SyntaxError)",
    command="flake8|ruff|pylint",
)
MYPY = Reader(
    _Table(
        _by_line(
            "mypy",
            r"(?P<file>(?:[A-Z]:)?[^\s:][^:]*\.pyi?):(?:(?P<line>\d+):(?:\d+:)*)? "
            r"(?P<level>error|note): (?P<message>.*?)(?:  \[(?P<rule>[\w-]+)\])?$",
        ),
        count=r"Found (\d+) errors? in \d+ files? \(",
        stopped="Found .*prevented further checking|.*INTERNAL ERROR",
    ),
    sign=r"[^\n:]*(?::\\[^\n:]*)?\.pyi?:[\d:]* error: ",
    command="d?mypy",
)
GCC = Reader(
    _Table(
        _by_line(
            "gcc",
            _FILE + r":(?P<line>\d+(?::\d+)?): "
            r"(?P<rule>(?P<level>(?:fatal )?error|warning|note):) (?P<message>.*)",
        ),
        count=r"(?:\d+ warnings? and )?(\d+) errors? generated",
        own=r"[^:]+: (?:In |At )|In file included from|cc1\w*: (?:all|some) warnings"
        r"|[^:]+:\d+:\d+: +required |\d+ warnings? generated",
        stopped="[^ ]* ?fatal error: |compilation terminated",
    ),
    sign=r"[^\n:]*(?::\\[^\n:]*)?:\d[\d:]* (?:fatal )?error: ",
    command=r"(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+|clang-tidy)(?:-\d+)?",
    builds=True,
)
TSC = Reader(
    _Table(
        _by_line(
            "tsc",
            _FILE
            + r"[(:](?P<line>\d+)[,:]\d+(?:\):| -) error (?P<rule>TS\d+): (?P<message>.*)",
        ),
        count=r"Found (\d+) errors?(?:\.| in )",
        own=r"Errors +Files| +\d+ +\S+:\d+$",
        # After a syntax error it checks no types.
        stopped=r".* error TS1[01]\d\d: ",
    ),
    sign=r"[^\n]* error TS\d",
    command="tsc",
    # With project references, those that need a failed one are skipped.
    stop_option=r" (?:-b|--build)\b",
)
# `ruff format --check` has the same form.
BLACK = Reader(
    _Table(
        _by_line("black", r"(?P<message>[Ww]ould reformat):? (?P<file>.+)"),
        count=r"(\d+) files? would be reformatted",
        own=r"Oh no!|All done!|(?:---|\+\+\+|@@) |[-+ ]",
        stopped="error: (?:cannot format|Failed to parse)",
    ),
    sign="[Ww]ould reformat",
    command="black|ruff",
)
ESLINT = Reader(
    _Table(
        _find_eslint,
        count=r"✖ \d+ problems? \((\d+) error",
        own=r"  \d+ errors? and \d+ warnings? potentially",
        stopped=r" +\d+:\d+ +error +Parsing error",
    ),
    sign=r" +\d+:\d+ +error  ",
    command="eslint",
    # Beside an error, it does not say that there are too many warnings.
    stop_option="--max-warnings",
)
