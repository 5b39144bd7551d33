"""The private names that annotations and base classes need, with their real types."""

from typing import TYPE_CHECKING, Any

from onnx_symbolics._compat.declarations import Name

if TYPE_CHECKING:
    from torch._ops import OpOverload
    from torch.utils import _pytree as pytree
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import TreeSpec

__all__ = ["OpOverload", "TorchDispatchMode", "TreeSpec", "pytree"]

_NAMES = {
    "OpOverload": Name("torch._ops:OpOverload", "an ATen operator"),
    "TorchDispatchMode": Name(
        "torch.utils._python_dispatch:TorchDispatchMode",
        "sees each operator that eager runs",
    ),
    "TreeSpec": Name(
        "torch.utils._pytree:TreeSpec",
        "the shape of nested arguments",
        members=("children", "flatten_up_to", "is_leaf", "unflatten"),
    ),
    "pytree": Name(
        "torch.utils:_pytree",
        "flattens nested arguments as the exporters do",
        members=(
            "SUPPORTED_NODES",
            "tree_flatten",
            "tree_is_leaf",
            "tree_leaves",
            "tree_map",
            "tree_map_only",
            "tree_structure",
        ),
    ),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _NAMES[name].current
