"""A GitHub Actions workflow: what starts it, and what its checks are called."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import yaml

from trunkwright import _paths
from trunkwright.settings._config import Config
from trunkwright.settings._document import Document, Problem
from trunkwright.settings._filters import UnclearPattern, selected

PULL_EVENTS = ("pull_request", "pull_request_target")
_MAX_BYTES = 4 * 2**20
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.DOTALL)


def _fields(node: yaml.Node | None) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {key.value: value for key, value in pairs if isinstance(key.value, str)}


def _strings(node: yaml.Node | None) -> list[str]:
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [n.value for n in nodes if isinstance(n, yaml.ScalarNode) and n.value]


@dataclass(frozen=True)
class Job:
    # Its name, cut at each part that is known only when it runs.
    pieces: tuple[str, ...]
    id: str
    needs: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.pieces[0].removesuffix(" (").removesuffix(" / ")

    def is_called(self, name: str) -> bool:
        """Whether a check of that name is surely this job. A skipped one has no suffix."""
        first, *rest = self.pieces
        return name == self.name or bool(first and rest and name.startswith(first))


def _job(job_id: str, keys: dict[str, yaml.Node]) -> Job:
    pieces = _EXPRESSION.split("".join(_strings(keys.get("name"))) or job_id)
    # GitHub adds the matrix's values, and the name of a called workflow's job.
    if "matrix" in _fields(keys.get("strategy")) and len(pieces) == 1:
        pieces = [f"{pieces[0]} (", ""]
    elif "uses" in keys:
        pieces = [*pieces[:-1], f"{pieces[-1]} / ", ""]
    return Job(tuple(pieces), job_id, tuple(_strings(keys.get("needs"))))


@dataclass(frozen=True)
class Workflow:
    file: str
    name: str
    run_name: str
    triggers: dict[str, dict[str, yaml.Node]]
    jobs: tuple[Job, ...]
    problems: tuple[Problem, ...]

    @property
    def path(self) -> str:
        return f"{_paths.WORKFLOWS}/{self.file}"

    def can_check_pull_requests(self, config: Config) -> bool:
        is_flow = any(flow.workflow == self.file for flow in config.ciflow)
        return is_flow or any(e in self.triggers for e in (*PULL_EVENTS, "push"))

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

    def _passes(self, event: str, key: str, names: Sequence[str]) -> bool:
        filters, ignore = self.triggers[event], f"{key}-ignore"
        if key in filters and ignore in filters:
            raise UnclearPattern(f"{key} beside {ignore}")
        if key in filters:
            return any(selected(_strings(filters[key]), names))
        return ignore not in filters or not all(
            selected(_strings(filters[ignore]), names)
        )

    def takes_branch(self, event: str, branch: str) -> bool:
        """This and `takes_paths` may raise `UnclearPattern`."""
        keys = {key.removesuffix("-ignore") for key in self.triggers[event]}
        is_for_tags = event == "push" and "tags" in keys and "branches" not in keys
        return not is_for_tags and self._passes(event, "branches", [branch])

    def takes_paths(self, event: str, paths: Sequence[str]) -> bool:
        return self._passes(event, "paths", paths)

    def filters_paths(self, event: str) -> bool:
        return bool({"paths", "paths-ignore"} & self.triggers[event].keys())

    def runs_on(self, event: str, branch: str) -> bool:
        """Whether every such event on the branch starts it, if the right files changed."""
        types = _strings(self.triggers.get(event, {}).get("types"))
        if event in self.triggers and (
            not types or {"opened", "synchronize"} <= set(types)
        ):
            with suppress(UnclearPattern):
                self.takes_paths(event, [])
                return self.takes_branch(event, branch)
        return False

    def always_runs_on(self, event: str, branch: str) -> bool:
        return self.runs_on(event, branch) and not self.filters_paths(event)

    @property
    def check_names(self) -> list[str]:
        """As far as they are known before it runs."""
        return [self.name, *(f"{self.name} / {j.name}" for j in self.jobs if j.name)]

    def is_named_by(self, part: str) -> bool:
        return part == self.name or part.startswith(f"{self.name} / ")

    def has_check(self, part: str) -> bool:
        """Whether the name of one of its checks has this text, by what the file shows."""
        for job in self.jobs:
            first, *rest = job.pieces
            whole = f"{self.name} / {first}"
            if any(part in piece for piece in (whole, *rest)):
                return True
            if rest and part.startswith((whole, first) if first else whole):
                return True
        return part in self.name


def read_workflow(file: str, content: bytes) -> Workflow:
    path = f"{_paths.WORKFLOWS}/{file}"
    document = Document(path, content, max_bytes=_MAX_BYTES)
    top = _fields(document.root)
    triggers = {event: _fields(v) for event, v in _fields(top.get("on")).items()}
    triggers |= {event: {} for event in _strings(top.get("on"))}
    return Workflow(
        file,
        # GitHub names a nameless workflow by its path.
        name=next(iter(_strings(top.get("name"))), path),
        run_name="".join(_strings(top.get("run-name"))),
        triggers=triggers,
        jobs=tuple(_job(k, _fields(v)) for k, v in _fields(top.get("jobs")).items()),
        problems=tuple(document.problems),
    )
