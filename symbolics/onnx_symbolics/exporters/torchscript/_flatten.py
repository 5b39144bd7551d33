"""The model as a function from tensors to tensors, which is all the tracer follows."""

import contextlib
import inspect
from keyword import iskeyword
from typing import Any, TypeGuard

import torch

from onnx_symbolics._compat import (
    buffers_of,
    has_data,
    parameters_of,
    pytree,
    submodules_of,
    unrecorded,
    unsaved_buffers_of,
)
from onnx_symbolics._core import (
    Call,
    Unsupported,
    plain,
    preserved,
    restored,
    without_compiling,
)
from onnx_symbolics.exporters._io_names import IOPaths
from onnx_symbolics.exporters._overrides import (
    len_as_size,
    method_overrides,
)
from onnx_symbolics.exporters._request import Request
from onnx_symbolics.exporters.torchscript._frozen_values import (
    Flags,
    is_sized_by_values,
)
from onnx_symbolics.exporters.torchscript._traced_numbers import (
    as_results,
    holds_numbers,
    traced,
)
from onnx_symbolics.exporters.torchscript._tracer import Tracing
from onnx_symbolics.exporters.torchscript._workarounds import arguments_of_scripts_kept

NUMBERS = (bool, int, float)
_KNOWN = (torch.Tensor, *NUMBERS, str, type(None), torch.dtype, torch.device)


def is_complex(leaf: object) -> TypeGuard[torch.Tensor]:
    return isinstance(leaf, torch.Tensor) and leaf.is_complex()


def _is_name(step: object) -> bool:
    return isinstance(step, str) and step.isidentifier() and not iskeyword(step)


def _running_statistics(model: Any) -> list[torch.Tensor]:
    """Return the statistics of the normalization layers that are in training mode."""
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    return [
        buffer
        for module in modules
        if getattr(module, "training", False)
        if getattr(module, "track_running_stats", False)
        for buffer in module.buffers(recurse=False)
        if has_data(buffer)
    ]


def _leaves(tree: Any, verb: str, kinds: tuple[type, ...]) -> tuple[Any, ...]:
    leaves = pytree.tree_leaves(tree)
    for leaf in leaves:
        if not isinstance(leaf, _KNOWN):
            raise Unsupported(
                f"The model {verb} a {type(leaf).__name__}, which the tracer cannot see "
                "into. Use tensors, numbers, strings, dicts, lists, tuples and "
                "dataclasses, or register its class with torch.utils._pytree."
            )
    return tuple(
        torch.view_as_real(leaf.resolve_conj()) if is_complex(leaf) else leaf
        for leaf in leaves
        if isinstance(leaf, kinds)
    )


class Flattened:
    """A model with flat inputs and outputs.

    `kinds` are the leaves that are traced, and all others are constants.
    """

    def __init__(
        self,
        request: Request,
        call: Call,
        kinds: tuple[type, ...],
        *,
        keep_numbers: bool,
    ) -> None:
        self.flags = Flags(request.flagged)
        self._model, self._call, self._kinds = request.model, call, kinds
        self._keep_numbers, self._dynamic = keep_numbers, request.has_dynamic_sizes
        self._request = request
        # Whether the model got a tensor where it asked for a Python number.
        self.kept_numbers = False
        self.result: Any = None

    def inputs(self) -> tuple[Any, ...]:
        return _leaves(self._call.tree, "takes", self._kinds)

    def run(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        values = iter(inputs)

        def as_input(leaf: Any) -> Any:
            return (
                torch.view_as_complex(next(values))
                if is_complex(leaf)
                else next(values)
            )

        tracing = Tracing(inputs if self._keep_numbers else (), self._request)
        self.kept_numbers = False

        def length(count: int, size: torch.Tensor) -> Any:
            if not self._dynamic and not is_sized_by_values(size):
                return count
            self.kept_numbers = True
            return traced(count, size)

        with (
            preserved(self._model),
            self.flags.collecting(),
            method_overrides(),
            without_compiling(),
            arguments_of_scripts_kept(),
            len_as_size(length) if self._keep_numbers else contextlib.nullcontext(),
        ):
            try:
                with tracing:
                    args, kwargs = restored(
                        pytree.tree_map_only(self._kinds, as_input, self._call.tree)
                    )
                    result = plain(self._model(*args, **kwargs))
                    self.result = (
                        as_results(result) if holds_numbers(result) else result
                    )
            finally:
                self.kept_numbers |= tracing.kept_numbers
            tracing.aliases.refresh(self.result)
            with unrecorded():
                updated = [t.clone() for t in _running_statistics(self._model)]
        # The graph gets these as stock's does. Fresh ones equal the layer's weight and
        # bias, and ONNX Runtime merges equal constants, then updates them in place.
        with unrecorded():
            for buffer, value in zip(
                _running_statistics(self._model), updated, strict=True
            ):
                buffer.data.copy_(value)
        return (
            *_leaves(self.result, "returns", self._kinds),
            *self.flags.traced.values(),
        )

    def module(self, *, named: bool = False) -> torch.nn.Module:
        """Return it as a module.

        With `named`, that has the model's parameters, after which a trace names its
        inputs.
        """
        flattened = self

        class Flat(torch.nn.Module):
            def forward(self, *inputs: Any) -> tuple[Any, ...]:
                return flattened.run(inputs)

            def state_dict(self, *args: Any, **kwargs: Any) -> Any:
                """Leave out a module's extra state, which the tracer takes for a weight."""
                state = super().state_dict(*args, **kwargs)
                for name in [n for n in state if not torch.is_tensor(state[n])]:
                    del state[name]
                return state

        places = IOPaths.of_call(self._model, self._call, self._kinds)
        names = [path[0] for path in places.paths if len(path) == 1]
        if named and len(names) == len(places.paths) and all(map(_is_name, names)):
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            parameters = [inspect.Parameter(name, kind) for name in ("self", *names)]
            vars(Flat.forward)["__signature__"] = inspect.Signature(parameters)
        module = Flat()
        if isinstance(self._model, torch.jit.ScriptModule):
            module.script = self._model
        elif isinstance(self._model, torch.nn.Module):
            # Not as a child, so that the weights keep their names.
            for table in (parameters_of, buffers_of, unsaved_buffers_of, submodules_of):
                vars(module)[table.name] = vars(self._model)[table.name]
        return module
