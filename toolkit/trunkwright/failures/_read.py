"""Puts a job's failures together from what the readers find in each of its failed steps."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from trunkwright.failures import _output
from trunkwright.failures._log import MARK, Step, failed_steps, lines_of
from trunkwright.failures._model import (
    Failure,
    Gap,
    JobFailures,
    Kind,
    digest,
    gravest,
)
from trunkwright.failures._script import last_command, script_gap
from trunkwright.failures.readers import JUNIT, READERS, Reader, Reading

_MOST_STEPS = 20
_MOST_FAILURES = 5000
_MOST_ERROR_LINES = 2000


def _readings(lines: list[str]) -> Iterator[tuple[Reader, Reading]]:
    """Blank what each reader takes, so that a test's output is not read as a compiler's."""
    text = "\n".join(("", *lines))
    for reader in READERS:
        if reader.is_in(text):
            reading = reader.read(lines)
            for index in reading.taken:
                lines[index] = ""
            yield reader, reading


def _unknown_output(step: Step) -> JobFailures:
    errors = _output.error_lines(step.output)
    compared = [*errors, *_output.diff_lines(step.output)]
    is_too_long = len(compared) > _MOST_ERROR_LINES
    gaps = (
        script_gap(step, ()),
        Gap.STOPPED if _output.was_stopped(step.output) else None,
        Gap.TOO_LONG if is_too_long else None,
        None if _output.names_a_cause(errors[:_MOST_ERROR_LINES]) else Gap.NO_CAUSE,
    )
    shown = step.output[-_MOST_ERROR_LINES:] if is_too_long else step.output
    failure = _output.unknown_failure(compared[:_MOST_ERROR_LINES], shown)
    return JobFailures((failure,) if failure.line else (), gravest(gaps))


def _beside_the_tools(
    step: Step, left: Sequence[str], tools: Sequence[Reader], taken: Sequence[int]
) -> JobFailures:
    """Read what is left of a step once its tools' own output is gone."""
    first, last = min(taken), max(taken)
    is_direct = any(tool.is_run_by(last_command(step)) for tool in tools)
    # Ahead of a test runner's first line is only what its tests and their set-up printed.
    start = first if is_direct and all(tool.runs_tests for tool in tools) else 0
    earlier = _output.error_lines(_output.without_wrappers(left[start:last]))
    later = _output.without_wrappers(left[last:])
    errors = [*earlier, *_output.error_lines(later)][:_MOST_ERROR_LINES]
    has_failed = len(errors) > len(earlier) or _output.names_a_cause(errors)
    # A wrapper's next command may fail with no word of an error, as `diff` does.
    rest = [*errors, *([] if is_direct else later[:_MOST_ERROR_LINES])]
    failures = (_output.unknown_failure(rest, rest),) if rest else ()
    gap = Gap.OTHER_FAILURE if has_failed else None
    return JobFailures(failures, Gap.STOPPED if _output.was_stopped(left) else gap)


def _read_step(step: Step, report: JobFailures | None) -> JobFailures:
    # A problem matcher marks a tool's own lines as errors.
    bare = [line.removeprefix(MARK) for line in step.output]
    readings = dict(_readings(bare))
    left = [line if kept else "" for line, kept in zip(step.output, bare, strict=True)]
    gaps = [reading.gap for reading in readings.values()]
    failed = {tool: reading for tool, reading in readings.items() if reading.failures}
    if failed:
        taken = [index for reading in failed.values() for index in reading.taken]
        beside = _beside_the_tools(step, left, list(failed), taken)
        gaps += (beside.gap, script_gap(step, list(failed)))
        if _output.failed_parts(left) > sum(r.failed_runs for r in failed.values()):
            gaps.append(Gap.OTHER_FAILURE)
        for tool, reading in failed.items():
            if reading.gave_up and not re.match(tool.one_target, last_command(step)):
                gaps.append(Gap.STOPPED)
        found = chain(
            *(reading.failures for reading in failed.values()), beside.failures
        )
        return JobFailures(tuple(found), gravest(gaps))
    if report and report.failures:
        gaps.append(Gap.STOPPED if _output.was_stopped(step.output) else None)
        gaps += (report.gap, script_gap(step, [JUNIT]))
        return JobFailures(report.failures, gravest(gaps))
    if any(gaps):
        # A tool began, and neither ended well nor named a failure.
        return replace(_unknown_output(step), gap=Gap.STOPPED)
    return _unknown_output(replace(step, output=left))


def _numbered(failures: Iterable[Failure]) -> Iterator[Failure]:
    """Tell the same mistake in a second place from the first."""
    counts: Counter[str] = Counter()
    for failure in failures:
        if earlier := counts[failure.signature]:
            yield replace(failure, signature=digest(failure.signature, str(earlier)))
        else:
            yield failure
        counts[failure.signature] += 1


def read_log(content: bytes, report: JobFailures | None = None) -> JobFailures:
    """Read a failed job's log. Its JUnit `report` stands in for a tool that no reader knows."""
    lines, is_whole = lines_of(content)
    steps = list(islice(failed_steps(lines), _MOST_STEPS + 1))
    # With several failed steps, nothing shows which of them the report is about.
    parts = [_read_step(step, None if steps[1:] else report) for step in steps]
    every = _numbered(chain(*(part.failures for part in parts)))
    failures = list(islice(every, _MOST_FAILURES))
    is_whole = is_whole and len(steps) <= _MOST_STEPS and not any(every)
    gaps = (
        *(part.gap for part in parts),
        None if is_whole else Gap.TOO_LONG,
        None if failures else Gap.NO_CAUSE,
    )
    failures.sort(key=lambda failure: failure.kind is Kind.OUTPUT)
    return JobFailures(tuple(failures), gravest(gaps))


def read_annotations(messages: Iterable[str]) -> JobFailures:
    """Read the errors that a check has noted, where there is no log."""
    marked = "\n".join(MARK + " ".join(text.split()) for text in messages)
    return _unknown_output(Step([], [], lines_of(marked.encode(errors="replace"))[0]))
