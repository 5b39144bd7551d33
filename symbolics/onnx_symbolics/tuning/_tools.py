"""Runs one of ONNX Runtime's tools on a file: `python _tools.py TOOL SOURCE TARGET`.

They print, set up logging and write beside their input, so each has a process of its own.
"""

import functools
import sys
from collections.abc import Callable


def _fuse(source: str, target: str) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    # "bert" has the widest set of patterns. The runtime does the rest when it loads a file.
    model = optimize_model(source, "bert", opt_level=0)
    model.save_model_to_file(target, use_external_data_format=True)


def _quantize(source: str, target: str) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(
        source,
        target,
        # Its integer convolution is slower than that of floats.
        op_types_to_quantize=["MatMul", "Gemm", "LSTM"],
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


FUSIONS: dict[str, Callable[[str, str], None]] = {"fused": _fuse}
QUANTIZERS: dict[str, Callable[[str, str], None]] = {
    "int8": _quantize,
    "int8 in blocks": functools.partial(_quantize_blocks, 8, 128),
    "int4 in blocks": functools.partial(_quantize_blocks, 4, 32),
}

if __name__ == "__main__":
    (FUSIONS | QUANTIZERS)[sys.argv[1]](*sys.argv[2:])
