"""Whether a value of the graph's is the one that eager computed."""

from dataclasses import dataclass
from typing import Any

import torch

# Relative, and the least absolute. Each is some hundred roundings of the wide types,
# and some ten of the narrow ones, which both sides compute in float32.
_TOLERANCES = {
    torch.float64: (1e-7, 1e-9),
    torch.float32: (1e-4, 1e-5),
    torch.float16: (1e-2, 1e-3),
    torch.bfloat16: (5e-2, 1e-2),
}


def coarsest(*dtypes: torch.dtype | None) -> torch.dtype | None:
    """The least precise float type among these."""
    real = {dtype.to_real() for dtype in dtypes if dtype}
    return next((dtype for dtype in reversed(_TOLERANCES) if dtype in real), None)


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def comparable(expected: torch.Tensor) -> torch.Tensor:
    """On the CPU, and as the graph holds it: a complex number is a pair."""
    expected = expected.detach().cpu().resolve_conj().resolve_neg()
    return torch.view_as_real(expected) if expected.is_complex() else expected


def _typical_size(values: torch.Tensor) -> float:
    """The lower quartile, which a mask of -1e9 on most of a tensor does not move."""
    sizes = values[values.isfinite() & (values != 0)].abs()
    return float(sizes.kthvalue(len(sizes) // 4 + 1).values) if len(sizes) else 0.0


@dataclass(frozen=True)
class Tolerance:
    """None is the default for the dtype."""

    rtol: float | None = None
    atol: float | None = None

    def _limits(
        self, expected: torch.Tensor, dtype: torch.dtype
    ) -> tuple[float, float]:
        relative, least = _TOLERANCES[dtype]
        rtol = relative if self.rtol is None else self.rtol
        if self.atol is not None:
            return rtol, self.atol
        # A sum that cancels to nearly 0 keeps the rounding error of its terms.
        return rtol, max(least, 4 * relative * _typical_size(expected))

    def difference(
        self,
        actual: Any,
        expected: Any,
        *,
        computed_in: torch.dtype | None = None,
        compare: str = "values",
    ) -> str | None:
        """How they differ, in words. `compare` is "values", "shape" or "rank"."""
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
        if not isinstance(expected, torch.Tensor):
            # A Python number has no dtype to hold the graph to.
            is_float = isinstance(expected, float) and actual.is_floating_point()
            expected = torch.tensor(expected, dtype=actual.dtype if is_float else None)
        expected = comparable(expected)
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
        if expected.is_floating_point():
            dtype = coarsest(expected.dtype, computed_in) or torch.bfloat16
            actual, expected = actual.double(), expected.double()
            rtol, atol = self._limits(expected, dtype)
            wrong = ~torch.isclose(actual, expected, rtol, atol, equal_nan=True)
            allowed = f" (rtol={rtol:.2g}, atol={atol:.2g})"
        else:
            wrong, allowed = actual != expected, ""
        if not wrong.any():
            return None
        gaps = (actual.double() - expected.double()).abs().nan_to_num(torch.inf)
        worst = torch.unravel_index(torch.where(wrong, gaps, -1).argmax(), wrong.shape)
        place = tuple(map(int, worst))
        return (
            f"differs in {int(wrong.sum())} of {wrong.numel()} elements{allowed}, most at "
            f"{list(place)}: {actual[place].item():.9g} where eager has "
            f"{expected[place].item():.9g}"
            if allowed
            else f"differs in {int(wrong.sum())} of {wrong.numel()} elements, most at "
            f"{list(place)}: {actual[place].item()} where eager has {expected[place].item()}"
        )
