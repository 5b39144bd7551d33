"""A `forward` only stands in for its `symbolic` if it computes nothing from its inputs."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import OpOverload, patches, pytree

_FILLS = re.compile(r"_like$|^new_|^lift_fresh$")
_COPIES = {"clone", "to", "_to_copy"}


def _subclasses(kind: Any) -> Iterator[Any]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


class Placeholders:
    def __init__(self) -> None:
        # The symbolic of the function that is running.
        self.symbolic: str | None = None
        # Its steps that compute something from its inputs, and those that owe them nothing.
        self._computed: set[object] = set()
        self._filled: set[object] = set()

    def _marking(self, name: str, forward: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(forward)
        def marked(*args: Any, **kwargs: Any) -> Any:
            self._computed, self._filled = set(), set()
            outer, self.symbolic = self.symbolic, f"{name}.symbolic"
            try:
                # So that one which returns its input has a step too.
                return pytree.tree_map_only(
                    Tensor, torch.clone, forward(*args, **kwargs)
                )
            finally:
                self.symbolic = outer

        return marked

    @contextmanager
    def watching(self) -> Iterator[None]:
        functions = set(_subclasses(torch.autograd.Function))
        forwards = {f: f.forward for f in functions if hasattr(f, "symbolic")}
        with ExitStack() as stack:
            for function, forward in forwards.items():
                marked = staticmethod(self._marking(function.__name__, forward))
                stack.enter_context(
                    patches.AUTOGRAD_FORWARD.replaced_on(function, marked)
                )
            yield

    def is_one(
        self,
        step: object,
        op: OpOverload,
        sources: Sequence[object],
        results: list[Tensor],
    ) -> bool:
        """For a step of the function. `sources` made its operands, or are None."""
        name = op.overloadpacket.__name__
        if (
            _FILLS.search(name)
            or self._filled.issuperset(sources)
            or not any(result.any() for result in results if not result.is_quantized)
        ):
            self._filled.add(step)
        elif not (op.is_view or name in _COPIES) or self._computed.intersection(
            sources
        ):
            self._computed.add(step)
        return step not in self._computed
