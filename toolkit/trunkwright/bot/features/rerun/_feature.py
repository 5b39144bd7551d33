"""Runs a pull request's failed jobs again.

Only what had failed when the command was written counts, so a command that is handled
twice after a crash starts no second re-run.
"""

from dataclasses import dataclass

from trunkwright.bot.commands import Command, ReceivedCommand, Syntax
from trunkwright.bot.context import (
    Answer,
    CommandHandler,
    Feature,
    Reply,
    RerunFailedJobs,
    RerunFlow,
    ThreadContext,
)
from trunkwright.bot.merging import (
    failures_seen,
    may_run,
    not_open,
    unseen_fault,
    was_started,
)
from trunkwright.bot.state import Marker
from trunkwright.bot.text import bullets, code, flow_held
from trunkwright.forge import Check, Outcome, Rejected, same_login
from trunkwright.settings import Setting, number

_RERUN_LIMIT = Setting(
    "rerun_limit",
    number(0, 50).described("How often `rerun` re-runs a workflow for one commit."),
    3,
)
_MAY_NOT_RERUN = "Only the author or a writer can ask for a re-run. Ask one of them."
_NOTHING_FAILED = "No job had failed when that was written, so I re-ran nothing."


@dataclass(frozen=True)
class Rerun(Command):
    pass


_RERUN_SYNTAX = Syntax(
    "rerun", Rerun, "Run the failed jobs again. For the author or a writer."
)


def _not_rerun(reason: str) -> str:
    return f"I re-ran nothing. {reason}"


def _rerunning(name: str) -> str:
    return f"The failed jobs of {code(name)} are running again."


def _still_running(name: str) -> str:
    return f"{code(name)} is still running. Ask again when it has ended."


def _rerun_limit(name: str, limit: int) -> str:
    return (
        f"{code(name)} has had the {limit} re-runs that a commit gets. Push a fix; a writer"
        " can still re-run it on GitHub."
    )


def _not_the_authors_run(name: str) -> str:
    return f"No pull request started {code(name)}, so only a writer can re-run it."


def _cannot_rerun(name: str) -> str:
    return (
        f"{code(name)} is not a job of GitHub Actions, so I cannot re-run it. Re-run it"
        " from its own page, or push a commit."
    )


def _rerun_refused(name: str, reason: str) -> str:
    return (
        f"GitHub would not re-run {code(name)}: {code(reason)}. Re-run it from its own"
        " page, or push a commit."
    )


def _rerun_workflow(
    context: ThreadContext,
    received: ReceivedCommand,
    check: Check,
    run: int,
    attempt: int,
) -> str:
    name, limit = str(check.workflow), _RERUN_LIMIT.of(context.config)
    # Anyone can open a pull request whose head is a commit that a release ran on.
    is_the_pulls = (check.event or "").startswith("pull_request")
    if not (is_the_pulls or context.can_write(received.requester)):
        return _not_the_authors_run(name)
    if any(c.run == run and c.outcome is Outcome.PENDING for c in context.pull.checks):
        return _still_running(name)
    if attempt > limit:
        return _rerun_limit(name, limit)
    context.perform(RerunFailedJobs(run))
    return _rerunning(name)


def _rerun_flow(
    context: ThreadContext,
    received: ReceivedCommand,
    check: Check,
    completed_actions: list[str],
) -> str:
    config, pull = context.config, context.pull
    flow, limit = config.flow(check.name), _RERUN_LIMIT.of(config)
    if not (flow and was_started(flow, pull, context.conversation)):
        return _cannot_rerun(check.name)
    if not (context.can_write(received.requester) or may_run(context, flow)):
        return flow_held(flow.name, pull.head, config)
    kind = f"rerun {flow.name} {pull.head} "
    if (
        sum(
            action.startswith(kind) for action in context.conversation.completed_actions
        )
        >= limit
    ):
        return _rerun_limit(flow.name, limit)
    context.perform(RerunFlow(flow.workflow, check.finished_at))
    completed_actions.append(kind + received.key)
    return _rerunning(flow.name)


def _handle_rerun(
    context: ThreadContext, received: ReceivedCommand, command: Rerun
) -> None:
    pull = context.pull
    if not (
        same_login(received.requester, pull.author)
        or context.can_write(received.requester)
    ):
        return context.perform(Answer(received, _MAY_NOT_RERUN))
    if not pull.is_open:
        return context.perform(Answer(received, not_open(pull).text(context.config)))
    if fault := unseen_fault(context, received):
        return context.perform(Answer(received, _not_rerun(fault)))
    runs = context.repository.ci.workflow_runs(pull.head)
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
            lines.append(_rerun_refused(check.workflow or check.name, error.reason))
    again = (
        c.workflow
        for c in pull.checks
        if attempts.get(c.run or 0, 1) > 1 and c.outcome is Outcome.PENDING
    )
    lines = lines or [_rerunning(name) for name in dict.fromkeys(again) if name]
    marker = Marker(answers=(received.key,), completed_actions=tuple(completed_actions))
    context.perform(Reply(bullets(lines) or _NOTHING_FAILED, marker))


RERUN = Feature(
    commands=(CommandHandler(_RERUN_SYNTAX, _handle_rerun),), settings=(_RERUN_LIMIT,)
)
