"""Lets torch.export past an `assert`, or an `if` that only raises, on a tensor's values.

It cannot know which way they go. But one way is an error, so the graph takes the other.
"""

import re
import traceback
from collections.abc import Callable
from types import CodeType
from typing import TypeVar

import torch

from onnx_symbolics._compat import patches, stock_dynamo
from onnx_symbolics._core import Line, asking_frame, only_validates
from onnx_symbolics.exporters.dynamo import _questions

_Result = TypeVar("_Result")
# Only a first guess. A wrong one costs another trace.
_MUST_HOLD = re.compile(r"assert|^if not ")


class Assumptions:
    def __init__(self) -> None:
        self._answers: dict[tuple[CodeType, int], bool] = {}
        self._turned: set[tuple[CodeType, int]] = set()
        self._last: tuple[CodeType, int] | None = None

    def truth(self, ask: Callable[[], bool]) -> bool:
        try:
            return ask()
        except stock_dynamo.DependsOnData:
            frame = asking_frame()
            line = Line(frame.f_code.co_filename, frame.f_lineno)
            if not only_validates(line):
                raise
        self._last = frame.f_code, frame.f_lasti
        return self._answers.setdefault(self._last, bool(_MUST_HOLD.search(line.code)))

    def _guessed_wrong(self, error: Exception) -> bool:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        place = self._last
        if not place or place in self._turned or frame.f_code is not place[0]:
            return False
        self._turned.add(place)
        self._answers[place] ^= True
        return True

    def past_checks(self, trace: Callable[[], _Result]) -> _Result:
        stock = patches.SYMBOOL_TRUTH.current

        def truth(condition: torch.SymBool) -> bool:
            # Inside torch, an error is the answer that it asks for.
            is_layers = _questions.asker() is asking_frame()
            return (
                self.truth(lambda: stock(condition)) if is_layers else stock(condition)
            )

        skipped = {*patches.SKIPPED_FILES.current(), __file__, _questions.__file__}
        with (
            patches.SYMBOOL_TRUTH.replaced_by(truth),
            patches.SKIPPED_FILES.replaced_by(lambda: skipped),
        ):
            while True:
                try:
                    return trace()
                except Exception as error:
                    if not self._guessed_wrong(error):
                        raise
