"""Finds a repository's CI workflows and what starts them."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from trunkwright import _paths
from trunkwright.settings._config import Config
from trunkwright.settings._document import Document, Problem

_PULL_EVENTS = ("pull_request", "pull_request_target")


def _fields(node: yaml.Node | None) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {key.value: value for key, value in pairs if isinstance(key.value, str)}


def _strings(node: yaml.Node | None) -> list[str]:
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [n.value for n in nodes if isinstance(n, yaml.ScalarNode) and n.value]


@dataclass(frozen=True)
class Workflow:
    file: str
    name: str
    run_name: str
    triggers: dict[str, dict[str, yaml.Node]]

    def can_check_pull_requests(self, config: Config) -> bool:
        is_flow = any(flow.workflow == self.file for flow in config.ciflow)
        return is_flow or any(e in self.triggers for e in (*_PULL_EVENTS, "push"))

    @property
    def followed(self) -> list[str]:
        """The name patterns of the workflows whose end starts this one."""
        return _strings(self.triggers.get("workflow_run", {}).get("workflows"))

    def takes(self, *given: str) -> bool:
        """Whether it can be dispatched with just these inputs."""
        dispatch = self.triggers.get("workflow_dispatch")
        inputs = _fields((dispatch or {}).get("inputs"))
        others = (_fields(spec) for name, spec in inputs.items() if name not in given)
        is_short = any(
            _strings(spec.get("required")) == ["true"] and "default" not in spec
            for spec in others
        )
        return dispatch is not None and inputs.keys() >= set(given) and not is_short

    @property
    def can_be_dispatched(self) -> bool:
        return self.takes()

    def always_runs_on(self, event: str, branch: str) -> bool:
        """Whether every such event on the branch starts it, whatever files changed."""
        filters = self.triggers.get(event)
        if filters is None or {"paths", "paths-ignore"} & filters.keys():
            return False
        types = _strings(filters.get("types"))
        if types and not {"opened", "synchronize"} <= set(types):
            return False
        if "branches" in filters:
            return _selects(_strings(filters["branches"]), branch)
        if "branches-ignore" in filters:
            return not _selects(_strings(filters["branches-ignore"]), branch)
        return not {"tags", "tags-ignore"} & filters.keys()


def _selects(patterns: list[str], name: str) -> bool:
    matching = [p for p in patterns if fnmatchcase(name, p.removeprefix("!"))]
    return bool(matching) and not matching[-1].startswith("!")


def name_pattern(name: str) -> str:
    """`workflow_run` reads names as patterns, and fails to start on a bare `C++`."""
    return re.sub(r"([\\*?+\[\]!])", r"\\\1", name)


def find_workflows(root: Path) -> tuple[list[Workflow], list[Problem]]:
    workflows, problems = [], []
    for file in sorted((root / _paths.WORKFLOWS).glob("*")):
        if file.suffix not in (".yml", ".yaml") or not file.is_file():
            continue
        path = f"{_paths.WORKFLOWS}/{file.name}"
        document = Document(path, file.read_bytes(), max_bytes=4 * 2**20)
        problems += document.problems
        top = _fields(document.root)
        triggers = {event: _fields(v) for event, v in _fields(top.get("on")).items()}
        triggers |= {event: {} for event in _strings(top.get("on"))}
        # GitHub names a nameless workflow by its path.
        name = next(iter(_strings(top.get("name"))), path)
        run_name = "".join(_strings(top.get("run-name")))
        workflows.append(Workflow(file.name, name, run_name, triggers))
    return workflows, problems
