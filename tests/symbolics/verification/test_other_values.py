"""Values that the TorchScript tracer turns into constants."""

import os
import re

import pytest
import torch

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from onnx_symbolics.exporters.size_branches import _functions
from tests.support.symbolics.helpers import Model, export, line_of, operators, wave


@pytest.fixture(autouse=True)
def without_source(monkeypatch):
    """As for a function whose source is not at hand, so that no `if` keeps both sides."""
    monkeypatch.setattr(_functions, "_rewritten", lambda path, lines: {})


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


def by_a_float_parameter(x):
    return torch.nn.functional.pad(x, (1, 1), value=x.clamp(max=0).min().item())


def by_a_tensor_for_a_float(x):
    return torch.nn.functional.pad(x, (1, 1), value=x.clamp(max=0.1).min())


def by_pieces(x):
    return sum(piece.sum() for piece in x[x > 0].split(3))


def by_closeness(x):
    return x * 2 if torch.allclose(x, x.relu()) else x


def by_membership(x):
    return x if -1 in x else x * 2


@pytest.mark.long(keep=2)
@pytest.mark.parametrize(
    "model",
    [
        *(by_mean, by_item, by_loop, by_equality, by_count, by_conversion),
        *(by_a_flag_as_index, by_a_write, by_closeness, by_membership, by_pieces),
        *(by_a_float_parameter, by_a_tensor_for_a_float),
    ],
)
def test_the_graph_fails_where_python_would_get_another_value(path, model):
    line = line_of(model, "while" if model is by_loop else "return").strip()
    place = re.escape(os.path.basename(line))
    with pytest.warns(ExportWarning, match=f"fails at run time unless .*{place}"):
        export(model, (torch.tensor([0.2, 0.9, 0.5, 0.4]),), path, dynamo=False)
    run, usual = onnx_symbolics.load(path), torch.tensor([0.7, 0.3, 0.3, 0.8])
    torch.testing.assert_close(run(usual), model(usual))
    with pytest.raises(Exception, match=f"guard: .*{place}"):
        run(torch.tensor([-1.0, -2, -3, -4]))


def test_a_value_whose_both_sides_agree_gets_no_guard(path):
    def model(x, mask):
        return x if mask.all() else x * mask

    export(model, (wave(2, 2), torch.eye(2).bool()), path, dynamo=False)
    assert operators(path) == ["Cast", "Mul"]


def test_a_decision_that_changes_nothing_in_an_export_gets_no_guard(path):
    def model(x):
        kept = x[x > 0]
        if kept.numel() > 4000 and not torch.jit.is_tracing():
            return kept.sum()
        return kept * 2

    export(model, (wave(9),), path, dynamo=False)
    assert "ConstantOfShape" not in operators(path)


def test_a_number_that_is_wrong_only_far_off_is_refused_if_ordinary_values_change_it(
    path,
):
    with pytest.raises(ExportMismatch, match="kept the example's value"):
        export(
            lambda x: x / 9 if float(x.max()) > 5 else x, (wave(9),), path, dynamo=False
        )


def test_a_number_that_was_never_seen_to_matter_is_named(path):
    with pytest.warns(ExportWarning, match="goes from a tensor into Python"):
        export(
            lambda x: x / 9 if float(x.max()) > 1e9 else x,
            (wave(9),),
            path,
            dynamo=False,
        )


@pytest.mark.parametrize("fill", [0.0, 1.0, 0, 1])
def test_an_example_of_equal_values_is_tried_with_others(path, fill):
    example = (torch.full([2, 3, 2], fill),)
    export(lambda x: x.flip(1).flip(2), example, path, dynamo=False)
    with pytest.raises(ExportMismatch, match="in the place of equal"):
        onnx_symbolics.verify(Model(torch.clone), example, path)


@pytest.mark.parametrize(
    "model",
    [
        by_mean,
        by_numpy,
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
