"""One export: the trace, the passes, verification, and the guards that it calls for."""

import contextlib
import dataclasses
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import has_data, pytree
from onnx_symbolics._core import (
    Call,
    Destination,
    Interface,
    Line,
    NoTranslation,
    Unsupported,
    at,
    empty_folder_of,
    fewer_collections,
    gpu_of,
    raising_line,
    read_graph,
    runs_in_eager,
)
from onnx_symbolics._errors import causes, summary, warn
from onnx_symbolics._fallback import is_on_purpose
from onnx_symbolics.exporters import (
    Exported,
    OnlyTorchScript,
    Request,
    add_guards,
    at_fixed_scales,
    exporter_for,
    refuse_if_used,
)
from onnx_symbolics.exporters.size_branches import with_both_sides
from onnx_symbolics.fixes import sparse_matrices_apart
from onnx_symbolics.passes import mend_for_the_runtime, use_transformer_operators
from onnx_symbolics.passes.opsets import keeping_opset, opset_to_write, set_opset
from onnx_symbolics.verification import (
    Checks,
    FrozenSize,
    FrozenValue,
    Report,
    examine,
    is_guarded,
    values_that_count,
)

# What torch raises for a wrong option, or a machine that lacks something.
_OF_OPTIONS = (TypeError, ValueError, OSError, ImportError, MemoryError)
Written = tuple[torch.onnx.ONNXProgram | None, Report | None]


class _Writing:
    def __init__(
        self,
        request: Request,
        path: Path,
        destination: Destination,
        scratch: contextlib.ExitStack,
    ) -> None:
        self._request, self._scratch = request, scratch
        self._path, self._destination = path, destination
        self._exporter = exporter_for(dynamo=request.dynamo)
        self._frozen: list[FrozenValue | FrozenSize] = []
        self.exported = self._export(request)

    def _export(self, request: Request) -> Exported:
        model, call, exporter = request.model, request.call, self._exporter
        opset = request.options.get("opset_version")
        if request.dynamo:
            options = {**request.options, "opset_version": opset_to_write(opset)}
            request = dataclasses.replace(request, options=options)

        def trace() -> Exported:
            with (
                request.preserved(),
                _explained(request),
                at_fixed_scales(model),
                sparse_matrices_apart(model),
                exporter.watch_frozen(request) as found,
            ):
                exported = exporter.export(request, self._scratch)
            self._frozen = found
            return exported

        exported = (
            with_both_sides(request, exporter.sizes, trace)
            if request.both_sides
            else trace()
        )
        names = {line: flag.name for line, flag in exported.flags.items()}
        # First, since the runtime's kernels are those of an opset.
        set_opset(exported.model, opset)
        if request.dynamo and request.options.get("optimize", True):
            use_transformer_operators(exported.model)
        mend_for_the_runtime(exported.model, gpu_of(model, call) is not None)
        if program := exported.program:
            optimize = keeping_opset(program.model)(program.optimize)
            program.optimize = optimize  # type: ignore[method-assign]
        outputs = {value.name: value for value in exported.model.graph.outputs}
        return dataclasses.replace(
            exported, flags={line: outputs[name] for line, name in names.items()}
        )

    def _flag(self, lines: Iterable[Line | None]) -> None:
        """Export again with a flag for each line. Without one, a limit there is refused."""
        wanted = frozenset(lines)
        can_flag = not self._request.dynamo or self._request.example_sides
        if can_flag and not wanted <= self.exported.flags.keys():
            request = dataclasses.replace(self._request, flagged=wanted)
            with contextlib.suppress(Exception):
                self.exported = self._export(request)

    def save(self) -> None:
        if self._destination is not None:
            empty_folder_of(self._path)
            self.exported.save(self._path, self._destination)

    def _examine(self, checks: Checks, *, can_be_guarded: bool) -> Report:
        self.save()
        exported = self.exported
        saved = dataclasses.replace(
            exported.to_verify(None if self._destination is None else self._path),
            assumptions=self._exporter.assumptions_of(exported.program),
            frozen=self._frozen,
            flags={line: str(flag.name) for line, flag in exported.flags.items()},
            decides_by_values=self._request.both_sides.has_values,
            can_be_guarded=can_be_guarded,
        )
        return examine(self._request.model, self._request.call, saved, checks)

    def verify(self, checks: Checks) -> Report:
        plain, interface = self.exported, Interface.stored_in(self.exported.model)
        self._flag(
            x.line
            for x in values_that_count(self._frozen, interface, self._request.call)
        )
        report = self._examine(checks, can_be_guarded=True)
        if not (limits := report._limits):
            if self.exported is not plain:
                self.exported = plain
                self.save()
            return report
        self._flag(limit.line for limit in limits if not limit.formula)
        add_guards(self.exported.model, limits, self.exported.flags, report._elements)
        self.exported = dataclasses.replace(self.exported, flags={})
        # The values that have no guard are settled, and only a flag could tell them again.
        unguarded = {
            x.line for x in limits if not is_guarded(self.exported.model.graph, x.line)
        }
        self._frozen = [
            x for x in self._frozen if isinstance(x, FrozenSize) or x.line in unguarded
        ]
        guarded = self._examine(checks, can_be_guarded=False)
        guarded.unchecked = list(dict.fromkeys(report.unchecked + guarded.unchecked))
        guarded._decisions = report._decisions
        return guarded


def _write(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> Written:
    with fewer_collections(), contextlib.ExitStack() as scratch:
        writing = _Writing(request, path, destination, scratch)
        if checks and _holds_data(request.model, request.call):
            report = writing.verify(checks)
            return writing.exported.program, report
        if checks:
            warn("Not checked: the graph, as the model or its inputs hold no data.")
        elif request.both_sides:
            warn(
                "size-branches traces each side of a decision at the example's "
                "sizes, and with verify=False nothing checks it at its own."
            )
        writing.save()
        return writing.exported.program, None


def write(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> Written:
    """Write the graph at `path`, with the other exporter if dynamo hands the model over."""
    try:
        return _write(request, path, destination, checks)
    except OnlyTorchScript as handover:
        request = handover.request
    _, report = _write(
        request, path, path if destination is None else destination, checks
    )
    model = ir.external_data.load_to_model(read_graph(path))
    return torch.onnx.ONNXProgram(model, None), report


def _holds_data(model: Any, call: Call) -> bool:
    """Return whether the model and its inputs have real elements, and are neither meta nor fake."""
    weights = model.parameters() if hasattr(model, "parameters") else ()
    leaves = [*weights, *pytree.tree_leaves(call.tree)]
    return all(has_data(leaf) for leaf in leaves if isinstance(leaf, torch.Tensor))


@contextlib.contextmanager
def _explained(request: Request) -> Iterator[None]:
    """Raises our own refusals bare, without the layers that the exporters add."""
    model, call = request.model, request.call
    try:
        yield
    except OnlyTorchScript:
        raise
    except Exception as error:
        for cause in causes(error):
            if isinstance(cause, Unsupported):
                cause._failure = cause.__cause__
                raise cause from None
        refuse_if_used(model, call, error)
        *_, cause = causes(error)
        stacks = (traceback.walk_tb(c.__traceback__) for c in [*causes(error)][::-1])
        line = next(filter(None, map(raising_line, stacks)), None)
        is_of_options = not line and isinstance(error, _OF_OPTIONS)
        if is_on_purpose(error) or is_of_options:
            raise
        if runs_in_eager(model, call):
            refusal = NoTranslation(
                f"The exporter cannot trace what the model does{at(line)}, though eager "
                f"can. Try dynamo={not request.dynamo}, or write that line another way. "
                f"{summary(error)}"
            ).decided_at(line)
        elif line and cause is not error:
            refusal = NoTranslation(
                f"The model fails on the example at {line}, in eager too. {summary(error)}"
            )
        else:
            raise
        # A retry that fails raises a copy, which has no `__cause__`.
        refusal._failure = error
        raise refusal from error
