"""The refusal of a model that no graph of the chosen exporter and opset can express."""

import torch

from onnx_symbolics._core._source import Line, at


class Unsupported(torch.onnx.OnnxExporterError):
    """No graph can express the model.

    It is torch's own kind of error, so that code which catches those catches this.
    """

    # The error that led to it, which the user is spared.
    _failure: BaseException | None = None


class NoTranslation(Unsupported):
    """Nothing that was tried could translate an operator."""


def no_translation(operator: str, line: Line | None, way_forward: str) -> Unsupported:
    """Return the refusal of an operator, with the user's line and a way forward."""
    return NoTranslation(
        f"{operator}{at(line)} cannot be expressed in ONNX here. {way_forward} Or compute "
        "it outside the model, and pass the result in."
    )
