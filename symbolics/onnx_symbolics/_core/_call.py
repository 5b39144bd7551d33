"""The arguments of one call of a model."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from onnx_symbolics._compat import children_of, is_container, pytree
from onnx_symbolics._core._state import preserved
from onnx_symbolics._core._structure import MAX_DEPTH, opened, restored

_POSITIONAL = (
    inspect.Parameter.POSITIONAL_ONLY,
    inspect.Parameter.POSITIONAL_OR_KEYWORD,
)


def signature_of(model: Any) -> inspect.Signature | None:
    """Return the signature of a module's `forward`, a function, or their scripted forms."""
    if isinstance(model, torch.export.ExportedProgram):
        return None
    function = getattr(model, "forward", model)
    if hasattr(function, "schema"):
        # A method's first is the module, whatever its name.
        first = int(isinstance(function, torch.ScriptMethod))
        return inspect.Signature(
            [
                inspect.Parameter(
                    argument.name,
                    _POSITIONAL[1],
                    default=(
                        None
                        if argument.has_default_value()
                        else inspect.Parameter.empty
                    ),
                )
                for argument in function.schema.arguments[first:]
            ]
        )
    try:
        return inspect.signature(function)
    except ValueError:
        # A built-in states none.
        return inspect.signature(lambda *args, **kwargs: None)


class _Function(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.forward = function


def as_module(function: Callable[..., Any]) -> torch.nn.Module:
    """Wrap a function in a module with the same parameters, since exporters take modules."""
    if inspect.isfunction(function):
        return _Function(function).eval()
    return _Function(lambda *args, **kwargs: function(*args, **kwargs)).eval()


def plain(tree: Any) -> Any:
    """Return the tree with each mapping, list, tuple or dataclass in a form that torch opens."""

    def convert(leaf: Any) -> Any:
        if isinstance(leaf, Mapping):
            return plain(dict(leaf))
        if isinstance(leaf, (list, tuple)):
            return plain(list(leaf) if isinstance(leaf, list) else tuple(leaf))
        fields = opened(leaf)
        return leaf if fields is leaf else plain(fields)

    return pytree.tree_map(convert, tree)


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"The arguments are nested more than {MAX_DEPTH} deep.")
    if is_container(value := opened(value)):
        for child in children_of(value) or ():
            _check_depth(child, depth + 1)


def _binds(model: Any, args: tuple[Any, ...], kwargs: Mapping[Any, Any]) -> bool:
    signature = signature_of(model)
    assert signature is not None
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _are_keywords(model: Any, before: tuple[Any, ...], last: Mapping[Any, Any]) -> bool:
    """Return whether a trailing dict holds keywords. torch always says so, and we only
    where the model can take them.
    """
    if isinstance(model, torch.export.ExportedProgram):
        return bool(len(before) == model.call_spec.in_spec.children()[0].num_children)
    return _binds(model, before, last)


def runs_in_eager(model: Any, call: "Call") -> bool:
    """Return whether the model runs on this call without an error.

    Nothing is left changed.
    """
    args, kwargs = restored(call.copy().tree)
    try:
        with preserved(model), torch.random.fork_rng([]), torch.no_grad():
            model(*args, **kwargs)
    except Exception:
        return False
    return True


def _is_whole(model: Any, whole: "Call", spread: "Call", in_doubt: bool) -> bool:
    """Return whether a list given as `args` is one argument, as TorchScript's exporter has it."""
    if signature_of(model) is None or not _binds(model, *whole.tree):
        return False
    if not _binds(model, *spread.tree):
        return True
    return runs_in_eager(model, whole) and (
        in_doubt or not runs_in_eager(model, spread)
    )


@dataclass(frozen=True)
class Call:
    """The positional and keyword arguments of one call of a model."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @classmethod
    def of(
        cls,
        model: Any,
        args: Any,
        kwargs: Mapping[str, Any] | None = None,
        *,
        lists_whole: bool = False,
    ) -> "Call":
        """Reads `args` and `kwargs` as `torch.onnx.export` takes them.

        `lists_whole` decides for a list that the model takes both whole and spread.
        """
        if isinstance(args, list) and args:
            spread = cls.of(model, tuple(args), kwargs)
            whole = cls.of(model, (args,), kwargs)
            return whole if _is_whole(model, whole, spread, lists_whole) else spread
        args = tuple(args) if isinstance(args, (tuple, list)) else (args,)
        _check_depth([*args, *(kwargs or {}).values()])
        if not kwargs and args and isinstance(args[-1], Mapping):
            *before, last = args
            if _are_keywords(model, tuple(before), last):
                args, kwargs = tuple(before), last
        if isinstance(model, torch.export.ExportedProgram) and not (args or kwargs):
            args, kwargs = model.example_inputs or ((), {})
        return cls(plain(args), plain(dict(kwargs or {})))

    @property
    def tree(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return self.args, self.kwargs

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> "Call":
        return Call(*pytree.tree_map_only(torch.Tensor, change, self.tree))

    def copy(self) -> "Call":
        """Return a copy that a model may write to, in which no two tensors are the same one."""
        return self.map(lambda t: t.detach().clone().requires_grad_(t.requires_grad))

    def in_signature_order(self, model: Any) -> "Call":
        signature = signature_of(model)
        names = (
            [n for n in signature.parameters if n in self.kwargs] if signature else []
        )
        return Call(self.args, {**dict.fromkeys(names), **self.kwargs})

    def names(self, model: Any) -> list[str | None]:
        """Return the parameter that each positional argument fills; None for `*args`."""
        signature = signature_of(model)
        parameters = signature.parameters.values() if signature else ()
        names: list[str | None] = [p.name for p in parameters if p.kind in _POSITIONAL]
        return (names + [None] * len(self.args))[: len(self.args)]


def gpu_of(model: Any, call: Call) -> int | None:
    """Find the number of the GPU that the inputs are on, or else the weights."""
    weights = model.parameters() if hasattr(model, "parameters") else ()
    tensors = filter(torch.is_tensor, (*pytree.tree_leaves(call.tree), *weights))
    return next((x.device.index or 0 for x in tensors if x.device.type == "cuda"), None)
