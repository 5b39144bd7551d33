"""One reader for each tool."""

from trunkwright.failures.readers import _findings, _javascript, _native, _python
from trunkwright.failures.readers._reader import Reader, Reading

# A tool comes ahead of those whose output can appear inside its own.
READERS = (
    _native.CTEST,
    _python.PYTEST,
    _findings.LINTRUNNER,
    _native.CARGO,
    _native.GO,
    _native.GOOGLETEST,
    _javascript.VITEST,
    _javascript.JEST,
    _javascript.NODE,
    _javascript.MOCHA,
    _python.UNITTEST,
    _findings.RUSTC,
    _findings.RUFF,
    _findings.FLAKE8,
    _findings.MYPY,
    _findings.GCC,
    _findings.TSC,
    _findings.BLACK,
    _findings.ESLINT,
)
# Stands for any tool that writes a report. Gradle skips its other tasks unless told.
JUNIT = Reader(
    lambda lines: Reading(),
    sign="",
    command=r"mvnw?|gradlew?",
    runs_tests=True,
    stop_option=r"^(?!.*--continue).*\bgradlew? .*\b(?:check|build)\b",
)

__all__ = ["Reader", "Reading"]
