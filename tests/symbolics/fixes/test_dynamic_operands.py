"""Operators that torch itself exports only at the example's sizes."""

import pytest
import torch
import torch.nn.functional as F

from onnx_symbolics import ExportWarning, load
from tests.support.symbolics.direct import agrees
from tests.support.symbolics.helpers import dynamic, export, line_of, wave


def taken(x):
    order = x[:, :1].argsort(0)
    return (
        torch.take_along_dim(x, order, 0),
        x.take_along_dim(order[:1] * 0 - 1, dim=-1),
        x.take_along_dim(order),
    )


def gradients(x):
    places = torch.arange(len(x)) ** 2 + 0.5
    return (
        torch.gradient(x, spacing=[2.0, 0.5], edge_order=2),
        torch.gradient(x.long(), dim=-1),
        torch.gradient(x, spacing=[places], dim=0),
        torch.gradient(x, spacing=[places], dim=[0], edge_order=2),
    )


def norms(x):
    return (
        torch.linalg.matrix_norm(x, -1, (2, 0), keepdim=True),
        torch.linalg.matrix_norm(x, ord=torch.inf),
        torch.linalg.norm(x[0], 1),
        torch.linalg.norm(x, 2, dim=(0, 1)),
    )


def pooled(x):
    return (
        F.max_pool1d(x, 3, 2, 1),
        F.max_pool1d(x[0], 2, 1, dilation=2, ceil_mode=True),
        F.adaptive_avg_pool3d(x[None], (None, None, None)),
    )


@pytest.mark.parametrize(
    "model, shape",
    [
        (taken, ("n", 3)),
        (gradients, ("n", 3)),
        (norms, ("n", 2, "n")),
        (pooled, ("n", 2, "n")),
    ],
)
@pytest.mark.long(keep=1)
def test_a_size_stays_dynamic(model, shape, path, dynamo):
    agrees(model, shape, path, sizes=(7, 3), dynamo=dynamo)


def test_an_empty_batch_is_unfolded(path, dynamo):
    def model(x):
        return F.unfold(x, (2, 3), dilation=(2, 1), padding=(1, 2), stride=(1, 2))

    agrees(model, ("n", 2, 5, 6), path, dynamo=dynamo)


def test_the_call_that_fixes_a_dynamic_size_is_named(path):
    class Model(torch.nn.Module):
        def forward(self, x):
            y = x.relu()
            return y.view(3, 2, 2)

    with pytest.raises(torch.onnx.OnnxExporterError) as raised:
        export(Model().eval(), (wave(3, 4),), path, **dynamic(0))
    assert f"view at {line_of(Model, '.view(')}" in str(raised.value)


def test_a_refusal_does_not_print_the_whole_graph(path, capfd):
    with pytest.raises(torch.onnx.OnnxExporterError, match="nextafter"):
        export(lambda x: x.nextafter(-x), (wave(3),), path, dynamo=False)
    assert "graph(" not in "".join(capfd.readouterr())


def test_a_false_assumption_about_a_size_is_left_to_verification(path):
    def model(x, past):
        # One row is left, which torch takes to be as many as x has.
        return x + torch.ones(1, 3)[max(0, 1 - x.shape[0] - past.shape[0]) :]

    shapes = (({0: "length"}, {0: "past"}),)
    with pytest.warns(ExportWarning, match="false in the example"):
        export(model, (wave(4, 3), wave(5, 3)), path, dynamic_shapes=shapes)
    inputs = wave(7, 3), wave(2, 3)
    torch.testing.assert_close(load(path)(*inputs), model(*inputs))


@pytest.mark.parametrize(
    "shape, pad", [((2, "n"), (1, 2)), ((2, "n", 5), (1, 2, 3, 0))]
)
def test_circular_padding_needs_no_batch(shape, pad, path, dynamo):
    agrees(lambda x: F.pad(x, pad, "circular"), shape, path, sizes=(7,), dynamo=dynamo)


def test_every_size_of_a_recurrent_state_may_be_automatic(path):
    gru, inputs = torch.nn.GRU(2, 3, num_layers=2).eval(), (wave(5, 2), wave(2, 3))
    automatic = dict.fromkeys((0, 1), torch.export.Dim.AUTO)
    # The length is the sum of two other sizes, and is tried all the same.
    with pytest.warns(
        ExportWarning, match="other sizes of axis 1 of input, axis 0 of hx"
    ):
        export(gru, inputs, path, dynamic_shapes=(automatic, automatic))
    inputs = wave(8, 2), wave(2, 3)
    torch.testing.assert_close(load(path)(*inputs), gru(*inputs))


@pytest.mark.long(keep=1)
def test_an_example_may_hold_a_single_window(path, dynamo):
    agrees(lambda x: F.unfold(x, 4), (2, 2, 5, "n"), path, sizes=(7,), dynamo=dynamo)


def test_a_histogram_of_nothing_has_edges_from_0_to_1(path, dynamo):
    agrees(lambda x: tuple(x.histogram(4)), ("n", 2), path, dynamo=dynamo)


def test_the_median_of_nothing_is_nan(path, dynamo):
    agrees(lambda x: (x.median(), x.nanmedian()), (2, 0), path, dynamo=dynamo)


@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_weighted_soft_labels_of_any_number_of_classes(reduction, path):
    def model(x):
        labels, weights = x.cos().softmax(1), x[0, :, 0].abs()
        return F.cross_entropy(
            x, labels, weights, reduction=reduction, label_smoothing=0.2
        )

    agrees(model, (2, "n", 3), path, sizes=(7, 2), dynamo=False)
