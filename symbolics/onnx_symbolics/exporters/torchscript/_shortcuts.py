"""Spares stock the work that is most of its time on a small model. No graph changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from onnx_symbolics._compat import patches

_WITHOUT_BLOCKS = ("aten::", "prim::Constant", "prim::List", "prim::Num", "prim::Tuple")


def _inputs(node: Any) -> Iterator[Any]:
    return map(node.inputsAt, range(node.inputsSize()))


def _outputs(node: Any) -> Iterator[Any]:
    return map(node.outputsAt, range(node.outputsSize()))


def _blocks(node: Any) -> Any:
    kind = node.kind()
    is_plain = kind.startswith("onnx::") and kind not in ("onnx::If", "onnx::Loop")
    if is_plain or kind.startswith(_WITHOUT_BLOCKS):
        return iter(())
    return patches.NODE_BLOCKS.original(node)


@contextmanager
def shortcuts() -> Iterator[None]:
    """A node's own iterators end by a C++ exception, which costs more than a symbolic."""
    with (
        patches.NODE_INPUTS.replaced_by(_inputs),
        patches.NODE_OUTPUTS.replaced_by(_outputs),
        patches.NODE_BLOCKS.replaced_by(_blocks),
    ):
        yield
