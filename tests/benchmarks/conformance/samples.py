"""Samples from PyTorch's own operator database, OpInfo, which ships with torch."""

import functools
import random
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

USUAL_DTYPES = ("float32", "int64")
OTHER_DTYPES = ("float16", "float64", "int32", "uint8", "bool")
SAMPLES_AN_OPERATOR = 2
_RANDOM = (
    *("rand", "dropout", "bernoulli", "multinomial", "normal", "uniform", "cauchy"),
    *("exponential", "geometric", "rrelu", "fractional_max_pool", "lowrank"),
)
_UNINITIALISED = ("empty", "resize_", "resize_as_")
# Where equal integers leave the choice of an index open.
TIES = ("argsort", "sort", "topk", "kthvalue", "mode", "median", "nanmedian")


def _is_fair(op, dtype):
    return (
        not any(word in op.name for word in (*_RANDOM, *_UNINITIALISED))
        and dtype in op.supported_dtypes("cpu")
        and (dtype.is_floating_point or op.name not in TIES)
    )


OPERATORS = {
    f"{op.full_name}-{name}": (op, getattr(torch, name))
    for op in op_db
    for name in (*USUAL_DTYPES, *OTHER_DTYPES)
    if _is_fair(op, getattr(torch, name))
}


def names_in(*dtypes):
    return sorted(name for name in OPERATORS if name.rpartition("-")[2] in dtypes)


class Sample(torch.nn.Module):
    """The sample's tensors are the inputs, and all else is constant."""

    def __init__(self, op, sample):
        super().__init__()
        leaves, spec = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
        inputs = tuple(leaf for leaf in leaves if isinstance(leaf, torch.Tensor))

        def run(tensors, form):
            filled = [next(tensors) if torch.is_tensor(x) else x for x in leaves]
            first, args, kwargs = pytree.tree_unflatten(filled, spec)
            return (form or op.op)(first, *args, **kwargs)

        self.run, self.inputs = run, lambda: tuple(t.clone() for t in inputs)
        # Another way to call the operator, such as in place.
        self.form = None
        self.eval()

    def forward(self, *tensors):
        return self.run(iter(tensors), self.form)


class _NoDropout(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        assert "bernoulli" not in func.name()
        return func(*args, **(kwargs or {}))


def can_be_judged(sample, inputs=None):
    """Eager takes it and drops nothing out, and dense tensors go in and come out."""
    try:
        # Under a mode, some operators skip the checks of their inputs.
        sample(*map(torch.clone, inputs or sample.inputs()))
        with _NoDropout():
            copies = map(torch.clone, inputs or sample.inputs())
            results = pytree.tree_leaves(sample(*copies))
    except Exception:
        return False
    return bool(results) and all(
        torch.is_tensor(x) and x.layout == torch.strided
        for x in (*sample.inputs(), *results)
    )


@functools.lru_cache(maxsize=1)
def draw(name, seed, count=SAMPLES_AN_OPERATOR):
    op, dtype = OPERATORS[name]
    with warnings.catch_warnings(action="ignore"):
        torch.manual_seed(seed)
        samples = list(op.sample_inputs_func(op, "cpu", dtype, False))
        random.Random(f"{name} {seed}").shuffle(samples)
        usable = filter(can_be_judged, (Sample(op, sample) for sample in samples))
        return [sample for sample, _ in zip(usable, range(count), strict=False)]
