"""OpInfo beyond the usual: other dtypes, values, sizes and opsets."""

import copy
import re

import torch
from torch.utils._pytree import tree_leaves

from tests.benchmarks.conformance.judge import Graph
from tests.benchmarks.conformance.outcomes import MATCH, REFUSED
from tests.benchmarks.conformance.samples import (
    OPERATORS,
    OTHER_DTYPES,
    TIES,
    USUAL_DTYPES,
    can_be_judged,
    draw,
    names_in,
)

OPSETS = {f"opset {opset}": opset for opset in (17, 13, 11)}
# What a third of each input's elements are changed to. One graph serves them all.
VALUES = {
    "NaN": lambda x: x * torch.nan,
    "infinities": lambda x: torch.where(x < 0, -torch.inf, torch.inf),
    "zeros": torch.zeros_like,
    "negatives": lambda x: -x.abs(),
}
GROUPS = (
    *OTHER_DTYPES,
    "values",
    "dynamic",
    "no elements",
    "in place",
    "out=",
    *OPSETS,
)
_FIXED_SIZE = ValueError(
    "The graph declares a size as fixed, though eager takes others."
)
# These do not check their inputs, so eager itself reads other memory, or crashes.
_UNCHECKED = (
    "hash_tensor",
    "_unsafe",
    "_segment_reduce",
    "lu_solve",
    "ldl_solve",
    "lu_unpack",
)


def operators_of(group):
    if group in ("in place", "out="):
        return names_in("float32")
    return names_in(*([group] if group in OTHER_DTYPES else USUAL_DTYPES))


def _as_ordered(x, example):
    """Offsets, and what is searched in, have to stay sorted."""
    is_long = (
        example.dim()
        and example.shape[-1] > 1 + example.is_floating_point()
        and not example.is_complex()
    )
    is_sorted = is_long and torch.equal(example, example.sort().values)
    return x.sort().values if is_sorted else x


def _with_values(inputs, kind, dtype):
    generator = torch.Generator().manual_seed(0)

    def changed(x):
        if x.dtype != dtype or not (x.is_floating_point() or kind == "zeros"):
            return x if x.dtype != dtype or kind != "negatives" else -x.abs()
        order = torch.randperm(x.numel(), generator=generator).view(x.shape)
        return torch.where(order % 3 == 0, VALUES[kind](x), x).to(dtype)

    return tuple(_as_ordered(changed(x), x) for x in inputs)


def _resized(inputs, sizes):
    """Each axis whose size is in `sizes` is cut or repeated."""

    def resized(x):
        for axis, size in enumerate(x.shape):
            if size in sizes:
                x = x.index_select(axis, torch.arange(sizes[size]) % size)
                if x.is_floating_point() and sizes[size] > size:
                    # Repeats would tie, and make a matrix singular.
                    more = x.narrow(axis, size, sizes[size] - size)
                    more.mul_(0.5 + torch.rand_like(more) / 2)
        return x

    return tuple(_as_ordered(resized(x), x) for x in inputs)


def _sizes(inputs, least):
    sizes = (size for x in inputs for size in x.shape if size >= least)
    return list(dict.fromkeys(sizes))


def _count(sample, inputs):
    return len(tree_leaves(sample(*map(torch.clone, inputs))))


def _at_other_sizes(sample, exporter):
    inputs = sample.inputs()
    sizes = _sizes(inputs, 2)
    moves = [{n: n + 2 for n in sizes}, {n: 2 * n for n in sizes}]
    moves += [{n: n + step} for n in sizes for step in (3, -1) if n + step > 1]
    others = [_resized(inputs, move) for move in moves if move]
    # A graph has a fixed number of outputs, which `unbind` and `split` need not.
    others = [
        other
        for other in others
        if can_be_judged(sample, other)
        and _count(sample, other) == _count(sample, inputs)
    ]
    if not others:
        return None
    graph = Graph(sample, inputs, exporter, dynamic=True)
    if graph.failure:
        return graph.failure
    runs = [inputs, *[other for other in others if graph.takes(other)][:3]]
    outcomes = map(graph.outcome, runs)
    fixes_a_size = not all(map(graph.takes, others))
    at_best = (REFUSED, _FIXED_SIZE) if fixes_a_size else (MATCH, None)
    return next((found for found in outcomes if found[0] != MATCH), at_best)


def _with_no_elements(sample, exporter):
    for size in _sizes(sample.inputs(), 1):
        if can_be_judged(sample, empty := _resized(sample.inputs(), {size: 0})):
            return Graph(sample, empty, exporter).outcome(empty)
    return None


def _with_other_values(sample, exporter, op, dtype):
    inputs = sample.inputs()
    graph = Graph(sample, inputs, exporter)
    yield "usual", graph.outcome(inputs)
    for kind in VALUES:
        if kind == "NaN" and re.search("chebyshev|laguerre|legendre", op.name):
            # For a NaN, torch's loop ends before it has set the variable that it returns.
            continue
        other = _with_values(inputs, kind, dtype)
        if not all(map(torch.equal, inputs, other)) and can_be_judged(sample, other):
            yield kind, graph.outcome(other, compares_indices=op.name not in TIES)


def _in_place(op, sample):
    def form(first, *args, **kwargs):
        op.inplace_variant(written := first.clone(), *args, **kwargs)
        return written

    return op.inplace_variant and form


def _into_out(op, sample):
    results = sample(*sample.inputs())
    like = [(list(x.shape), x.dtype) for x in tree_leaves(results)]

    def form(*args, **kwargs):
        out = [torch.zeros(shape, dtype=dtype) for shape, dtype in like]
        op.op(*args, **kwargs, out=out[0] if torch.is_tensor(results) else tuple(out))
        return out

    return op.supports_out and form


def _in_another_form(sample, exporter, form):
    other = copy.copy(sample)
    other.form, inputs = form, sample.inputs()
    if not form or not can_be_judged(other):
        return None
    return Graph(other, inputs, exporter).outcome(inputs)


def outcomes(group, name, index, exporter, seed):
    """The kind and the error in each slice of the group where eager takes the sample."""
    op, dtype = OPERATORS[name]
    samples = draw(name, seed)
    changes_inputs = group in ("values", "dynamic", "no elements")
    if index >= len(samples) or (changes_inputs and any(w in name for w in _UNCHECKED)):
        return {}
    sample, inputs = samples[index], samples[index].inputs()
    torch.manual_seed(seed)
    if group == "values":
        return dict(_with_other_values(sample, exporter, op, dtype))
    if group == "dynamic":
        found = _at_other_sizes(sample, exporter)
    elif make := {"in place": _in_place, "out=": _into_out}.get(group):
        found = _in_another_form(sample, exporter, make(op, sample))
    elif group == "no elements":
        found = _with_no_elements(sample, exporter)
    else:
        found = Graph(sample, inputs, exporter, OPSETS.get(group, 18)).outcome(inputs)
    return {group: found} if found else {}
