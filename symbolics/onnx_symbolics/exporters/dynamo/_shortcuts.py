"""Spares stock the work that is most of its time on a small model. No graph changes."""

import functools
import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import onnx_ir as ir

from onnx_symbolics._compat import patches
from onnx_symbolics._compat.attributes import pattern_of
from onnx_symbolics.exporters.dynamo._caches import reused_tables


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


@functools.lru_cache(maxsize=2**15)
def _may_match(rule: Any, op_type: str) -> bool:
    roots = pattern_of(rule).output_nodes
    return len(roots) != 1 or roots[0].op.matches(op_type)


def _rules_by_operator() -> AbstractContextManager[None]:
    """The optimizer sets up a whole match for every rule at every node."""
    stock = patches.TRY_RULE.original

    def try_rule(
        rule: Any, model: Any, graph: Any, node: ir.Node, **options: Any
    ) -> Any:
        if not _may_match(rule, node.op_type):
            return None
        return stock(rule, model, graph, node, **options)

    return patches.TRY_RULE.replaced_by(try_rule)


@contextmanager
def shortcuts() -> Iterator[None]:
    with (
        _fewer_collections(),
        reused_tables(),
        patches.CALLABLE_ANNOTATION.replaced_by(_CheapCallable()),
        _rules_by_operator(),
    ):
        yield
