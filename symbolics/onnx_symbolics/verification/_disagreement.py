"""A difference between the graph and the model, on its way to becoming an error."""

from collections.abc import Callable

from onnx_symbolics._core import Call, Line, at
from onnx_symbolics._errors import ExportMismatch


class Disagreement(Exception):
    """Finding the operator takes time, so `blame` is called only for the one that counts."""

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
        # Where the model decides by a size, if the graph is wrong across that decision.
        self.deciding: Line | None = None
        # The lines on which Python would have got other values than in the example.
        self.turned: frozenset[Line | None] = frozenset()

    def decided_at(self, line: Line | None) -> "Disagreement":
        self.deciding = line
        self.cause = (
            f"The model decides by a size{at(line)}, and the graph holds one side."
        )
        return self

    def as_error(self) -> ExportMismatch:
        error = ExportMismatch(
            "\n".join(filter(None, [self.what, self.cause, self._blame()]))
        )
        error._decision = (self.deciding, self.call) if self.deciding else None
        return error
