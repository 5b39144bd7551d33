"""A tensor as the key of a dict."""

import dataclasses
import json

import torch

from onnx_symbolics._compat import core, untraced


@dataclasses.dataclass(frozen=True)
class TensorKey:
    """The value of a tensor that is a dict's key, which outlives the trace."""

    values: str
    dtype: str

    @classmethod
    def of(cls, key: torch.Tensor) -> "TensorKey":
        known = key.constant if isinstance(key, core.FakeTensor) else key
        if known is None:
            raise TypeError(
                "A dict's key is computed by the model. Use str or int keys."
            )
        with untraced():
            values = known.tolist()
        return cls(json.dumps(values), str(key.dtype).removeprefix("torch."))
