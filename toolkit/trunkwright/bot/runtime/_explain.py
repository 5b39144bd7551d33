"""`trunkwright explain` and `trunkwright queue`, which print and change nothing."""

import json
import re
from collections.abc import Mapping
from contextlib import closing

from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.bot.executor import RepositoryExecutor
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import explain_merge, whole_queue
from trunkwright.bot.reader import LiveRepository
from trunkwright.bot.runtime._contexts import LiveThread
from trunkwright.bot.state import IDLE_LABEL, PENDING_LABEL
from trunkwright.forge import (
    Overview,
    PullRequest,
    connect,
    read_repository,
    repository_at,
    repository_here,
)


def _locate(environ: Mapping[str, str], text: str) -> tuple[str | None, int]:
    """Return the repository, unless GITHUB_REPOSITORY is to name it, and the number."""
    if match := re.fullmatch("#?([0-9]{1,9})", text):
        return repository_here(environ), int(match[1])
    if match := re.match(r"https?://.*/pull/([0-9]{1,9})\b", text):
        return repository_at(text, environ), int(match[1])
    raise UsageError(f"{text!r} is not a pull request's number or URL")


def explain(
    environ: Mapping[str, str], pull_request: str, as_json: bool = False
) -> int:
    """Run `trunkwright explain`, and return its exit status."""
    name, number = _locate(environ, pull_request)
    with closing(connect(environ, name)) as github:
        overview = Overview(github, PENDING_LABEL, IDLE_LABEL)
        with closing(
            LiveRepository(github, overview.repository, FEATURES)
        ) as repository:
            repository.summaries = overview.summaries
            threads = repository.threads([number])
            if not (threads and isinstance(threads[0], PullRequest)):
                raise TrunkwrightError(
                    f"{repository.name} has no pull request #{number}"
                )
            executor = RepositoryExecutor(repository)
            context = LiveThread(executor, threads[0], repository.changes)
            explanation = explain_merge(context, context.conversation.waiting)
    if as_json:
        print(json.dumps(explanation.as_json(repository.config), indent=2))
    else:
        print(explanation.text(repository.config))
    return 0


def show_queue(environ: Mapping[str, str]) -> int:
    """Run `trunkwright queue`, and return its exit status."""
    with closing(connect(environ, repository_here(environ))) as github:
        repository = LiveRepository(github, read_repository(github), FEATURES)
        print(whole_queue(repository))
    return int(repository.stored.is_line_unreadable)
