"""A query that may attend to no key gives zeros, however attention is called."""

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention as attend

from tests.support.symbolics.direct import agrees
from tests.support.symbolics.helpers import export, operators, wave


def every_form(x):
    """`x` is batch, heads, length and width."""
    places = torch.arange(x.shape[2])
    allowed = places[:, None] > places
    shared = x[:, :2]
    return [
        (
            attend(x, x, x, mask),
            attend(x, shared, shared, mask, enable_gqa=True, scale=0.3),
            attend(x[0], x[1], x[1, ..., :2], mask),
            attend(x[0, 0], x[0, 1], x[0, 2], mask),
            attend(x[None], x[None], x[None], mask),
        )
        for mask in (allowed, allowed.to(x.dtype).log())
    ], attend(x, shared, shared, is_causal=True, enable_gqa=True)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("opset", [9, 13, 14, 18])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_a_wholly_masked_row_gives_zeros_under_torchscript(opset, dtype, path):
    def model(x):
        return every_form(x)

    options = {"dynamo": False, "opset_version": opset}
    agrees(model, (2, 4, "n", 4), path, dtype, sizes=(7, 1), **options)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("opset", [18, 23])
def test_a_wholly_masked_row_gives_zeros_under_dynamo(opset, path):
    options = {"dynamo": True, "opset_version": opset}
    agrees(every_form, (2, 4, "n", 4), path, sizes=(7, 1), **options)
    assert ("Attention" in operators(path)) == (opset == 23)


def test_attention_without_a_mask_is_left_as_it_is(path, dynamo):
    export(lambda x: attend(x, x, x), (wave(1, 2, 3, 4),), path, dynamo=dynamo)
    assert "Where" not in operators(path)


@pytest.mark.parametrize("opset", [11, 14])
def test_a_layer_with_a_padding_mask_stays_dynamic_at_a_low_opset(opset, path):
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.attention = torch.nn.MultiheadAttention(4, 2)

        def forward(self, x):
            padding = torch.arange(x.shape[0]) >= torch.tensor([[0], [2]])
            return self.attention(x, x, x, padding, need_weights=False)[0]

    options = {"dynamo": False, "opset_version": opset}
    agrees(Net().eval(), ("n", 2, 4), path, sizes=(7, 1), **options)
