"""A decision by a size gets both its sides without being asked for, in a package too."""

import pytest
import torch

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from tests.support.symbolics.helpers import dynamic, export, operators, wave

LIBRARY = """\
import torch


def in_pairs(x):
    if x.shape[0] % 2:
        x = torch.nn.functional.pad(x, (0, 0, 0, 1))
    return x.reshape(-1, 2, 3).sum(1)


def _even(x):
    if x.shape[0] > 100:
        return x[:-1]
    return torch.nn.functional.pad(x, (0, 0, 0, 1))

def in_fewer_pairs(x):
    if x.shape[0] % 2:
        x = _even(x)
    return x.reshape(-1, 2, 3).sum(1)

def approximate_in_an_export(x):
    return x.abs() if torch.onnx.is_in_onnx_export() else x.relu()

def by_its_mode(x):
    if torch.onnx.is_in_onnx_export():
        return in_pairs(x)
    return torch.stack([pair.sum(0) for pair in x.split(2)])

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


def is_right(model, path, example, sizes, **options):
    with pytest.warns(ExportWarning, match="example does not reach, at .*") as seen:
        export(model, (wave(example, 3),), path, **options, **dynamic(0))
    for x in (wave(size, 3) for size in sizes):
        torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))
    return str(seen.pop(ExportWarning).message)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("name", ["in_pairs", "in_fewer_pairs"])
def test_the_graph_decides_as_the_library_does(library, path, dynamo, name):
    said = is_right(library[name], path, 6, (9, 10, 101, 102), dynamo=dynamo)
    assert "site-packages" in said and "If" in operators(path)


def test_the_same_holds_outside_a_package(tmp_path, path):
    is_right(saved_in(tmp_path / "project")["in_pairs"], path, 6, (9,), dynamo=False)


def test_the_users_own_decision_is_rewritten_only_if_it_needs_it(library, path):
    def needs_it(x):
        y = library["in_pairs"](x)
        return y if x.shape[0] < 12 else -y

    def does_not(x):
        y = library["in_pairs"](x)
        return y if x.shape[0] < 12 else y * 1

    is_right(needs_it, path, 6, (9, 13), dynamo=False)
    assert operators(path).count("If") == 2
    is_right(does_not, path, 6, (9, 13), dynamo=False)
    assert operators(path).count("If") == 1


def test_a_decision_that_no_graph_can_hold_is_refused(library, path, dynamo):
    with pytest.raises(ExportMismatch, match="decides by a size") as raised:
        export(library["counted"], (wave(6, 3),), path, dynamo=dynamo, **dynamic(0))
    assert "opt_in" not in str(raised.value)
    assert not path.exists()


def test_a_library_that_is_wrong_in_an_export_takes_its_usual_path(
    library, path, dynamo
):
    model = library["approximate_in_an_export"]
    export(model, (wave(4),), path, dynamo=dynamo)
    torch.testing.assert_close(onnx_symbolics.load(path)(wave(4)), wave(4).relu())


def test_a_function_that_only_a_trace_reaches_keeps_both_sides(library, path, dynamo):
    is_right(library["by_its_mode"], path, 4, [5, 8], dynamo=dynamo)
