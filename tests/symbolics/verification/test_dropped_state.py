"""What a model writes is put back, and named if the graph would need it."""

import collections
import dataclasses
import functools
import itertools

import numpy
import pytest
import torch
from torch import nn

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from onnx_symbolics._compat import jit
from tests.support.symbolics.helpers import dynamic, export, wave


@dataclasses.dataclass(slots=True)
class Slotted:
    count: int = 0


class Cache:
    def __init__(self):
        self.layers = [{"keys": torch.zeros(1)}]
        self.owner = self


class Stateful(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step = step
        self.register_buffer("total", torch.zeros(1))
        self.average = nn.Parameter(torch.zeros(1), requires_grad=False)
        self.history, self.by_name, self.cache = [], {}, Cache()
        self.window, self.slotted = collections.deque([0], 2), Slotted()
        self.counts, self.previous, self.table = numpy.zeros(1), 0, None
        self.eval()

    def forward(self, x):
        return x * 2 + self.step(self, x.sum(0, keepdim=True))

    def state(self):
        held = {k: v for k, v in vars(self).items() if k != "cache" and k[0] != "_"}
        return repr((held, self.state_dict(), self.cache.layers))


def in_a_list(m, x):
    m.history.append(x)
    return torch.cat(m.history).sum()


def in_a_dict(m, x):
    m.by_name["x"] = m.by_name.get("x", 0) + x
    return m.by_name["x"]


def in_an_object(m, x):
    m.cache.layers[0]["keys"] = torch.cat([m.cache.layers[0]["keys"], x])
    return m.cache.layers[0]["keys"].sum()


def in_a_deque(m, x):
    m.window.append(x)
    return m.window[0] + x


def in_a_slot(m, x):
    m.slotted.count += 1
    return x * m.slotted.count


def in_an_array(m, x):
    m.counts += 1
    return x * float(m.counts[0])


def in_an_attribute(m, x):
    m.previous, change = x, x - m.previous
    return change


def in_a_counter_that_is_not_read(m, x):
    m.previous += 1
    return x


@pytest.mark.long(keep=5)
@pytest.mark.parametrize(
    "step, name",
    [
        (lambda m, x: m.total.add_(x) * 1, "total"),
        (lambda m, x: m.average.add_(x) * 1, "average"),
        (in_a_list, "history"),
        (in_a_dict, r"by_name\['x'\]"),
        (in_an_object, r"cache.layers\['keys'\]"),
        (in_a_deque, "window"),
        (in_a_slot, "slotted.count"),
        (in_an_array, "counts"),
        (in_an_attribute, "previous"),
        (in_a_counter_that_is_not_read, "previous"),
    ],
)
def test_state_is_put_back_and_named(path, dynamo, step, name):
    model = Stateful(step)
    before = model.state()
    with pytest.warns(ExportWarning, match=f"the model writes to {name}, and"):
        export(model, (wave(3),), path, dynamo=dynamo, **dynamic(0))
    assert model.state() == before
    torch.testing.assert_close(onnx_symbolics.load(path)(wave(5)), model(wave(5)))


def test_a_table_that_is_built_once_is_no_state(path, dynamo):
    def step(m, x):
        if m.table is None:
            m.table = torch.arange(4.0)
        m.previous = x
        return x * m.table[2]

    model = Stateful(step)
    export(model, (wave(3),), path, dynamo=dynamo)
    assert model.table is None


def test_a_cache_among_the_arguments_must_be_returned(path, dynamo):
    def forgets(x, cache):
        cache[:2] = x
        return cache.sum()

    args = wave(2), torch.zeros(5)
    with pytest.warns(ExportWarning, match=r"writes to the argument args\[1\]"):
        export(forgets, args, path, dynamo=dynamo)
    export(lambda x, cache: (forgets(x, cache), cache), args, path, dynamo=dynamo)
    assert not args[1].any()


def test_a_list_of_the_class_is_put_back(path, dynamo):
    class Shared(Stateful):
        everyones = []

    def step(m, x):
        m.everyones.append(x)
        return torch.cat(m.everyones).sum()

    with pytest.warns(ExportWarning, match="writes to everyones"):
        export(Shared(step), (wave(3),), path, dynamo=dynamo)
    assert Shared.everyones == []


def test_state_outside_the_model_is_not_taken_for_noise(path):
    counter = itertools.count(1)
    with pytest.raises(ExportMismatch, match="another result on each call"):
        export(lambda x: x * next(counter), (wave(3),), path)


def test_a_fake_tensor_in_a_cache_is_a_warning(path):
    table = functools.cache(torch.arange)
    with pytest.warns(ExportWarning, match="left a fake tensor"):
        export(lambda x: x + table(3), (wave(3),), path)


class ScriptedCounter(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls


def test_scripted_state_is_put_back(path):
    export(lambda x: x * 1, (wave(3),), path)
    model = jit.script(ScriptedCounter())
    with pytest.warns(ExportWarning, match="writes to calls"):
        onnx_symbolics.verify(model, (wave(3),), path)
    assert model.calls == 0
