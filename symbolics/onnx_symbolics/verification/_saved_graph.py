"""A saved graph, with what its exporter knew and the file does not say."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch

from onnx_symbolics._core import Interface, Line
from onnx_symbolics.verification._findings import Condition


class FrozenValue(NamedTuple):
    """A value computed from the inputs, which the tracer let go into Python."""

    line: Line | None
    # It comes from arguments that are Python numbers, and from no tensor.
    from_numbers: bool
    is_truth: bool = False
    # It is a count of pieces along an axis that may well be fixed.
    is_doubtful: bool = False


class FrozenSize(NamedTuple):
    """A number that the tracer let go into Python, computed from sizes that may or may
    not be dynamic.
    """

    line: Line | None
    # Each size in it, and the line that read it, if that is known.
    sizes: frozenset[tuple[Line | None, int]]
    is_truth: bool


@dataclass(frozen=True)
class SavedGraph:
    """A graph's file, with what its exporter knew of it."""

    path: Path
    # For inputs that are weights, as with export_params=False.
    weights: Mapping[str, torch.Tensor] = field(default_factory=dict)
    # The source line of each value, by name.
    lines: Callable[[], Mapping[str, Line]] = dict
    # What the exporter assumed of the inputs' sizes.
    assumptions: Sequence[Condition] = ()
    frozen: Sequence[FrozenValue | FrozenSize] = ()
    # For a file that states no interface: adds what was asked to the one inferred.
    complete: Callable[[Interface], Interface] = lambda interface: interface
    # Extra outputs, each true where Python would get the example's values on a line.
    flags: Mapping[Line | None, str] = field(default_factory=dict)
    # Whether it holds both sides of Python's decisions by values.
    decides_by_values: bool = False
    # Whether something other than an exporter may have made it.
    is_from_a_tool: bool = False
    # The dynamic inputs that the graph lacks: a place among the call's leaves, and axes.
    dropped_inputs: Sequence[tuple[int, Sequence[int]]] = ()
    # Whether guards can still be added, so that a limit is no error.
    can_be_guarded: bool = False
