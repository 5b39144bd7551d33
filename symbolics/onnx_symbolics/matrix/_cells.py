"""The cells of the matrix, and how options choose among them. Imports no torch."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from onnx_symbolics._errors import UsageError

EXPORTERS = ("dynamo", "torchscript")
DEVICES = ("cpu", "cuda")
_TORCHSCRIPT_OPSETS = range(9, 21)
_LOWEST_DYNAMO_OPSET = 18
_BOUND = r"(\d{1,3}|lowest|highest)"
_ID = re.compile(
    r"(?<=[\[-])(stock-)?(dynamo|torchscript)-opset(\d+)-(cpu|cuda)(?:-on-(cpu))?(?=[-\]])"
)


@dataclass(frozen=True, order=True)
class Cell:
    # Where the model and its inputs are.
    device: str
    # Where ONNX Runtime runs the graph.
    provider: str
    exporter: str
    opset: int
    stock: bool = False

    @property
    def place(self) -> str:
        other = "" if self.provider == self.device else f"-on-{self.provider}"
        return self.device + other

    @property
    def id(self) -> str:
        stock = "stock-" if self.stock else ""
        return f"{stock}{self.exporter}-opset{self.opset}-{self.place}"


def split_test_id(test_id: str) -> tuple[str, Cell | None]:
    """Return the test without its cell, and the cell. An id is all that a crash leaves."""
    found = _ID.search(test_id)
    if not found:
        return test_id, None
    stock, exporter, opset, device, provider = found.groups()
    before, after = test_id[: found.start()], test_id[found.end() :]
    rest = before + after[1:] if after[0] == "-" else before.removesuffix("-") + after
    cell = Cell(device, provider or device, exporter, int(opset), bool(stock))
    return rest.removesuffix("[]"), cell


def _words(text: str) -> list[str]:
    return text.lower().replace("–", "-").replace(",", " ").split()


def _choices(what: str, text: str, known: Sequence[str]) -> list[str]:
    words = _words(text)
    if not words or not set(words) <= set(known):
        raise UsageError(f"The {what} must be among {', '.join(known)}, not {text!r}.")
    return [name for name in known if name in words]


def opsets_in(text: str, available: range) -> list[int]:
    """Return those of `available` that a list such as `9,11-13,20-highest` names."""
    ends = {"lowest": available[0], "highest": available[-1]}
    chosen: set[int] = set()
    for word in _words(text) or [""]:
        word = "lowest-highest" if word == "all" else word
        found = re.fullmatch(f"{_BOUND}(?:-{_BOUND})?", word)
        first, last = (found[1], found[2] or found[1]) if found else ("1", "0")
        if first.isdigit() and last.isdigit() and int(first) > int(last):
            raise UsageError(
                f"{text!r} is no list of opsets. Write it as 18, 11-18, lowest,highest or all."
            )
        low, high = (ends.get(end) or int(end) for end in (first, last))
        chosen.update(range(low, high + 1))
    return [opset for opset in available if opset in chosen]


def available_opsets(exporter: str, highest_dynamo: Callable[[], int]) -> range:
    if exporter == "torchscript":
        return _TORCHSCRIPT_OPSETS
    return range(_LOWEST_DYNAMO_OPSET, highest_dynamo() + 1)


@dataclass(frozen=True)
class Selection:
    """Which cells to run.

    The options are kept as they were given, which also identifies a run among its
    shards.
    """

    opsets: str = "all"
    exporters: str = ",".join(EXPORTERS)
    devices: str = "cpu"
    provider: str = ""
    stock: bool = False
    shard: str = "1/1"

    def __post_init__(self) -> None:
        opsets_in(self.opsets, _TORCHSCRIPT_OPSETS)
        _choices("exporters", self.exporters, EXPORTERS)
        devices = _choices("devices", self.devices, DEVICES)
        if self.provider not in ("", *DEVICES):
            raise UsageError(
                f"The provider must be cpu or cuda, not {self.provider!r}."
            )
        if self.provider == "cuda" and devices != ["cuda"]:
            raise UsageError("The cuda provider goes with the cuda device alone.")
        found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", self.shard)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise UsageError(
                f"The shard must be I/N, with I from 1 to N, not {self.shard!r}."
            )

    @property
    def shard_numbers(self) -> tuple[int, int]:
        index, count = self.shard.split("/")
        return int(index), int(count)

    def siblings(self) -> list["Selection"]:
        """Return every shard of the same run."""
        count = self.shard_numbers[1]
        shards = (f"{index + 1}/{count}" for index in range(count))
        return [dataclasses.replace(self, shard=shard) for shard in shards]

    def cells(self, highest_dynamo: Callable[[], int]) -> list[Cell]:
        return [
            Cell(device, self.provider or device, exporter, opset, stock)
            for device in _choices("devices", self.devices, DEVICES)
            for exporter in _choices("exporters", self.exporters, EXPORTERS)
            for opset in opsets_in(
                self.opsets, available_opsets(exporter, highest_dynamo)
            )
            for stock in ((False, True) if self.stock else (False,))
        ]

    def arguments(self, prefix: str = "--") -> list[str]:
        """Return it as options of the command or, with the prefix `--onnx-`, of pytest."""
        return [
            f"{prefix}{name}" + ("" if value is True else f"={value}")
            for name, value in dataclasses.asdict(self).items()
            if value
        ]

    def __str__(self) -> str:
        shard = "" if self.shard == "1/1" else f", shard {self.shard}"
        return f"{self.exporters}, opset {self.opsets}, {self.devices}{shard}"


# The help of each option that selects cells.
OPTIONS = {
    "opsets": "The opsets to run, such as 18, 11-18 or lowest,highest. The default is all.",
    "exporters": "The exporters to run. The default is dynamo,torchscript.",
    "devices": "Where the model runs: cpu, cuda or cpu,cuda. The default is cpu.",
    "provider": "Set this to cpu to run the graphs of cuda cells on the CPU.",
    "stock": "Run plain torch.onnx.export too. Its failures do not fail the run.",
    "shard": "Given I/N, run only the Ith of N equal parts of the tests.",
}
