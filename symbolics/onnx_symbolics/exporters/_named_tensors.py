"""One clear refusal for named tensors, which fail an export in half a dozen ways."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from onnx_symbolics._compat import TORCH_HAS_NAMES, FunctionMode, pytree
from onnx_symbolics._core import Call, Unsupported, at, current_lines
from onnx_symbolics.verification import Reference


def _has_names(tree: Any) -> bool:
    return any(
        isinstance(leaf, torch.Tensor) and leaf.has_names()  # type: ignore[attr-defined]
        for leaf in pytree.tree_leaves(tree)
    )


class _Watch(FunctionMode):
    use: str | None = None

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        named = "names" in kwargs or _has_names(args)
        try:
            result = func(*args, **kwargs)
            named = named or _has_names(result)
            return result
        except RuntimeError as error:
            named = named or "not found in Tensor[" in str(error)
            raise
        finally:
            if named and not self.use:
                self.use = f"`{func.__name__}`{at(next(iter(current_lines()), None))}"


def refuse_if_used(model: Any, call: Call, error: Exception) -> None:
    """After a failed export, runs the model to see whether names are the cause."""
    if not TORCH_HAS_NAMES:
        return
    watch = _Watch()
    if _has_names(call.tree):
        watch.use = "an input"
    else:
        with contextlib.suppress(Exception):
            Reference(model, call).run(call, watch)
    if watch.use:
        raise Unsupported(
            f"Named tensors are not supported with the tracer: {watch.use} uses "
            "dimension names. Leave out `names=`, and give dimensions by number."
        ) from error
