"""Whether the status comment has anything new to say, judged as cheaply as can be.

That one more check has passed, while others still run, is no news.
"""

from trunkwright._release_labels import is_breaking_label, place_of
from trunkwright.bot.context import LATELY, SummaryContext, ThreadContext
from trunkwright.bot.features.status import _messages as messages
from trunkwright.bot.merging import (
    awaited_runs,
    checks_of,
    diagnoses,
    has_reported,
    is_optional,
    mentioned_flows,
    standing_of,
    status_of,
    unseen_checks,
    unsigned,
    waiting_with_flags,
    wanted_flows,
    was_started,
)
from trunkwright.bot.state import COMMAND_LIFETIME, Conversation, digest_of
from trunkwright.forge import Outcome, PullSummary
from trunkwright.settings import LABEL_RULES, STATUS_COMMENT, Config, Policy

STATUS_NOTICE = "status"


def why_no_status(pull: PullSummary, config: Config) -> str | None:
    if (settings := STATUS_COMMENT.of(config)) is None:
        return messages.TURNED_OFF
    label = settings.opt_out_label
    return messages.opted_out(label) if label and pull.has_label(label) else None


def summary_digest(
    pull: PullSummary, conversation: Conversation, policy: Policy
) -> str | None:
    """A digest of the news that a summary can show. While it holds, no snapshot is read."""
    if not pull.is_open:
        return None
    config, progress = policy.config, pull.progress
    is_running = bool(awaited_runs(pull, policy))
    return digest_of(
        policy,
        pull.head,
        pull.base,
        pull.is_draft,
        pull.verdicts,
        progress.setbacks,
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
    )


def snapshot_digest(context: ThreadContext) -> str:
    """A digest of the rest of the news. While it holds too, nothing is looked up."""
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
        standing_of(context.repository.queue, pull.number),
    )


def is_status_out_of_date(context: SummaryContext) -> bool | None:
    repository, pull = context.repository, context.pull
    if why_no_status(pull, repository.config) or repository.config_problems:
        return None
    if notice := context.conversation.notice(STATUS_NOTICE):
        seen = summary_digest(pull, context.conversation, repository.policy)
        if notice.marker.seen != seen:
            return context.age <= COMMAND_LIFETIME
        return False if pull.is_open else None
    if pull.is_open and not context.summary.missing_until:
        return context.age <= (COMMAND_LIFETIME if context.is_sweep else LATELY)
    return None
