"""What stock does anew for every export, which is most of its time on a small model."""

import functools
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import torch
from onnxscript.function_libs.torch_lib.registration import default_registry
from torch._export import utils
from torch.onnx._internal import _lazy_import
from torch.onnx._internal.exporter import _registration
from torch.onnx._internal.exporter._registration import ONNXRegistry
from torch.onnx._internal.exporter._torchlib import _torchlib_registry

from onnx_symbolics.exporters._torch import swapped

_stock_registry = ONNXRegistry.from_torchlib
_stock_materialize = utils._materialize_cpp_cia_ops


@functools.lru_cache(maxsize=1)
def _translations(_known: object) -> Any:
    """Listing them parses the source of each, and is the same for every opset."""
    return _lazy_import.onnxscript_apis.get_torchlib_ops()  # type: ignore[attr-defined]


@functools.lru_cache(maxsize=16)
def _registry(opset: int, known: object) -> ONNXRegistry:
    translations = _translations(known)
    listing = SimpleNamespace(get_torchlib_ops=lambda: translations)
    with swapped(_registration, "onnxscript_apis", listing):
        return _stock_registry(opset)


@functools.lru_cache(maxsize=1)
def _materialize(_known: object) -> None:
    _stock_materialize()


class _CheapCallable:
    """`py_impl` spells out `Callable[P, T]` on each of its 11,000 calls an export."""

    def __getitem__(self, _: object) -> None:
        return None

    def __instancecheck__(self, value: object) -> bool:
        return callable(value)


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Those calls' short-lived closures set off full collections, a third of an export."""
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0] and max(thresholds[0], 200_000))
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def reused_tables() -> Iterator[None]:
    """Both are rebuilt once a library has added an operator or a translation."""
    operators = hash(frozenset(torch._C._dispatch_get_all_op_names()))

    def registry(opset_version: int) -> ONNXRegistry:
        torchs = _torchlib_registry.get_torchlib_ops()
        onnxscripts = [f.overloads + f.complex for f in default_registry.values()]
        known = (operators, len(torchs), sum(map(len, onnxscripts)))
        shared = _registry(opset_version, known)
        # A copy, since the user's own translations are added to it.
        copy: Any = ONNXRegistry()
        copy._opset_version = opset_version
        copy.functions = {op: list(found) for op, found in shared.functions.items()}
        return copy  # type: ignore[no-any-return]

    with (
        _fewer_collections(),
        swapped(torch._ops, "Callable", _CheapCallable()),
        swapped(ONNXRegistry, "from_torchlib", staticmethod(registry)),
        swapped(utils, "_materialize_cpp_cia_ops", lambda: _materialize(operators)),
    ):
        yield
