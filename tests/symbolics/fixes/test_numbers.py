"""What len(), item(), tolist() and sizes give behaves as a Python number does."""

import json
import math
import numbers
import operator

import numpy
import pytest
import torch
import torch.nn.functional as F

from tests.support.symbolics.direct import agrees
from tests.support.symbolics.helpers import export, wave

IN_PLACE = [
    getattr(operator, f"i{name}")
    for name in ("add", "sub", "mul", "floordiv", "mod", "pow", "truediv")
]
SOURCES = {
    "len": lambda x: len(x),
    "shape": lambda x: x.shape[0],
    "numel": lambda x: x.numel() + 1,
    "item": lambda x: x.abs().sum().item(),
    "tolist": lambda x: x.abs().sum(0).tolist()[1],
}


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("source", SOURCES)
def test_changing_a_number_in_place_changes_no_other_name(source, path, dynamo):
    def model(x):
        n = SOURCES[source](x)
        changed = [x * change(n, 2) for change in IN_PLACE]
        return changed, x * n

    agrees(model, ("n", 2), path, torch.int64, dynamo=dynamo)


def test_a_tensor_made_of_a_number_can_be_written_to(path):
    def model(x):
        numbers = len(x), x.size(0)
        tensors = [torch.as_tensor(n) for n in numbers]
        for tensor in tensors:
            tensor.add_(1)
        return [x * n for n in (*numbers, *tensors)]

    agrees(model, ("n",), path, dynamo=False)


def test_a_length_has_the_type_of_a_number(path, dynamo):
    def model(x):
        facts = [
            isinstance(len(x), int),
            isinstance(len(x) - 1, numbers.Integral),
            isinstance(len(x) / 2, float),
            not torch.is_tensor(len(x)),
        ]
        return x * len(x) * sum(facts)

    agrees(model, ("n",), path, dynamo=dynamo)
    assert "__getattribute__" not in vars(torch.SymInt)


@pytest.mark.parametrize(
    "use",
    [
        lambda n: {2: 5}.get(n, 1) + (n in {2, 3}),
        lambda n: len(f"{n}{n:03d}" + str([n]) + "%d" % n),  # noqa: UP031
        lambda n: sum(range(n)) + len([0] * n) + (4, 5, 6)[n] + n.bit_length(),
        lambda n: math.log(n) + float(numpy.sqrt(n)) + round(n / 3, 1),
        lambda n: len(json.dumps(n)),
    ],
    ids=["key", "text", "index", "math", "json"],
)
def test_python_can_do_anything_with_a_number(use, path):
    def model(x):
        return x * use(len(x.t())) + use((x.sum() * 0 + 2).long().item())

    agrees(model, ("n", 2), path, dynamo=False)


def test_the_tracer_warns_only_where_a_number_becomes_a_constant(path, recwarn):
    def warns(model):
        recwarn.clear()
        export(model, (torch.tensor(2),), path, dynamo=False, verify=False)
        return any(w.category is torch.jit.TracerWarning for w in recwarn)

    assert not warns(lambda n: wave(2).new_ones(n.item() + 1) * n)
    assert warns(lambda n: n * len(range(n.item())))
    assert warns(lambda n: n * (2 if n.item() > 1 else 3))


def test_a_length_stays_dynamic_in_every_kind_of_argument(path, dynamo):
    def model(x):
        n = len(x)
        return (
            (x[: n // 2], x.view(n, 2, 1), x.expand(n, -1, -1), F.pad(x, (0, n))),
            (torch.ones(n, 2), torch.arange(n), torch.full((n,), n / 2)),
            (x.roll(n // 2, 0), x.clamp(max=n / 8), x * math.ceil(n / 3), n),
        )

    agrees(model, ("n", 2), path, dynamo=dynamo)


def test_a_number_promotes_as_a_number(path, dynamo):
    def model(x):
        n = len(x)
        narrow = x.sum(dtype=torch.int32)
        return x * (n / 2), x - n / 2, narrow * n, x.double() * (n / 4), x * True

    agrees(model, ("n", 2), path, torch.int64, dynamo=dynamo)


def test_a_number_selects_the_overload_of_a_number(path):
    def model(x):
        one = len(x[0]) - 1
        return x.max(one), x.sum(one, one > 0), x * ((len(x) > 1) + (len(x) > 2))

    agrees(model, ("n", 2), path, sizes=(7, 2, 1), dynamo=False)
