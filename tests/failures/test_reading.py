"""When a log is complete, what it shows, and when two failures are the same."""

import io
import random
import zipfile

import pytest

from tests.failures.test_tools import PAIRS
from tests.support.job_logs import EXIT, failing, pytest_lines, step
from trunkwright.failures import (
    MAX_LOG_BYTES,
    Gap,
    checked_out,
    is_housekeeping,
    patch_lines,
    read_junit,
    read_log,
    read_patches,
)

ONE = pytest_lines("one")
RUFF = ["a.py:1:8: F401 [*] `os` imported but unused", "Found 1 error."]


def read(script, *output, **options):
    earlier = step("pip install .", "error: retrying the mirror", ending=None)
    later = "Post job cleanup.\nfatal: not a git repository\n"
    text = "\ufeff" + earlier + step(script, *output, **options) + later
    return read_log(text.replace("\n", "\r\n").encode() + b"\xff")


def signatures(*output):
    return [failure.signature for failure in read("./ci.sh", *output).failures]


def test_a_failure_has_its_id_its_kind_of_error_its_line_and_its_file():
    log = failing("tests/test_a.py::Case::test_b[x - y]", error="KeyError: 'a - b'")
    (failure,) = read_log(log.encode()).failures
    assert failure.id == "tests/test_a.py::Case::test_b[x - y]"
    assert failure.error == "KeyError" and failure.line.endswith("KeyError: 'a - b'")
    assert failure.is_in(["pkg/tests/test_a.py"]) and not failure.is_in(
        ["my_tests/test_a.py"]
    )


@pytest.mark.parametrize(
    "script, output",
    [
        ("pytest", ONE),
        (
            "pip install -e .\ncd pkg\nCI=1 python -m pytest \\\n  -q | tee log\necho done",
            ONE,
        ),
        ("ruff check .\npytest\ncoverage xml", ["All checks passed!", *ONE]),
        ("pytest", ["ERROR:root:logged by a test", *ONE]),
        ("make test", [*ONE, "make: *** [Makefile:2: test] Error 1"]),
        ("tox", [*ONE, "  py311: FAIL code 1 (2.1 seconds)", "  evaluation failed :("]),
        ("ruff check . || s=1\npytest || s=1\nexit $s", [*RUFF, *ONE]),
        ("scripts/lint", RUFF),
        ("cmake --build build\npytest", ONE),
    ],
)
def test_a_run_that_came_to_its_end_is_complete(script, output):
    found = read(script, *output)
    assert found.is_complete and all(f.tool for f in found.failures)


@pytest.mark.parametrize(
    "script, output, gap",
    [
        ("pytest", ONE[:2], Gap.NO_COUNT),
        ("pytest", [*ONE[:2], "=== 2 failed in 1s ==="], Gap.MISCOUNTED),
        (
            "pytest",
            [*ONE[:2], "!!! Interrupted: 1 error during collection !!!", ONE[2]],
            Gap.STOPPED,
        ),
        ("pytest", [*ONE, "ci.sh: line 1: 7 Segmentation fault  pytest"], Gap.STOPPED),
        (
            "pytest",
            [*ONE, "##[error]The action 'Test' has timed out after 9 minutes."],
            Gap.STOPPED,
        ),
        (
            "pytest",
            [*ONE[:2], "FAIL Required test coverage of 90% not reached.", ONE[2]],
            Gap.OTHER_FAILURE,
        ),
        ("./test.sh", [*ONE, "error: the schema is out of date"], Gap.OTHER_FAILURE),
        ("pytest || s=1\ncmp -s a b || s=1\nexit $s", ONE, Gap.OTHER_FAILURE),
        (
            "tox",
            [*ONE, "  py311: FAIL code 1", "  docs: FAIL code 2"],
            Gap.OTHER_FAILURE,
        ),
        ("ruff check .\npytest", RUFF, Gap.LATER_COMMAND),
        ("ci/unit.sh\npytest integration", ONE, Gap.LATER_COMMAND),
        ("pytest a && pytest b || exit 1", ONE, Gap.OTHER_FAILURE),
        ("pytest unit && pytest integration", ONE, Gap.LATER_COMMAND),
        ("for d in */; do pytest $d; done", ONE, Gap.LATER_COMMAND),
        (
            "make lint test",
            [*RUFF, "make: *** [Makefile:2: lint] Error 1"],
            Gap.LATER_COMMAND,
        ),
        ("npm test", ["> p@1.0.0 pretest", "> ruff check .", *RUFF], Gap.LATER_COMMAND),
        ("./ci.sh", RUFF, Gap.LATER_COMMAND),
        (
            "make",
            ["a.c:3:1: error: no such type", "make: *** [a.o] Error 1"],
            Gap.LATER_COMMAND,
        ),
        (
            "./links.sh\n./spelling.sh",
            ["error: a dead link to b.md"],
            Gap.LATER_COMMAND,
        ),
        (
            "pip install .\npytest",
            ["ERROR: no release of numpy fits"],
            Gap.LATER_COMMAND,
        ),
        ("gcc *.c", ["a.c:1:10: fatal error: b.h: No such file"], Gap.STOPPED),
        (
            "mypy .",
            [
                "a.py:1: error: Bad  [syntax]",
                "Found 1 error in 1 file (errors prevented further checking)",
            ],
            Gap.STOPPED,
        ),
    ],
)
def test_a_run_that_may_hide_a_failure_is_not(script, output, gap):
    assert read(script, *output).gap is gap


def test_a_go_package_that_does_not_build_is_named_beside_anothers_test():
    found = read(
        "go test ./...",
        *("# example.com/b", "b/b.go:3:9: undefined: size", "--- FAIL: TestA (0.00s)"),
        *("FAIL\texample.com/a\t0.1s", "FAIL\texample.com/b [build failed]", "FAIL"),
    )
    assert [f.line for f in found.failures] == [
        "--- FAIL: TestA",
        "b/b.go:3:9: undefined: size",
    ]
    assert found.gap is Gap.STOPPED


def test_a_wrappers_silent_second_failure_is_one_more():
    found = read("./test.sh", *ONE, "3d2", "< price")
    assert [failure.tool for failure in found.failures] == ["pytest", ""]


@pytest.mark.parametrize(
    "line",
    [
        "ModuleNotFoundError: No module named 'numpy'",
        "fatal: could not read from remote repository",
        "curl: (6) Could not resolve host: example.com",
        "a.o: undefined reference to `main'",
        "##[error]Unable to download the artifact",
    ],
)
def test_unknown_output_is_shown_by_the_line_that_names_its_error(line):
    found = read(
        "./ci.sh", "Collecting", f"\x1b[31m{line}\x1b[0m", "Error: Build failed"
    )
    assert found.is_complete and found.failures[0].line == line.removeprefix(
        "##[error]"
    )


def test_with_no_error_line_its_last_words_are_shown():
    found = read(
        "./ci.sh",
        "Counting",
        "",
        "The change has",
        "too many lines.",
        "+ exit 1",
        "bye",
    )
    assert found.failures[0].line == "The change has too many lines."
    assert found.gap is Gap.NO_CAUSE


@pytest.mark.parametrize(
    "line",
    [
        "All done",
        "make: *** [Makefile:3: test] Error 2",
        "Error: Build failed with errors.",
        "npm ERR! code 1",
        "error: command '/usr/bin/gcc' failed with exit status 1",
        "subprocess.CalledProcessError: Command 'pytest' returned non-zero exit status 1.",
        "##[error]The operation was canceled.",
        "RuntimeError: 3 tests failed!",
        "##[error]The action 'Test' has timed out after 30 minutes.",
        "##[error]The background step 'Serve' has timed out after 5 minutes.",
        "##[error]Executing the custom container implementation failed. Please contact"
        " your self hosted runner administrator.",
        "##[error]One or more containers failed to start.",
        "##[error]Failed to initialize container postgres:16",
        "##[error]The process '/usr/bin/make' failed",
    ],
)
def test_what_any_failure_could_say_is_no_evidence(line):
    assert not read("./ci.sh", line).is_complete


def test_times_addresses_and_temporary_paths_do_not_tell_two_failures_apart():
    assert signatures("error: <x at 0x7f01aa00> in /tmp/a1 after 3.1s") == signatures(
        "Working", "error: <x at 0x55aabb00> in /tmp/b2 after 14s"
    )


@pytest.mark.parametrize(
    "more",
    [
        "KeyError: 'a'",
        "my_check: FAILURE in b",
        "b.md: link is broken",
        "cp: cannot stat",
        "+stale",
    ],
)
def test_one_more_error_tells_two_failures_apart(more):
    assert signatures("KeyError: 'a'") != signatures("KeyError: 'a'", more)


def test_other_values_and_a_second_place_are_other_failures():
    assert signatures(*ONE) != signatures(*pytest_lines("one", error="assert 1 == 3"))
    twice = signatures(*(f"a.c:{line}:1: error: expected ';'" for line in (3, 70)))
    assert (
        len(set(twice)) == 2 and signatures("a.c:9:1: error: expected ';'") == twice[:1]
    )


@pytest.mark.parametrize(
    "more",
    ["." * MAX_LOG_BYTES, "an error\n" * 2001, "\n" * 500_000],
    ids=["bytes", "errors", "lines"],
)
def test_a_log_too_long_to_read_whole_is_no_evidence(more):
    found = read_log(f"KeyError: 'a'\n{more}\nKeyError: 'a'\n{EXIT}".encode())
    assert found.failures[0].line == "KeyError: 'a'" and found.gap is Gap.TOO_LONG


def test_no_mix_of_real_lines_breaks_a_reader():
    rng = random.Random(0)
    logs = [pair["pull"].splitlines()[4:] for pair in PAIRS]
    for _ in range(400):
        lines = [
            line for log in rng.sample(logs, 3) for line in log if rng.random() < 0.7
        ]
        lines = [line[: rng.randrange(30, 400)] for line in lines]
        found = read_log("\n".join(lines[:: rng.choice([1, -1])]).encode())
        assert found.failures or not found.is_complete
        assert all(f.line.isprintable() and len(f.line) <= 301 for f in found.failures)


@pytest.mark.parametrize(
    "name, expected",
    {
        "Upload coverage": True,
        "Run actions/upload-artifact@v4": True,
        "Post Run actions/checkout@v4": True,
        "Clean up": True,
        "Run pytest": False,
        "Upload tests": False,
        "Clean and build": False,
        "Post-install check": False,
        "Check coverage": False,
    }.items(),
)
def test_uploads_and_clean_up_are_known_by_their_names(name, expected):
    assert is_housekeeping(name) is expected


def test_the_checkout_shows_what_the_head_was_merged_with():
    head, base = "a" * 40, "b" * 40
    merged = f"HEAD is now at 1234567 Merge {head} into {base}\n".encode()
    assert checked_out(b"HEAD is now at 7654321 Tools\n" + merged, head) == base
    assert checked_out(b"HEAD is now at aaaaaaa Mine\n" + merged, head) == head
    assert checked_out(merged, "c" * 40) is None


def zipped(*reports):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, report in enumerate(reports):
            archive.writestr(f"reports/{number}.xml", report)
    return content.getvalue()


def junit(*names, count=None):
    cases = "".join(
        f'<testcase classname="shop.CartTest" name="{name}">'
        '<failure type="java.lang.AssertionError" message="2 is not 3"/></testcase>'
        for name in names
    )
    head = f'<testsuite failures="{count or len(names)}" errors="0">'
    return f'{head}{cases}<testcase name="passes"/></testsuite>'


def test_a_junit_report_stands_in_for_a_tool_that_no_reader_knows():
    report = read_junit(zipped(junit("adds"), "\ufeff" + junit(), "<coverage/>"))
    found = read_log(
        step("mvn verify", "[ERROR] There are test failures.").encode(), report
    )
    (failure,) = found.failures
    assert found.is_complete and failure.id == "shop.CartTest.adds"
    assert failure.error == "AssertionError" and failure.is_in(
        ["src/test/shop/CartTest.java"]
    )
    killed = step("mvn verify", ending=EXIT.replace("1.", "137."))
    assert read_log(killed.encode(), report).gap is Gap.STOPPED


@pytest.mark.parametrize(
    "artifact",
    [
        b"no zip",
        zipped(junit("adds"), "<testsuite"),
        zipped(junit("adds", count=2)),
        zipped('<!DOCTYPE a [<!ENTITY b "c">]>' + junit("adds")),
        zipped(junit("adds") + " " * 2**24),
    ],
    ids=["no zip", "cut off", "miscounted", "entities", "too large"],
)
def test_a_report_that_cannot_be_trusted_is_not_complete(artifact):
    assert not read_junit(artifact).is_complete


def test_applying_the_patches_in_a_log_gives_the_fixed_file():
    rng = random.Random(0)
    for _ in range(200):
        old, new = (
            rng.choices(["a", "b", "", "##[error]c"], k=rng.randint(1, 9)) for _ in "12"
        )
        log = "\n".join(patch_lines("a.py", "\n".join(old), "\n".join(new)))
        assert "##[" not in log
        for patch in reversed(read_patches(log.encode())):
            old[patch.line - 1 : patch.line - 1 + len(patch.old)] = patch.new
        assert old == new
