"""Whether our graphs deploy wherever stock's do: layers, fusions and guards."""

import argparse
import collections
import contextlib
import functools
import itertools
import logging
import statistics
import sys
import tempfile
import warnings
from unittest import mock

import numpy
import onnx
import openvino
import torch
import transformers
from onnxruntime.transformers import optimizer

from onnx_symbolics.exporters.dynamo._shortcuts import shortcuts
from tests.benchmarks.models import decoders, layers
from tests.benchmarks.models.subject import MOST_ERROR, Subject, is_close, one_thread
from tests.benchmarks.models.sweep import EXPORTERS, MOST_RATIO, SIDES
from tests.benchmarks.models.timing import time_ratio
from tests.benchmarks.timing import print_machine
from tests.support.expected_misses import unexpected

NOT_PORTABLE = {onnx.TensorProto.UINT8, onnx.TensorProto.DOUBLE}
ON_SIZES = {"Shape", "Size"}


def export(subject, side, exporter, folder):
    """The file, or None if stock makes no graph that is right."""
    path = f"{folder}/{side}.onnx"
    with (
        contextlib.suppress(*[Exception] * (side == "stock")),
        shortcuts(),
        mock.patch("torch._C._jit_onnx_log"),
    ):
        SIDES[side](subject.model, subject.example, path, **subject.options(exporter))
        assert subject.is_right(path)
        return path
    return None


def in_openvino(path):
    # Held to one thread, a plain call drops every error, that of a mismatched Add too.
    options = {"INFERENCE_PRECISION_HINT": "f32"}
    model = openvino.Core().compile_model(path, "CPU", options)
    return lambda *inputs: list(model([x.numpy() for x in inputs]).values())


def is_right_in_openvino(subject, path):
    with contextlib.suppress(RuntimeError):
        run = in_openvino(path)
        return all(
            is_close(torch.from_numpy(numpy.array(result)), wanted, MOST_ERROR)
            for inputs in (subject.example, *subject.others)
            for result, wanted in zip(run(*inputs), subject.eager(inputs), strict=True)
        )
    return False


def operators(path):
    nodes = onnx.load(path).graph.node
    return collections.Counter(n.op_type for n in nodes if n.op_type != "Constant")


def has_unportable_types(path):
    """Among the values that come from the inputs' elements, and not only from their sizes."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    data = {value.name for value in graph.input}
    for node in graph.node:
        if node.op_type not in ON_SIZES and data.intersection(node.input):
            data.update(node.output)
    types = {v.type.tensor_type.elem_type for v in graph.value_info if v.name in data}
    return bool(types & NOT_PORTABLE)


def compare_layers(names, folder):
    print("| Layer | Exporter | Stock's nodes | Ours | Run time | OpenVINO |")
    print("|---" * 6 + "|")
    ratios, alike = [], 0
    for name, exporter in itertools.product(names, EXPORTERS):
        subject = layers.build(name)
        stock, ours = (export(subject, side, exporter, folder) for side in SIDES)
        runs = is_right_in_openvino(subject, ours)
        faults = {"types": has_unportable_types(ours)}
        cells = ["-", operators(ours).total(), "-"]
        if stock:
            feeds = functools.partial(subject.feeds, inputs=subject.others[0])
            ratios.append(ratio := time_ratio(stock, ours, feeds, 0.3))
            cells[::2] = operators(stock).total(), f"{ratio:.2f}"
            faults["grows"] = cells[1] > cells[0]
            faults["slow"] = ratio > MOST_RATIO and operators(stock) != operators(ours)
            faults["not in OpenVINO"] = not runs and is_right_in_openvino(
                subject, stock
            )
            alike += not faults["grows"]
        print(
            "",
            name,
            exporter,
            *cells,
            "right" if runs else "no",
            "",
            sep=" | ",
            flush=True,
        )
        yield from ((name, fault, exporter) for fault in faults if faults[fault])
    print(
        f"Of the {len(ratios)} graphs that stock gets right, {alike} are no larger. The run "
        f"time is {statistics.median(ratios):.2f} times stock's in the median."
    )


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
        config = transformers.BertConfig(vocab_size=50, num_hidden_layers=2, **sizes)
        self.model = transformers.BertModel(config)

    def forward(self, tokens, mask):
        return self.model(tokens, attention_mask=mask)[0]


def transformer(name):
    if name != "bert":
        return decoders.build(name)
    axes = dict.fromkeys(["tokens", "mask"], {0: "batch", 1: "length"})
    example = torch.randint(50, (2, 9)), torch.ones(2, 9, dtype=torch.long)
    return Subject(Encoder().eval(), example, axes, [])


def fused(path, kind):
    """None if the optimizer itself fails."""
    with contextlib.suppress(IndexError):
        model = optimizer.optimize_model(path, kind, 4, 32, opt_level=0)
        return +collections.Counter(model.get_fused_operator_statistics())
    return None


def compare_fusions(folder):
    kinds = {"bert": "bert", "gpt2": "gpt2", "llama": "gpt2", "qwen3": "qwen3"}
    for name, attention, exporter in itertools.product(
        kinds, ("eager", "sdpa"), EXPORTERS
    ):
        subject = transformer(name)
        subject.model.model.set_attn_implementation(attention)
        stock, ours = (
            fused(export(subject, side, exporter, folder), kinds[name])
            for side in SIDES
        )
        print(
            f"{name}, {attention}, {exporter}: stock {stock}, ours {ours}", flush=True
        )
        if stock and stock != ours:
            yield f"{name} with {attention}", "fusions", exporter


class Guarded(torch.nn.Module):
    """No graph can hold both sides, since one of them appends to a list."""

    def __init__(self, model, is_far):
        super().__init__()
        self.model, self.is_far = model, is_far
        self.eval()

    def forward(self, x, mask=None):
        results = [self.model(x) if mask is None else self.model(x, mask)]
        if self.is_far(x):
            results.append(results[0])
        return functools.reduce(torch.add, results)


def fails(run, *args):
    try:
        run(*args)
    except Exception as error:
        return "guard" in str(error)
    return False


def check_guards(folder):
    decisions = [(lambda x: x.shape[1] > 100, exporter) for exporter in EXPORTERS]
    for is_far, exporter in [*decisions, (lambda x: x.max() > 900, "torchscript")]:
        subject = layers.build("attention")
        plain = export(subject, "stock", exporter, folder)
        subject.model = Guarded(subject.model, is_far)
        path, far = export(subject, "ours", exporter, folder), torch.full(
            [1, 101, 128], 999.0
        )
        feeds = functools.partial(subject.feeds, inputs=subject.others[0])
        faults = {
            "passes in ONNX Runtime": not fails(
                one_thread(path).run, None, {"x": far.numpy()}
            ),
            "passes in OpenVINO": not fails(in_openvino(path), far),
            "not in OpenVINO": not is_right_in_openvino(subject, path),
        }
        print(
            f"A guard under {exporter}: {time_ratio(plain, path, feeds, 1):.2f} times the run time"
        )
        yield from (("guard", fault, exporter) for fault in faults if faults[fault])
    for exporter in EXPORTERS:
        subject = transformer("bert")
        subject.model.model.set_attn_implementation("eager")
        plain = fused(export(subject, "ours", exporter, folder), "bert")
        subject.model = Guarded(subject.model, lambda x: x.shape[1] > 100)
        if fused(export(subject, "ours", exporter, folder), "bert") != plain:
            yield "guard", "fusions", exporter


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of the layers; the default is all")
    names = parser.parse_args().names or layers.LAYERS
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    print_machine()
    print(f"torch {torch.__version__}, OpenVINO {openvino.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        missed = [
            *check_guards(folder),
            *compare_fusions(folder),
            *compare_layers(names, folder),
        ]
    print(*(misses := unexpected("deploy", missed)), sep="\n")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
