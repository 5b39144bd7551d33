"""What a run leaves for Actions: the job's summary, and when to be woken."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from trunkwright.bot.reader import Budget, Priority
from trunkwright.bot.text import log
from trunkwright.forge import GitHub, Quota

_LEFT_UNDONE = {
    Priority.LANDING: "GitHub's rate limit stopped this run. Nothing is lost, and the bot",
    Priority.ANSWER: "The quota is kept for merges. Other commands are not lost, and they",
    Priority.OUTSIDER: "Some commands from people without write access were left. They",
    Priority.COSMETIC: "The quota is low. Status comments, reminders and automatic labels",
}
_UNITS = {"core": "REST requests", "graphql": "GraphQL points"}


def append_to_job_file(environ: Mapping[str, str], variable: str, text: str) -> None:
    """To the file that Actions names in that variable, if there is one."""
    if path := environ.get(variable):
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{text}\n")


def _clock(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def describe_quota(quota: Quota) -> str:
    unit = _UNITS.get(quota.resource, "requests")
    left = f"{quota.remaining:,} of {quota.limit:,} {unit} are left"
    return f"{left} until {_clock(quota.resets_at)}."


def _delays(budget: Budget) -> Iterator[str]:
    for priority, opening in _LEFT_UNDONE.items():
        if until := budget.postponed.get(priority):
            yield f"{opening} can go on at {_clock(until)}."


def write_job_output(
    environ: Mapping[str, str], github: GitHub, budget: Budget
) -> None:
    delays = list(_delays(budget))
    for line in delays:
        log(line)
    quotas = map(describe_quota, github.quotas)
    reports = (f"## {heading}\n\n{text}" for heading, text in budget.reports.items())
    summary = "\n\n".join((*delays, *quotas, *reports))
    append_to_job_file(environ, "GITHUB_STEP_SUMMARY", summary)
    if budget.wake_at:
        append_to_job_file(
            environ, "GITHUB_OUTPUT", f"wake-at={int(budget.wake_at.timestamp())}"
        )
        append_to_job_file(environ, "GITHUB_OUTPUT", f"retries={budget.retries}")
