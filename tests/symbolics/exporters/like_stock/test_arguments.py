"""What a model may take and return."""

import collections
import dataclasses

import pytest
import torch
from torch.utils import _pytree

from tests.support.symbolics.harness import (
    DYNAMO,
    TORCHSCRIPT,
    X,
    Y,
    Z,
    both,
    compare,
    each,
    layers,
    net,
    row,
)
from tests.support.symbolics.helpers import wave

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class State:
    key: torch.Tensor
    value: torch.Tensor


class Record(dict):
    """A mapping whose keys torch does not list."""


torch.export.register_dataclass(State, serialized_type_name=f"{__name__}.State")
_pytree.register_pytree_node(
    Record,
    lambda record: ([record["k"]], None),
    lambda values, _: Record(k=values[0]),
    serialized_type_name=f"{__name__}.Record",
    flatten_with_keys_fn=lambda record: (
        [(_pytree.MappingKey("k"), record["k"])],
        None,
    ),
)


def built_in():
    module = torch.nn.Module().eval()
    module.forward = torch.relu
    return module


gap = net(lambda _, x, y: x - y)
scaled = net(lambda _, x, k=2.0: x * k)
NO_TUPLE = "args must be a tuple."

ROWS = {
    "a bare tensor": row(layers, X),
    "no arguments": row(net(lambda m: m.w.sin(), w=torch.nn.Parameter(X)), ()),
    "a list of arguments": row(gap, [X, Y], stock_wrong=both(NO_TUPLE)),
    "a list that is the argument": row(
        net(lambda _, xs: xs[0] - xs[1]),
        [X, Y],
        wanted=lambda _: X - Y,
        stock_wrong={DYNAMO: NO_TUPLE},
    ),
    "a list that may be either": row(
        net(lambda _, xs: torch.cat(xs)), [X], wanted=lambda _: X, only=TORCHSCRIPT
    ),
    "a list that runs either way": row(
        net(lambda _, x: x * 2),
        [X],
        wanted=lambda _: X * 2,
        only=DYNAMO,
        stock_wrong={DYNAMO: NO_TUPLE},
    ),
    "a list of one tensor": row(
        layers, [X], only=TORCHSCRIPT, stock_wrong={TORCHSCRIPT: NO_TUPLE}
    ),
    "a dict before empty keywords": row(
        net(lambda _, d: d["a"] - d["b"]),
        ({"a": X, "b": Y}, {}),
        wanted=lambda _: X - Y,
    ),
    "a dict that could be keywords": row(
        net(lambda _, d=None, **more: d["a"] * 2),
        ({"a": X},),
        kwargs={},
        only=TORCHSCRIPT,
    ),
    "a dict and keywords": row(
        net(lambda _, d, y: d["a"] - y), ({"a": X},), kwargs={"y": Y}
    ),
    "keywords in another order": row(
        net(lambda _, x, y=None, z=None: x * y - z),
        (X,),
        kwargs={"z": Z, "y": Y},
        feeds={"x": X, "y": Y, "z": Z},
        only=DYNAMO,
    ),
    "keywords go by the signature": row(
        net(lambda _, x, y=None, z=None: x * y - z),
        (X,),
        kwargs={"z": Z, "y": Y},
        input_names=["a", "b", "c"],
        feeds=[X, Y, Z],
        only=TORCHSCRIPT,
    ),
    "a skipped optional": row(
        net(lambda _, x, mask=None, y=None: x - y), (X,), kwargs={"y": Y}
    ),
    "keyword-only": row(
        net(lambda _, x, *, y: x - y),
        (X,),
        kwargs={"y": Y},
        stock_wrong={TORCHSCRIPT: "It passes them by position."},
    ),
    "numbers": row(net(lambda _, x, a, b: x * a + b), (X, 2.5, 3)),
    "a flag, a string and None": row(
        net(lambda _, x, flag, how, none, y: x - y if flag and how == "gap" else x),
        (X, True, "gap", None, Y),
    ),
    "a size": row(net(lambda _, x, size: x.reshape(size)), (X, [3, 2])),
    "a default": row(scaled, (X,), stock_wrong={TORCHSCRIPT: "The graph asks for k."}),
    "a default that is named": row(
        scaled, (X,), input_names=["x", "k"], feeds={"x": X, "k": 2.0}
    ),
    "a default under another name": row(
        scaled, (X,), input_names=["a", "b"], feeds={"a": X, "b": 2.0}, only=TORCHSCRIPT
    ),
    "an unused input": row(
        net(lambda _, x, z, y: x - y),
        (X, Z, Y),
        input_names=["a", "b", "c"],
        feeds={"a": X, "b": Z, "c": Y},
    ),
    "one tensor twice": row(
        gap, (X, X), other=(X, Y), stock_wrong={DYNAMO: "It reads one input for both."}
    ),
    "an input that is written to": row(
        net(lambda _, x: x.add_(1) * 2),
        (X.clone(),),
        feeds=[X],
        wanted=lambda _: X * 2 + 2,
    ),
    "inputs that are not plain": row(
        gap, (wave(3, 2).T.requires_grad_(), wave(1, 3).expand(2, 3))
    ),
    "one output twice": row(
        net(lambda _, x: (x + 1,) * 2), (X,), output_names=["a", "b"]
    ),
    "an input and a weight as outputs": row(
        net(lambda m, x: (x, m.w, None, x + 1), w=torch.nn.Parameter(Y)),
        (X,),
        input_names=["in"],
        output_names=["a", "b", "c"],
    ),
    "a nested result": row(
        net(lambda _, x: {"a": [x + 1, Pair(x * 2, x * 3)], "b": x.max(0)}), (X,)
    ),
    "a named tuple": row(
        net(lambda _, pair: pair.left - pair.right),
        (Pair(X, Y),),
        stock_wrong={TORCHSCRIPT: "The model gets a plain tuple."},
    ),
    "a registered dataclass": row(
        net(lambda _, state: State(state.key - state.value, state.key * 2)),
        (State(X, Y),),
        stock_wrong={TORCHSCRIPT: "It cannot open one."},
    ),
    "a registered mapping": row(
        net(lambda _, record, y: Record(k=record["k"] * y)), (Record(k=X), Y)
    ),
    "a forward without a signature": row(built_in, (X,), only=TORCHSCRIPT),
}


@pytest.mark.long(keep=7)
@each(ROWS)
def test_arguments_are_taken_as_stock_takes_them(call, exporter, tmp_path):
    compare(call, exporter, tmp_path)
