"""A saved graph as a function that takes and returns what the model did."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from onnx_symbolics._core import (
    CPU,
    Call,
    Interface,
    Session,
    read_graph,
    required_inputs,
    structure,
)


def load(
    path: str | os.PathLike[str], *, providers: Sequence[Any] = (CPU,)
) -> Callable[..., Any]:
    """Opens the graph in ONNX Runtime, as a function of the model's own arguments.

    It takes tensors or numpy arrays, and returns tensors on the CPU. A file from
    another exporter takes its inputs by position or name.
    """
    model = read_graph(path)
    arguments = [
        (value.name, structure.tensor(value.name))
        for value in required_inputs(model.graph)
    ]
    results = [structure.tensor(value.name) for value in model.graph.outputs]
    interface = Interface.stored_in(model) or Interface(
        list(arguments),
        len(arguments),
        results[0] if len(results) == 1 else {"tuple": results},
    )
    session = Session(os.fspath(path), model.graph, providers)

    def run(*args: Any, **kwargs: Any) -> Any:
        inputs = interface.inputs(Call(args, kwargs))
        outputs = session.run({name: value for name, _, value in inputs})
        return structure.put_together(interface.result, outputs)

    return run
