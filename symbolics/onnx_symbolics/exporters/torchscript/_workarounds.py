"""Works around faults of the TorchScript tracer.

It fails on an autograd.Function that reads a tensor which is no argument of it, as
reversible layers do, and on many scripts. It takes a script's argument for its result,
where the example's call returns that. It would name inputs after our frames' variables.
And it is slow to walk a node's inputs.
"""

import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any, TypeVar

import torch
from torch.autograd import Function
from torch.autograd.function import FunctionCtx

from onnx_symbolics import _compat, _core, exporters
from onnx_symbolics._compat import jit, patches, pytree, unrecorded, version_of
from onnx_symbolics._errors import causes

_Result = TypeVar("_Result")

# The code that stands between the model and the tracer.
_BETWEEN = tuple(os.path.dirname(str(p.__file__)) for p in (_compat, _core, exporters))

_OF_A_FUNCTION = re.compile(
    r"unordered_map::at|at\(\) was not in the map|Couldn't export Python operator"
)
_WITHOUT_BLOCKS = ("aten::", "prim::Constant", "prim::List", "prim::Num", "prim::Tuple")


def past_autograd_functions(trace: Callable[[], _Result]) -> _Result:
    try:
        return trace()
    except Exception as error:
        if not any(_OF_A_FUNCTION.search(str(cause)) for cause in causes(error)):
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


def past_optional_scripts(trace: Callable[[], _Result]) -> _Result:
    """Trace the Python of each `script_if_tracing`, if their scripts cannot be exported.

    A script has no example, so the exporter knows far less of its sizes and dtypes.
    """
    stock, compiled = patches.SCRIPT_IF_TRACING.current, []

    def script(function: Any, *args: Any, **kwargs: Any) -> Any:
        compiled.append(function)
        return stock(function, *args, **kwargs)

    try:
        with patches.SCRIPT_IF_TRACING.replaced_by(script):
            return trace()
    except Exception:
        if not compiled:
            raise
    with patches.SCRIPT_IF_TRACING.replaced_by(lambda function: function):
        return trace()


def _keeping_arguments(stock: Callable[..., Any]) -> Callable[..., Any]:
    def call(script: Any, *args: Any, **kwargs: Any) -> Any:
        if not jit.is_tracing():
            return stock(script, *args, **kwargs)
        given = filter(torch.is_tensor, pytree.tree_leaves((args, kwargs)))
        before = {
            id(x): (jit.get_value_trace(x), version_of(x))
            for x in given
            if not x.is_inference()
        }

        def apart(x: torch.Tensor) -> torch.Tensor:
            value, version = before.get(id(x), (None, None))
            if value is None or version_of(x) != version:
                return x
            with unrecorded():
                result = x.detach()
            jit.set_value_trace(result, jit.get_value_trace(x))
            jit.set_value_trace(x, value)
            return result

        return pytree.tree_map_only(torch.Tensor, apart, stock(script, *args, **kwargs))

    return call


@contextmanager
def arguments_of_scripts_kept() -> Iterator[None]:
    """Give a script's result a tensor of its own, since at other sizes it may be a new one."""
    function, method = patches.SCRIPT_FUNCTION_CALL, patches.SCRIPT_METHOD_CALL
    with (
        function.replaced_by(_keeping_arguments(function.current)),
        method.replaced_by(_keeping_arguments(method.current)),
    ):
        yield


def _name_of(tensor: torch.Tensor) -> str:
    frames: list[FrameType] = []
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_filename == torch.overrides.__file__:
            # The function that came here is on the stack twice.
            del frames[-1:]
        elif not frame.f_code.co_filename.startswith(_BETWEEN):
            frames.append(frame)
        if len(frames) > 2:
            break
    names = (name for name, value in frames[1].f_locals.items() if value is tensor)
    return next((name for name in names if name != "self"), "")


def names_as_in_stock() -> AbstractContextManager[None]:
    """Pass over our frames, so that an input has the name that stock gives it."""
    return patches.NAME_LOOKUP.replaced_by(lambda *_: _name_of)


def _inputs(node: Any) -> Iterator[Any]:
    return map(node.inputsAt, range(node.inputsSize()))


def _outputs(node: Any) -> Iterator[Any]:
    return map(node.outputsAt, range(node.outputsSize()))


def _blocks(node: Any) -> Any:
    kind = node.kind()
    is_plain = kind.startswith("onnx::") and kind not in ("onnx::If", "onnx::Loop")
    if is_plain or kind.startswith(_WITHOUT_BLOCKS):
        return iter(())
    return patches.NODE_BLOCKS.original(node)


@contextmanager
def shortcuts() -> Iterator[None]:
    """Replace a node's own iterators, which end by a C++ exception that costs more than
    a symbolic.
    """
    with (
        patches.NODE_INPUTS.replaced_by(_inputs),
        patches.NODE_OUTPUTS.replaced_by(_outputs),
        patches.NODE_BLOCKS.replaced_by(_blocks),
    ):
        yield
