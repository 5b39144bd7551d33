"""torch.export cannot enter scripted code, so it is given the Python that was compiled."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from onnx_symbolics._compat import (
    buffers_of,
    concrete_type_of,
    jit,
    parameters_of,
    patches,
    source_of,
    submodules_of,
)
from onnx_symbolics._core import as_module


class NoSource(Exception):
    """The script was traced, or loaded from a file."""


def _call_source(entered: list[Any], function: Any, *args: Any, **kwargs: Any) -> Any:
    entered.append(function)
    if source := source_of(function, None):
        return source(*args, **kwargs)
    return patches.SCRIPT_FUNCTION_CALL.original(function, *args, **kwargs)


def _unscripted(script: Any) -> torch.nn.Module:
    concrete = concrete_type_of(script, None)
    is_traced = isinstance(script, jit.TracedModule)
    if not hasattr(getattr(concrete, "py_class", None), "forward") or is_traced:
        raise NoSource
    module: torch.nn.Module = object.__new__(concrete.py_class)
    torch.nn.Module.__init__(module)
    vars(module).update(concrete.get_constants())
    buffers = dict(script.named_buffers(recurse=False, remove_duplicate=False))
    for name, (_, is_parameter) in concrete.get_attributes().items():
        if is_parameter:
            parameters_of(module)[name] = getattr(script, name)
        elif name in buffers:
            buffers_of(module)[name] = buffers[name]
        else:
            vars(module)[name] = getattr(script, name)
    for name, child in submodules_of(script).items():
        submodules_of(module)[name] = _unscripted(child)
    return module


@contextmanager
def as_python(model: Any, scripts: list[Any]) -> Iterator[Any]:
    """The model with no scripted code in it, and the same weights. That code joins `scripts`."""
    if isinstance(model, (torch.jit.ScriptFunction, torch.jit.ScriptModule)):
        scripts.append(model)

    def call(function: Any, *args: Any, **kwargs: Any) -> Any:
        return _call_source(scripts, function, *args, **kwargs)

    if isinstance(model, torch.jit.ScriptFunction):
        model = as_module(source_of(model, None) or model)
    elif isinstance(model, torch.jit.ScriptModule):
        model = _unscripted(model)
    with ExitStack() as stack:
        stack.enter_context(patches.SCRIPT_FUNCTION_CALL.replaced_by(call))
        pending = [model] if isinstance(model, torch.nn.Module) else []
        while pending:
            children = submodules_of(pending.pop())
            for name, child in children.items():
                if isinstance(child, torch.jit.ScriptModule):
                    stack.callback(children.__setitem__, name, child)
                    scripts.append(child)
                    children[name] = _unscripted(child)
                elif child is not None:
                    pending.append(child)
        yield model
