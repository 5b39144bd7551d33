"""Puts the fixes' stand-ins in the place of torch functions while a model is traced."""

from collections.abc import Callable
from typing import Any

from torch.overrides import TorchFunctionMode

from onnx_symbolics.fixes._all import CAPTURES


class StandIns(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        ours = CAPTURES.get(func)
        result = ours(*args, **(kwargs or {})) if ours else NotImplemented
        return (
            self.run(func, args, kwargs or {}) if result is NotImplemented else result
        )

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return func(*args, **kwargs)
