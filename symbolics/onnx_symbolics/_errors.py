"""What the package raises and warns."""

import warnings
from collections.abc import Iterator
from typing import Any


class ExportMismatch(RuntimeError):
    """The graph is invalid, does not run, or disagrees with eager PyTorch."""

    __module__ = "onnx_symbolics"
    # The `Decision` across which the graph is wrong, if that is the cause.
    _decision: Any = None


class ExportWarning(UserWarning):
    """The graph rests on an assumption, or part of it could not be checked."""

    __module__ = "onnx_symbolics"


class UsageError(ValueError):
    """A command's arguments or surroundings are wrong."""


def warn(message: str) -> None:
    warnings.warn(message, ExportWarning, stacklevel=2)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield the error, then what it was raised from.

    The exporters wrap errors in layers.
    """
    while error is not None:
        yield error
        error = error.__cause__


def summary(error: BaseException) -> str:
    """Return the innermost cause, in one line."""
    *_, cause = causes(error)
    return f"{type(cause).__name__}: {' '.join(str(cause).split())[:600]}"
