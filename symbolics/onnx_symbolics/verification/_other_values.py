"""The example again, with other values."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from onnx_symbolics._core import Call, Decision, Interface, Line, at, only_validates
from onnx_symbolics.verification import _generated_inputs as generated
from onnx_symbolics.verification._findings import Disagreement, Limit
from onnx_symbolics.verification._saved_graph import FrozenSize, FrozenValue
from onnx_symbolics.verification._trials import Trials

_MAX_LINES = 3
_CONVERSION = re.compile(r"\b(int|float)\(")
_WAY_FORWARD = "Use torch.where, or script that part"


def _doubt(line: Line | None) -> str:
    return (
        f"inputs for which the value{at(line)} is another. It goes from a tensor into "
        "Python, so the graph holds the example's value, and one side of any branch on it. "
        f"{_WAY_FORWARD}"
    )


def _decision(value: FrozenValue, call: Call | None = None) -> Decision | None:
    """Return it as a decision, if it is of a kind that `size-branches` can keep open."""
    if value.line and (value.is_truth or _CONVERSION.search(value.line.code)):
        return Decision(value.line, call, is_by_value=True)
    return None


@contextmanager
def _blaming(frozen: Sequence[FrozenValue]) -> Iterator[None]:
    try:
        yield
    except Disagreement as found:
        if suspects := [x for x in frozen if x.line in found.turned] or frozen:
            found.cause = (
                f"The tracer kept the example's value{at(suspects[0].line)}. "
                f"{_WAY_FORWARD}."
            )
            found.decision = _decision(suspects[0], found.call)
        raise


def varied_example(trials: Trials, call: Call, frozen: Sequence[FrozenValue]) -> Call:
    """Return the example with varied values if it can have them, since equal values
    hide most faults.
    """
    signed = None if frozen else generated.with_varied_floats(call, is_signed=True)
    if signed:
        trials.attempt(
            "values of both signs in the place of equal ones",
            signed,
            only_if_finite=True,
        )
    varied, label = (
        generated.with_varied_floats(call),
        "varied values in the place of equal ones",
    )
    with _blaming(frozen):
        return (
            varied
            if varied and trials.attempt(label, varied, only_if_finite=True)
            else call
        )


def _try_ordinary_values(trials: Trials, call: Call, *, is_thorough: bool) -> None:
    if padded := generated.with_padding(call):
        trials.attempt("the example with padding in its masks", padded)
    if varied := generated.with_varied_integers(call):
        trials.attempt("zeros and ones in the place of equal integers", varied)
    for index, other in enumerate(
        generated.with_other_values(call) if is_thorough else (), 1
    ):
        trials.attempt(f"other values in the example's range ({index})", other)


def _wrong_beyond(trials: Trials, call: Call) -> dict[Line | None, Disagreement]:
    """Try values outside the example's range, and find the lines that they show wrong."""
    # A guard on one of these would keep out ordinary inputs.
    ordinary = set(trials.agreed_across)
    wrong: dict[Line | None, Disagreement] = {}
    for label, other in generated.with_extreme_values(call):
        try:
            trials.attempt(label, other, only_if_turned=True)
        except Disagreement as found:
            if not (suspects := found.turned - ordinary) and not found.is_loud:
                raise
            wrong |= dict.fromkeys(suspects, found)
    return wrong


def values_that_count(
    frozen: Sequence[FrozenValue | FrozenSize], interface: Interface | None, call: Call
) -> list[FrozenValue]:
    """Return the frozen values that inputs can change.

    A number that the graph does not take is a constant, and `load` holds to it.
    """
    values = [
        x for x in frozen if isinstance(x, FrozenValue) and not only_validates(x.line)
    ]
    inputs = interface.inputs(call) if interface and values else ()
    takes_numbers = not all(torch.is_tensor(value) for *_, value in inputs)
    return [value for value in values if takes_numbers or not value.from_numbers]


def try_other_values(
    trials: Trials, call: Call, frozen: Sequence[FrozenValue], *, decides: bool
) -> list[Limit]:
    """Try the example with other values.

    Unless the tracer froze one, or the graph `decides` by values in Python's place,
    only masks and tensors of one value are changed.
    """
    lines: dict[Line | None, list[FrozenValue]] = {}
    for value in frozen:
        lines.setdefault(value.line, []).append(value)
    with _blaming(frozen):
        _try_ordinary_values(trials, call, is_thorough=decides or bool(lines))
        wrong = _wrong_beyond(trials, call) if lines else {}
        for label, other in generated.with_extreme_values(call) if decides else ():
            trials.attempt(label, other, only_if_finite=True)
    limits, doubts = [], []
    for line, values in lines.items():
        is_truth = all(value.is_truth for value in values)
        if line in wrong:
            decision = _decision(values[0], wrong[line].call)
            limits.append(Limit(line, None, _doubt(line), wrong[line], decision))
        elif line in trials.agreed_across:
            # A truth has one other side, and a number has many.
            doubts += [] if is_truth else [line]
        elif not all(v.is_doubtful for v in values) and not (
            is_truth and trials.is_idle(line)
        ):
            limits.append(Limit(line, None, _doubt(line), None, _decision(values[0])))
    for line in doubts[:_MAX_LINES]:
        trials.skip(_doubt(line))
    return limits
