"""Python as model libraries write it exports with default options, and is right."""

import functools
import math
import warnings

import numpy
import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import distributions, nn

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

REFUSALS = (ExportMismatch, torch.onnx.OnnxExporterError)


def agrees(path, model, *inputs):
    run = onnx_symbolics.load(path)
    for x in inputs:
        torch.testing.assert_close(run(x), model(x), rtol=1e-4, atol=1e-4)


def export_unreached(*args, **options):
    """Export, with no warning but that of code which the example does not reach."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "To keep both sides", ExportWarning)
        return export(*args, **options)


def normal(x):
    return distributions.Normal(x, x.exp()).log_prob(x / 2)


def categorical(x):
    policy = distributions.Categorical(logits=x)
    return policy.log_prob(x.argmax(-1)) + policy.entropy()


def beta(x):
    return distributions.Beta(x.abs() + 1, x.exp()).log_prob(x.sigmoid())


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("model", [categorical, normal, beta])
def test_a_distribution_checks_its_arguments(model, dynamo, path):
    export(model, (wave(2, 3),), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, wave(5, 3))


class Switched(nn.Module):
    def __init__(self, decide):
        super().__init__()
        self.decide, self.plain = decide, torch.tensor([0, 2])
        self.weight = nn.Parameter(wave(3))
        self.register_buffer("ready", torch.tensor(True))
        self.register_buffer("steps", torch.tensor(2), persistent=False)
        self.eval()

    def forward(self, x):
        return self.decide(self, x)


@pytest.mark.long(keep=3)
@pytest.mark.parametrize(
    "decide",
    [
        lambda m, x: x * 2 if m.ready else x,
        lambda m, x: x * 2 if m.steps.item() > 2 else x + 1,
        lambda m, x: sum(x**n for n in range(m.steps + 1)),
        lambda m, x: x * 2 if not (m.weight.abs() > 9).any() else x,
        lambda m, x: x[: int(m.plain.max())] * float(m.weight[0]),
        lambda m, x: x * 2 if torch.equal(m.plain, torch.arange(2) * 2) else x,
        lambda m, x: x[None, :, None].permute(*torch.cat([m.plain, m.plain[:1] + 1])),
        lambda m, x: torch.stack([x[n] for n in m.plain.tolist()]),
    ],
)
def test_what_no_input_reaches_decides_once(decide, dynamo, path):
    model = Switched(decide)
    export(model, (wave(3),), path, dynamo=dynamo)
    agrees(path, model, -wave(3))
    assert "If" not in operators(path)


def after_a_write(m, x):
    level = m.weight.clone()
    level[:1].add_(x.sum())
    return x * 2 if level.sum() > 0 else x


def test_a_weight_that_an_input_was_written_to_is_no_constant(path):
    model = Switched(after_a_write)
    export_unreached(model, (wave(3),), path)
    agrees(path, model, wave(3) + 9, wave(3) - 9)


def test_a_random_draw_is_no_constant(path):
    def model(x):
        return x.sum() if torch.rand([]) > 0.5 else x

    with pytest.raises(REFUSALS, match="value decides"):
        export(model, (wave(3),), path)


def by_the_mean(x):
    if x.mean() > 0:
        return x * 2
    return x.cos()


def rescaled_if_large(x):
    scale = 1.0
    if x.abs().max() > 100 and not x.isnan().any():
        scale = 0.01
    return x * scale


def cleaned(x):
    if torch.isinf(x).any() or x.sum().item() < -50:
        x = x.clamp(-1, 1)
    return x + 1


def masked_if_any(x):
    y, is_large = torch.zeros_like(x), x > 2.5
    if is_large.any():
        y[is_large] = x[is_large] - x[is_large].sum()
    return y + x


def by_equality(x):
    is_even = torch.equal(x, x.flip(0)) or torch.allclose(x, x.abs())
    return x * 2 if is_even else x


def counted(x):
    return torch.arange(int(x.abs().max()) + 1) * float(x[0])


@pytest.mark.parametrize(
    "model",
    [by_the_mean, rescaled_if_large, cleaned, masked_if_any, by_equality, counted],
)
def test_a_decision_by_values_keeps_both_sides(model, dynamo, path):
    export_unreached(model, (wave(5),), path, dynamo=dynamo)
    infinite = [torch.full([5], torch.inf)] * (model is cleaned)
    agrees(path, model, wave(5) + 3, wave(5) - 30, wave(5) * 99, *infinite)


def test_the_other_side_of_a_value_is_verified(path):
    def side(x):
        return x * (3 if isinstance(x, torch._subclasses.FakeTensor) else 2)

    def model(x):
        return side(x) if x.max() > 100 else x

    with pytest.raises(REFUSALS, match="value decides"):
        export(model, (wave(5),), path)


@pytest.mark.parametrize("count", [1, 2])
def test_sides_that_agree_near_a_tie_are_told_apart(count, path):
    def model(*parts):
        a, b = parts if count == 2 else parts[0]
        return a / max(a.max(), b.max())

    def inputs(a, b):
        return (a, b) if count == 2 else (torch.stack([a, b]),)

    a, b = torch.rand(2, 50_000, generator=torch.Generator().manual_seed(0))
    export_unreached(model, inputs(a, b), path, dynamo=False)
    for given in (inputs(a, 3 * b), inputs(3 * a, b)):
        torch.testing.assert_close(onnx_symbolics.load(path)(*given), model(*given))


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


@pytest.mark.long(keep=3)
@pytest.mark.parametrize(
    "model",
    [
        lambda x: torch.fft.irfft(torch.fft.rfft(x) * 1j, n=x.shape[-1]),
        lambda x: torch.where((x > 0).byte(), x, -x),
        lambda x: x[(x > 0).byte()],
        lambda x: torch.fft.fftshift(torch.fft.fft2(x)).abs(),
        lambda x: torch.fft.irfft2(torch.fft.rfft2(x, norm="ortho"), s=x.shape),
        lambda x: torch.fft.rfft(x, n=2 * x.shape[-1]).real,
        lambda x: torch.view_as_real(torch.polar(x.abs(), x) * torch.complex(x, x)),
        lambda x: x * (1 - (x > 0).byte()) + (~(x > 0).byte() & 1),
        lambda x: x.clone().index_put_(((x > 0).byte(),), -x[x > 0]),
    ],
)
def test_transforms_and_masks_of_bytes_at_dynamic_sizes(model, dynamo, path):
    export(model, (wave(3, 6),), path, dynamo=dynamo, **dynamic(0, 1))
    agrees(path, model, wave(2, 9), wave(5, 16))


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8])
def test_a_product_of_bytes_does_not_saturate(dtype, dynamo, path):
    weight = torch.tensor([[-128, 127] * 4] * 64, dtype=torch.int8)
    model = Model(functools.partial(lambda w, x: torch._int_mm(x, w), weight))
    ends = [torch.full([24, 64], n, dtype=dtype) for n in (torch.iinfo(dtype).max, 0)]
    export(model, (ends[1],), path, dynamo=dynamo)
    assert torch.equal(onnx_symbolics.load(path)(ends[0]), ends[0].int() @ weight.int())


class WithExtraState(nn.Linear):
    def get_extra_state(self):
        return {"trained_on": "nothing"}

    def set_extra_state(self, state):
        raise AssertionError("Nothing loads a state.")


def test_a_state_dict_may_hold_more_than_tensors(dynamo, path):
    model = nn.Sequential(WithExtraState(3, 2)).eval()
    export(model, (wave(2, 3),), path, dynamo=dynamo)
    agrees(path, model, -wave(2, 3))
    assert "0.weight" in [w.name for w in onnx.load(path).graph.initializer]


def row_by_row(x):
    return torch.stack([x[: n + 1].sum(0) for n in range(x.shape[0])])


def of_two_ranks(x):
    return x.sum() if x.mean() > 0 else x


def test_a_loop_over_a_size_is_refused_with_a_step_that_works(dynamo, path):
    with pytest.raises(REFUSALS) as refusal:
        export(row_by_row, (wave(3, 2),), path, dynamo=dynamo, **dynamic(0, 1))
    assert line_of(row_by_row, "range") in str(refusal.value)
    assert "Leave that axis out of the dynamic ones" in str(refusal.value)
    export(row_by_row, (wave(3, 2),), path, dynamo=dynamo, **dynamic(1))
    agrees(path, row_by_row, wave(3, 5))


def test_sides_of_two_ranks_are_refused_with_a_step_that_works(dynamo, path):
    with pytest.raises(REFUSALS, match="Use torch.where") as refusal:
        export(of_two_ranks, (wave(6),), path, dynamo=dynamo)
    assert line_of(of_two_ranks, "mean") in str(refusal.value)
    export(
        lambda x: torch.where(x.mean() > 0, x.sum(), x), (wave(6),), path, dynamo=dynamo
    )


def test_an_error_of_the_model_itself_is_told_from_one_of_the_exporter(path):
    def model(x):
        return x @ x

    with pytest.raises(torch.onnx.OnnxExporterError, match="in eager too") as refusal:
        export(model, (wave(2, 3),), path)
    assert line_of(model, "@") in str(refusal.value)


def test_a_weight_with_a_gradient_may_fill_a_tensor(path):
    model = Switched(lambda m, x: torch.full([3], (x * m.weight).min()) + x)
    export(model, (wave(3),), path, dynamo=False)
    with torch.no_grad():
        agrees(path, model, -wave(3))


_LIBRARY = torch.library.Library("ordinary_python", "DEF")
_LIBRARY.define("scaled(Tensor x, SymInt[] block) -> Tensor")
_LIBRARY.impl(
    "scaled",
    lambda x, block: x / x.reshape(-1, *block[1:]).abs().amax(1, keepdim=True),
    "CompositeImplicitAutograd",
)


class Packed(torch.Tensor):
    """A weight that computes through a library's operator, as a quantized one does."""

    def __tensor_flatten__(self):
        raise NotImplementedError

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        if func is not F.linear:
            return super().__torch_function__(func, types, args, kwargs)
        x = args[0]
        return torch.ops.ordinary_python.scaled(x, [1, x.shape[1]]) @ wave(3, 2)


def test_a_tensor_subclass_gives_sizes_to_its_librarys_operator(path):
    weight = wave(2, 3).as_subclass(Packed)

    def model(x):
        return F.linear(x, weight)

    export(model, (wave(4, 3),), path, dynamo=False, **dynamic(0))
    agrees(path, model, wave(7, 3))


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


def test_a_write_to_a_literal_tensor_is_made_once(dynamo, path):
    def model(x):
        return x * torch.tensor([[1.0, 2, 3]]).T.div_(2)

    export(model, (wave(3),), path, dynamo=dynamo)
    agrees(path, model, -wave(3))


def test_a_write_to_a_piece_of_unbind_keeps_sizes_dynamic(dynamo, path):
    def model(x):
        first, second, third = (x * 2).unbind(1)
        return second.sub_(third) + first

    export(model, (wave(2, 3, 4),), path, dynamo=dynamo, **dynamic(0, 2))
    agrees(path, model, wave(5, 3, 7))
