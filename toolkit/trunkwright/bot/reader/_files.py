"""The files of a branch that a decision or a label needs, each read once in a pass."""

import functools
from collections.abc import Callable, Sequence

from trunkwright import _paths
from trunkwright.forge import (
    GitHub,
    Repository,
    Workspace,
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
    def __init__(
        self, github: GitHub, facts: Repository, git: Callable[[], Workspace]
    ) -> None:
        self._github, self._facts, self._git = github, facts, git
        self._contents: dict[tuple[str, str], bytes | None] = {}
        self.workflows = functools.cache(self._workflows)
        self.code_owners = functools.cache(self._code_owners)

    def read(self, branch: str, paths: Sequence[str]) -> list[bytes | None]:
        keys = [(branch, path) for path in paths]
        wanted = [key for key in keys if key not in self._contents]
        contents = read_files(self._github, branch, [path for _, path in wanted])
        self._contents.update(zip(wanted, contents, strict=True))
        return [self._contents[key] for key in keys]

    def _workflows(self, branch: str) -> tuple[Workflow, ...]:
        names = self._facts.workflows
        if branch != self._facts.default_branch:
            names = lookup_api.workflow_files(self._github, branch)
        files = [name for name in names if name not in _paths.OWN_WORKFLOWS]
        contents = self.read(branch, [f"{_paths.WORKFLOWS}/{file}" for file in files])
        return tuple(
            read_workflow(file, content or b"")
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
