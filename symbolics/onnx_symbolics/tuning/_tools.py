"""Runs one of ONNX Runtime's tools on a file: `python _tools.py TOOL SOURCE TARGET`.

They print, set up logging and write beside their input, so each has a process of its own.
"""

import functools
import sys
from collections.abc import Callable, Sequence


def _fuse(source: str, target: str) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    # "bert" has the widest set of patterns. The runtime does the rest when it loads a file.
    model = optimize_model(source, "bert", opt_level=0)
    model.save_model_to_file(target, use_external_data_format=True)


def _keep_norms_apart(source: str, target: str) -> None:
    """Write the Add before each LayerNormalization as a Sum, which the runtime does not fuse.

    On a CPU, its kernel for the two together takes several times as long as both.
    """
    import onnx

    model = onnx.load(source)
    norms = (node for node in model.graph.node if node.op_type == "LayerNormalization")
    normalized = {node.input[0] for node in norms}
    for node in model.graph.node:
        if node.op_type == "Add" and node.output[0] in normalized:
            node.op_type = "Sum"
    onnx.save(model, target, save_as_external_data=True)


def _quantize(source: str, target: str, spared: Sequence[str] = ()) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(
        source,
        target,
        # Its integer convolution is slower than that of floats.
        op_types_to_quantize=["MatMul", "Gemm", "LSTM"],
        nodes_to_exclude=list(spared),
        per_channel=True,
        # Else some processors saturate, and the error would be this machine's alone.
        reduce_range=True,
        use_external_data_format=True,
        extra_options={"DefaultTensorType": 1},
    )


def _quantize_blocks(bits: int, block_size: int, source: str, target: str) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    # The accuracy level says that the products are of int8.
    quantizer = MatMulNBitsQuantizer(
        source, bits=bits, block_size=block_size, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    quantizer.model.save_model_to_file(target, use_external_data_format=True)


def _quantize_partly_in_blocks(source: str, target: str) -> None:
    """Give blocks to each product that narrows, since its input has the largest outliers."""
    import onnx

    graph = onnx.load(source, load_external_data=False).graph
    matrices = (weight for weight in graph.initializer if len(weight.dims) == 2)
    narrowing = {weight.name for weight in matrices if weight.dims[0] > weight.dims[1]}
    spared = [
        n.name for n in graph.node if n.op_type == "MatMul" and n.input[1] in narrowing
    ]
    _quantize(source, between := f"{target}.part.onnx", spared)
    _quantize_blocks(8, 128, between, target)


NORMS_APART = "norms apart"
FUSIONS: dict[str, Callable[[str, str], None]] = {
    "fused": _fuse,
    NORMS_APART: _keep_norms_apart,
}
QUANTIZERS: dict[str, Callable[[str, str], None]] = {
    "int8": _quantize,
    "int8 partly in blocks": _quantize_partly_in_blocks,
    "int8 in blocks": functools.partial(_quantize_blocks, 8, 128),
    "int4 in blocks": functools.partial(_quantize_blocks, 4, 32),
}

if __name__ == "__main__":
    (FUSIONS | QUANTIZERS)[sys.argv[1]](*sys.argv[2:])
