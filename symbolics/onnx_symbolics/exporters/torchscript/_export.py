"""The TorchScript exporter, with the fixes in place."""

import contextlib
import dataclasses
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import TreeSpec, holds_packed_weights, jit, patches, pytree
from onnx_symbolics._core import (
    Call,
    Destination,
    Interface,
    Layout,
    Line,
    is_file,
    preserved,
    read_graph,
    recorded_line,
    signature_of,
    structure,
)
from onnx_symbolics.exporters._declared_shapes import (
    checked_by_argument,
    dynamic_dims,
    specs_of,
)
from onnx_symbolics.exporters._io_names import IOPaths, from_front, in_order_of_names
from onnx_symbolics.exporters._request import Exported, Exporter, Request
from onnx_symbolics.exporters._stock import run_stock
from onnx_symbolics.exporters.torchscript._control_flow import build_control_flow
from onnx_symbolics.exporters.torchscript._flatten import NUMBERS, Flattened, is_complex
from onnx_symbolics.exporters.torchscript._frozen_values import frozen_values
from onnx_symbolics.exporters.torchscript._graph import (
    all_nodes,
    complex_constants_as_pairs,
)
from onnx_symbolics.exporters.torchscript._lowering import Lowerings
from onnx_symbolics.exporters.torchscript._op_calls import sizes_of
from onnx_symbolics.exporters.torchscript._scripted_dicts import fold_dicts
from onnx_symbolics.exporters.torchscript._sizes import TracedSizes
from onnx_symbolics.exporters.torchscript._workarounds import (
    names_as_in_stock,
    past_autograd_functions,
    past_optional_scripts,
    shortcuts,
)
from onnx_symbolics.passes import SIZES
from onnx_symbolics.verification import SavedGraph

# Its integers, its scale and its zero point.
_QUANTIZED_PARTS = 3
# How torch refuses to make a number or an array of a tensor that has a gradient.
_NEEDS_NO_GRADIENT = re.compile("must be Number, not Tensor|that requires grad")
_SCRIPTS = (torch.jit.ScriptModule, torch.jit.ScriptFunction)


def _takes_or_gives_dicts(script: Any) -> bool:
    return "Dict(" in str(getattr(script, "forward", script).schema)


class _Export:
    """One run of stock's exporter, and what we learn on its way."""

    def __init__(self, request: Request, keep_numbers: bool) -> None:
        self.model = model = request.model
        self.lowerings = Lowerings(request)
        # A script is compiled as it is, with its lists as ONNX sequences.
        self.compiled = isinstance(model, _SCRIPTS) and not _takes_or_gives_dicts(model)
        modules = model.modules() if isinstance(model, torch.nn.Module) else [model]
        self.holds_script = any(isinstance(module, _SCRIPTS) for module in modules)
        # A traced number would reach scripted code as a constant all the same.
        fixed_numbers = self.holds_script and not self.compiled
        self.kinds: tuple[type, ...] = (
            (torch.Tensor,) if fixed_numbers else (torch.Tensor, *NUMBERS)
        )
        self._copy = request.call.copy()
        self.call = self._copy.in_signature_order(model)
        names = request.options.get("input_names") or ()
        if self.compiled:
            self.call, self.defaults = _all_positional(model, self.call), _defaults(
                model
            )
        else:
            self.defaults = _named_defaults(model, self.call, names, self.kinds)
            call = Call(self.call.args, self.call.kwargs | self.defaults)
            call = call.in_signature_order(model)
            self.call = in_order_of_names(model, call, names, self.kinds)
        self.flat = Flattened(request, self.call, self.kinds, keep_numbers=keep_numbers)
        self.request = request
        # Input name, axis, least and greatest size, as `dynamic_shapes` declares them.
        self.ranges: list[tuple[str, int, int, int | None]] = []
        # For each input's name, its place among the call's leaves and its dynamic axes.
        self.dynamic: dict[str, tuple[int, list[int]]] = {}
        self.input_ids: list[int] = []
        self.graph: Any = None
        self.weights: dict[str, torch.Tensor] = {}

    def _flatten(self, tree: Any) -> tuple[list[Any], TreeSpec]:
        return pytree.tree_flatten(
            tree, is_leaf=lambda value: self.compiled and isinstance(value, list)
        )

    def _input_count(self, leaf: Any) -> int:
        """Count the graph's inputs that stand for one leaf."""
        if structure.is_quantized(leaf):
            return _QUANTIZED_PARTS
        return int(isinstance(leaf, (*self.kinds, list)))

    def _output_count(self, leaf: Any) -> int:
        # A script's None is an output of an optional type.
        return self._input_count(leaf) or int(self.compiled and leaf is None)

    def inputs(self) -> IOPaths:
        leaves, spec = self._flatten(self.call.tree)
        in_graph = list(map(self._input_count, leaves))
        return IOPaths.of_inputs(
            self.model, self.call.names(self.model), spec, in_graph
        )

    def outputs(self) -> IOPaths:
        leaves, spec = self._flatten(self.flat.result)
        return IOPaths.of_outputs(spec, list(map(self._output_count, leaves)))

    def _axes_of(self, shapes: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Return `dynamic_shapes` as `dynamic_axes`, and note its ranges."""
        model, call = self.model, self.call
        shapes = checked_by_argument(model, self.request.call, shapes)
        leaves = map(id, pytree.tree_leaves(call.tree))
        specs = dict(zip(leaves, specs_of(model, call, shapes), strict=True))
        axes: dict[str, Any] = {}
        for name, value in inputs.items():
            # A quantized tensor's scale and zero point follow its integers, and have no axes.
            for symbol, found in dynamic_dims(specs.pop(id(value), None), name):
                axes.setdefault(name, {})[found[0]] = symbol
                self.ranges.append((name, *found))
        return axes

    def _with_input_names(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options, with names in the inputs' order.

        Stock writes to `dynamic_axes`.
        """
        names = self.inputs().assign_without_gaps(options.get("input_names") or ())
        axes = dict(options.get("dynamic_axes") or {})
        leaves = self._flatten(self.call.tree)[0]
        inputs = [leaf for leaf in leaves for _ in range(self._input_count(leaf))]
        options = dict(options)
        if (shapes := options.pop("dynamic_shapes", None)) and not axes:
            names = self.inputs().assign_to_all(options.get("input_names") or ())
            axes = self._axes_of(shapes, dict(zip(names, inputs, strict=False)))
        places = {id(x): n for n, x in enumerate(pytree.tree_leaves(self._copy.tree))}
        for name, value in zip(names, inputs, strict=False):
            if axes.get(name) and isinstance(value, torch.Tensor):
                axes[name] = from_front(axes[name], value.dim())
                self.dynamic[name] = places[id(value)], list(axes[name])
        for name in set(options.get("input_names") or ()).difference(names):
            axes.pop(name, None)
        outputs = list(options.get("output_names") or ())
        return {
            **options,
            "input_names": names,
            "output_names": outputs,
            "dynamic_axes": axes,
        }

    def run(self, path: Path, options: Mapping[str, Any]) -> None:
        stock_prepare = patches.PREPARE_MODEL.current
        stock_optimize = patches.OPTIMIZE_GRAPH.current
        stock_erase = patches.ERASE_NUMBER_TYPES.current
        stock_name = patches.SET_NAMES.current
        stock_convert = patches.MODEL_TO_GRAPH.current

        def prepare(model: Any, args: Any) -> Any:
            if self.holds_script or holds_packed_weights(self.model):
                # The exporter's own tracer can call no ScriptModule, and copy no such weight.
                flat = self.flat.module(named=not self.holds_script)
                return jit.trace(flat, args, strict=False, check_trace=False)
            return stock_prepare(self.flat.module(named=True), args)

        def optimize(graph: Any, *args: Any, **kwargs: Any) -> Any:
            jit.inline(graph)
            jit.remove_print(graph)
            jit.remove_dead_code(graph)
            fold_dicts(graph)
            return stock_optimize(graph, *args, **kwargs)

        def erase(graph: Any) -> None:
            self.lowerings.note_calls(graph)
            complex_constants_as_pairs(graph)
            stock_erase(graph)

        def name(graph: Any, inputs: list[str], outputs: list[str]) -> None:
            if self.request.names_outputs:
                taken = {*inputs, *(value.debugName() for value in graph.inputs())}
                outputs = self.outputs().assign_to_all(outputs, taken)
            stock_name(graph, inputs, self.outputs().assign_without_gaps(outputs))
            self.input_ids = [value.unique() for value in graph.inputs()]

        def convert(*args: Any, **kwargs: Any) -> Any:
            result = stock_convert(*args, **kwargs)
            self.graph, self.weights, _ = result
            return result

        options = self._with_input_names(options)
        if self.compiled:
            with preserved(self.model), torch.random.fork_rng([]):
                self.flat.result = self.model(*self.call.copy().args)
        with contextlib.ExitStack() as stack:
            enter = stack.enter_context
            enter(shortcuts())
            enter(names_as_in_stock())
            enter(self.lowerings.installed())
            enter(patches.OPTIMIZE_GRAPH.replaced_by(optimize))
            enter(patches.ERASE_NUMBER_TYPES.replaced_by(erase))
            enter(patches.SET_NAMES.replaced_by(name))
            enter(patches.MODEL_TO_GRAPH.replaced_by(convert))
            enter(patches.DECIDE_INPUT_FORMAT.replaced_by(lambda _, args: args))
            if not options.get("verbose"):
                enter(patches.ONNX_LOG.replaced_by(lambda *_: None))
            # Stock leaves this off when tracing fails.
            stack.callback(
                torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled()
            )
            if self.compiled:
                args = self.call.args
            else:
                enter(patches.PREPARE_MODEL.replaced_by(prepare))
                args = self.flat.inputs()
            # Stock refuses this wrapper, and only sets the mode of what it is given.
            is_refused = isinstance(self.model, torch.nn.DataParallel)
            given = self.model.module if is_refused else self.model
            run_stock(given, args, str(path), dynamo=False, **options)

    def _leaves(
        self,
        leaves: list[Any],
        names: Iterator[str | None],
        count: Callable[[Any], int],
    ) -> Iterator[Layout]:
        for leaf in leaves:
            parts = [next(names) for _ in range(count(leaf))]
            name = parts[0] if parts else None
            if structure.is_quantized(leaf):
                yield structure.quantized(parts)
            elif name is None and not isinstance(leaf, (torch.Tensor, list)):
                yield structure.constant(leaf)
            else:
                yield structure.tensor(name, is_complex=is_complex(leaf))

    def interface(self, graph: ir.Graph) -> Interface:
        # Unused inputs are gone by now, and the rest may have new names.
        used = zip(self.graph.inputs(), graph.inputs, strict=False)
        renamed = {ours.unique(): theirs.name for ours, theirs in used}
        inputs = [renamed.get(unique) for unique in self.input_ids]
        leaves, spec = self._flatten(self.call.tree)
        names = self.call.names(self.model)
        results, result_spec = self._flatten(self.flat.result)
        outputs = (value.name for value in graph.outputs)
        return Interface(
            Interface.arguments_of(
                names, spec, self._leaves(leaves, iter(inputs), self._input_count)
            ),
            len(names),
            structure.describe(
                result_spec, self._leaves(results, outputs, self._output_count)
            ),
            [found for found in self.ranges if found[0] in inputs],
            defaults={
                name: value
                for name, value in self.defaults.items()
                if isinstance(value, (*NUMBERS, list))
            },
        )

    def note_sizes(self, graph: ir.Graph) -> None:
        """Note the sizes that the exporter knew, since the file declares none inside the graph."""
        sizes = {
            value.debugName(): sizes_of(value)
            for node in all_nodes(self.graph)
            if node.kind() in ("onnx::ReduceMean", "onnx::Reshape")
            for value in [node.inputsAt(0)]
        }
        for node in graph.all_nodes():
            for value in node.inputs[:1]:
                if value and sizes.get(value.name):
                    value.meta[SIZES] = sizes[value.name]

    def lines(self) -> dict[str, Line]:
        """Return each value's source line, which the exporter's own graph has and the
        file lacks.
        """
        return {
            output.debugName(): line
            for node in all_nodes(self.graph)
            if (line := recorded_line(node.sourceRange()))
            for output in node.outputs()
        }


def _defaults(script: Any) -> dict[str, Any]:
    parameters = getattr(script, "forward", script).schema.arguments
    return {p.name: p.default_value for p in parameters if p.has_default_value()}


def _named_defaults(
    model: Any, call: Call, names: Sequence[str], kinds: tuple[type, ...]
) -> dict[str, Any]:
    """Return the defaults that become inputs.

    Stock makes one of each number, and we only of one that is named.
    """
    signature = signature_of(model)
    assert signature is not None
    given = {*call.names(model), *call.kwargs}
    defaults = {
        name: p.default
        for name, p in signature.parameters.items()
        if name not in given and p.kind != p.POSITIONAL_ONLY
        if isinstance(p.default, NUMBERS) and isinstance(p.default, kinds)
    }
    places = IOPaths.of_call(model, call, kinds)
    if sum(name not in places.absent for name in names) > len(places.paths):
        return defaults
    return {name: value for name, value in defaults.items() if name in names}


def _all_positional(script: Any, call: Call) -> Call:
    """Return the call with every parameter given, since scripted code takes even those
    with a default as inputs.
    """
    signature = signature_of(script)
    assert signature is not None
    given = _defaults(script) | signature.bind(*call.args, **call.kwargs).arguments
    return Call(tuple(given[name] for name in signature.parameters), {})


def _as_requested(request: Request, interface: Interface) -> Interface:
    mode = request.options.get("training", torch.onnx.TrainingMode.EVAL)
    return dataclasses.replace(
        interface,
        forced_eval=mode == torch.onnx.TrainingMode.EVAL,
        forced_training=mode == torch.onnx.TrainingMode.TRAINING,
    )


def _run(request: Request, path: Path) -> _Export:
    job = _Export(request, keep_numbers=True)
    try:
        job.run(path, request.options)
    except Exception as error:
        if torch.is_grad_enabled() and _NEEDS_NO_GRADIENT.search(str(error)):
            with torch.no_grad():
                return _run(request, path)
        if new := job.lowerings.needing_plain_sizes - request.plain_sizes:
            # Most such sizes never change, though the tracer cannot know that.
            wider = request.plain_sizes | new
            return _run(dataclasses.replace(request, plain_sizes=wider), path)
        if not job.flat.kept_numbers:
            raise
        # The model may need real numbers. They are constants then, as under stock.
        job = _Export(request, keep_numbers=False)
        job.run(path, request.options)
    return job


def export(request: Request, scratch: contextlib.ExitStack) -> Exported:
    raw = Path(scratch.enter_context(tempfile.TemporaryDirectory()), "model.onnx")
    job = past_optional_scripts(
        lambda: past_autograd_functions(lambda: _run(request, raw))
    )
    job.inputs().warn_of_doubts(request.options.get("input_names") or ())
    job.outputs().warn_of_doubts(request.options.get("output_names") or ())
    model = read_graph(raw)
    job.lowerings.expand(model)
    job.note_sizes(model.graph)
    build_control_flow(model)
    _as_requested(request, job.interface(model.graph)).store(model)
    # Stock moves the weights out, one file each, only when they pass 2 GB.
    is_large = len(list(raw.parent.iterdir())) > 1

    def save(path: Path, destination: Destination) -> None:
        if is_large and not is_file(destination):
            raise ValueError("A graph over 2 GB needs a file path, for its data file.")
        data = f"{path.name}.data" if is_large else None
        ir.save(model, path, format="protobuf", external_data=data)

    def to_verify(path: Path | None) -> SavedGraph:
        assert path is not None
        taken = {value.name for value in model.graph.inputs}
        dropped = [found for name, found in job.dynamic.items() if name not in taken]
        return SavedGraph(path, job.weights, job.lines, dropped_inputs=dropped)

    last_first = reversed(job.flat.flags.traced), reversed(model.graph.outputs)
    flags = dict(zip(*last_first, strict=False))
    return Exported(model, None, save, to_verify, flags)


TORCHSCRIPT = Exporter(
    export=export,
    watch_frozen=lambda request: frozen_values(request.model, request.call),
    assumptions_of=lambda program: (),
    around_stock=names_as_in_stock,
    as_requested=_as_requested,
    sizes=TracedSizes(),
)
