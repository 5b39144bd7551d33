"""From opset 23, attention holds its grouped heads and its cache."""

import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import onnx_symbolics
from tests.support.symbolics.helpers import export, operators, wave

CACHED = {0: "batch", 2: "past"}
SHAPES = {0: "batch", 1: "new"}, CACHED, CACHED


def in_a_row(x):
    batch, heads, length, width = x.shape
    spread = x[:, :, None].expand(batch, heads, 2, length, width)
    return spread.reshape(batch, 2 * heads, length, width)


class Layer(nn.Module):
    def __init__(self, repeat=in_a_row, **options):
        super().__init__()
        torch.manual_seed(0)
        self.repeat, self.options = repeat, options
        self.scale = nn.Parameter(wave(32))
        self.q, self.k, self.v = (nn.Linear(32, n, bias=False) for n in (32, 16, 16))
        self.eval()

    def forward(self, x, keys, values):
        batch, new, _ = x.shape
        x = self.scale * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))
        q, k, v = (
            f(x).view(batch, new, -1, 8).transpose(1, 2)
            for f in (self.q, self.k, self.v)
        )
        # One row of positions for the whole batch.
        places = torch.arange(new)[None] + keys.shape[2]
        angles = places[..., None] * 0.1 ** torch.arange(4.0)
        angles = torch.cat([angles, angles], -1)
        cos, sin = angles.cos()[:, None], angles.sin()[:, None]
        q, k = (
            t * cos + torch.cat([-t[..., 4:], t[..., :4]], -1) * sin for t in (q, k)
        )
        keys, values = torch.cat([keys, k], 2), torch.cat([values, v], -2)
        # It bars every key from the very first token.
        mask = torch.arange(keys.shape[2]) < places[..., None]
        options = self.options or {"attn_mask": mask[:, None]}
        y = F.scaled_dot_product_attention(
            q, self.repeat(keys), self.repeat(values), **options
        )
        return y.transpose(1, 2).reshape(batch, new, 32), keys, values


def inputs(batch, new, past):
    return wave(batch, new, 32), wave(batch, 2, past, 8), -wave(batch, 2, past, 8)


def nodes(path):
    return onnx.load(path).graph.node


def attention_of(model, path, opset=23):
    export(model, inputs(2, 3, 5), path, dynamic_shapes=SHAPES, opset_version=opset)
    for given in (inputs(1, 1, 9), inputs(3, 4, 0)):
        torch.testing.assert_close(
            onnx_symbolics.load(path)(*given), model(*given), atol=1e-4, rtol=1e-4
        )
    (node,) = (n for n in nodes(path) if n.op_type == "Attention")
    return node, {a.name: a.i for a in node.attribute}


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("opset", [23, 24])
def test_the_operators_hold_heads_and_cache(opset, path):
    node, attributes = attention_of(Layer(), path, opset)
    assert node.input[4:] == ["keys", "values"] and len(node.output) == 3
    assert (attributes["q_num_heads"], attributes["kv_num_heads"]) == (4, 2)
    found = operators(path)
    assert [
        found.count(op) for op in ("RMSNormalization", "RotaryEmbedding", "Cos")
    ] == [1, 2, 1]
    assert node.input[2] in [n.output[0] for n in nodes(path) if n.op_type == "MatMul"]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "model, has_cache",
    [
        (Layer(lambda x: x.repeat_interleave(2, 1)), True),
        (Layer(lambda x: x, enable_gqa=True), True),
        (Layer(lambda x: x.repeat(1, 2, 1, 1)), False),
        (Layer(lambda x: x[:, None].expand(-1, 2, -1, -1, -1).flatten(1, 2)), False),
        (Layer(is_causal=True), False),
    ],
    ids=["interleaved", "by_torch", "in_turns", "by_another_axis", "causal"],
)
def test_only_what_means_the_same_moves_in(model, has_cache, path):
    node, _ = attention_of(model, path)
    assert ("keys" in node.input) == has_cache


def test_older_opsets_keep_stocks_form(path):
    export(Layer(), inputs(2, 3, 5), path, opset_version=22)
    assert {"Attention", "RMSNormalization", "RotaryEmbedding"}.isdisjoint(
        operators(path)
    )


ANGLES = torch.arange(40.0)[:, None] * 0.1 ** torch.arange(4.0)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "table, is_rotary",
    [
        (torch.cat([ANGLES, ANGLES], -1), True),
        (torch.cat([ANGLES, ANGLES], -1)[None, None], True),
        (torch.cat([ANGLES, ANGLES + 1], -1), False),
        (torch.cat([ANGLES, ANGLES], -1) * wave(3, 1, 1), False),
    ],
    ids=["table", "with_axes", "unlike_halves", "one_for_each_head"],
)
def test_a_stored_table_serves_only_if_it_fits_the_operator(table, is_rotary, path):
    cos, sin = table.cos(), table.sin()

    def model(x):
        first, second = x.chunk(2, -1)
        length = x.shape[2]
        return (
            sin[..., :length, :] * torch.cat([-second, first], -1)
            + x * cos[..., :length, :]
        )

    shapes = (({0: "batch", 2: torch.export.Dim("length", max=39)},),)
    export(model, (wave(2, 3, 5, 8),), path, dynamic_shapes=shapes, opset_version=23)
    assert ("RotaryEmbedding" in operators(path)) == is_rotary
