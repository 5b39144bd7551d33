"""Answers what Python asks of a tensor that no input reaches, as `if self.ready:` does.

torch.export traces with weights that have no values. So each call on weights and
constants alone is noted, and made again on the real ones if its result is asked for.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from onnx_symbolics._compat import has_data, pytree, untraced, version_of
from onnx_symbolics.exporters.dynamo._sizes import note_example

_QUESTIONS = {
    *(Tensor.__bool__, Tensor.__int__, Tensor.__index__, Tensor.__float__),
    *(Tensor.__contains__, Tensor.is_nonzero, torch.is_nonzero, Tensor.item),
    *(Tensor.equal, torch.equal, Tensor.allclose, torch.allclose),
}
# These make a plain number of a tensor that is given for an axis.
_TAKING_AXES = {
    getattr(owner, name)
    for owner in (torch, Tensor)
    for name in ("permute", "transpose", "movedim", "squeeze", "unsqueeze", "flatten")
}
_SYMBOLS = (torch.SymBool, torch.SymInt, torch.SymFloat)
_Lazy = Callable[[], Any]


def _weights(model: Any) -> Iterator[tuple[str, Tensor]]:
    return itertools.chain(
        model.named_parameters(remove_duplicate=False),
        model.named_buffers(remove_duplicate=False),
    )


def _writes(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else int(version_of(tensor))


class Replay:
    """Notes each call on tensors whose values are at hand, to make it again on those."""

    def __init__(self, model: Any) -> None:
        self._model, self._real = model, dict(_weights(model))
        # For a fake tensor: how often it had been written to, and what computes it.
        self._known = WeakTensorKeyDictionary()

    def start(self, inputs: Iterable[tuple[Any, Any]] = ()) -> None:
        """Pair the fake weights, which the model has by now, with the real ones.

        `inputs` are more such pairs.
        """
        weights = ((fake, self._real.get(name)) for name, fake in _weights(self._model))
        for fake, real in (*weights, *inputs):
            if has_data(real):
                self._note_as(fake, real.detach)

    def _source(self, leaf: Any) -> _Lazy | None:
        if isinstance(leaf, _SYMBOLS):
            return None
        if not isinstance(leaf, Tensor):
            return lambda: leaf
        writes, source = self._known.get(leaf, (None, None))
        if source is None and has_data(leaf):
            writes, source = self._known[leaf] = _writes(leaf), leaf.detach
        return source if writes == _writes(leaf) else None

    def _again(self, func: Callable[..., Any], call: Any) -> _Lazy | None:
        """Return what makes the call on real tensors, or None if an input reaches it."""
        leaves, spec = pytree.tree_flatten(call)
        sources = list(itertools.takewhile(bool, map(self._source, leaves)))
        if len(sources) < len(leaves):
            return None

        @functools.cache
        def again() -> Any:
            args, kwargs = spec.unflatten([source() for source in sources if source])
            with torch.random.fork_rng([]):
                before, result = torch.get_rng_state(), func(*args, **kwargs)
                if not torch.equal(before, torch.get_rng_state()):
                    raise ValueError("It is random.")
            return result

        return again

    def _note_as(self, fake: Tensor, source: _Lazy) -> None:
        self._known[fake] = _writes(fake), source

    def _note(self, again: _Lazy, result: Any) -> None:
        for index, made in enumerate(pytree.tree_leaves(result)):
            if isinstance(made, Tensor) and made not in self._known:
                self._note_as(made, functools.partial(_leaf, again, index))


class KnownValues(Replay):
    """Knows the values that come from weights and constants alone."""

    def _as_number(self, leaf: Any) -> Any:
        again = self._again(int, ([leaf], {})) if isinstance(leaf, Tensor) else None
        number = again and computed(again)
        return leaf if number is None else number

    def call(
        self, func: Callable[..., Any], args: Any, kwargs: Any, trace: _Lazy
    ) -> Any:
        """Return the answer to a question that is known, or else what `trace` gives."""
        # torch.cond traces its branches by reading their bytecode, and ours with it.
        if torch.compiler.is_dynamo_compiling():
            return trace()
        if func in _TAKING_AXES and any(
            map(torch.is_tensor, pytree.tree_leaves(args[1:]))
        ):
            return func(args[0], *pytree.tree_map(self._as_number, args[1:]), **kwargs)
        if not (again := self._again(func, (args, kwargs))):
            return trace()
        answer = computed(again) if func in _QUESTIONS else None
        if answer is not None and func is not Tensor.item:
            return answer
        result = trace()
        if answer is not None:
            # It stays in the graph, as under stock, and Python can now ask about it.
            note_example(result, answer)
        # Made again, a call that writes would write to the model's own weights.
        elif self._again(func, (args, kwargs)):
            self._note(again, result)
        return result


def _leaf(again: _Lazy, index: int) -> Any:
    return pytree.tree_leaves(again())[index]


def computed(again: _Lazy) -> Any:
    """Return its value, or None if that is random or cannot be computed."""
    with contextlib.suppress(Exception), untraced():
        return again()
    return None
