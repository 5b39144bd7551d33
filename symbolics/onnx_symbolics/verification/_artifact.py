"""A saved graph, with what its exporter knew and the file does not say."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch

from onnx_symbolics._source import Line


@dataclass(frozen=True)
class Artifact:
    path: Path
    # For inputs that are weights, as with export_params=False.
    weights: Mapping[str, torch.Tensor] = field(default_factory=dict)
    # The source line of each value, by name.
    lines: Callable[[], Mapping[str, Line]] = dict
