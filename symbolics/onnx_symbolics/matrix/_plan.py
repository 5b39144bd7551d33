"""The jobs that a workflow runs, from `[tool.onnx-symbolics.matrix]`. Imports no torch."""

import json
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from onnx_symbolics._errors import UsageError
from onnx_symbolics.matrix._cells import EXPORTERS, Selection

VERSION = 1
MOST_JOBS = 256
CONFIG_FILE = Path("pyproject.toml")
# The kinds of run that a workflow can plan.
SCOPES = ("pull-request", "full", "cuda")
_TABLE = "[tool.onnx-symbolics.matrix]"
# The plan is made without torch. No job is planned for opsets above this one.
_ANY_OPSET = 999


@dataclass(frozen=True)
class Config:
    """The settings in `[tool.onnx-symbolics.matrix]`."""

    version: int = VERSION
    tests: list[str] = field(default_factory=list)
    exporters: list[str] = field(default_factory=lambda: list(EXPORTERS))
    opsets: list[str] = field(default_factory=lambda: ["all"])
    shards: int = 1
    stock: bool = False
    runner: list[str] = field(default_factory=lambda: ["ubuntu-latest"])
    cuda_runner: list[str] = field(default_factory=list)
    cuda_provider: str = "cuda"

    @classmethod
    def read(cls, path: Path) -> "Config":
        try:
            table = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
            for name in ("tool", "onnx-symbolics", "matrix"):
                table = table.get(name, {})
            given = {key.replace("-", "_"): value for key, value in table.items()}
        except (ValueError, AttributeError) as error:
            raise UsageError(f"{path} cannot be read: {error}") from None
        defaults = vars(cls())
        for key, value in given.items():
            where = f"{key.replace('_', '-')} in {_TABLE}"
            if key not in defaults:
                known = ", ".join(f.name.replace("_", "-") for f in fields(cls))
                raise UsageError(f"{where} is unknown. The keys are {known}.")
            if isinstance(defaults[key], list):
                items = value if isinstance(value, list) else [value]
                if not all(type(item) in (str, int) and item != "" for item in items):
                    raise UsageError(f"{where} must be a list of strings.")
                given[key] = list(dict.fromkeys(map(str, items)))
            elif type(value) is not type(defaults[key]):
                raise UsageError(f"{where} must be like {json.dumps(defaults[key])}.")
        config = cls(**given)
        if config.version != VERSION:
            raise UsageError(
                f"{_TABLE} has version {config.version}. Upgrade trunkwright."
            )
        if not 1 <= config.shards <= MOST_JOBS or not config.runner:
            raise UsageError(f"{_TABLE} needs a runner, and 1 to {MOST_JOBS} shards.")
        return config


@dataclass(frozen=True)
class Plan:
    """The jobs of one scope, and what it leaves out."""

    selections: list[Selection]
    runner: list[str]
    tests: list[str]
    not_run: list[str]

    @classmethod
    def of(cls, config: Config, scope: str) -> "Plan":
        on_gpu = scope == "cuda"
        if on_gpu and not config.cuda_runner:
            return cls([], [], [], [f"cuda, as {_TABLE} names no cuda-runner."])
        opsets = ["lowest", "highest"] if scope == "pull-request" else config.opsets
        selections = [
            Selection(
                some,
                exporter,
                "cuda" if on_gpu else "cpu",
                config.cuda_provider if on_gpu else "",
                config.stock,
                f"1/{config.shards}",
            )
            for exporter in config.exporters
            for some in opsets
        ]
        selections = [s for s in selections if s.cells(lambda: _ANY_OPSET)]
        if not 1 <= (count := len(selections) * config.shards) <= MOST_JOBS:
            raise UsageError(
                f"{_TABLE} asks for {count} jobs, and GitHub takes 1 to {MOST_JOBS}."
            )
        return cls(
            [shard for selection in selections for shard in selection.siblings()],
            config.cuda_runner if on_gpu else config.runner,
            config.tests,
            [] if on_gpu else ["cuda, which has a workflow of its own."],
        )

    def jobs(self) -> list[dict[str, Any]]:
        """Return the jobs as `strategy.matrix.include` takes them."""
        return [
            {
                "number": number,
                "name": str(selection),
                "runner": self.runner,
                "extra": "onnx-cuda" if selection.provider == "cuda" else "onnx",
                "arguments": "\n".join([*selection.arguments(), "--", *self.tests]),
            }
            for number, selection in enumerate(self.selections)
        ]
