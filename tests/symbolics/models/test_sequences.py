"""Recurrent layers and transformers, at other lengths and batches."""

import functools

import pytest
import torch
from torch import nn
from torch.nn.utils import rnn

from tests.support.symbolics.helpers import operators, wave
from tests.support.symbolics.running import Using, holds

T = torch.tensor
BOTH = {0: "batch", 1: "length"}
LAYERS = {
    "lstm": functools.partial(nn.LSTM, num_layers=2, bidirectional=True),
    "projected": functools.partial(nn.LSTM, proj_size=2, bidirectional=True),
    "gru": functools.partial(nn.GRU, bias=False, num_layers=2, dropout=0.5),
    "relu": functools.partial(nn.RNN, nonlinearity="relu", bidirectional=True),
}


@pytest.fixture(autouse=True)
def same_weights():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.long(keep=1)
def test_packed_sequences_in_any_order(name, path, dynamo):
    def run(layer, x, lengths):
        packed = rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=False)
        result, state = layer(packed)
        return rnn.pad_packed_sequence(result, True, -1.0), state, result.data.sum(0)

    others = [(wave(3, 9, 4), T([2, 6, 4])), (wave(1, 1, 4), T([1]))]
    model, example = Using(run, LAYERS[name](4, 3)), (wave(2, 5, 4), T([3, 5]))
    holds(model, example, others, path, [BOTH, {0: "batch"}], dynamo=dynamo)


@pytest.mark.long(keep=1)
def test_sorted_sequences_with_a_state_and_a_total_length(path, dynamo):
    def run(layer, x, lengths, state):
        packed = rnn.pack_padded_sequence(x, lengths)
        packed = packed._replace(data=packed.data.tanh())
        result, state = layer(packed, state)
        return rnn.pad_packed_sequence(result, total_length=x.size(0))[0], state

    example = wave(5, 2, 4), T([4, 2]), wave(1, 2, 3)
    others = [(wave(8, 3, 4), T([6, 6, 1]), wave(1, 3, 3))]
    axes = [{0: "length", 1: "batch"}, {0: "batch"}, {1: "batch"}]
    holds(Using(run, nn.GRU(4, 3)), example, others, path, axes, dynamo=dynamo)
    assert "GRU" in operators(path) and "Loop" not in operators(path)


@pytest.mark.long(keep=1)
def test_a_list_of_sequences(path, dynamo):
    def run(layer, a, b):
        return layer(rnn.pack_sequence([a, b], enforce_sorted=False))[1]

    example, others = (wave(3, 4), wave(5, 4)), [(wave(7, 4), wave(2, 4))]
    axes = [{0: "first"}, {0: "second"}]
    holds(Using(run, nn.RNN(4, 3)), example, others, path, axes, dynamo=dynamo)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("name", ["projected", "relu"])
def test_layers_that_stock_unrolls_or_refuses(name, path, dynamo):
    model = Using(lambda f, x: (f(x), f(x[0])), LAYERS[name](4, 3, batch_first=True))
    holds(model, (wave(2, 5, 4),), [(wave(3, 8, 4),)], path, [BOTH], dynamo=dynamo)


def test_a_recurrent_layer_of_doubles_keeps_its_digits(path, dynamo):
    model, x = nn.GRU(4, 3).double().eval(), wave(5, 2, 4).double()
    holds(model, (x,), [], path, tolerance=1e-12, dynamo=dynamo)


@pytest.mark.long(keep=1)
def test_a_transformer_with_its_masks(path, dynamo):
    def run(transformer, source, target, padding):
        causal = nn.Transformer.generate_square_subsequent_mask(target.size(1))
        masks = {"src_key_padding_mask": padding, "memory_key_padding_mask": padding}
        return transformer(source, target, tgt_mask=causal, **masks)

    def inputs(batch, source, target):
        padding = torch.arange(source) > torch.arange(batch)[:, None] + 1
        return wave(batch, source, 8), wave(batch, target, 8), padding

    model = Using(run, nn.Transformer(8, 2, 1, 1, 16, batch_first=True))
    axes = [BOTH, {0: "batch", 1: "target"}, BOTH]
    others = [inputs(3, 7, 6), inputs(1, 2, 1)]
    holds(model, inputs(2, 5, 4), others, path, axes, dynamo=dynamo)


@pytest.mark.long(keep=1)
def test_attention_with_every_option(path, dynamo):
    options = {"add_bias_kv": True, "add_zero_attn": True, "kdim": 3, "vdim": 3}
    model = Using(
        lambda attention, q, k, mask: attention(q, k, k, attn_mask=mask),
        nn.MultiheadAttention(4, 2, **options),
    )
    example = wave(5, 2, 4), wave(6, 2, 3), wave(5, 6)
    others = [(wave(2, 3, 4), wave(9, 3, 3), wave(2, 9))]
    axes = [{0: "q", 1: "batch"}, {0: "k", 1: "batch"}, {0: "q", 1: "k"}]
    holds(model, example, others, path, axes, dynamo=dynamo)
