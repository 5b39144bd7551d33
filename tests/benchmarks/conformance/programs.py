"""Short random programs: views, writes, indexing, promotion and dynamic sizes together.

Their values are small multiples of a quarter, so that no result hangs on a rounding.
"""

import argparse
import collections
import gc
import logging
import random
import sys
import warnings

import torch

from onnx_symbolics._errors import summary
from tests.benchmarks.conformance.judge import Graph
from tests.benchmarks.conformance.outcomes import MATCH
from tests.support.expected_misses import unexpected
from tests.support.symbolics.helpers import Model
from tests.support.workers import in_workers

# a, b and c are earlier values, d an axis, k a small number, n a number, t a dtype.
VIEWS = """
{a}.transpose(0, -1); {a}[{k}:]; {a}[..., ::2]; {a}[:-1]; {a}[{k}]; {a}[:, -1]; {a}[None]
{a}.view(-1); {a}.unsqueeze({d}); {a}.narrow({d}, 1, 2); {a}.diagonal(); {a}.detach()
{a}.expand(2, *{a}.shape); {a}.unfold({d}, 2, 2); {a}.movedim(0, -1); {a}.flatten()
{a}.tensor_split(2, {d})[1]; {a}.select({d}, -1); {a}.unflatten({d}, (1, -1)); {a}.t()
"""
WRITES = """
{a}.add_({b}.clone()); {a}.mul_({n}); {a}.sub_({b}.clone(), alpha=2); {a}.fill_({n})
{a}.zero_(); {a}.copy_({b}.clone()); {a}.masked_fill_({b} > 0, {n}); {a}.neg_()
{a}.clamp_(min={n}); {a}.relu_(); {a}.abs_(); {a}.tril_(); {a}.floor_divide_(2)
{a}.index_fill_({d}, index, {n}); {a}.index_add_({d}, index, {b}.index_select({d}, index))
{a}.index_copy_({d}, index, {b}.index_select({d}, index)); {a}.logical_not_()
{a}.cumsum_({d}); {a}.addcmul_({b}.clone(), {c}.clone()); {a}.remainder_(3)
{a}[{k}] = {n}; {a}[..., 1:] = {b}[..., :-1].clone(); {a}[{b} > 0] = {n}; {a}[index] = {n}
{a}[:, index] = {b}[:, :2].clone(); {a}[{k}] += {b}[0].clone(); {a}[index, 1] *= 2
{a}[{b} > 0] += 1; {a}[::2] = {b}[0].clone(); {a}[-1, -1] = {b}.size(0)
torch.add({b}.clone(), {c}.clone(), out={a}); torch.mul({b}.clone(), {n}, out={a})
torch.cumsum({b}.clone(), {d}, out={a}); torch.gt({b}.clone(), {c}.clone(), out={a})
"""
INDEXING = """
{a}[index]; {a}[:, index]; {a}[index, -index]; {a}[index[:, None], index]; {a}[{b} > 0]
{a}[..., index, None]; {a}.flip({d}); {a}.roll({k}, {d}); {a}.index_select({d}, index)
{a}.gather({d}, ({b} > 0).long()); {a}.repeat_interleave(2, {d}); {a}.triu({k})
{a}.scatter_add({d}, ({b} > 0).long(), {a}); {a}.sort({d}).values; ({a} > 0).nonzero()
"""
PROMOTION = """
{a} + {b}; {a} - {b}; {a} * {b}; {a} * {n}; {n} - {a}; {a} / 4; {a} // 2; {a} % 3; {a} ** 2
{a} > {b}; {a} == {n}; {a} <= {n}; {a} & {b}; {a} | {b}; ~{a}; -{a}; {a}.to({t})
torch.where({c} > 0, {a}, {b}); torch.where({b} > 0, {a}, {n}); torch.maximum({a}, {b})
torch.cat([{a}, {b}], {d}); torch.stack([{a}, {b}], {d}); {a}.sum({d}); {a}.amax({d})
{a}.cumsum({d}); {a}.argmax({d}); {a}.any({d}); {a}.clamp({n}, 3); {a}.sum() + {b}
{a}.type_as({b}); {a} @ {b}.transpose(0, -1); torch.logical_and({a}, {b}); {a}.abs()
"""
SIZES = """
{a} + {b}.size({d}); {a} * ({b}.numel() % 3); {a}.new_full({b}.shape, {n})
torch.arange({a}.size({d})); {a}[: {b}.size({d}) // 2]; {a}[-({b}.size(0) // 2) :]
{a}.reshape(-1, {a}.size({d})); torch.zeros_like({a}, dtype={t}); {a}.expand_as({b}) + 0
torch.nn.functional.pad({a}, (1, {b}.size(0) % 2)); {a}.repeat(1, {b}.size({d}))
{a}.roll({b}.size(0), {d}); {a}[{a}.size(0) - 2]; {a} > {b}.size({d}) / 4; {a} - len({b})
"""
STEPS = [
    [step.strip() for step in kind.strip().replace("\n", ";").split(";")]
    for kind in (VIEWS, WRITES, INDEXING, PROMOTION, SIZES)
]
SHAPES = ((5, 7), (8, 4), (3, 9))
DTYPES = [f"torch.{name}" for name in ("float32", "float64", "int64", "int32", "bool")]
MOST_ELEMENTS, LARGEST_VALUE = 5000, 2000


def inputs_of(seed, shape):
    generator = torch.Generator().manual_seed(seed)
    whole = [torch.randint(-8, 9, shape, generator=generator) for _ in range(3)]
    other = (whole[1], whole[1].int(), whole[1] > 0, whole[1].double())[seed % 4]
    return whole[0] / 4, other, whole[2][0] / 2, torch.tensor([2, 0])


def as_function(lines):
    names = [
        line.partition(" = ")[0]
        for line in lines
        if line.startswith("v") and " = " in line
    ]
    results = ", ".join(name for name in names if name.isidentifier())
    scope = {"torch": torch}
    exec(
        "\n    ".join(["def run(x, y, z, index):", *lines, f"return {results}"]), scope
    )
    return scope["run"]


def _is_sound(lines, runs):
    """Eager takes it at every size, without resizing an `out`, and its results stay small."""
    try:
        with warnings.catch_warnings(action="error"):
            results = [as_function(lines)(*inputs) for inputs in runs]
    except Exception:
        return False
    return all(
        x.numel() <= MOST_ELEMENTS and (x.double().abs() <= LARGEST_VALUE).all()
        for values in results
        for x in values
    )


def program(seed, length=6):
    """Its lines, and its inputs: the example, and with an odd seed those of other sizes."""
    draw = random.Random(seed)
    shapes = SHAPES if seed % 2 else SHAPES[:1] * 2
    runs = [
        inputs_of(seed // 2 + 4 * index, shape) for index, shape in enumerate(shapes)
    ]
    lines, count = ["v0 = x.clone()", "v1 = y.clone()", "v2 = z.clone()"], 3
    while len(lines) < 3 + length:
        steps = draw.choices(STEPS, (3, 3, 2, 3, 2))[0]
        # The later a value, the likelier, so that steps build on each other.
        a, b, c = (
            f"v{max(draw.randrange(count), draw.randrange(count))}" for _ in "abc"
        )
        numbers = {"d": draw.choice((0, 1, -1)), "k": draw.randrange(3)}
        numbers |= {"n": draw.choice((2, -1, 0, 0.5, True)), "t": draw.choice(DTYPES)}
        step, is_write = (
            draw.choice(steps).format(a=a, b=b, c=c, **numbers),
            steps is STEPS[1],
        )
        longer = [*lines, step if is_write else f"v{count} = {step}"]
        if _is_sound(longer, runs):
            lines, count = longer, count + (not is_write)
    return lines, runs


def outcome(lines, runs, exporter):
    is_dynamic = runs[0][0].shape != runs[1][0].shape
    graph = Graph(Model(as_function(lines)), runs[0], exporter, dynamic=is_dynamic)
    taken = [inputs for inputs in runs if graph.failure or graph.takes(inputs)]
    return next(
        (found for found in map(graph.outcome, taken) if found[0] != MATCH),
        (MATCH, None),
    )


def shortest(seed, exporter):
    """The outcome, with the fewest of the program's lines that still have it."""
    lines, runs = program(seed)
    kind, error = outcome(lines, runs, exporter)
    for line in reversed(lines[3:]) if kind != MATCH else ():
        fewer = [other for other in lines if other is not line]
        if (
            _is_sound(fewer, runs)
            and (found := outcome(fewer, runs, exporter))[0] == kind
        ):
            lines, error = fewer, found[1]
    cause = error and summary(getattr(error, "_failure", None) or error)
    return kind, "; ".join(lines[3:]), cause


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--exporter", choices=("dynamo", "torchscript"))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    shortest(0, "dynamo")
    gc.freeze()
    exporters = [options.exporter] if options.exporter else ["dynamo", "torchscript"]
    seeds = range(options.first, options.first + options.count)
    counts = {exporter: collections.Counter() for exporter in exporters}
    jobs = [(seed, exporter) for seed in seeds for exporter in exporters]
    missed = []
    for (seed, exporter), found in in_workers(shortest, jobs, options.workers):
        kind, *details = found or ("died",)
        counts[exporter][kind] += 1
        if kind != MATCH:
            missed.append((kind, exporter, *details[1:]))
            print(seed, exporter, kind, *details, sep="\t", flush=True)
    for exporter, found in counts.items():
        print(f"{exporter}, of {found.total():,} programs: {dict(found)}")
    print(*(misses := unexpected("programs", missed)), sep="\n")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
