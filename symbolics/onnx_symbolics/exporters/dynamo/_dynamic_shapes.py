"""Hands `dynamic_shapes` and `dynamic_axes` to dynamo in the form that it needs."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.export.graph_signature import ConstantArgument, InputKind, InputSpec

from onnx_symbolics._compat import (
    children_of,
    patches,
    pytree,
)
from onnx_symbolics._core import Call, signature_of
from onnx_symbolics._errors import UsageError
from onnx_symbolics.exporters._declared_shapes import (
    Range,
    arguments_of,
    by_argument,
    by_axis,
    finite,
    gathering,
    may_vary,
    specs_of,
)
from onnx_symbolics.exporters._io_names import IOPaths, from_front


def from_dynamic_axes(model: Any, call: Call, options: Mapping[str, Any]) -> Any:
    """Turn `dynamic_axes` into shapes by name.

    Stock pairs it with the inputs in the order it was written.
    """
    given, outputs = options.get("input_names") or (), options.get("output_names") or ()
    axes = {
        name: dims
        for name, dims in options["dynamic_axes"].items()
        if name in given or name not in outputs
    }
    places = IOPaths.of_call(model, call, (torch.Tensor,))
    names = places.assign(given or list(axes))
    unknown = [name for name in axes if given and name not in (*given, *places.absent)]
    for name in list(unknown):
        if (owner := places.owner(name)) is not None and names[owner] not in axes:
            names[owner] = name
            unknown.remove(name)
    if unknown and len(unknown) != names.count(None):
        raise UsageError(
            f"dynamic_axes names {min(unknown)!r}, which is not in input_names or "
            "output_names."
        )
    names = [unknown.pop(0) if name is None and unknown else name for name in names]
    tensors = filter(torch.is_tensor, pytree.tree_leaves(call.tree))
    collection = torch.export.ShapesCollection()
    for tensor, name in zip(tensors, names, strict=False):
        if dims := axes.get(name):
            dims = from_front(dims, tensor.dim())
            dynamic = dict.fromkeys(dims, torch.export.Dim.DYNAMIC)
            collection[tensor] = dims if isinstance(dims, Mapping) else dynamic
    return collection.dynamic_shapes(model, call.args, call.kwargs)


@contextlib.contextmanager
def _keywords_as_parameters(model: Any, call: Call, shapes: Any) -> Iterator[Any]:
    """torch.export cannot pair shapes with what `**kwargs` gathers, so it sees them named.

    Yields the shapes to match.
    """
    signature, rest = signature_of(model), gathering(model)
    gathered = arguments_of(model, call).get(rest.name) if rest else None
    if not (signature and rest and gathered and shapes):
        yield shapes
        return
    if isinstance(shapes, Mapping) and rest.name in shapes:
        shapes = dict(shapes)
        shapes |= shapes.pop(rest.name) or dict.fromkeys(gathered)
    *parameters, _ = signature.parameters.values()
    parameters += [rest.replace(name=name, kind=rest.KEYWORD_ONLY) for name in gathered]
    forward: Any = functools.partial(model.forward)
    functools.update_wrapper(forward, model.forward)
    forward.__signature__ = signature.replace(parameters=parameters)
    with patches.MODULE_FORWARD.replaced_on(model, forward):
        yield shapes


@contextlib.contextmanager
def paired(model: Any, call: Call, shapes: Any) -> Iterator[Any]:
    """Yields the shapes as stock needs them, for an export within the block."""
    with _keywords_as_parameters(model, call, shapes) as shapes:
        shapes = by_argument(model, call, shapes)
        with _axes_named(model, call, shapes):
            yield shapes


def dynamic_axes(model: Any, call: Call, shapes: Any) -> dict[int, set[int]]:
    """Return the axes that may be dynamic, by the identity of their tensor."""
    leaves = pytree.tree_leaves(call.tree)
    return {
        id(leaf): {axis for axis, dim in by_axis(spec).items() if may_vary(dim)}
        for leaf, spec in zip(leaves, specs_of(model, call, shapes), strict=True)
    }


def with_fixed(model: Any, call: Call, shapes: Any, axes: Mapping[int, Any]) -> Any:
    """Return the shapes with these axes fixed.

    `axes` are by the identity of their tensor.
    """

    def fixed(spec: Any, tensor: torch.Tensor) -> Any:
        own = axes.get(id(tensor), ())
        return {axis: dim for axis, dim in by_axis(spec).items() if axis not in own}

    arguments = arguments_of(model, call)
    return {name: _changed(fixed, shapes[name], arguments[name]) for name in shapes}


def _as_dims(spec: Any, _: torch.Tensor) -> Any:
    """Return the spec with a hint in the place of each axis name."""
    return pytree.tree_map_only(str, lambda _: torch.export.Dim.DYNAMIC, spec)


def _changed(change: Callable[[Any, Any], Any], spec: Any, value: Any) -> Any:
    """Return the specs after `change`, which gets each tensor's spec and the tensor."""
    if isinstance(value, torch.Tensor):
        return change(spec, value)
    values, specs = children_of(value), children_of(spec)
    if values is None or specs is None or len(values) != len(specs):
        return spec
    if type(spec) in (list, tuple):
        # torch wants a tuple for a tuple, and a list for a list or a registered class.
        spec = tuple(spec) if type(value) is tuple else list(spec)
    level = pytree.tree_structure(spec, is_leaf=lambda child: child is not spec)
    return level.unflatten(
        [_changed(change, *pair) for pair in zip(specs, values, strict=True)]
    )


@contextlib.contextmanager
def _axes_named(model: Any, call: Call, shapes: Any) -> Iterator[None]:
    """Stock tells an input's axes from a container by their look, and misses constants.

    So it takes a tuple of static inputs for axes, and names none beside a None.
    """
    stock_rename = patches.RENAME_DYNAMIC_AXES.current
    stock_convert = patches.CONVERT_AXIS_NAMES.current

    def convert(given: Any) -> Any:
        arguments = arguments_of(model, call)
        if not isinstance(given, Mapping) or given.keys() != arguments.keys():
            return stock_convert(given)
        return {n: _changed(_as_dims, given[n], arguments[n]) for n in given}, True

    def rename(program: Any, _: Any) -> None:
        inputs = user_inputs(program.exported_program)
        specs = zip(specs_of(model, call, shapes), inputs, strict=True)
        # An empty dict is axes to stock, where a list of None would be one input's.
        stock_rename(program, [spec or {} for spec, found in specs if is_value(found)])

    with (
        patches.CONVERT_AXIS_NAMES.replaced_by(convert),
        patches.RENAME_DYNAMIC_AXES.replaced_by(rename),
    ):
        yield


def user_inputs(program: torch.export.ExportedProgram) -> list[InputSpec]:
    specs = program.graph_signature.input_specs
    return [spec for spec in specs if spec.kind == InputKind.USER_INPUT]


def is_value(spec: Any) -> bool:
    """Return whether an input or output of a program is one of the graph too."""
    return not isinstance(spec.arg, ConstantArgument)


def constrained(program: torch.export.ExportedProgram, fake: Any) -> list[Range]:
    """Return the ranges of an input of a program that the user has exported already."""
    sizes: Any = fake.shape if isinstance(fake, torch.Tensor) else ()
    ranges = [
        (axis, program.range_constraints.get(size.node.expr))
        for axis, size in enumerate(sizes)
        if isinstance(size, torch.SymInt)
    ]
    return [(axis, int(r.lower), finite(r.upper)) for axis, r in ranges if r]
