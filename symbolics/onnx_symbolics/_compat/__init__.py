"""Every private name and every patch of torch, onnxscript and ONNX Runtime.

`names`, `attributes`, `patches` and `typed` declare them, each with its purpose and the
releases that it holds for. None is looked up until it is used, so on a new torch
tests/symbolics/compat can say which of them are broken. The other modules are small
helpers that rest on how those parts work.
"""

__all__: list[str] = []
