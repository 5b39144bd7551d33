"""Printing, conjugates and named tensors."""

import pytest
import torch

import onnx_symbolics
from onnx_symbolics._compat import TORCH_HAS_NAMES, jit
from tests.support.symbolics.helpers import dynamic, export, line_of, operators, wave


def silent(x):
    return (x + 1).relu()


def chatty(x):
    print(x, x.shape, x.sum().item(), x.tolist(), x.detach().cpu().numpy())
    y = x + 1
    print(
        f"{y} {y!r} {y.mean():.3f} {y.max().item():8.2e} {y.shape[0]:4d} {y.tolist()}"
    )
    y.tolist()
    return y.relu()


def chatty_script(x):
    values: list[list[float]] = x.tolist()
    y = x + 1
    print(x, f"{y} of {y.size(0)}", y.sum().item(), values)
    return y.relu()


@pytest.mark.long(keep=3)
@pytest.mark.parametrize("how", ["traced", "scripted", "calling a script"])
def test_printing_leaves_the_graph_as_it_is(onnx_cell, how):
    script = jit.script(chatty_script)
    model = {"traced": chatty, "scripted": script}.get(how, lambda x: script(x))
    with_prints = onnx_cell.check(model, (wave(3, 2),), **dynamic(0))
    without = onnx_cell.check(silent, (wave(3, 2),), **dynamic(0))
    assert operators(with_prints) == operators(without) == ["Add", "Relu"]


def test_a_list_that_is_used_is_a_real_one(path):
    def model(x, sizes):
        x.tolist()
        first = sizes.tolist()
        return x * first[0] + torch.tensor(sizes.tolist()).sum()

    more = [(wave(4), torch.tensor([5, 1]))]
    export(model, (wave(3), torch.tensor([2, 3])), path, more_inputs=more, **dynamic(0))
    assert onnx_symbolics.load(path)(torch.ones(1), torch.tensor([7, 1])) == 15


def real_conjugates(x):
    return (
        x.conj().conj_physical().resolve_conj().resolve_neg().clone().conj_physical_()
        + 1
    )


def test_conjugates_of_real_tensors_are_no_ops(onnx_cell):
    for model in (real_conjugates, jit.script(real_conjugates)):
        assert operators(onnx_cell.check(model, (wave(3),))) == ["Add"]


@pytest.mark.long(keep=1)
@pytest.mark.onnx_min_opset(18)
def test_conjugates_of_complex_tensors_keep_their_values(onnx_cell):
    def model(z):
        lazy = z.conj()
        return (
            *(lazy, lazy.imag, lazy.real, lazy.conj().imag, lazy.resolve_conj() * z),
            *(z.conj_physical(), lazy.conj_physical(), lazy.imag.resolve_neg() + 1),
            z.clone().conj_physical_(),
        )

    z = torch.view_as_complex(wave(3, 2))
    path = onnx_cell.check(model, (z,), more_inputs=[(z.conj(),)])
    assert torch.equal(onnx_symbolics.load(path)(z)[0], z.conj())


@pytest.mark.skipif(not TORCH_HAS_NAMES, reason="this torch has no named tensors")
def test_named_tensors_are_refused_with_their_line(path, dynamo):
    def model(x):
        return x.refine_names("N", "C").select("N", 1).rename(None)

    with pytest.raises(
        RuntimeError, match="Named tensors are not supported with the tracer"
    ) as raised:
        export(model, (wave(3, 2),), path, dynamo=dynamo)
    assert line_of(model, "refine_names").strip() in str(raised.value)


def test_the_unnamed_overloads_export(onnx_cell):
    onnx_cell.check(lambda x: x.select(0, 1) + torch.zeros(2), (wave(3, 2),))
