"""Chooses what translates each operator under the TorchScript exporter.

In order: the user's own symbolic or fix, a lowering, stock's symbolic, and dynamo's translation
where stock's is missing, distrusted, fails, or gives another type than was traced.

The exporter's passes cast operands as they see fit, which would undo our nodes. So we
leave a placeholder with the result's type, and `expand` fills it in once it is done.
"""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import compress
from types import SimpleNamespace
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import jit, overrides_of, patches, schema_of, symbolics_of
from onnx_symbolics._core import (
    ONNX_DTYPES,
    TORCH_DTYPES,
    Line,
    Unsupported,
    dataflow,
    nested,
    no_translation,
    recorded_line,
)
from onnx_symbolics.exporters import _template
from onnx_symbolics.exporters._request import Request
from onnx_symbolics.exporters.torchscript import _dynamo_bridge
from onnx_symbolics.exporters.torchscript._graph import all_nodes
from onnx_symbolics.exporters.torchscript._op_calls import (
    OpCall,
    TracedNode,
    constant_of,
    dtype_of,
    sizes_of,
)
from onnx_symbolics.fixes import FIXES, NAMESPACE, Builder, Operand, Site, aten
from onnx_symbolics.passes import remove_if_unread

_DOMAIN = "onnx_symbolics"
# Given a prefix for names and the inputs: the nodes, and the results.
_Filling = Callable[[str, list[Any]], tuple[list[ir.Node], Sequence[ir.Value]]]
_Type = tuple[torch.dtype, Sequence[object] | None]


def has_own_symbolic(name: str) -> bool:
    """Return whether the user has registered one for the operator."""
    group = patches.FIND_SYMBOLICS.original(name)
    return bool(group and overrides_of(symbolics_of(group)))


def _differs_from_trace(node: Any, made: Any) -> bool:
    outputs = made if isinstance(made, (list, tuple)) else [made]
    for traced, output in zip(node.outputs(), outputs, strict=False):
        if output is None or not (dtype := dtype_of(traced)):
            continue
        sizes, expected = sizes_of(output), sizes_of(traced)
        # ONNX gives no type to the result of a node that is not valid.
        if dtype_of(output) != dtype:
            return True
        if sizes is not None and expected is not None:
            pairs = zip(sizes, expected, strict=False)
            if len(sizes) != len(expected) or any(
                None not in p and p[0] != p[1] for p in pairs
            ):
                return True
    return False


def _sparing_constants(
    symbolic: Callable[..., Any], g: Any, values: Sequence[Any], attributes: Any
) -> Any:
    """Call a symbolic on copies of the constants, since its `dim += rank` would write
    to one that other calls share.
    """
    with ExitStack() as stack:
        for value in values:
            number = constant_of(value) if isinstance(value, jit.Value) else None
            if number is not None and not number.dim():
                stack.callback(value.node().t_, "value", number)
                value.node().t_("value", number.clone())
        return symbolic(g, *values, **attributes)


def _input_like(name: str, operand: Operand, traced: Any) -> ir.Value:
    sizes = sizes_of(traced)
    return ir.Value(
        name=name,
        type=ir.TensorType(ONNX_DTYPES[operand.dtype]),
        shape=None if sizes is None else ir.Shape(sizes),
    )


class Lowerings:
    """The translations of one export."""

    def __init__(self, request: Request) -> None:
        self._lowerings = {
            op: (f, fix.every_opset or not f.stands_alone)
            for fix in FIXES
            for op, f in fix.lowerings
            if fix.every_opset or f.torchscript_only or f.stands_alone
        }
        self._distrusted: dict[str, list[tuple[Callable[..., Any], float]]] = {}
        for fix in FIXES:
            for name, when, below in fix.distrusted:
                self._distrusted.setdefault(name, []).append((when, below))
        self._sizes_vary = request.has_dynamic_sizes
        self._fixes, self._fixed = request.fixes, request.fixed_operators
        # The other kinds ask for ATen nodes where stock has no symbolic.
        kind = request.options.get("operator_export_type")
        self._only_onnx = kind in (None, torch.onnx.OperatorExportTypes.ONNX)
        # The calls that were refused, and that took a number from the graph.
        self.needing_plain_sizes: set[tuple[str, Line | None]] = set()
        self._noted: dict[int, TracedNode] = {}
        self._subgraphs: dict[str, _dynamo_bridge.Subgraph] = {}
        self._placeholders: dict[str, str] = {}
        self._fillings: dict[str, _Filling] = {}

    def note_calls(self, graph: Any) -> None:
        for node in all_nodes(graph):
            if noted := TracedNode.of(node):
                self._noted[node.outputsAt(0).unique()] = noted
                self._sizes_vary |= torch.Tag.dynamic_output_shape in noted.op.tags

    def _placeholder(
        self, g: Any, call: OpCall, types: Sequence[_Type], filling: _Filling
    ) -> list[Any]:
        # Like calls share a name, so that modules exported as functions stay alike.
        title = re.sub(r"[^A-Za-z]", "", call.op.overloadpacket.__name__.title())
        name = self._placeholders.setdefault(
            call.signature + repr(types), f"{title}{len(self._placeholders)}"
        )
        self._fillings[name] = filling
        made = g.op(f"{_DOMAIN}::{name}", *call.inputs, outputs=len(types))
        outputs = [made] if len(types) == 1 else list(made)
        for output, (dtype, sizes) in zip(outputs, types, strict=True):
            kind: Any = jit.TensorType.get().with_dtype(dtype.to_real())
            if sizes is not None:
                # The exporter has no complex types, so it sees pairs, as in the graph.
                sizes = [*sizes, 2] if dtype.is_complex else sizes
                kind = kind.with_sizes(
                    [s if isinstance(s, int) else None for s in sizes]
                )
            output.setType(kind)
        return outputs

    def _lower(self, g: Any, call: OpCall) -> Any:
        """Apply the call's lowering. Return None if that leaves it to stock."""
        node, (lowering, heeds_opset) = g.original_node, self._lowerings[call.op]
        site = Site(
            schema_of(call.op).name,
            g.opset if heeds_opset else _dynamo_bridge.DYNAMO_OPSET,
            dtype_of(node.outputsAt(0)),
            lambda: recorded_line(node.sourceRange()),
            lambda: True,
        )
        if (known := call.fold()) is not None:
            return g.op("Constant", value_t=known.to(site.dtype or known.dtype))
        inputs = [
            _input_like(f"input{index}", operand, value)
            for index, (operand, value) in enumerate(
                zip(call.operands, call.inputs, strict=True)
            )
        ]
        operands = [
            dataclasses.replace(operand, value=value)
            for operand, value in zip(call.operands, inputs, strict=True)
        ]
        builder = Builder(site, _template.PREFIX)
        result = lowering(builder, call.op, call.with_operands(operands))
        if result is None or result in inputs:
            return result and call.inputs[inputs.index(result)]
        results = [result] if isinstance(result, ir.Value) else result
        # Else a constant that nothing reads would stay in the file.
        is_read = [bool(value.uses()) for value in inputs]
        call = dataclasses.replace(call, inputs=list(compress(call.inputs, is_read)))
        template = _template.Template(
            list(compress(inputs, is_read)), builder.nodes, results, site.opset, g.opset
        )
        types: list[_Type] = [
            (TORCH_DTYPES[value.dtype], None if shape is None else list(shape))
            for value, shape in zip(results, template.result_shapes(), strict=True)
        ]
        outputs = self._placeholder(g, call, types, template.nodes)
        if isinstance(node.outputsAt(0).type(), jit.ListType):
            return g.op("prim::ListConstruct", *outputs)
        return outputs[0] if isinstance(result, ir.Value) else outputs

    def _bridged(self, g: Any, call: OpCall) -> Any:
        node = g.original_node
        dtypes = list(map(dtype_of, node.outputs()))
        if (known := call.fold()) is not None:
            return g.op("Constant", value_t=known.to(dtypes[0] or known.dtype))
        key = call.signature + repr(dtypes)
        if key not in self._subgraphs:
            self._subgraphs[key] = _dynamo_bridge.translate(
                call, dtypes, g.opset, self._fixes
            )
        subgraph = self._subgraphs[key]
        if subgraph.fixed_a_size and self._sizes_vary:
            raise Unsupported("dynamo can translate it only at the example's sizes.")
        outputs = self._placeholder(g, call, subgraph.results, subgraph.nodes)
        if isinstance(node.outputsAt(0).type(), jit.ListType):
            return g.op("prim::ListConstruct", *outputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def _translate(
        self,
        g: Any,
        noted: TracedNode,
        values: tuple[Any, ...],
        stock: Callable[[], Any] | None,
    ) -> Any:
        node, call = g.original_node, noted.call(values)
        dtypes = {x.dtype for x in call.operands} if call else set()
        dtypes |= {dtype for value in node.outputs() if (dtype := dtype_of(value))}
        is_complex = any(dtype.is_complex for dtype in dtypes)
        if not all(dtype in ONNX_DTYPES or dtype.is_complex for dtype in dtypes):
            call = None
        if call and call.op in self._fixed:
            return self._bridged(g, call)
        if call and is_complex and call.op is aten.size.int:
            (x,), axis = call.operands[:1], call.arguments["dim"]
            if x.axes and isinstance(axis, int):
                # From the front, since the graph has a last axis for the two parts.
                place = g.op("Constant", value_t=torch.tensor(axis % len(x.axes)))
                return g.op("Gather", g.op("Shape", values[0]), place, axis_i=0)
        has_lowering = call and not is_complex and call.op in self._lowerings
        if call and has_lowering and (lowered := self._lower(g, call)) is not None:
            return lowered
        bridge = None
        if call and self._only_onnx:
            bridge = functools.partial(self._bridged, g, call)
        if is_complex:
            # Stock would take the pairs for real numbers.
            stock = None
        order = (
            [bridge, stock]
            if call and self._is_doubted(node, call, g.opset)
            else [stock, bridge]
        )
        made, failure = None, None
        for translate in filter(None, order):
            try:
                made = translate()
                if translate is bridge or not _differs_from_trace(node, made):
                    return made
            except Exception as error:
                failure = failure or error
        if made is not None:
            return made
        if failure and not self._only_onnx:
            raise failure
        name = schema_of(noted.op).name
        if call and any(operand.is_number for operand in call.operands):
            self.needing_plain_sizes.add((name, recorded_line(node.sourceRange())))
        raise self._refusal(g, name) from failure

    def _is_doubted(self, node: Any, call: OpCall, opset: int) -> bool:
        # With `out`, an operator has other arguments than a doubt asks about.
        doubts = self._distrusted.get(schema_of(call.op).name, ())
        return (
            "out" in call.arguments
            or call.is_degenerate
            or call.makes_floats_of_integers(dtype_of(node.outputsAt(0)))
            or any(opset < below and when(**call.arguments) for when, below in doubts)
        )

    def _refusal(self, g: Any, name: str) -> Unsupported:
        return no_translation(
            name,
            recorded_line(g.original_node.sourceRange()),
            name.replace("::", "."),
            "Try opset 18. " * (g.opset < 18 and name.startswith("aten::")),
        )

    def _choose(self, name: str, group: Any, opset: int) -> Callable[..., Any] | None:
        own = overrides_of(symbolics_of(group)) if group else {}
        if usable := [version for version in own if version <= opset]:
            return own[max(usable)]  # type: ignore[no-any-return]
        stock = group and group.get(opset)
        if not stock and not self._only_onnx:
            return None

        def symbolic(g: Any, *values: Any, **attributes: Any) -> Any:
            node = g.original_node
            noted = node.outputsSize() and self._noted.get(node.outputsAt(0).unique())
            run = stock and functools.partial(
                _sparing_constants, stock, g, values, attributes
            )
            if noted and schema_of(noted.op).name.rstrip("_") == name.rstrip("_"):
                return self._translate(g, noted, values, run)
            if not run:
                raise self._refusal(g, name)
            return run()

        return symbolic

    @contextmanager
    def installed(self) -> Iterator[None]:
        stock_group = patches.FIND_SYMBOLICS.current

        def group(name: str) -> Any:
            stock = stock_group(name)
            is_missing = (
                self._only_onnx
                and not stock
                and not name.startswith(("onnx::", "prim::"))
            )
            if not is_missing and not name.startswith(("aten::", f"{NAMESPACE}::")):
                return stock
            return SimpleNamespace(
                get=lambda opset: self._choose(name, stock, opset),
                get_min_supported=lambda: stock and stock.get_min_supported(),
            )

        with patches.FIND_SYMBOLICS.replaced_by(group):
            yield

    def expand(self, model: ir.Model) -> None:
        for node in list(dataflow.all_nodes(model)):
            if node.domain != _DOMAIN:
                continue
            prefix = str(node.outputs[0].name)
            nodes, results = self._fillings[node.op_type](prefix, list(node.inputs))
            for output, result in zip(node.outputs, results, strict=True):
                result.shape = None
                if not output.is_graph_output():
                    output.shape = output.type = None
            for domain in {n.domain for made in nodes for n in nested(made)} - {""}:
                model.opset_imports.setdefault(domain, 1)
            assert node.graph is not None
            ir.convenience.replace_nodes_and_values(
                node.graph, node, [node], nodes, node.outputs, results
            )
            for result in results if len(results) > 1 else ():
                # Such as the indices of a maximum, which most callers drop.
                remove_if_unread(result.producer())
        for value in model.graph.inputs:
            # An input with no name is called after its first user, as in onnx::Pow_0.
            if not value.is_initializer():
                value.name = re.sub(
                    rf"^{_DOMAIN}(::\D+)\d+", r"onnx\1", str(value.name)
                )
        imports = [function.opset_imports for function in model.functions.values()]
        for opsets in (model.opset_imports, *imports):
            opsets.pop(_DOMAIN, None)
            opsets.setdefault("", model.opset_imports[""])
