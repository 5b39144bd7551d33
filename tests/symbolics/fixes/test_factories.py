import pytest
import torch

import onnx_symbolics
from onnx_symbolics import ExportWarning
from onnx_symbolics._compat import jit
from tests.support.symbolics.helpers import dynamic, wave


def filled(x):
    n, integers = x.shape[0], x.long()
    return (
        torch.full(x.shape, 2),
        torch.full(x.shape, 2.5),
        torch.full(x.shape, n),
        torch.full((n, 2), -torch.inf, dtype=torch.float16),
        torch.full_like(integers, 2**40 + 1),
        torch.full_like(x, n),
        integers.new_full(x.shape, 2.7),
        x.double().new_full([n], 0.1),
        torch.zeros(x.shape),
        torch.ones(x.shape, dtype=torch.bool),
        torch.zeros_like(x, dtype=torch.int8),
        torch.ones_like(x > 0),
        integers.new_zeros(x.shape),
        x.half().new_ones(x.shape),
        torch.empty(x.shape),
        torch.empty_like(integers).fill_(n),
    )


def counted(x):
    n = x.shape[0]
    return (
        torch.arange(n),
        torch.arange(n, 0, -2),
        torch.arange(0, n, 0.5),
        torch.arange(n, dtype=torch.uint8),
        torch.arange(1, n, dtype=torch.float32),
        torch.eye(n),
        torch.eye(2, n, dtype=torch.int16),
        torch.linspace(0, 1, n),
        torch.linspace(0, n, 3, dtype=torch.int64),
        torch.linspace(2, 5, 1) + torch.linspace(-1, 1, 6).sum() + x,
    )


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("scripted", [False, True], ids=["traced", "scripted"])
@pytest.mark.parametrize("model", [filled, counted])
def test_factories_follow_the_input(onnx_cell, model, scripted):
    model = jit.script(model) if scripted else model
    onnx_cell.check(model, (wave(3, 2),), **dynamic(0))


def test_full_is_int64_at_any_size(onnx_cell):
    path = onnx_cell.check(
        lambda x: torch.full(x.shape, 2), (wave(3, 2),), **dynamic(0, 1)
    )
    result = onnx_symbolics.load(path)(wave(1, 5))
    assert (result.dtype, result.tolist()) == (torch.int64, [[2] * 5])


def test_a_tensor_made_of_a_size_stays_dynamic(onnx_cell):
    onnx_cell.check(lambda x: torch.as_tensor(x.shape[0]) * x, (wave(3),), **dynamic(0))


@pytest.mark.onnx_xfail(
    "ONNX Runtime has no random kernels yet", opsets="22-highest", exporter="dynamo"
)
def test_random_integers_cover_their_range(onnx_cell):
    def model(x):
        return (
            torch.randint(-2, 3, x.shape),
            torch.randint_like(x, 2),
            torch.rand(x.shape),
        )

    with pytest.warns(ExportWarning, match="random"):
        path = onnx_cell.check(model, (wave(3),), **dynamic(0))
    signed, bits, _ = onnx_symbolics.load(path)(wave(2000))
    assert signed.unique().tolist() == [-2, -1, 0, 1, 2]
    assert bits.unique().tolist() == [0.0, 1.0]


@pytest.mark.onnx_only(exporter="torchscript")
def test_what_follows_a_factory_still_knows_its_static_sizes(onnx_cell):
    def model(x):
        return torch.full(x.shape, 1.0).unfold(1, 2, 2), x.topk(torch.full((), 2))[0]

    onnx_cell.check(model, (wave(3, 4),), **dynamic(0))
