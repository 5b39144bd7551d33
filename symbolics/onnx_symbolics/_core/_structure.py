"""How a model's nested arguments and results map to a graph's flat ones.

A layout is JSON, and is stored in the model's metadata: see docs/formats.md.
"""

import collections
import dataclasses
import functools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from onnx_symbolics._compat import (
    TreeSpec,
    children_of,
    core,
    keys_of,
    pytree,
    untraced,
)
from onnx_symbolics._errors import warn

# The nesting of an argument or a result, with the graph's name for each tensor in it.
Layout = dict[str, Any]
MAX_DEPTH = 64


class _Opened:
    # The class, and the names of what it holds. No field can have such a name.
    __dataclass__: tuple[type, tuple[str, ...]]


@functools.lru_cache(maxsize=256)
def _tuple_for(kind: type, names: tuple[str, ...]) -> Any:
    fields = collections.namedtuple("Fields", names, rename=True)  # type: ignore[misc]
    return type(kind.__name__, (fields, _Opened), {"__dataclass__": (kind, names)})


def opened(value: Any) -> Any:
    """Turn a dataclass into a named tuple, which torch can open.

    What `__post_init__` added follows the fields.
    """
    is_instance = dataclasses.is_dataclass(value) and not isinstance(value, type)
    if not is_instance or type(value) in pytree.SUPPORTED_NODES or callable(value):
        return value
    fields = [f.name for f in dataclasses.fields(value) if hasattr(value, f.name)]
    names = tuple(dict.fromkeys([*fields, *getattr(value, "__dict__", ())]))
    kind: Any = type(value)
    return _tuple_for(kind, names)(*(getattr(value, name) for name in names))


def restored(tree: Any) -> Any:
    """Return the tree as the model takes it, with each dataclass an instance of its class again."""

    def restore(value: Any) -> Any:
        if not isinstance(value, _Opened):
            return value
        kind, names = value.__dataclass__
        instance: object = object.__new__(kind)
        for name, item in zip(names, value, strict=True):  # type: ignore[call-overload]
            object.__setattr__(instance, name, restored(item))
        return instance

    leaves = pytree.tree_leaves(tree, is_leaf=_is_opened)
    # Else a registered class, which may be a cache, would be rebuilt for nothing.
    if not any(map(_is_opened, leaves)):
        return tree
    return pytree.tree_map(restore, tree, is_leaf=_is_opened)


def _is_opened(value: object) -> bool:
    return isinstance(value, _Opened)


@dataclasses.dataclass(frozen=True)
class TensorKey:
    """The value of a tensor that is a dict's key, which outlives the trace."""

    values: str
    dtype: str

    @classmethod
    def of(cls, key: torch.Tensor) -> "TensorKey":
        known = key.constant if isinstance(key, core.FakeTensor) else key
        if known is None:
            raise TypeError(
                "A dict's key is computed by the model. Use str or int keys."
            )
        with untraced():
            values = known.tolist()
        return cls(json.dumps(values), str(key.dtype).removeprefix("torch."))


def encode(value: object) -> Any:
    """Return a key or a constant as JSON. What JSON cannot hold is known by its repr."""
    if isinstance(value, torch.Tensor):
        value = TensorKey.of(value)
    if isinstance(value, TensorKey):
        return {"tensor": value.values, "dtype": value.dtype}
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    return {"repr": repr(value)}


def _decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "repr" in value:
        return value["repr"]
    values = json.loads(value["tensor"])
    return torch.tensor(values, dtype=getattr(torch, value["dtype"]))


def constant(value: object) -> Layout:
    """Return the layout of a value that the graph does not compute."""
    return {"constant": encode(value)}


def tensor(name: str | None, *, is_complex: bool = False) -> Layout:
    """Return the layout of a tensor.

    `name` is None for an input that the graph does not use.
    """
    return {"complex" if is_complex else "tensor": name}


def quantized(names: list[str | None]) -> Layout:
    """Return the layout of a quantized tensor, from the names of its integers, its
    scale and its zero point.
    """
    return {"quantized": names}


def is_quantized(value: object) -> bool:
    """Return whether it is a tensor with one scale, the kind that a graph can take or return."""
    return (
        isinstance(value, torch.Tensor)
        and value.is_quantized
        and value.qscheme() == torch.per_tensor_affine
    )


def describe(spec: TreeSpec, leaves: Iterator[Layout]) -> Layout:
    """Return the layout of a tree, given those of its leaves in order."""
    if spec.is_leaf():
        return next(leaves)
    children = [describe(child, leaves) for child in spec.children()]
    keys = keys_of(spec)
    if keys is None:
        return {"list" if spec.type is list else "tuple": children}
    for key in keys:
        if isinstance(key, (torch.Tensor, TensorKey)):
            warn(
                f"The dict key {_decode(encode(key))} is a tensor. It becomes a constant "
                "of the graph, which is right for that key alone. Use str or int keys."
            )
    return {"dict": [[encode(k), c] for k, c in zip(keys, children, strict=True)]}


def by_key(
    keys: list[Any], given: Mapping[Any, Any], where: str
) -> list[tuple[str, Any]]:
    """Return the place and value of each of the encoded `keys`, which `given` must equal."""
    wanted = {json.dumps(key): key for key in keys}
    found = {json.dumps(encode(key)): key for key in given}
    missing = [_decode(key) for text, key in wanted.items() if text not in found]
    extra = [key for text, key in found.items() if text not in wanted]
    problems = [f"lacks the key {key!r}" for key in missing]
    problems += [f"has the extra key {key!r}" for key in extra]
    if problems:
        raise ValueError(f"{where} {' and '.join(problems)}. Keys are fixed at export.")
    return [(f"{where}[{found[text]!r}]", given[found[text]]) for text in wanted]


def take_apart(
    layout: Layout, value: Any, where: str
) -> Iterator[tuple[str, str, Any]]:
    """Yield the graph's name, the place and the value of each tensor in `value`.

    Raises ValueError where `value` does not have the layout.
    """
    ((kind, content),) = layout.items()
    if kind == "constant":
        if isinstance(value, torch.Tensor) or encode(value) != content:
            raise ValueError(
                f"{where} was fixed to {_decode(content)!r} at export, but is {value!r}."
            )
    elif kind == "dict":
        if not isinstance(value, Mapping):
            raise ValueError(f"{where} must be a dict, not {type(value).__name__}.")
        items = by_key([key for key, _ in content], value, where)
        for (_, child), (place, item) in zip(content, items, strict=True):
            yield from take_apart(child, item, place)
    elif kind in ("list", "tuple"):
        children = children_of(opened(value))
        if children is None or len(children) != len(content):
            raise ValueError(f"{where} must be a {kind} of {len(content)} items.")
        for index, child in enumerate(content):
            yield from take_apart(child, children[index], f"{where}[{index}]")
    elif kind == "quantized":
        if not is_quantized(value):
            raise ValueError(f"{where} must be a quantized tensor.")
        parts = value.int_repr(), value.q_scale(), value.q_zero_point()
        for name, part in zip(content, parts, strict=True):
            if name is not None:
                yield name, where, part
    elif content is not None:
        yield content, where, value


def put_together(layout: Layout, values: Mapping[str, Any]) -> Any:
    """Build the value that has this layout from the graph's tensors."""
    ((kind, content),) = layout.items()
    if kind == "constant":
        return _decode(content)
    if kind == "dict":
        return {_decode(key): put_together(child, values) for key, child in content}
    if kind == "list":
        return [put_together(child, values) for child in content]
    if kind == "tuple":
        return tuple(put_together(child, values) for child in content)
    if kind == "quantized":
        integers, scale, zero = (values[name] for name in content)
        return core.make_quantized(integers, scale.item(), zero.item())
    if kind == "complex":
        return torch.view_as_complex(values[content])
    return values[content]
