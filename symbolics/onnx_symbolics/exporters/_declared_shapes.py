"""Reads `dynamic_shapes`, input by input, for either exporter."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from onnx_symbolics._compat import children_of, field_names, pytree, stock_dynamo
from onnx_symbolics._core import Call, opened, signature_of
from onnx_symbolics._errors import UsageError
from onnx_symbolics.exporters._io_names import from_front

# An axis, its least size, and its greatest.
Range = tuple[int, int, int | None]


def finite(bound: Any) -> int | None:
    return int(bound) if bound is not None and bound < 2**62 else None


def gathering(model: Any) -> inspect.Parameter | None:
    """Return the model's `**kwargs`."""
    signature = signature_of(model)
    parameters = signature.parameters.values() if signature else ()
    return next((p for p in parameters if p.kind == p.VAR_KEYWORD), None)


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


def arguments_of(model: Any, call: Call) -> dict[str, Any]:
    signature = signature_of(model)
    assert signature is not None
    return dict(signature.bind(*call.args, **call.kwargs).arguments)


def by_argument(model: Any, call: Call, shapes: Any) -> Any:
    """Return `dynamic_shapes` in the order of the call's own tensors, where it fits them."""
    if hasattr(shapes, "dynamic_shapes"):
        shapes = shapes.dynamic_shapes(model, call.args, call.kwargs)
    arguments = arguments_of(model, call)
    if isinstance(shapes, (list, tuple)) and len(shapes) == len(arguments):
        shapes = dict(zip(arguments, shapes, strict=True))
    order = [name for name in arguments if name not in call.kwargs]
    order += [name for name in call.kwargs if name in arguments]
    return _ordered(shapes, {**dict.fromkeys(order), **arguments})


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
    return axis, getattr(dim, "min", None) or 0, finite(getattr(dim, "max", None))


def specs_of(model: Any, call: Call, shapes: Any) -> list[Any]:
    """Return what was declared for each leaf of the call."""
    named = shapes if isinstance(shapes, Mapping) else {}
    specs = {
        id(leaf): spec
        for name, value in arguments_of(model, call).items()
        for leaf, spec in zip(
            pytree.tree_leaves(value), _leaf_specs(named.get(name), value), strict=True
        )
    }
    return [
        specs[id(leaf)] if isinstance(leaf, torch.Tensor) else None
        for leaf in pytree.tree_leaves(call.tree)
    ]


def by_axis(spec: Any) -> dict[int, Any]:
    return dict(spec.items() if isinstance(spec, Mapping) else enumerate(spec or ()))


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
            for axis, dim in by_axis(spec).items()
        ]
        yield [found for found in ranges if found]


def may_vary(dim: Any) -> bool:
    return not isinstance(dim, int | None) and dim != torch.export.Dim.STATIC


def _check_fit(spec: Any, value: Any, where: str) -> None:
    if spec is None:
        return
    if isinstance(value, torch.Tensor):
        is_axes = isinstance(spec, Mapping | list | tuple)
        fits = is_axes and all(
            axis in range(value.dim()) and children_of(dim) is None
            for axis, dim in by_axis(spec).items()
        )
        if not fits:
            raise UsageError(
                f"dynamic_shapes gives {spec!r} for {where}, a tensor of rank {value.dim()}."
            )
        return
    specs, values = children_of(spec) or (), children_of(value) or ()
    has_keys = not isinstance(value, Mapping) or list(spec) == list(value)
    if len(specs) != len(values) or not has_keys:
        raise UsageError(f"dynamic_shapes is not nested as {where} is.")
    for index, pair in enumerate(zip(specs, values, strict=True)):
        _check_fit(*pair, f"item {index} of {where}")


def checked_by_argument(model: Any, call: Call, shapes: Any) -> dict[str, Any]:
    """Return `by_argument`, or raise if the shapes do not fit the call.

    Under dynamo, torch makes these checks.
    """
    arguments, rest = arguments_of(model, call), gathering(model)
    if isinstance(shapes, Mapping) and rest and rest.name not in shapes:
        shapes = dict(shapes)
        shapes[rest.name] = {
            k: shapes.pop(k, None) for k in arguments.get(rest.name, ())
        }
    if isinstance(shapes, Mapping):
        shapes = dict.fromkeys(arguments) | {k: v for k, v in shapes.items() if v}
    shapes = by_argument(model, call, shapes)
    if not isinstance(shapes, Mapping) or shapes.keys() != arguments.keys():
        raise UsageError(
            f"dynamic_shapes needs one entry for each of {', '.join(arguments)}, and no other."
        )
    for name, value in arguments.items():
        _check_fit(shapes[name], value, name)
    return dict(shapes)


def dynamic_dims(spec: Any, input_name: str) -> Iterator[tuple[str, Range]]:
    """Yield the name and the range of each axis of one input that may vary."""
    for axis, dim in by_axis(spec).items():
        if may_vary(dim) and (found := _range(axis, dim, True)):
            name = getattr(dim, "__name__", f"{input_name}_{axis}")
            yield dim if isinstance(dim, str) else name, found
