"""Takes the example's side of a decision by a value, where the graph cannot hold both.

The calls that led to it are made again on the example. For verification and the guards,
the graph gets a flag that is true where Python would get the same answer.
"""

import functools
from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import stock_dynamo
from onnx_symbolics._core import Line, current_lines
from onnx_symbolics.exporters._overrides import TRUTHS, same_answer
from onnx_symbolics.exporters._request import Request
from onnx_symbolics.exporters.dynamo._known_values import Replay, computed
from onnx_symbolics.exporters.dynamo._sizes import as_in_the_example
from onnx_symbolics.fixes import FLAG

_NAME = "onnx_symbolics_flag"
# torch records these before it gives up on them, and fails again later.
_COMPARING = {Tensor.equal, torch.equal, Tensor.allclose, torch.allclose}


def _written_copy(
    func: Callable[..., Any], x: Tensor, *args: Any, **named: Any
) -> Tensor:
    func(x := x.clone(), *args, **named)
    return x


class ExampleSides(Replay):
    """Knows the values that the example gives."""

    def __init__(self, model: Any, request: Request) -> None:
        super().__init__(model)
        assert request.example_sides is not None
        self._lines, self._flagged = request.example_sides, request.flagged
        self._flags: dict[Line | None, Tensor] = {}
        # In order, since a chain that is followed from its end is too deep for Python.
        self._pending: list[Callable[[], Any]] = []

    def _source(self, leaf: Any) -> Callable[[], Any] | None:
        if isinstance(leaf, slice | torch.SymInt | torch.SymFloat | torch.SymBool):
            return lambda: as_in_the_example(leaf)
        return super()._source(leaf)

    def restart(self, inputs: Any) -> None:
        self._lines.clear()
        self._flags.clear()
        self._pending.clear()
        self.start(inputs)

    def call(
        self, func: Callable[..., Any], args: Any, kwargs: Any, trace: Callable[[], Any]
    ) -> Any:
        again = self._again(func, (args, kwargs))
        on_a_copy = self._again(functools.partial(_written_copy, func), (args, kwargs))
        if func in _COMPARING:
            answer = self._answer(again, func, args, kwargs)
            return trace() if answer is None else answer
        try:
            result = trace()
        except stock_dynamo.DependsOnData:
            if (answer := self._answer(again, func, args, kwargs)) is None:
                raise
            return answer
        if again and self._again(func, (args, kwargs)):
            self._note(again, result)
            self._pending += [again] * torch.is_tensor(result)
        elif on_a_copy and args and not self._source(args[0]):
            self._note_as(args[0], on_a_copy)
            self._pending.append(on_a_copy)
        return result

    def _answer(self, again: Any, func: Any, args: Any, kwargs: Any) -> Any:
        """Return the example's answer to a question, or None if it cannot be had."""
        if not again or func not in TRUTHS:
            return None
        for earlier in self._pending:
            computed(earlier)
        self._pending.clear()
        if (answer := computed(again)) is None:
            return None
        if (line := next(iter(current_lines()), None)) not in self._lines:
            self._lines.append(line)
        if line in self._flagged:
            holds = same_answer(func, args, kwargs, answer)
            holds = holds & self._flags[line] if line in self._flags else holds
            self._flags[line] = FLAG(holds, self._lines.index(line))
        return answer


def return_flags(program: torch.export.ExportedProgram, graph: ir.Graph) -> None:
    """Make an output of each line's last flag."""
    nodes = program.graph.find_nodes(op="call_function", target=FLAG)
    numbers = {node.name: node.args[1] for node in nodes}
    values = (value for node in (graph if numbers else ()) for value in node.outputs)
    last = {numbers[value.name]: value for value in values if value.name in numbers}
    for number, value in last.items():
        value.name = f"{_NAME}{number}"
        graph.outputs.append(value)


def flags_in(graph: ir.Graph, request: Request) -> dict[Line | None, ir.Value]:
    lines = {f"{_NAME}{n}": line for n, line in enumerate(request.example_sides or ())}
    return {lines[value.name]: value for value in graph.outputs if value.name in lines}
