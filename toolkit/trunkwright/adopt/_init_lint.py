"""What `init` does for lint beside its templates: the baseline, and the pre-commit hook."""

from dataclasses import replace

import yaml

from trunkwright.adopt._generated import Project
from trunkwright.adopt._lint_tools import PRE_COMMIT
from trunkwright.adopt._revisions import unrevised
from trunkwright.api import STATIC_RULES
from trunkwright.api.analysis import Projects, WorkTree, select
from trunkwright.api.checks import Baseline, check
from trunkwright.settings import child, compose

_HOOK = """\
- repo: local
  hooks:
    - id: trunkwright-api
      name: trunkwright api
      entry: trunkwright api --fix
      language: system
      types_or: [python, pyi]
      require_serial: true
"""


def record_baselines(here: Project) -> None:
    """Accept today's API findings, so that the first lint passes.

    An existing baseline stays.
    """
    root = here.root.resolve()
    files = WorkTree()
    paths = Projects(files, root).of(root).paths
    named = [(root / path).resolve() for path in paths] or [root]
    for layout, modules in select(files, named, root).items():
        baseline = Baseline(project := layout.project, named, STATIC_RULES)
        if not baseline.path.exists() and (
            findings := baseline.new(check(layout, modules, True).findings(modules))
        ):
            count, path = baseline.record(findings), project.relative(baseline.path)
            where = (
                (project.root.relative_to(root) / path)
                if project.root.is_relative_to(root)
                else path
            )
            print(
                f"wrote  {where}: its {count} findings pass until you remove them from it"
            )


def _with_hook(text: str) -> str | None:
    """Return the pre-commit config with our hook first, so that a formatter sees what it wrote."""
    if not text.strip():
        return f"repos:\n{_indented(2)}"
    repositories = child(compose(text), "repos")
    if not isinstance(repositories, yaml.SequenceNode) or repositories.flow_style:
        return None
    first = text.rindex("-", 0, repositories.value[0].start_mark.index)
    start = text.rfind("\n", 0, first) + 1
    return text[:start] + _indented(first - start) + text[start:]


def _indented(width: int) -> str:
    return "".join(" " * width + line for line in _HOOK.splitlines(keepends=True))


def add_pre_commit_hook() -> int:
    """Add the API check to `.pre-commit-config.yaml`, and return the exit status."""
    project = Project.here()
    file = unrevised(project, PRE_COMMIT)
    if "trunkwright-api" in file.before:
        print(f"kept   {PRE_COMMIT}: it has the hook")
        return 0
    text = None if file.conflicts else _with_hook(file.before)
    if text is None or compose(text) is None:
        print(f"left   {PRE_COMMIT} as it is. Add this to its `repos`:\n{_HOOK}")
        return 1
    (project.root / PRE_COMMIT).write_bytes(replace(file, after=text).content)
    print(f"wrote  {PRE_COMMIT}")
    record_baselines(project)
    return 0
