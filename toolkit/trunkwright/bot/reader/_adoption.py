"""When the bot's files came to the default branch. It obeys no earlier command."""

import functools
from collections.abc import Iterator
from datetime import datetime
from itertools import tee

from trunkwright import _paths
from trunkwright.forge import GitHub, Push, Repository


class Adoption:
    def __init__(self, github: GitHub, facts: Repository) -> None:
        self._files = [_paths.CONFIG] if facts.config is not None else []
        if _paths.BOT_WORKFLOW in facts.workflows:
            self._files.append(f"{_paths.WORKFLOWS}/{_paths.BOT_WORKFLOW}")
        self._has_file = functools.cache(github.has_file)
        self._has_file_commit_before = functools.cache(github.has_file_commit_before)
        self._trunk_log = github.pushes(github.access.repository, facts.default_branch)
        self._first_reply_at: datetime | None = None

    def note_reply(self, at: datetime) -> None:
        """The bot was there by then, which saves asking."""
        self._first_reply_at = min(at, self._first_reply_at or at)

    def _trunk_pushes(self) -> Iterator[Push]:
        self._trunk_log, copy = tee(self._trunk_log)
        return copy

    def was_before(self, time: datetime) -> bool:
        if (self._first_reply_at and self._first_reply_at <= time) or not self._files:
            return True
        tip: str | None = None
        for push in self._trunk_pushes():
            if push.at <= time:
                if tip is None:
                    return True
                break
            tip = push.before
        # A renamed branch's log starts from nothing.
        if not (tip and tip.strip("0")):
            # With no log of pushes, the maintainers' own commit dates have to do.
            return all(self._has_file_commit_before(path, time) for path in self._files)
        return all(self._has_file(tip, path) for path in self._files)
