"""A record of each operator that eager runs: its line, its inputs and its results."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import (
    OpOverload,
    TorchDispatchMode,
    in_spec_of,
    patches,
    pytree,
    schema_of,
)
from onnx_symbolics._core import Line, at, current_lines, recorded_line
from onnx_symbolics.verification._compare import coarsest

_FILLS = re.compile(r"_like$|^new_|^lift_fresh$")
_COPIES = {"clone", "to", "_to_copy"}


def _subclasses(kind: Any) -> Iterator[Any]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


class _Placeholders:
    def __init__(self) -> None:
        # The symbolic of the function that is running.
        self.symbolic: str | None = None
        # Its steps that compute something from its inputs, and those that owe them nothing.
        self._computed: set[object] = set()
        self._filled: set[object] = set()

    def _marking(self, name: str, forward: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(forward)
        def marked(*args: Any, **kwargs: Any) -> Any:
            self._computed, self._filled = set(), set()
            outer, self.symbolic = self.symbolic, f"{name}.symbolic"
            try:
                # So that one which returns its input has a step too.
                return pytree.tree_map_only(
                    Tensor, torch.clone, forward(*args, **kwargs)
                )
            finally:
                self.symbolic = outer

        return marked

    @contextmanager
    def watching(self) -> Iterator[None]:
        functions = set(_subclasses(torch.autograd.Function))
        forwards = {f: f.forward for f in functions if hasattr(f, "symbolic")}
        with ExitStack() as stack:
            for function, forward in forwards.items():
                marked = staticmethod(self._marking(function.__name__, forward))
                stack.enter_context(
                    patches.AUTOGRAD_FORWARD.replaced_on(function, marked)
                )
            yield

    def is_one(
        self,
        step: object,
        op: OpOverload,
        sources: Sequence[object],
        results: list[Tensor],
    ) -> bool:
        """Return whether a step of the function only stands in for its symbolic.

        `sources` made its operands, or are None.
        """
        name = op.overloadpacket.__name__
        if (
            _FILLS.search(name)
            or self._filled.issuperset(sources)
            or not any(result.any() for result in results if not result.is_quantized)
        ):
            self._filled.add(step)
        elif not (op.is_view or name in _COPIES) or self._computed.intersection(
            sources
        ):
            self._computed.add(step)
        return step not in self._computed


@dataclass(eq=False)
class Step:
    order: int
    operator: str
    # Innermost first.
    lines: list[Line]
    # The steps that made its operands, or wrote to them.
    sources: list["Step"]
    # The least precise float type that it, or any step before it, gave a result in.
    computed_in: torch.dtype | None
    quantized: bool
    uninitialized: bool
    from_inputs: bool
    results: list[torch.Tensor] = field(default_factory=list)
    # The symbolic for which it, or a step before it, is only a placeholder.
    stands_in_for: str | None = None


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [
        leaf
        for leaf in pytree.tree_leaves(tree)
        if isinstance(leaf, torch.Tensor) and leaf.layout == torch.strided
    ]


def _storage(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


class Trace(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, *, keep_results: bool, uses_symbolics: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._uses_symbolics = uses_symbolics
        self._keep_results = keep_results
        self._count = 0
        self._placeholders = _Placeholders()
        self._made_by = torch.utils.weak.WeakTensorKeyDictionary()
        self._written_by: dict[int, Step] = {}
        # Set while an ExportedProgram runs, whose own frames are generated code.
        self.recorded: Line | None = None

    def sources(self, tensor: torch.Tensor) -> list[Step]:
        steps = [self._made_by.get(tensor), self._written_by.get(_storage(tensor))]
        return [step for step in steps if step]

    def __torch_dispatch__(
        self,
        func: OpOverload,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if not isinstance(func, OpOverload):
            return result
        operands, results = _tensors([args, kwargs]), _tensors(result)
        is_empty = "empty" in func.overloadpacket.__name__.split("_")
        if is_empty:
            # What a graph holds in the place of memory that was never written.
            result.zero_()
        sources = [step for tensor in operands for step in self.sources(tensor)]
        self._count += 1
        step = Step(
            self._count,
            schema_of(func).name,
            [self.recorded] if self.recorded else current_lines(),
            sources,
            coarsest(*(t.dtype for t in results), *(s.computed_in for s in sources)),
            any(t.is_quantized for t in results)
            or "quantized" in func.name()
            or any(s.quantized for s in sources),
            is_empty or any(s.uninitialized for s in sources),
            any(s.from_inputs for s in sources)
            or any(
                t not in self._made_by and not isinstance(t, torch.nn.Parameter)
                for t in operands
                if func is not torch.ops.aten.lift_fresh.default
            ),
            [t.clone() for t in results if self._keep_results and not t.is_quantized],
        )
        step.stands_in_for = self._stand_in(func, step, operands, results)
        for tensor in results:
            self._made_by[tensor] = step
            if schema_of(func).is_mutable:
                self._written_by[_storage(tensor)] = step
            elif not func.is_view and all(
                _storage(tensor) != _storage(t) for t in operands
            ):
                self._written_by.pop(_storage(tensor), None)
        return result

    def _stand_in(
        self,
        func: OpOverload,
        step: Step,
        operands: list[torch.Tensor],
        results: list[torch.Tensor],
    ) -> str | None:
        if func.namespace == "onnx_symbolic":
            return f"torch.onnx.ops.symbolic{at(next(iter(step.lines), None))}"
        name = self._placeholders.symbolic
        makers = [self._made_by.get(operand) for operand in operands]
        if name and self._placeholders.is_one(step, func, makers, results):
            return name
        inherited = (source.stands_in_for for source in step.sources)
        return next((found for found in inherited if found not in (None, name)), None)

    @contextmanager
    def watching(self) -> Iterator[None]:
        # In this mode composite operators, such as linear, arrive whole.
        symbolics = self._placeholders.watching if self._uses_symbolics else nullcontext
        with symbolics(), torch.inference_mode(), self:
            yield

    def following(self, module: torch.fx.GraphModule) -> Callable[..., Any]:
        """Return an ExportedProgram's module as a function that tells us its source lines."""
        trace = self

        class Follow(torch.fx.Interpreter):
            def run_node(self, node: torch.fx.Node) -> Any:
                trace.recorded = recorded_line(node.meta.get("stack_trace"))
                return super().run_node(node)

        def run(*args: Any, **kwargs: Any) -> Any:
            flat = in_spec_of(module).flatten_up_to((args, kwargs))
            outputs = Follow(module).run(*flat, enable_io_processing=False)
            return module.graph.process_outputs(outputs)

        return run
