"""The default exporter, with the fixes in place."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx
import onnx_ir as ir
import torch
from torch.export.graph_signature import ConstantArgument, OutputKind, OutputSpec

from onnx_symbolics._compat import patches, pytree
from onnx_symbolics._core import (
    Call,
    Destination,
    Interface,
    Layout,
    is_file,
    structure,
)
from onnx_symbolics.exporters._declared_shapes import by_argument, declared
from onnx_symbolics.exporters._io_names import IOPaths, in_order_of_names
from onnx_symbolics.exporters._request import Exported, Exporter, Request
from onnx_symbolics.exporters._stock import run_stock
from onnx_symbolics.exporters.dynamo import _dynamic_shapes, _rename
from onnx_symbolics.exporters.dynamo._assumed_sizes import assumptions_of, frozen_sizes
from onnx_symbolics.exporters.dynamo._capture import capturing
from onnx_symbolics.exporters.dynamo._example_sides import flags_in
from onnx_symbolics.exporters.dynamo._failures import decision_by_data, empty_example
from onnx_symbolics.exporters.dynamo._handover import (
    NoSource,
    as_python,
    handover,
    is_quantized,
)
from onnx_symbolics.exporters.dynamo._lowering import lowered
from onnx_symbolics.exporters.dynamo._result_shapes import result_shapes
from onnx_symbolics.exporters.dynamo._shortcuts import shortcuts
from onnx_symbolics.exporters.dynamo._size_arithmetic import floats_in_checks
from onnx_symbolics.exporters.dynamo._sizes import SymbolicSizes
from onnx_symbolics.passes import exact_rules
from onnx_symbolics.verification import SavedGraph


def _leaves(
    specs: list[Any], values: Iterator[ir.Value], fakes: Mapping[str, Any]
) -> Iterator[Layout]:
    for spec in specs:
        if isinstance(spec.arg, ConstantArgument):
            yield structure.constant(spec.arg.value)
        else:
            fake = fakes[spec.arg.name]
            is_complex = isinstance(fake, torch.Tensor) and fake.is_complex()
            yield structure.tensor(next(values).name, is_complex=is_complex)


def _user_outputs(program: torch.export.ExportedProgram) -> list[OutputSpec]:
    specs = program.graph_signature.output_specs
    return [spec for spec in specs if spec.kind == OutputKind.USER_OUTPUT]


def _positional_names(model: Any, call: Call) -> list[str | None]:
    if not isinstance(model, torch.export.ExportedProgram):
        return call.names(model)
    count = model.call_spec.in_spec.children()[0].num_children
    top = model.module_call_graph[0].signature
    known = (top and top.forward_arg_names) or []
    return [*known[:count]] if len(known) >= count else [None] * count


def _name(
    model: Any, call: Call, program: torch.onnx.ONNXProgram, request: Request
) -> None:
    traced = program.exported_program
    assert traced is not None
    in_spec, out_spec = traced.call_spec
    inputs = list(map(_dynamic_shapes.is_value, _dynamic_shapes.user_inputs(traced)))
    outputs = list(map(_dynamic_shapes.is_value, _user_outputs(traced)))
    places = IOPaths.of_outputs(out_spec, outputs)
    input_names, names = (
        request.options.get(kind) or () for kind in ("input_names", "output_names")
    )
    if request.names_outputs:
        taken = {*input_names, *(value.name for value in program.model.graph.inputs)}
        names = places.assign_to_all(names, taken)
    _rename.rename(
        program.model,
        IOPaths.of_inputs(model, _positional_names(model, call), in_spec, inputs),
        input_names,
        places,
        names,
    )


def _interface(
    model: Any, call: Call, shapes: Any, program: torch.onnx.ONNXProgram
) -> Interface:
    traced, graph = program.exported_program, program.model.graph
    assert traced is not None
    fakes = {node.name: node.meta.get("val") for node in traced.graph.nodes}
    inputs, outputs = _dynamic_shapes.user_inputs(traced), _user_outputs(traced)
    leaves = list(_leaves(inputs, iter(graph.inputs), fakes))
    in_spec, out_spec = traced.call_spec
    examples = [fakes.get(spec.arg.name) for spec in inputs]
    names = _positional_names(model, call)
    if isinstance(model, torch.export.ExportedProgram):
        ranges = [_dynamic_shapes.constrained(model, fake) for fake in examples]
    else:
        ranges = list(declared(model, call, shapes, examples))
    return Interface(
        Interface.arguments_of(names, in_spec, leaves),
        len(names),
        structure.describe(out_spec, _leaves(outputs, iter(graph.outputs), fakes)),
        [
            (name, *found)
            for leaf, axes in zip(leaves, ranges, strict=True)
            for name in leaf.values()
            for found in axes
        ],
    )


def _arranged(model: Any, request: Request, call: Call) -> tuple[Call, Any]:
    """Return a copy of the call in the order of the graph's inputs, and its dynamic shapes."""
    options = request.options
    # Of the original, since a ShapesCollection knows a tensor by its identity.
    shapes = by_argument(model, request.call, options.get("dynamic_shapes"))
    by_axes = shapes is None and options.get("dynamic_axes") is not None
    if by_axes:
        call = call.in_signature_order(model)
    names = options.get("input_names") or ()
    call = in_order_of_names(model, call, names, (torch.Tensor,))
    if by_axes and options["dynamic_axes"]:
        shapes = _dynamic_shapes.from_dynamic_axes(model, call, options)
    return call, shapes


def export(request: Request, scratch: contextlib.ExitStack) -> Exported:
    if is_quantized(request):
        raise handover(request)
    scripts: list[Any] = []
    try:
        return _export(request, scratch, scripts)
    except NoSource:
        raise handover(request) from None
    except Exception as error:
        if refusal := empty_example(error, request.call):
            with contextlib.suppress(Exception):
                return _export(request, scratch, scripts, grow=True)
            raise refusal from error
        if (refusal := decision_by_data(error)) is None:
            raise
        raise (handover(request) if scripts else refusal) from error


def _export(
    request: Request,
    scratch: contextlib.ExitStack,
    scripts: list[Any],
    grow: bool = False,
) -> Exported:
    options, call = dict(request.options), request.call.copy()
    for ours in ("input_names", "output_names", "dynamic_axes"):
        options.pop(ours, None)
    with as_python(request.model, scripts) as model, contextlib.ExitStack() as stack:
        if isinstance(model, torch.nn.Module):
            call, shapes = _arranged(model, request, call)
            pairing = _dynamic_shapes.paired(model, call, shapes)
            options["dynamic_shapes"] = stack.enter_context(pairing)
        with (
            shortcuts(),
            lowered(request),
            exact_rules(),
            # `use_transformer_operators` does that work, once the graph has its opset.
            patches.FUSE_FOR_OPSET.replaced_by(lambda *_, **__: {}),
            floats_in_checks(),
            capturing(request, grow),
            result_shapes(),
        ):
            # The last dict is the keywords, so a dict before it stays an argument.
            args = (*call.args, call.kwargs)
            program = run_stock(model, args, dynamo=True, **options)
        _name(model, call, program, request)
        interface = _interface(model, call, options.get("dynamic_shapes"), program)
    if list(call.kwargs) != list(request.call.kwargs):
        _rename.take_keywords_by_name(program, list(call.kwargs))
    interface.store(program.model)
    program.optimize = exact_rules()(program.optimize)
    with_weights = options.get("export_params", True)

    def save(path: Path, destination: Destination) -> None:
        if not is_file(destination):
            ir.save(program.model, path, format="protobuf")
            return
        program.save(
            path,
            include_initializers=with_weights,
            keep_initializers_as_inputs=options.get("keep_initializers_as_inputs"),
            external_data=options.get("external_data", True),
        )

    def to_verify(path: Path | None) -> SavedGraph:
        formats = onnx.serialization.registry
        form = path and formats.get_format_from_file_extension(path.suffix)
        if path is None or not with_weights or form not in (None, "protobuf"):
            path = Path(scratch.enter_context(tempfile.TemporaryDirectory()), "a.onnx")
            program.save(path)
        return SavedGraph(path)

    flags = flags_in(program.model.graph, request)
    return Exported(program.model, program, save, to_verify, flags)


def _as_requested(request: Request, interface: Interface) -> Interface:
    model, call, options = request.model, request.call, request.options
    inputs = [(name, value) for name, _, value in interface.inputs(call)]
    ranges: list[tuple[str, int, int, int | None]] = [
        (name, axis % value.dim(), 0, None)
        for name, value in inputs
        for axis in (options.get("dynamic_axes") or {}).get(name, ())
    ]
    if options.get("dynamic_shapes") and isinstance(model, torch.nn.Module):
        shapes = by_argument(model, call, options["dynamic_shapes"])
        leaves = pytree.tree_leaves(call.tree)
        found_ranges = declared(model, call, shapes, leaves)
        ranges = [
            (name, *found)
            for leaf, axes in zip(leaves, found_ranges, strict=True)
            for name, value in inputs
            if value is leaf
            for found in axes
        ]
    return dataclasses.replace(interface, ranges=ranges)


DYNAMO = Exporter(
    export=export,
    watch_frozen=frozen_sizes,
    assumptions_of=assumptions_of,
    around_stock=shortcuts,
    as_requested=_as_requested,
    sizes=SymbolicSizes(),
)
