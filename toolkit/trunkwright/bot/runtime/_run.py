"""`trunkwright run`: one pass over the repository, and a second if anything failed."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import datetime, timedelta

from trunkwright._errors import UsageError
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import LineUnreadable
from trunkwright.bot.reader import Budget, LiveRepository, Priority
from trunkwright.bot.runtime._failures import cause_of
from trunkwright.bot.runtime._pass import Pass
from trunkwright.bot.runtime._survey import survey
from trunkwright.bot.state import IDLE_LABEL, PENDING_LABEL
from trunkwright.bot.text import log, log_error
from trunkwright.forge import (
    Event,
    GitHub,
    Overview,
    Quota,
    RateLimited,
    client,
    connect,
    read_event,
)

_LEFT_UNDONE = {
    Priority.LANDING: "GitHub's rate limit stopped this run. Nothing is lost, and the bot",
    Priority.ANSWER: "The quota is kept for merges. Other commands are not lost, and they",
    Priority.OUTSIDER: "Some commands from people without write access were left. They",
    Priority.COSMETIC: "The quota is low. Status comments, reminders and automatic labels",
}
_UNITS = {"core": "REST requests", "graphql": "GraphQL points"}
RETRY_PAUSE_SECONDS = 1.0
# A longer `retry-after` is waited out by a job that does not hold the bot's lock.
_LONGEST_WAIT_SECONDS = 120
_MOST_WAITS = 3
# Minutes until each further try after a failure. They end, or a lasting one would loop.
_RETRY_MINUTES = (2, 4, 8, 16, 32, 60)


def append_to_job_file(environ: Mapping[str, str], variable: str, text: str) -> None:
    """Append to the file that Actions names in that variable, if there is one."""
    if path := environ.get(variable):
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{text}\n")


def _clock(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def describe_quota(quota: Quota) -> str:
    """Return a sentence on how much of a quota is left."""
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


def _one_pass(
    github: GitHub, budget: Budget, event: Event, is_last_try: bool
) -> tuple[list[str], list[str]]:
    """Go through the repository once.

    Return the failures, and the problems in the settings.
    """
    try:
        overview = Overview(github, PENDING_LABEL, IDLE_LABEL, event.branch)
        repository = LiveRepository(
            github, overview.repository, FEATURES, is_last_try, budget
        )
        with closing(repository):
            survey(repository, overview, event)
            (work := Pass(repository, overview)).go(event)
            problems = [str(problem) for problem in repository.policy.problems]
            if repository.stored.is_line_unreadable:
                problems.append(LineUnreadable().text(repository.config))
            return work.failures, problems
    except (RateLimited, UsageError):
        raise
    except Exception as error:
        return [cause_of(error)], []


def _work(github: GitHub, budget: Budget, event: Event) -> list[str]:
    failures, problems = _one_pass(github, budget, event, is_last_try=False)
    if failures:
        # A write that failed may have taken effect, so start over from a new read,
        # one thread at a time in case one of them is the cause.
        log("something failed; reading everything again")
        client.pause(RETRY_PAUSE_SECONDS)
        budget.renew_allowance()
        failures, problems = _one_pass(github, budget, event, is_last_try=True)
    if (failures or budget.wants_retry) and event.retries < len(_RETRY_MINUTES):
        budget.wake(github.now + timedelta(minutes=_RETRY_MINUTES[event.retries]))
        budget.retries = event.retries + 1
    return [*problems, *failures]


def _work_within_limits(github: GitHub, budget: Budget, event: Event) -> list[str]:
    waits = 0
    while True:
        try:
            return _work(github, budget, event)
        except RateLimited as limit:
            seconds, waits = limit.retry_after, waits + 1
            if (
                seconds is None
                or seconds > _LONGEST_WAIT_SECONDS
                or waits > _MOST_WAITS
            ):
                budget.stop_until(limit.until)
                return [f"{limit}; nothing is lost, and the bot goes on then"]
            log(f"GitHub asks for a pause of {seconds} seconds")
            client.pause(seconds)


def run(environ: Mapping[str, str]) -> int:
    """Run the bot for one event, and return the exit status."""
    event = read_event(environ)
    with closing(connect(environ)) as github:
        budget = Budget(github)
        errors = _work_within_limits(github, budget, event)
        for text in errors:
            log_error(github.access.without_secrets(text))
        write_job_output(environ, github, budget)
    return 1 if errors else 0
