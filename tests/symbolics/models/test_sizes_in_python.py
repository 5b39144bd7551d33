"""Python that computes with a dynamic size exports with default options, and is right."""

import math
import warnings

import numpy
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from tests.support.symbolics.helpers import (
    agrees,
    dynamic,
    export,
    export_unreached,
    wave,
)


def by_a_list(x):
    padding = [0, 0]
    if x.shape[0] % 2:
        padding[1] = 1
    return F.pad(x, padding).reshape(-1, 2).sum(1)


def by_appending(x):
    padding = [0]
    if len(x) % 2 == 0:
        padding.append(0)
    else:
        padding.append(1)
    return F.pad(x, padding).reshape(-1, 2).sum(1)


def by_a_flag(x):
    is_odd = False
    for size in x.shape:
        if size == 0:
            continue
        if size % 2:
            is_odd = True
            break
    length = x.shape[0]
    if is_odd:
        return F.pad(x, (0, 1)).reshape((length + 1) // 2, 2).sum(1)
    return x.reshape(-1, 2).sum(1)


def by_any(x):
    if any(size % 2 for size in x.shape):
        x = F.pad(x, (0, 1))
    return x.reshape(-1, 2).sum(1)


def by_a_ratio(x):
    pairs = x.shape[0] / 2
    if not pairs.is_integer():
        x = F.pad(x, (0, math.ceil(pairs) * 2 - x.shape[0]))
    return x.reshape(-1, 2).sum(1)


def by_a_slice(x):
    rest = x.shape[0] % 2
    return x[slice(None, -rest) if rest else slice(None)].reshape(-1, 2).sum(1)


def by_an_optional_size(x):
    size = x.shape if len(x) % 2 == 1 else None
    half = F.avg_pool1d(x[None, None], 2, ceil_mode=True)
    if size is None:
        return x + F.interpolate(half, scale_factor=2)[0, 0]
    return x + F.interpolate(half, size=size)[0, 0]


@pytest.mark.long(keep=4)
@pytest.mark.parametrize(
    "model",
    [
        by_a_list,
        by_appending,
        by_a_flag,
        by_any,
        by_a_ratio,
        by_a_slice,
        by_an_optional_size,
    ],
)
def test_an_odd_size_is_met_as_u_nets_do(model, dynamo, path):
    export_unreached(model, (wave(4),), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, wave(4), wave(7), wave(10), wave(1))


@pytest.mark.long(keep=4)
@pytest.mark.parametrize(
    "model",
    [
        lambda x: x / math.sqrt(x.shape[0]),
        lambda x: x[: math.ceil(math.log2(len(x) + 1))],
        lambda x: x - float(x.shape[0] - 1) / 2,
        lambda x: x[: round(x.shape[0] / 3)],
        lambda x: x * math.log(x.shape[0] + 1, 3) * math.exp(-len(x) / 9),
        lambda x: x[: int(numpy.sqrt(x.shape[0]))],
        lambda x: x / numpy.prod(x.shape),
        lambda x: x / torch.tensor([[0.5 * x.shape[0], len(x), 2]]),
        lambda x: x[:, :2] * torch.as_tensor(x.shape),
        lambda x: F.pad(x.T, (0, 2 ** (x.shape[0] - 1).bit_length() - x.shape[0])),
        lambda x: torch.arange(int(torch.full([2], x.shape[0]).max().item())) + x.T,
        lambda x: x.T.contiguous().as_strided(
            (2, len(x)), (x.T.contiguous().stride(0), 1)
        ),
        lambda x: x * math.pow(x.shape[0], -0.5) * math.cos(x.shape[0]),
        lambda x: x + torch.stack([torch.arange(3.0)] * x.shape[0]),
        lambda x: x.T + torch.cat(len(x) * [torch.ones(3, 1)], dim=1),
        lambda x: x.T * torch.tensor([x.shape[0]] * len(x)),
        lambda x: x.T + torch.tensor(list(range(1, len(x) + 1))),
        lambda x: x.T + torch.from_numpy(numpy.arange(len(x))),
        lambda x: x[range(len(x)), x.argmax(1)],
        lambda x: x[numpy.arange(x.shape[0]), -1],
        lambda x: x / torch.FloatTensor([x.shape[0]]).sqrt(),
        lambda x: x + torch.LongTensor(x.size(0), 1).fill_(2) + x.new(x.size()).zero_(),
        lambda x: x * divmod(x.shape[0], 4)[0] + divmod(len(x), 4)[1] + x.shape.numel(),
        lambda x: x[: numpy.minimum(x.shape[0], 5)] * numpy.log(x.shape[0]).item(),
        lambda x: x * x.shape[0] if isinstance(x.shape[0], int) else x,
        lambda x: nn.AvgPool1d(x.shape[0])(x.T),
        lambda x: F.one_hot(x.argmax(1), max(x.argmax(1).max() + 2, 3)),
        lambda x: x.T * torch.arange(torch.fft.fft(x.T).size(-1)),
        lambda x: (torch._check(x.shape[1] == 3), x * 2)[1],
    ],
)
def test_a_size_stays_dynamic_through_python(model, dynamo, path):
    export(model, (wave(4, 3),), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, wave(7, 3), wave(9, 3), wave(1, 3), wave(511, 3))


def modulated(x, transposed=False):
    batch, channels, height, width = x.shape
    kernels = wave(3, channels, 3, 3) * x.mean((2, 3))[:, None, :, None, None]
    images = x.reshape(1, -1, height, width)
    if transposed:
        kernels = kernels.transpose(1, 2).reshape(-1, 3, 3, 3)
        y = F.conv_transpose2d(images, kernels, stride=2, groups=batch)
    else:
        y = F.conv2d(images, kernels.flatten(0, 1), padding=1, groups=batch)
    return y.reshape(batch, 3, *y.shape[2:])


@pytest.mark.long(keep=2)
@pytest.mark.parametrize(
    "model",
    [
        lambda x: modulated(x, transposed=True),
        lambda x: modulated(x),
        lambda x: F.avg_pool2d(x, x.shape[2:]),
        lambda x: F.max_pool2d(x, (x.size(2), 1)),
        lambda x: F.conv2d(x, torch.ones(1, 2, x.shape[2] // 2 + 1, 1)),
    ],
)
def test_groups_or_a_kernel_come_from_a_size(model, dynamo, path):
    export(model, (wave(3, 2, 6, 5),), path, dynamo=dynamo, **dynamic(0, 2))
    agrees(path, model, wave(1, 2, 9, 5), wave(4, 2, 4, 5))


@pytest.mark.long(keep=2)
@pytest.mark.parametrize(
    "convolve, kernel, options",
    [
        (F.conv1d, [4], {"padding": "same", "dilation": 3}),
        (F.conv2d, [2, 3], {"stride": (2, 3), "padding": (1, 0), "dilation": (1, 2)}),
        (F.conv3d, [2, 1, 3], {"padding": "valid"}),
        (F.conv_transpose1d, [2], {"stride": 3, "output_padding": 2}),
        (F.conv_transpose2d, [2, 3], {"stride": (2, 1), "padding": 1, "dilation": 2}),
        (F.conv_transpose3d, [2, 1, 3], {"stride": 2}),
    ],
)
def test_dynamic_groups_keep_an_infinity(convolve, kernel, options, dynamo, path):
    def model(x):
        weight = (wave(1, 2, *kernel) + 2).repeat(len(x), 1, *[1] * len(kernel))
        weight = (
            weight.flatten(0, 1)[:, None]
            if "transpose" in convolve.__name__
            else weight
        )
        return convolve(x.flatten(0, 1)[None], weight, groups=len(x), **options)

    sizes = [7, 8, 5][: len(kernel)]
    export(model, (wave(3, 2, *sizes),), path, dynamo=dynamo, **dynamic(0))
    x = wave(4, 2, *sizes)
    x.view(-1)[8] = torch.inf
    assert model(x).isinf().any()
    agrees(path, model, x)


def flat_if_thin(x):
    return x.flatten() if x.shape[2] < 2 else x * 2


def test_an_image_of_one_row_gets_a_guard(dynamo, path):
    with pytest.warns(ExportWarning, match=r"unless x.shape\[2\] > 1"):
        export_unreached(
            flat_if_thin, (wave(1, 3, 8, 8),), path, dynamo=dynamo, **dynamic(2, 3)
        )
    agrees(path, flat_if_thin, wave(1, 3, 2, 1), wave(1, 3, 20, 9))
    with pytest.raises(Exception, match="guard: x.shape"):
        onnx_symbolics.load(path)(wave(1, 3, 1, 8))


def test_a_length_of_one_gets_no_guard(dynamo, path):
    with pytest.raises(ExportMismatch, match="axis 2 of .* at 1"):
        export(flat_if_thin, (wave(2, 3, 8, 8),), path, dynamo=dynamo, **dynamic(0, 2))


def test_a_number_that_only_chooses_how_to_compute_is_followed_up(dynamo, path):
    def model(x):
        order = sorted([x.shape[0].__index__(), 3])
        return x * 2 + 0 * len(order)

    with pytest.warns(ExportWarning, match="becomes a plain number"):
        export(model, (wave(4),), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, wave(9))


def resized_and_cropped(x):
    height, width = x.shape[-2:]
    short, long = (width, height) if width <= height else (height, width)
    sizes = [24, int(24 * long / short)]
    y = F.interpolate(x, sizes[::-1] if width <= height else sizes, mode="bilinear")
    top, left = (int(round((size - 16) / 2.0)) for size in y.shape[-2:])
    return y[..., top : top + 16, left : left + 16]


def test_a_far_difference_puts_no_guard_on_a_decision_with_both_sides(path):
    options = {"dynamo": False, "opt_in": ["size-branches"], **dynamic(2, 3)}
    with warnings.catch_warnings(action="ignore"):
        export(resized_and_cropped, (wave(2, 3, 34, 36),), path, **options)
    agrees(path, resized_and_cropped, wave(2, 3, 50, 30), wave(2, 3, 30, 50))


@pytest.mark.long(keep=4)
@pytest.mark.parametrize(
    "model",
    [
        lambda x: x[torch.triu_indices(len(x), 3, 1).unbind()],
        lambda x: torch.tril_indices(x.shape[0], x.shape[0], offset=-1),
        lambda x: (x @ x.T).fill_diagonal_(7),
        lambda x: torch.einsum("i,j->ij", torch.arange(len(x)), x[0]),
        lambda x: F.avg_pool2d(x[None], (math.ceil(len(x) / 3), 2), ceil_mode=True),
        lambda x: F.max_pool1d(x.T, len(x) // 2 + 1, ceil_mode=True),
        lambda x: x * 2 if round(min(x.shape[0], 40) / 16) > 1 else x,
        lambda x: torch.view_as_complex(x[:, :2].reshape(len(x), 1, -1) * 2).abs(),
        lambda x: x.unfold(0, x.shape[0] // 2 + 1, 2),
        lambda x: (torch.hann_window(len(x)), torch.blackman_window(len(x), False)),
        lambda x: torch.hamming_window(x.shape[0], periodic=False, dtype=torch.float64),
        lambda x: (torch.fft.fftfreq(len(x), 0.5), torch.fft.rfftfreq(x.shape[0])),
        lambda x: F.affine_grid(wave(1, 2, 3), (1, 1, *x.shape), align_corners=False),
        lambda x: F.affine_grid(
            wave(1, 3, 4), (1, 1, 2, *x.shape), align_corners=False
        ),
        lambda x: F.conv1d(x.T, wave(2, 3, 1), wave(2), padding=x.shape[0] % 3),
        lambda x: F.conv_transpose1d(
            x.T[None], wave(3, 2, 3), wave(2), 2, 1, x.shape[0] % 2
        ),
    ],
)
def test_an_operator_takes_a_dynamic_size(model, dynamo, path):
    export_unreached(model, (wave(4, 3),), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, wave(7, 3), wave(1, 3), wave(30, 3))


def with_the_last_rows_raised(x):
    y, rows = x * 2, x.shape[0] // 2
    y[-rows:] += 1
    y[rows - 1 :: rows, 1] += 1
    return y


def test_a_write_to_a_slice_that_torch_cannot_place(path):
    export(with_the_last_rows_raised, (wave(6, 3),), path, **dynamic(0))
    agrees(path, with_the_last_rows_raised, wave(9, 3), wave(2, 3))


def causal_if_long(x):
    heads = x[None, None]
    return F.scaled_dot_product_attention(heads, heads, heads, is_causal=x.shape[0] > 5)


def centre(x):
    kept = min(x.shape[0], 10)
    y, start = torch.zeros_like(x), x.shape[0] // 2 - kept // 2
    y[start : start + kept] = x[start : start + kept]
    return y


def among(x):
    return x * 2 if x.shape[0] in (7, 9) else x


@pytest.mark.parametrize("model", [centre, causal_if_long, among])
def test_a_side_is_right_beyond_a_size_of_one(model, dynamo, path):
    export_unreached(model, (wave(12, 3),), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, *(wave(n, 3) for n in (1, 3, 7, 9, 30)))


def test_a_size_that_never_changes_may_go_where_only_a_constant_can(path):
    def model(x):
        heads = x.view(x.shape[0], -1, 4)
        return F.group_norm(x, heads.shape[1])

    export(model, (wave(3, 8),), path, dynamo=False, **dynamic(0))
    agrees(path, model, wave(5, 8))


def test_a_size_whose_formula_grows_with_each_layer_gets_a_symbol(path):
    def model(x):
        for _ in range(5):
            pooled = F.avg_pool1d(x, 4, ceil_mode=True).repeat_interleave(4, -1)
            x = pooled[..., : x.shape[-1]] * x
        return x

    program = export(model, (wave(1, 1, 10),), path, **dynamic(2))
    (result,) = program.exported_program.graph.output_node().args[0]
    assert len(str(result.meta["val"].shape[-1])) < 200
    agrees(path, model, wave(1, 1, 13), wave(1, 1, 3))


def test_ranges_of_a_static_size_stay_a_list_and_an_array(path):
    def model(x):
        columns = list(range(x.shape[1]))
        columns.remove(1)
        scale = torch.from_numpy(numpy.arange(x.shape[1]).astype("float32"))
        return torch.stack([(x * scale)[:, n] for n in columns]) * int(x.shape[0])

    export(model, (wave(4, 3),), path, dynamo=False, **dynamic(0))
    agrees(path, model, wave(7, 3))
