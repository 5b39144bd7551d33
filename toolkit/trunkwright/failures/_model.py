"""A failure, and the set of them that a job has."""

import enum
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

_MOST_CHARACTERS = 300
# What differs between two runs of the same failure.
_VOLATILE = re.compile(
    r"""(?:/tmp|/var/folders|[/\\]_temp|\\Temp)[/\\][^\s'"]*
    | \b0x[0-9a-fA-F]{6,} | \b[0-9a-f]{32,}\b | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
    | \d{4}-\d\d-\d\d[T\ ]\d\d:\d\d[\d:.,]*Z? | \b\d\d?:\d\d:\d\d[\d.]*
    | (?<![\w.])\d[\d.]{0,20}\ ?(?:[mµ]?s|sec|seconds)\b
    | (?<=[A-Za-z]):\d+(?::\d+)?\b | (?<=127\.0\.0\.1):\d+ | \b(?:line|pid|port)[\ =]\d+
    | \[\ *\d+%\] | \[gw\d+\]""",
    re.VERBOSE,
)
_ERROR_KIND = re.compile(r"(?:\w+\.)*(\w*(?:Error|Exception|Exit|Interrupt|Failed))\b")


class Kind(enum.StrEnum):
    """What sort of failure it is: a test, a finding, or unknown output."""

    TEST = "test"
    # Of a linter or a compiler.
    FINDING = "finding"
    # What no reader knows.
    OUTPUT = "output"


class Gap(enum.StrEnum):
    """Why a job may have more failures than were read. The gravest comes first."""

    STOPPED = "it stopped early"
    TOO_LONG = "its log is too long to read whole"
    OTHER_FAILURE = "something else in the step failed too"
    LATER_COMMAND = "it may have kept a later command from running"
    LATER_STEP = "it kept a later step from running"
    NO_STEPS = "GitHub did not show which of its steps ran"
    MISCOUNTED = "the tool's own count of failures disagrees"
    NO_CAUSE = "its log names no cause"
    NO_COUNT = "the tool gave no final count"


def gravest(gaps: Iterable[Gap | None]) -> Gap | None:
    """Return the gravest of the gaps, if there is any."""
    found = set(gaps)
    return next((gap for gap in Gap if gap in found), None)


@dataclass(frozen=True)
class Failure:
    """A failed test, a finding, or the errors in output that no reader knows."""

    kind: Kind
    tool: str
    # A test's name, or a finding's file and rule.
    id: str
    # The class of the exception, or the rule, where the tool gives one.
    error: str
    # What to show of it. It names the test, or the file, line and rule.
    line: str
    # A digest of its id and its whole message. Equal ones are the same failure.
    signature: str
    # Where the test may be defined, each as the tool writes it.
    files: tuple[str, ...] = ()
    # In output that no reader knows, how many more errors say as much as the line.
    others: int = 0

    def is_in(self, paths: Iterable[str]) -> bool:
        """Return whether its file is among these. A tool may run in any folder."""
        files = [f"/{file}" for file in self.files]
        return any(
            file.endswith(f"/{path}") or f"/{path}".endswith(file)
            for path in paths
            for file in files
        )


@dataclass(frozen=True)
class JobFailures:
    """A job's failures, and why there may be more of them."""

    # The most telling come first.
    failures: tuple[Failure, ...] = ()
    gap: Gap | None = None

    @property
    def is_complete(self) -> bool:
        return self.gap is None


def steady(text: str) -> str:
    """Return the text without its times, temporary paths, addresses and line numbers."""
    return " ".join(_VOLATILE.sub("", text).split())


def digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]


def shortened(text: str) -> str:
    text = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"


def _short_id(name: str) -> str:
    """Shorten a long name, with a hash so that two of them do not become one."""
    if len(name) <= _MOST_CHARACTERS:
        return name
    return f"{name[:_MOST_CHARACTERS]}… {digest(name)}"


def failed_test(
    tool: str, name: str, heading: str, message: Iterable[str], *files: str
) -> Failure:
    """Make a test's failure. `heading` is how the tool announces it."""
    lines = [line.strip() for line in message if line.strip()]
    error = next(filter(None, map(_ERROR_KIND.match, lines)), None)
    paths = (f.replace("\\", "/").removeprefix("./")[-_MOST_CHARACTERS:] for f in files)
    return Failure(
        Kind.TEST,
        tool,
        _short_id(name),
        shortened(error[1]) if error else "",
        shortened(" - ".join((heading, *lines[:1]))),
        digest(tool, name, *map(steady, lines)),
        tuple(dict.fromkeys(filter(None, paths))),
    )


def finding(tool: str, file: str, line: str, rule: str, message: str) -> Failure:
    """Make a finding. Its line number is shown, and plays no part in what it is."""
    file = re.sub(r"^(/home/runner/work|/__w)/[^/]+/[^/]+/|^\./", "", file)
    place = ":".join(filter(None, (file, line)))
    return Failure(
        Kind.FINDING,
        tool,
        _short_id(f"{file} {rule}".strip()),
        shortened(rule),
        shortened(f"{place}: {rule} {message}" if place else f"{rule} {message}"),
        digest(tool, file, rule, steady(message)),
    )
