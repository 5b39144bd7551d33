"""What is different while torch.export runs the model's own Python."""

import contextlib
import functools
import itertools
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import torch

from onnx_symbolics._compat import children_of, core, patches, pytree, stock_dynamo
from onnx_symbolics._core import Call, TensorKey, is_users, opened, plain, restored
from onnx_symbolics._errors import summary, warn
from onnx_symbolics.exporters._overrides import (
    INDEXING,
    FunctionOverrides,
    is_a_list,
    len_as_size,
    method_overrides,
    operator_name,
)
from onnx_symbolics.exporters._request import Request
from onnx_symbolics.exporters.dynamo._example_sides import ExampleSides
from onnx_symbolics.exporters.dynamo._failures import FixedSizes
from onnx_symbolics.exporters.dynamo._input_checks import Assumptions
from onnx_symbolics.exporters.dynamo._known_values import KnownValues
from onnx_symbolics.exporters.dynamo._printing import with_printing
from onnx_symbolics.exporters.dynamo._sizes import (
    SimpleSizes,
    SymbolicSizes,
    note_new_sizes,
)
from onnx_symbolics.exporters.dynamo._sizes_of_one import past_sizes_of_one
from onnx_symbolics.exporters.dynamo._subclasses import (
    as_plain_fakes,
    of_own_classes,
    without_subclass,
)

_SELECTING = {torch.Tensor.__getitem__, torch.Tensor.select, torch.select}


def _has_tensor_keys(value: Any) -> bool:
    keys = value if isinstance(value, Mapping) else ()
    return any(isinstance(key, torch.Tensor) for key in keys) or any(
        map(_has_tensor_keys, children_of(value) or ())
    )


def _constant_keys(value: Any) -> Any:
    """Replace tensors that are a dict's keys by their values, which can outlive the trace."""
    if not _has_tensor_keys(value):
        return value
    if not isinstance(value, Mapping):
        return type(value)(map(_constant_keys, value))
    return {
        TensorKey.of(key) if isinstance(key, torch.Tensor) else key: _constant_keys(
            item
        )
        for key, item in value.items()
    }


def _take_as_from_the_front(index: Any) -> None:
    """Tell torch that an index such as `n - 2` counts from the front, or it gives up.

    Gather takes both.
    """
    for place in index if isinstance(index, tuple) else [index]:
        if type(place) is torch.SymInt and (place.node.hint or 0) > 0:
            core.check(place >= 0)


def _bound_as_in_the_example(x: torch.Tensor, index: Any) -> None:
    """Tell torch how each end of a slice lies to its axis, or it makes a new size of it."""
    parts = index if isinstance(index, tuple) else (index,)
    if not all(type(part) in (slice, int, torch.SymInt) for part in parts):
        return
    for part, size in zip(parts, x.shape, strict=False):
        for end in (part.start, part.stop) if type(part) is slice else ():
            for fact in () if end is None else (end >= 0, end <= size, end >= -size):
                if type(fact) is torch.SymBool:
                    core.check(
                        fact
                        if SymbolicSizes().in_example(fact)
                        else torch.sym_not(fact)
                    )


def _has_a_dynamic_place(index: Any) -> bool:
    parts = index if isinstance(index, tuple) else ()
    is_view = not any(
        is_a_list(part) or isinstance(part, torch.Tensor | bool) for part in parts
    )
    return is_view and any(type(part) is torch.SymInt for part in parts)


class _Capturing(FunctionOverrides):
    def __init__(
        self,
        assumptions: Assumptions,
        fixed: FixedSizes,
        known: KnownValues,
        sides: ExampleSides | None,
        request: Request,
        bounds_slices: bool,
    ) -> None:
        translated = request.options.get("custom_translation_table") or ()
        own = set(map(operator_name, [*translated, *request.fixed_operators]))
        super().__init__(own.__contains__)
        self._assumptions, self._fixed, self._known = assumptions, fixed, known
        self._simple_sizes, self._bounds_slices = SimpleSizes(), bounds_slices
        self._sides, self._has_subclasses = sides, bool(request.both_sides)

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if not self._has_subclasses or not (own := of_own_classes((args, kwargs))):
            return super().run(func, args, kwargs)
        if core.subclasses_are_asked():
            # The class's code is the model's own again.
            with self:
                kinds: Any = tuple(dict.fromkeys(map(type, own)))
                return kinds[0].__torch_function__(func, kinds, args, kwargs)
        with as_plain_fakes(own):
            return super().run(func, args, kwargs)

    def call(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        trace = functools.partial(self._trace, func, args, kwargs)
        known = functools.partial(self._known.call, func, args, kwargs, trace)
        if torch.compiler.is_dynamo_compiling():
            return known()

        def simplified() -> Any:
            note_new_sizes(func, args, kwargs, result := known())
            return self._simple_sizes.of(result, (args, kwargs))

        if self._sides:
            return self._sides.call(func, args, kwargs, simplified)
        return simplified()

    def _trace(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if func is torch.Tensor.__bool__:
            return self._assumptions.truth(lambda: func(*args))
        if self._bounds_slices and func in INDEXING:
            _bound_as_in_the_example(*args[:2])
        if func is torch.Tensor.__setitem__ and _has_a_dynamic_place(args[1]):
            # An assignment would fix the place, where taking a view does not.
            view = self.call(torch.Tensor.__getitem__, args[:2], {})
            return func(view, ..., args[2])
        if func in _SELECTING:
            _take_as_from_the_front(args[-1 if func.__name__ == "select" else 1])
        return self._fixed.watch(func, args, kwargs)


def _solve_if_possible(constraints: Any, *, has_both_sides: bool) -> None:
    """Solve the ranges unless sympy gives up.

    The solution only serves to suggest other ranges.
    """
    try:
        patches.SOLVE_RANGES.original(constraints)
    except NotImplementedError:
        pass
    except ValueError as error:
        if "inconsistencies" not in str(error):
            raise
        if has_both_sides:
            # What the other side assumes is bound to be false of the example.
            return
        warn(
            "torch assumed something of a size that is false in the example, so only "
            f"verification vouches for this graph. {summary(error)}"
        )


def _with_the_innermost_frame(tracer: Any, stack: traceback.StackSummary) -> Any:
    """Add the model's own line to those that torch records, which are all in a `forward`."""
    kept = patches.FILTER_FRAMES.original(tracer, stack)
    # What lies outside the outermost `forward` has asked for the export.
    inside = itertools.dropwhile(lambda frame: frame.name != "forward", stack)
    own = [frame for frame in inside if is_users(frame.filename)]
    if own and own[-1].name != "forward":
        kept.append(own[-1])
    return kept


def _capture(
    request: Request,
    grow: bool,
    strategy: Any,
    model: Any,
    args: Any,
    kwargs: Any,
    shapes: Any,
) -> Any:
    stock_capture, assumptions = patches.CAPTURE.original, Assumptions()
    fixed, known = FixedSizes(), KnownValues(model)
    sides = None if request.example_sides is None else ExampleSides(model, request)
    real_inputs: list[Any] = []
    has_both_sides, bounds_slices = bool(request.both_sides), False
    stock_call = getattr(model, patches.MODULE_CALL.name)

    def call(*args: Any, **kwargs: Any) -> Any:
        if sides:
            fakes = pytree.tree_leaves((args, kwargs))
            sides.restart(zip(fakes, real_inputs, strict=False))
        args, kwargs = restored((args, kwargs))
        known.start()
        capturing = _Capturing(assumptions, fixed, known, sides, request, bounds_slices)
        # Entered last, so that it sees each call before torch's own modes do.
        with method_overrides(), capturing, len_as_size():
            result = stock_call(*args, **kwargs)
            leaves = pytree.tree_leaves(result)
            if of_own_classes(leaves):
                result = pytree.tree_map(without_subclass, result)
            has_dataclass = any(opened(leaf) is not leaf for leaf in leaves)
            return _constant_keys(plain(result) if has_dataclass else result)

    def capture(example: Call, shapes: Any) -> Any:
        nonlocal bounds_slices
        real_inputs[:] = pytree.tree_leaves(example.tree)
        trace = functools.partial(stock_capture, strategy, model, *example.tree, shapes)
        try:
            return with_printing(trace)
        except stock_dynamo.LostSize:
            bounds_slices = True
            return with_printing(trace)

    with (
        patches.MODULE_CALL.replaced_on(model, call),
        patches.SOLVE_RANGES.replaced_by(
            lambda found: _solve_if_possible(found, has_both_sides=has_both_sides)
        ),
        patches.FILTER_FRAMES.replaced_by(_with_the_innermost_frame),
    ):
        example = Call(args, kwargs or {})
        grown = functools.partial(
            past_sizes_of_one, capture, model, example, shapes, grow
        )
        return fixed.explained(lambda: assumptions.past_checks(grown))


def capturing(request: Request, grow: bool) -> contextlib.AbstractContextManager[None]:
    """Apply the fixes to torch.export in the block. `grow` asks for larger sizes."""
    return patches.CAPTURE.replaced_by(lambda *args: _capture(request, grow, *args))
