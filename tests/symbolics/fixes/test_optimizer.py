import random

import torch

import onnx_symbolics
from tests.support.symbolics.helpers import export, operators, wave


def test_small_constants_stay(onnx_cell):
    def model(x):
        near = 1.000005
        return (
            *((x + 1e-8).log(), (1e-9 + x).log(), (x - 1e-8).sign()),
            *(((x * near) - x) * 1e6, ((x / near) - x) * 1e6, x / (x.norm() + 1e-9)),
        )

    onnx_cell.check(
        model, (torch.tensor([0.0, 1, 2]),), more_inputs=[(torch.zeros(3),)]
    )


def test_true_no_ops_still_go_and_clamps_still_fuse(path):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(
                torch.nn.Conv1d(2, 2, 1), torch.nn.BatchNorm1d(2)
            )

        def forward(self, x):
            y = (self.layers(x) + 0) * 1 / 1 - 0
            return y.relu().clamp(-1.0, 5.0).clamp(max=0.5)

    export(Model().eval(), (wave(1, 2, 3),), path)
    assert operators(path) == ["Conv", "Clip"]


def test_any_chain_of_clamps_keeps_its_values(path):
    """All start from one value, which is where stock mixes up their bounds."""
    chance = random.Random(4)

    def clamp():
        low, high = (float(chance.randint(-3, 3)) for _ in range(2))
        return chance.choice(
            [
                torch.relu,
                lambda x: x.clamp(low, high),
                lambda x: x.clamp(min=low),
                lambda x: x.clamp(max=high),
                lambda x: torch.maximum(x, torch.tensor(low)),
                lambda x: torch.minimum(x, torch.tensor(high)),
                lambda x: torch.minimum(x, torch.tensor([[high]])),
            ]
        )

    chains = [[clamp() for _ in range(chance.randint(2, 3))] for _ in range(80)]

    def model(x):
        results = []
        for chain in chains:
            results.append(x)
            for step in chain:
                results[-1] = step(results[-1])
        return results

    export(model, (torch.linspace(-4, 4, 17),), path, rtol=0, atol=0)
    assert len(operators(path)) < sum(map(len, chains)) * 2 / 3


def test_optimizing_the_program_later_keeps_values_too(path):
    program = export(
        lambda x: (x + 1e-8).log(), (torch.zeros(1),), None, optimize=False
    )
    program.optimize()
    program.save(path)
    assert onnx_symbolics.load(path)(torch.zeros(1)).isfinite().all()
