"""Sparse matrices, which ONNX's operators do not take, as their places and their values."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import buffers_of, parameters_of
from onnx_symbolics._core import NoTranslation, at, current_lines
from onnx_symbolics.fixes._fix import BuiltInFix, Case, wave


def _along_a_ring(x: Tensor) -> Any:
    nodes = torch.arange(x.shape[0], device=x.device)
    edges = torch.stack([nodes, (nodes + 1) % x.shape[0]])
    ring = torch.sparse_coo_tensor(
        edges, x[:, 0], (x.shape[0],) * 2, check_invariants=True
    )
    return torch.sparse.mm(ring, x), x.T @ ring.t(), ring.to_dense()


SPARSE = BuiltInFix(
    "sparse",
    "A product with a sparse matrix is refused.",
    [Case("ring", _along_a_ring, (wave(4, 3),), (0,), min_opset=16)],
)
_PRODUCTS = ("_sparse_mm", "mm", "spmm", "dsmm", "matmul", "mv")


def _refusal(name: str) -> NoTranslation:
    return NoTranslation(
        f"{name} of a sparse tensor{at(next(iter(current_lines()), None))} cannot be "
        "expressed in ONNX here. Call to_dense() on it first."
    )


class _Matrix:
    """What the model gets for a sparse matrix. A place that occurs twice holds the sum."""

    is_sparse, ndim = True, 2

    def __init__(
        self, rows: Tensor, columns: Tensor, values: Tensor, shape: Any
    ) -> None:
        self._rows, self._columns, self._entries = rows, columns, values
        self.shape, self.dtype, self.device = tuple(shape), values.dtype, values.device

    @classmethod
    def __torch_function__(
        cls, func: Any, _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func.__name__ not in _PRODUCTS or len(args) != 2 or kwargs:
            raise _refusal(func.__name__)
        left, right = args
        return left.matmul(right) if isinstance(left, cls) else right.__rmatmul__(left)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not callable(getattr(Tensor, name, None)):
            raise AttributeError(name)
        raise _refusal(name)

    def matmul(self, dense: Any) -> Tensor:
        if isinstance(dense, _Matrix):
            raise _refusal("A product with another")
        axis = max(dense.dim() - 2, 0)
        picked = dense.movedim(axis, 0).index_select(0, self._columns)
        terms = picked * self._entries.reshape(-1, *[1] * (dense.dim() - 1))
        sums: Tensor = terms.new_zeros([self.shape[0], *terms.shape[1:]])
        return sums.index_add(0, self._rows, terms).movedim(0, axis)

    mm = __matmul__ = matmul

    def __rmatmul__(self, dense: Tensor) -> Tensor:
        return (
            self.t()
            .matmul(dense.transpose(-1, -min(dense.dim(), 2)))
            .transpose(-1, -min(dense.dim(), 2))
        )

    def t(self) -> "_Matrix":
        return _Matrix(self._columns, self._rows, self._entries, self.shape[::-1])

    T = property(t)

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def to(self, *args: Any, **named: Any) -> "_Matrix":
        values = self._entries.to(*args, **named)
        rows, columns = (x.to(values.device) for x in (self._rows, self._columns))
        return _Matrix(rows, columns, values, self.shape)

    def float(self) -> "_Matrix":
        return self.to(torch.float32)

    def coalesce(self) -> "_Matrix":
        return self

    def to_dense(self) -> Tensor:
        height, width = self.shape
        flat = self._entries.new_zeros([height * width])
        places = self._rows * width + self._columns
        return flat.index_add(0, places, self._entries).reshape(height, width)


@SPARSE.captures_for(torch.sparse_coo_tensor)
def _made(
    indices: Any,
    values: Any,
    size: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    **_: Any,
) -> Any:
    values = torch.as_tensor(values, dtype=dtype, device=device)
    if len(size) != 2 or values.dim() != 1:
        return NotImplemented
    indices = torch.as_tensor(indices, dtype=torch.int64, device=values.device)
    return _Matrix(indices[0], indices[1], values, size)


def _is_a_matrix(value: Any) -> bool:
    is_sparse = isinstance(value, Tensor) and value.layout != torch.strided
    return is_sparse and (value.sparse_dim(), value.dim()) == (2, 2)


@contextlib.contextmanager
def sparse_matrices_apart(model: Any) -> Iterator[None]:
    """Within the block, the model holds a stand-in for each sparse matrix of its own."""
    is_python = isinstance(model, torch.nn.Module)
    with contextlib.ExitStack() as stack:
        for module in model.modules() if is_python else ():
            if isinstance(module, torch.jit.ScriptModule):
                continue
            for store in (vars(module), parameters_of(module), buffers_of(module)):
                for name in [name for name in store if _is_a_matrix(store[name])]:
                    stack.callback(store.__setitem__, name, own := store[name])
                    if store is not vars(module):
                        store[name] = None
                        stack.callback(vars(module).pop, name)
                    whole = own.detach().to_sparse_coo().coalesce()
                    rows, columns = (x.clone() for x in whole.indices())
                    vars(module)[name] = _Matrix(
                        rows, columns, whole.values().clone(), own.shape
                    )
        yield
