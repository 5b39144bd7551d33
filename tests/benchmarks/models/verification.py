"""Verification's two error rates, and its share of an export's time."""

import argparse
import collections
import gc
import logging
import random
import statistics
import tempfile
import time
import warnings
from pathlib import Path
from unittest import mock

import onnx
import torch
import transformers
from torch import nn
from torch.utils._pytree import tree_leaves

import onnx_symbolics
from onnx_symbolics import ExportMismatch, _writing
from tests.benchmarks.models import decoders, faults
from tests.benchmarks.models.sweep import drawn
from tests.benchmarks.timing import print_machine

EXPORTERS = {"dynamo": True, "torchscript": False}


def export(model, args, path, **options):
    options = {"verbose": False, "stock_fallback": False, **options}
    onnx_symbolics.export(model, args, path, **options)


def is_right(subject, path):
    try:
        return subject.is_right(path)
    except Exception:
        return False


def judge_decoder(subject, path, exporter):
    """The outcome, and verification's time over that of the rest of the export."""
    model, example, options = subject.model, subject.example, subject.options(exporter)
    spent = []

    def timed(*args, examine=_writing.examine):
        start = time.process_time()
        try:
            return examine(*args)
        finally:
            spent.append(time.process_time() - start)

    gc.collect()
    start = time.process_time()
    try:
        with mock.patch.object(_writing, "examine", timed):
            export(model, example, path, **options)
    except ExportMismatch:
        export(model, example, path, verify=False, **options)
        return "false alarm" if is_right(subject, path) else "caught", None
    except Exception:
        return "no graph", None
    share = sum(spent) / (time.process_time() - start - sum(spent))
    return "right" if is_right(subject, path) else "missed", share


def false_alarms(path, count, seed):
    outcomes = {name: collections.Counter() for name in EXPORTERS}
    shares = {name: [] for name in EXPORTERS}
    for architecture in drawn(decoders.build, decoders.NAMES, count, seed, 1):
        subject = decoders.build(architecture)
        for exporter in EXPORTERS:
            outcome, share = judge_decoder(subject, path, exporter)
            outcomes[exporter][outcome] += 1
            shares[exporter] += [share] if share else []
            time_taken = f", verification adds {share:.0%}" if share else ""
            print(f"{architecture}, {exporter}: {outcome}{time_taken}", flush=True)
    for exporter, counts in outcomes.items():
        print(
            f"Decoders, {exporter}: {dict(counts)}. Verification adds "
            f"{statistics.median(shares[exporter]):.0%} in the median, and "
            f"{max(shares[exporter]):.0%} at most."
        )
    return sum(c["false alarm"] + c["missed"] for c in outcomes.values())


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = nn.LSTM(6, 8, batch_first=True), nn.Linear(8, 5)

    def forward(self, x):
        scores = self.head(self.lstm(x)[0].tanh())
        return scores.log_softmax(-1), scores.sum(1) / x.shape[1]


class Output(nn.Module):
    def __init__(self, kind, **settings):
        super().__init__()
        self.model = kind(kind.config_class(initializer_range=0.2, **settings))

    def forward(self, *inputs):
        return self.model(*inputs)[0]


def text(batch, length, padding=0):
    mask = torch.ones(batch, length, dtype=torch.long)
    mask[-1, length - padding :] = 0
    return torch.randint(3, 99, (batch, length)), mask


def subjects():
    """Each model, its dynamic axes, its example, and other inputs that a caller may give."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 4}
    both = {0: "batch", 1: "length"}
    yield (
        Output(transformers.BertModel, vocab_size=99, **sizes),
        {"tokens": both, "mask": both},
        [text(2, 7), text(3, 20, 6), text(1, 3)],
    )
    yield (
        Output(transformers.ViTModel, image_size=16, patch_size=4, **sizes),
        {"image": {0: "batch"}},
        [(torch.randn(batch, 3, 16, 16),) for batch in (2, 5, 1)],
    )
    yield (
        Output(transformers.ResNetModel, hidden_sizes=[8, 16], depths=[1, 1]),
        {"image": {0: "batch", 2: "height", 3: "width"}},
        [
            (torch.randn(b, 3, h, w),)
            for b, h, w in ((2, 32, 32), (3, 47, 70), (1, 64, 24))
        ],
    )
    yield (
        Tagger(),
        {"x": both},
        [(torch.randn(b, n, 6),) for b, n in ((2, 5), (3, 30), (1, 2))],
    )
    for architecture in ("llama", "gpt2"):
        decoder = decoders.build(architecture)
        model = decoder.model
        inputs = [model.inputs(*s) for s in ((2, 4, 6), (3, 9, 14, 5), (1, 1, 30))]
        yield model, decoder.axes, inputs


def plant(model, axes, inputs, path, dynamo, count, rng):
    """Yields each fault that changes a result, and whether verification caught it."""
    example = inputs[0]
    options = {"input_names": list(axes), "dynamic_axes": axes, "opset_version": 18}
    export(model.eval(), example, path, dynamo=dynamo, **options)
    right = onnx.load(path)
    del right.graph.value_info[:]
    feeds = [
        {name: t.numpy() for name, t in zip(axes, tree_leaves(args), strict=True)}
        for args in inputs
    ]
    wanted, shapes = faults.run(right, feeds), faults.shapes_in(right, feeds[0])
    kinds = faults.FAULTS if shapes else faults.FAULTS[:-1]
    while count:
        faulty, kind = onnx.ModelProto(), rng.choice(kinds)
        faulty.CopyFrom(right)
        where = kind(faulty.graph, rng, shapes)
        try:
            onnx.checker.check_model(faulty, full_check=True)
            results = faults.run(faulty, feeds)
        except Exception:
            # One that does not even load is too easy to count.
            continue
        if any(map(faults.differ, wanted, results)):
            count -= 1
            onnx.save(faulty, path)
            try:
                onnx_symbolics.verify(model, example, path)
            except ExportMismatch:
                yield kind.__name__, where, True
            else:
                yield kind.__name__, where, False


def misses(path, count, seed):
    rng, planted, caught = random.Random(seed), collections.Counter(), 0
    graphs = [(subject, e) for subject in subjects() for e in EXPORTERS]
    for subject, exporter in graphs:
        each = -(-count // len(graphs))
        for kind, where, is_caught in plant(
            *subject, path, EXPORTERS[exporter], each, rng
        ):
            planted[kind] += 1
            caught += is_caught
            if not is_caught:
                name = type(getattr(subject[0], "model", subject[0])).__name__
                print(f"Missed in {name}, {exporter}: {where}", flush=True)
    print(f"Caught {caught} of {planted.total()} planted faults: {dict(planted)}")
    return caught < 0.99 * planted.total()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decoders", type=int, default=20)
    parser.add_argument("--faults", type=int, default=240)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    print_machine()
    print(f"torch {torch.__version__}, transformers {transformers.__version__}")
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "model.onnx"))
        failed = asked.faults and misses(path, asked.faults, asked.seed)
        failed += asked.decoders and false_alarms(path, asked.decoders, asked.seed)
    raise SystemExit(bool(failed))
