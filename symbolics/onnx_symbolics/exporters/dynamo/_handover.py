"""Quantized layers, and scripted code that decides by the data, go to TorchScript.

torch.export can trace neither, and both were made for that exporter.
"""

import dataclasses
from typing import Any

import torch
from torch.ao.nn import quantized

from onnx_symbolics._compat import holds_packed_weights, pytree
from onnx_symbolics._core import Unsupported
from onnx_symbolics.exporters._io_names import IOPaths, unused_name
from onnx_symbolics.exporters._request import OnlyTorchScript, Request
from onnx_symbolics.exporters.dynamo import _dynamic_shapes

_SHARED = (
    *("input_names", "output_names", "dynamic_axes", "opset_version"),
    *("export_params", "keep_initializers_as_inputs"),
)


def is_quantized(request: Request) -> bool:
    model, leaves = request.model, pytree.tree_leaves(request.call.tree)
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    return (
        holds_packed_weights(model)
        or any(isinstance(module, quantized.Quantize) for module in modules)
        or any(isinstance(leaf, torch.Tensor) and leaf.is_quantized for leaf in leaves)
    )


def _by_axes(request: Request) -> dict[str, Any]:
    """`dynamic_shapes`, as TorchScript's exporter takes it."""
    model, call = request.model, request.call.in_signature_order(request.model)
    shapes = _dynamic_shapes.by_argument(model, call, request.options["dynamic_shapes"])
    leaves = pytree.tree_leaves(call.tree)
    specs = zip(leaves, _dynamic_shapes.specs_of(model, call, shapes), strict=True)
    places = IOPaths.of_call(model, call, (torch.Tensor,))
    names = places.assign(request.options.get("input_names") or ())
    axes = {}
    for index, spec in enumerate(spec for leaf, spec in specs if torch.is_tensor(leaf)):
        own = unused_name("_".join(map(str, places.paths[index])), names)
        name = names[index] = names[index] or ("input_" * own[0].isdigit() + own)
        axes[name] = {
            axis: (
                dim
                if isinstance(dim, str)
                else getattr(dim, "__name__", f"{name}_{axis}")
            )
            for axis, dim in (
                spec.items() if isinstance(spec, dict) else enumerate(spec or ())
            )
            if not isinstance(dim, int | None) and dim is not torch.export.Dim.STATIC
        }
    return {"input_names": names, "dynamic_axes": axes}


def handover(request: Request) -> Exception:
    if request.options.get("custom_translation_table"):
        return Unsupported(
            "Only the TorchScript exporter can trace this model's quantized or scripted "
            "parts, and it takes no custom_translation_table. Use dynamo=False."
        )
    options = {k: v for k, v in request.options.items() if k in _SHARED}
    if request.options.get("dynamic_shapes"):
        options |= _by_axes(request)
    return OnlyTorchScript(dataclasses.replace(request, dynamo=False, options=options))
