"""Runs again what had failed when the command was written, so that no crash repeats it."""

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.context import (
    Answer,
    Reply,
    RerunFailedJobs,
    RerunFlow,
    ThreadContext,
)
from trunkwright.bot.features.rerun import _messages as messages
from trunkwright.bot.features.rerun._commands import Rerun
from trunkwright.bot.features.rerun._settings import RERUN_LIMIT
from trunkwright.bot.merging import (
    failures_seen,
    may_run,
    not_open,
    unseen_fault,
    was_started,
)
from trunkwright.bot.state import Marker
from trunkwright.bot.text import bullets, flow_held
from trunkwright.forge import Check, Outcome, Rejected, same_login


def _rerun_workflow(
    context: ThreadContext,
    received: ReceivedCommand,
    check: Check,
    run: int,
    attempt: int,
) -> str:
    name, limit = str(check.workflow), RERUN_LIMIT.of(context.config)
    # Anyone can open a pull request whose head is a commit that a release ran on.
    is_the_pulls = (check.event or "").startswith("pull_request")
    if not (is_the_pulls or context.can_write(received.requester)):
        return messages.not_the_authors_run(name)
    if any(c.run == run and c.outcome is Outcome.PENDING for c in context.pull.checks):
        return messages.still_running(name)
    if attempt > limit:
        return messages.rerun_limit(name, limit)
    context.perform(RerunFailedJobs(run))
    return messages.rerunning(name)


def _rerun_flow(
    context: ThreadContext,
    received: ReceivedCommand,
    check: Check,
    completed_actions: list[str],
) -> str:
    config, pull = context.config, context.pull
    flow, limit = config.flow(check.name), RERUN_LIMIT.of(config)
    if not (flow and was_started(flow, pull, context.conversation)):
        return messages.cannot_rerun(check.name)
    if not (context.can_write(received.requester) or may_run(context, flow)):
        return flow_held(flow.name, pull.head, config)
    kind = f"rerun {flow.name} {pull.head} "
    if (
        sum(
            action.startswith(kind) for action in context.conversation.completed_actions
        )
        >= limit
    ):
        return messages.rerun_limit(flow.name, limit)
    context.perform(RerunFlow(flow.workflow, check.finished_at))
    completed_actions.append(kind + received.key)
    return messages.rerunning(flow.name)


def handle_rerun(
    context: ThreadContext, received: ReceivedCommand, command: Rerun
) -> None:
    pull = context.pull
    if not (
        same_login(received.requester, pull.author)
        or context.can_write(received.requester)
    ):
        return context.perform(Answer(received, messages.MAY_NOT_RERUN))
    if not pull.is_open:
        return context.perform(Answer(received, not_open(pull).text(context.config)))
    if fault := unseen_fault(context, received):
        return context.perform(Answer(received, messages.not_rerun(fault)))
    runs = context.repository.workflow_runs(pull.head)
    attempts = {number: run.attempt for number, run in runs.items()}
    lines: list[str] = []
    completed_actions: list[str] = []
    failed = failures_seen(pull, received.comment.created_at)
    for check in {c.run or c.name: c for c in failed}.values():
        try:
            if check.run:
                attempt = attempts.get(check.run, 1)
                lines.append(
                    _rerun_workflow(context, received, check, check.run, attempt)
                )
            else:
                lines.append(_rerun_flow(context, received, check, completed_actions))
        except Rejected as error:
            lines.append(
                messages.rerun_refused(check.workflow or check.name, error.reason)
            )
    again = (
        c.workflow
        for c in pull.checks
        if attempts.get(c.run or 0, 1) > 1 and c.outcome is Outcome.PENDING
    )
    lines = lines or [messages.rerunning(name) for name in dict.fromkeys(again) if name]
    marker = Marker(answers=(received.key,), completed_actions=tuple(completed_actions))
    context.perform(Reply(bullets(lines) or messages.NOTHING_FAILED, marker))
