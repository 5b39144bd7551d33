"""What the model remembers from one call to the next, which a graph cannot."""

import contextlib

import torch

from onnx_symbolics._compat import pytree
from onnx_symbolics._core import Call, Interface, Snapshot, equal
from onnx_symbolics.verification._reference import Eager, Reference, equal_results

_MAX_NAMES = 5


def _listed(names: list[str]) -> str:
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + f" and {more} more" * (more > 0)


def _written_arguments(interface: Interface, example: Call, run: Eager) -> list[str]:
    """The first is left out: that is `x /= 255` or an in-place ReLU, and no state."""
    results = pytree.tree_leaves(run.result)
    with contextlib.suppress(TypeError, ValueError):
        pairs = zip(interface.inputs(example), interface.inputs(run.call), strict=True)
        return [
            f"the argument {where}"
            for (_, where, before), (*_, after) in list(pairs)[1:]
            if torch.is_tensor(before)
            and not equal(before, after)
            and not any(equal(after, result) for result in results)
        ]
    return []


def dropped_state(
    reference: Reference, interface: Interface, example: Call, first: Eager
) -> list[str]:
    """A warning, if there is any. A table that is built once and then kept is no state."""
    names = [write.name for write in first.writes]
    # If the second call fails, the first has left something that matters.
    with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
        if names:
            stack.enter_context(reference.prepared())
            again = reference.call(example)
            between = Snapshot(reference.model, pytree.tree_leaves(example.tree))
            second = reference.call(example)
            if first.drew_random or equal_results(again.result, second.result):
                names = [write.name for write in first.writes if write.in_place]
                names += [w.name for w in between.writes() if not w.is_object]
    names = list(dict.fromkeys(names + _written_arguments(interface, example, first)))
    if not names:
        return []
    return [
        f"a second call, as the model writes to {_listed(names)}, and the graph keeps no "
        "state: each of its runs starts as the first did. To carry state along, take it "
        "as an input and return it as an output"
    ]
