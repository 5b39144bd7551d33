"""Hands a model to the TorchScript exporter, or turns its scripted code back into Python.

torch.export can trace neither quantized layers nor scripted code that decides by the
data, and both were made for the other exporter.
"""

import dataclasses
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.ao.nn import quantized

from onnx_symbolics._compat import (
    buffers_of,
    concrete_type_of,
    holds_packed_weights,
    jit,
    parameters_of,
    pytree,
    source_of,
    submodules_of,
)
from onnx_symbolics._core import Unsupported, as_module, functions_unscripted
from onnx_symbolics.exporters._request import OnlyTorchScript, Request

_SHARED = (
    *("input_names", "output_names", "dynamic_axes", "opset_version"),
    *("export_params", "keep_initializers_as_inputs"),
)


class NoSource(Exception):
    """A script has no Python source, because it was traced or loaded from a file."""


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
    """Yield the model with no scripted code in it, and the same weights.

    That code joins `scripts`.
    """
    if isinstance(model, (torch.jit.ScriptFunction, torch.jit.ScriptModule)):
        scripts.append(model)

    if isinstance(model, torch.jit.ScriptFunction):
        model = as_module(source_of(model, None) or model)
    elif isinstance(model, torch.jit.ScriptModule):
        model = _unscripted(model)
    with ExitStack() as stack:
        stack.enter_context(functions_unscripted(scripts))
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


def is_quantized(request: Request) -> bool:
    model, leaves = request.model, pytree.tree_leaves(request.call.tree)
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    return (
        holds_packed_weights(model)
        or any(isinstance(module, quantized.Quantize) for module in modules)
        or any(isinstance(leaf, torch.Tensor) and leaf.is_quantized for leaf in leaves)
    )


def handover(request: Request) -> Exception:
    if request.options.get("custom_translation_table"):
        return Unsupported(
            "Only the TorchScript exporter can trace this model's quantized or scripted "
            "parts, and it takes no custom_translation_table. Use dynamo=False."
        )
    options = {k: v for k, v in request.options.items() if k in _SHARED}
    if shapes := request.options.get("dynamic_shapes"):
        options |= {"dynamic_shapes": shapes, "dynamic_axes": None}
    return OnlyTorchScript(dataclasses.replace(request, dynamo=False, options=options))
