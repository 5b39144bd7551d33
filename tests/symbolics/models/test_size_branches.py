"""With `size-branches`, the graph decides by a size wherever the model does."""

import collections
import functools
import math

import onnx
import pytest
import torch
import torch.nn.functional as F

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from tests.support.symbolics.helpers import (
    Model,
    dynamic,
    export,
    line_of,
    operators,
    wave,
)

OPTIONS = {"opt_in": ["size-branches"], **dynamic(0)}
Pair = collections.namedtuple("Pair", "values count")


def padded_to_a_multiple(x):
    length = x.shape[0]
    if length % 4 != 0:
        padding = (0, 0, 0, 4 - length % 4)
        x = F.pad(x, padding)
    if length % 3:
        padding = (0, 0)
        x = F.pad(x, padding) + 1
    return x.reshape(-1, 4, 3).sum(1)


def cut_or_filled(x):
    if len(x) > 8:
        x = x[:8]
    elif len(x) < 5:
        x = F.pad(x, (0, 0, 0, 5 - len(x)), value=1)
    return x * torch.arange(x.shape[0])[:, None]


def with_a_flag(x):
    rows = x.shape[0]
    even = int(math.ceil(rows / 2) * 2)
    notes = {"resized": False}
    resized = False
    if even != rows or x.shape[1] > 7:
        x = F.interpolate(x[None, None], size=(even, 3), mode="bilinear")[0, 0]
        resized = True
    notes["resized"] = resized
    return _back(x.reshape(-1, 2, 3).flip(1).flatten(0, 1), notes, rows)


def _back(x, notes, rows):
    if notes["resized"]:
        return x[:rows]
    return x


def same_padding(x):
    rows = int(x.shape[0])
    if rows % 2 == 0:  # noqa: SIM108
        total = max(3 - 2, 0)
    else:
        total = max(3 - rows % 2, 0)
    before: int = total // 2
    return F.avg_pool1d(F.pad(x.T, (before, total - before)), 3, 2)


def early_returns(x):
    if x.shape[0] == 1:
        return x - 1
    x = x * 2
    if not x.shape[0] % 2:
        return x[::2]
    return x.flip(0)


def in_a_loop(x):
    total = 0
    for step in (2, 3, 5):
        if x.shape[0] % step == 0:
            total += step
            x = x + total
    return x * total


def in_containers(x):
    if (n := x.shape[0]) > 3 and 3 < n <= 7:
        found = {"pair": Pair(x + 1, n), "shape": x.shape, "name": "a"}
    else:
        found = {"pair": Pair(x[:1], 1), "shape": (2, 2), "name": "a"}
    return found["pair"].values * found["pair"].count + found["shape"][0]


def fails_on_the_other_side(x):
    """At an odd size, the reshape must not run."""
    return x.reshape(-1, 2, 3).sum(1) if x.shape[0] % 2 == 0 else x


def numbers(x):
    n = x.shape[0]
    scale = 1.0 if n < 5 else 5 / float(n)
    return x * scale + min(n, 7) + max([2, n, 4]) + int(n > 6) + (n % 3 or 9)


def with_a_plain_flag(x):
    never, causal = x.shape[0] > 1 and x is None, x.shape[0] > 1 and x is not None
    x = F.scaled_dot_product_attention(*[x[None]] * 3, is_causal=never)
    x = F.scaled_dot_product_attention(x, x, x, is_causal=causal)[0]
    return x.flip(0) if x.shape[0] % 2 else x


def far_away(x):
    return x * 2 if x.shape[0] > 100 else x + 1


def beside_cond(x):
    def halved(y):
        return y / 2 if y.dim() == 2 and not y.requires_grad else y.clone()

    y = torch.cond(x.sum() > 0, halved, lambda y: y + 1, (x,))
    return y.flip(0) if x.shape[0] % 2 else y


def _logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


class Base(torch.nn.Module):
    def forward(self, x):
        return x + 1 if x.shape[0] > 6 else x


class Derived(Base):
    def __init__(self):
        super().__init__()
        self.__layer = torch.nn.Linear(3, 3)

    @staticmethod
    @_logged
    def _odd(x):
        return bool(x.shape[0] % 2)

    @_logged
    def forward(self, x):
        if self._odd(x):
            x = self.__layer(x)
        return super().forward(x)


MODELS = [
    *(padded_to_a_multiple, cut_or_filled, with_a_flag, same_padding, early_returns),
    *(in_a_loop, in_containers, fails_on_the_other_side, numbers, far_away),
    *(with_a_plain_flag, beside_cond),
    lambda x: x / int(x.shape[0]),
    Derived().eval(),
]


def assert_right_at_every_size(model, path):
    graph = onnx_symbolics.load(path)
    for rows in (*range(1, 14), 101):
        x = wave(rows, 3)
        torch.testing.assert_close(graph(x), model(x), rtol=1e-4, atol=1e-4)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("model", MODELS, ids=lambda m: getattr(m, "__name__", "class"))
def test_the_graph_is_right_on_each_side(path, dynamo, model):
    export(model, (wave(6, 3),), path, dynamo=dynamo, **OPTIONS)
    assert_right_at_every_size(model, path)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("rows", [3, 9])
@pytest.mark.parametrize("model", [cut_or_filled, with_a_flag, early_returns])
def test_the_example_may_take_any_side(path, dynamo, model, rows):
    export(model, (wave(rows, 3),), path, dynamo=dynamo, **OPTIONS)
    assert_right_at_every_size(model, path)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("opset", [11, 13])
def test_at_lower_opsets(path, dynamo, opset):
    model = padded_to_a_multiple
    export(model, (wave(6, 3),), path, dynamo=dynamo, opset_version=opset, **OPTIONS)
    assert_right_at_every_size(model, path)


def test_a_remainder_by_one_needs_no_branch(path, dynamo):
    def model(x):
        return x + 1 if int(x.shape[0]) % 1 else x - 1

    export(model, (wave(6, 3),), path, dynamo=dynamo, **OPTIONS)
    assert "If" not in operators(path)
    assert_right_at_every_size(model, path)


def test_only_the_side_that_is_taken_runs(path, dynamo):
    export(Derived().eval(), (wave(6, 3),), path, dynamo=dynamo, **OPTIONS)
    assert "Gemm" in operators(path)
    assert "Gemm" not in [node.op_type for node in onnx.load(path).graph.node]


def test_the_models_code_is_put_back(path, dynamo):
    code, names = cut_or_filled.__code__, set(globals())
    export(cut_or_filled, (wave(6, 3),), path, dynamo=dynamo, **OPTIONS)
    assert (cut_or_filled.__code__, set(globals())) == (code, names)


def writes_in_place(x):
    x = x.clone()
    if x.shape[0] % 2:
        x += 1
    return x


def appends(x):
    parts = [x]
    if x.shape[0] % 2:
        parts += [x]
    return torch.cat(parts)


def changes_the_dtype(x):
    if x.shape[0] % 2:
        x = x.long()
    return x.float()


def cannot_run_on_the_example(x):
    if x.shape[0] % 2:
        x = x + x[6]
    return x


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "model",
    [writes_in_place, appends, changes_the_dtype],
)
def test_sides_that_cannot_be_merged_are_still_an_error(path, dynamo, model):
    with pytest.raises(ExportMismatch, match="at 7") as caught:
        export(model, (wave(6, 3),), path, dynamo=dynamo, **OPTIONS)
    assert f"decides by a size at {line_of(model, 'if ')}" in str(caught.value)
    assert "opt_in" not in str(caught.value)


def test_a_side_may_set_an_element_that_a_view_then_shows(path, dynamo):
    def model(x):
        x = x.clone()
        first = x[0]
        if x.shape[0] % 2:
            x[0] = 1
        return x + first

    export(model, (wave(6, 3),), path, dynamo=dynamo, **OPTIONS)
    for x in (wave(4, 3), wave(9, 3)):
        torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))


def test_a_side_that_fails_on_the_example_is_traced_at_its_own_sizes(path, dynamo):
    export(cannot_run_on_the_example, (wave(6, 3),), path, dynamo=dynamo, **OPTIONS)
    for x in (wave(4, 3), wave(9, 3)):
        expected = cannot_run_on_the_example(x)
        torch.testing.assert_close(onnx_symbolics.load(path)(x), expected)


def test_a_decision_by_a_value_is_not_taken_for_one_by_a_size(path):
    model = Model(lambda x: x * 2 if x[0, 0] * x.shape[0] > 0 else x - 1)
    export(model, (wave(6, 3),), path, dynamo=False, **OPTIONS)
    for x in (wave(6, 3), -wave(6, 3)):
        torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))


@pytest.mark.long(keep=1)
def test_it_applies_by_itself_where_it_is_needed_and_says_so(path, dynamo):
    with pytest.warns(ExportWarning, match=r'does not reach.*opt_in=\["size-branches"'):
        export(same_padding, (wave(6, 3),), path, dynamo=dynamo, **dynamic(0))
    x = wave(9, 3)
    torch.testing.assert_close(onnx_symbolics.load(path)(x), same_padding(x))


def test_it_asks_for_verification(path):
    with pytest.warns(ExportWarning, match="verify=False"):
        export(far_away, (wave(6, 3),), path, dynamo=False, verify=False, **OPTIONS)
