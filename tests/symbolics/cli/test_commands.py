"""`onnx-symbolics export`, `verify` and `fixes`."""

import sys

import onnx
import pytest
import torch

from onnx_symbolics._cli import _fixes, main
from onnx_symbolics.exporters import _stock
from onnx_symbolics.fixes import FIXES, Case, Fix
from onnx_symbolics.matrix import _runner
from tests.support.symbolics.helpers import wave

ZOO = """
import torch

class Scale(torch.nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        return x * self.factor(x)

def double():
    return Scale(lambda x: 2).eval(), (torch.ones(3),)

def triple():
    return Scale(lambda x: 3).eval(), torch.ones(3), {"more_inputs": [torch.zeros(3)]}

def burned_in():
    options = {"input_names": ["x"], "dynamic_axes": {"x": [0]}, "dynamo": False}
    return Scale(lambda x: x.numpy().sum()).eval(), torch.ones(3), options

def far():
    options = {"input_names": ["x"], "dynamic_axes": {"x": [0]}, "dynamo": False}
    return Scale(lambda x: 2 if x.shape[0] > 100 else 3).eval(), torch.ones(3), options

def fails():
    return torch.nn.Linear("wide", 3)

def model_alone():
    return Scale(len)

def broken():
    return 1 / 0
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    (tmp_path / "zoo.py").write_text(ZOO, "utf-8-sig", newline="\r\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(command, status=0):
        assert main(command.split()) == status
        return "".join(capsys.readouterr())

    yield run
    sys.modules.pop("zoo", None)


def test_verify_accepts_an_exported_file_for_its_own_model_alone(run):
    output = run("export zoo:double m.onnx --exporter torchscript --opset 13")
    assert output.startswith("Agrees with eager on the example.\n")
    assert output.endswith("The largest error in result is 0.\nWrote m.onnx.\n")
    assert onnx.load("m.onnx").opset_import[0].version == 13
    assert "Agrees" in run("verify zoo.py:double m.onnx")
    assert "diverges is aten::mul" in run("verify zoo:triple m.onnx", 1)
    assert "more_inputs[0]" in run("verify zoo:triple m.onnx --atol 2")


def test_verify_fails_on_a_graph_that_it_saw_wrong_at_a_far_size(run):
    run("export zoo:far m.onnx --no-verify")
    assert "axis 0 of x at 101" in run("verify zoo:far m.onnx", 1)


def test_a_wrong_graph_is_not_written(run, tmp_path):
    assert "kept the example's value" in run("export zoo:burned_in m.onnx", 1)
    assert not (tmp_path / "m.onnx").exists()
    assert "Not verified" in run("export zoo:burned_in m.onnx --no-verify")


@pytest.mark.parametrize(
    "command, words",
    [
        ("export zoo m.onnx", "not of the form module:factory"),
        ("export zo:double m.onnx", "No module named 'zo'"),
        ("export zoo:fails m.onnx", 'zoo.py:27 (`return torch.nn.Linear("wide", 3)`)'),
        ("export zoo:treble m.onnx", "zoo has no function treble"),
        ("export zoo:model_alone m.onnx", "must return (model, args)"),
        ("export zoo:broken m.onnx", "ZeroDivisionError"),
        ("export zoo:double absent/m.onnx", "absent does not exist"),
        ("verify zoo:double absent.onnx", "No such file"),
        ("verify zoo:double zoo.py", "zoo.py is not an ONNX model"),
    ],
)
def test_bad_input_is_one_sentence(run, command, words):
    (line,) = run(command, 2).splitlines()
    assert words in line


def test_fixes_lists_each_with_its_reason_and_cases(run):
    output = run("fixes")
    for fix in FIXES:
        assert f"{fix.name}: {fix.reason}\n" in output
        assert all(f"    {case.name}\n" in output for case in fix.cases)


def test_check_tells_needed_fixes_from_the_rest(monkeypatch, capfd):
    def fix(name, model):
        return Fix(
            name,
            "",
            [Case("case", model, (wave(3) + 3,), (0,), exporters=("torchscript",))],
        )

    both = [fix("old", lambda x: x + 1), fix("live", lambda x: x * int(x.sum()))]
    monkeypatch.setattr(_fixes, "FIXES", both)
    assert main(["fixes", "--check"]) == 0
    old, live = capfd.readouterr().out.split("live:")
    assert "stock is right" in old and "Not needed" in old
    assert "stock fails under torchscript" in live and " Needed" in live


@pytest.fixture
def check(monkeypatch, capfd):
    """Runs `fixes --check` on one case, and then on a fix that stock still needs."""

    def check(model, status, exporter="torchscript", **fields):
        args = (wave(3) + 3,)
        first = Case("case", model, args, exporters=(exporter,), **fields)
        live = Case(
            "case", lambda x: x * int(x.sum()), args, (0,), (), ("torchscript",)
        )
        both = [Fix("first", "", [first]), Fix("live", "", [live])]
        monkeypatch.setattr(_fixes, "FIXES", both)
        assert main(["fixes", "--check"]) == status
        output, errors = capfd.readouterr()
        assert "Traceback" not in output + errors
        return *output.split("live:"), errors

    return check


def test_check_counts_a_refusal_by_stocks_exporter(check):
    first, _, errors = check(torch.special.bessel_j0, 0)
    assert "stock fails under torchscript" in first and not errors


def test_check_counts_a_graph_that_does_not_run(check):
    fields = {"dynamic": (0,), "more_inputs": ((wave(5),),)}
    first, _, _ = check(lambda x: x.reshape(len(x), 1) + 1, 0, **fields)
    assert "stock fails under torchscript" in first


@pytest.mark.parametrize(
    "model, words, state",
    [
        (torch.special.bessel_j0, "special_bessel_j0", "is right"),
        (torch.special.bessel_j0, "other words", "fails"),
        (lambda x: x.select(4, 0), "other words", "fails"),
        (lambda x: x + 1, "other words", "is right"),
    ],
)
def test_check_holds_stock_to_the_words_of_a_refusal(check, model, words, state):
    assert f"stock {state}" in check(model, 0, refusal=words)[0]


class Unbuildable(torch.nn.Module):
    def __init__(self):
        raise KeyError("size")


@pytest.mark.parametrize(
    "model, fields, cause",
    [
        (lambda x: x.select(4, 0), {}, "IndexError"),
        (Unbuildable, {}, "KeyError"),
        (
            lambda x: torch.special.bessel_j0(x.view(3)),
            {"more_inputs": ((wave(4),),)},
            "invalid for input of size 4",
        ),
    ],
)
def test_check_fails_on_a_case_that_eager_rejects(check, model, fields, cause):
    first, live, errors = check(model, 1, **fields)
    assert "case: not checked" in first and "Not known" in first
    assert " Needed" in live
    (line,) = errors.splitlines()
    assert "first.case fails in eager PyTorch" in line and cause in line


def test_check_fails_on_a_missing_package(check, monkeypatch):
    def export(*args, **options):
        raise RuntimeError("The export failed.") from ImportError("No module named 'a'")

    monkeypatch.setattr(_stock, "stock_export", export)
    first, _, errors = check(lambda x: x + 1, 1)
    assert "stock fails" not in first
    assert "first.case could not be checked under torchscript" in errors
    assert "No module named 'a'" in errors


def test_check_fails_on_a_fault_in_verification(check, monkeypatch):
    monkeypatch.setattr(_runner, "check", lambda *_: 1 / 0)
    first, _, errors = check(lambda x: x + 1, 1)
    assert "stock fails" not in first
    assert "first.case" in errors and "ZeroDivisionError" in errors


def test_check_fails_on_a_fault_of_ours_inside_stocks_export(check, monkeypatch):
    monkeypatch.setattr("onnx_symbolics.exporters.dynamo._shortcuts._may_match", None)
    first, _, errors = check(lambda x: x + 1, 1, "dynamo")
    assert "stock fails" not in first
    assert "first.case could not be checked under dynamo. TypeError" in errors


@pytest.mark.parametrize(
    "command", ["", "export", "verify", "fixes", "matrix", "report", "plan"]
)
def test_help_opens_with_sentences_on_what_the_command_does(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    description = capsys.readouterr().out.split("\n\n")[1]
    assert description[0].isupper() and description.endswith(".")
