"""The tracer fails on an autograd.Function that reads a tensor which is no argument of it.

Reversible layers do so. A graph has no backward pass, so `forward` alone is enough.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from torch.autograd import Function
from torch.autograd.function import FunctionCtx

from onnx_symbolics._compat import patches
from onnx_symbolics._errors import causes

_Result = TypeVar("_Result")


def past_autograd_functions(trace: Callable[[], _Result]) -> _Result:
    try:
        return trace()
    except Exception as error:
        if not any("unordered_map::at" in str(cause) for cause in causes(error)):
            raise
    stock = inspect.getattr_static(Function, patches.AUTOGRAD_APPLY.name)

    def apply(function: Any, *args: Any, **kwargs: Any) -> Any:
        if hasattr(function, "symbolic"):
            return stock.__get__(None, function)(*args, **kwargs)
        if function.setup_context is not Function.setup_context:
            return function.forward(*args, **kwargs)
        context: Any = FunctionCtx()
        context.needs_input_grad = (False,) * len(args)
        return function.forward(context, *args, **kwargs)

    with patches.AUTOGRAD_APPLY.replaced_by(classmethod(apply)):
        return trace()
