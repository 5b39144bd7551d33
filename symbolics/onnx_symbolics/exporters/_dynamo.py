"""The default exporter, with the fixes in place."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx
import onnx_ir as ir
import torch
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind

from onnx_symbolics import _structure
from onnx_symbolics._call import Call
from onnx_symbolics._interface import Interface
from onnx_symbolics._staging import Destination, is_file
from onnx_symbolics._structure import Layout
from onnx_symbolics.exporters import _dynamic_shapes
from onnx_symbolics.exporters._dynamo_capture import capturing
from onnx_symbolics.exporters._dynamo_lowering import lowered
from onnx_symbolics.exporters._dynamo_tables import reused_tables
from onnx_symbolics.exporters._entry import Exported, Request, run_stock
from onnx_symbolics.exporters._recurrent import recurrent_shapes
from onnx_symbolics.exporters._torch import (
    pytree,
)
from onnx_symbolics.exporters._unscript import as_python
from onnx_symbolics.passes._optimizer import exact_rules
from onnx_symbolics.verification._artifact import Artifact


def _from_dynamic_axes(model: Any, call: Call, options: Mapping[str, Any]) -> Any:
    """By name. Stock pairs `dynamic_axes` with the inputs in the order it was written."""
    axes = dict(options["dynamic_axes"])
    for name in options.get("output_names") or ():
        axes.pop(name, None)
    given = options.get("input_names")
    names = iter(given or axes)
    collection = torch.export.ShapesCollection()
    for leaf in pytree.tree_leaves(call.tree):
        if isinstance(leaf, torch.Tensor) and (dims := axes.get(next(names, ""))):
            dynamic = dict.fromkeys(dims, torch.export.Dim.DYNAMIC)
            collection[leaf] = dict(dims) if isinstance(dims, Mapping) else dynamic
    if unknown := set(axes) - set(given or axes):
        raise ValueError(
            f"dynamic_axes names {min(unknown)!r}, which is not in input_names or "
            "output_names."
        )
    return collection.dynamic_shapes(model, call.args, call.kwargs)


def _leaves(
    specs: list[Any], values: Iterator[ir.Value], fakes: Mapping[str, Any]
) -> Iterator[Layout]:
    for spec in specs:
        if isinstance(spec.arg, ConstantArgument):
            yield _structure.constant(spec.arg.value)
        else:
            fake = fakes[spec.arg.name]
            is_complex = isinstance(fake, torch.Tensor) and fake.is_complex()
            yield _structure.tensor(next(values).name, is_complex=is_complex)


def _interface(
    model: Any, call: Call, shapes: Any, program: torch.onnx.ONNXProgram
) -> Interface:
    traced, graph = program.exported_program, program.model.graph
    assert traced is not None
    signature = traced.graph_signature
    fakes = {node.name: node.meta.get("val") for node in traced.graph.nodes}
    inputs = [s for s in signature.input_specs if s.kind == InputKind.USER_INPUT]
    outputs = [s for s in signature.output_specs if s.kind == OutputKind.USER_OUTPUT]
    leaves = list(_leaves(inputs, iter(graph.inputs), fakes))
    in_spec, out_spec = traced.call_spec
    examples = [fakes.get(spec.arg.name) for spec in inputs]
    if isinstance(model, torch.export.ExportedProgram):
        names: list[str | None] = [None] * in_spec.children()[0].num_children
        top = model.module_call_graph[0].signature
        if top and len(top.forward_arg_names or ()) >= len(names):
            names = list((top.forward_arg_names or [])[: len(names)])
        ranges = [_dynamic_shapes.constrained(model, fake) for fake in examples]
    else:
        names = call.names(model)
        ranges = list(_dynamic_shapes.declared(model, call, shapes, examples))
    return Interface(
        Interface.arguments_of(names, in_spec, leaves),
        len(names),
        _structure.describe(out_spec, _leaves(outputs, iter(graph.outputs), fakes)),
        [
            (name, *found)
            for leaf, declared in zip(leaves, ranges, strict=True)
            for name in leaf.values()
            for found in declared
        ],
    )


def export(request: Request, scratch: contextlib.ExitStack) -> Exported:
    options, call = dict(request.options), request.call.copy()
    with as_python(request.model) as model:
        if isinstance(model, torch.nn.Module):
            if options.get("dynamic_shapes") is None and options.get("dynamic_axes"):
                call = call.in_signature_order(model)
                options["dynamic_shapes"] = _from_dynamic_axes(model, call, options)
            options["dynamic_shapes"] = _dynamic_shapes.by_argument(
                model, call, options.get("dynamic_shapes")
            )
        with (
            reused_tables(),
            lowered(request.fixes, options.get("custom_translation_table") or {}),
            exact_rules(),
            capturing(),
            recurrent_shapes(),
        ):
            # The last dict is the keywords, so a dict before it stays an argument.
            args = (*call.args, call.kwargs)
            program = run_stock(model, args, dynamo=True, **options)
    interface = _interface(model, call, options.get("dynamic_shapes"), program)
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

    def artifact(path: Path | None) -> Artifact:
        formats = onnx.serialization.registry
        form = path and formats.get_format_from_file_extension(path.suffix)
        if path is None or not with_weights or form not in (None, "protobuf"):
            path = Path(scratch.enter_context(tempfile.TemporaryDirectory()), "a.onnx")
            program.save(path)
        return Artifact(path)

    return Exported(program.model, program, save, artifact)
