"""What the package raises and warns."""

import warnings
from collections.abc import Iterator


class ExportMismatch(RuntimeError):
    """The graph is invalid, does not run, or disagrees with eager PyTorch."""

    __module__ = "onnx_symbolics"
    # The file that decides by a size, if the graph is wrong across that decision.
    _deciding_file: str = ""


class ExportWarning(UserWarning):
    """The graph rests on an assumption, or part of it could not be checked."""

    __module__ = "onnx_symbolics"


class UsageError(ValueError):
    """A command's arguments or surroundings are wrong."""


def warn(message: str) -> None:
    warnings.warn(message, ExportWarning, stacklevel=2)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then what it was raised from. The exporters wrap errors in layers."""
    while error is not None:
        yield error
        error = error.__cause__


def summary(error: BaseException) -> str:
    """The innermost cause, in one line."""
    *_, cause = causes(error)
    return f"{type(cause).__name__}: {' '.join(str(cause).split())[:600]}"
