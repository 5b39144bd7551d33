"""Carries a write through a view to the other tensors on the same memory.

The tracer records the write, but ONNX has no memory: a tensor read later would be the
old one. So after such a write, the base is recorded anew as a scatter of the view, and
each other view is taken from the new base when it is next used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from onnx_symbolics._compat import base_of, jit, pytree, unrecorded, version_of
from onnx_symbolics.exporters._overrides import is_a_list, is_mask

_COPYING = {"__setitem__", "copy_", "fill_", "index_put_", "zero_"}
# These change a tensor's layout, and none of its elements.
_SWAPPING = {"swapaxes_", "swapdims_", "t_", "transpose_"}
_RESHAPING = {"squeeze_", "unsqueeze_", *_SWAPPING}
_REPLACING = {"as_strided_", "resize_", "resize_as_", "set_"}
_MAKING_A_LITERAL = ("aten::to", "aten::detach", "aten::lift_fresh")


def _record_as(tensor: Tensor, equal: Tensor) -> None:
    jit.set_value_trace(tensor, jit.get_value_trace(equal))


def _writes(func: Callable[..., Any], kwargs: dict[str, Any]) -> bool:
    name = func.__name__
    is_in_place = name.endswith("_") and not name.endswith("__")
    return is_in_place or name == "__setitem__" or bool(kwargs.get("inplace"))


def _part_from_its_constant(x: Tensor) -> None:
    """Give the trace a copy of a literal, or a write to that would be applied twice."""
    if x.requires_grad:
        return
    node = jit.get_value_trace(x).node()
    while node.kind() in _MAKING_A_LITERAL:
        node = node.inputsAt(0).node()
    if node.kind() == "prim::Constant":
        with unrecorded():
            node.t_("value", node.t("value").clone())
        _record_as(x, x.clone())


def _scattered(
    base: Tensor,
    take: Callable[[Tensor], Tensor],
    values: Any,
    accumulate: bool = False,
) -> Tensor:
    """Return `base`, with `values` in the places that `take` picks."""
    if base.is_complex():
        is_alike = isinstance(values, Tensor) and values.dtype == base.dtype
        given = values if is_alike else base.new_zeros([]) + values
        old, new = (torch.view_as_real(z.resolve_conj()) for z in (base, given))
        parts = [_scattered(old[..., n], take, new[..., n], accumulate) for n in (0, 1)]
        return torch.view_as_complex(torch.stack(parts, -1))
    places = take(torch.arange(base.numel(), device=base.device).view_as(base))
    values = torch.as_tensor(values, dtype=base.dtype, device=base.device)
    while values.dim() > places.dim():
        # An assignment drops leading axes of size 1.
        values = values[0]
    write = torch.scatter_add if accumulate else torch.scatter
    flat = write(
        base.flatten(), 0, places.flatten(), values.expand_as(places).flatten()
    )
    return flat.view_as(base)


@dataclass
class _View:
    base: Tensor
    take: Callable[[Tensor], Tensor]
    # That of the memory, when the view was last recorded.
    version: int


def _is_tracked(value: object) -> bool:
    return (
        isinstance(value, Tensor)
        and not value.is_inference()
        and not value.is_quantized
    )


def _put(
    x: Tensor, indices: Any, values: Any, accumulate: bool = False
) -> Tensor | None:
    """Trace an indexed write that stock gets wrong.

    It drops duplicates that should add up, and knows a mask only with one value.
    """
    parts = indices if isinstance(indices, tuple) else (indices,)
    has_mask = any(map(is_mask, parts))
    is_hard = has_mask and (len(parts) > 1 or getattr(values, "ndim", 0) > 0)
    # It loses a write behind a new axis, and fails on several lists that are not first.
    lists = [n for n, part in enumerate(parts) if is_a_list(part)]
    is_apart = len(lists) > 1 and lists[-1] >= len(lists)
    is_hard = is_hard or is_apart or any(part is None or part is True for part in parts)
    with unrecorded():
        # torch's inference of shapes would divide by zero, and end the process.
        is_hard = is_hard or (not has_mask and not x[parts].numel())
    # And it takes a complex tensor for one of real pairs.
    if accumulate or is_hard or x.is_complex():
        return _scattered(x, lambda places: places[parts], values, accumulate)
    if has_mask and (more := x.dim() - parts[0].dim()):
        # It would line the mask up with the last axes, and not with the first.
        filling = torch.as_tensor(values, dtype=x.dtype, device=x.device)
        return torch.where(parts[0][(..., *[None] * more)], filling, x)
    return None


def _broadcast(x: Tensor, indices: Any, values: Any) -> Any:
    """Broadcast the values first.

    To do that itself, an assignment records the example's sizes.
    """
    if not isinstance(values, Tensor) or not values.dim():
        return values
    with unrecorded():
        if (shape := x[indices].shape) == values.shape:
            return values
    while values.dim() > len(shape):
        values = values[0]
    return values.expand_as(x[indices])


class ViewWrites:
    def __init__(self) -> None:
        self._views = WeakTensorKeyDictionary()

    def refresh(self, tree: Any) -> None:
        for leaf in filter(torch.is_tensor, pytree.tree_leaves(tree)):
            view = self._views.get(leaf)
            if view and view.version != version_of(leaf):
                _record_as(leaf, view.take(view.base))
                view.version = version_of(leaf)

    def _follow_layout(
        self, base: Tensor, name: str, change: Callable[[Tensor], Tensor]
    ) -> None:
        """Keep the views' layout, as their base is about to change its own."""
        views = {leaf: view for leaf, view in self._views.items() if view.base is base}
        self.refresh(list(views))
        before = base.clone()

        def as_it_was(take: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
            if name in _SWAPPING:
                return lambda new: take(change(new.clone()))
            return lambda new: take(new.reshape_as(before))

        for leaf, view in views.items():
            if name in _REPLACING:
                del self._views[leaf]
            else:
                view.take = as_it_was(view.take)

    def _written(self, target: Tensor) -> None:
        if view := self._views.get(target):
            view.version = version_of(target)
            _record_as(view.base, _scattered(view.base, view.take, target))

    def _note(self, make: Callable[[Tensor], Any], source: Tensor, result: Any) -> None:
        parent = self._views.get(source) or _View(source, lambda base: base, 0)
        memory = source if base_of(source) is None else base_of(source)
        several = isinstance(result, (tuple, list))
        for index, made in enumerate(result if several else [result]):
            if _is_tracked(made) and made is not source and base_of(made) is memory:

                def take(base: Tensor, index: int = index) -> Tensor:
                    again = make(parent.take(base))
                    return again[index] if several else again  # type: ignore[no-any-return]

                self._views[made] = _View(parent.base, take, version_of(made))

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        self.refresh((args, kwargs))
        if _is_tracked(out := kwargs.get("out")) and out in self._views:
            result = func(*args, **kwargs)
            self._written(result)
            return result
        if func.__name__ == "einsum" and len(args) == 2 and _is_tracked(args[1]):
            result = func(*args)
            self._note(lambda source: func(args[0], source), args[1], result)
            return result
        if not args or not _is_tracked(args[0]):
            return func(*args, **kwargs)
        target, *rest = args
        if (
            func is Tensor.copy_
            and getattr(rest[0], "dtype", target.dtype) != target.dtype
        ):
            # Stock would give the target the dtype of what is written.
            rest[0] = rest[0].to(target.dtype)
            args = target, *rest
        version = version_of(target)
        view = self._views.get(target)
        if _writes(func, kwargs):
            _part_from_its_constant(view.base if view else target)
        if not view and func.__name__ in _RESHAPING | _REPLACING:
            self._follow_layout(
                target, func.__name__, lambda x: func(x, *rest, **kwargs)
            )
        written = None
        if func.__name__ in ("__setitem__", "index_put", "index_put_"):
            if func.__name__ != "__setitem__" and rest:
                rest[0] = tuple(rest[0])
            written = _put(target, *rest, **kwargs)
            if written is None and func.__name__ == "__setitem__":
                rest[1] = _broadcast(target, *rest)
                args = target, *rest
        if written is not None:
            with unrecorded():
                result = func(*args, **kwargs)
            _record_as(target if result is None else result, written)
        elif view and func.__name__ in _COPYING:
            # On a copy: stock would follow these back through the view, and mistake it.
            result = func(written := target.clone(), *rest, **kwargs)
            with unrecorded():
                target.copy_(written)
            _record_as(target, written)
            result = None if result is None else target
        else:
            result = func(*args, **kwargs)
        if func.__name__ == "detach":
            # torch does not call it a view, though it shares the memory.
            parent = view or _View(target, lambda base: base, 0)
            self._views[result] = _View(parent.base, parent.take, version)
        elif version_of(target) == version:
            self._note(lambda source: func(source, *rest, **kwargs), target, result)
        elif view and func.__name__ in _RESHAPING:
            take, view.version = view.take, version_of(target)
            view.take = lambda base: func(take(base).clone(), *rest, **kwargs)
        elif view and func.__name__ in _REPLACING:
            del self._views[target]
        else:
            self._written(target)
        return result
