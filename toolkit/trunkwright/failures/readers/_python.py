"""Reads pytest and unittest."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import groupby

from trunkwright.failures._model import Failure, Gap, failed_test
from trunkwright.failures.readers._reader import (
    MOST_MESSAGE_LINES,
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

_NODE = r"[^\s\[:]++(?:::[^\s\[]++)?(?:\[.*?\](?= - |$))?"
_SUMMARY_LINE = (
    rf"(FAILED|ERROR|SUBFAIL(?:ED)?(?:[(\[].*?[)\]])?) (?:\[[\d.]+s\] )?"
    rf"(?=[^\s\[:]+(?:::|\.py\b))({_NODE})(?: - (.*))?$"
)
_PYTEST_START = (
    r"=+ (?:test session starts|FAILURES|ERRORS|short test summary info) =|bringing up nodes"
    rf"|[.FEsxX]+ +\[ *\d+%\]$|{_SUMMARY_LINE}"
)
_PYTEST_END = (
    r"(?:=+ )?(?:\d+ (?:failed|passed|errors?|skipped|deselected|x\w+|warnings?)\b[\w, ]*"
    r"|no tests ran) in [\d.]+ ?s"
)
_PYTEST_STOPPED = (
    r"!+ (?:stopping after|Interrupted|KeyboardInterrupt|xdist\.dsession|_pytest\.outcomes)"
    r"|INTERNALERROR>|_+ ERROR collecting|worker '?gw\d+'? crashed|\[gw\d+\] node down"
    r"|Fatal Python error|\++ Timeout \+"
)


def _sections(lines: Lines) -> Iterator[tuple[str, list[str]]]:
    """Yield the title and the traceback of each failure and each error."""
    for banner, body in blocks(lines, r"={3,} (.+) ={3,}$"):
        if banner[1] in ("FAILURES", "ERRORS"):
            for title, text in blocks(
                body, r"_+ (?!_ )(?:ERROR (?:at \w+ of|collecting) )?(.+) _+$"
            ):
                ends = (i for i, line in enumerate(text) if line.startswith("-----"))
                yield title[1], text[: next(ends, None)]


def _raised(traceback: Lines) -> list[str]:
    """Return the last exception of a chain."""
    groups = groupby(traceback, lambda line: line == "E" or line.startswith("E  "))
    raised = [[line[1:] for line in lines] for is_error, lines in groups if is_error]
    return raised[-1][:MOST_MESSAGE_LINES] if raised else []


def _pytest_failures(lines: Lines) -> list[Failure]:
    tracebacks: dict[str, deque[list[str]]] = defaultdict(deque)
    for title, text in _sections(lines):
        tracebacks[title].append(text)
    summary = after(lines, "=+ short test summary info") or lines
    failures = []
    for match, _ in blocks(summary, _SUMMARY_LINE):
        outcome, node, said = match.groups("")
        file, _, name = node.partition("::")
        function, bracket, parameters = name.partition("[")
        own = tracebacks[function.replace("::", ".") + bracket + parameters or file]
        # The summary is cut to the terminal's width, and the traceback is not.
        message = _raised(own.popleft() if own else []) or [said]
        subtest = outcome.partition("SUBFAILED")[2]
        failures.append(
            failed_test("pytest", node + subtest, f"{outcome} {node}", message, file)
        )
    if failures:
        return failures
    # `-r` can leave the failures out of the summary.
    for title, text in _sections(lines):
        file = "".join(captured(text, r"([^\s:]+\.py):\d+:")[:1])
        node = "::".join(filter(None, (file, title)))
        failures.append(
            failed_test("pytest", node, f"FAILED {node}", _raised(text), file)
        )
    return failures


def _read_pytest(lines: Lines) -> Reading:
    reading = Reading()
    for span, end in sessions(lines, _PYTEST_START, _PYTEST_END):
        own = part(lines, span)
        count = counted(end, r"(?<!\d)(\d+) (?:failed|errors?)\b")
        reading.add_run(span, _pytest_failures(own), count)
        reading.note_if(own, _PYTEST_STOPPED, Gap.STOPPED)
        reading.note_if(own, "FAIL Required test coverage", Gap.OTHER_FAILURE)
    return reading


def _unittest_failure(heading: re.Match[str], text: Lines) -> Failure:
    method, place, subtest = heading.groups("")
    name = place if place.endswith(f".{method}") else f"{place}.{method}"
    frames = after(text, r'  File "') or text[1:]
    start = next((i for i, line in enumerate(frames) if line[:1].strip()), 0)
    files = captured(text, rf'  File "([^"]+)", line \d+, in {method}$')[:1]
    module = "/".join(name.split(".")[:-2]) + ".py"
    message = until(frames[start:], "[-=]{70}|Stdout:|Stderr:")
    return failed_test("unittest", name + subtest, heading[0], message, *files, module)


def _read_unittest(lines: Lines) -> Reading:
    reading, heading = Reading(), r"(?:FAIL|ERROR): (\w+) \(([^)]+)\)(.*)"
    start = rf"[-=]{{70}}$|test\w* \([\w.]+\)|{heading}"
    for span, end in sessions(lines, start, r"(?:OK|FAILED) \(\w[\w =,]*\)$|OK$"):
        own = part(lines, span)
        failures = [_unittest_failure(*block) for block in blocks(own, heading)]
        pattern = r"(?:(?<!expected )failures|errors|unexpected successes)=(\d+)"
        reading.add_run(span, failures, counted(end, pattern))
        not_run = r"ERROR: (?:setUp(?:Class|Module) |\S+ \(unittest\.loader)"
        reading.note_if(own, not_run, Gap.STOPPED)
    return reading


PYTEST = Reader(
    _read_pytest,
    sign=r"=+ (?:test session starts|FAILURES|ERRORS|short test summary)"
    r"|(?:FAILED|ERROR) (?:\[[\d.]+s\] )?[^\s:]+(?:::|\.py\b)|\d+ (?:passed|failed)",
    command=r"py\.?test",
    runs_tests=True,
)
UNITTEST = Reader(
    _read_unittest,
    sign=r"(?:FAIL|ERROR): \w+ \(|Ran \d+ tests? in ",
    command=r"unittest|manage\.py test",
    stop_option=r" -[vqbc]{0,4}f",
    runs_tests=True,
)
