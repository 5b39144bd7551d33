"""Finds the errors in output that no reader knows, and the line of it that says most."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from trunkwright.failures._log import MARK
from trunkwright.failures._model import Failure, Kind, digest, shortened, steady

_ERROR_WORD = re.compile(
    r"""fail|error|\berr\b|fatal|exception|panic|fault\b(?<!default)|abort|killed|undefined
    |timed\ out|cannot|can't|n't\ exist|\bnot\b|\bno\ such|unable|denied|refus|invalid
    |missing|exceed|mismatch|differ|broken|\bdead\b|expected|violation|[●✗✘✖✕❌]|^e\ \ """,
    re.VERBOSE,
)
_PASSED = re.compile(r"\s*(?:[✓✔]|ok\b|PASS\b)|.*\b(?:PASSED|ok|OK)$")
_DIFF = re.compile(r"[<>] |-[^- ]|\+[^+ ]|diff --git |(?:\?\?| [MD]) \S+$")
# The most telling first: a test, a compiler, an exception, and any line marked as an error.
_RANKS = [
    re.compile(pattern)
    for pattern in (
        r"FAILED [^:]{0,20}: \S+::|not ok \d+ \S|_{3,} \S*test\S* _{3,}",
        r"[^\s:(]++(?::\\[^\s:(]++)?[:(]\d[\d:,)]*+ (?:fatal )?error\b|.*undefined reference to",
        r"(?:E +)?[\w.]*(?:Error|Exception): \S|E +assert |.*panicked at |panic: \S",
        r"(?i)(?:##\[error\]|\[error\]|error\b:?|fatal:|failed:|npm err(?:or|!)) *\S",
        r".*(?:\b(?:FAIL(?:ED|URE)?|ERROR|Killed|Segmentation fault)\b)"
        r"|[\w.-]+: .*\b(?i:cannot|could not|no such|not found|denied)\b",
        "",
    )
]
_UNMARKED = len(_RANKS) - 1
_MOST_LAST_WORDS = 5
_EXIT = re.compile(
    r"(?i)exit(?:ed)?[ _-]?(?:with )?(?:a )?(?:non-zero )?(?:error |return )?(?:code|status)"
    r"|return(?:ed)?[ _]?code|\b(?:code|status|error|exit|exited with|returned):? -?\d+\W*$"
    r"|cancell?ed|exceeded the maximum|shutdown signal|lost communication"
)
# What the runner itself says of a step or a job, whatever went wrong in it.
_RUNNERS_WORDS = re.compile(
    r"has timed out after \d+ minutes|Executing the custom container implementation failed"
    r"|One or more containers failed to start|Failed to initialize(?: container|, )"
    r"|The (?:hosted |self-hosted )?runner\b|The job (?:was not|has exceeded)"
    r"|The process '[^']*' failed|Docker (?:\w+ ){1,4}fail"
)
_CRASH = re.compile(
    r"Segmentation fault|\(core dumped\)|\d Killed  |[Rr]eceived (?:signal: )?SIG"
    r"|KeyboardInterrupt|return(?:ed|ing) 124"
)
_STOPPED = re.compile(
    rf"{_CRASH.pattern}|has timed out after \d+ minutes|exceeded the maximum"
    r"|operation was canceled|shutdown signal|lost communication"
    r"|completed with exit code (?:124|1[3-5]\d|-\d+|\d\d\d\d)|ninja: build stopped"
    r"|Cancell?ing due to test failure|resume the build with the command"
)
# Words that any failure could be told in.
_EMPTY_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a above an and are assertionerror build call check checks code command
        compilation complete completed could details did due elifecycle err error errors
        exception exiting fail failed failing failure failures fatal for found has have in
        is job last lint log logs make more most not npm occurred of one or output pass
        previous process recent run runtimeerror script see some something status step
        subcommand suite task test tests the there to traceback unknown was went were with
        wrong""",
    )
)
# What the runner, a wrapper or a coverage report adds after any tool's output.
_WRAPPER = re.compile(
    r"""$|\#\#\[(?:end)?group\]|(?:\#\#\[error\])?(?:Process\ completed\ with\ exit|Exit)\ code
    |g?make(?:\[\d+\])?:\ |npm\ (?:ERR!|error|notice)|\W*ELIFECYCLE|error\ Command\ failed\ with
    |info\ Visit\ https|[\w.-]+:\ (?:exit\ \d+|OK|SKIP|FAIL|_exit)\b|evaluation\ failed|nox\ >
    |.{0,60}\|\ +[\d.]+\ +\|\ +[\d.]+\ +\||-+\||File\ +\|\ %|\%\ Coverage""",
    re.VERBOSE,
)
# tox and nox list each of their parts that failed.
_FAILED_PART = re.compile(r" +[\w.-]+: FAIL code|nox > \* [^:]+: failed")


def _is_ending(line: str) -> bool:
    return bool(_EXIT.search(line) or _RUNNERS_WORDS.search(line))


def _is_generic(line: str) -> bool:
    words = re.findall(r"[^\W\d]{2,}", line.lower())
    return _is_ending(line) or _EMPTY_WORDS.issuperset(words)


def error_lines(lines: Iterable[str]) -> list[str]:
    """Return the lines that speak of an error."""
    return [
        line.strip()
        for line in lines
        if _ERROR_WORD.search(line.lower()) and not _PASSED.match(line)
    ]


def diff_lines(lines: Iterable[str]) -> list[str]:
    """Return what looks like a diff, which may be all that tells two errors apart."""
    return [line for line in lines if _DIFF.match(line)]


def without_wrappers(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if not _WRAPPER.match(line.strip())]


def failed_parts(lines: Iterable[str]) -> int:
    return sum(1 for line in lines if _FAILED_PART.match(line))


def was_stopped(lines: Iterable[str]) -> bool:
    """Return whether a crash, a time-out or a cancellation ended it."""
    return bool(_STOPPED.search("\n".join(lines)))


def _rank(line: str) -> int:
    return next(rank for rank, form in enumerate(_RANKS) if form.match(line))


def names_a_cause(errors: Iterable[str]) -> bool:
    """Return whether some line is marked as an error, and says more than that there is one."""
    return any(_rank(line) < _UNMARKED and not _is_generic(line) for line in errors)


def _last_words(lines: Sequence[str]) -> str:
    """Return the last paragraph, or as much of its end as is shown."""
    said = [line.strip() for line in lines[-200:] if not _is_ending(line)]
    while said and _WRAPPER.match(said[-1]):
        said.pop()
    paragraph = list(takewhile(bool, reversed(said[-_MOST_LAST_WORDS:])))[::-1]
    return "".join(error_lines(paragraph)[:1]) or " ".join(paragraph)


def _telling_lines(lines: Sequence[str]) -> list[str]:
    """Return the line to show, and then those that say as much."""
    # Under `set -x`, what follows the script's own `exit` is its traps.
    exits = (i for i, line in enumerate(lines) if re.match(r"\++ exit [1-9]", line))
    lines = [line for line in lines[: next(exits, None)] if not re.match(r"\++ ", line)]
    errors = error_lines(lines)
    ranked = [(_rank(line), line) for line in errors if not _is_generic(line)]
    rank = min((rank for rank, _ in ranked), default=_UNMARKED)
    best = [line for own, line in ranked if own == rank]
    stops = [line for line in without_wrappers(lines) if _STOPPED.search(line)]
    # A crash of the program itself says more than the error that reports it.
    if stops and (rank == _UNMARKED or (rank > 1 and _CRASH.search(stops[0]))):
        return [stops[0], *best]
    if rank == _UNMARKED:
        return [_last_words(lines) or "".join(errors[-1:]), *best]
    return sorted(best, key=len, reverse=True) if best[0].startswith(MARK) else best


def unknown_failure(compared: Sequence[str], lines: Sequence[str]) -> Failure:
    """Make one failure of some output. It is the same as another if `compared` is."""
    telling = _telling_lines(lines)
    line, others = telling[0].removeprefix(MARK), len(set(map(steady, telling))) - 1
    # Without line numbers, only the count shows the same mistake in a second place.
    signature = digest(*sorted(map(steady, compared)))
    return Failure(
        Kind.OUTPUT, "", signature, "", shortened(line), signature, others=others
    )
