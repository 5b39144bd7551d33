"""Arrays of numpy's that come from a dynamic size, computed by torch so that they are traced."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy
import torch
from numpy.lib.mixins import NDArrayOperatorsMixin
from torch import Tensor

from onnx_symbolics._compat import unrecorded
from onnx_symbolics.exporters.size_branches._merging import Sizes

_NAMES = "bool uint8 int8 int16 int32 int64 float16 float32 float64"
_TORCH_DTYPES = {numpy.dtype(name): getattr(torch, name) for name in _NAMES.split()}
# Each other ufunc has the same name in torch, if torch has it.
_RENAMED = {"power": "pow", "equal": "eq", "invert": "bitwise_not", "rint": "round"}


def _each_or_all(reduce: Any) -> Callable[..., Any]:
    return lambda a, axis=None, keepdims=False: reduce(
        a, tuple(range(a.dim())) if axis is None else axis, keepdims
    )


def _repeat(a: Tensor, repeats: Any, axis: int | None = None) -> Tensor:
    return a.repeat_interleave(repeats, axis)


def _reshape(a: Tensor, *shape: Any) -> Tensor:
    return a.reshape(*shape)


def _transpose(a: Tensor, *axes: Any) -> Tensor:
    return a.permute(*axes or reversed(range(a.dim())))


# Functions of arrays. Where an array has a method of the same name, that is covered too.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": lambda flags, a, b: torch.where(flags.bool(), a, b),
    "triu": lambda m, k=0: m.triu(k),
    "tril": lambda m, k=0: m.tril(k),
    "stack": lambda arrays, axis=0: torch.stack(arrays, axis),
    "concatenate": lambda arrays, axis=0: torch.cat(arrays, axis),
    "meshgrid": lambda *xs, indexing="xy": torch.meshgrid(*xs, indexing=indexing),
    "outer": lambda a, b: a.reshape(-1, 1) * b.reshape(-1),
    "clip": torch.clamp,
    "round": torch.round,
    "flip": lambda m, axis=None: m.flip([*range(m.dim())] if axis is None else axis),
    "cumsum": lambda a, axis=None: (
        a.flatten().cumsum(0) if axis is None else a.cumsum(axis)
    ),
    "sum": _each_or_all(torch.sum),
    "mean": lambda a, *args, **named: _each_or_all(torch.mean)(
        a.double(), *args, **named
    ),
    "prod": lambda a: a.prod(),
    "max": _each_or_all(torch.amax),
    "min": _each_or_all(torch.amin),
    "repeat": _repeat,
    "tile": lambda a, reps: a.tile(reps if isinstance(reps, tuple | list) else [reps]),
    "expand_dims": lambda a, axis: a.unsqueeze(axis),
    "reshape": _reshape,
    "transpose": _transpose,
    "zeros_like": torch.zeros_like,
    "ones_like": torch.ones_like,
    **dict.fromkeys(["flatten", "ravel"], torch.flatten),
    "copy": torch.clone,
    # The result of each is cast to the dtype that numpy gives.
    "astype": lambda a, dtype: a.clone(),
}

# These take a size or a shape as they would an array.
_OF_NUMBERS_TOO = ("clip", "round", "sum", "mean", "max", "min")


class Array(NDArrayOperatorsMixin):
    """What the model gets for an array. Whatever it lacks raises an error."""

    def __init__(self, tensor: Tensor, in_example: Any, arrays: "Arrays") -> None:
        self.tensor, self.in_example, self._arrays = tensor, in_example, arrays
        self.dtype, self.ndim = in_example.dtype, in_example.ndim

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **named: Any) -> Any:
        if method != "__call__" or named.keys() - {"out"}:
            return NotImplemented
        result = self._arrays.applied(ufunc, args)
        for target in named.get("out", ()):
            target[...], result = result, target
        return result

    def __array_function__(self, stock: Any, _: Any, args: Any, named: Any) -> Any:
        if not (ours := _FUNCTIONS.get(stock.__name__)):
            return NotImplemented
        return self._arrays.computed(stock, ours, *args, **named)

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("Only the graph has this array's values.")

    def __getattr__(self, name: str) -> Any:
        stock = getattr(numpy.ndarray, name)
        if name not in _FUNCTIONS:
            raise AttributeError(name)
        return functools.partial(self._arrays.computed, stock, _FUNCTIONS[name], self)

    def __getitem__(self, index: Any) -> Any:
        if (
            type(index) is slice
            and index.step == -1
            and index.start is index.stop is None
        ):
            return numpy.flip(self, 0)
        return self._arrays.computed(operator.getitem, operator.getitem, self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        self._arrays.computed(operator.setitem, operator.setitem, self, index, value)

    def __len__(self) -> int:
        # The exporter has to learn that Python has taken the size.
        return operator.index(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[place] for place in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.tensor)

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(self.tensor.shape)

    @property
    def T(self) -> Any:
        return self.transpose()

    def tolist(self) -> list[Any]:
        return [x.tolist() if isinstance(x, Array) else x for x in self]


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """Change each leaf of a call's arguments, in shapes and slices too."""
    if type(value) is slice:
        return slice(*map(change, (value.start, value.stop, value.step)))
    if type(value) is dict:
        return {key: _mapped(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        kind = list if isinstance(value, list) else tuple
        return kind(_mapped(change, item) for item in value)
    return change(value)


def _indices(make: Any, n: Any, k: Any = 0, m: Any = None) -> Any:
    return make(n, n if m is None else m, k).unbind()


def _diagonals(keeps: Any, N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    return keeps(torch.arange(N if M is None else M) - torch.arange(N)[:, None], k)


class Arrays:
    """Makes each call twice: in torch for the graph, and in numpy on the example.

    The latter gives the dtypes, and the value of each number that is taken out.
    """

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        # Whether one has stood in for numpy's, and whether one still may.
        self.has_made_one, self.may_make_one = False, True
        window = {"periodic": False, "dtype": torch.float64}
        makers: dict[Any, Callable[..., Any]] = {
            numpy.arange: self._arange,
            numpy.linspace: self._linspace,
            numpy.full: self._full,
            numpy.zeros: lambda shape, dtype=None: self._full(shape, 0),
            numpy.empty: lambda shape, dtype=None: self._full(shape, 0),
            numpy.ones: lambda shape, dtype=None: self._full(shape, 1),
            numpy.eye: functools.partial(_diagonals, torch.eq),
            numpy.tri: functools.partial(_diagonals, torch.le),
            numpy.triu_indices: functools.partial(_indices, torch.triu_indices),
            numpy.tril_indices: functools.partial(_indices, torch.tril_indices),
            numpy.hanning: functools.partial(torch.hann_window, **window),
            numpy.hamming: functools.partial(torch.hamming_window, **window),
            **dict.fromkeys(
                [numpy.array, numpy.asarray, numpy.asanyarray], self._array
            ),
        }
        for name in _OF_NUMBERS_TOO:
            makers[getattr(numpy, name)] = lambda a, *rest, ours=_FUNCTIONS[name]: ours(
                self._array(a), *rest
            )
        self.stand_ins = {
            f: functools.partial(self._made, f, makers[f]) for f in makers
        }

    def _number(self, value: Any) -> Any:
        """Return a traced number, or None for anything else."""
        is_a_tensor = torch.is_tensor(value) and not self._sizes.is_a_number(value)
        return None if is_a_tensor else self._sizes.traced(value)

    def _made(self, stock: Any, ours: Any, *args: Any, **named: Any) -> Any:
        leaves: list[Any] = []
        _mapped(leaves.append, (args, named))
        if not self.may_make_one or not any(
            isinstance(x, Array) or self._number(x) is not None for x in leaves
        ):
            return stock(*args, **named)
        self.has_made_one = True
        return self.computed(stock, ours, *args, **named)

    def _in_example(self, value: Any) -> Any:
        if (number := self._number(value)) is not None:
            return self._sizes.in_example(number)
        if torch.is_tensor(value):
            raise TypeError("A tensor's values have no place in an array of sizes.")
        return value.in_example if isinstance(value, Array) else value

    def _for_torch(self, value: Any) -> Any:
        if isinstance(value, numpy.ndarray):
            with unrecorded():
                return torch.tensor(value.copy())
        if isinstance(value, Array | numpy.generic):
            return value.tensor if isinstance(value, Array) else value.item()
        return value if (number := self._number(value)) is None else number

    def _result(self, in_example: Any, tensor: Any) -> Any:
        if in_example is None:
            return None
        tensor = tensor.to(_TORCH_DTYPES[in_example.dtype])
        if in_example.ndim:
            return Array(tensor, in_example, self)
        return self._sizes.number(tensor.clone(), in_example.item())

    def computed(self, stock: Any, ours: Any, *args: Any, **named: Any) -> Any:
        """Return what numpy's function gives, as `ours` traces it."""
        (plain, plain_named), (given, given_named) = (
            _mapped(change, (args, named))
            for change in (self._in_example, self._for_torch)
        )
        known, made = stock(*plain, **plain_named), ours(*given, **given_named)
        if isinstance(known, list | tuple):
            return type(known)(map(self._result, known, made))
        return self._result(known, made)

    def applied(self, ufunc: Any, operands: tuple[Any, ...]) -> Any:
        """Apply a ufunc. With one of the model's own tensors, the result is a tensor."""
        ours = getattr(torch, _RENAMED.get(ufunc.__name__, ufunc.__name__))
        if any(torch.is_tensor(x) and self._number(x) is None for x in operands):
            return ours(*map(self._for_torch, operands))
        # A number takes on the dtype of an array.
        kinds = (
            type(x) if type(x) in (int, float) else numpy.asarray(x).dtype
            for x in _mapped(self._in_example, operands)
        )
        *dtypes, _ = map(_TORCH_DTYPES.get, ufunc.resolve_dtypes((*kinds, None)))

        def in_those_dtypes(*given: Any) -> Any:
            return ours(
                *(self._array(x).to(to) for x, to in zip(given, dtypes, strict=True))
            )

        return self.computed(ufunc, in_those_dtypes, *operands)

    def _array(self, object: Any, dtype: Any = None) -> Tensor:
        if isinstance(object, list | tuple):
            return torch.stack(list(map(self._array, object)))
        return self._sizes.item_as_tensor(object).clone()

    def _arange(self, *bounds: Any, dtype: Any = None) -> Tensor:
        is_real = float in map(type, _mapped(self._in_example, bounds))
        return torch.arange(*bounds, dtype=torch.float64 if is_real else torch.int64)

    def _linspace(
        self,
        start: Any,
        stop: Any,
        num: Any = 50,
        endpoint: bool = True,
        dtype: Any = float,
    ) -> Tensor:
        first, last, count = (self._array(x).double() for x in (start, stop, num))
        places = torch.arange(num).double()
        result = (
            places * ((last - first) / (count - int(endpoint)).clamp(min=1)) + first
        )
        if endpoint:
            result = torch.where((places == count - 1) & (places > 0), last, result)
        return result.floor() if numpy.issubdtype(dtype, numpy.integer) else result

    def _full(self, shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
        sizes = shape if isinstance(shape, tuple | list) else [shape]
        return self._array(fill_value).expand(sizes).clone()
