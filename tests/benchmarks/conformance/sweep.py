"""Runs the slices of OpInfo with verification off, and fails on a miss that is not expected."""

import argparse
import collections
import gc
import logging
import re
import sys
import warnings

import torch

from onnx_symbolics._errors import summary
from tests.benchmarks.conformance import slices
from tests.benchmarks.conformance.judge import NON_FINITE, WARNED, Graph
from tests.benchmarks.conformance.outcomes import BROKEN, CRASHED, MATCH, REFUSED, WRONG
from tests.support.expected_misses import unexpected
from tests.support.workers import in_workers

EXPORTERS = ("dynamo", "torchscript")
KINDS = (MATCH, WRONG, BROKEN, NON_FINITE, WARNED, REFUSED, CRASHED)


def work(*job):
    return {
        name: (kind, error and summary(getattr(error, "_failure", None) or error))
        for name, (kind, error) in slices.outcomes(*job).items()
    }


def report(counts):
    print("| Slice | Exporter | Samples |", " | ".join(map(str.capitalize, KINDS)), "|")
    print("|---" * (3 + len(KINDS)) + "|")
    for (name, exporter), found in counts.items():
        share = found[MATCH] / found.total()
        cells = [f"{share:.1%}", *(str(found[kind]) for kind in KINDS[1:])]
        print(f"| {name} | {exporter} | {found.total():,} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"among {', '.join(slices.GROUPS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=int, default=1, help="of each operator")
    parser.add_argument("--only", default="", help="a pattern for operators' names")
    parser.add_argument("--exporter", choices=EXPORTERS)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    # Each worker inherits what the first export loads.
    Graph(torch.nn.ReLU().eval(), (torch.ones(1),), "dynamo")
    gc.freeze()
    jobs = [
        (group, name, index, exporter, options.seed)
        for group in options.groups or slices.GROUPS
        for name in slices.operators_of(group)
        if re.search(options.only, name)
        for index in range(options.samples)
        for exporter in ([options.exporter] if options.exporter else EXPORTERS)
    ]
    counts, missed = collections.defaultdict(collections.Counter), []
    for job, found in in_workers(work, jobs, options.workers):
        group, name, index, exporter, _ = job
        died = {group: (BROKEN, "The process died.")}
        for part, (kind, error) in (died if found is None else found).items():
            counts[part, exporter][kind] += 1
            if kind != MATCH:
                missed.append((name, part, kind, exporter))
                print(part, name, index, exporter, kind, error, sep="\t", flush=True)
    report(counts)
    print(*(misses := unexpected("operators", missed)), sep="\n")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
