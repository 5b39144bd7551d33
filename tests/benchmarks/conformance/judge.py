"""Judges a graph that was exported with verification off, in ONNX Runtime itself."""

import tempfile
import warnings
from pathlib import Path

import onnx
import onnxruntime
import torch
from torch.utils._pytree import tree_leaves

import onnx_symbolics
from onnx_symbolics._core import CPU, Session, read_graph, required_inputs
from tests.benchmarks.conformance.outcomes import BROKEN, MATCH, WRONG, kind_of

# The graph differs, and the export said so with an ExportWarning.
WARNED = "warned"
# Both have a NaN or an infinity in the same places, but not the same one.
NON_FINITE = "other non-finite"
TOLERANCES = {
    torch.bfloat16: 1e-2,
    torch.float16: 1e-2,
    torch.float32: 1e-4,
    torch.float64: 1e-7,
}


def _real(tensor):
    tensor = torch.as_tensor(tensor).detach().resolve_conj().resolve_neg()
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _one_kind(x, is_complex):
    """With NaN for each number that is not finite, and for both parts of a complex one."""
    if not x.is_floating_point():
        return x
    is_finite = x.isfinite().all(-1, keepdim=True) if is_complex else x.isfinite()
    return torch.where(is_finite, x, torch.nan)


def _difference(results, expected, limit, compares_indices):
    try:
        assert len(results) == len(expected), "The number of results differs."
        for result, wanted in zip(results, expected, strict=True):
            tolerance = limit if wanted.is_floating_point() else 0
            if tolerance or compares_indices:
                torch.testing.assert_close(
                    result, wanted, rtol=tolerance, atol=tolerance, equal_nan=True
                )
    except AssertionError as error:
        return error
    return None


class Graph:
    """With `dynamic`, every axis of every input is dynamic where the exporter can."""

    def __init__(self, model, inputs, exporter, opset=18, dynamic=False, **options):
        self.model, self.failure = model, None
        self._names = [f"input{index}" for index in range(len(inputs))]
        axes = [range(tensor.dim()) for tensor in inputs]
        if dynamic and exporter == "dynamo":
            auto = tuple(dict.fromkeys(a, torch.export.Dim.AUTO) for a in axes)
            options["dynamic_shapes"] = (auto,)
        elif dynamic:
            options["dynamic_axes"] = {
                name: {axis: f"{name}_{axis}" for axis in own}
                for name, own in zip(self._names, axes, strict=True)
            }
        options |= {"dynamo": exporter == "dynamo", "opset_version": opset}
        with (
            tempfile.TemporaryDirectory() as folder,
            warnings.catch_warnings(record=True, action="ignore") as caught,
        ):
            warnings.simplefilter("always", onnx_symbolics.ExportWarning)
            self._export(inputs, Path(folder, "model.onnx"), options)
        self._warned = bool(caught)

    def _export(self, inputs, path, options):
        try:
            onnx_symbolics.export(
                self.model,
                (*map(torch.clone, inputs), {}),
                path,
                input_names=self._names,
                verbose=False,
                verify=False,
                stock_fallback=False,
                **options,
            )
        except Exception as error:
            self.failure = kind_of(error), error
            return
        try:
            onnx.checker.check_model(path, full_check=True)
            opsets = {o.domain: o.version for o in onnx.load(path).opset_import}
            assert opsets[""] == options["opset_version"]
            settings = onnxruntime.SessionOptions()
            settings.intra_op_num_threads, settings.log_severity_level = 1, 4
            self._graph = read_graph(path).graph
            self._session = Session(str(path), self._graph, [CPU], settings)
        except Exception as error:
            self.failure = BROKEN, error

    def takes(self, inputs):
        """Whether the sizes are among those that the graph declares."""
        given = dict(zip(self._names, inputs, strict=True))
        return all(
            not isinstance(declared, int) or declared == size
            for value in required_inputs(self._graph)
            for declared, size in zip(
                value.shape, given[value.name].shape, strict=False
            )
        )

    def _is_nearer_than_eager(self, inputs, results, *rule):
        """Some of torch's kernels sum in float16, where a runtime is free to use float32."""
        if not any(x.dtype == torch.float16 for x in inputs):
            return False
        wide = [x.float() if x.dtype == torch.float16 else x.clone() for x in inputs]
        exact = map(_real, tree_leaves(self.model(*wide)))
        halves = [x.half() if x.dtype == torch.float32 else x for x in exact]
        return not _difference(results, halves, *rule)

    def outcome(self, inputs, compares_indices=True):
        """Its kind, and the error."""
        if self.failure:
            return self.failure
        eager = list(
            map(torch.as_tensor, tree_leaves(self.model(*map(torch.clone, inputs))))
        )
        expected = list(map(_real, eager))
        given = dict(zip(self._names, inputs, strict=True))
        feeds = {v.name: given[v.name] for v in required_inputs(self._graph)}
        try:
            by_name = self._session.run(feeds)
        except Exception as error:
            return WARNED if self._warned else BROKEN, error
        results = [by_name[value.name] for value in self._graph.outputs]
        dtypes = {tensor.dtype for tensor in (*inputs, *expected)}
        limit = max(TOLERANCES.get(dtype, 0) for dtype in dtypes)
        if not (error := _difference(results, expected, limit, compares_indices)):
            return MATCH, None
        if self._is_nearer_than_eager(inputs, results, limit, compares_indices):
            return MATCH, None
        blurred = (
            [
                _one_kind(x, like.is_complex())
                for x, like in zip(side, eager, strict=False)
            ]
            for side in (results, expected)
        )
        if len(results) == len(eager) and not _difference(
            *blurred, limit, compares_indices
        ):
            return NON_FINITE, error
        return WARNED if self._warned else WRONG, error
