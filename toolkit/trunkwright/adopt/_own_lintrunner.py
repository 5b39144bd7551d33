"""Adds the API check to a `.lintrunner.toml` and a lint workflow that the project wrote."""

import json
import re
import textwrap
import tomllib
from collections.abc import Iterator
from dataclasses import replace

import yaml

from trunkwright import _git, _paths
from trunkwright.adopt import _actions
from trunkwright.adopt._generated import LINTRUNNER, Project
from trunkwright.adopt._lint_tools import LintTools, text_of
from trunkwright.adopt._revisions import unrevised
from trunkwright.settings import child, compose, entries, pairs, scalar

_AFTER_OTHERS = "--after-other-linters"
_ENTRY = """\
# Checks __all__. Of two patches to a file the last wins, so this one waits for the others.
[[linter]]
code = "PUBLIC_API"
is_formatter = true
include_patterns = ["**/*.py", "**/*.pyi"]
command = [
    {program}, "api", "--format=lintrunner",
    "{after}", {formatter}"--", "@{{{{PATHSFILE}}}}",
]
"""
_STEP = """\
- name: Install Trunkwright, for lintrunner's PUBLIC_API
  uses: {action}
  with:
    task: install
"""
_TASK = re.compile(
    r"(\b(make|just|tox|nox|hatch|spin)|\./[\w/.-]+) .*\b(lint|style|format)\b"
)
_NO_SCRIPTS = (
    "*.md",
    "*.rst",
    "*.txt",
    "*.lock",
    ".lintrunner*",
    ".github/workflows",
    _actions.LOCAL_FOLDER,
    _paths.SCHEMA,
)


def is_generated(config: str) -> bool:
    """Return whether `init` wrote this `.lintrunner.toml`, and did not only add to it."""
    return "trunkwright" in config and _AFTER_OTHERS not in config


def _starts_lintrunner(project: Project, text: str) -> bool:
    """Return whether this part of a workflow runs it, or a script or a task that may."""
    text = re.sub(r"(?m)(^|\s)#.*|^\W*name:.*", "", text)
    scripts = re.findall(r"\.?\w[\w/-]*\.(?:sh|py)\b", text)
    if "lintrunner" in text + text_of(project.root, *scripts):
        return True
    search = ("grep", "--quiet", "lintrunner", "--", *(f":!{p}" for p in _NO_SCRIPTS))
    return (
        bool(_TASK.search(text))
        and not _git.run(*search, folder=project.root).returncode
    )


def lint_workflows(project: Project) -> list[str]:
    """Return the paths of the project's own workflows that run lintrunner."""
    files = sorted((project.root / _paths.WORKFLOWS).glob("*.y*ml"))
    paths = (
        f"{_paths.WORKFLOWS}/{file.name}"
        for file in files
        if file.name not in (*_paths.OWN_WORKFLOWS, _paths.LINT_WORKFLOW)
    )
    return [
        path
        for path in paths
        for text in [unrevised(project, path).before]
        if any(_lint_jobs(project, text))
    ]


def _source(text: str, node: yaml.Node) -> str:
    return text[node.start_mark.index : node.end_mark.index]


def _lint_jobs(project: Project, text: str) -> Iterator[tuple[str, yaml.Node]]:
    for name, job in pairs(child(compose(text), "jobs")):
        parts = (child(job, key) for key in ("steps", "with"))
        if any(p and _starts_lintrunner(project, _source(text, p)) for p in parts):
            yield name, job


def _step_after_ours(project: Project, text: str, job: yaml.Node) -> yaml.Node | None:
    """Return the first step that needs lintrunner, once the repository is at the top."""
    steps, is_checked_out = child(job, "steps"), False
    for step in () if getattr(steps, "flow_style", True) else entries(steps):
        if scalar(child(step, "uses")).startswith("actions/checkout@"):
            is_checked_out |= not any(
                child(step, "with", key) for key in ("path", "sparse-checkout")
            )
        elif is_checked_out and _starts_lintrunner(project, _source(text, step)):
            return step
    return None


def _install_in(project: Project, path: str, action: str) -> None:
    file, step = unrevised(project, path), _STEP.format(action=action)
    text, starts = file.before, set()
    for name, job in _lint_jobs(project, text):
        if re.search(r"(?i)\binstall\b.*trunkwright", _source(text, job)):
            continue
        after = _step_after_ours(project, text, job)
        if after and (
            dash := re.search(r"(?m)^( *)-\s+\Z", text[: after.start_mark.index])
        ):
            # Above the comments that are about that step.
            above = re.search(r"(?m)(^ *#.*\n)*\Z", text[: dash.start()])
            starts.add((above.start() if above else dash.start(), dash[1]))
        else:
            print(
                f"note: in {path}, the job `{name}` runs lintrunner, which now needs"
                f" `trunkwright` on its PATH. Add this step after the checkout:\n{step}"
            )
    for start, indent in sorted(starts, reverse=True):
        text = text[:start] + textwrap.indent(step, indent) + text[start:]
    if starts:
        (project.root / path).write_bytes(replace(file, after=text).content)
        print(f"wrote  {path}: a step installs Trunkwright for lintrunner")


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def add_linter(project: Project, tools: LintTools, action: str) -> bool:
    """Return whether the check was added. `action` is as a workflow's `uses` gives it."""
    file = unrevised(project, LINTRUNNER)
    if "trunkwright" in text_of(project.root, LINTRUNNER):
        print(f"kept   {LINTRUNNER}: it already exists")
        return False
    workflows = lint_workflows(project)
    # The project's workflow may have a Python that is too old for us. Ours has no command.
    program = ["trunkwright"] if workflows else ["python3", "-P", "-m", "trunkwright"]
    entry = _ENTRY.format(
        program=json.dumps(program)[1:-1],
        after=_AFTER_OTHERS,
        formatter=tools.values["formatter_flag"],
    )
    text = f"{file.before.rstrip()}\n\n{entry}".lstrip("\n")
    if file.conflicts or not _is_toml(text):
        print(f"left   {LINTRUNNER} as it is. Add this linter to it:\n{entry}")
        return False
    (project.root / LINTRUNNER).write_bytes(replace(file, after=text).content)
    print(f"wrote  {LINTRUNNER}: the linter PUBLIC_API checks __all__")
    print("note: whoever runs lintrunner now needs Trunkwright, with its `lint` extra.")
    for path in workflows:
        _install_in(project, path, action)
    return True
