"""ONNX Runtime, with torch tensors going in and out."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy
import onnx_ir as ir
import onnxruntime
import torch

from onnx_symbolics._core._dtypes import TORCH_DTYPES
from onnx_symbolics._errors import UsageError

# ONNX Runtime's provider for the CPU.
CPU = "CPUExecutionProvider"
# Its provider for NVIDIA GPUs, with float32 at full precision.
CUDA = ("CUDAExecutionProvider", {"use_tf32": "0"})


def providers_for(gpu: int | None) -> list[Any]:
    """Choose the GPU with that number, if there is one and ONNX Runtime can use GPUs."""
    if gpu is None or CUDA[0] not in onnxruntime.get_available_providers():
        return [CPU]
    return [(CUDA[0], {**CUDA[1], "device_id": str(gpu)}), CPU]


def cuda_clash() -> str:
    """Say so if torch and ONNX Runtime were built for different major releases of CUDA."""
    ours, theirs = torch.version.cuda, onnxruntime.cuda_version
    if not (ours and theirs) or ours.split(".")[0] == theirs.split(".")[0]:
        return ""
    return (
        f"torch is built for CUDA {ours}, and ONNX Runtime for CUDA {theirs}. Install "
        "builds of the two for the same major release."
    )


def read_graph(path: str | os.PathLike[str]) -> ir.Model:
    """Read the model in a file, without its external weights."""
    try:
        return ir.load(path, format="protobuf")
    except OSError:
        raise
    except Exception as error:
        raise ValueError(f"{path} is not an ONNX model.") from error


def required_inputs(graph: ir.Graph) -> list[ir.Value]:
    """Return the graph's inputs that have no default."""
    return [value for value in graph.inputs if not value.is_initializer()]


def quiet_options() -> onnxruntime.SessionOptions:
    """Return session options that log nothing, and record which provider runs each node."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    return options


def _as_input(value: Any, declared: ir.Value) -> Any:
    if isinstance(declared.type, ir.SequenceType):
        return [torch.as_tensor(item).numpy(force=True) for item in value]
    if not isinstance(value, (torch.Tensor, numpy.ndarray)):
        value = torch.tensor(value, dtype=TORCH_DTYPES.get(declared.dtype))
    tensor = torch.as_tensor(value).detach().resolve_conj()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor)
    if tensor.dtype != torch.bfloat16:
        return tensor.numpy(force=True).copy()
    bits = tensor.view(torch.uint16).numpy(force=True).copy()
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(
        bits, int(ir.DataType.BFLOAT16)
    )


def _as_torch(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_torch(item) for item in value]
    if isinstance(value, onnxruntime.OrtValue):
        if value.element_type() == ir.DataType.BFLOAT16:
            return torch.utils.dlpack.from_dlpack(value).clone()
        value = value.numpy().copy()
    return None if value is None else torch.from_numpy(value)


class Session:
    """A graph that is loaded in ONNX Runtime, and runs on torch tensors."""

    def __init__(
        self,
        source: str | bytes,
        graph: ir.Graph,
        providers: Sequence[Any],
        options: onnxruntime.SessionOptions | None = None,
    ) -> None:
        wanted = providers[0] if isinstance(providers[0], str) else providers[0][0]
        if wanted == CUDA[0] and wanted in onnxruntime.get_available_providers():
            # pip puts CUDA's libraries where the system's loader does not look.
            onnxruntime.preload_dlls()
        self.runtime = onnxruntime.InferenceSession(
            source, options or quiet_options(), providers=providers
        )
        if wanted not in self.runtime.get_providers():
            # It goes on with the CPU, and at most logs that it did.
            installed = wanted in onnxruntime.get_available_providers()
            cause = (
                "it did not start, as when the GPU, its driver or its libraries are missing"
                if installed
                else "this build lacks it; for CUDA, install the `onnx-cuda` extra"
            )
            raise UsageError(
                f"ONNX Runtime cannot use {wanted}: {cause}. {cuda_clash()}".strip()
            )
        # Else a run that fails on a GPU is quietly repeated on the CPU.
        self.runtime.disable_fallback()
        self._inputs = {value.name: value for value in graph.inputs}

    def nodes_on(self, provider: str) -> list[str]:
        """Return the operator of each node that runs there."""
        return [
            node.op_type
            for part in self.runtime.get_provider_graph_assignment_info()
            if part.ep_name == provider
            for node in part.get_nodes()
        ]

    def ready(self, inputs: Mapping[str, Any]) -> Callable[[], Any]:
        """Return what runs the graph on these inputs, and converts nothing on the way."""
        feeds = {name: _as_input(v, self._inputs[name]) for name, v in inputs.items()}
        if not any("bfloat16" in output.type for output in self.runtime.get_outputs()):
            return functools.partial(self.runtime.run, None, feeds)
        # numpy has no such dtype.
        wrap = onnxruntime.OrtValue.ortvalue_from_numpy
        values = {
            n: wrap(v) if isinstance(v, numpy.ndarray) else v for n, v in feeds.items()
        }
        return functools.partial(self.runtime.run_with_ort_values, None, values)

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        pairs = zip(self.runtime.get_outputs(), self.ready(inputs)(), strict=True)
        return {output.name: _as_torch(result) for output, result in pairs}
