"""The telling line of a log, and when two failures are the same."""

import pytest

from trunkwright.bot.merging.facts._job_logs import from_log


def excerpt(*lines, at="2026-01-02T03:04:05.6789012Z"):
    steps = [
        *("##[group]Run pip install .", "##[endgroup]", "error: retrying the mirror"),
        *("##[group]Run make test", 'echo "Error: in the script"', "##[endgroup]"),
        *(*lines, "##[error]Process completed with exit code 2."),
        *("Post job cleanup.", "fatal: not a git repository"),
    ]
    text = "\ufeff" + "".join(f"{at} {line}\r\n" for line in steps)
    return from_log(1, text.encode() + b"\xff")


@pytest.mark.parametrize(
    "line",
    [
        "FAILED tests/test_a.py::test_b[1] - assert 1 == 2",
        "FAIL: test_b (tests.Case.test_b)",
        "--- FAIL: TestParse (0.00s)",
        "test parse::empty ... FAILED",
        "[  FAILED  ] Suite.Case",
        "● parser › takes an empty file",
        "src/a.cpp:12:3: error: no member named 'size'",
        "src/a.ts(3,5): error TS2322: Type 'string' is not assignable",
        "error[E0308]: mismatched types",
        "ModuleNotFoundError: No module named 'numpy'",
        "fatal: could not read from remote repository",
    ],
)
def test_the_line_that_names_the_error_is_found(line):
    found = excerpt("Collecting", f"\x1b[31m{line}\x1b[0m", "make: *** [test] Error 2")
    assert found.line == " ".join(line.split()) and found.signature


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
    assert not excerpt(line).signature


def test_times_addresses_and_line_numbers_do_not_tell_two_failures_apart():
    one = excerpt(
        "a.c:3:1: error: bad <x at 0x7f01>", "== 1 failed, 9 passed in 3.1s =="
    )
    other = excerpt(
        *("a.c:9:1: error: bad <x at 0x55aa>", "=== 1 failed, 12 passed in 14.0s ==="),
        at="2027-01-01T00:00:00.0Z",
    )
    assert one.signature == other.signature != ""


@pytest.mark.parametrize(
    "more", ["E  assert 1 == 3", "my_check: FAILURE in b", "Segmentation fault"]
)
def test_one_more_error_tells_two_failures_apart(more):
    assert (
        excerpt("KeyError: 'a'").signature != excerpt("KeyError: 'a'", more).signature
    )


@pytest.mark.parametrize(
    "more", ["." * 2**25, "an error\n" * 2000], ids=["bytes", "errors"]
)
def test_a_log_too_long_to_read_whole_is_no_evidence(more):
    found = excerpt("KeyError: 'a'", more)
    assert found.line == "KeyError: 'a'" and not found.signature


def test_the_same_error_in_a_second_place_tells_two_failures_apart():
    old, new = (f"a.c:{line}:1: error: expected ';'" for line in (3, 70))
    assert excerpt(old).signature != excerpt(old, new).signature


def test_a_step_that_ran_out_of_time_is_no_evidence_whatever_failed_before():
    ending = "##[error]The action 'Test' has timed out after 30 minutes."
    found = excerpt("KeyError: 'a'", ending)
    assert found.line == "KeyError: 'a'" and not found.signature
