"""`trunkwright run`: finds the threads that need attention, and reconciles each."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing

from trunkwright.bot import _stable
from trunkwright.bot._attention import numbers_to_visit, reach_of
from trunkwright.bot._bot import BATCH, PENDING_LABEL, Bot
from trunkwright.bot._environment import Event, connect, read_event
from trunkwright.bot._log import log, log_error
from trunkwright.bot._reconcile import reconcile
from trunkwright.bot._visit import Visit
from trunkwright.forge._client import ForgeError
from trunkwright.forge._github import GitHub
from trunkwright.forge._overview import read_overview

RETRY_PAUSE_SECONDS = 1.0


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


def _advance_stable_branch(bot: Bot) -> Iterator[str]:
    try:
        _stable.advance(bot)
    except ForgeError as error:
        yield f"{bot.config.stable_branch} did not move: {error}"


def _one_pass(
    github: GitHub, event: Event, is_last_try: bool
) -> tuple[list[str], list[str]]:
    """The failures, and the problems in the settings."""
    try:
        overview = read_overview(github, PENDING_LABEL, reach_of(event), event.branch)
    except ForgeError as error:
        return [str(error)], []
    with closing(Bot(github, overview.repository, is_last_try)) as bot:
        numbers = numbers_to_visit(bot, overview, event)
        failures = list(_visit_all(bot, numbers, 1 if is_last_try else BATCH))
        failures += _visit_all(bot, list(bot.follow_ups), BATCH)
        if event.is_sweep:
            failures += _advance_stable_branch(bot)
        log(f"looked at {len(numbers)} issues and pull requests")
        return failures, [str(problem) for problem in bot.policy.problems]


def run(environ: Mapping[str, str]) -> int:
    event = read_event(environ)
    with closing(connect(environ)) as github:
        failures, problems = _one_pass(github, event, is_last_try=False)
        if failures:
            # A write that failed may have taken effect, so start over from a new read,
            # one thread at a time in case one of them is the cause.
            log("something failed; reading everything again")
            time.sleep(RETRY_PAUSE_SECONDS)
            failures, problems = _one_pass(github, event, is_last_try=True)
        for text in (*problems, *failures):
            log_error(text, github.access.token)
    return 1 if failures or problems else 0
