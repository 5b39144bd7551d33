"""Runs the model for reference, and leaves it and the random generators as they were."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import torch

from onnx_symbolics._compat import has_data, patches, pytree, stock_dynamo
from onnx_symbolics._core import (
    Call,
    Snapshot,
    Write,
    equal,
    full_precision,
    plain,
    preserved,
    restored,
    used_gpus,
    without_compiling,
    without_wrappers,
)

# "onnx" sets only what both exporters do, and "plain" nothing.
View = Literal["dynamo", "torchscript", "onnx", "plain"]

Watch = contextlib.AbstractContextManager[Any]


@contextmanager
def _seen_as(view: View) -> Iterator[None]:
    """Have the model believe that it is in this kind of export.

    Fast paths are off in every view, since they differ, as on padded positions.
    """
    with ExitStack() as stack:
        attention = torch.backends.mha
        stack.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        if view != "plain":
            stack.enter_context(patches.IN_ONNX_EXPORT.replaced_by(True))
        if view == "dynamo":
            stack.enter_context(stock_dynamo.compiling_state())
        if view == "torchscript":
            stack.enter_context(patches.IS_TRACING.replaced_by(lambda: True))
        yield


class LeftFake(Exception):
    """Eager's result is a fake tensor, which has no values."""


@dataclass(frozen=True)
class Eager:
    result: Any
    drew_random: bool
    # The arguments, as the model left them.
    call: Call
    # What it changed in the model, if that was asked.
    writes: Sequence[Write] = ()


def equal_results(first: Any, second: Any) -> bool:
    leaves = [pytree.tree_leaves(result) for result in (first, second)]
    return len(leaves[0]) == len(leaves[1]) and all(map(equal, *leaves))


def _generators() -> list[torch.Tensor]:
    return [torch.get_rng_state(), *map(torch.cuda.get_rng_state, used_gpus())]


class Reference:
    """Runs the model in eager.

    `training` is the mode that the exporter put it in, if it chose one.
    """

    def __init__(self, model: Any, example: Call, training: bool | None = None) -> None:
        self.is_program = isinstance(model, torch.export.ExportedProgram)
        self.model = model.module() if self.is_program else model
        self.training = training
        self.view: View = "plain"
        # What `train` or `eval` has changed, which is no state of the model's.
        self._of_the_mode: list[Write] = []
        self._snapshot = Snapshot(self.model, pytree.tree_leaves(example.tree))

    @contextlib.contextmanager
    def prepared(self) -> Iterator[None]:
        """Within this block, the model keeps its state from one `call` to the next."""
        with (
            torch.random.fork_rng(used_gpus()),
            torch.no_grad(),
            full_precision(on_gpu=torch.cuda.is_initialized()),
            _seen_as(self.view),
            without_wrappers(),
            without_compiling(),
            self._snapshot.restoring(),
        ):
            self._of_the_mode = []
            if self.training is not None and isinstance(self.model, torch.nn.Module):
                # A frozen script has no mode.
                is_another = any(
                    getattr(m, "training", self.training) != self.training
                    for m in self.model.modules()
                )
                self.model.train(self.training)
                self._of_the_mode = self._snapshot.writes() if is_another else []
            yield

    def writes(self) -> list[Write]:
        """Return the model's own writes so far in a `prepared` block."""
        return [w for w in self._snapshot.writes() if w not in self._of_the_mode]

    def call(
        self,
        call: Call,
        watch: Watch | None = None,
        through: Callable[..., Any] | None = None,
    ) -> Eager:
        """Run the model once.

        `watch` is entered around the model alone, which `through` stands in for.
        """
        call, before = call.copy(), _generators()
        args, kwargs = restored(call.tree)
        with watch or contextlib.nullcontext():
            result = (through or self.model)(*args, **kwargs)
            # Copied, as it may be a buffer that is about to be restored.
            result = pytree.tree_map_only(torch.Tensor, torch.clone, plain(result))
        if not all(map(has_data, filter(torch.is_tensor, pytree.tree_leaves(result)))):
            raise LeftFake
        return Eager(result, not all(map(torch.equal, before, _generators())), call)

    def run(
        self,
        call: Call,
        watch: Watch | None = None,
        through: Callable[..., Any] | None = None,
        *,
        notes_writes: bool = False,
    ) -> Eager:
        leaves = pytree.tree_leaves(call.tree)
        with self.prepared(), preserved(None, leaves):
            eager = self.call(call, watch, through)
            return dataclasses.replace(
                eager, writes=self.writes() if notes_writes else ()
            )
