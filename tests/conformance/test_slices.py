"""A few samples of each slice and a few random programs. The scripts run them all."""

import pytest
import torch

from onnx_symbolics.fixes import CAPTURES
from tests.benchmarks.conformance import programs, slices
from tests.benchmarks.conformance.judge import NON_FINITE, Graph
from tests.benchmarks.conformance.outcomes import MATCH, WRONG
from tests.support.symbolics.helpers import Model, wave

pytestmark = pytest.mark.filterwarnings("ignore")
each_exporter = pytest.mark.parametrize("exporter", ["dynamo", "torchscript"])
SAMPLES = {
    "float16": "sum nn.functional.mse_loss native_layer_norm",
    "float64": "nn.functional.conv2d log_softmax",
    "bool": "isclose",
    "uint8": "bitwise_right_shift",
    "values": "amin-float32 renorm-float32 narrow-int64 lu-float32 grid_sampler_2d-float32",
    "dynamic": "fft.rfft2-int64 kron-float32 chunk-float32 unsafe_split-float32",
    "in place": "polygamma.polygamma_n_1-float32",
    "out=": "sign-float32 linalg.inv-float32",
    "opset 13": "fft.irfft-float32 stft-float32 nn.functional.grid_sample-float32",
}


@each_exporter
@pytest.mark.parametrize(
    "group, name",
    [(group, name) for group in SAMPLES for name in SAMPLES[group].split()],
)
@pytest.mark.long(keep=5)
def test_a_sample_matches_in_its_slice(group, name, exporter):
    name = name if "-" in name else f"{name}-{group}"
    found = slices.outcomes(group, name, 0, exporter, 0)
    assert set(found.values()) == {(MATCH, None)}


@each_exporter
@pytest.mark.parametrize("seed", [16, 34, 38, 53, 115, 148, 167, 259, 373])
@pytest.mark.long(keep=2)
def test_a_random_program_matches(seed, exporter):
    assert programs.outcome(*programs.program(seed), exporter) == (MATCH, None)


def test_a_write_through_unfold_is_refused_where_it_would_be_wrong():
    lines, runs = programs.program(13)
    assert programs.outcome(lines, runs, "torchscript") == (MATCH, None)
    assert "a view that `unfold` made" in str(
        programs.outcome(lines, runs, "dynamo")[1]
    )


@pytest.mark.parametrize(
    "planted, kind",
    [
        (lambda x: x.nan_to_num(), WRONG),
        (lambda x: x + 1, WRONG),
        (lambda x: x - 2 * x.relu() + 2 * x.relu(), NON_FINITE),
    ],
)
def test_the_judge_sees_a_planted_fault(monkeypatch, planted, kind):
    monkeypatch.setitem(CAPTURES, torch.clone, [planted])
    inputs = (torch.cat([wave(2), torch.tensor([torch.inf])]),)
    assert Graph(Model(torch.clone), inputs, "dynamo").outcome(inputs)[0] == kind


def test_a_write_through_an_expansion_is_refused():
    _, error = programs.outcome(*programs.program(221), "dynamo")
    assert "a view that `expand` made" in str(error)


def test_an_empty_example_that_torch_cannot_trace_is_named():
    model = Model(lambda x: x.acosh() + (1 if x.shape[1] else 2))
    graph = Graph(model, (wave(1, 0, 3),), "dynamo", dynamic=True)
    assert "an input of shape [1, 0, 3], which has no elements" in str(graph.failure[1])


@each_exporter
def test_a_count_of_zero_repeats_nothing_at_dynamic_sizes(exporter):
    model = Model(lambda x, counts: x.repeat_interleave(counts, 1)).eval()
    inputs = wave(2, 3, 4), torch.tensor([0, 1, 2])
    assert Graph(model, inputs, exporter, dynamic=True).outcome(inputs) == (MATCH, None)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("opset, dynamic", [(9, False), (11, True), (13, False)])
def test_large_integers_keep_their_digits_at_an_old_opset(opset, dynamic):
    def run(x):
        padded = torch.nn.functional.pad(x, (1, 1))
        return x.clamp(0, 2**26), x.relu(), torch.maximum(x, x - 1), x.min(), padded

    inputs = (torch.arange(5) + 2**25,)
    graph = Graph(Model(run).eval(), inputs, "torchscript", opset, dynamic)
    assert graph.outcome(inputs) == (MATCH, None)
