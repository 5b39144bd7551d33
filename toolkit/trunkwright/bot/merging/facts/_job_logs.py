"""Finds the line of a failed job's log that says most, and a signature of all its errors.

Two failures are the same only if every line that speaks of an error is, so that a new
fault inside a job that is already red still shows.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from trunkwright.bot.state._marker import LogExcerpt
from trunkwright.bot.text._escape import one_line

MAX_LOG_BYTES = 32 * 2**20
_SHOWN_BYTES = 200
_READ_CHARACTERS = 500
_MOST_ERRORS = 2000
_MARK = "##[error]"
_DECORATION = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;?]*[A-Za-z]")
_HINT = re.compile(
    r"fail|err|fatal|exception|panic|fault|abort|killed|undefined|not ok|timed out|●|^e  "
)
# The most telling first: a test, a compiler's or a linter's finding, an exception.
_RANKS = [
    re.compile(pattern)
    for pattern in (
        r"^(FAILED|ERROR) \S+(::|\.py\b)|^(FAIL|ERROR): \w+ \(|^--- FAIL: \S"
        r"|^test \S+ \.\.\. FAILED|^\[ +FAILED +\] \S+\.|^not ok \d+ \S|^● \S.* › ",
        r"^\S+[:(]\d+[\d:,)]* (fatal )?error\b|^error\[\w+\]: |undefined reference to",
        r"^(E +)?[\w.]*(Error|Exception): \S|^E +assert |panicked at |^panic: \S",
        r"(?i)^(##\[error\]|\[error\]|error:|fatal:|npm err(or|!)) *\S",
    )
]
_EXIT = re.compile(
    r"(?i)exit(ed)?[ _-]?(with )?(a )?(non-zero )?(error |return )?(code|status)"
    r"|return(ed)?[ _]?code|\b(code|status|error|exit|exited with|returned):? -?\d+\W*$"
    r"|cancell?ed|exceeded the maximum|shutdown signal|lost communication"
)
# What the runner itself says of a step or a job, whatever went wrong in it.
_RUNNERS_WORDS = re.compile(
    r"The (action|background step) .* has timed out after|Executing the custom container"
    r" implementation failed|One or more containers failed to start|Failed to initialize"
    r"( container|, )|The (hosted |self-hosted )?runner\b|The job (was not|has exceeded)"
    r"|The process '.*' failed|Docker (\w+ )+fail"
)
# What was still to run after one of these is not known.
_CUT_SHORT = re.compile(
    r"has timed out after|exceeded the maximum|operation was canceled"
)
# Words that any failure could be told in.
_EMPTY_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a above an and are assertionerror build check checks code command compilation
        complete completed details did elifecycle err error errors exception fail failed
        failing failure failures fatal for found has have in is job lint log logs more
        not npm occurred of one or output pass process run runtimeerror script see some
        something step subcommand suite task test tests the there unknown was went were
        with wrong""",
    )
)
# What differs between two runs of the same failure.
_VOLATILE = re.compile(
    r"\b0x[0-9a-f]+|\b[0-9a-f]{32,}\b|\b[\d.]+ ?(m?s|seconds)\b|\b\d\d?:\d\d:[\d.]+"
    r"|\d{4}-\d\d-\d\d|/tmp/\S+|\[ *\d+%\]|\[gw\d+\]|(?<=\w):\d+(:\d+)?(?=:)|\bline \d+"
    r"|,? \d+ (passed|skipped|deselected|warnings?)|^=+ | =+$|_{3,}"
)


def _is_generic(line: str) -> bool:
    words = re.findall(r"[^\W\d]{2,}", line.lower())
    is_an_ending = _EXIT.search(line) or _RUNNERS_WORDS.search(line)
    return bool(is_an_ending) or _EMPTY_WORDS.issuperset(words)


def _failed_steps(log: str) -> Iterator[str]:
    """The output of the steps that failed, without the echo of their scripts."""
    first, *later = log.split("##[group]Run ")
    steps = [first, *(step.partition("##[endgroup]")[2] or step for step in later)]
    for step in [step for step in steps if _MARK in step] or steps:
        # What follows the last error is the runner tidying up.
        end = step.find("\n", step.rfind(_MARK)) if _MARK in step else -1
        yield step if end < 0 else step[:end]


def _excerpt(job: int, lines: Iterable[str]) -> LogExcerpt:
    steady = [(" ".join(_VOLATILE.sub("", line).split()), line) for line in lines]
    ranked: dict[int, list[str]] = {}
    for line in dict(steady).values():
        rank = next((i for i, form in enumerate(_RANKS) if form.search(line)), None)
        if rank is not None:
            ranked.setdefault(len(_RANKS) if _is_generic(line) else rank, []).append(
                line
            )
    if not ranked:
        return LogExcerpt(job)
    best = ranked[min(ranked)]
    shown = one_line(best[0].removeprefix(_MARK)).encode()[:_SHOWN_BYTES]
    line = shown.decode(errors="ignore")
    if min(ranked) == len(_RANKS) or any(_CUT_SHORT.search(text) for _, text in steady):
        return LogExcerpt(job, line)
    # Without line numbers, only the count shows the same mistake in a second place.
    errors = sorted(error for error, _ in steady)
    signature = hashlib.sha256("\n".join(errors).encode()).hexdigest()[:16]
    return LogExcerpt(job, line, signature, len(best) - 1)


def from_log(job: int, content: bytes) -> LogExcerpt:
    lines = (
        _DECORATION.sub("", line[:_READ_CHARACTERS]).strip()
        for step in _failed_steps(content.decode(errors="replace"))
        for line in step.split("\n")
    )
    errors = list(islice((t for t in lines if _HINT.search(t.lower())), _MOST_ERRORS))
    excerpt = _excerpt(job, errors)
    # The part that was not read may hold another error.
    is_cut = len(content) >= MAX_LOG_BYTES or len(errors) == _MOST_ERRORS
    return LogExcerpt(job, excerpt.line) if is_cut else excerpt


def from_annotations(job: int, messages: Iterable[str]) -> LogExcerpt:
    return _excerpt(job, (_MARK + one_line(m[:_READ_CHARACTERS]) for m in messages))
