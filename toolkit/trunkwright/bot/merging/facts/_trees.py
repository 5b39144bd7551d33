"""What git says that a merge would give: its tree, its settings and its API breaks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from trunkwright import _paths
from trunkwright._errors import UsageError
from trunkwright.api.analysis import is_read, python_blobs
from trunkwright.api.checks import broken_names
from trunkwright.bot.context import RepositoryReader, ThreadContext
from trunkwright.bot.merging.rules import ApiBreaks
from trunkwright.forge import Conflict, Workspace
from trunkwright.settings import (
    LOCATIONS,
    Document,
    Problem,
    Workflow,
    read_code_owners,
    read_rules,
    read_workflow,
)

_BOT_WORKFLOW = f"{_paths.WORKFLOWS}/{_paths.BOT_WORKFLOW}"
# Any action but GitHub's own, which only check the repository out or set it up.
_ACTION = re.compile(
    rb"""^[^#\n]*\buses: *["']?(?!actions/)([^\s"',}]+)""", re.MULTILINE
)
# Where `init` stores the bot, and where Trunkwright's own repository has it.
_OWN_CODE = (".github/actions/trunkwright/", "toolkit/trunkwright/")


def merged_tree(git: Workspace, onto: str, head: str) -> str | None:
    tree = git.merge(onto, head) if git.fetch(onto, head) else None
    return tree if isinstance(tree, str) else None


def is_same_patch(git: Workspace, old: str, new: str, base: str) -> bool:
    """Return whether `new` is a pure rebase of `old` along the branch."""
    tip = git.branch_tips(base).get(base)
    return (
        tip is not None
        and all(map(git.fetch, (old, new)))
        and git.same_patch(old, new, tip)
    )


def workflows_in(
    git: Workspace, tree: str, paths: Iterable[str]
) -> tuple[Workflow, ...]:
    files = {
        path.removeprefix(f"{_paths.WORKFLOWS}/"): git.file(tree, path)
        for path in paths
    }
    return tuple(read_workflow(file, text) for file, text in files.items() if text)


def _upgrades_the_bot(git: Workspace, before: str, after: str) -> bool:
    old, new = (
        set(_ACTION.findall(git.file(tree, _BOT_WORKFLOW) or b""))
        for tree in (before, after)
    )
    paths = git.changed_paths(before, after)
    return bool(new - old) or any(path.startswith(_OWN_CODE) for path in paths)


def settings_problems(
    repository: RepositoryReader, before: str, after: str
) -> tuple[str, ...]:
    git = repository.branches.git()
    files = {path: git.file(after, path) for path in (_paths.CONFIG, _paths.RULES)}
    config, problems = repository.read_config(files[_paths.CONFIG])
    problems = [*problems, *read_rules(files[_paths.RULES])[1]]
    if problems and _upgrades_the_bot(git, before, after):
        # A later release may know more keys, but none reads what is not YAML.
        problems = [
            p
            for path, text in files.items()
            for p in Document(path, text or b"").problems
        ]
    if config.code_owners or repository.config.code_owners:
        owners = read_code_owners(git.file(after, path) for path in LOCATIONS)
        problems += (
            [Problem(owners.path, 1, owners.fault)] if owners and owners.fault else []
        )
    return tuple(map(str, problems))


@dataclass
class _Comparisons:
    # By the head and the base.
    found: dict[tuple[str, str], ApiBreaks] = field(default_factory=dict)


def _compare(workspace: Workspace, base: str, head: str) -> ApiBreaks:
    tip = workspace.branch_tips(base).get(base)
    if tip is None or not workspace.fetch(head):
        return ApiBreaks(fault="its commits could not be fetched")
    before, after = workspace.tree(tip), workspace.merge(tip, head)
    if isinstance(after, Conflict):
        return ApiBreaks(fault=f"it conflicts with {base}")
    if not any(map(is_read, workspace.changed_paths(before, after))):
        return ApiBreaks()
    try:
        for tree in (before, after):
            workspace.fetch_files(tree, python_blobs(workspace.git.run, tree).values())
        return ApiBreaks(tuple(broken_names(workspace.git.run, before, after)))
    except (UsageError, OSError) as error:
        return ApiBreaks(fault=str(error))


def api_breaks(context: ThreadContext) -> ApiBreaks:
    pull = context.pull
    if not (pull.renamed_paths or any(map(is_read, pull.paths))):
        return ApiBreaks()
    found, key = context.cache(_Comparisons).found, (pull.head, pull.base)
    if key not in found:
        found[key] = _compare(context.repository.branches.git(), pull.base, pull.head)
    return found[key]
