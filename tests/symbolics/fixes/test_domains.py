"""Fixes at the edges of their operators' domains: empty, rank 0, and unusual dtypes."""

import operator

import onnx
import pytest
import torch
import torch.nn.functional as F

from tests.support.symbolics.direct import agrees
from tests.support.symbolics.helpers import wave

T = torch.tensor
NOTHING, FIRST = T([]), T([0])
ROWS = ("n", 3)
TABLE = wave(4, 2)


def empty_vectors(x):
    return (
        torch.cat([NOTHING, x], 1),
        torch.cat([x, NOTHING.long(), x], -1),
        torch.concatenate([x, NOTHING.double()], 1),
        torch.hstack([NOTHING, x]),
        torch.cat([x[:, :0], x], 1),
    )


def scalars(x):
    return (
        (x.flip(0), x.sum(0), x.any(0), x.cumprod(0), x.median()),
        (x.index_add(0, FIRST, x), x.index_reduce(0, FIRST, x, "prod")),
    )


def axes_that_may_be_empty(x):
    return (
        (x.any(), x.any(0), x.any(dim=[]), x.all(0), x.mean(), x.long().sum(0)),
        (x.roll(x.shape[0] // 2, 0), x.diagonal(1), x.unflatten(0, (-1, 1))),
    )


def sizes_as_operands(x):
    return x.copysign(x.shape[0] - 3), x // (x.shape[0] + 1), x ** x.shape[0]


def twins_that_name_their_overloads_otherwise(x):
    whole, real = x * 3, x.abs().double() + 1
    return (
        whole.clone().floor_divide_(2),
        whole.clone().floor_divide_(x * 2 + 1),
        real.clone().float_power_(3),
        real.clone().float_power_(x),
        real.clone().ldexp_(x),
        real.clone().polygamma_(1),
    )


def augmented_assignments(x):
    names = [
        "iadd",
        "isub",
        "imul",
        "ifloordiv",
        "imod",
        "ipow",
        "ilshift",
        "irshift",
        "iand",
        "ior",
        "ixor",
    ]
    return [
        getattr(operator, name)(x * 3, other)
        for name in names
        for other in (2, x.abs().int() + 1)
    ]


def a_flag_as_index(x):
    y, total, flag = x * 1, x.sum(), x.sum() < 0
    y[flag] += 1
    y[:, 0][~flag] = 5
    total[total > 0] = -1
    return y, total, x[flag], x[~flag]


def bytes_(x):
    return x << 1, x >> 1, x << x, x.any(1), x // 2, x**2


def bools(x):
    places = x.long()
    return x.scatter(1, places[:, :1], True), x.scatter_reduce(1, places, x, "amax")


def bags(x):
    ids, offsets = x.abs(), T([0, 0, 0])
    flat = ids.flatten()
    return (
        F.embedding_bag(ids, TABLE),
        F.embedding_bag(ids, TABLE, mode="max", padding_idx=-3),
        F.embedding_bag(flat.int(), TABLE, offsets.int(), mode="max"),
        F.embedding_bag(flat, TABLE, offsets, mode="sum", per_sample_weights=flat / 2),
    )


def keywords(x):
    return (
        torch.as_strided(input=x, size=(2,), stride=(2,)),
        torch.roll(input=x, shifts=1),
        torch.pow(input=x, exponent=2),
    )


def complex_numbers(x):
    z = torch.view_as_complex(x)
    return torch.view_as_real(z * torch.view_as_complex(x + 1)[:, None])


def a_negative_axis(x):
    """The tracer keeps one constant for both uses of -1."""
    return x.repeat_interleave(2, -1), x.reshape(-1, 1)


@pytest.mark.parametrize(
    "model, shape, dtype",
    [
        pytest.param(*row, id=row[0].__name__)
        for row in [
            (empty_vectors, ROWS, torch.float32),
            (scalars, (), torch.float32),
            (axes_that_may_be_empty, ROWS, torch.float32),
            (twins_that_name_their_overloads_otherwise, (4, 3), torch.int64),
            (augmented_assignments, (4, 3), torch.int64),
            (a_flag_as_index, ROWS, torch.float32),
            (bytes_, ROWS, torch.uint8),
            (bools, ROWS, torch.bool),
            (bags, ROWS, torch.int64),
            (complex_numbers, ("n", 2), torch.float32),
            (a_negative_axis, (2, 3), torch.float32),
            (keywords, (4,), torch.float32),
            (sizes_as_operands, ROWS, torch.float32),
        ]
    ],
)
@pytest.mark.long(keep=2)
def test_a_fix_covers_its_domain(model, shape, dtype, path, dynamo):
    agrees(model, shape, path, dtype, dynamo=dynamo)


@pytest.mark.parametrize("opset", [11, 13])
def test_cat_drops_an_empty_vector_at_a_low_opset(opset, path):
    def model(x):
        return torch.cat([NOTHING, x, x], -2)

    agrees(model, ROWS, path, dynamo=False, opset_version=opset)
    assert not onnx.load(path).graph.initializer


@pytest.mark.parametrize("example", [0, 1])
def test_an_example_of_size_0_or_1_stays_dynamic(example, path):
    def model(x):
        return x.any(1), x.long().sum(0), x.scatter_add(1, x.abs().long(), x)

    agrees(model, ROWS, path, example=example, dynamo=False)


def test_a_size_of_0_in_a_new_shape_is_0(path):
    def model(x):
        return (x + 1).reshape(3, x.shape[0]), torch.kron(x[:, :0], TABLE)

    agrees(model, ROWS, path, example=0, dynamo=False)


def value_with_leading_axes(y):
    y[y[:, 0] > 0] = T([[[1.0, 2, 3]]])


def transposed_base(y):
    column = y[:, 0]
    y.t_()
    before = column * 1
    column.add_(1)
    return before, column


def unsqueezed_base(y):
    column = y[:, 0]
    y.unsqueeze_(0).add_(1)
    return column * 1


def through_detach(y):
    y.detach()[:, 0] = 1


def through_out(y):
    torch.add(y[:, 0], 1, out=y[:, 1])


@pytest.mark.parametrize(
    "write",
    [
        value_with_leading_axes,
        transposed_base,
        unsqueezed_base,
        through_detach,
        through_out,
    ],
)
def test_the_tracer_follows_a_write(write, path):
    def model(x):
        y = x * 1
        seen = write(y)
        return y, () if seen is None else seen

    agrees(model, ROWS, path, dynamo=False)


@pytest.mark.parametrize(
    "write",
    [
        lambda windows: windows.tril_(),
        lambda windows: windows.tensor_split(2, 1)[1].tril_(),
        lambda windows: windows.unbind()[0].t().zero_(),
        lambda windows: torch.neg(windows.clone(), out=windows),
    ],
)
def test_dynamo_refuses_a_write_through_windows(write, path):
    def model(x):
        write((y := x * 1).unfold(0, 2, 2))
        return y

    with pytest.raises(Exception, match="a view that `unfold` made"):
        agrees(model, (5, 3), path, dynamo=True)


@pytest.mark.onnx_min_opset(18)
def test_doubles_keep_their_digits_in_a_transposed_convolution_and_a_resize(onnx_cell):
    layer = torch.nn.ConvTranspose2d(4, 6, (2, 3), (3, 2), 1, (2, 0), 2, dilation=2)
    resize = torch.nn.Upsample(scale_factor=1.5, mode="bicubic")
    model = torch.nn.Sequential(layer, resize).double().eval()
    onnx_cell.check(model, (wave(2, 4, 3, 5).double(),), rtol=1e-12, atol=1e-12)


def test_a_volume_is_sampled_in_each_mode(path):
    def model(x):
        grid = x.movedim(1, -1) * 0.77
        return [
            F.grid_sample(x, grid, "bilinear", "reflection", True),
            F.grid_sample(x, grid, "nearest", "reflection", False),
            F.grid_sample(x, grid, "nearest", "border", True),
        ]

    agrees(model, (2, 3, 2, 3, 4), path, dynamo=True)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("dynamo", [True, False])
def test_adaptive_pooling_keeps_the_size_that_none_stands_for(path, dynamo):
    def model(x):
        return F.adaptive_max_pool2d(x, (None, 2)), F.adaptive_avg_pool2d(x, (None, 2))

    agrees(model, (2, "n", 5), path, sizes=(7, 2), dynamo=dynamo)
