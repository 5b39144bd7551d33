"""Exports a set of small models with random weights, stock beside ours."""

import argparse
import collections
import functools
import gc
import itertools
import logging
import os
import random
import statistics
import sys
import tempfile
import time
import warnings

import torch
import transformers

import onnx_symbolics
from onnx_symbolics._errors import summary
from tests.benchmarks.models import decoders, libraries
from tests.benchmarks.models.subject import Subject
from tests.benchmarks.models.timing import time_ratio
from tests.benchmarks.timing import print_machine
from tests.support.expected_misses import unexpected
from tests.support.workers import in_workers

EXPORTERS = ("dynamo", "torchscript")
RIGHT, WRONG, BROKEN, REFUSED = "right", "wrong", "will not run", "refused"
# Refused with a dynamic height and width, and right with a dynamic batch alone.
ONE_SIZE = "right at one image size"
KINDS = RIGHT, ONE_SIZE, WRONG, BROKEN, REFUSED
MOST_MEDIAN_RATIO, MOST_RATIO = 1.03, 1.10
MOST_SECONDS = 300
DIED = REFUSED, None, f"The process died, or took over {MOST_SECONDS} seconds."
SIDES = {
    "stock": torch.onnx.export,
    "ours": functools.partial(onnx_symbolics.export, stock_fallback=False),
}


def outcome(subject, side, exporter, path):
    """Its kind, the export's CPU time, and the error or the warnings."""
    gc.collect()
    start = time.process_time()
    try:
        options = subject.options(exporter)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always", onnx_symbolics.ExportWarning)
            SIDES[side](subject.model, subject.example, path, **options)
    except Exception as error:
        fixed = subject.at_one_image_size()
        is_right = fixed and outcome(fixed, side, exporter, path)[0] == RIGHT
        cause = summary(getattr(error, "_failure", None) or error)
        return ONE_SIZE if is_right else REFUSED, None, cause
    spent = time.process_time() - start
    try:
        notes = " ".join(str(warning.message)[:300] for warning in said)
        return RIGHT if subject.is_right(path) else WRONG, spent, notes
    except Exception as error:
        return BROKEN, spent, summary(error)


def measure(build, sides, name, exporter):
    """By side, and the ratio of run times where both are right."""
    subject = build(name)
    with tempfile.TemporaryDirectory() as folder:
        paths = {side: f"{folder}/{side}.onnx" for side in sides}
        # Each in a process of its own, lest one find the caches that the other filled.
        done = dict(
            in_workers(
                lambda side: outcome(subject, side, exporter, paths[side]),
                zip(sides),
                workers=1,
                jobs_a_process=1,
                most_seconds=MOST_SECONDS,
            )
        )
        found = {side: done[side,] or DIED for side in sides}
        if [kind for kind, *_ in found.values()] != [RIGHT, RIGHT]:
            return found, None
        feeds = functools.partial(subject.feeds, inputs=subject.others[0])
        ratio = time_ratio(*paths.values(), feeds, 0.7)
        # What may be noise is measured again, for longer.
        return found, (
            ratio
            if ratio < MOST_MEDIAN_RATIO
            else time_ratio(*paths.values(), feeds, 3)
        )


def drawn(build, names, count, seed, workers):
    """The first `count` that build."""
    names = random.Random(seed).sample(names, len(names))

    def builds(name):
        try:
            return bool(build(name))
        except Exception:
            return False

    known = {}
    for (name,), found in in_workers(builds, zip(names), workers):
        known[name] = found
        settled = names[
            : next((i for i, n in enumerate(names) if n not in known), None)
        ]
        if len(chosen := [n for n in settled if known[n]]) >= count:
            break
    return chosen[:count]


def report(results, sides):
    """Prints the table, and gives the targets that are missed."""
    misses = []
    print("| Exporter | Models |", " | ".join(map(str.capitalize, KINDS)), "|")
    print("|---" * (2 + len(KINDS)) + "|")
    for exporter, found in results.items():
        for side in sides:
            counts = collections.Counter(by_side[side][0] for by_side, _ in found)
            cells = [f"{counts[RIGHT] / len(found):.1%} ({counts[RIGHT]})"]
            cells += [str(counts[kind]) for kind in KINDS[1:]]
            print(f"| {exporter}, {side} | {len(found)} | {' | '.join(cells)} |")
    for exporter, found in results.items():
        if not (ratios := [ratio for _, ratio in found if ratio]):
            continue
        times = [s["ours"][1] / s["stock"][1] for s, ratio in found if ratio]
        median, export = statistics.median(ratios), statistics.median(times)
        print(
            f"{exporter}, on the {len(ratios)} that both get right: the run time is "
            f"{median:.2f} times stock's in the median and {max(ratios):.2f} at most. "
            f"The export takes {export:.2f} times as long in the median."
        )
        if median > MOST_MEDIAN_RATIO:
            misses.append(f"The graphs are too slow under {exporter}.")
    return misses


def _warm_up():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 8).eval()
    return Subject(layer, (torch.ones(3, 2, 8),), {"x": {0: "length"}}, [])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=("decoders", "architectures", "libraries"))
    parser.add_argument("names", nargs="*", help="the default is to draw them")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--sample", type=int, help="of the decoders; the default is all"
    )
    parser.add_argument(
        "--kind",
        action="append",
        help="of the architectures, or a set of the libraries",
    )
    parser.add_argument("--exporter", choices=EXPORTERS)
    parser.add_argument("--no-stock", action="store_true")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    print_machine()
    print(f"torch {torch.__version__}, transformers {transformers.__version__}")
    if options.set == "decoders":
        build, pools = decoders.build, [
            (decoders.NAMES, options.sample or len(decoders.NAMES))
        ]
    elif options.set == "libraries":
        build, pools = libraries.build, []
        sets = (libraries.SETS[kind] for kind in options.kind or libraries.SETS)
        options.names = options.names or [name for models in sets for name in models]
    else:
        from tests.benchmarks.models import architectures

        build = architectures.build
        kinds = options.kind or architectures.KINDS
        pools = [(architectures.names(k), architectures.KINDS[k][0]) for k in kinds]
    sides = ["ours"] if options.no_stock else list(SIDES)
    # Each worker inherits what a first export loads, so that no side pays for it.
    with tempfile.TemporaryDirectory() as folder:
        for exporter, side in itertools.product(EXPORTERS, sides):
            outcome(_warm_up(), side, exporter, f"{folder}/model.onnx")
    gc.freeze()
    names = options.names or [
        name
        for pool in pools
        for name in drawn(build, *pool, options.seed, options.workers)
    ]
    exporters = [options.exporter] if options.exporter else list(EXPORTERS)
    results = {exporter: [] for exporter in exporters}
    work = functools.partial(measure, build, sides)
    jobs = [(name, exporter) for name in names for exporter in exporters]
    died, missed = (dict.fromkeys(sides, DIED), None), []
    for (name, exporter), found in in_workers(
        work, jobs, options.workers, 1, 3 * MOST_SECONDS
    ):
        by_side, ratio = found = found or died
        results[exporter].append(found)
        if (kind := by_side["ours"][0]) != RIGHT or (ratio or 0) > MOST_RATIO:
            missed.append((name, "slow" if kind == RIGHT else kind, exporter))
        cells = [
            f"{side}: {kind} in {spent or 0:.1f} s"
            for side, (kind, spent, _) in by_side.items()
        ]
        print(
            name,
            exporter,
            *cells,
            f"{ratio or 0:.2f}",
            by_side["ours"][2],
            sep="\t",
            flush=True,
        )
    print(*(misses := report(results, sides) + unexpected("models", missed)), sep="\n")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
