"""Keeps the contents of a model's tensors, with a copy only of what may be written."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import (
    FunctionMode,
    OpOverload,
    has_data,
    pytree,
    schema_of,
    unrecorded,
)

# This much is copied at once, smallest first. The rest is watched, which slows each call.
MAX_COPIED_BYTES = 2**26
# Through these, code can write to a tensor's memory without telling torch.
_EXPOSING = {
    *(Tensor.numpy, Tensor.__array__, Tensor.__dlpack__),
    *(Tensor.data_ptr, Tensor.untyped_storage),
}
_IN_PLACE = re.compile(
    r"(?!requires_grad_)\w*[^_]_|__setitem__"
    r"|__i(add|sub|mul|div|truediv|floordiv|mod|pow|and|or|xor|lshift|rshift)__"
)
_KEEPING_STATISTICS = ("batch_norm", "instance_norm", "obs_fake_quant")


def is_dense(value: object) -> bool:
    """Return whether it is a tensor that holds its own elements, one after another."""
    dispatch = getattr(type(value), "__torch_dispatch__", None)
    is_plain = dispatch is Tensor.__torch_dispatch__
    return (
        is_plain
        and has_data(value)
        and not torch.nn.parameter.is_lazy(value)
        and value.layout == torch.strided
    )


def equal_tensors(first: Tensor, second: Tensor) -> bool:
    """Return whether they have the same dtype, shape and values. NaN equals NaN."""
    if any(
        getattr(first, a) != getattr(second, a) for a in ("dtype", "device", "shape")
    ):
        return False
    return torch.equal(first, second) or (
        not first.is_quantized and torch.allclose(first, second, 0, 0, equal_nan=True)
    )


def _memory(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


@dataclass
class _KeptTensor:
    name: str
    tensor: Tensor
    # The memory that it had, which outlives an assignment to its `data`.
    data: Tensor
    requires_grad: bool
    copy: Tensor | None = None

    def save(self) -> None:
        if self.copy is None:
            self.copy = self.data.clone()

    def _has_moved(self) -> bool:
        now, then = self.tensor, self.data
        return any(
            read(now) != read(then)
            for read in (Tensor.data_ptr, Tensor.size, Tensor.stride, lambda x: x.dtype)
        )

    def has_changed(self) -> bool:
        if self.copy is None and not self._has_moved():
            return False
        return not equal_tensors(
            self.tensor, self.data if self.copy is None else self.copy
        )

    def restore(self) -> None:
        with torch.inference_mode(self.data.is_inference()):
            if self.copy is not None and not equal_tensors(self.data, self.copy):
                self.data.copy_(self.copy)
            if self._has_moved():
                self.tensor.data = self.data
            if self.tensor.requires_grad != self.requires_grad and self.tensor.is_leaf:
                self.tensor.requires_grad = self.requires_grad


def _may_write(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Pick the arguments that a call of a torch function may write to."""
    op = getattr(func, "default", func)
    if isinstance(op, OpOverload) and schema_of(op).is_mutable:
        return args, kwargs
    name = getattr(func, "__name__", "").partition(".")[0]
    if kwargs.get("max_norm") is not None or name.endswith(_KEEPING_STATISTICS):
        return args, kwargs
    is_in_place = (
        _IN_PLACE.fullmatch(name) or kwargs.get("inplace") or func in _EXPOSING
    )
    return (*args, *kwargs.values())[:1] if is_in_place else kwargs.get("out")


class _BeforeWrites(FunctionMode):
    """Calls back before torch may write to a tensor.

    A dispatch mode would know the writes better, but it upsets the tracer.
    """

    def __init__(self, save: Callable[[Any], None]) -> None:
        super().__init__()
        self._save = save

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        written = _may_write(func, args, kwargs)
        if written is not None and sys._getframe(2).f_code.co_filename != __file__:
            with unrecorded():
                self._save(written)
        return func(*args, **kwargs)


class Contents:
    """The values in some tensors and numpy arrays, each of which has a name."""

    def __init__(
        self, named: Iterable[tuple[str, Any]], unseen: Collection[int]
    ) -> None:
        """Keep the contents.

        `unseen` identifies tensors that cannot be watched, and so are always copied.
        """
        self._tensors: list[_KeptTensor] = []
        self._arrays: list[tuple[str, Any, Any]] = []
        self._watched: dict[int, list[_KeptTensor]] = {}
        self._large_arrays: list[Any] = []
        room = dict.fromkeys([True, False], MAX_COPIED_BYTES)
        for name, value in sorted(named, key=lambda pair: pair[1].nbytes):
            is_tensor = torch.is_tensor(value)
            room[is_tensor] -= value.nbytes
            if is_tensor:
                kept = _KeptTensor(name, value, value.data, value.requires_grad)
                self._tensors.append(kept)
                if room[is_tensor] >= 0 or id(value) in unseen:
                    kept.save()
                else:
                    self._watched.setdefault(_memory(value), []).append(kept)
            elif room[is_tensor] >= 0:
                self._arrays.append((name, value, value.copy()))
            elif value.flags.writeable:
                self._large_arrays.append(value)

    def _save(self, written: Any) -> None:
        for tensor in filter(is_dense, pytree.tree_leaves(written)):
            for kept in self._watched.get(_memory(tensor), ()):
                kept.save()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Copy each large tensor just before the first write to it in this block."""
        with ExitStack() as stack:
            # numpy tells nobody of a write, so one to a large array has to fail.
            for array in self._large_arrays:
                stack.callback(array.setflags, write=array.flags.writeable)
                array.setflags(write=False)
            if self._watched:
                stack.enter_context(_BeforeWrites(self._save))
            yield

    def changed(self) -> list[str]:
        """Name those that hold other values by now."""
        return [kept.name for kept in self._tensors if kept.has_changed()] + [
            name for name, now, then in self._arrays if now.tobytes() != then.tobytes()
        ]

    def restore(self) -> None:
        for kept in self._tensors:
            kept.restore()
        for _, array, copy in self._arrays:
            if array.tobytes() != copy.tobytes():
                array[...] = copy
