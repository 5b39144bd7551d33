"""Reads files from the repository's branches, and finds when the bot's own were added."""

import functools
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import tee

from trunkwright import _paths
from trunkwright.forge import (
    GitHub,
    Push,
    Repository,
    Workspace,
    has_files,
    is_withheld,
    lookup_api,
    read_files,
)
from trunkwright.settings import (
    LOCATIONS,
    CodeOwners,
    Workflow,
    read_code_owners,
    read_workflow,
)


class BranchFiles:
    """The `FileReader` that asks GitHub."""

    def __init__(
        self, github: GitHub, facts: Repository, git: Callable[[], Workspace]
    ) -> None:
        self._github, self._facts, self._git = github, facts, git
        self._contents: dict[tuple[str, str], bytes | None] = {}
        self.workflows_at = functools.cache(self._workflows)
        # Most commits have the same workflows, and YAML is slow to read.
        self._parse = functools.cache(read_workflow)
        self.has_files = functools.partial(has_files, github)
        self.code_owners = functools.cache(self._code_owners)

    def read(self, branch: str, paths: Sequence[str]) -> list[bytes | None]:
        return self._read(f"refs/heads/{branch}", paths)

    def _read(self, revision: str, paths: Sequence[str]) -> list[bytes | None]:
        keys = [(revision, path) for path in paths]
        wanted = [key for key in keys if key not in self._contents]
        contents = read_files(self._github, revision, [path for _, path in wanted])
        self._contents.update(zip(wanted, contents, strict=True))
        return [self._contents[key] for key in keys]

    def workflows_on(self, branch: str) -> tuple[Workflow, ...]:
        return self.workflows_at(f"refs/heads/{branch}")

    def _workflows(self, revision: str) -> tuple[Workflow, ...]:
        names = self._facts.workflows
        if revision != f"refs/heads/{self._facts.default_branch}":
            names = lookup_api.workflow_files(self._github, revision)
        files = [name for name in names if name not in _paths.OWN_WORKFLOWS]
        contents = self._read(
            revision, [f"{_paths.WORKFLOWS}/{file}" for file in files]
        )
        return tuple(
            self._parse(file, content or b"")
            for file, content in zip(files, contents, strict=True)
        )

    def _code_owners(self, branch: str) -> CodeOwners | None:
        contents = self.read(branch, LOCATIONS)
        # The API gives less of a file than GitHub itself reads of this one.
        if any(map(is_withheld, contents)):
            git = self._git()
            if tip := git.branch_tips(branch).get(branch):
                contents = [git.file(tip, path) for path in LOCATIONS]
        return read_code_owners(contents)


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
        """Note that the bot had replied by then, which saves asking when it was adopted."""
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
