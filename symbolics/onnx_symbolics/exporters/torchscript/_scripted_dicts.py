"""Works out a TorchScript graph's dicts at export, since ONNX has none.

Keys are constants by then, so each lookup becomes the value that was stored, and a loop
over a dict is unrolled. What cannot be worked out so is refused.
"""

from typing import Any

from onnx_symbolics._compat import jit
from onnx_symbolics._core import Unsupported, at, recorded_line
from onnx_symbolics.exporters.torchscript._graph import all_nodes

_WRITES = {
    "aten::_set_item",
    "aten::Delete",
    "aten::clear",
    "aten::pop",
    "aten::setdefault",
    "aten::update",
}


def _is_dict(value: Any) -> bool:
    return bool(value.type().kind() == "DictType")


def _handles_dict(node: Any) -> bool:
    return any(map(_is_dict, (*node.inputs(), *node.outputs())))


def _writes(node: Any) -> bool:
    return node.kind() in _WRITES and _is_dict(node.inputsAt(0))


def _key(value: Any) -> Any:
    """Return a key's value, or None unless it is a constant."""
    key = value.toIValue()
    return key if isinstance(key, (str, int, float)) else None


class _Walk:
    """One walk in the order of execution, which replaces each read that it can answer."""

    def __init__(self, graph: Any) -> None:
        self._graph = graph
        # What each dict holds at the node being visited.
        self._contents: dict[int, dict[Any, Any]] = {}

    def _make(self, kind: str, inputs: list[Any], made: Any, before: Any) -> Any:
        node = self._graph.create(kind, inputs).insertBefore(before)
        return node.output().setType(made)

    def _constant(self, value: Any, before: Any) -> Any:
        constant = self._graph.insertConstant(value)
        constant.node().moveBefore(before)
        return constant

    def _read(self, node: Any, items: dict[Any, Any]) -> Any:
        """Return the result of a method of the dict, or None if it is not known."""
        kind, (_, *args) = node.kind().removeprefix("aten::"), node.inputs()
        made, key = node.output().type(), _key(args[0]) if args else None
        if kind == "len":
            return self._constant(len(items), node)
        if kind == "__contains__" and key is not None:
            return self._constant(key in items, node)
        if kind in ("__getitem__", "get", "pop", "setdefault") and key in items:
            return items[key]
        if kind in ("get", "pop", "setdefault") and key is not None:
            return args[1] if args[1:] else self._constant(None, node)
        if kind not in ("keys", "values", "items", "copy", "dict"):
            return None
        pairs = [[self._constant(key, node), value] for key, value in items.items()]
        if kind in ("copy", "dict"):
            copy = self._make("prim::DictConstruct", sum(pairs, []), made, node)
            self._contents[copy.unique()] = dict(items)
            return copy
        elements = [
            (
                self._make("prim::TupleConstruct", pair, made.getElementType(), node)
                if kind == "items"
                else pair[kind == "values"]
            )
            for pair in pairs
        ]
        return self._make("prim::ListConstruct", elements, made, node)

    def _write(self, node: Any, items: dict[Any, Any]) -> bool:
        """Return whether the write is known, and so was applied to `items`."""
        kind, (_, *args) = node.kind().removeprefix("aten::"), node.inputs()
        key = _key(args[0]) if args else None
        if kind == "update" and args[0].unique() in self._contents:
            items.update(self._contents[args[0].unique()])
        elif kind == "clear":
            items.clear()
        elif key is None:
            return False
        elif kind == "_set_item":
            items[key] = args[1]
        elif kind == "setdefault":
            items.setdefault(key, args[1])
        else:
            items.pop(key, None)
        return True

    def _visit(self, node: Any) -> bool:
        inputs = list(node.inputs())
        if blocks := list(node.blocks()):
            writes = any(_writes(inner) for b in blocks for inner in all_nodes(b))
            return not writes and all(map(self.through, blocks))
        if node.kind() == "prim::DictConstruct":
            if None not in (keys := [_key(key) for key in inputs[::2]]):
                held = dict(zip(keys, inputs[1::2], strict=True))
                self._contents[node.output().unique()] = held
        elif node.kind() == "prim::Constant" and _is_dict(node.output()):
            self._contents[node.output().unique()] = {
                key: self._constant(value, node)
                for key, value in node.output().toIValue().items()
            }
        elif node.kind() == "prim::TupleUnpack":
            if (made := inputs[0].node()).kind() == "prim::TupleConstruct":
                for output, item in zip(node.outputs(), made.inputs(), strict=True):
                    output.replaceAllUsesWith(item)
        elif node.kind().startswith("aten::") and inputs and _is_dict(inputs[0]):
            items = self._contents.get(inputs[0].unique())
            if (
                items is not None
                and node.hasUses()
                and (value := self._read(node, items))
            ):
                node.output().replaceAllUsesWith(value)
            if _writes(node):
                return items is not None and self._write(node, items)
        return True

    def through(self, block: Any) -> bool:
        """Walk a block. Return False if it had to stop at a write that is not known."""
        return all(map(self._visit, list(block.nodes())))


def fold_dicts(graph: Any) -> None:
    if not any(map(_handles_dict, all_nodes(graph))):
        return
    before = None
    while before != (before := [node.kind() for node in all_nodes(graph)]):
        _Walk(graph).through(graph)
        jit.remove_dead_code(graph)
        jit.simplify_lists(graph, True)
        jit.propagate_constants(graph)
        jit.unroll_loops(graph)
    left = list(filter(_handles_dict, all_nodes(graph)))
    for node in left:
        if node.kind().startswith("prim::") and not list(node.blocks()):
            continue
        if not _writes(node) or node.hasUses():
            raise Unsupported(
                f"{node.kind()}{at(recorded_line(node.sourceRange()))}: what this dict "
                "holds depends on the data, and ONNX has no dicts. Keep its keys "
                "constant, and fill it outside any branch on a tensor."
            )
    # Nothing reads them any more.
    for node in filter(_writes, left):
        node.destroy()
    jit.remove_dead_code(graph)
