"""A GitHub Actions workflow: what starts it, and what its checks are called."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import yaml

from trunkwright import _paths
from trunkwright.settings._config import Config
from trunkwright.settings._document import Document, Problem
from trunkwright.settings._expressions import Context, may_hold
from trunkwright.settings._filters import UnclearPattern, selected
from trunkwright.settings._yaml import child, entries, fields_of, texts_of

# The events that start a workflow for a pull request.
PULL_EVENTS = ("pull_request", "pull_request_target")
_MAX_BYTES = 4 * 2**20
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.DOTALL)
# Without one of these in its `if`, a job is skipped when one that it needs is.
_OUTLIVES_A_SKIP = re.compile(r"\b(always|cancelled|failure)\(", re.IGNORECASE)


@dataclass(frozen=True)
class Job:
    # Its name, cut at each part that is known only when it runs.
    pieces: tuple[str, ...]
    id: str
    needs: tuple[str, ...] = ()
    # Its `if`, and the workflow that it calls.
    condition: str = ""
    uses: str = ""
    steps: tuple[dict[str, yaml.Node], ...] = field(default=(), compare=False)
    keys: dict[str, yaml.Node] = field(default_factory=dict, compare=False)

    @property
    def step_conditions(self) -> list[str]:
        return ["".join(texts_of(step.get("if"))) for step in self.steps]

    def in_context(self, context: Context) -> "Job":
        """Return it with only the steps that may run there."""
        pairs = zip(self.steps, self.step_conditions, strict=True)
        return replace(self, steps=tuple(s for s, c in pairs if may_hold(c, context)))

    def steps_skipped_anyway(self, context: Context) -> set[str]:
        """Return the names of the steps whose being skipped cannot be due to an earlier failure."""
        names: dict[bool, set[str]] = {True: set(), False: set()}
        for step, condition in zip(self.steps, self.step_conditions, strict=True):
            command = "".join((*texts_of(step.get("uses")), *texts_of(step.get("run"))))
            default = "Run " + command.strip().partition("\n")[0]
            is_anyway = _OUTLIVES_A_SKIP.search(condition) or not may_hold(
                condition, context
            )
            names[bool(is_anyway)].add("".join(texts_of(step.get("name"))) or default)
        return names[True] - names[False]

    @property
    def checks_out_the_head(self) -> bool:
        """Whether it takes a pull request's head in place of the merge with its base."""
        return any(
            re.search(r"pull_request\.head\.|head_ref|/head$", ref)
            for step in self.steps
            if "".join(texts_of(step.get("uses"))).startswith("actions/checkout@")
            for ref in texts_of(child(step.get("with"), "ref"))
        )

    @property
    def name(self) -> str:
        return self.pieces[0].removesuffix(" (").removesuffix(" / ")

    def is_called(self, name: str) -> bool:
        """Return whether a check of that name is surely this job.

        A skipped one has no suffix.
        """
        first, *rest = self.pieces
        return name == self.name or bool(first and rest and name.startswith(first))


def _job(job_id: str, keys: dict[str, yaml.Node]) -> Job:
    pieces = _EXPRESSION.split("".join(texts_of(keys.get("name"))) or job_id)
    # GitHub adds the matrix's values, and the name of a called workflow's job.
    if "matrix" in fields_of(keys.get("strategy")) and len(pieces) == 1:
        pieces = [f"{pieces[0]} (", ""]
    elif "uses" in keys:
        pieces = [*pieces[:-1], f"{pieces[-1]} / ", ""]
    return Job(
        tuple(pieces),
        job_id,
        tuple(texts_of(keys.get("needs"))),
        "".join(texts_of(keys.get("if"))),
        "".join(texts_of(keys.get("uses"))),
        tuple(map(fields_of, entries(keys.get("steps")))),
        keys,
    )


@dataclass(frozen=True)
class Workflow:
    """One workflow's file: its name, its triggers and its jobs."""

    file: str
    name: str
    run_name: str
    triggers: dict[str, dict[str, yaml.Node]]
    jobs: tuple[Job, ...]
    problems: tuple[Problem, ...]
    keys: dict[str, yaml.Node] = field(compare=False)

    @property
    def path(self) -> str:
        return f"{_paths.WORKFLOWS}/{self.file}"

    def can_check_pull_requests(self, config: Config) -> bool:
        is_flow = any(flow.workflow == self.file for flow in config.ciflow)
        return is_flow or any(e in self.triggers for e in (*PULL_EVENTS, "push"))

    @property
    def followed(self) -> list[str]:
        """The name patterns of the workflows whose end starts this one."""
        return texts_of(self.triggers.get("workflow_run", {}).get("workflows"))

    def takes(self, *given: str) -> bool:
        """Return whether it can be dispatched with just these inputs."""
        dispatch = self.triggers.get("workflow_dispatch")
        inputs = fields_of((dispatch or {}).get("inputs"))
        others = (fields_of(spec) for name, spec in inputs.items() if name not in given)
        is_short = any(
            texts_of(spec.get("required")) == ["true"] and "default" not in spec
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
            return any(selected(texts_of(filters[key]), names))
        return ignore not in filters or not all(
            selected(texts_of(filters[ignore]), names)
        )

    def takes_branch(self, event: str, branch: str) -> bool:
        """Return whether the event's filters let the branch through.

        This and `takes_paths` may raise `UnclearPattern`.
        """
        keys = {key.removesuffix("-ignore") for key in self.triggers[event]}
        is_for_tags = event == "push" and "tags" in keys and "branches" not in keys
        return not is_for_tags and self._passes(event, "branches", [branch])

    def takes_paths(self, event: str, paths: Sequence[str]) -> bool:
        return self._passes(event, "paths", paths)

    def filters_paths(self, event: str) -> bool:
        return bool({"paths", "paths-ignore"} & self.triggers[event].keys())

    def runs_on(self, event: str, branch: str) -> bool:
        """Return whether every such event on the branch starts it, if the right files changed."""
        types = texts_of(self.triggers.get(event, {}).get("types"))
        if event in self.triggers and (
            not types or {"opened", "synchronize"} <= set(types)
        ):
            with suppress(UnclearPattern):
                self.takes_paths(event, [])
                return self.takes_branch(event, branch)
        return False

    def may_run_on(self, event: str, branch: str) -> bool:
        """Return False only if its triggers show that such an event cannot start it."""
        with suppress(UnclearPattern):
            return event in self.triggers and self.takes_branch(event, branch)
        return True

    def always_runs_on(self, event: str, branch: str) -> bool:
        return self.runs_on(event, branch) and not self.filters_paths(event)

    def needed_by(self, job: Job) -> list[Job]:
        """Return the jobs that must end before this one starts."""
        left, found = {other.id: other for other in self.jobs}, [job]
        for later in found:
            found += filter(None, (left.pop(name, None) for name in later.needs))
        return found[1:]

    def may_run(self, job: Job, context: Context) -> bool:
        """Return whether its `if`, and those of the jobs it needs, can hold there."""
        left, reached = {other.id: other for other in self.jobs}, [job]
        for later in reached:
            if not may_hold(later.condition, context):
                return False
            if not _OUTLIVES_A_SKIP.search(later.condition):
                reached += filter(None, (left.pop(name, None) for name in later.needs))
        return True

    def job_of(self, check: str) -> Job | None:
        """Return the job that gives this check, if the file shows which."""
        name = check.removeprefix(f"{self.name} / ")
        jobs = (job for job in self.jobs if job.is_called(name))
        return max(jobs, key=lambda job: len(job.name), default=None)

    @property
    def check_names(self) -> list[str]:
        """The names of its checks, as far as they are known before it runs."""
        return [self.name, *(f"{self.name} / {j.name}" for j in self.jobs if j.name)]

    def is_named_by(self, part: str) -> bool:
        return part == self.name or part.startswith(f"{self.name} / ")

    def has_check(self, part: str) -> bool:
        """Return whether the name of one of its checks has this text, by what the file shows."""
        for job in self.jobs:
            first, *rest = job.pieces
            whole = f"{self.name} / {first}"
            if any(part in piece for piece in (whole, *rest)):
                return True
            if rest and part.startswith((whole, first) if first else whole):
                return True
        return part in self.name


def read_workflow(file: str, content: bytes) -> Workflow:
    """Parse a workflow. What cannot be read is listed in its `problems`."""
    path = f"{_paths.WORKFLOWS}/{file}"
    document = Document(path, content, max_bytes=_MAX_BYTES)
    top = fields_of(document.root)
    triggers = {event: fields_of(v) for event, v in fields_of(top.get("on")).items()}
    triggers |= {event: {} for event in texts_of(top.get("on"))}
    return Workflow(
        file,
        # GitHub names a nameless workflow by its path.
        name=next(iter(texts_of(top.get("name"))), path),
        run_name="".join(texts_of(top.get("run-name"))),
        triggers=triggers,
        jobs=tuple(
            _job(k, fields_of(v)) for k, v in fields_of(top.get("jobs")).items()
        ),
        problems=tuple(document.problems),
        keys=top,
    )
