"""Exports a second beside stock's, and memory over 1,000 cells. Run by scripts/bench."""

import functools
import gc
import logging
import os
import resource
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import onnx
import torch

import onnx_symbolics
from onnx_symbolics.matrix import Selection
from onnx_symbolics.matrix._runner import CellRunner, highest_dynamo_opset
from tests.benchmarks.timing import print_machine
from tests.support.symbolics.helpers import Model, wave

OPERATORS = (torch.relu, torch.sin, torch.tanh, torch.neg, torch.exp)


def rate(folder):
    ours = functools.partial(onnx_symbolics.export, stock_fallback=False)
    sides = {
        "stock": torch.onnx.export,
        "ours, verified": ours,
        "ours, verify=False": functools.partial(ours, verify=False),
    }
    seconds = {name: [] for name in sides}
    # In turns, so that a core whose speed drifts treats all alike. The first warms up.
    for operator in [torch.cos, *OPERATORS * 4]:
        graphs = []
        for name, export in sides.items():
            start = time.process_time()
            export(Model(operator), (wave(2, 3),), folder / "m.onnx", verbose=False)
            seconds[name].append(time.process_time() - start)
            graphs.append(onnx.load(folder / "m.onnx").graph)
            for node in graphs[-1].node:
                del node.metadata_props[:]
        assert graphs[0] == graphs[1] == graphs[2], operator
    stock = statistics.mean(seconds["stock"][1:])
    for name, times in seconds.items():
        mean = statistics.mean(times[1:])
        print(
            f"{name}: {mean:.3f} s of CPU an export, {stock / mean:.1f} times stock's rate"
        )
    print("The graphs are identical.")


def handed_to_dynamo(folder):
    """What TorchScript pays for an operator that dynamo translates for it."""

    def seconds(operator, size):
        options = {"dynamo": False, "verify": False, "stock_fallback": False}
        start = time.process_time()
        onnx_symbolics.export(
            Model(operator), (wave(size),), folder / "m.onnx", **options
        )
        return time.process_time() - start

    extra = statistics.median(
        seconds(torch.nn.functional.logsigmoid, size) - seconds(torch.relu, size)
        for size in range(2, 23)
    )
    print(f"A call that TorchScript hands to dynamo: {extra:.3f} s of CPU")


def resident_megabytes():
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 2**20


def memory(folder):
    cells = Selection().cells(highest_dynamo_opset)
    for count in range(1, 1001):
        runner = CellRunner(cells[count % len(cells)], folder, print)
        model = torch.nn.Sequential(
            torch.nn.Linear(256, 256), Model(OPERATORS[count % 5])
        )
        axes = {"input_names": ["x"], "dynamic_axes": {"x": [0]}}
        runner.check(model.eval(), (wave(2, 256),), **axes)
        if count % 200 == 0:
            print(f"After {count} cells: {resident_megabytes():.0f} MB", flush=True)


if __name__ == "__main__":
    print_machine()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as directory:
        rate(Path(directory))
        handed_to_dynamo(Path(directory))
        memory(Path(directory))
