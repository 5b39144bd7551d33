"""Makes one call with stock and with ours, and judges both files by ONNX Runtime alone."""

import contextlib
import copy
import dataclasses
import io
import os
import re
import warnings
from collections.abc import Callable

import numpy
import onnx
import onnxruntime
import pytest
import torch
from torch.utils._pytree import tree_leaves

import onnx_symbolics
from onnx_symbolics.exporters.dynamo._shortcuts import shortcuts
from tests.support.symbolics.helpers import wave

DYNAMO, TORCHSCRIPT = "dynamo", "torchscript"
# The release on which `stock_wrong` was recorded. Another may have mended a fault.
RECORDED = torch.__version__.startswith("2.13.")
X, Y, Z = wave(2, 3), wave(2, 3) * 2 + 1, wave(2, 3).exp()


def layers():
    """Wide enough for a data file."""
    linear = torch.nn.Linear
    return torch.nn.Sequential(linear(3, 300), torch.nn.ReLU(), linear(300, 3)).eval()


def net(forward, **members):
    """A module in eval mode. `forward` takes the module first."""
    module = type("Net", (torch.nn.Module,), {"forward": forward})()
    for name, member in members.items():
        setattr(module, name, member)
    return module.eval()


def both(reason):
    return {DYNAMO: reason, TORCHSCRIPT: reason}


@dataclasses.dataclass
class Row:
    # A module, or a function that builds one.
    model: object
    args: object
    # The keywords of `export`.
    options: dict
    only: str | None = None
    # Why stock fails, or writes a wrong file, by exporter.
    stock_wrong: dict = dataclasses.field(default_factory=dict)
    # The graph's inputs, in order or by name. By default, the call's in order.
    feeds: list | dict | None = None
    # The outputs, in order or by name, given the model. By default, eager's in order.
    wanted: Callable | None = None
    # Further `args`, for the dynamic axes.
    other: tuple | None = None
    # The axes of some inputs, by name.
    axes: dict = dataclasses.field(default_factory=dict)
    # The ExportWarning that ours may give.
    warns: str | None = None
    # What is entered around the export.
    within: Callable = contextlib.nullcontext
    # The destination, given a path.
    to: Callable = str
    # Changes the loaded file so that ONNX Runtime can run it.
    prepare: Callable | None = None
    # What else must be as in stock's file.
    same: Callable = lambda model: None
    tolerance: float = 1e-4


def row(model, args, **keywords):
    """The keywords that are no fields of Row go to `export`."""
    ours = {field.name for field in dataclasses.fields(Row)} & set(keywords)
    fields = {name: keywords.pop(name) for name in ours}
    return Row(model, args, keywords, **fields)


def each(rows):
    """Parametrizes a test by `call` and `exporter`."""
    cases = [
        pytest.param(call, exporter, id=f"{name}-{exporter}")
        for name, call in rows.items()
        for exporter in (DYNAMO, TORCHSCRIPT)
        if call.only in (None, exporter)
    ]
    return pytest.mark.parametrize(("call", "exporter"), cases)


def _build(call):
    torch.manual_seed(0)
    if isinstance(call.model, torch.nn.Module):
        return copy.deepcopy(call.model)
    return call.model()


def _flat(tree, count):
    """An exporter takes the tensors, or the numbers too."""
    tensors = [leaf for leaf in tree_leaves(tree) if torch.is_tensor(leaf)]
    kinds = (torch.Tensor, int, float)
    numbers = [leaf for leaf in tree_leaves(tree) if isinstance(leaf, kinds)]
    return tensors if len(tensors) == count else numbers


def _array(value):
    if isinstance(value, list):
        return [_array(item) for item in value]
    if torch.is_tensor(value):
        return value.numpy(force=True)
    return numpy.array(value)


def _eager(call, args, kwargs):
    model = _build(call)
    if call.wanted:
        return call.wanted(model)
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    return model(*copy.deepcopy(args), **copy.deepcopy(kwargs))


def _assert_right(call, model):
    if call.prepare:
        call.prepare(model := copy.deepcopy(model))
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    inputs = [value.name for value in session.get_inputs()]
    outputs = [value.name for value in session.get_outputs()]
    kwargs = call.options.get("kwargs") or {}
    for args in [call.args, *([call.other] if call.other else [])]:
        args = (args,) if torch.is_tensor(args) else args
        feeds = call.feeds or _flat((args, kwargs), len(inputs))
        if not isinstance(feeds, dict):
            feeds = dict(zip(inputs, feeds, strict=True))
        got = session.run(None, {name: _array(feeds[name]) for name in inputs})
        wanted = _eager(call, args, kwargs)
        if call.wanted and isinstance(wanted, dict):
            got = [got[outputs.index(name)] for name in wanted]
        got = [value for value in tree_leaves(got) if value is not None]
        for actual, expected in zip(got, _flat(wanted, len(got)), strict=True):
            torch.testing.assert_close(
                actual,
                _array(expected),
                rtol=call.tolerance,
                atol=call.tolerance,
                check_dtype=torch.is_tensor(expected),
            )


def _described(value, *, is_output=False):
    """Without the names that an exporter makes up from a count of its nodes."""
    made_up = r".*_dim_\d+|.*\b[su]\d+\b.*|unk__\d+"
    tensor = value.type.tensor_type
    axes = [
        (
            axis.dim_value
            if axis.HasField("dim_value")
            else re.sub(made_up, "", axis.dim_param)
        )
        for axis in tensor.shape.dim
    ]
    name = re.sub(r"^(onnx::\w+_)?\d+$", "", value.name) if is_output else value.name
    return name, value.type.WhichOneof("value"), tensor.elem_type, axes


def _outcome(export, call, exporter, folder):
    """Raises unless the file is right. Returns all that its user sees of it."""
    folder.mkdir()
    path = folder / "model.onnx"
    destination = call.to(path)
    options = {"verbose": False, **call.options, "dynamo": exporter == DYNAMO}
    if "dynamic_axes" in options:
        # Stock writes to it.
        options["dynamic_axes"] = copy.deepcopy(options["dynamic_axes"])
    model = _build(call)
    with contextlib.chdir(folder), call.within():
        returned = export(model, call.args, destination, **options)
    if isinstance(destination, io.BytesIO):
        saved = onnx.load_from_string(destination.getvalue())
    elif isinstance(destination, io.IOBase):
        destination.close()
        saved = onnx.load(path)
    elif destination is None:
        saved = returned.model_proto
    else:
        saved = onnx.load(
            destination if os.path.isabs(destination) else folder / destination
        )
    _assert_right(call, saved)
    inputs = [_described(value) for value in saved.graph.input]
    assert call.axes.items() <= {name: axes for name, *_, axes in inputs}.items()
    files = [p.relative_to(folder) for p in folder.rglob("*") if p.is_file()]
    return {
        "inputs": inputs,
        "outputs": [_described(value, is_output=True) for value in saved.graph.output],
        "opsets": {opset.domain: opset.version for opset in saved.opset_import},
        # Reports are named after the time.
        "files": sorted(re.sub(r"\d", "", str(file)) for file in files),
        "returned": isinstance(returned, torch.onnx.ONNXProgram),
        "more": call.same(saved),
    }


def weights(model):
    return sorted(weight.name for weight in model.graph.initializer)


def nodes(model):
    return [(node.domain, node.op_type, node.name) for node in model.graph.node]


def compare(call, exporter, folder):
    with warnings.catch_warnings():
        if call.warns:
            warnings.filterwarnings(
                "ignore", f".*({call.warns})", onnx_symbolics.ExportWarning
            )
        ours = _outcome(onnx_symbolics.export, call, exporter, folder / "ours")
    is_wrong = exporter in call.stock_wrong
    try:
        # These only save time.
        with shortcuts():
            stock = _outcome(torch.onnx.export, call, exporter, folder / "stock")
    except Exception as error:
        if is_wrong:
            return
        raise AssertionError("Stock is wrong, and the row does not say so.") from error
    finally:
        # Stock leaves this off when tracing fails.
        torch.set_autocast_cache_enabled(True)
    if is_wrong:
        assert not RECORDED, "Stock is right, and the row says that it is wrong."
    else:
        assert ours == stock
