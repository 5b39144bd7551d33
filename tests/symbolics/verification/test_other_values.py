"""Values that the TorchScript tracer turns into constants."""

import pytest
import torch

from onnx_symbolics import ExportMismatch, ExportWarning
from tests.symbolics.helpers import export, line_of, wave


def by_mean(x):
    return x * 2 if x.mean() > 0 else x - 1


def by_item(x):
    return x * 2 if x.min().item() > 0 else x - 1


def by_loop(x):
    while x.sum() < 0:
        x = x + 1
    return x * 2


def by_equality(x):
    return x * 2 if torch.equal(x, x.abs()) else x


def by_count(x):
    return x * 2 if len(x[x < 0]) == 0 else x


def by_conversion(x):
    return x + int(x.max())


def by_numpy(x):
    return x * 2 if x.numpy().mean() > 0 else x


def by_a_flag_as_index(x):
    return x[x.sum() > 0, ...]


def by_a_write(x):
    y = torch.zeros(2)
    y[0] = x[0]
    return x * 2 if y.sum() > 0 else x


@pytest.mark.parametrize(
    "model",
    [
        by_mean,
        by_item,
        by_loop,
        by_equality,
        by_count,
        by_conversion,
        by_numpy,
        by_a_flag_as_index,
        by_a_write,
    ],
)
def test_a_branch_on_a_value_is_named_with_its_line(path, model):
    with pytest.warns(ExportWarning, match="goes from a tensor into Python") as seen:
        export(model, (torch.ones(4),), path, dynamo=False)
    line = line_of(model, "while" if model is by_loop else "return")
    assert line in str(seen.pop(ExportWarning).message)


@pytest.mark.parametrize(
    "model",
    [
        by_mean,
        lambda x: x + torch.from_numpy(x.numpy() * 2),
        lambda x: sum(x[index] for index in (x > 0).nonzero()),
    ],
)
def test_values_in_the_examples_own_range_make_it_an_error(path, model):
    with pytest.raises(ExportMismatch, match="(?s)other values.*kept the example's"):
        export(model, (wave(5),), path, dynamo=False)


def test_a_branch_on_a_mask_is_tried_with_padding(path):
    def model(x, mask):
        return x + mask if mask.all() else x * mask

    with pytest.raises(ExportMismatch, match="with padding"):
        export(model, (wave(2, 4), torch.ones(2, 4).bool()), path, dynamo=False)


def test_what_does_not_depend_on_the_inputs_values_is_silent(path):
    scale = torch.tensor(2.0)

    def model(x, twice):
        assert x.isfinite().all()
        if x.isnan().any():
            raise ValueError("NaN")
        if twice and scale > 1 and x.shape[0] > 1 and x.new_ones(1).to(x).sum():
            x = x * float(scale)
        return x * x.max().item()

    export(model, (wave(4), True), path, dynamo=False)
