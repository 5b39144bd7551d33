"""Running a model leaves its caches, counters and statistics as they were."""

import collections
import itertools
import operator
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy
import torch

from onnx_symbolics._compat import (
    buffers_of,
    compiled_of,
    jit,
    parameters_of,
    submodules_of,
    unrecorded,
)
from onnx_symbolics._core._weights import Contents, equal_tensors, is_dense

# The nearest come first, so a model that points to its trainer's dataset loses nothing.
MAX_OBJECTS = 200_000
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "onnx_symbolics", "torch"}
_TABLES = (parameters_of.name, buffers_of.name, submodules_of.name)
_BOOKKEEPING = {*_TABLES, *(key for key in vars(torch.nn.Module()) if "hook" in key)}
_ATOMS = (type(None), bool, int, float, complex, str, bytes)
_Items = list[tuple[Any, Any]]


class Write(NamedTuple):
    """A piece of state that has changed."""

    name: str
    in_place: bool = False
    # It is a new object, whose contents may be the old one's.
    is_object: bool = False


class _Holder(NamedTuple):
    """A container or an object, and what it held."""

    label: Callable[[Any], str]
    read: Callable[[], _Items]
    write: Callable[[_Items], object]
    items: _Items


def equal(first: Any, second: Any) -> bool:
    """Return whether two numbers, strings, arrays or tensors have the same value."""
    if isinstance(first, numpy.ndarray) and isinstance(second, numpy.ndarray):
        return first.shape == second.shape and first.tobytes() == second.tobytes()
    if not (is_dense(first) and is_dense(second)):
        is_plain = isinstance(first, _ATOMS) and isinstance(second, _ATOMS)
        return first is second or (is_plain and bool(first == second))
    return equal_tensors(first, second)


def _is_value(value: object) -> bool:
    return isinstance(value, (*_ATOMS, torch.Tensor, numpy.ndarray))


def _attribute_label(path: str) -> Callable[[Any], str]:
    return lambda key: f"{path}.{key}".removeprefix(".")


def _table(table: dict[Any, Any], label: Callable[[Any], str]) -> _Holder:
    # A subclass may forbid these methods.
    ordered = collections.OrderedDict
    base: Any = ordered if isinstance(table, ordered) else dict

    def write(items: _Items) -> None:
        base.clear(table)
        for key, value in items:
            base.__setitem__(table, key, value)

    return _Holder(label, lambda: list(base.items(table)), write, [*base.items(table)])


def _collection(values: Any, path: str) -> _Holder:
    def write(items: _Items) -> None:
        values.clear()
        add = values.update if isinstance(values, set) else values.extend
        add(value for _, value in items)

    return _Holder(
        lambda _: path, lambda: list(enumerate(values)), write, list(enumerate(values))
    )


def _attributes(owner: Any, names: list[str], path: str) -> _Holder:
    def read() -> _Items:
        return [(name, getattr(owner, name)) for name in names if hasattr(owner, name)]

    def write(items: _Items) -> None:
        for name, value in items:
            setattr(owner, name, value)

    return _Holder(_attribute_label(path), read, write, read())


def _generator(generator: torch.Generator, path: str) -> _Holder:
    def read() -> _Items:
        return [("state", generator.get_state())]

    return _Holder(
        lambda _: path, read, lambda items: generator.set_state(items[0][1]), read()
    )


def _is_users(kind: type) -> bool:
    return str(kind.__module__).split(".")[0] not in _LIBRARIES


def _class_attributes(kind: type) -> list[str]:
    """Return the containers that its instances share, as after `cache = []` in its body."""
    return [
        name
        for name, value in (vars(kind) if _is_users(kind) else {}).items()
        if type(value) in (list, dict, set) and not name.startswith("__")
    ]


def _holders(value: Any, path: str) -> Iterator[_Holder]:
    kind, is_code = type(value), isinstance(value, (type, types.ModuleType))
    if isinstance(value, torch.jit.ScriptModule):
        held = jit.module_iterators(compiled_of(value))["named_attributes"]
        names = [n for n, item in held if isinstance(item, (*_ATOMS, torch.Tensor))]
        yield _attributes(value, names, path)
        return
    if isinstance(value, torch.nn.modules.lazy.LazyModuleMixin):
        # Its first run makes it another class, which cannot be undone.
        return
    if isinstance(value, dict):
        yield _table(value, lambda key: f"{path}[{key!r}]")
    elif isinstance(value, (list, set, collections.deque)):
        yield _collection(value, path)
    elif isinstance(value, torch.Generator):
        yield _generator(value, path)
    if shared := _class_attributes(kind):
        yield _attributes(kind, shared, path)
    if isinstance(value, torch.nn.Module):
        for table in (vars(value), *(vars(value)[name] for name in _TABLES)):
            yield _table(table, _attribute_label(path))
    elif kind is types.SimpleNamespace or (_is_users(kind) and not is_code):
        if type(getattr(value, "__dict__", None)) is dict:
            yield _table(vars(value), _attribute_label(path))
        if slots := [
            name
            for owner in kind.__mro__
            if "__slots__" in vars(owner)
            for name, member in vars(owner).items()
            if isinstance(member, types.MemberDescriptorType)
        ]:
            yield _attributes(value, slots, path)


def _scripted_state(model: Any) -> set[int]:
    """Identify the buffers of scripted code, whose writes no watch can see."""
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    return {
        id(buffer)
        for module in modules
        if isinstance(module, torch.jit.ScriptModule)
        for buffer in module.buffers(recurse=False)
    }


class Snapshot:
    """All that can be reached from the model, and from objects among its arguments."""

    def __init__(self, model: Any, arguments: Iterable[Any] = ()) -> None:
        self._holders: list[_Holder] = []
        roots = [("", model)] if isinstance(model, torch.nn.Module) else []
        roots += [(type(x).__name__, x) for x in arguments if not torch.is_tensor(x)]
        with unrecorded():
            self._contents = Contents(self._walk(roots), _scripted_state(model))

    def _walk(self, roots: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        """Notes each holder, and yields the tensors and arrays."""
        pending, seen = collections.deque(roots), set[int]()
        while pending and len(seen) < MAX_OBJECTS:
            path, value = pending.popleft()
            if id(value) in seen:
                continue
            seen.add(id(value))
            if is_dense(value) or type(value) is numpy.ndarray:
                yield path, value
            elif torch.is_tensor(value):
                # A subclass, such as a quantized weight, keeps its elements in others.
                pending += ((path, item) for item in vars(value).values())
            elif isinstance(value, tuple):
                pending += ((path, item) for item in value)
            elif isinstance(value, torch.jit.ScriptModule):
                label = _attribute_label(path)
                pending += ((label(n), child) for n, child in value.named_children())
            for holder in () if torch.is_tensor(value) else _holders(value, path):
                self._holders.append(holder)
                pending += (
                    (holder.label(key), item)
                    for key, item in holder.items
                    if not isinstance(item, _ATOMS)
                    and not (isinstance(key, str) and key in _BOOKKEEPING)
                )

    def _changed_holders(self) -> Iterator[tuple[_Holder, _Items]]:
        for holder in self._holders:
            now = holder.read()
            # Most have not changed, and this finds so without a loop in Python.
            flat = map(itertools.chain.from_iterable, (holder.items, now))
            if len(now) != len(holder.items) or not all(map(operator.is_, *flat)):
                yield holder, now

    def writes(self) -> list[Write]:
        """Return the pieces of state that have another value by now."""
        found: list[Write] = []
        missing = object()
        with unrecorded():
            for holder, now in self._changed_holders():
                old, new = dict(holder.items), dict(now)
                found += [
                    Write(holder.label(key), is_object=not _is_value(new.get(key)))
                    for key in {**old, **new}
                    if not equal(old.get(key, missing), new.get(key, missing))
                ]
            found += [Write(name, in_place=True) for name in self._contents.changed()]
        return list(dict.fromkeys(found))

    def _restore(self) -> None:
        try:
            with unrecorded():
                for holder, _ in self._changed_holders():
                    holder.write(holder.items)
                self._contents.restore()
        except KeyboardInterrupt:
            # Half a model is worse than a moment's wait.
            self._restore()
            raise

    @contextmanager
    def restoring(self, *, is_real: bool = True) -> Iterator[None]:
        """Undo all that the block changes. Without `is_real` it runs on fake tensors."""
        try:
            with self._contents.watching() if is_real else nullcontext():
                yield
        finally:
            self._restore()


def preserved(
    model: Any, arguments: Iterable[Any] = ()
) -> AbstractContextManager[None]:
    """Leave the model and the objects among its arguments as they are now."""
    return Snapshot(model, arguments).restoring()
