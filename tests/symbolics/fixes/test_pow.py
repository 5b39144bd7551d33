import itertools
import warnings

import pytest
import torch
import torch.nn.functional as F

import onnx_symbolics
from onnx_symbolics._compat import jit
from tests.support.symbolics.helpers import Model, dynamic, export, operators, wave

DTYPES = [
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
]
NUMBERS = [True, 0, 3, 0.5, -1.5]
T = torch.tensor


def accepted(base, exponent):
    try:
        return torch.pow(base, exponent) is not None
    except (RuntimeError, TypeError):
        return False


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.long(keep=1)
def test_every_pair_of_dtypes_promotes_as_in_torch(onnx_cell, dtype):
    """One graph holds them all. Verification compares each result's dtype and values."""
    # ONNX has bfloat16 from opset 13.
    usable = [d for d in DTYPES if d != torch.bfloat16 or onnx_cell.opset >= 13]
    if dtype not in usable:
        pytest.skip("no bfloat16")
    base = T([2, 3, 1, 0]).to(dtype)
    others = [T([3, 0, 2, 1]).to(d) for d in usable] + [T(2).to(d) for d in usable]
    tensors = [base, base[1].clone(), *others]
    operands = [*tensors, *NUMBERS]
    numbers = range(len(tensors), len(operands))
    pairs = [
        *itertools.product([0], range(2, len(operands))),
        *itertools.product([1], [*range(2, 2 + len(usable)), *numbers]),
        *itertools.product(numbers, [0, 1]),
    ]
    pairs = [(a, b) for a, b in pairs if accepted(operands[a], operands[b])]
    assert len(pairs) > 35

    def powers(*tensors):
        operands = [*tensors, *NUMBERS]
        return [torch.pow(operands[a], operands[b]) for a, b in pairs]

    onnx_cell.check(powers, tuple(tensors))


def test_integer_powers_are_exact(onnx_cell):
    bases = [3, -3, 7, 2, 1, -1, -1, 0, 5, 3, -1]
    exponents = [39, 39, 22, -1, -5, -3, -4, 0, -2, 2**40 + 1, -(2**63)]
    path = onnx_cell.check(lambda a, b: (a**b, a**39, 3**b), (T(bases), T(exponents)))
    general, fixed, _ = onnx_symbolics.load(path)(T(bases), T(exponents))
    assert general[:9].tolist() == [3**39, -(3**39), 7**22, 0, 1, -1, 1, 1, 0]
    assert fixed[0] == 3**39


def test_narrow_integers_wrap_and_shapes_broadcast(onnx_cell):
    a, b = T([[3], [-7]], dtype=torch.int8), T([0, 5, 100, -1], dtype=torch.int8)
    onnx_cell.check(lambda a, b: (a**b, a[:0] ** b), (a, b))


def test_a_float_base_gets_no_needless_cast(onnx_cell):
    assert operators(onnx_cell.check(lambda x: x**2, (wave(3),))) == ["Pow"]
    path = onnx_cell.check(torch.pow, (wave(3), T([2, -3, 0])))
    # Before opset 12 both inputs of Pow have one type.
    assert operators(path) == (["Pow"] if onnx_cell.opset >= 12 else ["Cast", "Pow"])


def test_roots_of_zero_and_infinity_are_as_in_torch(onnx_cell):
    onnx_cell.check(lambda x: (x**0.5, x**-0.5), (T([-torch.inf, 0, 4, torch.inf]),))


def test_a_dynamic_size_may_be_either_operand(onnx_cell):
    def model(x):
        return x ** x.shape[0], x.shape[0] ** x, x * x.shape[0] ** 2

    onnx_cell.check(model, (T([1, 2, 3]),), **dynamic(0))


def scripted_powers(a, b, x):
    return a**x, a.pow(b), a**2.5, 2**b, a.clone().pow_(b), x.clone().pow_(a)


def indirectly(a, b, x):
    y = a.clone()
    y **= b
    half = x.half().pow_(x)
    return (
        y,
        half,
        torch.float_power(a, x),
        F.lp_pool1d(x[None, None], 2, 2),
        a.square(),
    )


INPUTS = (T([3, 2, 7]), T([39, -1, 2]), T([0.5, 1.5, 2.0]))


@pytest.mark.onnx_min_opset(10)
def test_the_fix_applies_in_place_and_inside_other_functions(onnx_cell):
    onnx_cell.check(indirectly, INPUTS)


@pytest.mark.long(keep=1)
def test_the_fix_applies_in_scripted_code(onnx_cell):
    script = jit.script(scripted_powers)
    onnx_cell.check(script, INPUTS)
    onnx_cell.check(lambda *args: script(*args), INPUTS)


def test_the_fix_applies_in_an_exported_program(path):
    with warnings.catch_warnings(action="ignore"):
        program = torch.export.export(Model(scripted_powers), INPUTS)
    export(program, (), path)
    assert onnx_symbolics.load(path)(*INPUTS)[1].tolist() == [3**39, 0, 49]
