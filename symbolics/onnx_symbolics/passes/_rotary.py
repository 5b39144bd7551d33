"""Finds rotary embeddings, `x * cos + cat(-x2, x1) * sin`, and writes RotaryEmbedding.

The operator takes half of each table, so the two halves have to be provably the same.
"""

import itertools

import numpy
import onnx_ir as ir

from onnx_symbolics.passes._editing import Edit, maker, number_in, sizes_in

_DTYPES = (ir.DataType.FLOAT, ir.DataType.FLOAT16)
_ELEMENTWISE = ("Cast", "Cos", "Sin", "Identity", "Expand")
_DEEPEST = 12


def _numbers(value: ir.Value | None) -> list[int] | None:
    known = value and ir.convenience.get_const_tensor(value)
    return known.numpy().flatten().tolist() if known else None


def _spares_the_last_axis(node: ir.Node) -> bool:
    if node.op_type == "Gather":
        axes = [node.attributes.get_int("axis", 0)]
    else:
        axes = _numbers(node.inputs[-1 if node.op_type == "Unsqueeze" else 3]) or [-1]
    holder = node.outputs[0] if node.op_type == "Unsqueeze" else node.inputs[0]
    rank = len(sizes_in(holder))
    return rank > 0 and all(axis % rank != rank - 1 for axis in axes)


def _repeats_itself(table: ir.Value | None, depth: int = _DEEPEST) -> bool:
    """Return whether the two halves of its last axis are equal."""
    if not table or not depth or table.is_graph_input():
        return False
    if (known := ir.convenience.get_const_tensor(table)) is not None:
        first, second = numpy.array_split(numpy.atleast_1d(known.numpy()), 2, -1)
        return known.size == 1 or numpy.array_equal(first, second)
    if node := maker(table, "Concat"):
        last = (-1, len(sizes_in(table)) - 1)
        is_twice = len(node.inputs) == 2 and node.inputs[0] is node.inputs[1]
        return is_twice and node.attributes.get_int("axis") in last
    if node := maker(table, "Mul", "Div"):
        return all(_repeats_itself(x, depth - 1) for x in node.inputs)
    if node := maker(table, "Gather", "Unsqueeze", "Slice"):
        is_whole = node.op_type != "Slice" or len(node.inputs) > 3
        return (
            is_whole
            and _spares_the_last_axis(node)
            and _repeats_itself(node.inputs[0], depth - 1)
        )
    node = maker(table, *_ELEMENTWISE)
    return bool(node and _repeats_itself(node.inputs[0], depth - 1))


def _is_half(part: ir.Value | None, x: ir.Value, start: int, half: int) -> bool:
    if split := maker(part, "Split"):
        is_its_own = len(split.outputs) == 2 and split.outputs[bool(start)] is part
        is_cut = is_its_own and split.attributes.get_int("axis") in (-1, 3)
    elif (split := maker(part, "Slice")) and len(split.inputs) > 3:
        first, _, axis, *step = map(number_in, split.inputs[1:])
        is_cut = first == start and axis in (-1, 3) and step in ([], [1])
    else:
        return False
    return is_cut and split.inputs[0] is x and sizes_in(part)[-1:] == [half]


def _is_turned(turned: ir.Value | None, x: ir.Value, half: int) -> bool:
    join = maker(turned, "Concat")
    if (
        not join
        or len(join.inputs) != 2
        or join.attributes.get_int("axis") not in (-1, 3)
    ):
        return False
    minus = maker(join.inputs[0], "Neg")
    return bool(
        minus
        and _is_half(minus.inputs[0], x, half, half)
        and _is_half(join.inputs[1], x, 0, half)
    )


def _is_table(table: ir.Value, width: int) -> bool:
    """Return whether it is the same for each head, and repeats itself."""
    sizes = sizes_in(table)
    is_shared = len(sizes) < 3 or sizes[-3] == 1
    return is_shared and sizes[-1:] == [width] and _repeats_itself(table)


def _operands(total: ir.Node) -> tuple[ir.Value, ir.Value, ir.Value] | None:
    """Return `x`, its cosines and its sines, if this is the sum that rotates it."""
    products = [maker(value, "Mul") for value in total.inputs]
    factors = [list(itertools.permutations(p.inputs)) if p else [] for p in products]
    pairs = (itertools.product(*order) for order in (factors, factors[::-1]))
    for (x, cos), (turned, sin) in itertools.chain(*pairs):
        sizes = sizes_in(x)
        if not (x and cos and sin) or len(sizes) != 4 or x.dtype not in _DTYPES:
            continue
        if (
            isinstance(width := sizes[3], int)
            and width % 2 == 0
            and _is_turned(turned, x, width // 2)
            and sizes_in(total.outputs[0]) == sizes
            and all(_is_table(table, width) for table in (cos, sin))
        ):
            return x, cos, sin
    return None


def use_rotary_embeddings(graph: ir.Graph) -> None:
    """Write each as one node. They share their tables, of [batch, length, half]."""
    tables: dict[object, ir.Value] = {}
    for total in [node for node in graph if node.op_type == "Add" and not node.domain]:
        if not (found := _operands(total)):
            continue
        (x, *given), edit = found, Edit(total, "rotary")
        batch, _, length, width = sizes_in(x)
        assert isinstance(width, int)
        for table in (t for t in given if (t, batch, length) not in tables):
            ends = (edit.constant([n]) for n in (0, width // 2, -1))
            half = edit.op("Slice", table, *ends)
            if len(sizes_in(table)) == 4:
                half = edit.op("Squeeze", half, edit.constant([1]))
            shape = edit.op("Gather", edit.op("Shape", x), edit.constant([0, 2]))
            shape = edit.op("Concat", shape, edit.constant([1]), axis=0)
            tables[table, batch, length] = edit.op("Expand", half, shape)
        edit.finish(
            edit.op("RotaryEmbedding", x, *(tables[t, batch, length] for t in given))
        )
