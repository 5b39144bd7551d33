"""Results at the edges of an operator's domain, which its usual case does not reach."""

import pytest
import torch
import torch.nn.functional as F

import onnx_symbolics
from tests.support.symbolics.helpers import dynamic, export, line_of, operators, wave

T = torch.tensor
DIGITS = 8.123456789012


def assert_same(model, path, *args, tolerance=1e-4):
    torch.testing.assert_close(
        onnx_symbolics.load(path)(*args),
        model(*args),
        rtol=tolerance,
        atol=tolerance,
        equal_nan=True,
    )


def test_a_python_number_keeps_its_digits_in_float64(path, dynamo):
    def model(x):
        return (
            *(x.clone().fill_(DIGITS), x.masked_fill(x > 0, DIGITS)),
            *(F.hardtanh(x, -DIGITS, DIGITS), x.add(x, alpha=DIGITS)),
            torch.addmm(x, x, x.T @ x, beta=DIGITS, alpha=DIGITS),
        )

    x = wave(2, 3).double() * 10
    export(model, (x,), path, dynamo=dynamo)
    assert_same(model, path, x, tolerance=1e-12)


@pytest.mark.long(keep=1)
def test_a_real_signal_has_torchs_phase_at_both_ends_of_its_spectrum(path, dynamo):
    def model(x):
        frames = torch.stft(x, 10, window=wave(10) + 3, return_complex=True)
        return torch.fft.rfft(x)[..., [0, -1]].angle(), frames[:, [0, -1]].angle()

    x = wave(8, 30) ** 3 - 0.3
    export(model, (x,), path, dynamo=dynamo)
    assert_same(model, path, x)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("left", [False, True])
def test_a_zero_on_the_diagonal_spoils_only_the_rows_after_it(path, upper, left):
    def model(a, b):
        return torch.linalg.solve_triangular(a, b, upper=upper, left=left)

    a, b = wave(2, 3, 3) + 3, wave(3, 3)
    export(model, (a, b), path)
    a[:, 1, 1] = 0
    assert_same(model, path, a, b)


def test_a_nan_in_a_reflection_stays_in_its_columns(path):
    a, scales = wave(4, 3), wave(3)
    export(lambda *x: torch.linalg.householder_product(*x), (a, scales), path)
    a[3, 1] = torch.nan
    assert_same(torch.linalg.householder_product, path, a, scales)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("padding", ["border", "reflection"])
def test_a_nan_in_the_grid_of_a_volume(path, padding):
    def model(x, grid):
        return F.grid_sample(x, grid, padding_mode=padding, align_corners=False)

    x, grid = wave(1, 1, 2, 3, 4), wave(1, 1, 1, 3, 3) / 2
    export(model, (x, grid), path)
    assert_same(model, path, x, grid.masked_fill(torch.eye(3) > 0, torch.nan))


def test_a_window_of_minus_infinity(path, dynamo):
    model, x = torch.nn.MaxPool3d(1).eval(), T([[[[[1, -torch.inf, torch.nan]]]]])
    export(model, (x,), path, dynamo=dynamo, opt_in=["nan-pooling"])
    assert_same(model, path, x)


def test_the_variance_of_an_axis_that_is_empty_at_run_time(path):
    def model(x):
        return x.var(0), x.std(), *torch.var_mean(x, 0)

    export(model, (wave(3, 2),), path, **dynamic(0))
    assert_same(model, path, wave(0, 2))


def test_same_padding_for_a_kernel_of_dynamic_size(path, dynamo):
    def model(kernel, x):
        return F.conv1d(x, kernel, padding="same")

    args = wave(3, 2, 3), wave(1, 2, 9)
    options = {"input_names": ["k", "x"], "dynamic_axes": {"k": {2: "width"}}}
    export(model, args, path, dynamo=dynamo, verify=False, **options)
    assert_same(model, path, wave(3, 2, 5), args[1])


def test_chunks_that_the_example_does_not_pad(path, dynamo):
    def model(x):
        return torch._chunk_cat([x, x[..., 0]], 1, 3)

    export(model, (wave(2, 6, 3),), path, dynamo=dynamo, **dynamic(1))
    assert_same(model, path, wave(2, 4, 3))


def test_bytes_split_by_a_count_in_a_tensor(path):
    def model(x):
        return x.tensor_split(T(3), -1)

    export(model, (torch.arange(7).byte(),), path, dynamo=False, **dynamic(0))
    assert_same(model, path, torch.arange(11).byte())


def test_batch_norm_with_statistics_outside_training(path, dynamo):
    def model(x, w):
        return torch._native_batch_norm_legit(x, w, w, w * 2, w * w, False, 0.1, 1e-5)

    args = wave(3, 2, 4), wave(2)
    export(model, args, path, dynamo=dynamo)
    assert_same(model, path, *args)


def test_an_empty_axis_is_unflattened_at_opset_11(path):
    model = torch.nn.Unflatten(1, (2, 0, 0)).eval()
    export(model, (wave(2, 0),), path, dynamo=False, opset_version=11)
    assert_same(model, path, wave(2, 0))


def test_a_type_that_the_opset_lacks_is_refused(path, dynamo):
    options = {"dynamo": dynamo, "verify": False}
    with pytest.raises(torch.onnx.OnnxExporterError, match="Opset 11 .*bfloat16"):
        export(lambda x: x.bfloat16(), (wave(3),), path, opset_version=11, **options)
    with pytest.raises(torch.onnx.OnnxExporterError, match="aten::.* cannot be expr"):
        export(lambda x: x.chalf(), (wave(3),), path, **options)


def test_an_autograd_function_may_read_a_tensor_that_is_no_argument(path, dynamo):
    class Reversible(torch.autograd.Function):
        @staticmethod
        def forward(context, x, others):
            context.save_for_backward(x)
            return x * others["scale"]

    def model(x):
        return Reversible.apply(x, {"scale": x.sin()})

    export(model, (wave(3),), path, dynamo=dynamo)
    assert_same(model, path, wave(3) * 2)


def test_group_norm_of_an_empty_selection(path):
    def model(x, w):
        return F.group_norm(x[x[:, 0, 0] > 0], 2, w, w * 2)

    export(model, (wave(5, 4, 3), wave(4)), path)
    for x in (wave(5, 4, 3), -wave(5, 4, 3).abs()):
        assert_same(model, path, x, wave(4))


@pytest.mark.parametrize(
    "barred, bias, can_bar",
    [(torch.finfo().min, -3.0, False), (-torch.inf, 0.0, True), (-3e38, -3e38, True)],
)
def test_rows_are_cleared_only_if_the_mask_can_bar_them(
    path, dynamo, barred, bias, can_bar
):
    table = torch.full([1, 2, 3, 3], bias)

    def model(q, seen):
        mask = torch.where(seen, 0.0, barred) + table
        return F.scaled_dot_product_attention(q, q, q, mask) + 1

    q, seen = wave(1, 2, 3, 4), torch.ones(1, 1, 3, 3).tril(-1).bool()
    export(model, (q, seen), path, dynamo=dynamo)
    assert ("ReduceSum" in operators(path)) == can_bar and "ReduceMax" not in operators(
        path
    )
    assert_same(model, path, q, seen)


@pytest.mark.long(keep=3)
@pytest.mark.parametrize("axes", [(), (0,)], ids=["static", "dynamic"])
@pytest.mark.parametrize("filling", [2.0, T(2.0)], ids=["number", "tensor"])
def test_a_mask_of_rows_is_assigned_to(path, dynamo, axes, filling):
    def model(x):
        rows, planes, put = x[:, 0].clone(), x.clone(), x.clone()
        rows[x[:, 0, 0] > 0] = filling
        planes[x[..., 0] > 0] = filling
        return rows, planes, put.index_put_((x[:, 0, 0] > 0,), T(5.0))

    export(model, (wave(3, 3, 3),), path, dynamo=dynamo, **dynamic(*axes))
    assert_same(model, path, -wave(3, 3, 3))


def test_an_empty_slice_is_assigned_to(path, dynamo):
    def model(x):
        shifted = x.clone()
        shifted[..., 1:] = x[..., :-1]
        return shifted

    export(model, (wave(3, 1),), path, dynamo=dynamo)
    assert_same(model, path, wave(3, 1) * 2)


def test_the_length_of_a_selection_follows_the_data(path, dynamo):
    def model(x):
        return x - len(x[x > 0]) * len(x.nonzero())

    export(model, (wave(5),), path, dynamo=dynamo)
    assert_same(model, path, wave(5).abs())


INDICES = {
    "later mask": lambda x: (slice(None), x[0, :, 0] > 0),
    "last masks": lambda x: (..., x[0] > 0),
    "mask and list": lambda x: (slice(None), x[0, :, 0] > 0, T([1])),
    "lists apart": lambda x: (T([2, 0]), slice(None), T([1, 0])),
    "new axis": lambda x: (None, T([2, 0])),
    "new axis and slice": lambda x: (None, slice(1, None)),
    "mask and places": lambda x: (x[:, 0, 0] > 0, x[x[:, 0, 0] > 0, 0, 0].long()),
    "true": lambda x: True,
    "list of bools": lambda x: [True, False, True],
}


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("index", INDICES.values(), ids=INDICES)
def test_assignments_by_each_kind_of_index(path, dynamo, index):
    def model(x):
        filled, tripled = x.clone(), x.clone()
        filled[index(x)] = 2.0
        tripled[index(x)] = x[index(x)] * 3
        return filled, tripled

    export(model, (wave(3, 3, 3),), path, dynamo=dynamo)
    assert_same(model, path, -wave(3, 3, 3))


def test_a_write_to_data_reaches_the_tensor(path, dynamo):
    def model(x):
        y = x.clone()
        y.data[0] = 1
        y.data.mul_(x.data)
        return y

    export(model, (wave(3, 2),), path, dynamo=dynamo)
    assert_same(model, path, -wave(3, 2))


def test_a_mask_of_bytes_selects(path, dynamo):
    def model(x):
        return x[:, (x[0] > 0).byte()]

    export(model, (wave(3, 4),), path, dynamo=dynamo)
    assert_same(model, path, -wave(3, 4))


def test_an_assignment_at_a_place_that_a_size_gives(path, dynamo):
    def model(x):
        cache = torch.zeros(2, 9, 3)
        cache[:, x.size(0)] = x[0]
        cache[0, x.size(0) % 3, 1:] = 7
        return cache

    export(model, (wave(4, 3),), path, dynamo=dynamo, verify=False, **dynamic(0))
    assert_same(model, path, wave(6, 3))


BY_A_SIZE = {
    "repeats": lambda x: (x.repeat_interleave(len(x), -1), x.repeat_interleave(len(x))),
    "classes": lambda x: F.one_hot(x.argmax(0), x.size(0)),
    "places": lambda x: x.tensor_split([1, x.size(0) - 1]),
    "filling": lambda x: x.index_fill(1, T([0]), x.size(0)),
    "new_tensor": lambda x: x.new_tensor([x.size(0), 2.5]),
}


@pytest.mark.long(keep=5)
@pytest.mark.parametrize("model", BY_A_SIZE.values(), ids=BY_A_SIZE)
def test_an_argument_that_is_a_dynamic_size(path, dynamo, model):
    export(model, (wave(4, 3),), path, dynamo=dynamo, verify=False, **dynamic(0))
    for rows in (5, 6):
        assert_same(model, path, wave(rows, 3))


@pytest.mark.parametrize("name", ["elu", "leaky_relu"])
def test_a_parameter_that_takes_no_dynamic_size_is_named(path, name):
    class Model(torch.nn.Module):
        def forward(self, x):
            if name == "elu":
                return F.elu(x, 1 / x.size(0))
            return F.leaky_relu(x, 1 / x.size(0))

    with pytest.raises(torch.onnx.OnnxExporterError) as raised:
        export(Model().eval(), (wave(4, 3),), path, **dynamic(0))
    assert f"{name} at {line_of(Model, f'.{name}(')}" in str(raised.value)


def test_a_window_of_a_static_size_stays_a_pooling_node(path, dynamo):
    def model(x):
        return F.avg_pool2d(x, x.size(3)), F.max_pool2d(x, x.size(3) // 2)

    export(model, (wave(2, 2, 4, 4),), path, dynamo=dynamo, **dynamic(0))
    assert {"AveragePool", "MaxPool"} <= {*operators(path)}


def test_a_fourier_transform_of_a_length_that_a_size_gives(path):
    def model(x):
        padded = torch.fft.rfft(x, 2 * x.size(0), 0)
        return torch.fft.irfft(padded**2, x.size(0) + 1, 0)

    export(model, (wave(4, 3),), path, verify=False, **dynamic(0))
    for rows in (5, 6):
        assert_same(model, path, wave(rows, 3))


def test_a_correction_that_is_no_whole_number(path, dynamo):
    def model(x):
        return x.std(1, correction=1.3), x.var(correction=0.5)

    export(model, (wave(2, 5),), path, dynamo=dynamo)
    assert_same(model, path, wave(2, 5) ** 2)


def test_cholesky_tells_where_it_fails(path, dynamo):
    def model(a):
        return torch.linalg.cholesky_ex(a).info

    export(model, (torch.eye(3).repeat(4, 1, 1),), path, dynamo=dynamo)
    diagonals = T([[1.0, 2, 3], [-1, 2, 3], [1, 0, 3], [1, 2, -3]])
    assert_same(model, path, diagonals.diag_embed())


def test_circular_padding_that_crops_a_dynamic_axis(path, dynamo):
    def model(x):
        return F.pad(x, (-1, 1, -2, 1), "circular")

    # Verification would try size 1, where nothing is left and torch reads other memory.
    options = {"dynamo": dynamo, "verify": False, **dynamic(0, 1, 2, 3)}
    export(model, (wave(1, 3, 4, 4),), path, **options)
    assert_same(model, path, wave(2, 3, 6, 5))


@pytest.mark.parametrize("upper", [False, True])
def test_a_cholesky_factor_that_fails_is_left_as_torch_leaves_it(path, upper):
    def model(a):
        return tuple(torch.linalg.cholesky_ex(a, upper=upper))

    export(model, (torch.eye(4).repeat(3, 1, 1),), path)
    a = wave(3, 4, 4) @ wave(3, 4, 4).mT + torch.eye(4)
    a[0, 0, 0], a[1, 2, 2] = -1, -1
    assert_same(model, path, a)


def test_a_nan_stays_in_its_channel_when_a_line_is_resized(path, dynamo):
    def model(x):
        return F.interpolate(x, 3, mode="linear")

    export(model, (x := wave(2, 3, 4),), path, dynamo=dynamo)
    x[0, 1, 1] = torch.nan
    assert_same(model, path, x)


def test_the_runtime_loads_a_product_with_the_result_of_a_loop(path):
    def model(x):
        return torch.linalg.matrix_norm(x, 2, (-1, 0))

    export(model, (wave(2, 3, 2),), path, dynamo=False)
    assert_same(model, path, wave(2, 3, 2) ** 2)
