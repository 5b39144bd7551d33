"""Where a graph is not known to be right, and the guards that make it fail there."""

import os
import re
from dataclasses import dataclass

import onnx_ir as ir

from onnx_symbolics._core import Formula, Line
from onnx_symbolics.verification._disagreement import Disagreement

# The name of a guard's node starts so, and a runtime's error gives that name.
GUARD = "guard: "
_PLACE = re.compile(r" \(([^()]+:\d+)\)$")


def _place(line: Line) -> str:
    return f"{os.path.basename(line.path)}:{line.number}"


@dataclass(frozen=True)
class Limit:
    """A decision of which the graph holds only the example's side."""

    line: Line | None
    # What holds on that side, of the inputs' sizes. None where only a trace can tell.
    formula: Formula | None
    # What goes unchecked without a guard.
    doubt: str
    # How the graph differed beyond it, if that was tried.
    disagreement: Disagreement | None = None

    @property
    def guard(self) -> str:
        """Name the node that holds the graph to it."""
        if self.formula:
            condition = self.formula.text(lambda key: f"{key[0]}.shape[{key[1]}]")
        else:
            condition = (
                f"`{self.line.code if self.line else ''}` goes as in the example"
            )
        return GUARD + condition + (f" ({_place(self.line)})" if self.line else "")


def guards_in(graph: ir.Graph) -> list[str]:
    """State the condition and the line of each guard."""
    names = (node.name or "" for node in graph)
    return [name.removeprefix(GUARD) for name in names if name.startswith(GUARD)]


def is_guarded(graph: ir.Graph, line: Line | None) -> bool:
    places = (_PLACE.search(guard) for guard in guards_in(graph))
    return line is not None and any(p and p[1] == _place(line) for p in places)
