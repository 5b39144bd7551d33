"""Spares stock the work that is most of its time on a small model. No graph changes."""

import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import SimpleNamespace
from typing import Any

import onnx_ir as ir
from onnxscript.function_libs.torch_lib.registration import default_registry

from onnx_symbolics._compat import core, opset_of, patches, pattern_of, stock_dynamo
from onnx_symbolics._core import backends_off, fewer_collections


@functools.lru_cache(maxsize=1)
def _translations(_known: object) -> Any:
    """List torch's translations once.

    That parses the source of each, and is the same for every opset.
    """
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
def _reused_tables() -> Iterator[None]:
    """Reuse stock's tables between exports, until a library adds an operator or a translation."""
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


class _CheapCallable:
    """A `Callable` that costs nothing to subscript, as `py_impl` does 11,000 times an export."""

    def __getitem__(self, _: object) -> None:
        return None

    def __instancecheck__(self, value: object) -> bool:
        return callable(value)


@functools.lru_cache(maxsize=2**15)
def _may_match(rule: Any, op_type: str) -> bool:
    roots = pattern_of(rule).output_nodes
    return len(roots) != 1 or roots[0].op.matches(op_type)


def _rules_by_operator() -> AbstractContextManager[None]:
    """Try each of the optimizer's rules only at its own operator, where stock sets up a
    match at every node.
    """
    stock = patches.TRY_RULE.original

    def try_rule(
        rule: Any, model: Any, graph: Any, node: ir.Node, **options: Any
    ) -> Any:
        if not _may_match(rule, node.op_type):
            return None
        return stock(rule, model, graph, node, **options)

    return patches.TRY_RULE.replaced_by(try_rule)


def _fewer_overrides() -> AbstractContextManager[None]:
    """Skip the kernels that stock registers for 1,400 operators, to have most do what
    they do anyway.
    """
    stock = patches.DECOMPOSE_PROGRAM.original

    def is_own(op: Any, function: Any) -> bool:
        if isinstance(function, functools.partial):
            return function.keywords.get("kernel") is op
        return function is stock_dynamo.own_decomposition(op)

    def decompose(program: Any, *, cia_to_decomp: Any, **options: Any) -> Any:
        graphs = (module.graph for module in program.graph_module.modules())
        used = {node.target for graph in graphs for node in graph.nodes}
        needed = {
            op: function
            for op, function in cia_to_decomp.items()
            if op in used or not is_own(op, function)
        }
        return stock(program, cia_to_decomp=needed, **options)

    return patches.DECOMPOSE_PROGRAM.replaced_by(decompose)


def _fewer_reruns() -> AbstractContextManager[None]:
    """Skip the third time that stock works out each node's shape, to promote types."""
    stock = patches.PROMOTE_NODE.original

    def run_node(interpreter: Any, node: Any) -> Any:
        rule = patches.PROMOTION_RULE.current(node, interpreter.type_promotion_table)
        is_known = node.op == "call_function" and node.meta.get("val") is not None
        return node.meta["val"] if is_known and not rule else stock(interpreter, node)

    return patches.PROMOTE_NODE.replaced_by(run_node)


@contextmanager
def shortcuts() -> Iterator[None]:
    with (
        fewer_collections(),
        _reused_tables(),
        patches.BACKENDS_OFF.replaced_by(backends_off),
        patches.CALLABLE_ANNOTATION.replaced_by(_CheapCallable()),
        _rules_by_operator(),
        _fewer_overrides(),
        _fewer_reruns(),
    ):
        yield
