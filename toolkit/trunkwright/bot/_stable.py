"""Fast-forwards the stable branch to the newest commit of trunk that passed its checks."""

from collections.abc import Sequence

from trunkwright.bot._bot import Bot
from trunkwright.bot._log import log
from trunkwright.forge import _branches
from trunkwright.forge._model import Check, Outcome
from trunkwright.settings._config import Config

# Each costs a request. A trunk that is red for longer gets a newer green commit anyway.
_MOST_COMMITS = 50


def _is_green(checks: Sequence[Check], config: Config) -> bool:
    unstable = config.triage.unstable if config.triage else ()
    counted = [c for c in checks if not any(part in c.name for part in unstable)]
    groups = ([c for c in counted if part in c.name] for part in config.stable_checks)
    # What was skipped whole tested nothing.
    return all(
        all(c.passes for c in group) and any(c.outcome is Outcome.PASSED for c in group)
        for group in groups
    )


def advance(bot: Bot) -> None:
    config, branch = bot.config, bot.config.stable_branch
    if not (branch and config.stable_checks) or bot.config_problems:
        return
    exists, commits = _branches.trunk_since(bot.github, branch)
    for commit in commits[:_MOST_COMMITS]:
        if _is_green(bot.trunk_checks(commit), config):
            move = _branches.fast_forward if exists else _branches.create
            move(bot.github, branch, commit)
            return log(f"{branch} is now at {commit}")
