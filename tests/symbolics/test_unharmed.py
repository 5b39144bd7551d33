"""After an export or a verification, the model and torch's settings are as before."""

import contextlib
import copy
import subprocess
import sys

import numpy
import pytest
import torch
from torch import nn

import onnx_symbolics
from onnx_symbolics import ExportMismatch
from onnx_symbolics._core import Snapshot, _weights, preserved
from tests.support.symbolics.helpers import export, wave

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def our_warnings_are_errors():
    """Not here: these models warn that they keep state."""


@pytest.fixture(params=[0, 2**26], ids=["watched", "copied"])
def any_size(request, monkeypatch):
    monkeypatch.setattr(_weights, "MAX_COPIED_BYTES", request.param)


class Weight(nn.Parameter):
    pass


WRITES = {
    "through data": lambda w: w.data.add_(1),
    "through a view": lambda w: w.detach().T[0].mul_(3),
    "as out": lambda w: torch.neg(w.data, out=w.data),
    "in a list": lambda w: torch._foreach_add_([w.data], 1),
    "by an operator": lambda w: w.data.__iadd__(1),
    "by index": lambda w: w.data.__setitem__(0, 1),
    "in a layer": lambda w: nn.functional.relu(w.data, inplace=True),
    "by an ATen operator": lambda w: torch.ops.aten.mul_(w.data, 2),
    "as at the start": lambda w: nn.init.constant_(w, 2),
    "through numpy": lambda w: w.detach().numpy().__iadd__(1),
    "by assignment": lambda w: setattr(w, "data", w.data + 1),
    "both ways": lambda w: setattr(w, "data", w.data.add_(1).T * 2),
    "to a flag": lambda w: w.requires_grad_(False),
}


class Folding(nn.Linear):
    """Changes its weight on the way to eval mode, as a LoRA layer does."""

    def __init__(self, write, ending=None):
        super().__init__(3, 3)
        self.weight = Weight(self.weight.data)
        self.write, self.ending, self.folded = write, ending, False

    def train(self, mode=True):
        if not mode and not self.folded:
            self.write(self.weight)
            self.folded = True
        return super().train(mode)

    def forward(self, x):
        return super().forward(self.ending(x) if self.ending else x)


@contextlib.contextmanager
def unchanged(model):
    before, memory = copy.deepcopy(model.state_dict()), model.weight.data_ptr()
    yield
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert model.weight.data_ptr() == memory
    assert model.training and model.weight.requires_grad and not model.folded


@pytest.mark.parametrize("write", WRITES)
def test_a_weight_that_eval_mode_changes_comes_back(any_size, path, write):
    with unchanged(model := Folding(WRITES[write])):
        export(model, (wave(2, 3),), path, dynamo=False)
        assert onnx_symbolics.verify(model, (wave(2, 3),), path).checked


def interrupt(x):
    if not torch._C._get_tracing_state():
        raise KeyboardInterrupt
    return x


@pytest.mark.parametrize(
    "ending, error",
    [
        (interrupt, KeyboardInterrupt),
        (lambda x: x + bool(torch._C._get_tracing_state()), ExportMismatch),
        (lambda x: x.view(7), RuntimeError),
    ],
)
def test_it_comes_back_after_a_failure_too(any_size, path, ending, error):
    model = Folding(WRITES["through data"], ending)
    with unchanged(model), pytest.raises(error):
        export(model, (wave(2, 3),), path, dynamo=False)


def test_what_a_call_writes_comes_back(any_size, path, dynamo):
    model = nn.Sequential(nn.Embedding(4, 3, max_norm=0.1), nn.BatchNorm1d(3))
    before = copy.deepcopy(model.state_dict())
    with contextlib.suppress(ExportMismatch, torch.onnx.OnnxExporterError):
        export(model, (torch.tensor([0, 2, 3]),), path, dynamo=dynamo)
    with preserved(model):
        model(torch.tensor([0, 1]))
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_an_interrupt_does_not_cut_the_restoring_short(monkeypatch):
    restore, interrupts = _weights.Contents.restore, [KeyboardInterrupt]

    def interrupted(contents):
        if interrupts:
            raise interrupts.pop()
        restore(contents)

    monkeypatch.setattr(_weights.Contents, "restore", interrupted)
    model = Folding(WRITES["through data"])
    with unchanged(model), pytest.raises(KeyboardInterrupt), preserved(model):
        model.eval()


def test_only_a_large_weight_that_is_written_is_copied(monkeypatch):
    monkeypatch.setattr(_weights, "MAX_COPIED_BYTES", 0)
    model = nn.Sequential(Folding(WRITES["through data"]), nn.Linear(3, 3))
    model.register_buffer("table", wave(3))
    with (snapshot := Snapshot(model)).restoring():
        with preserved(model):
            model(wave(3))
        model.eval()
    copied = [
        kept.name for kept in snapshot._contents._tensors if kept.copy is not None
    ]
    assert copied == ["0.weight"]


def test_a_large_array_cannot_be_written(monkeypatch):
    monkeypatch.setattr(_weights, "MAX_COPIED_BYTES", 0)
    model = nn.Identity()
    model.table = numpy.zeros(3)
    with pytest.raises(ValueError, match="read-only"), preserved(model):
        model.table[0] = 1
    assert model.table.flags.writeable and not model.table.any()


def test_the_random_generator_is_as_before(path, dynamo):
    before = torch.get_rng_state()
    export(lambda x: x + torch.rand(3), (wave(3),), path, dynamo=dynamo)
    assert torch.equal(torch.get_rng_state(), before)


# In a process of its own, since cuDNN's default precision cannot be set again.
PRECISIONS = """
import sys, torch, onnx_symbolics
from onnx_symbolics._core._settings import full_precision

backends = torch.backends

def settings():
    owners = backends, backends.cuda.matmul, backends.cudnn, backends.cudnn.conv
    owners += backends.cudnn.rnn, backends.mkldnn, backends.mkldnn.matmul
    found = [owner.fp32_precision for owner in owners]
    for read in (torch.get_float32_matmul_precision, lambda: backends.cudnn.allow_tf32):
        try:
            found.append(read())
        except RuntimeError:
            found.append("mixed")
    return found

def export():
    before = settings()
    for dynamo in (True, False):
        onnx_symbolics.export(torch.nn.Linear(2, 2).eval(), (torch.ones(1, 2),),
                              sys.argv[1], dynamo=dynamo, stock_fallback=False)
        assert settings() == before, (settings(), before)

def turn_off():
    before = settings()
    with full_precision(on_gpu=True):
        assert settings()[1:] == [*["ieee"] * 6, "highest", False], settings()
    assert settings() == before, (settings(), before)

backends.fp32_precision = "tf32"
export()
backends.fp32_precision = "ieee"
assert settings()[:7] == ["ieee"] * 7, "They no longer follow the generic setting."
backends.fp32_precision = "none"
for level in ("high", "medium"):
    torch.set_float32_matmul_precision(level)
    export()
    turn_off()
backends.cudnn.conv.fp32_precision = "ieee"
export()
turn_off()
"""


@pytest.mark.long
def test_both_generations_of_precision_settings_work_and_come_back(path):
    command = [sys.executable, "-c", PRECISIONS, path]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-2000:]
