"""The tables that stock builds anew for every export, kept for the next one."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from onnxscript.function_libs.torch_lib.registration import default_registry

from onnx_symbolics._compat import core, opset_of, patches, stock_dynamo


@functools.lru_cache(maxsize=1)
def _translations(_known: object) -> Any:
    """Listing them parses the source of each, and is the same for every opset."""
    return stock_dynamo.onnxscript_apis.get_torchlib_ops()


@functools.lru_cache(maxsize=16)
def _registry(opset: int, known: object) -> Any:
    translations = _translations(known)
    listing = SimpleNamespace(get_torchlib_ops=lambda: translations)
    with patches.REGISTRY_SOURCE.replaced_by(listing):
        return patches.BUILD_REGISTRY.original(opset)


@functools.lru_cache(maxsize=1)
def _materialize(_known: object) -> None:
    patches.MATERIALIZE_OPERATORS.original()


@functools.lru_cache(maxsize=2**14)
def _can_be_kept_whole(_known: object, op: Any) -> Any:
    return patches.CAN_BE_KEPT_WHOLE.original(op)


@contextmanager
def reused_tables() -> Iterator[None]:
    """All are rebuilt once a library has added an operator or a translation."""
    operators = hash(frozenset(core.all_op_names()))

    def registry(opset_version: int) -> Any:
        torchs = stock_dynamo.own_translations()
        onnxscripts = [f.overloads + f.complex for f in default_registry.values()]
        known = (operators, len(torchs), sum(map(len, onnxscripts)))
        shared = _registry(opset_version, known)
        # A copy, since the user's own translations are added to it.
        copy = stock_dynamo.ONNXRegistry()
        opset_of.set(copy, opset_version)
        copy.functions = {op: list(found) for op, found in shared.functions.items()}
        return copy

    with (
        patches.BUILD_REGISTRY.replaced_by(staticmethod(registry)),
        patches.MATERIALIZE_OPERATORS.replaced_by(lambda: _materialize(operators)),
        patches.CAN_BE_KEPT_WHOLE.replaced_by(
            functools.partial(_can_be_kept_whole, operators)
        ),
    ):
        yield
