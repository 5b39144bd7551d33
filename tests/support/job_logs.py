"""Job logs in the form that GitHub's runner and pytest give them."""

EXIT = "##[error]Process completed with exit code 1."


def step(script, *output, ending=EXIT):
    commands = script.split("\n")
    echo = [f"##[group]Run {commands[0]}", *commands, "shell: /usr/bin/bash -e {0}"]
    lines = [*echo, "##[endgroup]", *output, *filter(None, [ending])]
    return "".join(f"2026-01-02T03:04:05.6789012Z {line}\n" for line in lines)


def pytest_lines(*tests, error="assert 1 == 2"):
    """A name without a file is in `tests/test_NAME.py`."""
    ids = [t if "::" in t else f"tests/test_{t}.py::test_{t}" for t in tests]
    return [
        "=== short test summary info ===",
        *(f"FAILED {name} - {error}" for name in ids),
        f"=== {len(ids)} failed, 20 passed in 1.13s ===",
    ]


def failing(*tests, **options):
    return step("pytest", *pytest_lines(*tests, **options))
