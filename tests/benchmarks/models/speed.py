"""Times the graphs that `tune` keeps, beside stock's and the peers', in turns on one thread.

`python -m tests.benchmarks.models.speed OPTIMUM_CLI`. optimum needs an older transformers,
and so has an environment of its own.
"""

import logging
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import torch
import transformers
from torch.utils._pytree import tree_leaves

import onnx_symbolics
from tests.benchmarks.models.subject import one_thread
from tests.benchmarks.timing import print_machine

DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ROUNDS, MIN_COSINE = 41, 0.99


class Step(torch.nn.Module):
    """The wrapper of the guide to language models."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens, mask, past):
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(past):
            cache.update(keys, values, layer)
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        logits = self.model(
            tokens, attention_mask=mask, position_ids=positions, past_key_values=cache
        ).logits
        return logits[:, -1], [(layer.keys, layer.values) for layer in cache.layers]


class Encoder(Step):
    def forward(self, tokens, mask):
        return self.model(tokens, mask).last_hidden_state


def graphs(model, example, shapes, time_on, folder):
    """Stock's graph and the two that `tune` keeps, by their labels."""
    options = {"dynamic_shapes": shapes, "verbose": False}
    paths = {"stock": folder / "stock.onnx"}
    torch.onnx.export(model, example, paths["stock"], **options)
    for label, budget in (("tune", None), ("tune, with a budget", MIN_COSINE)):
        path = paths[label] = folder / f"tuned{len(paths)}.onnx"
        tuning = onnx_symbolics.tune(
            model, example, path, min_cosine=budget, time_on=time_on, **options
        )
        print(tuning, end="\n\n", flush=True)
    return paths


def feeds(session, inputs):
    """The peers name their inputs otherwise, and some take positions or token types."""
    tokens, mask, *past = tree_leaves(inputs)
    extra = {
        "position_ids": mask.cumsum(1)[:, -tokens.shape[1] :] - 1,
        "token_type_ids": 0 * tokens,
    }
    rest = iter([tokens, mask, *past])
    return {
        value.name: (extra[value.name] if value.name in extra else next(rest)).numpy()
        for value in session.get_inputs()
    }


def compare(paths, jobs):
    sessions = {label: one_thread(str(path)) for label, path in paths.items()}
    for job, inputs in jobs.items():
        runs = [(label, s, feeds(s, inputs)) for label, s in sessions.items()]
        times = {label: [] for label in paths}
        for count in range(ROUNDS):
            for label, session, given in runs[:: -1 if count % 2 else 1]:
                start = time.perf_counter()
                session.run(None, given)
                times[label].append(time.perf_counter() - start)
        medians = {label: statistics.median(own[2:]) for label, own in times.items()}
        shares = (f"{label} {t / medians['stock']:.3f}" for label, t in medians.items())
        print(
            f"{job}, of {medians['stock'] * 1e3:.1f} ms:", "; ".join(shares), flush=True
        )


def decoder(folder):
    model = transformers.AutoModelForCausalLM.from_pretrained(
        DECODER, dtype=torch.float32
    )
    step, tokens = Step(model).eval(), torch.arange(100, 116).view(2, 8)
    with torch.no_grad():
        past = step(tokens[:, :5], torch.ones_like(tokens[:, :5]), [])[1]
    cached = {0: "batch", 2: "past"}
    shapes = (
        {0: "batch", 1: "new"},
        {0: "batch", 1: "total"},
        [(cached, cached)] * len(past),
    )

    def after(count):
        cache = [tuple(torch.randn(2, 1, 3, count, 64)) for _ in past]
        return tokens[:1, :1], torch.ones(1, count + 1, dtype=torch.long), cache

    example = tokens[:, 5:].clone(), torch.ones_like(tokens), past
    paths = graphs(step, example, shapes, after(512), folder)
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-m", DECODER]
    builder += [
        "-p",
        "fp32",
        "-e",
        "cpu",
        "-o",
        folder / "peer",
        "-c",
        folder / "cache",
    ]
    subprocess.run(
        [*builder, "--extra_options", "hf_token=false"], check=True, capture_output=True
    )
    paths["onnxruntime-genai"] = folder / "peer" / "model.onnx"
    compare(paths, {f"One token after {n}": after(n) for n in (2048, 32)})


def encoder(folder):
    def batch(*shape):
        return torch.randint(1000, 20000, shape), torch.ones(shape, dtype=torch.long)

    model = Encoder(transformers.AutoModel.from_pretrained(ENCODER)).eval()
    shapes = ({0: "batch", 1: "length"},) * 2
    paths = graphs(model, batch(2, 24), shapes, batch(1, 128), folder)
    for level in ("O2", "O3"):
        command = [
            sys.argv[1],
            "export",
            "onnx",
            "-m",
            ENCODER,
            "--library",
            "transformers",
        ]
        command += ["--task", "feature-extraction", "--optimize", level, folder / level]
        subprocess.run(command, check=True, capture_output=True)
        paths[f"optimum {level}"] = folder / level / "model.onnx"
    compare(
        paths,
        {f"{b} by {n} tokens": batch(b, n) for b, n in ((1, 16), (1, 128), (8, 128))},
    )


if __name__ == "__main__":
    print_machine()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    for measure in (encoder, decoder):
        with tempfile.TemporaryDirectory() as directory:
            measure(Path(directory))
