"""Keeps one status comment on each pull request, and edits it when there is news.

News is found by digests, as cheaply as can be. That one more check has passed, while
others still run, is no news.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from trunkwright import _paths
from trunkwright._release_labels import is_breaking_label, place_of
from trunkwright.bot.commands import Command, ReceivedCommand, Syntax
from trunkwright.bot.context import (
    LATELY,
    Answer,
    CommandHandler,
    Feature,
    PostNotice,
    Reply,
    RepositoryReader,
    Stage,
    Step,
    SummaryContext,
    ThreadContext,
    WithdrawNotice,
)
from trunkwright.bot.features.status import _messages as messages
from trunkwright.bot.features.status._suggestions import suggest_fixes
from trunkwright.bot.merging import (
    Cause,
    awaited_runs,
    checks_of,
    diagnoses,
    digest_with,
    explain_merge,
    failed_jobs,
    has_reported,
    is_optional,
    is_triage_settled,
    jobs_to_keep,
    mentioned_flows,
    read_failure_logs,
    reopen_triage,
    standing_of,
    status_of,
    unseen_checks,
    unsigned,
    unstarted,
    waiting_with_flags,
    wanted_flows,
    was_started,
)
from trunkwright.bot.state import (
    COMMAND_LIFETIME,
    MAX_COMMENT,
    Conversation,
    Marker,
    digest_of,
)
from trunkwright.forge import Check, Outcome, PullSummary
from trunkwright.settings import (
    LABEL_RULES,
    STATUS_COMMENT,
    TRIAGE_LABELS,
    Config,
)

_STATUS_NOTICE = "status"


@dataclass(frozen=True)
class Status(Command):
    pass


_SYNTAX = Syntax("status", Status, "Refresh the status comment.", aliases=("drci",))


def _why_no_status(pull: PullSummary, config: Config) -> str | None:
    if (settings := STATUS_COMMENT.of(config)) is None:
        return messages.TURNED_OFF
    label = settings.opt_out_label
    return messages.opted_out(label) if label and pull.has_label(label) else None


def _news_in_summary(
    pull: PullSummary, conversation: Conversation, repository: RepositoryReader
) -> str | None:
    """Return a digest of the news that a summary can show.

    While it holds, no snapshot is read.
    """
    if not pull.is_open:
        return None
    policy, watch = repository.policy, repository.stored.watch
    config, progress = policy.config, pull.progress
    is_running = bool(awaited_runs(pull, policy))
    return digest_with(
        pull,
        policy,
        is_running,
        is_running or (bool(progress.names), not unseen_checks(pull, policy)),
        [
            (f, was_started(f, pull, conversation))
            for f in mentioned_flows(pull, config)
        ],
        progress.is_running,
        sorted(filter(config.is_hold, pull.labels)),
        config.require_release_labels and place_of(pull.labels).missing,
        config.require_breaking_label and any(map(is_breaking_label, pull.labels)),
        [
            rule.name
            for rule in LABEL_RULES.of(config)
            if rule.cc and pull.has_label(rule.name)
        ],
        any(rule.title for rule in LABEL_RULES.of(config)) and pull.title,
        bool(progress.setbacks) and [(watch.issue, b.commit) for b in watch.breakages],
    )


def _news_in_snapshot(context: ThreadContext) -> str:
    """Return a digest of the rest of the news. While it holds too, nothing is looked up."""
    pull, policy = context.pull, context.repository.policy
    config, waiting = policy.config, waiting_with_flags(context)
    checks = checks_of(pull, config)
    named = (*(rule.checks or () for rule in policy.rules), config.unforceable_checks)
    pending = [check for check in checks if check.outcome is Outcome.PENDING]
    is_running = not all(is_optional(check, policy) for check in pending)
    return digest_of(
        bool(pull.has_conflict),
        pull.freezes,
        pull.reviews,
        wanted_flows(pull, config),
        [check for check in checks if check.outcome in (Outcome.FAILED, Outcome.HELD)],
        is_running or [all(has_reported(n, checks) for n in names) for names in named],
        is_running or [status_of(pull, flow.name) for flow in config.ciflow],
        config.cla and unsigned(pull, config.cla),
        list(diagnoses(context, trusting=True).values()),
        waiting and waiting.intent.command,
        standing_of(context.repository.stored.queue, pull.number),
    )


def _is_status_out_of_date(context: SummaryContext) -> bool | None:
    repository, pull = context.repository, context.pull
    if _why_no_status(pull, repository.config) or repository.config_problems:
        return None
    if notice := context.conversation.notice(_STATUS_NOTICE):
        seen = _news_in_summary(pull, context.conversation, repository)
        if notice.marker.seen != seen:
            return context.age <= COMMAND_LIFETIME
        return False if pull.is_open else None
    if pull.is_open and not context.summary.missing_until:
        return context.age <= (COMMAND_LIFETIME if context.is_sweep else LATELY)
    return None


def _post(context: ThreadContext) -> None:
    pull, config = context.pull, context.config
    read_failure_logs(context)
    suggest_fixes(context)
    waiting = waiting_with_flags(context)
    explanation = explain_merge(context, waiting)
    # With no check at all, the decision turns on how long CI has had to start.
    is_settled = is_triage_settled(context) and pull.checks
    state = _news_in_snapshot(context) if is_settled else None
    marker = Marker(
        notice=_STATUS_NOTICE,
        state=state,
        failed_jobs=jobs_to_keep(context),
        seen=_news_in_summary(pull, context.conversation, context.repository),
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
        messages.FailureList(
            diagnoses(context),
            failed_jobs(context),
            context.repository.stored.flakes.known(context.now),
            has_lintrunner=_paths.LINT_WORKFLOW in context.repository.workflows,
            watch=context.repository.stored.watch,
        ),
        context.repository.policy,
        room=MAX_COMMENT - len(marker.render()) - 1,
    )
    context.perform(PostNotice(text, marker))


def _keep_logs_of_a_wait(context: ThreadContext) -> None:
    """Store the failures that were read where there is no status comment to hold them.

    Each wake-up would otherwise read the logs again.
    """
    known = context.conversation.failed_jobs
    jobs = tuple(job for job in jobs_to_keep(context) if known.get(job.job) != job)
    causes = diagnoses(context, trusting=True)
    names = [check.name for check, d in causes.items() if d.cause is not Cause.NEW]
    if jobs and names and context.conversation.waiting:
        context.perform(Reply(messages.still_waiting(names), Marker(failed_jobs=jobs)))


def _update_status(context: ThreadContext) -> None:
    pull = context.pull
    config = context.config
    old = context.conversation.notice(_STATUS_NOTICE)
    if _why_no_status(pull, config):
        if STATUS_COMMENT.of(config):
            context.perform(WithdrawNotice(_STATUS_NOTICE))
        _keep_logs_of_a_wait(context)
    elif not pull.is_open:
        if old:
            text = messages.closed(pull, pull.landing.commit if pull.landing else None)
            context.perform(PostNotice(text, Marker(notice=_STATUS_NOTICE)))
    elif not (
        old
        and context.conversation.is_intact(old)
        and old.marker.seen
        == _news_in_summary(pull, context.conversation, context.repository)
        and old.marker.state == _news_in_snapshot(context)
    ):
        _post(context)


def _handle_status(
    context: ThreadContext, received: ReceivedCommand, command: Status
) -> None:
    refusal = _why_no_status(context.pull, context.config)
    if refusal or not context.pull.is_open:
        return context.perform(Answer(received, refusal or messages.NOT_OPEN))
    reopen_triage(context)
    _post(context)
    notice = context.conversation.notice(_STATUS_NOTICE)
    assert notice
    context.perform(Answer(received, messages.refreshed(notice.comment.url)))


def _known_labels(config: Config) -> Iterator[str]:
    settings = STATUS_COMMENT.of(config)
    if settings and settings.opt_out_label:
        yield settings.opt_out_label
    yield from TRIAGE_LABELS if config.triage else ()


STATUS = Feature(
    commands=(CommandHandler(_SYNTAX, _handle_status, is_independent=True),),
    # With the comment off, it still records the logs that a waiting merge has read.
    steps=(Step(Stage.COSMETIC, _update_status, runs_when_idle=True),),
    settings=(STATUS_COMMENT,),
    labels=_known_labels,
    informs=lambda config: STATUS_COMMENT.of(config) is not None,
    is_out_of_date=_is_status_out_of_date,
)
