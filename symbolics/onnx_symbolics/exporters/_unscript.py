"""torch.export cannot enter scripted code, so it is given the Python that was compiled."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from onnx_symbolics._call import as_module
from onnx_symbolics._unsupported import Unsupported
from onnx_symbolics.exporters._torch import swapped

_stock_call = torch._C.ScriptFunction.__call__


def _source_of(function: Any) -> Any:
    return getattr(function, "_torchdynamo_inline", None)


def _call_source(function: Any, *args: Any, **kwargs: Any) -> Any:
    if source := _source_of(function):
        return source(*args, **kwargs)
    return _stock_call(function, *args, **kwargs)


def _unscripted(script: Any) -> torch.nn.Module:
    concrete: Any = getattr(script, "_concrete_type", None)
    is_traced = isinstance(script, torch.jit._trace.TracedModule)
    if not hasattr(getattr(concrete, "py_class", None), "forward") or is_traced:
        raise Unsupported(
            f"The ScriptModule {script.original_name} was traced or loaded from a file, "
            "so it has no Python source for dynamo to trace. Export it with dynamo=False."
        )
    module: torch.nn.Module = object.__new__(concrete.py_class)
    torch.nn.Module.__init__(module)
    vars(module).update(concrete.get_constants())
    buffers = dict(script.named_buffers(recurse=False, remove_duplicate=False))
    for name, (_, is_parameter) in concrete.get_attributes().items():
        if is_parameter:
            module._parameters[name] = getattr(script, name)
        elif name in buffers:
            module._buffers[name] = buffers[name]
        else:
            vars(module)[name] = getattr(script, name)
    for name, child in script._modules.items():
        module._modules[name] = _unscripted(child)
    return module


@contextmanager
def as_python(model: Any) -> Iterator[Any]:
    """The model with no scripted code in it. The weights are shared."""
    if isinstance(model, torch.jit.ScriptFunction):
        model = as_module(_source_of(model) or model)
    elif isinstance(model, torch.jit.ScriptModule):
        model = _unscripted(model)
    with ExitStack() as stack:
        stack.enter_context(swapped(torch._C.ScriptFunction, "__call__", _call_source))
        pending = [model] if isinstance(model, torch.nn.Module) else []
        while pending:
            children = pending.pop()._modules
            for name, child in children.items():
                if isinstance(child, torch.jit.ScriptModule):
                    stack.callback(children.__setitem__, name, child)
                    children[name] = _unscripted(child)
                elif child is not None:
                    pending.append(child)
        yield model
