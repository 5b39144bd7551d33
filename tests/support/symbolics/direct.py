"""Judges a file in ONNX Runtime itself, at sizes that verification does not try."""

import numpy
import onnxruntime
import torch
from torch.utils._pytree import tree_leaves

from tests.support.symbolics.helpers import export, wave


def tensor(shape, dtype, n):
    values = wave(*(n if size == "n" else size for size in shape)) * 1.5
    if dtype == torch.bool:
        return values > 0
    return (values.abs() if dtype == torch.uint8 else values).to(dtype)


def agrees(
    model, shape, path, dtype=torch.float32, example=4, sizes=(7, 2, 1, 0), **options
):
    """Exports a function of one tensor, and runs it at each size of the axes named "n"."""
    axes = {axis: "n" for axis, size in enumerate(shape) if size == "n"}
    if axes and options["dynamo"]:
        options["dynamic_shapes"] = ((axes,),)
    elif axes:
        options["dynamic_axes"] = {"x": axes}
    options.setdefault("opset_version", 18)
    x = tensor(shape, dtype, example)
    export(model, (x,), path, input_names=["x"], verify=False, **options)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    tolerance = {"rtol": 1e-2, "atol": 1e-2} if dtype == torch.float16 else {}
    for n in (example, *sizes) if axes else (example,):
        x = tensor(shape, dtype, n)
        results = session.run(None, {i.name: x.numpy() for i in session.get_inputs()})
        torch.testing.assert_close(
            [torch.from_numpy(numpy.array(result)) for result in results],
            [torch.as_tensor(leaf) for leaf in tree_leaves(model(x))],
            equal_nan=True,
            msg=lambda text, n=n: f"At size {n}: {text}",
            **tolerance,
        )
