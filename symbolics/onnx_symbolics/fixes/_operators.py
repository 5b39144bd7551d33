"""Operators of our own, for a lowering that no ATen operator has the arguments of."""

from collections.abc import Callable
from typing import Any

import torch

from onnx_symbolics._compat import OpOverload

NAMESPACE = "symbolics"
_LIBRARY = torch.library.Library(NAMESPACE, "FRAGMENT")


def operator(
    schema: str, eager: Callable[..., Any], shapes: Callable[..., Any] | None = None
) -> OpOverload:
    """`shapes` gives empty results, where `eager` cannot run without the values."""
    name = _LIBRARY.define(schema)
    _LIBRARY.impl(name, eager, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{NAMESPACE}::{name}", shapes or eager, lib=_LIBRARY)
    defined: OpOverload = getattr(getattr(torch.ops, NAMESPACE), name).default
    return defined
