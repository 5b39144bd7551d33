"""What a fix is made of."""

import functools
import inspect
import math
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import onnx_ir as ir
import torch

from onnx_symbolics._compat import OpOverload, Patch, overload_of, pytree, schema_of
from onnx_symbolics._core import Unsupported, at, raising_line
from onnx_symbolics._errors import summary
from onnx_symbolics.fixes._builder import Builder, Operand

# ATen's operators, with no static type.
aten: Any = torch.ops.aten
# The key in CAPTURES for the stand-ins of operators that other libraries define.
CUSTOM_OPERATORS = object()
# Where `operator` defines our own, as in `torch.ops.symbolics.either`.
NAMESPACE = "symbolics"
_LIBRARY = torch.library.Library(NAMESPACE, "FRAGMENT")
Lowered = ir.Value | Sequence[ir.Value] | None
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Case:
    """A small model that needs a fix, and on which the test matrix proves it.

    `model` is a function, a module, or a module's class that takes no arguments.
    """

    name: str
    model: Callable[..., Any]
    args: tuple[Any, ...]
    # The axes of each input that are dynamic.
    dynamic: tuple[int, ...] = ()
    more_inputs: tuple[tuple[Any, ...], ...] = ()
    exporters: tuple[str, ...] = ("dynamo", "torchscript")
    # Where the fix's own lowest opset is too low for this case.
    min_opset: int = 9
    # Where the right outcome is an error: words that it must hold.
    refusal: str | None = None


@dataclass(frozen=True)
class Lowering:
    """An ATen operator, written as ONNX nodes."""

    function: Callable[..., Lowered]
    # Whether it takes complex tensors, which dynamo holds as pairs on a last axis.
    takes_complex: bool = False
    # Whether dynamo keeps its own translation. Such a lowering heeds `g.site.opset`.
    torchscript_only: bool = False
    # Whether it needs no rewrite before it, so that TorchScript need not ask dynamo.
    stands_alone: bool = False

    def __call__(
        self, g: Builder, op: OpOverload, arguments: Mapping[str, Any]
    ) -> Lowered:
        """Passes the operator's positional arguments, and the keywords it asks for."""
        wanted = inspect.signature(self.function).parameters
        args, keywords = split_arguments(op, arguments)
        return self.function(
            g, *args, **{k: keywords[k] for k in keywords if k in wanted}
        )


def split_arguments(
    op: OpOverload, arguments: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Return an operator's arguments by name, as the operator takes them."""
    schema = schema_of(op).arguments
    return (
        [arguments[a.name] for a in schema if not a.kwarg_only],
        {a.name: arguments[a.name] for a in schema if a.kwarg_only},
    )


def _register(
    table: list[Any], keys: Sequence[Any], entry: Callable[[Any], Any] = lambda f: f
) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        table.extend((key, entry(function)) for key in keys)
        return function

    return register


def _overloads(operator: Any) -> list[OpOverload]:
    """Return what stands behind an operator, in any form that a user holds it in."""
    operator = overload_of(operator, None) or operator
    if isinstance(operator, OpOverload):
        return [operator]
    if not hasattr(operator, "overloads"):
        raise TypeError(
            "A fix takes an operator, such as torch.ops.aten.relu or what "
            f"torch.library.custom_op returns, and {operator!r} is none."
        )
    return [getattr(operator, name) for name in operator.overloads()]


@dataclass(frozen=True)
class Fix:
    """A translation of some operators, for both exporters, with the cases that prove it."""

    name: str
    reason: str = ""
    cases: Sequence[Case] = ()
    rewrites: list[tuple[OpOverload, Callable[..., Any]]] = field(
        default_factory=list, init=False, repr=False
    )
    lowerings: list[tuple[OpOverload, Lowering]] = field(
        default_factory=list, init=False, repr=False
    )

    def _explaining(
        self, hook: Callable[..., Any], kind: type, declined: object
    ) -> Callable[..., Any]:
        """Name the fix where a hook fails, or gives neither `declined` nor some of `kind`."""

        @functools.wraps(hook)
        def explained(*args: Any, **kwargs: Any) -> Any:
            try:
                result = hook(*args, **kwargs)
            except Unsupported:
                raise
            except Exception as error:
                line = raising_line(traceback.walk_tb(error.__traceback__))
                raise Unsupported(
                    f"The fix {self.name} fails{at(line)}. {summary(error)}"
                ) from error
            result = result.value if isinstance(result, Operand) else result
            parts = result if isinstance(result, list | tuple) else [result]
            if result is declined or all(isinstance(part, kind) for part in parts):
                return result
            raise Unsupported(
                f"The fix {self.name} returns {result!r} from {hook.__name__}, which has "
                f"to return a {kind.__name__}, a list of them, or {declined}."
            )

        return explained

    def rewrites_as(self, *ops: Any) -> Callable[[_Function], _Function]:
        """Register a function that computes these operators by other torch functions.

        It takes the operator's arguments, and returns NotImplemented to leave a call alone.
        """
        keys = [overload for op in ops for overload in _overloads(op)]
        return _register(
            self.rewrites,
            keys,
            lambda f: self._explaining(f, torch.Tensor, NotImplemented),
        )

    def lowers(self, *ops: Any) -> Callable[[_Function], _Function]:
        """Register a function that writes these operators as ONNX nodes of opset 18.

        It takes a builder and the operator's arguments, and returns None to leave a call
        alone.
        """
        keys = [overload for op in ops for overload in _overloads(op)]
        return _register(
            self.lowerings,
            keys,
            lambda f: Lowering(self._explaining(f, ir.Value, None)),
        )


def checked(fixes: Iterable[Fix] | Fix) -> tuple[Fix, ...]:
    """Return the user's `fixes`, or raise if one is no fix or can do nothing."""
    given = tuple(fixes) if isinstance(fixes, Iterable) else (fixes,)
    for fix in given:
        if not isinstance(fix, Fix):
            raise TypeError(
                f"`fixes` takes a list of onnx_symbolics.Fix, not {fixes!r}."
            )
        if not (fix.rewrites or fix.lowerings):
            raise ValueError(
                f"The fix {fix.name} has neither a rewrite nor a lowering."
            )
    return given


@dataclass(frozen=True)
class BuiltInFix(Fix):
    """One known fault of stock's. CONTRIBUTING.md says which hook suits which fault."""

    # Whether its lowerings heed `g.site.opset`. Others are written for opset 18.
    every_opset: bool = False
    captures: list[tuple[Any, Callable[..., Any]]] = field(default_factory=list)
    methods: list[tuple[Patch, Callable[..., Any]]] = field(default_factory=list)
    distrusted: list[tuple[str, Callable[..., Any], float]] = field(
        default_factory=list
    )

    def rewrites_as(self, *ops: OpOverload) -> Callable[[_Function], _Function]:
        """Register a function that computes these operators by others.

        NotImplemented leaves the call to the next rewrite, and in the end to stock. So
        does calling the same operator again.
        """
        return _register(self.rewrites, ops)

    def lowers(
        self,
        *ops: OpOverload,
        takes_complex: bool = False,
        torchscript_only: bool = False,
        stands_alone: bool = False,
    ) -> Callable[[_Function], _Function]:
        """Register a function that writes these operators as ONNX nodes.

        It returns None to leave a call to stock.
        """
        flags = takes_complex, torchscript_only, stands_alone
        return _register(self.lowerings, ops, lambda f: Lowering(f, *flags))

    def captures_for(
        self, *functions: Callable[..., Any]
    ) -> Callable[[_Function], _Function]:
        """Stands in for a torch function while either exporter traces the model.

        This is for a call that goes wrong before any operator is seen. The stand-in
        returns NotImplemented for a call that it has no need to change.
        """
        return _register(self.captures, functions)

    def captures_method(self, *patches: Patch) -> Callable[[_Function], _Function]:
        """Register a stand-in for Python code of torch's, which no torch function stands for."""
        return _register(self.methods, patches)

    def captures_custom_operators(self, function: _Function) -> _Function:
        """Register a stand-in for every operator that a library defined.

        It gets the operator first.
        """
        return _register(self.captures, [CUSTOM_OPERATORS])(function)

    def distrusts(
        self,
        names: str,
        when: Callable[..., Any] = lambda **_: True,
        below_opset: float = math.inf,
    ) -> None:
        """Sends these operators past TorchScript's symbolics, to dynamo's translations.

        `when` gets the call's arguments by the names in its schema.
        """
        self.distrusted.extend(
            (f"aten::{name}", when, below_opset) for name in names.split()
        )


def wave(*shape: int) -> torch.Tensor:
    """Return distinct values of both signs, made without touching the random generator."""
    return 2 * torch.arange(1, torch.Size(shape).numel() + 1).cos().reshape(shape)


def is_traced(*numbers: Any) -> bool:
    """Return whether any of these numbers, or of those in a list, comes from a trace."""
    return any(
        isinstance(n, torch.SymInt | torch.Tensor) for n in pytree.tree_leaves(numbers)
    )


def per_axis(option: Any, rank: int) -> list[Any]:
    """Return an option such as a stride for each axis, whether it is one number or a list."""
    given = list(option) if isinstance(option, list | tuple) else [option]
    return (given * rank)[:rank]


def floating(x: torch.Tensor) -> torch.Tensor:
    """Return `x` as a function of real numbers takes it, with integers as the default float."""
    return x.to(torch.result_type(x, 0.5))


def working_dtype(dtype: torch.dtype) -> torch.dtype:
    """Choose what a formula computes in: float64 only if the model does."""
    return torch.promote_types(dtype, torch.float32)


def widened(x: torch.Tensor) -> torch.Tensor:
    return x.to(working_dtype(floating(x).dtype))


def operator(
    schema: str, eager: Callable[..., Any], shapes: Callable[..., Any] | None = None
) -> OpOverload:
    """Define an operator of our own.

    `shapes` gives empty results, where `eager` cannot run without the values.
    """
    name = _LIBRARY.define(schema)
    _LIBRARY.impl(name, eager, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{NAMESPACE}::{name}", shapes or eager, lib=_LIBRARY)
    defined: OpOverload = getattr(getattr(torch.ops, NAMESPACE), name).default
    return defined
