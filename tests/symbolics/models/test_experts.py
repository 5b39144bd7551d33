"""Mixtures of experts keep their routing free."""

import pytest
import torch
import torch.nn.functional as F
from onnxscript import opset18

from tests.support.symbolics.helpers import export, line_of, operators, wave
from tests.support.symbolics.running import Using, holds

WEIGHTS, ROUTER = wave(4, 8, 8), wave(8, 4) ** 3


def library_operator(name, scale):
    def eager(
        rows: torch.Tensor, weight: torch.Tensor, offs: torch.Tensor
    ) -> torch.Tensor:
        return F.grouped_mm(rows, weight, offs=offs) * scale

    op = torch.library.custom_op(f"test_experts::{name}", eager, mutates_args=())
    op.register_fake(
        lambda rows, weight, offs: rows.new_empty(rows.shape[0], weight.shape[2])
    )
    return getattr(torch.ops.test_experts, name)


SAME, OTHER = library_operator("grouped_same", 1), library_operator("grouped_other", 2)


def mixture(multiply):
    def run(x):
        shares, chosen = (x @ ROUTER).softmax(-1).topk(2)
        experts, order = chosen.flatten().sort()
        ends = experts.float().histc(4, 0, 3).cumsum(0, dtype=torch.int32)
        rows = multiply(x[order // 2], WEIGHTS, offs=ends)
        rows = torch.empty_like(rows).index_copy(0, order, rows)
        return (rows.view(-1, 2, 8) * shares[..., None]).sum(1)

    return Using(run)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("multiply", [F.grouped_mm, SAME], ids=["torch", "library"])
def test_tokens_reach_experts_that_the_example_left_idle(multiply, path, dynamo):
    example, others = (wave(1, 8).repeat(3, 1),), [(wave(19, 8) ** 3,), (-wave(1, 8),)]
    options = {"dynamo": dynamo, "opset_version": 18 if multiply is SAME else 13}
    holds(mixture(multiply), example, others, path, [{0: "tokens"}], **options)
    assert operators(path).count("MatMul") == 1 + len(WEIGHTS)


def test_an_operator_that_only_has_the_name_is_refused(path, dynamo):
    with pytest.raises(
        torch.onnx.OnnxExporterError, match="grouped_other at .*test_experts"
    ):
        export(mixture(OTHER), (wave(3, 8),), path, dynamo=dynamo)


def test_groups_of_columns_and_of_the_inner_axis(path):
    def run(a, b, ends):
        return (
            F.grouped_mm(WEIGHTS[:2], b, offs=ends),
            F.grouped_mm(a, b, offs=ends),
            F.grouped_mm(WEIGHTS, WEIGHTS),
        )

    a, b, ends = wave(4, 8), wave(8, 8) ** 3, torch.tensor([4, 8], dtype=torch.int32)
    holds(Using(run), (a, b, ends), [(a, b, ends * (ends > 4))], path)


def test_routing_in_python_is_refused_with_its_line(path):
    def run(x):
        for expert in (x @ ROUTER).argmax(-1).unique():
            x = x @ WEIGHTS[expert]
        return x

    with pytest.raises(torch.onnx.OnnxExporterError, match="torch.cond") as raised:
        export(run, (wave(3, 8),), path)
    assert line_of(run, "for expert") in str(raised.value)


def test_the_users_own_translation_comes_first(path, dynamo):
    options = {"dynamo": dynamo, "verify": False}
    if dynamo:
        options["custom_translation_table"] = {
            SAME.default: lambda x, *_, **__: opset18.Sin(x)
        }
    name = "test_experts::grouped_same"
    torch.onnx.register_custom_op_symbolic(name, lambda g, x, *_: g.op("Sin", x), 9)
    try:
        export(mixture(SAME), (wave(3, 8),), path, **options)
    finally:
        torch.onnx.unregister_custom_op_symbolic(name, 9)
    assert "Sin" in operators(path)
