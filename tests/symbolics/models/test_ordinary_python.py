"""Python as model libraries write it exports with default options, and is right."""

import contextlib
import copy
import functools
import math

import numpy
import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import distributions, nn

import onnx_symbolics
from onnx_symbolics import ExportWarning
from tests.support.symbolics.helpers import (
    REFUSALS,
    Model,
    agrees,
    dynamic,
    export,
    export_unreached,
    line_of,
    operators,
    wave,
)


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


@pytest.mark.long(keep=1)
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

    with pytest.warns(onnx_symbolics.ExportWarning) as warned:
        export(model, (wave(5),), path)
    assert any("goes as in the example" in str(w.message) for w in warned)
    with pytest.raises(Exception, match="guard: "):
        onnx_symbolics.load(path)(wave(5) + 200)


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


@pytest.mark.long(keep=1)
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
    return torch.cat([x[: n + 1] for n in range(x.shape[0])])


def of_two_ranks(x):
    return x.sum() if x.mean() > 0 else x


def test_a_loop_whose_items_differ_in_size_is_refused_with_a_step_that_works(
    dynamo, path
):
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


@torch.jit.script
def to_a_multiple(x, step: int):
    if x.shape[0] % step != 0:
        return F.pad(x, (0, step - x.shape[0] % step))
    return x


def test_a_script_that_returns_its_argument_does_not_replace_it(path):
    def model(x):
        return to_a_multiple(x, 4).flip(0)[: x.shape[0]] + x

    export(model, (wave(8),), path, dynamo=False, verify=False, **dynamic(0))
    agrees(path, model, wave(8), wave(9))


def test_a_layer_may_be_moved_to_where_it_is(path):
    model = Switched(lambda m, x: m.layer.to(x.device)(x))
    model.layer = nn.Linear(3, 2).eval()
    export(model, (wave(3),), path)
    agrees(path, model, -wave(3))


def test_a_draw_in_place_has_its_range(dynamo, path):
    with pytest.warns(ExportWarning, match="random"):
        export(
            lambda x: x.clone().uniform_(2, 5),
            (wave(4),),
            path,
            dynamo=dynamo,
            **dynamic(0),
        )
    drawn = onnx_symbolics.load(path)(wave(2000))
    assert 2 <= drawn.min() < 2.1 and 4.9 < drawn.max() <= 5


@torch.jit.script_if_tracing
def blurred(x):
    return (
        F.conv1d(x, torch.ones(x.shape[-2], 1, 3), groups=x.shape[-2])
        + torch.fft.fft(x).imag[..., 2:]
    )


def test_a_function_that_is_scripted_only_for_the_tracer_may_stay_python(path):
    def model(x):
        return blurred(x)

    export(model, (wave(3, 2, 6),), path, dynamo=False, **dynamic(0))
    agrees(path, model, wave(5, 2, 6))


@torch.jit.script
def scripted_swish(x):
    return x * x.sigmoid()


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return scripted_swish(x)


def test_an_autograd_function_may_call_a_script(path):
    model = Model(lambda x: Swish.apply(x + 1))
    export(model, (wave(3),), path, dynamo=False)
    agrees(path, model, -wave(3))


def with_a_band_cleared(z):
    z[:, 2:] = 0
    return z


@pytest.mark.long(keep=2)
@pytest.mark.parametrize(
    "change",
    [
        with_a_band_cleared,
        lambda z: z.new_zeros(z.shape[0], 1) + z * z.new_full([1], 2j) - z.new_ones([]),
        lambda z: torch.zeros_like(z) + torch.full_like(z, 1 - 2j) * torch.ones_like(z),
        lambda z: z.masked_fill(z.real > 0, 1j).sgn(),
        lambda z: z.split([1, 3], -1)[1] * z.chunk(2, 1)[0][:, :1]
        + z.unbind(1)[2][:, None],
        lambda z: torch.diag_embed(z).flip(1).diagonal(1, 1, 2)
        + torch.diag_embed(z)[:, 1, 1:],
        lambda z: F.linear(z, torch.view_as_complex(wave(2, 4, 2)), z[0, :2]),
    ],
)
def test_a_spectrum_is_filled_masked_and_projected(change, dynamo, path):
    def model(x):
        return torch.view_as_real(change(torch.fft.rfft(x)))

    export(model, (wave(3, 6),), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, wave(5, 6))


@pytest.mark.parametrize(
    "make", [torch.Tensor, torch.tensor, lambda x: torch.from_numpy(numpy.float32(x))]
)
@pytest.mark.parametrize("axes", [(), (0,)])
def test_a_write_to_a_literal_is_made_once(make, axes, path):
    def model(x):
        scale, shift = make([1.0, 2, 3]), make([4.0, 5, 6])
        before = x * scale
        scale[0] = scale[0] * 2 / x.shape[0]
        shift[1:].mul_(x[0, 0])
        return before + x * scale + shift

    export(model, (wave(4, 3),), path, dynamo=False, **dynamic(*axes))
    agrees(path, model, wave(7 if axes else 4, 3) + 1)


class Image(torch.Tensor):
    def brightened(self):
        return self * 2


def _through_a_subclass(x):
    return (x.as_subclass(Image) + 1).brightened().sum(-1).as_subclass(torch.Tensor)


def _returning_a_subclass(x):
    image = torch.Tensor.as_subclass(x, Image)
    image.scale = 3
    return image.brightened() * image.scale * (type(image) is Image)


def _by_its_exact_type(x):
    return x[0] if type(x) is torch.Tensor else x.no_such_method()


def _by_whole_shapes(x):
    back = F.interpolate(F.avg_pool1d(x, 2), scale_factor=2)
    if back.shape != x.shape:
        back = F.interpolate(back, x.shape[2:], mode="linear") + 1
    return back + x


def _with_statements_in_a_side(x):
    y = x * 2
    if x.shape[2] % 2:
        with torch.no_grad():
            weights = torch.ones_like(x)
            weights[..., 0] = 3
            weights.mul_(0.5)
        y.add_(weights)
    return y


def _with_a_rounded_ratio(x):
    return x * 2 if max(1, round(x.shape[2] / 8)) > 1 else x


def _rounding_a_whole_number(x):
    return F.pad(x, (0, math.ceil(x.shape[2] * 2) - math.floor(x.shape[2] + 1)))


@pytest.mark.long(keep=3)
@pytest.mark.parametrize(
    "model",
    [
        _through_a_subclass,
        _returning_a_subclass,
        _by_its_exact_type,
        _by_whole_shapes,
        _with_statements_in_a_side,
        _with_a_rounded_ratio,
        _rounding_a_whole_number,
        lambda x: x.reshape(-1, math.prod(map(int, x.shape[1:]))),
        lambda x: x / math.isqrt(x.shape[2]) / math.hypot(*x.shape[1:]),
        lambda x: x * numpy.clip(x.shape[2], 7, 12) + numpy.mean(x.shape),
        lambda x: F.pad(x, (0, int(numpy.round(numpy.int64(x.shape[2]) / 2)))),
        lambda x: copy.deepcopy(x).mul_(2) + x,
        lambda x: torch.fft.rfft(x).norm(dim=-1) + torch.fft.rfft(x).norm(1, -1),
    ],
)
def test_more_of_what_libraries_do(model, dynamo, path):
    export_unreached(model, (wave(2, 3, 6),), path, dynamo=dynamo, **dynamic(0, 2))
    agrees(path, model, wave(1, 3, 9), wave(4, 3, 16))


class Table(nn.Module):
    def __init__(self, is_saved, is_in_a_block):
        super().__init__()
        self.register_buffer("table", torch.zeros(4), persistent=is_saved)
        self.block = (
            torch.autocast("cpu", enabled=False)
            if is_in_a_block
            else contextlib.nullcontext()
        )

    def forward(self, x):
        with self.block:
            self.table[:2] += x[0, :2]
            return x * self.table


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("is_in_a_block", [False, True])
def test_layers_may_share_a_buffer_that_they_write_to(is_saved, is_in_a_block, path):
    shared = Table(is_saved, is_in_a_block)
    model = nn.Sequential(shared, nn.Tanh(), shared).eval()
    with pytest.warns(onnx_symbolics.ExportWarning, match="keeps no state"):
        export(model, (wave(3, 4),), path, **dynamic(0))
    agrees(path, model, wave(5, 4) + 1)


@pytest.mark.long(keep=3)
@pytest.mark.parametrize(
    "factor, options",
    [
        (lambda x: 20 / x.shape[2], {"mode": "nearest"}),
        (lambda x: 20 / x.shape[2], {"mode": "nearest-exact"}),
        (lambda x: 16 / min(x.shape[2:]), {"mode": "bilinear"}),
        (lambda x: [(n // 2 + 0.1) / 4 for n in x.shape[2:]], {"mode": "bicubic"}),
        (lambda x: 9 / x.shape[2], {"mode": "bilinear", "align_corners": True}),
        (lambda x: x.shape[2] // 5 + 1, {"mode": "bilinear"}),
    ],
)
def test_a_scale_factor_may_come_from_a_size(factor, options, dynamo, path):
    def model(x):
        return F.interpolate(x, scale_factor=factor(x), **options)

    export_unreached(model, (wave(1, 2, 12, 14),), path, dynamo=dynamo, **dynamic(2, 3))
    agrees(path, model, wave(1, 2, 12, 15), wave(1, 2, 31, 9), wave(1, 2, 7, 40))


def test_a_far_side_that_cannot_be_exported_is_kept_out(dynamo, path):
    def model(x):
        scale = int(x.shape[0]) // 2
        if x.shape[0] > 200:
            x = torch.linalg.eigvals(x[:2]).real * x
        return x * scale

    with pytest.warns(onnx_symbolics.ExportWarning) as warned:
        export(model, (wave(4, 2),), path, dynamo=dynamo, **dynamic(0))
    assert any("<= 200" in str(w.message) for w in warned)
    agrees(path, model, wave(9, 2))


@torch.jit.script
def _summed(x: torch.Tensor, both: tuple[int, int] | None = None) -> torch.Tensor:
    if both is None:
        both = (0, 1)
    return x.sum(both[0]) * both[1]


def test_a_script_that_torchscript_cannot_export_is_traced(path):
    def model(x):
        return _summed(x) + _summed(x, (0, 2))

    export(model, (wave(4, 2),), path, dynamo=False, **dynamic(0))
    agrees(path, model, wave(9, 2))
