"""What a reader is, and the ways of cutting output up that readers share."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from trunkwright.failures._model import Failure, Gap, gravest

Lines = Sequence[str]
# As much of a failure's message as is compared.
MOST_MESSAGE_LINES = 40


@dataclass
class Reading:
    """What one tool's output says."""

    failures: list[Failure] = field(default_factory=list)
    # The indices of the lines that are the tool's own.
    taken: list[int] = field(default_factory=list)
    gap: Gap | None = None
    # How many runs of the tool had failures.
    failed_runs: int = 0
    # It ran no more of its targets after the one that failed, if it had any more.
    gave_up: bool = False

    def note(self, gap: Gap | None) -> None:
        self.gap = gravest((self.gap, gap))

    def add_run(
        self, span: range, failures: Sequence[Failure], count: int | None
    ) -> None:
        """Add one run of the tool, with the number of failures that it counted itself."""
        self.failures += failures
        self.failed_runs += bool(failures)
        # The last words of a run that broke off may be the only sign of why.
        if failures or count == 0:
            self.taken += span
        if count != len(failures):
            self.note(Gap.NO_COUNT if count is None else Gap.MISCOUNTED)

    def take(self, lines: Lines, pattern: str) -> None:
        """Take each line that matches, wherever it is."""
        match = re.compile(pattern).match
        self.taken += (i for i, line in enumerate(lines) if line and match(line))

    def note_if(self, lines: Iterable[str], pattern: str, gap: Gap) -> None:
        if any(map(re.compile(pattern).match, lines)):
            self.note(gap)


@dataclass(frozen=True)
class Reader:
    """How to recognise one tool in a log, and read its failures."""

    read: Callable[[Lines], Reading]
    # How some line of its output starts. A log with no such line is not read.
    sign: str
    # A word of the command that runs it, and an option with which it stops at a failure.
    command: str
    stop_option: str = "(?!)"
    # A command that gives it one target only.
    one_target: str = "(?!)"
    runs_tests: bool = False
    # Whatever was to use what it builds has not run.
    builds: bool = False

    def is_in(self, text: str) -> bool:
        return bool(re.search(f"\n(?:{self.sign})", text))

    def is_run_by(self, command: str) -> bool:
        return bool(re.search(rf"(?<![\w-])(?:{self.command})(?![\w/-])", command))

    def stops_early_with(self, command: str) -> bool:
        return self.is_run_by(command) and bool(re.search(self.stop_option, command))


def sessions(lines: Lines, start: str, end: str) -> Iterator[tuple[range, str | None]]:
    """Yield each run of a tool with its last line. None: it never got to such a line."""
    starts, ends, first = re.compile(start).match, re.compile(end).match, None
    for index, line in enumerate(lines):
        if ends(line):
            yield range(index if first is None else first, index + 1), line
            first = None
        elif first is None and starts(line):
            first = index
    if first is not None:
        yield range(first, len(lines)), None


def blocks(lines: Lines, heading: str) -> list[tuple[re.Match[str], list[str]]]:
    """Return each line that matches, with the lines between it and the next."""
    found: list[tuple[re.Match[str], list[str]]] = []
    starts = re.compile(heading).match
    for line in lines:
        if match := starts(line):
            found.append((match, []))
        elif found:
            found[-1][1].append(line)
    return found


def until(lines: Lines, end: str) -> list[str]:
    """Return a message: the lines ahead of the first that matches, as far as is compared."""
    ends, kept = re.compile(end).match, lines[:MOST_MESSAGE_LINES]
    return list(kept[: next((i for i, line in enumerate(kept) if ends(line)), None)])


def after(lines: Lines, start: str) -> Lines:
    """Return the lines after the last that matches. With no such line, there are none."""
    starts = re.compile(start).match
    found = (i for i in reversed(range(len(lines))) if starts(lines[i]))
    return lines[next(found, len(lines)) + 1 :]


def captured(lines: Iterable[str], pattern: str) -> list[str]:
    """Return the first group of each line that matches."""
    return [match[1] for match in map(re.compile(pattern).match, lines) if match]


def counted(line: str | None, pattern: str) -> int | None:
    """Add up the numbers that a summary gives. None: there is no summary."""
    return None if line is None else sum(int(n[:9]) for n in re.findall(pattern, line))


def part(lines: Lines, span: range) -> Lines:
    return lines[span.start : span.stop]
