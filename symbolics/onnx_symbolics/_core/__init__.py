"""What every other part needs: a model's call and state, a graph's interface, errors."""

from onnx_symbolics._core import _dataflow as dataflow
from onnx_symbolics._core import _structure as structure
from onnx_symbolics._core._call import (
    Call,
    as_module,
    gpu_of,
    plain,
    runs_in_eager,
    signature_of,
)
from onnx_symbolics._core._dataflow import LOOP_MARKERS, all_nodes, downstream, nested
from onnx_symbolics._core._dtypes import EXACT_DTYPES, ONNX_DTYPES, TORCH_DTYPES
from onnx_symbolics._core._formula import Formula, Sizes
from onnx_symbolics._core._interface import Interface
from onnx_symbolics._core._node_builder import NodeBuilder
from onnx_symbolics._core._runtime import (
    CPU,
    CUDA,
    Session,
    cuda_clash,
    providers_for,
    quiet_options,
    read_graph,
    required_inputs,
)
from onnx_symbolics._core._settings import (
    backends_off,
    fewer_collections,
    full_precision,
    kept_settings,
    used_gpus,
)
from onnx_symbolics._core._source import (
    Line,
    asking_frame,
    at,
    current_lines,
    in_library,
    is_complaint,
    is_installed,
    is_users,
    only_validates,
    raising_line,
    recorded_line,
    users_line,
)
from onnx_symbolics._core._staging import Destination, empty_folder_of, is_file, staged
from onnx_symbolics._core._state import Snapshot, Write, equal, preserved
from onnx_symbolics._core._structure import (
    Layout,
    TensorKey,
    is_quantized,
    opened,
    restored,
    take_apart,
)
from onnx_symbolics._core._unsupported import (
    FIX_THE_AXIS,
    Decision,
    FixedSize,
    NoTranslation,
    Unsupported,
    no_translation,
)
from onnx_symbolics._core._wrappers import (
    functions_unscripted,
    unwrapped,
    without_compiling,
    without_wrappers,
)

__all__ = [
    "CPU",
    "CUDA",
    "Call",
    "Decision",
    "Destination",
    "EXACT_DTYPES",
    "FIX_THE_AXIS",
    "FixedSize",
    "Formula",
    "Interface",
    "LOOP_MARKERS",
    "Layout",
    "Line",
    "NoTranslation",
    "NodeBuilder",
    "ONNX_DTYPES",
    "Session",
    "Sizes",
    "Snapshot",
    "TORCH_DTYPES",
    "TensorKey",
    "Unsupported",
    "Write",
    "all_nodes",
    "as_module",
    "asking_frame",
    "at",
    "backends_off",
    "cuda_clash",
    "current_lines",
    "dataflow",
    "downstream",
    "empty_folder_of",
    "equal",
    "fewer_collections",
    "full_precision",
    "functions_unscripted",
    "gpu_of",
    "in_library",
    "is_complaint",
    "is_file",
    "is_installed",
    "is_quantized",
    "is_users",
    "kept_settings",
    "nested",
    "no_translation",
    "only_validates",
    "opened",
    "plain",
    "preserved",
    "providers_for",
    "quiet_options",
    "raising_line",
    "read_graph",
    "recorded_line",
    "required_inputs",
    "restored",
    "runs_in_eager",
    "signature_of",
    "staged",
    "structure",
    "take_apart",
    "unwrapped",
    "used_gpus",
    "users_line",
    "without_compiling",
    "without_wrappers",
]
