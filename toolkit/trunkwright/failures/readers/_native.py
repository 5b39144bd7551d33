"""Reads the test runners of compiled languages: cargo, go, GoogleTest and CTest."""

import re
from collections import defaultdict
from collections.abc import Iterator

from trunkwright.failures._model import Failure, Gap, failed_test, finding
from trunkwright.failures._output import error_lines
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


def _cargo_failures(lines: Lines, target: str) -> Iterator[Failure]:
    outputs = {m[1]: text for m, text in blocks(lines, "---- (.+) stdout ----$")}
    names = captured(after(lines, "failures:$"), r"    (\S.*)")
    for name in names or captured(lines, r"test (.+) \.\.\. FAILED$"):
        output, panic = (
            outputs.get(name, []),
            r"thread '[^']*' (?:\(\d+\) )?panicked at ",
        )
        said = after(output, panic) or output
        message = until(said, "note: run with|stack backtrace:|failures:$")
        places = captured(output, panic + r"([^:]+):\d+")[-1:]
        module = "/".join(
            p for p in name.split("::")[:-1] if p not in ("test", "tests")
        )
        # A doctest's name holds its file and its line.
        name, file = re.sub(r" \(line \d+\)", "", name), name.partition(" - ")[0]
        files = (target, *places, module and f"{module}.rs", file * (file != name))
        yield failed_test("cargo", name, f"test {name} ... FAILED", message, *files)


def _read_cargo(lines: Lines) -> Reading:
    reading = Reading()
    for span, end in sessions(lines, r"running \d+ tests?$", r"test result: "):
        above = lines[max(span.start - 3, 0) : span.start]
        target = "".join(captured(above, r" +Running (tests/\S+)")[-1:])
        failures = list(_cargo_failures(part(lines, span), target))
        reading.add_run(span, failures, counted(end, r" (\d+) failed"))
    # Without `--no-fail-fast`, it leaves out the targets after the first that fails.
    if not captured(lines, r"error: (\d+) targets? failed"):
        reading.gave_up = bool(captured(lines, "error: ((?:doc)?test) failed"))
        reading.note_if(lines, "error: .* to rerun pass .-p ", Gap.STOPPED)
    reading.note_if(lines, " *process didn't exit successfully.*signal", Gap.STOPPED)
    reading.take(
        lines,
        r"error: (?:(?:doc)?test failed|\d+ targets? failed)|    `-|all doctests ran"
        r"| +(?:Compiling|Finished|Running|Doc-tests|Downloaded) ",
    )
    return reading


def _go_failures(lines: Lines, package: str) -> Iterator[Failure]:
    said: dict[str, list[str]] = defaultdict(list)
    failed: dict[str, None] = {}
    # With -v a test's lines come ahead of its result, and otherwise after it.
    for match, text in blocks(lines, r" *(?:=== (?:RUN|CONT|NAME) +|--- (\w+): )(\S+)"):
        said[match[2]] += (line for line in text if line.startswith("    "))
        if match[1] == "FAIL":
            failed[match[2]] = None
    parents = {name.rpartition("/")[0] for name in failed}
    for name in failed:
        if message := said[name][:MOST_MESSAGE_LINES] or name not in parents and [""]:
            files = captured(message, r" +(\S+\.go):\d+: ")[:1]
            title = f"{package}.{name}" if package else name
            yield failed_test("go", title, f"--- FAIL: {name}", message, *files)


def _read_go(lines: Lines) -> Reading:
    reading = Reading()
    for span, end in sessions(lines, "=== RUN |--- FAIL: ", r"(?:FAIL|ok  |\?   )\t"):
        outcome, package, *_ = (*(end or "").split(), "", "")
        failures = list(_go_failures(part(lines, span), package))
        # It gives no count, but a package that fails must have a test that does.
        count = max(len(failures), 1) if outcome == "FAIL" else 0
        reading.add_run(span, failures, count if end else None)
    stopped = (
        r"panic: |fatal error: |FAIL\t.* \[\w+ failed\]|signal: |exit status (?!1$)"
    )
    reading.note_if(lines, stopped, Gap.STOPPED)
    # What the compiler or `go vet` found in a package whose tests then did not run.
    error = r"(\S+\.go):(\d+:\d+): (.*)"
    for match, _ in blocks(lines, error):
        reading.failures.append(finding("go", match[1], match[2], "", match[3]))
    reading.take(lines, rf"{error}|# \S+(?: \[\S+\])?$|FAIL\t.* \[\w+ failed\]")
    reading.take(lines, r"FAIL$|PASS$|coverage: |go: downloading |\t\S+\t+coverage: ")
    return reading


def _googletest_failures(lines: Lines) -> Iterator[Failure]:
    output: list[str] = []
    for match, text in blocks(lines, r"\[ *([A-Z]+|[-=]+) *\] ?([^\s,]*)(.*)"):
        if match[1] == "FAILED" and re.search(r"\(\d+ ms\)$", match[3]):
            faults = blocks(output, r"(.+?)(?:[:(]\d+\)?)?: (?:Failure$|error: )")
            message = [line for _, said in faults for line in said][:MOST_MESSAGE_LINES]
            files = [place[1] for place, _ in faults[:1]]
            heading = f"[  FAILED  ] {match[2]}"
            yield failed_test("googletest", match[2], heading, message, *files)
        output = text


def _read_googletest(lines: Lines) -> Reading:
    reading = Reading()
    end = r" *\d+ FAILED TESTS?$|\[={10}\] \d+ tests? from .* ran"
    runs = sessions(lines, r"\[={10}\] Running |\[ RUN +\] ", end)
    listed = iter(captured(lines, r"\[  FAILED  \] (\d+) tests?, listed"))
    for span, last in runs:
        if failures := list(_googletest_failures(part(lines, span))):
            reading.add_run(
                span, failures, counted(last and next(listed, None), r"\d+")
            )
        else:
            reading.add_run(span, [], 0 if last else None)
    reading.note_if(lines, r"\[  FAILED  \] .*SetUpTestSuite", Gap.STOPPED)
    reading.take(
        lines, r"\[  (?:PASSED|FAILED|SKIPPED) +\]|Running main\(\)|  YOU HAVE"
    )
    return reading


def _read_ctest(lines: Lines) -> Reading:
    reading = Reading()
    result = r" *(\d+)/(\d+) Test +#\d+: (.+?) \.*+ *(\*\*\*|Passed)(\S*)"
    for span, end in sessions(lines, "Test project ", r"\d+% tests passed"):
        results, failures = blocks(part(lines, span), result), []
        for match, text in results:
            if (
                match[4] == "***"
                and match[5] != "Skipped"
                and "Disabled" not in match.string
            ):
                # The output holds the count of a test program's tests, which may grow.
                output = [t for t in text if not re.match(r" +Start +\d|\d+% tests", t)]
                said = error_lines(output) or [t for t in output if t][-1:]
                name, heading = match[3], f"{match[3]} ***{match[5]}"
                files = (f"{name}.{kind}" for kind in ("c", "cc", "cpp"))
                message = said[:MOST_MESSAGE_LINES]
                failures.append(failed_test("ctest", name, heading, message, *files))
                # A test is a whole program, and the rest of it did not run.
                reading.note(None if match[5] == "Failed" else Gap.STOPPED)
        reading.add_run(span, failures, counted(end, r" (\d+) tests failed"))
        if results and results[-1][0][1] != results[-1][0][2]:
            reading.note(Gap.STOPPED)
    reading.take(
        lines,
        r"Total Test time|The following tests |\t *\d+ - |Errors while running CTest"
        r"|Internal ctest|Output from these|Use \"--rerun-failed|Label Time|.* sec\*proc",
    )
    return reading


CARGO = Reader(
    _read_cargo,
    sign=r"running \d+ tests?\n|test result: ",
    command=r"cargo (?:\+\S+ )?test",
    one_target=r"(?!.* --(?:bins|tests|examples|all-targets)\b)"
    r"(?!(?:.*? --(?:lib|doc|bin|test)(?!\S)){2}).* --(?:lib|doc|bin|test)(?!\S)",
    runs_tests=True,
)
GO = Reader(
    _read_go, sign=r"--- FAIL: |(?:FAIL|ok  )\t", command="go test", runs_tests=True
)
GOOGLETEST = Reader(
    _read_googletest,
    sign=r"\[ RUN +\] |\[={10}\] ",
    # It has no command of its own, only programs such as `build/vec_test`.
    command=r"^[\w./-]*/[\w-]*[Tt]ests?(?:\.exe)?(?= |$)",
    runs_tests=True,
)
CTEST = Reader(_read_ctest, sign="Test project ", command="ctest", runs_tests=True)
