"""`trunkwright run`: finds the threads that need attention, and reconciles each."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import timedelta

from trunkwright.bot import _flows
from trunkwright.bot._bot import COMMAND_LIFETIME, PENDING_LABEL, Bot
from trunkwright.bot._environment import Event, connect, read_event
from trunkwright.bot._log import log, log_error
from trunkwright.bot._reconcile import reconcile
from trunkwright.bot._visit import Visit
from trunkwright.forge._client import ForgeError
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import Glimpse
from trunkwright.forge._overview import read_overview

# An event's run catches what dropped runs left behind; the sweep reads the whole day.
_EVENT_REACH = timedelta(hours=1)
_BATCH = 10
RETRY_PAUSE_SECONDS = 1.0


def _needs_visit(bot: Bot, glimpse: Glimpse, reach: timedelta) -> bool:
    ledger = bot.ledger(glimpse.comments)
    cover = glimpse.cover if bot.github.now - glimpse.updated_at <= reach else None
    return bool(
        (glimpse.missing_until and glimpse.missing_until >= bot.oldest_command)
        or any(ledger.unanswered(bot.oldest_command))
        or ledger.duplicates
        or ledger.waiting
        or (cover and _flows.unstarted(cover, ledger, bot.config))
    )


def _visit_all(bot: Bot, numbers: list[int], batch: int) -> Iterator[str]:
    """Yields the failures. One thread's does not hold up the others."""
    for start in range(0, len(numbers), batch):
        wanted, epoch = numbers[start : start + batch], bot.epoch
        try:
            threads = bot.threads(wanted)
        except ForgeError as error:
            yield f"#{wanted[0]}: {error}"
            continue
        for thread in threads:
            try:
                reconcile(Visit(bot, thread, epoch))
            except ForgeError as error:
                yield f"#{thread.number}: {error}"


def _one_pass(github: GitHub, event: Event, batch: int) -> tuple[list[str], list[str]]:
    """The failures, and the problems in the settings."""
    reach = COMMAND_LIFETIME if event.is_sweep else _EVENT_REACH
    try:
        overview = read_overview(github, PENDING_LABEL, reach)
    except ForgeError as error:
        return [str(error)], []
    with closing(Bot(github, overview.repository)) as bot:
        # Oldest first, which is the order that their commands came in.
        recent = [
            g.number for g in reversed(overview.recent) if _needs_visit(bot, g, reach)
        ]
        hinted = [event.number] if event.number else []
        numbers = list(dict.fromkeys([*overview.labelled, *recent, *hinted]))
        failures = list(_visit_all(bot, numbers, batch))
        log(f"looked at {len(numbers)} issues and pull requests")
        return failures, [str(problem) for problem in bot.policy.problems]


def run(environ: Mapping[str, str]) -> int:
    event = read_event(environ)
    with closing(connect(environ)) as github:
        failures, problems = _one_pass(github, event, _BATCH)
        if failures:
            # A write that failed may have taken effect, so start over from a new read,
            # one thread at a time in case one of them is the cause.
            log("something failed; reading everything again")
            time.sleep(RETRY_PAUSE_SECONDS)
            failures, problems = _one_pass(github, event, 1)
        for text in (*problems, *failures):
            log_error(text, github.access.token)
    return 1 if failures or problems else 0
