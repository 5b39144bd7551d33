"""Small jobs on a TorchScript graph."""

from collections.abc import Iterator
from typing import Any


def all_nodes(block: Any) -> Iterator[Any]:
    """The nodes of a graph or a block in order, each followed by those inside it."""
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from all_nodes(inner)


def has_schema(node: Any) -> bool:
    return bool(node.schema() != "(no schema)")
