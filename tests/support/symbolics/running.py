"""Exports with verification on, and then runs the file on inputs that it never saw."""

import torch
from torch.utils._pytree import tree_leaves

import onnx_symbolics
from tests.support.symbolics.helpers import export


class Using(torch.nn.Module):
    """A function of some layers and the inputs."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, torch.nn.ModuleList(layers)
        self.eval()

    def forward(self, *inputs):
        return self.function(*self.layers, *inputs)


def holds(model, example, others, path, axes=(), tolerance=1e-4, **options):
    """`axes` names the dynamic ones of each input, as {0: "batch"}."""
    if axes:
        named = {f"input{index}": own for index, own in enumerate(axes)}
        options |= {"input_names": list(named), "dynamic_axes": named}
    program = export(model, example, path, **options)
    run = onnx_symbolics.load(path)
    for inputs in (example, *others):
        with torch.no_grad():
            expected = tree_leaves(model(*inputs))
        torch.testing.assert_close(
            tree_leaves(run(*inputs)), expected, rtol=tolerance, atol=tolerance
        )
    return program
