"""The results of a run or of its shards, and their JSON: see docs/formats.md."""

import collections
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from onnx_symbolics._errors import UsageError
from onnx_symbolics.matrix._cells import Cell, Selection, split_test_id

VERSION = 1
OUTCOMES = ("passed", "failed", "xfailed", "skipped")


@dataclass
class Result:
    test: str
    # None for a test that does not use the fixture.
    cell: Cell | None
    outcome: str
    message: str = ""
    repeat: str = ""
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def is_stock(self) -> bool:
        return bool(self.cell and self.cell.stock)

    @property
    def title(self) -> str:
        return f"{self.test} [{self.cell.id}]" if self.cell else self.test


@dataclass
class Results:
    """The results of a run's tests, with its environment and what else went wrong."""

    selections: list[Selection] = field(default_factory=list)
    environments: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    # What fails the run besides its tests, such as a missing shard.
    problems: list[str] = field(default_factory=list)
    # What was left out on purpose, and why.
    not_run: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[Result]:
        return [r for r in self.results if r.outcome == "failed" and not r.is_stock]

    @property
    def passed(self) -> bool:
        return not self.failures and not self.problems

    @property
    def verdict(self) -> str:
        counts = collections.Counter(r.outcome for r in self.results if not r.is_stock)
        tally = ", ".join(f"{counts[o]} {o}" for o in OUTCOMES if counts[o])
        if self.passed and not self.results:
            return "Not run"
        return ("Passed" if self.passed else "Failed") + (f": {tally}" if tally else "")

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        document = {"version": VERSION, "passed": self.passed, **asdict(self)}
        path.write_text(json.dumps(document, indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> "Results":
        try:
            document = json.loads(path.read_bytes())
            if (version := document["version"]) == VERSION:
                return cls(
                    [Selection(**fields) for fields in document["selections"]],
                    [str(text) for text in document["environments"]],
                    [_result(fields) for fields in document["results"]],
                    [str(text) for text in document["problems"]],
                    [str(text) for text in document["not_run"]],
                )
        except (
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            RecursionError,
        ) as error:
            raise UsageError(f"{path} is no report of the matrix: {error!r}") from None
        raise UsageError(
            f"{path} has version {version}, and this release reads version {VERSION}."
        )


def _result(fields: dict[str, object]) -> Result:
    """Check and read one result.

    A shard may have run a stranger's code, so nothing is taken on trust.
    """
    result = Result(**fields)  # type: ignore[arg-type]
    if result.cell is not None:
        result.cell = cell = Cell(**result.cell)  # type: ignore[arg-type]
        if split_test_id(f"[{cell.id}]")[1] != cell:
            raise ValueError(f"no cell is called {cell.id}")
    texts = (result.test, result.message, result.repeat, *result.notes)
    if result.outcome not in OUTCOMES or not all(isinstance(t, str) for t in texts):
        raise ValueError(f"the result of {result.test} is damaged")
    result.seconds = float(result.seconds)
    return result


def merge(parts: Iterable[Results], planned: Iterable[Selection] = ()) -> Results:
    """Merge shards into one report, which fails if a planned shard or the sibling of
    any shard is missing.
    """
    whole = Results()
    for part in parts:
        if twice := [s for s in part.selections if s in whole.selections]:
            raise UsageError(f"The results of {twice[0]} were given twice.")
        whole.selections += part.selections
        whole.environments += [
            e for e in part.environments if e not in whole.environments
        ]
        whole.results += part.results
        whole.problems += part.problems
        whole.not_run += part.not_run
    siblings = (sibling for s in whole.selections for sibling in s.siblings())
    present = set(whole.selections)
    whole.problems += [
        f"The results of {selection} are missing: it was cancelled, or never ran."
        for selection in dict.fromkeys([*planned, *siblings])
        if selection not in present
    ]
    if present and whole.passed and not any(r.cell for r in whole.results):
        whole.problems.append("No test uses the onnx_cell fixture.")
    return whole
