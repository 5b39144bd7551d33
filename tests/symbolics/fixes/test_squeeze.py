import pytest
import torch
from torch.export import Dim

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from onnx_symbolics._compat import jit
from tests.support.symbolics.helpers import Model, dynamic, export, operators, wave


def forms(x, scalar):
    return (
        *(x.squeeze(), x.squeeze(0), x.squeeze(1), x.squeeze(-1), x.squeeze(-2)),
        *(x.squeeze((0, 1)), torch.squeeze(x, (-1, 0, 2)), x.clone().squeeze_(1)),
        *(scalar.squeeze(), scalar.squeeze(0), scalar.squeeze(-1), x[:, :0].squeeze(1)),
    )


def test_static_axes_get_no_branch(onnx_cell):
    path = onnx_cell.check(forms, (wave(1, 3, 1, 2), torch.tensor(2.0)))
    assert "If" not in operators(path)


def test_the_fix_applies_in_scripted_code(onnx_cell):
    @jit.script
    def model(x):
        return x.squeeze(1), x.squeeze([0, 1]), x.squeeze(-2), x.squeeze()

    onnx_cell.check(model, (wave(1, 3, 1, 2),))


def test_a_static_axis_beside_a_dynamic_one_gets_no_branch(onnx_cell):
    path = onnx_cell.check(
        lambda x: x.squeeze(1).squeeze(-1).sum(0), (wave(2, 1, 3),), **dynamic(0)
    )
    assert "If" not in operators(path)


@pytest.mark.onnx_min_opset(11)
@pytest.mark.parametrize("size", [1, 3])
def test_a_dynamic_axis_is_decided_at_run_time(onnx_cell, size):
    path = onnx_cell.check(lambda x: x.squeeze(-1) + 1, (wave(2, size),), **dynamic(1))
    assert "If" in operators(path)
    run = onnx_symbolics.load(path)
    assert [run(wave(2, n)).shape for n in (1, 4, 0)] == [(2,), (2, 4), (2, 0)]


def test_squeeze_with_no_dim_drops_a_dynamic_axis_of_size_1(onnx_cell):
    path = onnx_cell.check(lambda x: x.squeeze(), (wave(3, 1),), **dynamic(0))
    assert onnx_symbolics.load(path)(wave(1, 1)).shape == ()


@pytest.mark.onnx_min_opset(11)
def test_a_size_that_depends_on_the_data_is_decided_at_run_time(onnx_cell):
    onnx_cell.check(
        lambda x: x[x > 0].squeeze(0),
        (torch.tensor([1.0, 2, -3]),),
        more_inputs=[(torch.tensor([1.0, -2, -3]),), (-torch.ones(3),)],
    )


def test_the_last_column_stays_right(onnx_cell):
    onnx_cell.check(lambda x: (x[:, -1], x[-2]), (wave(3, 4),), **dynamic(0, 1))


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("opset", [9, 10])
def test_below_opset_11_it_warns_and_verification_raises(path, opset, size):
    options = {"dynamo": False, "opset_version": opset, **dynamic(1)}
    with pytest.warns(ExportWarning, match="axis 1 .* Use opset 11"):
        with pytest.raises(ExportMismatch, match="axis 1"):
            export(lambda x: x.squeeze(1), (wave(2, size),), path, **options)
        export(lambda x: x.squeeze(1), (wave(2, size),), path, verify=False, **options)
    assert (
        onnx_symbolics.load(path)(wave(2, size)).shape == wave(2, size).squeeze(1).shape
    )


def rank_matters(x):
    return x.squeeze(1).sum(-1)


@pytest.mark.parametrize(
    "dim", [Dim("n"), Dim("n", min=1, max=9), Dim.AUTO, "n"], ids=str
)
def test_where_dynamo_fixed_the_rank_it_warns_and_verification_raises(path, dim):
    with (
        pytest.warns(ExportWarning, match=r"axis 1 .* Dim\(min=2\)"),
        pytest.raises(ExportMismatch, match="axis 1 of args.0. at 1"),
    ):
        export(rank_matters, (wave(2, 3),), path, dynamic_shapes=(({1: dim},),))


def test_a_least_size_of_2_removes_the_squeeze(path):
    shapes = (({1: Dim("n", min=2)},),)
    export(rank_matters, (wave(2, 3),), path, dynamic_shapes=shapes)
    assert operators(path) == ["ReduceSum"]
    program = torch.export.export(
        Model(rank_matters), (wave(2, 3),), dynamic_shapes=shapes
    )
    export(program, (), path)
    assert operators(path) == ["ReduceSum"]


def test_a_complex_tensor_is_squeezed_on_its_own_axes(path):
    export(lambda x: torch.view_as_complex(x).squeeze((-1, 0)), (wave(3, 1, 2),), path)
    assert onnx_symbolics.load(path)(wave(3, 1, 2)).shape == (3,)
