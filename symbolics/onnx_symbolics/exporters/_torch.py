"""The private parts of torch that the rest of the package needs.

`script` and `trace` were public until torch 2.16 took them out of torch.jit.
"""

import collections
import dataclasses
import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeGuard

import torch
from torch._decomp import decomposition_table
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensor, unset_fake_temporarily
from torch.fx.experimental.symbolic_shapes import (
    has_free_unbacked_symbols,
    statically_known_true,
)
from torch.jit._script import script
from torch.jit._trace import trace
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import TreeSpec

__all__ = [
    "FunctionMode",
    "OpOverload",
    "SWAPPING",
    "TensorKey",
    "TorchDispatchMode",
    "TreeSpec",
    "children_of",
    "decomposed",
    "fields_of",
    "has_data",
    "is_container",
    "is_data_dependent",
    "keys_of",
    "make_quantized",
    "pytree",
    "script",
    "surely",
    "swapped",
    "trace",
    "unrecorded",
    "untraced",
    "without_tf32",
]


# An export and its verification swap functions inside torch, so one runs at a time.
SWAPPING = threading.RLock()
make_quantized = torch._make_per_tensor_quantized_tensor


class FunctionMode(torch.overrides.TorchFunctionMode):
    """Sees each call of a torch function in `run`."""

    run: Callable[..., Any]

    def __torch_function__(
        self, func: Any, _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return self.run(func, args, kwargs or {})


@contextmanager
def swapped(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    """Replaces an attribute that `owner` has or inherits, and leaves no trace after."""
    getattr(owner, name)
    own = vars(owner).get(name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if own is None:
            delattr(owner, name)
        else:
            setattr(owner, name, own)


@contextmanager
def unrecorded() -> Iterator[None]:
    """The TorchScript tracer, if it is running, does not see this block."""
    jit: Any = torch._C
    state = jit._get_tracing_state()
    jit._set_tracing_state(None)
    try:
        yield
    finally:
        jit._set_tracing_state(state)


@contextmanager
def untraced() -> Iterator[None]:
    """Real tensors, in the middle of a trace."""
    with unset_fake_temporarily(), _disable_current_modes():
        yield


def decomposed(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    """The operator by torch's own decomposition."""
    if op in decomposition_table:
        return decomposition_table[op](*args, **kwargs)
    return op._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)


def surely(condition: Any) -> bool:
    """Whether it holds at every size. Asking so fixes no dynamic size, as `if` would."""
    return statically_known_true(condition)


def is_data_dependent(size: Any) -> bool:
    return isinstance(size, torch.SymInt) and has_free_unbacked_symbols(size)


@contextmanager
def without_tf32() -> Iterator[None]:
    """Not through torch.backends, whose flags torch's own test tools freeze."""
    cublas, cudnn = torch._C._get_cublas_allow_tf32(), torch._C._get_cudnn_allow_tf32()
    torch._C._set_cublas_allow_tf32(False)
    torch._C._set_cudnn_allow_tf32(False)
    try:
        yield
    finally:
        torch._C._set_cublas_allow_tf32(cublas)
        torch._C._set_cudnn_allow_tf32(cudnn)


def has_data(value: object) -> TypeGuard[torch.Tensor]:
    return (
        isinstance(value, torch.Tensor)
        and not isinstance(value, FakeTensor)
        and not value.is_meta
    )


@dataclasses.dataclass(frozen=True)
class TensorKey:
    """The value of a tensor that is a dict's key, which outlives the trace."""

    values: str
    dtype: str

    @classmethod
    def of(cls, key: torch.Tensor) -> "TensorKey":
        known = key.constant if isinstance(key, FakeTensor) else key
        if known is None:
            raise TypeError(
                "A dict's key is computed by the model. Use str or int keys."
            )
        with untraced():
            values = known.tolist()
        return cls(json.dumps(values), str(key.dtype).removeprefix("torch."))


def keys_of(spec: TreeSpec) -> list[Any] | None:
    """The keys of a mapping's children; None for any other container."""
    if spec.type is collections.defaultdict:
        return list(spec.context[1])
    if isinstance(spec.type, type) and issubclass(spec.type, Mapping):
        # Whoever registers a class chooses its context.
        keys = spec.context
        if isinstance(keys, (list, tuple)) and len(keys) == spec.num_children:
            return list(keys)
    return None


def fields_of(spec: TreeSpec) -> list[str] | None:
    """The names of the children of a named tuple or a dataclass."""
    if spec.type is collections.namedtuple:
        return list(spec.context._fields)
    if not dataclasses.is_dataclass(spec.type):
        return None
    # torch.export.register_dataclass lists those that are children, then those left out.
    match spec.context:
        case [list(names), list()] if len(names) == spec.num_children:
            return names
    return None


def is_container(value: object) -> bool:
    return isinstance(value, (Mapping, list, tuple)) or not pytree.tree_is_leaf(value)


def children_of(value: Any) -> list[Any] | None:
    """What a container holds, one level down; None for a leaf."""
    if kind := pytree.SUPPORTED_NODES.get(type(value)):
        return list(kind.flatten_fn(value)[0])
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if isinstance(value, (list, tuple)) else None
