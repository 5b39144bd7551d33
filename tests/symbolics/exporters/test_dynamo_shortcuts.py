"""What only saves the dynamo exporter time changes nothing in its graph."""

import torch

from onnx_symbolics.exporters.dynamo._shortcuts import shortcuts
from tests.support.symbolics.helpers import Model, wave


def test_the_optimizer_applies_the_same_rules_with_the_shortcuts():
    layers = torch.nn.Sequential(torch.nn.Conv1d(2, 2, 1), torch.nn.BatchNorm1d(2))
    model = Model(torch.nn.Sequential(layers, torch.nn.ReLU(), torch.nn.ReLU6()))

    def nodes():
        program = torch.onnx.export(model, (wave(1, 2, 3),), verbose=False)
        return [(n.op_type, [v.name for v in n.inputs]) for n in program.model.graph]

    with shortcuts():
        quick = nodes()
    assert quick == nodes()
    assert [op_type for op_type, _ in quick] == ["Conv", "Clip"]
