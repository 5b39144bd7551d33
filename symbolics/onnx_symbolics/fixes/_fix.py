"""What a fix is made of."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import onnx_ir as ir
import torch

from onnx_symbolics.exporters._torch import OpOverload
from onnx_symbolics.fixes._builder import Builder

aten: Any = torch.ops.aten
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Case:
    """A small model that stock gets wrong, on one exporter at least."""

    name: str
    model: Callable[..., Any]
    args: tuple[Any, ...]
    # The axes of each input that are dynamic.
    dynamic: tuple[int, ...] = ()
    exporters: tuple[str, ...] = ("dynamo", "torchscript")
    min_opset: int = 9
    # Where the right outcome is an error: words that it must hold.
    refusal: str | None = None


@dataclass(frozen=True)
class Lowering:
    """An ATen operator in ONNX terms, for both exporters."""

    function: Callable[..., ir.Value | None]
    # Whether it takes complex tensors, which dynamo holds as pairs on a last axis.
    takes_complex: bool

    def __call__(
        self, g: Builder, op: OpOverload, arguments: Mapping[str, Any]
    ) -> ir.Value | None:
        """Passes the operator's positional arguments, and the keywords it asks for."""
        wanted = inspect.signature(self.function).parameters
        args = [arguments[a.name] for a in op._schema.arguments if not a.kwarg_only]
        keywords = {
            a.name: arguments[a.name]
            for a in op._schema.arguments
            if a.kwarg_only and a.name in wanted
        }
        return self.function(g, *args, **keywords)


@dataclass(frozen=True)
class Fix:
    name: str
    reason: str
    cases: Sequence[Case]
    lowerings: dict[OpOverload, Lowering] = field(default_factory=dict)
    captures: dict[Callable[..., Any], Callable[..., Any]] = field(default_factory=dict)

    def captures_for(
        self, *functions: Callable[..., Any]
    ) -> Callable[[_Function], _Function]:
        """Stands in for a torch function while either exporter traces the model.

        This is for a call that goes wrong before any operator is seen.
        The stand-in returns NotImplemented for a call that it has no need to change.
        """

        def register(function: _Function) -> _Function:
            self.captures.update(dict.fromkeys(functions, function))
            return function

        return register

    def lowers(
        self, *ops: OpOverload, takes_complex: bool = False
    ) -> Callable[[_Function], _Function]:
        """Registers a lowering. One that returns None leaves that node to stock."""

        def register(function: _Function) -> _Function:
            self.lowerings.update(dict.fromkeys(ops, Lowering(function, takes_complex)))
            return function

        return register


def wave(*shape: int) -> torch.Tensor:
    """Distinct values of both signs, made without touching the random generator."""
    return 2 * torch.arange(1, torch.Size(shape).numel() + 1).cos().reshape(shape)
