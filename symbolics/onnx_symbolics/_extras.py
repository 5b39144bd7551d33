"""The base install has no torch, so say which extra brings it."""

import importlib.util


def require_onnx_extra(*more: str) -> None:
    """Raise an error that names the extra to install, if one of its packages is missing."""
    for name in ("torch", "onnx", "onnxscript", "onnxruntime", *more):
        if importlib.util.find_spec(name) is None:
            raise ModuleNotFoundError(
                f"{name} is not installed. Install trunkwright with its `onnx` extra, "
                "or with `onnx-cuda` to run graphs on a GPU.",
                name=name,
            )
