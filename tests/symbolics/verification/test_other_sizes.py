"""Which sizes are tried, and what a branch on a size leads to."""

import math
import operator
import re

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from tests.support.symbolics.helpers import Model, dynamic, export, line_of, wave


def named(**axes):
    return {"input_names": list(axes), "dynamic_axes": axes}


def error_in_one_side(model, args, path, **options):
    """What verification says of a graph that holds only the example's side."""
    export(model, args, path, verify=False, **options)
    with pytest.raises(ExportMismatch) as raised:
        onnx_symbolics.verify(Model(model), args, path)
    return str(raised.value)


def checked(model, args, path, **options):
    export(model, args, path, **options)
    return " | ".join(onnx_symbolics.verify(Model(model), args, path).checked)


def attend(new, past, mask):
    keys = torch.cat([past, new], 1)
    if mask.shape[1] < keys.shape[1]:
        mask = F.pad(mask, (0, keys.shape[1] - mask.shape[1]))
    return keys * mask[:, torch.arange(keys.shape[1])]


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("total", ["t", "p + n", "past length+new length"])
@pytest.mark.parametrize("new, past", [(3, 5), (4, 4), (2, 2)])
def test_a_total_follows_its_parts(path, dynamo, new, past, total):
    args = wave(2, new), wave(2, past), wave(2, new + past)
    axes = named(new={0: "b", 1: "n"}, past={0: "b", 1: "p"}, mask={0: "b", 1: total})
    found = checked(attend, args, path, dynamo=dynamo, **axes)
    assert f"args[0] at {new + 1}, axis 1 of args[2] at {new + past + 1}" in found
    assert f"args[1] at {2 * past}, axis 1 of args[2] at {new + 2 * past}" in found


def test_a_total_may_have_a_static_part(path, dynamo):
    args = wave(2, 1), wave(2, 5), wave(2, 6)
    axes = named(new={}, past={1: "p"}, mask={1: "t"})
    found = checked(attend, args, path, dynamo=dynamo, **axes)
    assert "args[1] at 10, axis 1 of args[2] at 11" in found


def test_a_total_may_come_first_and_a_part_may_be_empty(path):
    def model(mask, new, past):
        return attend(new, past, mask)

    axes = named(mask={1: "t"}, new={1: "n"}, past={1: "p"})
    found = checked(model, (wave(2, 8), wave(2, 3), wave(2, 5)), path, **axes)
    assert "args[0] at 9, axis 1 of args[1] at 4" in found
    axes = named(new={1: "n"}, past={1: "p"}, mask={1: "t"})
    args = wave(2, 3), wave(2, 0), wave(2, 3)
    found = checked(attend, args, path, dynamo=False, **axes)
    assert "args[1] at 2, axis 1 of args[2] at 5" in found


def test_a_multiple_follows_its_factor(path):
    axes = named(x={0: "h", 1: "w"}, mask={0: "area"})
    args = wave(3, 4), wave(12)
    found = checked(
        lambda x, mask: x.flatten() * mask, args, path, dynamo=False, **axes
    )
    assert "axis 1 of args[0] at 5, axis 0 of args[1] at 15" in found


def test_a_relation_that_the_model_tests_hides_no_fault(path):
    def model(new, mask):
        return attend(new, torch.ones(2, 4), mask) / new.shape[1]

    def frozen(new, mask):
        return attend(new, torch.ones(2, 4), mask) / 3

    args = wave(2, 3), wave(2, 7)
    options = {"dynamo": False, "verify": False, **named(new={1: "n"}, mask={1: "t"})}
    export(frozen, args, path, **options)
    with pytest.raises(
        ExportMismatch, match=r"On axis 1 of args\[0\] at \d+, .*differs"
    ):
        onnx_symbolics.verify(Model(model), args, path)


def test_a_causal_mask_stays_causal(path, dynamo):
    def model(x, mask):
        if torch.onnx.is_in_onnx_export():
            mask = torch.ones_like(mask).tril()
        return mask @ x

    args = wave(3, 2), torch.ones(3, 3).tril()
    options = named(x={0: "n"}, mask={0: "n", 1: "n"})
    export(model, args, path, dynamo=dynamo, opset_version=18, **options)
    assert onnx_symbolics.verify(Model(lambda x, mask: mask @ x), args, path).checked


def test_a_cache_is_tried_empty(path):
    def model(new, past, mask):
        keys = torch.cat([past, new], 2) if past.shape[2] else new * 2
        return keys * mask[:, None, :, None]

    axes = named(new={2: "n"}, past={2: "p"}, mask={1: "t"})
    args = wave(1, 1, 3, 2), wave(1, 1, 5, 2), wave(1, 8)
    said = error_in_one_side(model, args, path, dynamo=False, **axes)
    assert "axis 2 of args[1] at 0" in said


def test_axes_that_are_equal_by_chance_are_tried_apart(path):
    def model(x):
        return x.sum(1) / x.shape[1]

    axes = dynamic(0, 1)
    export(lambda x: x.sum(1) / x.shape[0], (wave(3, 3),), path, dynamo=False, **axes)
    with pytest.raises(ExportMismatch, match=r"On axis 0 of args\[0\] at 4,"):
        onnx_symbolics.verify(Model(model), wave(3, 3), path)


def test_the_example_may_be_the_largest_that_eager_takes(path, dynamo):
    table = wave(6)
    found = checked(
        lambda x: x + table[: x.shape[0]], (wave(6),), path, dynamo=dynamo, **dynamic(0)
    )
    assert found.count("axis 0") == 3 and "at 1" in found


def test_what_is_sorted_stays_sorted(path, dynamo):
    def model(edges, x):
        return torch.searchsorted(edges, x)

    args = wave(7).sort().values, wave(30)
    export(model, args, path, dynamo=dynamo, opset_version=18, **dynamic(0))


def by_comparison(x):
    return x * 2 if x.shape[1] > 100 else x + 1


def by_length(x):
    return x + 1 if len(x[0]) + 28 <= 128 else x * 2


def by_area(x):
    return x * 2 if x.numel() > 200 else x + 1


def by_a_later_size(x):
    y = F.avg_pool1d(x, 3)
    return y * 2 if y.size(-1) // 2 >= 17 else y + 1


def by_one_size(x):
    return x * 2 if x.shape == (2, 101) else x + 1


def by_pieces(x):
    return sum(piece.amax(1) for piece in x.split(100, 1))


def by_a_loop(x):
    return sum(x[:, start : start + 100].amax(1) for start in range(0, x.shape[1], 100))


def by_rounding(x):
    return x * math.ceil(x.shape[1] / 100)


BRANCHES = [by_comparison, by_length, by_area, by_a_later_size, by_one_size]


@pytest.mark.parametrize("model", [*BRANCHES, by_pieces, by_a_loop, by_rounding])
def test_a_far_branch_is_tried_and_named(path, model):
    said = error_in_one_side(model, (wave(2, 8),), path, dynamo=False, **dynamic(1))
    assert (
        re.search(r"axis 1 of args.0. at 1\d\d", said)
        and line_of(model, "return") in said
    )


def test_a_graph_that_only_fails_beyond_a_far_branch_is_named(path):
    def model(x):
        return x + (wave(100) if x.shape[0] <= 100 else wave(x.shape[0]))[: x.shape[0]]

    export(model, (wave(8),), path, verify=False, dynamo=False, **dynamic(0))
    with pytest.warns(ExportWarning, match="wrong on axis 0 of args.0. at 101"):
        onnx_symbolics.verify(Model(model), (wave(8),), path)


@pytest.mark.parametrize(
    "model, size",
    [
        (lambda x: x * 2 if x.shape[0] > 40 else x, 41),
        (lambda x: x * 2 if x.shape[0] % 7 else x, 14),
        (lambda x: x * 2 if x.shape[0] == 3 else x, 3),
        (lambda x: x * max(x.shape[0], 100), 101),
        (lambda x: x * 2 if int(x.shape[0]) > 5000 else x, 5001),
        (lambda x: x * 2 if float(x.shape[0]) / 2 > 3000 else x, 6001),
        (lambda x: x * 2 if math.log2(x.shape[0]) > 12 else x, 4097),
        (lambda x: x[:: max(1, int(x.shape[0] / 200))], 400),
    ],
)
def test_each_way_to_decide_is_followed_to_its_turn(path, model, size):
    said = error_in_one_side(model, (wave(9),), path, dynamo=False, **dynamic(0))
    assert re.search(rf"(?s)at ({size}|7)\b.*decides by a size", said)


def test_a_declared_range_decides_whether_a_branch_counts(path):
    def within(greatest):
        return {"dynamic_shapes": (({1: Dim("n", max=greatest)},),)}

    export(by_comparison, (wave(2, 8),), path, **within(100))
    assert "at 101" in error_in_one_side(
        by_comparison, (wave(2, 8),), path, **within(512)
    )


def test_a_branch_too_far_to_try_is_named(path):
    def model(x):
        return x @ x.T * 2 if x.shape[0] > 5000 else x @ x.T

    export(model, (wave(8, 2),), path, dynamo=False, verify=False, **dynamic(0))
    with pytest.warns(ExportWarning, match="turns near axis 0") as seen:
        onnx_symbolics.verify(Model(model), (wave(8, 2),), path)
    assert line_of(model, "return") in str(seen.pop(ExportWarning).message)


def test_a_size_that_cannot_be_followed_further_is_named(path):
    def model(x):
        return x * 2 if operator.index(x.shape[0]) > 5000 else x + 1

    with pytest.warns(ExportWarning, match="becomes a plain number"):
        export(model, (wave(8),), path, dynamo=False, **dynamic(0))


def test_a_model_whose_sizes_cannot_be_followed_says_so(path):
    def model(x):
        return x * {int: 2, torch.Tensor: 2}[type(x.shape[0])]

    with pytest.warns(ExportWarning, match="branches on sizes"):
        export(model, (wave(3),), path, dynamo=False, **dynamic(0))
    assert type(range(1)) is range


def test_a_branch_that_does_no_harm_is_silent(path, dynamo):
    def model(x):
        assert x.shape[1] <= 100_000
        if x.shape[1] > 50_000:
            raise ValueError("Too long")
        if x.shape[0] > 90:
            x = x * 2
        if x.shape[1] > 90:
            x = x.contiguous()
        return x[:, : min(x.shape[1], x.shape[1] + 1)] / math.sqrt(x.shape[0])

    export(model, (wave(2, 8),), path, dynamo=dynamo, **dynamic(1))


@pytest.mark.parametrize("second", [4, 3])
def test_a_comparison_of_two_axes_is_right_both_ways(path, dynamo, second):
    def model(x, y):
        same = x.shape[0] == y.shape[0] if second == 4 else x.shape[0] > y.shape[0]
        if same:
            return x.sum() + y.sum()
        return x.sum() - y.sum()

    axes = named(x={0: "n"}, y={0: "m"})
    with pytest.warns(ExportWarning, match="does not reach, at .*test_other_sizes.py"):
        export(model, (wave(4), wave(second)), path, dynamo=dynamo, **axes)
    for args in ((wave(n), wave(m)) for n, m in ((5, 5), (1, 7), (7, 1))):
        torch.testing.assert_close(onnx_symbolics.load(path)(*args), model(*args))


def test_a_mask_is_tried_with_padding(path):
    def model(x, mask):
        return (x * mask).sum(1)

    args = wave(2, 4), torch.ones(2, 4, dtype=torch.long)
    export(lambda x, mask: x.sum(1) + 0 * mask.sum(1), args, path)
    with pytest.raises(ExportMismatch, match="with padding in its masks"):
        onnx_symbolics.verify(Model(model), args, path)


def test_a_branch_that_turns_only_at_some_lengths_is_found(path, dynamo):
    def model(x):
        frames = x[::10]
        pairs = frames[: frames.shape[0] // 2 * 2]
        return frames + 1 if pairs.shape[0] < frames.shape[0] else pairs

    said = error_in_one_side(model, (wave(115),), path, dynamo=dynamo, **dynamic(0))
    assert "decides by a size" in said
