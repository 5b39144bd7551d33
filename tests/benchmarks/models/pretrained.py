"""Real models: verified with dynamic axes, and timed beside stock's graph."""

import argparse
import functools
import logging
import multiprocessing
import re
import tempfile
import time
import warnings
from pathlib import Path

import torch
import transformers

import onnx_symbolics
from tests.benchmarks.models.timing import time_ratio
from tests.benchmarks.timing import print_machine


class FirstOutput(torch.nn.Module):
    def __init__(self, model, *names, **fixed):
        super().__init__()
        self.model, self.names, self.fixed = model, names, fixed

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs, strict=True)), **self.fixed)[0]


def image(name, axes):
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    return FirstOutput(model, "pixel_values"), (torch.randn(2, 3, 224, 224),), axes


def text(kind, name, **fixed):
    ids, mask = torch.randint(1000, 20000, (2, 24)), torch.ones(2, 24, dtype=torch.long)
    mask[1, 20:] = 0
    model = FirstOutput(
        kind.from_pretrained(name), "input_ids", "attention_mask", **fixed
    )
    return model, (ids, mask), {0: "batch", 1: "length"}


def whisper():
    encoder = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    # It takes 30 seconds of sound, and no other length.
    return (
        FirstOutput(encoder, "input_features"),
        (torch.randn(2, 80, 3000),),
        {0: "batch"},
    )


def large():
    layers = [torch.nn.Linear(8192, 8192) for _ in range(9)]
    return torch.nn.Sequential(*layers), (torch.randn(2, 8192),), {0: "batch"}


MODELS = {
    "resnet18": lambda: image(
        "microsoft/resnet-18", {0: "batch", 2: "height", 3: "width"}
    ),
    "distilbert": lambda: text(
        transformers.AutoModel, "distilbert/distilbert-base-uncased"
    ),
    "distilgpt2": lambda: text(
        transformers.AutoModelForCausalLM, "distilbert/distilgpt2", use_cache=False
    ),
    "vit": lambda: image("google/vit-base-patch16-224", {0: "batch"}),
    "whisper": whisper,
    "over-2-GB": large,
}


def prepare(name, dynamo):
    torch.manual_seed(0)
    model, args, axes = MODELS[name]()
    names = [f"input{index}" for index in range(len(args))]
    options = {"dynamo": dynamo, "input_names": names, "verbose": False}
    if dynamo:
        shapes = (axes,) * len(args)
        options["dynamic_shapes"] = (
            (shapes,) if isinstance(model, FirstOutput) else shapes
        )
    else:
        options["dynamic_axes"] = dict.fromkeys(names, axes)
    return model.eval(), args, options


def peak_gigabytes(name, dynamo, folder, export):
    """Of a process that builds the model and exports it."""
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    model, args, options = prepare(name, dynamo)
    export(model, args, str(folder / "model.onnx"), **options)
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e9


def report_memory(name, exporter):
    ours = functools.partial(onnx_symbolics.export, stock_fallback=False)
    sides = {"stock": torch.onnx.export, "ours, verified": ours}
    sides["ours, verify=False"] = functools.partial(ours, verify=False)
    for side, export in sides.items():
        with (
            tempfile.TemporaryDirectory() as folder,
            multiprocessing.get_context("spawn").Pool(1) as pool,
        ):
            job = name, exporter == "dynamo", Path(folder), export
            peak = pool.apply(peak_gigabytes, job)
        print(f"{name}, {exporter}, {side}: {peak:.1f} GB at the peak", flush=True)


def measure(name, dynamo, folder):
    model, args, options = prepare(name, dynamo)
    names = options["input_names"]
    ours, stock = str(folder / "ours.onnx"), str(folder / "stock.onnx")
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", onnx_symbolics.ExportWarning)
        # The first export in a process pays for torch's imports.
        torch.onnx.export(
            torch.nn.ReLU().eval(), args[:1], stock, dynamo=dynamo, verbose=False
        )
        start = time.process_time()
        onnx_symbolics.export(model, args, ours, stock_fallback=False, **options)
        between = time.process_time()
        torch.onnx.export(model, args, stock, **options)
        seconds = between - start, time.process_time() - between
    del model
    feeds = {name: x.numpy() for name, x in zip(names, args, strict=True)}
    return time_ratio(stock, ours, lambda _: feeds, 8), *seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"among {', '.join(MODELS)}")
    names = parser.parse_args().names or MODELS
    print_machine()
    print(f"torch {torch.__version__}, transformers {transformers.__version__}")
    logging.disable(logging.WARNING)
    transformers.utils.logging.disable_progress_bar()
    for name in names:
        for exporter in ("dynamo", "torchscript"):
            with tempfile.TemporaryDirectory() as directory:
                ratio, ours, stock = measure(
                    name, exporter == "dynamo", Path(directory)
                )
            print(
                f"{name}, {exporter}: verified; {ratio:.2f} times stock's run time; "
                f"exported in {ours:.1f} CPU seconds, and by stock in {stock:.1f}",
                flush=True,
            )
            if name == "over-2-GB":
                report_memory(name, exporter)
