"""Gathers the evidence on a pull request's failures: logs, the merge base, issues."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._repository import RepositoryReader
from trunkwright.bot.merging.facts._job_logs import (
    MAX_LOG_BYTES,
    from_annotations,
    from_log,
)
from trunkwright.bot.merging.rules._causes import (
    Diagnosis,
    diagnose,
    vouched_issues,
)
from trunkwright.bot.state._marker import LogExcerpt
from trunkwright.bot.text._actions_log import log
from trunkwright.forge._errors import ForgeError, Rejected
from trunkwright.forge._model import Check, Outcome

MOST_LOGS = 30
_Found = TypeVar("_Found")


@dataclass
class _Known:
    excerpts: dict[int, LogExcerpt] | None = None
    # The merge base's checks, by head. None where GitHub gave no answer.
    base_checks: dict[str, tuple[Check, ...] | None] = field(default_factory=dict)


def log_excerpts(context: ThreadContext) -> dict[int, LogExcerpt]:
    """By job: what the bot's comments have kept, and what has been read since."""
    known = context.cache(_Known)
    if known.excerpts is None:
        known.excerpts = context.conversation.excerpts
    return known.excerpts


def _if_readable(
    context: ThreadContext, read: Callable[[], _Found], gone: _Found
) -> _Found | None:
    """`gone` where GitHub says no, and None where it gives no answer."""
    try:
        return read()
    except Rejected:
        return gone
    except ForgeError as error:
        if not context.repository.is_last_try:
            raise
        log(
            f"#{context.pull.number}: going on without evidence: {type(error).__name__}"
        )
        return None


def _excerpt(context: ThreadContext, check: Check) -> LogExcerpt | None:
    repository, job = context.repository, check.job
    if job is None or job in log_excerpts(context):
        return log_excerpts(context).get(job or 0)

    def read_log() -> LogExcerpt:
        return from_log(job, repository.job_log(job, MAX_LOG_BYTES))

    def read_annotations() -> LogExcerpt:
        return from_annotations(job, repository.failure_annotations(job))

    found: LogExcerpt | None = LogExcerpt(job)
    if check.workflow:
        found = _if_readable(context, read_log, LogExcerpt(job))
    if found and not found.line:
        found = _if_readable(context, read_annotations, found)
    if found:
        log_excerpts(context)[job] = found
    return found


def _failed_jobs(context: ThreadContext) -> list[Check]:
    """The earliest to fail, so that later failures do not displace what was read."""
    jobs = [c for c in context.pull.checks if c.outcome is Outcome.FAILED and c.job]
    now = context.now
    return sorted(jobs, key=lambda check: check.finished_at or now)[:MOST_LOGS]


def _fails_alike(
    context: ThreadContext, ours: LogExcerpt, theirs: list[Check]
) -> bool | None:
    failed = (
        check for check in theirs if check.outcome is Outcome.FAILED and check.job
    )
    excerpts = [_excerpt(context, check) for check in failed]
    if any(excerpt and excerpt.signature == ours.signature for excerpt in excerpts):
        return True
    is_running = any(check.outcome is Outcome.PENDING for check in theirs)
    return None if is_running or None in excerpts else False


def read_failure_logs(context: ThreadContext) -> None:
    """Read the logs, and the merge base's, that have not been read yet."""
    repository, pull = context.repository, context.pull
    excerpts = [(check, _excerpt(context, check)) for check in _failed_jobs(context)]
    open_cases = [
        (c, e) for c, e in excerpts if e and e.signature and e.on_trunk is None
    ]
    if not (repository.config.triage and open_cases):
        return
    base_checks = context.cache(_Known).base_checks
    if pull.head not in base_checks:
        trunk = context.destination
        none: tuple[Check, ...] = ()
        base_checks[pull.head] = _if_readable(
            context,
            lambda: repository.trunk_checks(repository.merge_base(trunk, pull.head)),
            none,
        )
    base = base_checks[pull.head]
    for check, excerpt in open_cases if base is not None else ():
        # A run that has yet to make its jobs goes by its workflow's name.
        named = (c for c in base or () if c.name in (check.name, check.workflow))
        theirs = [c for c in named if c.file == check.file]
        on_trunk = _fails_alike(context, excerpt, theirs)
        log_excerpts(context)[excerpt.job] = replace(excerpt, on_trunk=on_trunk)


def is_triage_settled(context: ThreadContext) -> bool:
    """Whether looking again could find nothing more."""
    excerpts = (
        log_excerpts(context).get(check.job or 0) for check in _failed_jobs(context)
    )
    compares = context.config.triage
    return all(
        e and not (compares and e.signature and e.on_trunk is None) for e in excerpts
    )


def reopen_triage(context: ThreadContext) -> None:
    """Forget what may have changed: trunk's jobs get re-run, and logs arrive late."""
    context.cache(_Known).excerpts = {
        job: replace(excerpt, on_trunk=None)
        for job, excerpt in log_excerpts(context).items()
        if excerpt.line or excerpt.signature
    }
    context.cache(_Known).base_checks.clear()


def excerpts_to_keep(context: ThreadContext) -> tuple[LogExcerpt, ...]:
    """The head's excerpts, and the signatures of the latest others, which are trunk's."""
    ours = {check.job for check in _failed_jobs(context)}
    known = [excerpt for _, excerpt in sorted(log_excerpts(context).items())]
    others = [
        LogExcerpt(e.job, signature=e.signature) for e in known if e.job not in ours
    ]
    return (*(e for e in known if e.job in ours), *others[-MOST_LOGS:])


def diagnoses(context: ThreadContext, trusting: bool = False) -> dict[Check, Diagnosis]:
    """Go by the logs that have been read. If `trusting`, nobody is looked up."""
    pull, issues = context.pull, context.pull.triage_issues
    if not trusting:
        issues = vouched_issues(
            issues, pull.checks, context.conversation.is_bot, context.can_write
        )
    return diagnose(
        pull.checks, log_excerpts(context), context.repository.policy, issues
    )


def telling_line(repository: RepositoryReader, check: Check) -> str:
    """Of a failure that is no pull request's own. It is empty if there is none to be had."""
    if check.job is None:
        return check.description
    line = ""
    with suppress(ForgeError):
        if check.workflow:
            line = from_log(
                check.job, repository.job_log(check.job, MAX_LOG_BYTES)
            ).line
    with suppress(ForgeError):
        if not line:
            notes = repository.failure_annotations(check.job)
            line = from_annotations(check.job, notes).line
    return line
