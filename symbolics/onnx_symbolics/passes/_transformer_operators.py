"""From opset 23, a transformer's parts are ONNX's own operators, with all that they can hold.

torch repeats the heads of keys and values before Attention, and joins them to the cache
there too. Both copy the whole cache for each token, which the operator has no need to.
"""

from typing import Any

import onnx_ir as ir
from onnx_ir.passes.common import (
    CommonSubexpressionEliminationPass,
    RemoveUnusedNodesPass,
)

from onnx_symbolics._compat import stock_optimizer
from onnx_symbolics.passes._editing import (
    Edit,
    maker,
    number_in,
    remove_if_unread,
    sizes_in,
)
from onnx_symbolics.passes._rotary import use_rotary_embeddings

_SINCE = 23
_SWAP = (0, 2, 1, 3)


def _ungrouped(value: ir.Value | None) -> ir.Value | None:
    """Return the tensor of which this repeats each head in a row."""
    merge = maker(value, "Reshape")
    repeat = merge and maker(merge.inputs[0], "Expand", "Tile")
    split = repeat and maker(repeat.inputs[0], "Unsqueeze")
    if not (repeat and split) or number_in(split.inputs[1]) not in (2, -3):
        return None
    own, repeated = sizes_in(split.inputs[0]), sizes_in(repeat.outputs[0])
    if len(own) != 4 or len(repeated) != 5:
        return None
    heads, times = own[1], repeated.pop(2)
    if not isinstance(heads, int) or not isinstance(times, int) or own != repeated:
        return None
    fits = sizes_in(value) == [own[0], heads * times, *own[2:]]
    return split.inputs[0] if fits else None


def _take_grouped_heads(attention: ir.Node) -> None:
    repeated = attention.inputs[1:3]
    keys, values = map(_ungrouped, repeated)
    if keys and values and sizes_in(keys)[1] == sizes_in(values)[1]:
        for place, own, old in zip((1, 2), (keys, values), repeated, strict=True):
            attention.replace_input_with(place, own)
            remove_if_unread(old.producer() if old else None)


def _is_cache(
    join: ir.Node | None, attention: ir.Node, places: dict[ir.Node, int]
) -> bool:
    """Return whether it appends to a sequence, which nothing reads before the attention."""
    return bool(
        join
        and len(join.inputs) == 2
        and len(sizes_in(join.outputs[0])) == 4
        and join.attributes.get_int("axis") in (2, -2)
        and all(
            places.get(reader, -1) >= places[attention]
            for reader in join.outputs[0].consumers()
        )
        and attention.inputs.count(join.outputs[0]) == 1
    )


def _take_the_cache(attention: ir.Node, places: dict[ir.Node, int]) -> None:
    joins = [maker(value, "Concat") for value in attention.inputs[1:3]]
    # With a cache, the operator's own causal mask would start at another key than torch's.
    if (
        attention.attributes.get_int("is_causal")
        or any(attention.inputs[4:])
        or any(output.name for output in attention.outputs[1:])
        or not all(_is_cache(join, attention, places) for join in joins)
    ):
        return
    parts = [join for join in joins if join]
    of_keys, of_values = (sizes_in(join.inputs[1])[2:3] for join in parts)
    if not of_keys or of_keys != of_values:
        return
    attention.resize_inputs(6)
    attention.resize_outputs(3)
    for place, join in enumerate(parts, 1):
        (past, new), (old,), present = (
            join.inputs,
            join.outputs,
            attention.outputs[place],
        )
        attention.replace_input_with(place, new)
        attention.replace_input_with(place + 3, past)
        present.name, present.type, present.shape = old.name, old.type, old.shape
        old.replace_all_uses_with(present, replace_graph_outputs=True)
        remove_if_unread(join)


def _only_reader(value: ir.Value) -> ir.Node | None:
    readers = value.consumers()
    return readers[0] if len(readers) == 1 and not value.is_graph_output() else None


def _swaps_heads(node: ir.Node | None) -> bool:
    is_transpose = node and node.op_type == "Transpose" and not node.domain
    return bool(
        node and is_transpose and tuple(node.attributes.get_ints("perm", ())) == _SWAP
    )


def _merges_heads(apart: ir.Value | None, merged: ir.Value | None) -> bool:
    """Return whether one is [batch, length, heads, width], and the other has three axes."""
    sizes = sizes_in(apart)
    if (
        len(sizes) != 4
        or not isinstance(sizes[2], int)
        or not isinstance(sizes[3], int)
    ):
        return False
    return sizes_in(merged) == [*sizes[:2], sizes[2] * sizes[3]]


def _projection(value: ir.Value | None) -> tuple[ir.Value, ir.Node | None] | None:
    """Return what was split into these heads, and the rotation that followed, if any."""
    rotation = maker(value, "RotaryEmbedding")
    if rotation and not _only_reader(rotation.outputs[0]):
        return None
    swap = maker(rotation.inputs[0] if rotation else value, "Transpose")
    split = maker(swap.inputs[0], "Reshape") if swap and _swaps_heads(swap) else None
    whole = split.inputs[0] if split else None
    return (
        (whole, rotation)
        if split and whole and _merges_heads(split.outputs[0], whole)
        else None
    )


def _take_the_heads(attention: ir.Node) -> None:
    """Leave it to the operators to split the projections into heads, and to merge them."""
    result = attention.outputs[0]
    swap, clearing = _only_reader(result), None
    if swap and swap.op_type == "Where" and number_in(swap.inputs[1]) == 0:
        # It clears the rows that the mask bars, which have to be the same in each head.
        is_of_rows = sizes_in(swap.inputs[0])[1::2] == [1, 1]
        swap, clearing = _only_reader(swap.outputs[0]) if is_of_rows else None, swap
    merge = _only_reader(swap.outputs[0]) if swap and _swaps_heads(swap) else None
    projections = list(filter(None, map(_projection, attention.inputs[:3])))
    if not merge or merge.op_type != "Reshape" or len(projections) < 3:
        return
    if not _merges_heads(merge.inputs[0], merged := merge.outputs[0]):
        return
    heads: list[Any] = [sizes_in(value)[1] for value in attention.inputs[:3]]
    for place, (whole, rotation) in enumerate(projections):
        (rotation or attention).replace_input_with(0 if rotation else place, whole)
        if rotation:
            rotation.attributes.add(ir.AttrInt64("num_heads", heads[place]))
            rotation.outputs[0].shape = whole.shape
    attention.attributes.add(ir.AttrInt64("q_num_heads", heads[0]))
    attention.attributes.add(ir.AttrInt64("kv_num_heads", heads[1]))
    result.shape, edit = merged.shape, Edit(merge, "heads")
    if clearing:
        rows = edit.op("Squeeze", clearing.inputs[0], edit.constant([1]))
        edit.finish(edit.op("Where", rows, clearing.inputs[1], result))
    else:
        edit.finish(edit.op("Identity", result))


def use_transformer_operators(model: ir.Model) -> None:
    """Use RMSNormalization and RotaryEmbedding, and move heads and caches into Attention."""
    graph = model.graph
    if model.opset_imports.get("", 0) < _SINCE:
        return
    stock_optimizer.fuse_rms_normalization(model)
    use_rotary_embeddings(graph)
    RemoveUnusedNodesPass()(model)
    places = {node: place for place, node in enumerate(graph)}
    for attention in (n for n in places if n.op_type == "Attention" and not n.domain):
        _take_grouped_heads(attention)
        _take_the_cache(attention, places)
        _take_the_heads(attention)
    RemoveUnusedNodesPass()(model)
    CommonSubexpressionEliminationPass()(model)
