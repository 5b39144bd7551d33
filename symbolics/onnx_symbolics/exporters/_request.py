"""What an exporter is given, what it gives back, and what each of the two offers."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import OpOverload, pytree
from onnx_symbolics._core import Call, Destination, Interface, Line, Snapshot
from onnx_symbolics.exporters._stock import stock_export
from onnx_symbolics.exporters.size_branches import Scope, Sizes
from onnx_symbolics.fixes import SIZE_BRANCHES, Fix, checked, named
from onnx_symbolics.verification import Condition, FrozenSize, FrozenValue, SavedGraph


@dataclass(frozen=True)
class Request:
    """One export as it was asked for: the model, its call, the exporter and its options."""

    model: Any
    call: Call
    dynamo: bool
    options: dict[str, Any]
    # Where the graph makes the model's decisions by a size itself.
    both_sides: Scope = field(default_factory=Scope)
    # The lines that get a flag: see `Exported`.
    flagged: frozenset[Line | None] = frozenset()
    # Whether dynamo lets Python take a size for the example's, as TorchScript always does.
    unchecked_numbers: bool = False
    # If it is a list, dynamo takes the example's side of each decision by a value, as
    # TorchScript does, and each trace fills the list with those lines.
    example_sides: list[Line | None] | None = None
    # The calls that TorchScript gives the example's sizes, by operator and line.
    plain_sizes: frozenset[tuple[str, Line | None]] = frozenset()
    # The user's own, which come before the built-in ones.
    fixes: tuple[Fix, ...] = ()
    # Whether each output without a name gets one from its place in the result.
    names_outputs: bool = False

    @classmethod
    def of(cls, model: Any, args: Any, options: Mapping[str, Any]) -> "Request":
        options = dict(options)
        kwargs = options.pop("kwargs", None)
        is_asked = SIZE_BRANCHES.name in named(options.pop("opt_in", ()))
        scope = Scope(has_installed=is_asked, has_own=is_asked)
        ours: dict[str, Any] = {
            "both_sides": scope,
            "fixes": checked(options.pop("fixes", ())),
            "names_outputs": options.pop("name_outputs", False),
        }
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
                return cls(model, marked, dynamo, options, **ours)
        call = Call.of(model, args, kwargs, lists_whole=not dynamo)
        return cls(model, call, dynamo, options, **ours)

    @property
    def has_dynamic_sizes(self) -> bool:
        return any(map(self.options.get, ("dynamic_axes", "dynamic_shapes")))

    @property
    def fixed_operators(self) -> set[OpOverload]:
        """Those for which the user has a fix."""
        return {op for fix in self.fixes for op, _ in (*fix.rewrites, *fix.lowerings)}

    def preserved(self) -> AbstractContextManager[None]:
        """Leave the model as it is now, whatever an exporter's run does to it."""
        snapshot = Snapshot(self.model, pytree.tree_leaves(self.call.tree))
        return snapshot.restoring(is_real=not self.dynamo)


class OnlyTorchScript(Exception):
    """What dynamo raises for a model that only the other exporter can trace."""

    def __init__(self, request: Request) -> None:
        self.request = request


@dataclass(frozen=True)
class Exported:
    """What an exporter made: the graph, and how to save and verify it."""

    model: ir.Model
    program: torch.onnx.ONNXProgram | None
    # Writes the graph at a path, in the form that the destination takes.
    save: Callable[[Path, Destination], None]
    # What to verify, given the path that `save` wrote, if it was called.
    to_verify: Callable[[Path | None], SavedGraph]
    # Extra outputs, each true where Python would get the example's values on a line.
    flags: Mapping[Line | None, ir.Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Exporter:
    """All that the rest of the package asks of dynamo, or of TorchScript."""

    # With the fixes. The stack keeps temporary files until the graph is verified.
    export: Callable[[Request, ExitStack], Exported]
    # Its list fills with what an export of the model takes for a constant.
    watch_frozen: Callable[
        [Request], AbstractContextManager[list[FrozenValue | FrozenSize]]
    ]
    # What was assumed of the inputs' sizes, given what the export returned.
    assumptions_of: Callable[[Any], Sequence[Condition]]
    # For an export without the fixes. It changes nothing in stock's graph.
    around_stock: Callable[[], AbstractContextManager[None]]
    # Adds what the options say and stock's file does not, lest less be checked.
    as_requested: Callable[[Request, Interface], Interface]
    sizes: Sizes
