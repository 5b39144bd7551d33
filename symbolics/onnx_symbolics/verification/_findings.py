"""What verification finds: conditions on sizes, disagreements, and the limits that get guards."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field

import onnx_ir as ir

from onnx_symbolics._core import FIX_THE_AXIS, Call, Decision, Formula, Line, Sizes, at
from onnx_symbolics._errors import ExportMismatch

# The name of a guard's node starts so, and a runtime's error gives that name.
GUARD = "guard: "
_PLACE = re.compile(r" \(([^()]+:\d+)\)$")


@dataclass(frozen=True, eq=False)
class Condition:
    """A question that was asked of sizes.

    The graph may hold only where `outcome` is what it was at `seen_at`.
    """

    # A truth, or a number such as the count of a loop's turns.
    outcome: Formula
    # For a comparison, its left side less its right.
    margin: Formula | None
    line: Line | None
    # What an exporter assumed may come from inside torch. The others are the model's own.
    is_exporters: bool = False
    # The sizes of the first run that asked. That is the example, unless it lies `behind`
    # the other side of some decisions.
    seen_at: Sizes = field(default_factory=dict)
    behind: tuple["Condition", ...] = ()

    def has_turned(self, sizes: Sizes) -> bool:
        """Return whether its outcome is another at these sizes.

        A run that did not ask has not turned it.
        """
        asked = {key: sizes.get(key, self.seen_at[key]) for key in self.outcome.keys}
        return bool(self.outcome.at(asked) != self.outcome.at(self.seen_at))

    def as_first_seen(self) -> Formula:
        """Return a formula that holds while it has not turned, or is not asked."""
        usual = self.outcome.at(self.seen_at)
        if self.outcome.is_truth:
            holds = self.outcome if usual else self.outcome.negated()
        else:
            number = int(usual) if usual % 1 == 0 else float(usual)
            holds = Formula.apply("eq", self.outcome, Formula.number(number))
        return Formula.fold("either", *(c.as_first_seen() for c in self.behind), holds)


class Disagreement(Exception):
    """The graph differs from eager.

    Finding the operator takes time, so `blame` is called only for the one that counts.
    """

    def __init__(
        self,
        what: str,
        call: Call,
        blame: Callable[[], str] = str,
        *,
        is_loud: bool = False,
    ) -> None:
        """With `is_loud`, the graph failed and gave no result."""
        self.what, self.call, self.is_loud, self._blame = what, call, is_loud, blame
        self.cause = ""
        # Whether the result has eager's structure, dtypes and shapes.
        self.is_in_values = False
        # What the graph is wrong across, if that is the cause.
        self.decision: Decision | None = None
        # The lines on which Python would have got other values than in the example.
        self.turned: frozenset[Line | None] = frozenset()

    def decided_at(self, line: Line | None) -> "Disagreement":
        self.decision = line and Decision(line, self.call)
        self.cause = (
            f"The model decides by a size{at(line)}, and the graph holds one side. "
            f"{FIX_THE_AXIS}"
        )
        return self

    def as_error(self) -> ExportMismatch:
        error = ExportMismatch(
            "\n".join(filter(None, [self.what, self.cause, self._blame()]))
        )
        error._decision = self.decision
        return error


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
    # What an export with both sides may get past.
    decision: Decision | None = None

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
    """Return whether the graph has a guard for this line."""
    places = (_PLACE.search(guard) for guard in guards_in(graph))
    return line is not None and any(p and p[1] == _place(line) for p in places)
