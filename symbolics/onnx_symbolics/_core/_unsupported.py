"""The refusal of a model that no graph of the chosen exporter and opset can express."""

from typing import NamedTuple, Self

import torch

from onnx_symbolics._core._call import Call
from onnx_symbolics._core._source import Line, at

# The way forward where Python needs a plain number of a dynamic size.
FIX_THE_AXIS = (
    "Leave that axis out of the dynamic ones, or write the line with torch's operators."
)


class Decision(NamedTuple):
    """A line whose Python decides by a size or a value, and so stands in a graph's way."""

    line: Line
    # Inputs that take its other side, if any are known.
    call: Call | None = None
    is_by_value: bool = False


class Unsupported(torch.onnx.OnnxExporterError):
    """No graph can express the model.

    It is torch's own kind of error, so that code which catches those catches this.
    """

    # The error that led to it, which the user is spared.
    _failure: BaseException | None = None
    # What an export with both sides may get past.
    _decision: Decision | None = None
    # That of the operator which has no translation.
    _line: Line | None = None

    def decided_at(self, line: Line | None, *, is_by_value: bool = False) -> Self:
        self._decision = line and Decision(line, None, is_by_value)
        return self


class NoTranslation(Unsupported):
    """Nothing that was tried could translate an operator."""


class FixedSize(NoTranslation):
    """Python or an operator needs a plain number of a dynamic size."""


def no_translation(
    operator: str, line: Line | None, target: object, first_try: str = ""
) -> Unsupported:
    """Return the refusal of an operator, with the user's line and the ways forward.

    `target` is the operator that a fix would have to translate, under `torch.ops`.
    """
    refusal = NoTranslation(
        f"{operator}{at(line)} cannot be expressed in ONNX here. {first_try}Pass a Fix "
        f"for torch.ops.{target} in `fixes`, or compute it outside the model and pass "
        "the result in."
    )
    refusal._line = line
    return refusal
