"""The way into `torch.onnx.export`, and what an exporter is given and gives back."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch
from torch.onnx import _constants
from torch.onnx._internal.exporter import _compat
from torch.onnx._internal.torchscript_exporter import utils

from onnx_symbolics._call import Call
from onnx_symbolics._staging import Destination
from onnx_symbolics.exporters._torch import swapped
from onnx_symbolics.fixes._all import chosen
from onnx_symbolics.fixes._fix import Fix
from onnx_symbolics.verification._artifact import Artifact

stock_export = torch.onnx.export
_STOCK_DYNAMO = _compat.export_compat
_STOCK_TORCHSCRIPT = utils.export


@dataclass(frozen=True)
class Request:
    model: Any
    call: Call
    dynamo: bool
    options: dict[str, Any]
    fixes: tuple[Fix, ...]

    @classmethod
    def of(cls, model: Any, args: Any, options: Mapping[str, Any]) -> "Request":
        options = dict(options)
        kwargs = options.pop("kwargs", None)
        fixes = chosen(options.pop("opt_in", ()))
        inspect.signature(stock_export).bind(model, **options)
        dynamo = options.pop("dynamo", True) is True or isinstance(
            model, (torch.export.ExportedProgram, torch.onnx.ExportableModule)
        )
        empty = isinstance(args, (tuple, list)) and not args and not kwargs
        if empty and isinstance(model, torch.onnx.ExportableModule):
            args, kwargs = model.example_arguments()
            for name in ("input_names", "output_names", "dynamic_shapes"):
                if options.get(name) is None:
                    options[name] = getattr(model, name)()
        if not dynamo and kwargs == {} and isinstance(args, tuple):
            # To this exporter, empty keywords say that a trailing dict is an argument.
            marked = Call.of(model, (*args, {}))
            if len(marked.args) == len(args):
                return cls(model, marked, dynamo, options, fixes)
        call = Call.of(model, args, kwargs, lists_whole=not dynamo)
        return cls(model, call, dynamo, options, fixes)


@dataclass(frozen=True)
class Exported:
    model: ir.Model
    program: torch.onnx.ONNXProgram | None
    # Writes the graph at a path, in the form that the destination takes.
    save: Callable[[Path, Destination], None]
    # What to verify, given the path that `save` wrote, if it was called.
    artifact: Callable[[Path | None], Artifact]


@contextmanager
def _entries(
    dynamo: Callable[..., Any], torchscript: Callable[..., Any]
) -> Iterator[None]:
    # `torch.onnx.export` looks these up on each call, so a copy of it is covered too.
    with (
        swapped(_compat, "export_compat", dynamo),
        swapped(utils, "export", torchscript),
    ):
        yield


@contextmanager
def redirected(export: Callable[..., Any]) -> Iterator[None]:
    with _entries(partial(export, dynamo=True), partial(export, dynamo=False)):
        yield


def highest_opset() -> int:
    return int(_constants.ONNX_MAX_OPSET)


def run_stock(*args: Any, **options: Any) -> Any:
    """`torch.onnx.export` itself, inside `patched()` too."""
    with _entries(_STOCK_DYNAMO, _STOCK_TORCHSCRIPT):
        return stock_export(*args, **options)
