"""What the user declared dynamic, input by input."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.export.graph_signature import ConstantArgument, InputKind, InputSpec

from onnx_symbolics._compat import (
    children_of,
    field_names,
    patches,
    pytree,
    stock_dynamo,
)
from onnx_symbolics._core import Call, opened, signature_of
from onnx_symbolics._errors import UsageError
from onnx_symbolics.exporters._io_names import IOPaths, from_front

# An axis, its least size, and its greatest.
Range = tuple[int, int, int | None]


def _finite(bound: Any) -> int | None:
    return int(bound) if bound is not None and bound < 2**62 else None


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


def _gathering(model: Any) -> inspect.Parameter | None:
    """Return the model's `**kwargs`."""
    signature = signature_of(model)
    parameters = signature.parameters.values() if signature else ()
    return next((p for p in parameters if p.kind == p.VAR_KEYWORD), None)


@contextlib.contextmanager
def _keywords_as_parameters(model: Any, call: Call, shapes: Any) -> Iterator[Any]:
    """torch.export cannot pair shapes with what `**kwargs` gathers, so it sees them named.

    Yields the shapes to match.
    """
    signature, rest = signature_of(model), _gathering(model)
    gathered = _arguments(model, call).get(rest.name) if rest else None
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


def _ordered(spec: Any, value: Any) -> Any:
    """Return `spec` with its dicts in the order of the value's, which stock takes for granted."""
    if isinstance(value, torch.Tensor) and isinstance(spec, Mapping):
        return from_front(spec, value.dim())
    if fields := field_names(value):
        # A named tuple, or a dataclass as one. torch wants the specs in its very class.
        specs = opened(spec)
        if isinstance(specs, Mapping):
            specs = [specs.get(name) for name in fields]
        if isinstance(specs, (list, tuple)) and len(specs) == len(value):
            return type(value)(*map(_ordered, specs, value))
    if (
        isinstance(value, Mapping)
        and isinstance(spec, Mapping)
        and spec.keys() == value.keys()
    ):
        return {key: _ordered(spec[key], value[key]) for key in value}
    if (
        isinstance(value, (list, tuple))
        and type(spec) in (list, tuple)
        and len(spec) == len(value)
    ):
        return type(spec)(map(_ordered, spec, value))
    return spec


def _arguments(model: Any, call: Call) -> dict[str, Any]:
    signature = signature_of(model)
    assert signature is not None
    return dict(signature.bind(*call.args, **call.kwargs).arguments)


def by_argument(model: Any, call: Call, shapes: Any) -> Any:
    """Return `dynamic_shapes` in the order of the call's own tensors, where it fits them."""
    if hasattr(shapes, "dynamic_shapes"):
        shapes = shapes.dynamic_shapes(model, call.args, call.kwargs)
    arguments = _arguments(model, call)
    if isinstance(shapes, (list, tuple)) and len(shapes) == len(arguments):
        shapes = dict(zip(arguments, shapes, strict=True))
    order = [name for name in arguments if name not in call.kwargs]
    order += [name for name in call.kwargs if name in arguments]
    return _ordered(shapes, {**dict.fromkeys(order), **arguments})


@contextlib.contextmanager
def paired(model: Any, call: Call, shapes: Any) -> Iterator[Any]:
    """Yields the shapes as stock needs them, for an export within the block."""
    with _keywords_as_parameters(model, call, shapes) as shapes:
        shapes = by_argument(model, call, shapes)
        with _axes_named(model, call, shapes):
            yield shapes


def _leaf_specs(spec: Any, value: Any) -> Iterator[Any]:
    children = children_of(value)
    if children is None:
        yield spec
        return
    specs = children_of(spec) or []
    for index, child in enumerate(children):
        yield from _leaf_specs(specs[index] if index < len(specs) else None, child)


def _range(axis: int, dim: Any, is_dynamic: bool) -> Range | None:
    if isinstance(dim, stock_dynamo.DimHint):
        # AUTO leaves it to torch whether the axis is dynamic.
        if dim.type != stock_dynamo.DimHintType.DYNAMIC and not is_dynamic:
            return None
    elif not isinstance(dim, (str, torch.export.Dim)) or hasattr(dim, "value"):
        return None
    return axis, getattr(dim, "min", None) or 0, _finite(getattr(dim, "max", None))


def specs_of(model: Any, call: Call, shapes: Any) -> list[Any]:
    """Return what was declared for each leaf of the call."""
    named = shapes if isinstance(shapes, Mapping) else {}
    specs = {
        id(leaf): spec
        for name, value in _arguments(model, call).items()
        for leaf, spec in zip(
            pytree.tree_leaves(value), _leaf_specs(named.get(name), value), strict=True
        )
    }
    return [
        specs[id(leaf)] if isinstance(leaf, torch.Tensor) else None
        for leaf in pytree.tree_leaves(call.tree)
    ]


def _by_axis(spec: Any) -> dict[int, Any]:
    return dict(spec.items() if isinstance(spec, Mapping) else enumerate(spec or ()))


def dynamic_axes(model: Any, call: Call, shapes: Any) -> dict[int, set[int]]:
    """Return the axes that may be dynamic, by the identity of their tensor."""
    leaves = pytree.tree_leaves(call.tree)
    return {
        id(leaf): {
            axis
            for axis, dim in _by_axis(spec).items()
            if not isinstance(dim, int | None) and dim != torch.export.Dim.STATIC
        }
        for leaf, spec in zip(leaves, specs_of(model, call, shapes), strict=True)
    }


def with_fixed(model: Any, call: Call, shapes: Any, axes: Mapping[int, Any]) -> Any:
    """Return the shapes with these axes fixed.

    `axes` are by the identity of their tensor.
    """

    def fixed(spec: Any, tensor: torch.Tensor) -> Any:
        own = axes.get(id(tensor), ())
        return {axis: dim for axis, dim in _by_axis(spec).items() if axis not in own}

    arguments = _arguments(model, call)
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
        arguments = _arguments(model, call)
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


def declared(
    model: Any, call: Call, shapes: Any, traced: list[Any]
) -> Iterator[list[Range]]:
    """Yield the ranges of each leaf of the call.

    `traced` holds what torch made of the leaves.
    """
    leaves = pytree.tree_leaves(call.tree)
    for leaf, spec, fake in zip(
        leaves, specs_of(model, call, shapes), traced, strict=True
    ):
        ranges = [
            _range(axis % leaf.dim(), dim, not isinstance(fake.shape[axis], int))
            for axis, dim in _by_axis(spec).items()
        ]
        yield [found for found in ranges if found]


def constrained(program: torch.export.ExportedProgram, fake: Any) -> list[Range]:
    """Return the ranges of an input of a program that the user has exported already."""
    sizes: Any = fake.shape if isinstance(fake, torch.Tensor) else ()
    ranges = [
        (axis, program.range_constraints.get(size.node.expr))
        for axis, size in enumerate(sizes)
        if isinstance(size, torch.SymInt)
    ]
    return [(axis, int(r.lower), _finite(r.upper)) for axis, r in ranges if r]
