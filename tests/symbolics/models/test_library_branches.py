"""A decision by a size in an installed package is exported without being asked for."""

import pytest
import torch

import onnx_symbolics
from onnx_symbolics import ExportMismatch
from tests.symbolics.helpers import dynamic, export, operators, wave

LIBRARY = """\
import torch


def in_pairs(x):
    if x.shape[0] % 2:
        x = torch.nn.functional.pad(x, (0, 0, 0, 1))
    return x.reshape(-1, 2, 3).sum(1)


def counted(x):
    parts = [x]
    if x.shape[0] % 2:
        parts.append(x)
    return sum(parts)
"""


def saved_in(folder):
    folder.mkdir()
    (folder / "layers.py").write_text(LIBRARY)
    code = compile(LIBRARY, str(folder / "layers.py"), "exec")
    exec(code, names := {})
    return names


@pytest.fixture
def library(tmp_path):
    return saved_in(tmp_path / "site-packages")


def test_the_graph_decides_as_the_library_does(library, path, dynamo):
    model = library["in_pairs"]
    export(model, (wave(6, 3),), path, dynamo=dynamo, **dynamic(0))
    assert "If" in operators(path)
    for x in (wave(9, 3), wave(10, 3)):
        torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))


def test_the_same_code_outside_a_package_is_refused(tmp_path, path):
    model = saved_in(tmp_path / "project")["in_pairs"]
    with pytest.raises(ExportMismatch, match="opt_in"):
        export(model, (wave(6, 3),), path, dynamo=False, **dynamic(0))


def test_the_users_own_decision_is_not_rewritten_with_it(library, path):
    def model(x):
        y = library["in_pairs"](x)
        return y if x.shape[0] < 12 else -y

    with pytest.raises(ExportMismatch, match=r"(?s)else -y.*opt_in"):
        export(model, (wave(6, 3),), path, dynamo=False, **dynamic(0))
    assert not path.exists()


def test_a_decision_that_no_graph_can_hold_is_refused(library, path, dynamo):
    with pytest.raises(ExportMismatch, match="decides by a size") as raised:
        export(library["counted"], (wave(6, 3),), path, dynamo=dynamo, **dynamic(0))
    assert "opt_in" not in str(raised.value)
    assert not path.exists()
