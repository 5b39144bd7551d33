"""`onnx-symbolics export`, `verify` and `fixes`."""

import sys

import onnx
import pytest

from onnx_symbolics._cli import _fixes, main
from onnx_symbolics.fixes import FIXES, Case, Fix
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
    return Scale(lambda x: int(x.sum())).eval(), torch.ones(3), options

def far():
    options = {"input_names": ["x"], "dynamic_axes": {"x": [0]}, "dynamo": False}
    return Scale(lambda x: 2 if x.shape[0] > 100 else 3).eval(), torch.ones(3), options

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


@pytest.mark.parametrize(
    "command", ["", "export", "verify", "fixes", "matrix", "report", "plan"]
)
def test_help_opens_with_sentences_on_what_the_command_does(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    description = capsys.readouterr().out.split("\n\n")[1]
    assert description[0].isupper() and description.endswith(".")
