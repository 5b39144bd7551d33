"""Cuts a job's log, as GitHub's runner writes it, into its steps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

# Only so much of a log's end is read.
MAX_LOG_BYTES = 32 * 2**20
MAX_LINES = 500_000
# Each pattern sees at most this much of a line, which bounds what backtracking can cost.
_MOST_CHARACTERS = 1000
MARK = "##[error]"
_STAMP = re.compile(r"\ufeff?(?:\d{4}-\d\d-\d\dT[\d:.]+Z ?)?")
_COLOUR = re.compile(r"\x1b\[[\d;?]*+[A-Za-z]|\x1b\(B")
_STEP = "##[group]Run "
_AFTER_SCRIPT = ("shell: ", "with:", "env:")
_CHECKOUT = re.compile(
    rb"HEAD is now at ([0-9a-f]{7,64})(?: Merge ([0-9a-f]{40,64}) into ([0-9a-f]{40,64}))?"
    rb"|log -1 --format='?%H'?\r?\n(?:\S{1,40} )?'?([0-9a-f]{40,64})"
)


@dataclass(frozen=True)
class Step:
    # What the runner echoes ahead of the output. Both are empty if it is not in the log.
    script: list[str]
    settings: list[str]
    output: list[str]


def _plain(line: str) -> str:
    line = _STAMP.sub("", line, 1)[:_MOST_CHARACTERS]
    return (_COLOUR.sub("", line) if "\x1b" in line else line).rstrip()


def lines_of(content: bytes) -> tuple[list[str], bool]:
    """Return the last lines without stamps and colours, and whether that is all of them."""
    lines = content[:MAX_LOG_BYTES].decode(errors="replace").rsplit("\n", MAX_LINES)
    is_whole = len(content) < MAX_LOG_BYTES and len(lines) <= MAX_LINES
    return list(map(_plain, lines[-MAX_LINES:])), is_whole


def _step(lines: list[str]) -> Step:
    if not (lines and lines[0].startswith(_STEP) and "##[endgroup]" in lines):
        return Step([], [], lines)
    end = lines.index("##[endgroup]")
    echo = lines[1:end]
    script = list(takewhile(lambda line: not line.startswith(_AFTER_SCRIPT), echo))
    return Step(
        script or [lines[0].removeprefix(_STEP)], echo[len(script) :], lines[end + 1 :]
    )


def failed_steps(lines: list[str]) -> Iterator[Step]:
    """Yield the steps in which the runner marked an error, or all if it marked none."""
    starts = [0, *(i for i, line in enumerate(lines) if i and line.startswith(_STEP))]
    is_marked = any(line.startswith(MARK) for line in lines)
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        step = _step(lines[start:end])
        marks = [i for i, line in enumerate(step.output) if line.startswith(MARK)]
        if marks:
            # What follows the last error is the runner tidying up.
            yield Step(step.script, step.settings, step.output[: marks[-1] + 1])
        elif not is_marked:
            yield step


def checked_out(content: bytes, head: str) -> str | None:
    """Return the commit that the job merged the head with, or the head if it took that alone.

    It goes by what `actions/checkout` prints. None: the log does not show.
    """
    for match in _CHECKOUT.finditer(content):
        short, merged, base, whole = (part.decode() for part in match.groups(b""))
        if merged == head:
            return base
        if head.startswith(short or whole):
            return head
    return None
