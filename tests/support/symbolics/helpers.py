import inspect
import warnings

import onnx
import onnx_ir as ir
import torch

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from onnx_symbolics.fixes._fix import wave

__all__ = [
    "REFUSALS",
    "Model",
    "agrees",
    "dynamic",
    "export",
    "export_unreached",
    "line_of",
    "operators",
    "wave",
]
REFUSALS = (ExportMismatch, torch.onnx.OnnxExporterError)


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.eval()

    def forward(self, *args):
        return self.function(*args)


def export(model, args, path, **options):
    model = Model(model) if inspect.isroutine(model) else model
    options = {"verbose": False, "stock_fallback": False, **options}
    return onnx_symbolics.export(model, args, path, **options)


def dynamic(*axes):
    """The options that make these axes of the first input dynamic."""
    return {"input_names": ["x"], "dynamic_axes": {"x": {a: f"n{a}" for a in axes}}}


def operators(path):
    nodes = ir.from_proto(onnx.load(path)).graph.all_nodes()
    return [node.op_type for node in nodes if node.op_type != "Constant"]


def line_of(function, text):
    """`file:line` of the one line of `function` that holds `text`."""
    lines, first = inspect.getsourcelines(function)
    (index,) = (i for i, line in enumerate(lines) if text in line)
    return f"{inspect.getsourcefile(function)}:{first + index} "


def agrees(path, model, *inputs):
    run = onnx_symbolics.load(path)
    for x in inputs:
        torch.testing.assert_close(run(x), model(x), rtol=1e-4, atol=1e-4)


def export_unreached(*args, **options):
    """Export, with no warning but that of code which the example does not reach."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "To keep both sides", ExportWarning)
        return export(*args, **options)
