"""Our rewrites and lowerings, in the place of stock's translations and decompositions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import onnx_ir as ir
import torch
from torch.fx import Node

from onnx_symbolics._compat import (
    OpOverload,
    patches,
    private_aten,
    pytree,
    schema_of,
    stock_dynamo,
)
from onnx_symbolics._core import (
    FIX_THE_AXIS,
    ONNX_DTYPES,
    FixedSize,
    Unsupported,
    at,
    downstream,
    no_translation,
    recorded_line,
)
from onnx_symbolics.exporters._request import Request
from onnx_symbolics.exporters.dynamo._assumed_sizes import declare_fixed_sizes
from onnx_symbolics.exporters.dynamo._constants import (
    empty_translation,
    with_exact_constants,
)
from onnx_symbolics.exporters.dynamo._example_sides import return_flags
from onnx_symbolics.exporters.dynamo._failures import (
    part_shared_buffers,
    refuse_writes_that_go_wrong,
    select_written_pieces,
)
from onnx_symbolics.exporters.dynamo._size_arithmetic import (
    mark_size_arithmetic,
    size_translation,
)
from onnx_symbolics.fixes import FIXES, Axis, Builder, Lowering, Operand, Site
from onnx_symbolics.passes import IS_NEVER_EMPTY, IS_USERS

_RANK_VARIES = "onnx_symbolics.rank_varies"
_IS_RESULT = "onnx_symbolics.is_result"
_NUMBER_DTYPES = {
    torch.SymBool: torch.bool,
    torch.SymInt: torch.int64,
    torch.SymFloat: torch.float32,
}
# How a translation says that it cannot take its arguments.
_DECLINED = (
    *(NotImplementedError, AssertionError, TypeError, ValueError),
    torch.onnx.OnnxExporterError,
)
_CASTS = (
    private_aten.to_copy.default,
    torch.ops.prims.convert_element_type.default,
)


def _axis(size: Any) -> Axis:
    if isinstance(size, int) or size.node.expr.is_number:
        return Axis(int(size))
    least = size.node.shape_env.bound_sympy(size.node.expr).lower
    return Axis(None, size.node.hint, int(least) if least > 0 else 0)


def _operand(argument: Any, value: Any) -> Any:
    """Return an argument as a lowering takes it.

    `argument` is from the FX node, and `value` is what stock made of it.
    """
    if isinstance(argument, (list, tuple)):
        return [_operand(*pair) for pair in zip(argument, value, strict=True)]
    if not isinstance(argument, Node):
        return argument
    known = argument.meta["val"]
    if isinstance(known, torch.Tensor):
        return Operand(value, known.dtype, tuple(map(_axis, known.shape)))
    if type(known) in _NUMBER_DTYPES:
        return Operand(value, _NUMBER_DTYPES[type(known)], (), is_number=True)
    return known


def _rank_is_free(node: Node) -> bool:
    """Return whether only element-wise operators stand between a node and the outputs."""
    pending, seen = list(node.users), set()
    while pending:
        user = pending.pop()
        if user in seen or user.op == "output":
            continue
        tags = getattr(user.target, "tags", ())
        if torch.Tag.pointwise not in tags and user.target not in _CASTS:
            return False
        seen.add(user)
        pending += user.users
    # The output of a branch or a loop body is not the model's.
    return any(n.meta.get(_IS_RESULT) for n in node.graph.find_nodes(op="output"))


def _applies(lowering: Lowering, node: Node) -> bool:
    values = [n.meta["val"] for n in (node, *node.all_input_nodes)]
    leaves = pytree.tree_leaves([values, node.args])
    return not any(isinstance(leaf, complex) for leaf in leaves) and all(
        leaf.dtype in ONNX_DTYPES or (leaf.is_complex() and lowering.takes_complex)
        for leaf in leaves
        if isinstance(leaf, torch.Tensor)
    )


def _translation(
    lowering: Lowering, node: Node, stock: Callable[..., Any] | None
) -> Callable[..., Any]:
    op = node.target
    assert isinstance(op, OpOverload)

    def translate(*args: Any, **kwargs: Any) -> Any:
        names = [argument.name for argument in schema_of(op).arguments]
        given = {**dict(zip(names, node.args, strict=False)), **node.kwargs}
        values = {**dict(zip(names, args, strict=False)), **kwargs}
        arguments = {a.name: a.default_value for a in schema_of(op).arguments}
        if isinstance(arguments.get("dtype"), int):
            # A schema gives its default dtype as a number.
            arguments["dtype"] = node.meta["val"].dtype
        arguments |= {name: _operand(given[name], values[name]) for name in given}
        known = node.meta["val"]
        site = Site(
            schema_of(op).name,
            # Stock writes this opset too, and converts the graph afterwards.
            stock_dynamo.TORCHLIB_OPSET,
            getattr(known, "dtype", None),
            lambda: recorded_line(node.meta.get("stack_trace")),
            lambda: _rank_is_free(node),
        )
        g = Builder(site, node.name)
        result = lowering(g, op, arguments)
        if result is None:
            if stock is None:
                raise _no_translation(node)
            return stock(*args, **kwargs)
        results = [result] if isinstance(result, ir.Value) else result
        for value in results:
            if value.producer() in g.nodes:
                # torch knows the shape better, and sets it on the Identity.
                value.shape = None
        if g.rank_varies:
            g.nodes[-1].meta[_RANK_VARIES] = True
        tracer = stock_dynamo.current_tracer
        assert tracer is not None
        tracer.nodes.extend(g.nodes)
        outputs = [tracer.opset.Identity(value) for value in results]
        for output, value in zip(outputs, results, strict=True):
            if isinstance(value.type, ir.TensorType) and not lowering.takes_complex:
                output.dtype = value.dtype
        return outputs[0] if isinstance(result, ir.Value) else outputs

    return translate


def _no_translation(node: Node) -> Unsupported:
    # What the model called, rather than the primitive that it was taken apart into.
    called = str(node.meta.get("original_aten", node.target)).replace(".", "::", 1)
    line = recorded_line(node.meta.get("stack_trace"))
    if type(node.meta.get("val")) in _NUMBER_DTYPES:
        what = f"{getattr(node.target, '__name__', '')} of a size{at(line)} cannot be expressed in ONNX here."
        return FixedSize(f"{what} {FIX_THE_AXIS}").decided_at(line)
    return no_translation(called.partition(".")[0], line, node.target)


def _rewriting(
    ours: Callable[..., Any], stock: Callable[..., Any] | None
) -> Callable[..., Any]:
    running = False

    def decompose(*args: Any, **kwargs: Any) -> Any:
        nonlocal running
        result = NotImplemented
        if not running:
            running = True
            try:
                result = ours(*args, **kwargs)
            finally:
                running = False
        return stock(*args, **kwargs) if stock and result is NotImplemented else result

    return decompose


def _forget_shapes_of_varying_rank(graph: ir.Graph) -> None:
    """Drop the shapes that follow a rank which varies, or the optimizer and the runtime
    would plan with them.
    """
    for value in downstream(graph, lambda node: node.meta.get(_RANK_VARIES, False)):
        if not value.is_graph_output():
            value.shape = None
        elif value.shape is not None:
            value.shape = ir.Shape([None] * len(value.shape))


def _name_results_after_their_casts(program: torch.export.ExportedProgram) -> None:
    """Name each result after its last cast.

    Stock sums halves in float32 and casts back, but returns the node before the cast.
    """
    results: Any = program.graph.output_node().args[0]
    for spec, result in zip(program.graph_signature.output_specs, results, strict=True):
        if isinstance(result, Node) and result.target in _CASTS:
            spec.arg.name = result.name


def _mark_pools(program: torch.export.ExportedProgram, graph: ir.Graph) -> None:
    """Mark the means that were global pools, which take no empty image."""
    pools = {
        n.name for n in program.graph.nodes if "pool" in str(n.meta.get("torch_fn"))
    }
    for node in graph if pools else ():
        node.meta[IS_NEVER_EMPTY] = node.outputs[0].name in pools


def _explaining(node: Node, translate: Callable[..., Any]) -> Callable[..., Any]:
    def explained(*args: Any, **kwargs: Any) -> Any:
        try:
            return translate(*args, **kwargs)
        except _DECLINED as error:
            raise _no_translation(node) from error

    return explained


def _one_version_of_each_function(model: ir.Model) -> None:
    """Give all functions one version.

    Stock gives a loop's body another than a branch, and cannot nest the two.
    """
    for function in model.functions.values():
        for domain in function.opset_imports.keys() & model.opset_imports.keys():
            if domain.startswith("pkg.torch"):
                function.opset_imports[domain] = model.opset_imports[domain]


@contextmanager
def lowered(request: Request) -> Iterator[None]:
    """Apply the user's fixes, and ours to every operator that the user has not translated."""
    own = request.options.get("custom_translation_table") or {}
    users = {*own, *request.fixed_operators}
    lowerings = [
        pair for fix in FIXES for pair in fix.lowerings if pair[0] not in users
    ]
    lowerings += [pair for fix in request.fixes for pair in fix.lowerings]
    rewrites = [pair for fix in FIXES for pair in fix.rewrites if pair[0] not in users]
    rewrites += [pair for fix in request.fixes for pair in fix.rewrites]
    ours = {op: f for op, f in lowerings if not f.torchscript_only}
    # These serve TorchScript directly too, so they promote their own operands.
    promoting = {op for fix in FIXES if fix.every_opset for op, _ in fix.lowerings}
    promoting -= users
    stock_table = patches.DECOMPOSITIONS.current
    stock_rule = patches.PROMOTION_RULE.current
    stock_dispatch = patches.DISPATCH.current
    stock_translate = patches.TRANSLATE_PROGRAM.current

    stock_decompose = patches.DECOMPOSE_PROGRAM.current

    def decompose(program: torch.export.ExportedProgram, **options: Any) -> Any:
        refuse_writes_that_go_wrong(program)
        select_written_pieces(program)
        part_shared_buffers(program)
        return stock_decompose(program, **options)

    def lowering_of(node: Node) -> Lowering | None:
        lowering = ours.get(node.target)  # type: ignore[call-overload]
        return lowering if lowering and _applies(lowering, node) else None

    def table(translated: set[Any]) -> Any:
        table = stock_table(translated | set(ours))
        # Inside out, so that a later fix sees a call first.
        for op, rewrite in rewrites:
            table[op] = _rewriting(rewrite, table.get(op))
        return table

    def rule(node: Node, rules: Any) -> Any:
        return (
            None
            if node.target in promoting and lowering_of(node)
            else stock_rule(node, rules)
        )

    def dispatch(node: Node, registry: Any) -> tuple[Any, str]:
        if exact := size_translation(node):
            return exact, ""
        stock, message = stock_dispatch(node, registry)
        if node.target not in own and (constants := empty_translation(node)):
            return constants, message
        lowering = lowering_of(node)
        if not lowering and not stock:
            raise _no_translation(node)
        if stock and node.target not in own:
            stock = _explaining(node, with_exact_constants(node, stock))
        return _translation(lowering, node, stock) if lowering else stock, message

    def translate(program: torch.export.ExportedProgram, **options: Any) -> Any:
        for module in program.graph_module.modules():
            mark_size_arithmetic(module.graph)
        # Stock drops torch's assertions, and would translate what they had asked.
        program.graph.eliminate_dead_code()
        for node in program.graph.nodes:
            if getattr(node.meta.get("val"), "dtype", None) is torch.complex32:
                raise _no_translation(node)
        _name_results_after_their_casts(program)
        program.graph.output_node().meta[_IS_RESULT] = True
        result = stock_translate(program, **options)
        _forget_shapes_of_varying_rank(result.model.graph)
        _one_version_of_each_function(result.model)
        for node in result.model.graph.all_nodes() if own else ():
            origin = node.metadata_props.get("pkg.torch.onnx.fx_node", "")
            node.meta[IS_USERS] = any(f"torch.ops.{op}" in origin for op in own)
        _mark_pools(program, result.model.graph)
        return_flags(program, result.model.graph)
        declare_fixed_sizes(program, result.model.graph)
        return result

    with (
        patches.DECOMPOSITIONS.replaced_by(table),
        patches.DECOMPOSE_PROGRAM.replaced_by(decompose),
        patches.PROMOTION_RULE.replaced_by(rule),
        patches.DISPATCH.replaced_by(dispatch),
        patches.TRANSLATE_PROGRAM.replaced_by(translate),
    ):
        yield
