"""Fast-forwards the stable branch at the end of a run."""

from trunkwright.bot.context import FastForward, Feature, RunContext
from trunkwright.bot.merging import is_green_on_trunk
from trunkwright.bot.text import log
from trunkwright.forge import ForgeError
from trunkwright.settings import Setting, list_of

STABLE_CHECKS: Setting[tuple[str, ...]] = Setting(
    "stable_checks",
    list_of().described("The checks that move the stable branch to a commit."),
    (),
)
# Each costs a request. A trunk that is red for longer gets a newer green commit anyway.
_MOST_COMMITS = 50
_MOST_COMMITS_FOR_AN_EVENT = 5


def _advance(context: RunContext, branch: str) -> None:
    repository, event = context.repository, context.event
    exists, commits = repository.branches.trunk_since(branch)
    is_thorough = event.is_schedule or (event.is_sweep and context.has_spare_quota)
    most = _MOST_COMMITS if is_thorough else _MOST_COMMITS_FOR_AN_EVENT
    for commit in (c for i, c in enumerate(commits) if i < most or c == event.commit):
        if is_green_on_trunk(repository, commit, STABLE_CHECKS.of(repository.config)):
            context.perform(FastForward(branch, commit, exists))
            return log(f"{branch} is now at {commit}")


def _after_run(context: RunContext) -> None:
    repository, event = context.repository, context.event
    branch = repository.config.stable_branch
    if (
        not (branch and STABLE_CHECKS.of(repository.config))
        or repository.config_problems
    ):
        return
    # The end of a run that GITHUB_TOKEN started wakes nobody, so any report may be a cue.
    is_cue = bool(event.commit) and context.has_spare_quota
    is_on_trunk = event.branch == repository.default_branch
    if (event.is_sweep or is_on_trunk or is_cue) and context.claim_quota():
        try:
            _advance(context, branch)
        except ForgeError as error:
            raise ForgeError(f"{branch} did not move: {error}") from None


STABLE_BRANCH = Feature(settings=(STABLE_CHECKS,), after_run=_after_run)
