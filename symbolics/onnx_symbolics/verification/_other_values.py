"""The example again, with other values."""

from collections.abc import Sequence

import torch

from onnx_symbolics._core._call import Call
from onnx_symbolics._core._source import at, only_validates
from onnx_symbolics.verification._generated_inputs import (
    with_other_values,
    with_padding,
)
from onnx_symbolics.verification._saved_graph import FrozenValue
from onnx_symbolics.verification._trials import Disagreement, Trials

_MAX_LINES = 3


def try_other_values(trials: Trials, call: Call, frozen: Sequence[FrozenValue]) -> None:
    """Where the tracer froze no value, only a mask is changed: it has no other range."""
    takes_numbers = not all(
        torch.is_tensor(value) for *_, value in trials.interface.inputs(call)
    )
    frozen = [
        value
        for value in frozen
        # A number that the graph does not take is a constant, and `load` holds to it.
        if (takes_numbers or not value.from_numbers) and not only_validates(value.line)
    ]
    try:
        if padded := with_padding(call):
            trials.attempt("the example with padding in its masks", padded)
        for index, other in enumerate(with_other_values(call) if frozen else (), 1):
            trials.attempt(f"other values in the example's range ({index})", other)
    except Disagreement as disagreement:
        if frozen:
            disagreement.cause = (
                f"The tracer kept the example's value{at(frozen[0].line)}."
            )
        raise
    lines = dict.fromkeys(value.line for value in frozen)
    for line in list(lines)[:_MAX_LINES]:
        trials.skip(
            f"inputs for which the value{at(line)} is another. It goes from a tensor into "
            "Python, so the graph holds the example's value, and one side of any branch "
            "on it. Use torch.where, or script that part"
        )
