"""What the user declared dynamic, input by input."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.export.dynamic_shapes import _DimHint, _DimHintType

from onnx_symbolics._call import Call, signature_of
from onnx_symbolics.exporters._torch import children_of, pytree

# An axis, its least size, and its greatest.
Range = tuple[int, int, int | None]


def _finite(bound: Any) -> int | None:
    return int(bound) if bound is not None and bound < 2**62 else None


def _ordered(spec: Any, value: Any) -> Any:
    """`spec` with its dicts in the order of the value's, which stock takes for granted."""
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
    """`dynamic_shapes` in the order of the call's own tensors, where it fits them."""
    if hasattr(shapes, "dynamic_shapes"):
        shapes = shapes.dynamic_shapes(model, call.args, call.kwargs)
    arguments = _arguments(model, call)
    if isinstance(shapes, (list, tuple)) and len(shapes) == len(arguments):
        shapes = dict(zip(arguments, shapes, strict=True))
    order = [name for name in (*call.names(model), *call.kwargs) if name in arguments]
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
    if isinstance(dim, _DimHint):
        # AUTO leaves it to torch whether the axis is dynamic.
        if dim.type != _DimHintType.DYNAMIC and not is_dynamic:
            return None
    elif not isinstance(dim, (str, torch.export.Dim)) or hasattr(dim, "value"):
        return None
    return axis, getattr(dim, "min", None) or 0, _finite(getattr(dim, "max", None))


def declared(
    model: Any, call: Call, shapes: Any, traced: list[Any]
) -> Iterator[list[Range]]:
    """The ranges of each leaf of the call. `traced` holds what torch made of the leaves."""
    arguments = _arguments(model, call)
    named = shapes if isinstance(shapes, Mapping) else {}
    specs = {
        id(leaf): spec
        for name, value in arguments.items()
        for leaf, spec in zip(
            pytree.tree_leaves(value), _leaf_specs(named.get(name), value), strict=True
        )
    }
    for leaf, fake in zip(pytree.tree_leaves(call.tree), traced, strict=True):
        spec = specs[id(leaf)] if isinstance(leaf, torch.Tensor) else None
        dims = spec.items() if isinstance(spec, Mapping) else enumerate(spec or ())
        ranges = [
            _range(axis % leaf.dim(), dim, not isinstance(fake.shape[axis], int))
            for axis, dim in dims
        ]
        yield [found for found in ranges if found]


def constrained(program: torch.export.ExportedProgram, fake: Any) -> list[Range]:
    """The ranges of an input of a program that the user has exported already."""
    sizes: Any = fake.shape if isinstance(fake, torch.Tensor) else ()
    ranges = [
        (axis, program.range_constraints.get(size.node.expr))
        for axis, size in enumerate(sizes)
        if isinstance(size, torch.SymInt)
    ]
    return [(axis, int(r.lower), _finite(r.upper)) for axis, r in ranges if r]
