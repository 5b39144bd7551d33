"""The element types that torch and ONNX share."""

import onnx_ir as ir
import torch

# ONNX's element type for each of torch's.
ONNX_DTYPES = {
    torch.bool: ir.DataType.BOOL,
    torch.uint8: ir.DataType.UINT8,
    torch.uint16: ir.DataType.UINT16,
    torch.uint32: ir.DataType.UINT32,
    torch.uint64: ir.DataType.UINT64,
    torch.int8: ir.DataType.INT8,
    torch.int16: ir.DataType.INT16,
    torch.int32: ir.DataType.INT32,
    torch.int64: ir.DataType.INT64,
    torch.float16: ir.DataType.FLOAT16,
    torch.bfloat16: ir.DataType.BFLOAT16,
    torch.float32: ir.DataType.FLOAT,
    torch.float64: ir.DataType.DOUBLE,
}
# torch's element type for each of ONNX's.
TORCH_DTYPES: dict[ir.DataType | None, torch.dtype] = {
    theirs: ours for ours, theirs in ONNX_DTYPES.items()
}
# Those that hold a Python number whole, from the narrowest.
EXACT_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}
