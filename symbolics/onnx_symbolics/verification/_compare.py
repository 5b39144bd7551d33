"""Judges whether a value of the graph's is the one that eager computed."""

from dataclasses import dataclass
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._core import downstream

# Some hundred roundings of the wide types, and three of the narrow ones. Where a
# computation has more error than this, _noise.py measures how much.
_RELATIVE = {
    torch.float64: 1e-7,
    torch.float32: 1e-4,
    torch.float16: 3e-3,
    torch.bfloat16: 2.4e-2,
}

_DRAWS = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}
_SIZED_BY_VALUES = {
    "Compress",
    "If",
    "Loop",
    "NonMaxSuppression",
    "NonZero",
    "Range",
    "Unique",
}


def coarsest(*dtypes: torch.dtype | None) -> torch.dtype | None:
    """Return the least precise float type among these."""
    real = {dtype.to_real() for dtype in dtypes if dtype}
    return next((dtype for dtype in reversed(_RELATIVE) if dtype in real), None)


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def comparable(expected: torch.Tensor) -> torch.Tensor:
    """Return the tensor on the CPU, and as the graph holds it: a complex number is a pair."""
    expected = expected.detach().cpu().resolve_conj().resolve_neg()
    return torch.view_as_real(expected) if expected.is_complex() else expected


def as_tensor(expected: Any, actual: torch.Tensor) -> torch.Tensor:
    if not isinstance(expected, torch.Tensor):
        # A Python number has no dtype to hold the graph to.
        is_float = isinstance(expected, float) and actual.is_floating_point()
        number = torch.tensor(expected, dtype=actual.dtype if is_float else None)
        is_whole = number.dtype == torch.int64 and not actual.is_floating_point()
        fits = is_whole and number.to(actual.dtype).tolist() == expected
        expected = number.to(actual.dtype) if fits else number
    return comparable(expected)


def typical_size(values: torch.Tensor) -> float:
    """Return the lower quartile, which a mask of -1e9 on most of a tensor does not move."""
    sizes = values[values.isfinite() & (values != 0)].abs()
    return float(sizes.kthvalue(len(sizes) // 4 + 1).values) if len(sizes) else 0.0


def gaps(actual: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """Return how far apart each pair is: 0 for two NaNs, and infinity for one."""
    if expected.is_floating_point():
        actual, expected = actual.double(), expected.double()
        same = (actual == expected) | (actual.isnan() & expected.isnan())
        apart = (actual - expected).abs().nan_to_num(torch.inf, torch.inf)
        return torch.where(same, 0, apart)
    # Two large integers may differ, and be the same double.
    apart = (actual.double() - expected.double()).abs().clamp(min=1)
    return torch.where(actual == expected, 0, apart)


def largest_error(actual: Any, expected: Any) -> float:
    """Measure the furthest element of an output that has passed."""
    if isinstance(actual, list):
        return max(map(largest_error, actual, expected), default=0.0)
    if actual is None or not actual.numel():
        return 0.0
    expected = as_tensor(expected, actual)
    if not actual.is_floating_point():
        return float(gaps(actual, expected).max())
    wide = torch.promote_types(actual.dtype, torch.float32)
    return float((actual.to(wide) - expected).abs().nan_to_num(0).max())


def cosine(actual: Any, expected: Any) -> float:
    """Measure the cosine similarity of an output that has passed, over its finite elements."""
    if isinstance(actual, list):
        return min(map(cosine, actual, expected), default=1.0)
    if actual is None or not actual.is_floating_point():
        return 1.0
    pair = actual, as_tensor(expected, actual)
    a, b = (x.flatten().double().nan_to_num(0, 0, 0) for x in pair)
    lengths = a.norm() * b.norm()
    return min(float(a @ b / lengths), 1.0) if lengths else float(torch.equal(a, b))


def in_words(
    wrong: torch.Tensor, actual: torch.Tensor, expected: torch.Tensor, allowed: str
) -> str:
    worst = torch.where(wrong, gaps(actual, expected), -1).argmax()
    place = tuple(map(int, torch.unravel_index(worst, wrong.shape)))
    form = ".9g" if expected.is_floating_point() else ""
    return (
        f"differs in {int(wrong.sum())} of {wrong.numel()} elements"
        + f" ({allowed})" * bool(allowed)
        + f", most at {list(place)}: {actual[place].item():{form}} where eager has "
        f"{expected[place].item():{form}}"
    )


@dataclass(frozen=True)
class Tolerance:
    """How far the graph may be from eager.

    A bound that is None is the default for the dtype.
    """

    rtol: float | None = None
    atol: float | None = None

    def allowance(
        self, expected: torch.Tensor, computed_in: torch.dtype | None = None
    ) -> tuple[torch.Tensor, str]:
        """Return how far each element may be off, and the rule in words."""
        if not expected.is_floating_point():
            return torch.zeros(expected.shape, dtype=torch.float64), ""
        dtype = coarsest(expected.dtype, computed_in) or torch.bfloat16
        kind, expected = torch.finfo(dtype), expected.double()
        rtol = _RELATIVE[dtype] if self.rtol is None else self.rtol
        atol = self.atol
        if atol is None:
            # A runtime may flush to 0 what float32 cannot hold in full.
            least = max(2 * kind.tiny * kind.eps, torch.finfo(torch.float32).tiny)
            # A sum that cancels to nearly 0 keeps the rounding error of its terms.
            atol = max(least, _RELATIVE[dtype] * typical_size(expected))
        sizes = expected.abs().nan_to_num(0, 0)
        return atol + rtol * sizes, f"rtol={rtol:.2g}, atol={atol:.2g}"

    def difference(
        self,
        actual: Any,
        expected: Any,
        *,
        computed_in: torch.dtype | None = None,
        compare: str = "values",
        slack: float = 1,
    ) -> str | None:
        """Say how they differ, in words. `compare` is "values", "shape" or "rank"."""
        if isinstance(actual, list):
            if len(actual) != len(expected):
                return f"has {len(actual)} items, but eager has {len(expected)}"
            found = (
                self.difference(*pair, computed_in=computed_in, compare=compare)
                for pair in zip(actual, expected, strict=True)
            )
            return next(filter(None, found), None)
        if actual is None or expected is None:
            return (
                None if actual is expected else f"is {actual}, but eager has {expected}"
            )
        expected = as_tensor(expected, actual)
        if actual.dtype != expected.dtype:
            return f"is {_name(actual.dtype)}, but eager has {_name(expected.dtype)}"
        if actual.dim() != expected.dim() or (
            compare != "rank" and actual.shape != expected.shape
        ):
            return (
                f"has shape {list(actual.shape)}, but eager has {list(expected.shape)}"
            )
        if compare != "values":
            return None
        allowance, rule = self.allowance(expected, computed_in)
        wrong = gaps(actual, expected) > slack * allowance
        return in_words(wrong, actual, expected, rule) if wrong.any() else None


def what_to_compare(model: ir.Model) -> dict[str, str]:
    """Return "shape" for each random output, or "rank" if its sizes are random too."""

    def draws(node: ir.Node) -> bool:
        if function := model.functions.get(node.op_identifier()):
            return any(map(draws, function.all_nodes()))
        # The third input of Dropout is its training mode.
        is_dropout = node.op_type == "Dropout" and len(node.inputs) > 2
        return node.op_type in _DRAWS or is_dropout

    graph = model.graph
    random = downstream(graph, draws, lambda node: node.op_type in ("Shape", "Size"))
    sized = downstream(
        graph,
        lambda node: node.op_type in _SIZED_BY_VALUES
        and not random.isdisjoint(node.inputs),
    )
    return {
        str(output.name): "rank" if output in sized else "shape"
        for output in graph.outputs
        if output in random or output in sized
    }
