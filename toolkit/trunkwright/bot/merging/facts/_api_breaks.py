"""The public Python names that merging a pull request would break. Nothing is imported."""

from dataclasses import dataclass, field

from trunkwright._errors import UsageError
from trunkwright.api.analysis import is_read, python_blobs
from trunkwright.api.checks import broken_names
from trunkwright.bot.context import ThreadContext
from trunkwright.bot.merging.rules import ApiBreaks
from trunkwright.forge import Conflict, Workspace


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
        found[key] = _compare(context.repository.git(), pull.base, pull.head)
    return found[key]
