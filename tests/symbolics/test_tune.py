"""`tune` keeps the fastest variant that is verified, and its table is true."""

import time

import onnx
import pytest
import torch
from torch import nn

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning, tune
from onnx_symbolics._cli import main
from onnx_symbolics._core import Session
from onnx_symbolics.tuning import _tools, _variants
from tests.support.symbolics.helpers import Model, dynamic, operators, wave

X = wave(4, 128)
OPTIONS = {"dynamo": False, **dynamic(0)}


def layers():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Linear(128, 128, bias=False), nn.GELU(), nn.LayerNorm(128)
    ).eval()


def factory():
    return layers(), (X,), OPTIONS


@pytest.fixture
def fastest(monkeypatch):
    """Make graphs with an operator the quick ones, since real times would be chance."""
    wanted, ready = [], Session.ready

    def slowed(session, inputs):
        run, nodes = ready(session, inputs), operators(session.runtime._model_path)
        rank = next((i for i, op in enumerate(wanted) if op in nodes), len(wanted))
        return lambda: (clock.append(clock[-1] + 1 + rank), run())[1]

    clock = [0]
    monkeypatch.setattr(Session, "ready", slowed)
    monkeypatch.setattr(_variants, "_MOST_ROUNDS", 5)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[-1])
    return wanted


def by_name(tuning):
    return {variant.name: variant for variant in tuning.variants}


def test_without_a_budget_nothing_is_quantized(fastest, path):
    fastest.append("RMSNormalization")

    def model(x):
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * X[0]

    tuning = tune(Model(model), (X,), path, **dynamic(0))
    assert {"default", "opset 23", "opset 23, fused"} < set(by_name(tuning))
    assert not any("int" in name for name in by_name(tuning))
    assert (tuning.kept.name, tuning.kept.runtimes) == ("opset 23", "any with opset 23")
    assert operators(path) == ["RMSNormalization"]
    assert tuning.kept.size == sum(f.stat().st_size for f in path.parent.iterdir())
    torch.testing.assert_close(onnx_symbolics.load(path)(X[:3]), model(X[:3]))


def test_the_fastest_within_the_budget_is_kept_and_its_error_is_true(fastest, path):
    fastest += ["MatMulNBits", "MatMulInteger"]
    model = layers()
    tuning = tune(model, (X,), path, min_cosine=0.9995, time_on=(X[:1],), **OPTIONS)
    rows = by_name(tuning)
    assert rows["int4 in blocks"].seconds <= tuning.kept.seconds < rows["int8"].seconds
    assert rows["int4 in blocks"].fault == "Its cosine similarity is below 0.9995."
    assert rows["int4 in blocks"].size < tuning.kept.size < rows["default"].size / 2
    assert (tuning.kept.name, tuning.kept.runtimes) == (
        "int8 in blocks",
        "ONNX Runtime",
    )
    result, expected = onnx_symbolics.load(path)(X), model(X).detach()
    error = (result - expected).abs().max()
    assert 1e-3 < tuning.kept.error / 2 < error <= tuning.kept.error
    cosine = torch.cosine_similarity(
        *(x.flatten().double() for x in (result, expected)), 0
    )
    assert 0.9995 < tuning.kept.cosine <= cosine + 1e-9 < 1
    assert "Not kept: int4 in blocks. Its cosine" in str(tuning)
    assert list(path.parent.iterdir()) == [path]


def test_each_export_gets_the_options_of_a_generator(fastest, path, monkeypatch):
    def model(x):
        return x * 2 if len(x) % 2 else x

    monkeypatch.setattr(_tools, "FUSIONS", {})
    fixes = (name for name in ["size-branches"])
    tuning = tune(Model(model), (X,), path, opt_in=fixes, **dynamic(0))
    assert [variant.fault for variant in tuning.variants] == [None, None]


class Residual(nn.Sequential):
    def forward(self, x):
        return nn.functional.layer_norm(x + super().forward(x), [128])


@pytest.mark.long
def test_norms_stay_apart_and_only_a_narrowing_product_gets_blocks(
    fastest, path, monkeypatch
):
    fastest += ["MatMulNBits", "Sum"]
    monkeypatch.setattr(_tools, "QUANTIZERS", {"int8 partly in blocks": None})
    torch.manual_seed(0)
    model = Residual(nn.Linear(128, 256), nn.GELU(), nn.Linear(256, 128)).eval()
    tuning = tune(model, (X[None],), path, min_cosine=0.999, **OPTIONS)
    assert tuning.kept.name == "norms apart, int8 partly in blocks"
    kinds = ("MatMulInteger", "MatMulNBits", "Sum")
    assert [op for op in operators(path) if op in kinds] == list(kinds)
    torch.testing.assert_close(
        onnx_symbolics.load(path)(X[None]), model(X[None]), rtol=0, atol=0.05
    )


def test_a_budget_that_nothing_meets_leaves_the_old_file(path, monkeypatch):
    monkeypatch.setattr(_tools, "QUANTIZERS", {})
    path.write_text("old")
    with pytest.raises(
        ExportMismatch, match="(?s)No variant.*default.*error is above 0"
    ):
        tune(layers(), (X,), path, max_error=0, **OPTIONS)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_guard_outlasts_the_tools(fastest, path, monkeypatch):
    fastest.append("MatMulInteger")
    monkeypatch.setattr(_tools, "QUANTIZERS", {"int8": None})
    inner = layers().requires_grad_(False)
    model = Model(lambda x: inner(x).sum() if x.shape[0] > 300 else inner(x))
    model.inner = inner
    with pytest.warns(ExportWarning) as seen:
        assert tune(model, (X,), path, max_error=1, **OPTIONS).kept.name == "int8"
    assert "fails at run time unless x.shape[0] <= 300" in str(
        [w.message for w in seen]
    )
    with pytest.raises(Exception, match="guard: x.shape"):
        onnx_symbolics.load(path)(wave(301, 128))


@pytest.mark.parametrize(
    "script, words",
    [
        ("raise SystemExit('No room.')", "tool fails. No room."),
        (
            "import onnx, sys\n"
            "model = onnx.load(sys.argv[2])\n"
            "model.graph.node[-1].op_type = 'Sub'\n"
            "onnx.save(model, sys.argv[3])",
            "the graph's result differs",
        ),
    ],
)
def test_a_tool_that_fails_or_errs_is_not_kept(
    script, words, fastest, path, monkeypatch
):
    fastest.append("Sub")
    (tool := path.with_name("tool.py")).write_text(script)
    monkeypatch.setattr(_tools, "__file__", str(tool))
    tuning = tune(Model(lambda x: x + 1), (X,), path, **OPTIONS)
    assert tuning.kept.name == "default" and words in by_name(tuning)["fused"].fault
    assert operators(path) == ["Add"]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "options, words",
    [
        ({"max_error": -1}, "max_error must be"),
        ({"min_cosine": 99}, "min_cosine must be"),
        ({"threads": 1.5}, "threads must be"),
        ({"verify": False}, "cannot do with verify=False"),
        ({"time_on": (X[0],)}, "does not take time_on"),
    ],
)
def test_bad_options_are_named(options, words, path):
    with pytest.raises(ValueError, match=words):
        tune(layers(), (X,), path, **OPTIONS, **options)
    assert not list(path.parent.iterdir())


def test_verify_gives_the_figures_of_another_tools_file(path, capsys):
    model, args, options = factory()
    torch.onnx.export(model, args, stock := path.with_name("stock.onnx"), **options)
    _tools.QUANTIZERS["int8"](str(stock), str(path))
    command = ["verify", f"{__name__}:factory", str(path)]
    for budget, status in (
        ([], 1),
        (["--max-error=1e-4"], 1),
        (["--min-cosine=0.99"], 0),
    ):
        assert main(command + budget) == status
        name, size, _, spent, _, error, cosine, *runtimes = (
            capsys.readouterr().out.splitlines()[-1].split()
        )
        assert (name, size, runtimes[0]) == ("model.onnx", "0.02", "any")
        assert float(spent) > 0 and 1e-3 < float(error) < 1 and 0.99 < float(cosine) < 1


def test_an_operator_of_the_runtimes_own_in_onnxs_domain_is_run(path):
    model = nn.RMSNorm(128, eps=1e-5).eval()
    onnx_symbolics.export(model, (X,), path, opset_version=23, verbose=False)
    graph = onnx.load(path)
    graph.graph.node[0].op_type = "SimplifiedLayerNormalization"
    onnx.save(graph, path)
    assert onnx_symbolics.verify(model, (X,), path).cosines["result"] > 0.999999
