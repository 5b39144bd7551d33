"""What a graph takes and returns, as kept in the model's metadata."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import onnx_ir as ir

from onnx_symbolics._compat import TreeSpec
from onnx_symbolics._core import _structure
from onnx_symbolics._core._call import Call
from onnx_symbolics._core._structure import Layout

METADATA_KEY = "onnx_symbolics.interface"
VERSION = 1


@dataclass(frozen=True)
class Interface:
    """How a graph's inputs and outputs map to the model's arguments and result."""

    # Each argument's name, which `*args` lack, and its layout. Positional ones first.
    arguments: list[tuple[str | None, Layout]]
    positional: int
    result: Layout
    # Input name, axis, least and greatest size, for each axis declared dynamic.
    ranges: list[tuple[str, int, int, int | None]] = field(default_factory=list)
    # The TorchScript exporter puts a model in eval mode by itself.
    forced_eval: bool = False
    # Scripted code takes a parameter as an input even where it has a default.
    defaults: dict[str, Any] = field(default_factory=dict)
    # It puts a model in training mode if asked to.
    forced_training: bool = False

    @staticmethod
    def arguments_of(
        names: Iterable[str | None], spec: TreeSpec, leaves: Iterable[Layout]
    ) -> list[tuple[str | None, Layout]]:
        """Return each argument's name and layout.

        `spec` is that of (args, kwargs), and `names` are the positional ones'.
        """
        args, kwargs = _structure.describe(spec, iter(leaves))["tuple"]
        return [*zip(names, args["tuple"], strict=True), *kwargs["dict"]]

    def store(self, model: ir.Model) -> None:
        document = {"version": VERSION, **asdict(self)}
        if not self.forced_training:
            # So that releases which lack the field can open the file.
            del document["forced_training"]
        model.metadata_props[METADATA_KEY] = json.dumps(document)

    @classmethod
    def stored_in(cls, model: ir.Model) -> "Interface | None":
        if METADATA_KEY not in model.metadata_props:
            return None
        try:
            document = json.loads(model.metadata_props[METADATA_KEY])
            if (version := document.pop("version")) == VERSION:
                return cls(**document)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(f"The metadata {METADATA_KEY} is damaged.") from error
        raise ValueError(
            f"The metadata {METADATA_KEY} has version {version}, and this release reads "
            f"version {VERSION}. Upgrade trunkwright."
        )

    def inputs(self, call: Call) -> Iterator[tuple[str, str, Any]]:
        """Yield the graph's name, the place and the value of each input in the call."""
        if len(call.args) > len(self.arguments):
            raise TypeError(
                f"The graph takes {len(self.arguments)} arguments, not {len(call.args)}."
            )
        keywords = dict(call.kwargs)
        for index, (name, layout) in enumerate(self.arguments):
            where = name or f"args[{index}]"
            if index < len(call.args):
                if index >= self.positional:
                    raise TypeError(f"The argument {where} must be passed by keyword.")
                value = call.args[index]
            elif name is not None and name in keywords:
                value = keywords.pop(name)
            elif name is not None and name in self.defaults:
                value = self.defaults[name]
            elif "constant" in layout:
                continue
            else:
                raise TypeError(f"The argument {where} is missing.")
            yield from _structure.take_apart(layout, value, where)
        if keywords:
            raise TypeError(f"The argument {next(iter(keywords))} is unexpected.")
