"""The status comment: one a pull request, edited in place when there is news."""

from trunkwright import _paths
from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.context import (
    Answer,
    PostNotice,
    Reply,
    ThreadContext,
    WithdrawNotice,
)
from trunkwright.bot.features.status import _messages as messages
from trunkwright.bot.features.status._commands import DrCi
from trunkwright.bot.features.status._failure_list import FailureList
from trunkwright.bot.features.status._news import (
    STATUS_NOTICE,
    snapshot_digest,
    summary_digest,
    why_no_status,
)
from trunkwright.bot.features.status._suggestions import suggest_fixes
from trunkwright.bot.merging import (
    Cause,
    checks_of,
    diagnoses,
    explain_merge,
    failed_jobs,
    is_triage_settled,
    jobs_to_keep,
    read_failure_logs,
    reopen_triage,
    unstarted,
    waiting_with_flags,
)
from trunkwright.bot.state import MAX_COMMENT, Marker
from trunkwright.forge import Check, Outcome
from trunkwright.settings import STATUS_COMMENT


def _post(context: ThreadContext) -> None:
    pull, config = context.pull, context.config
    read_failure_logs(context)
    suggest_fixes(context)
    waiting = waiting_with_flags(context)
    explanation = explain_merge(context, waiting)
    # With no check at all, the decision turns on how long CI has had to start.
    is_settled = is_triage_settled(context) and pull.checks
    state = snapshot_digest(context) if is_settled else None
    marker = Marker(
        notice=STATUS_NOTICE,
        state=state,
        failed_jobs=jobs_to_keep(context),
        seen=summary_digest(pull, context.conversation, context.repository.policy),
    )
    # A flow that has not started by now waits for a writer.
    held = {flow.name for flow in unstarted(pull, context.conversation, config)}
    missing = (
        Check(c.name, Outcome.HELD) if c.name in held else c
        for c in explanation.decision.missing
    )
    text = messages.status(
        pull,
        explanation.text(config),
        [*checks_of(pull, config), *missing],
        FailureList(
            diagnoses(context),
            failed_jobs(context),
            context.repository.flakes.known(context.now),
            has_lintrunner=_paths.LINT_WORKFLOW in context.repository.workflows,
        ),
        context.repository.policy,
        room=MAX_COMMENT - len(marker.render()) - 1,
    )
    context.perform(PostNotice(text, marker))


def _keep_logs_of_a_wait(context: ThreadContext) -> None:
    """With no status comment to hold them, each wake-up would read the logs again."""
    known = context.conversation.failed_jobs
    jobs = tuple(job for job in jobs_to_keep(context) if known.get(job.job) != job)
    causes = diagnoses(context, trusting=True)
    names = [check.name for check, d in causes.items() if d.cause is not Cause.NEW]
    if jobs and names and context.conversation.waiting:
        context.perform(Reply(messages.still_waiting(names), Marker(failed_jobs=jobs)))


def update_status(context: ThreadContext) -> None:
    pull = context.pull
    config = context.config
    old = context.conversation.notice(STATUS_NOTICE)
    if why_no_status(pull, config):
        if STATUS_COMMENT.of(config):
            context.perform(WithdrawNotice(STATUS_NOTICE))
        _keep_logs_of_a_wait(context)
    elif not pull.is_open:
        if old:
            text = messages.closed(pull, pull.landing.commit if pull.landing else None)
            context.perform(PostNotice(text, Marker(notice=STATUS_NOTICE)))
    elif not (
        old
        and context.conversation.is_intact(old)
        and old.marker.seen
        == summary_digest(pull, context.conversation, context.repository.policy)
        and old.marker.state == snapshot_digest(context)
    ):
        _post(context)


def handle_drci(
    context: ThreadContext, received: ReceivedCommand, command: DrCi
) -> None:
    refusal = why_no_status(context.pull, context.config)
    if refusal or not context.pull.is_open:
        return context.perform(Answer(received, refusal or messages.NOT_OPEN))
    reopen_triage(context)
    _post(context)
    notice = context.conversation.notice(STATUS_NOTICE)
    assert notice
    context.perform(Answer(received, messages.refreshed(notice.comment.url)))
