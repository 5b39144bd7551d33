"""The tracer names an input after a variable of its caller's, as in input.1."""

import os
import sys
import traceback
from contextlib import AbstractContextManager
from types import FrameType

import torch

from onnx_symbolics import _compat, _core, exporters
from onnx_symbolics._compat import patches

# The code that stands between the model and the tracer.
_BETWEEN = tuple(os.path.dirname(str(p.__file__)) for p in (_compat, _core, exporters))


def _name_of(tensor: torch.Tensor) -> str:
    frames: list[FrameType] = []
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_filename == torch.overrides.__file__:
            # The function that came here is on the stack twice.
            del frames[-1:]
        elif not frame.f_code.co_filename.startswith(_BETWEEN):
            frames.append(frame)
        if len(frames) > 2:
            break
    names = (name for name, value in frames[1].f_locals.items() if value is tensor)
    return next((name for name in names if name != "self"), "")


def names_as_in_stock() -> AbstractContextManager[None]:
    """Our frames are passed over, so that an input has the name that stock gives it."""
    return patches.NAME_LOOKUP.replaced_by(lambda *_: _name_of)
