"""Judges whether the graph is as near to eager as eager is to itself, rounded another way."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from onnx_symbolics.verification._compare import (
    Tolerance,
    as_tensor,
    gaps,
    in_words,
    typical_size,
)
from onnx_symbolics.verification._reference import Watch
from onnx_symbolics.verification._rounding import (
    APPROXIMATION_ERROR,
    InFloat32,
    Jitter,
    LightJitter,
)

# A round is two runs, with opposite signs.
_LEAST_ROUNDS, _MOST_ROUNDS = 5, 16
# The graph may be this many times as far off as the farthest of those runs.
_HEADROOM = 2
# Where eager settles less than this share of an output, a pass says little.
_LEAST_SETTLED = 0.1
# An element that is within this many tolerances is judged with the others, not by itself.
_NEAR = 8


@dataclass
class UsualNoise:
    """How far one run of eager's, rounded another way, has been outside the tolerance."""

    share: float = 0.0
    # In tolerances.
    furthest: float = 0.0

    @classmethod
    def of(cls, errors: Tensor, allowance: Tensor) -> "UsualNoise":
        times = errors / allowance
        return cls(float((times > 1).sum() / times.numel()), float(times.max()))

    def covers(self, other: "UsualNoise") -> bool:
        return other.share <= self.share and other.furthest <= min(self.furthest, _NEAR)


@dataclass(frozen=True)
class Verdict:
    difference: str | None = None
    # What of the output eager itself leaves open: "values" or "sizes".
    unsettled: str | None = None


class Noise:
    """Measures eager's own noise on one call.

    `run` gives eager's outputs by name, under a watch. A call that `is_far` from the
    example may be so large that a full round takes minutes.
    """

    def __init__(
        self, run: Callable[[Watch | None], dict[str, Any]], is_far: bool = False
    ) -> None:
        self._run, self._jitter = run, LightJitter if is_far else Jitter
        self._rounds: list[list[dict[str, Any]]] = []
        self._floor = 0.0

    @functools.cached_property
    def _again(self) -> dict[str, Any]:
        return self._run(None)

    @functools.cached_property
    def _lightly(self) -> dict[str, Any] | None:
        with contextlib.suppress(Exception):
            return self._run(LightJitter())
        return None

    def _each_round(self) -> Iterator[list[dict[str, Any]]]:
        for seed in range(_MOST_ROUNDS):
            if seed == len(self._rounds):
                jitters = [self._jitter(seed, 1), self._jitter(seed, -1)]
                self._rounds.append([])
                for watch in [*jitters, *([] if seed else [InFloat32()])]:
                    # A run that fails shows no noise, and so excuses nothing.
                    with contextlib.suppress(Exception):
                        self._rounds[-1].append(self._run(watch))
                if jitters[0].met_approximation:
                    self._floor = APPROXIMATION_ERROR
            yield self._rounds[seed]

    def _is_usual(
        self,
        pick: Callable[[dict[str, Any]], Any],
        actual: Tensor,
        expected: Tensor,
        tolerance: Tolerance,
        usual: UsualNoise,
    ) -> bool:
        """Return whether the graph is so near that one quick run, or an earlier
        trial's, explains it.
        """
        if actual.shape != expected.shape or not expected.is_floating_point():
            return False
        allowance = tolerance.allowance(expected)[0]
        own = UsualNoise.of(gaps(actual, expected), allowance)
        if own.furthest <= _NEAR and not usual.covers(own) and self._lightly:
            other = as_tensor(pick(self._lightly), actual)
            if other.shape == expected.shape:
                seen = UsualNoise.of(gaps(other, expected), allowance)
                usual.share, usual.furthest = seen.share, seen.furthest
        return usual.covers(own)

    def judge(
        self,
        pick: Callable[[dict[str, Any]], Any],
        actual: Tensor,
        expected: Any,
        tolerance: Tolerance,
        usual: UsualNoise,
    ) -> Verdict:
        """Judge an output whose dtype and rank are right.

        `pick` finds it in another run. `usual` is what earlier trials have seen of this
        output's noise, and is updated.
        """
        expected = as_tensor(expected, actual)
        if self._is_usual(pick, actual, expected, tolerance, usual):
            return Verdict()
        # Else what it draws or remembers outside torch would pass for noise.
        if tolerance.difference(as_tensor(pick(self._again), actual), expected):
            return Verdict(
                f"{tolerance.difference(actual, expected)}. Eager itself gives another "
                "result on each call, from state or random numbers outside the model. "
                "If the model sets itself up in its first call, call it once before"
            )
        rounds = (
            [as_tensor(pick(outputs), actual).to(actual.dtype) for outputs in runs]
            for runs in self._each_round()
        )
        if actual.shape == expected.shape:
            return self._judge_values(actual, expected, rounds, tolerance)
        for _, others in zip(range(_LEAST_ROUNDS), rounds, strict=False):
            if any(other.shape != expected.shape for other in others):
                return Verdict(unsettled="sizes")
        return Verdict(tolerance.difference(actual, expected))

    def _judge_values(
        self,
        actual: Tensor,
        expected: Tensor,
        rounds: Iterator[list[Tensor]],
        tolerance: Tolerance,
    ) -> Verdict:
        allowance, rule = tolerance.allowance(expected)
        errors, is_float = gaps(actual, expected), expected.is_floating_point()
        counts: list[int] = []
        for others in rounds:
            if is_float and tolerance.atol is None:
                allowance = allowance.clamp(min=self._floor)
            spreads = [gaps(x, expected) for x in others if x.shape == expected.shape]
            # Where noise strikes rarely, each new run is outside what the others showed.
            strays = [spread[spread > allowance] for spread in spreads]
            for spread in spreads:
                # An index that is not settled may be any other.
                room = (
                    _HEADROOM * spread if is_float else spread.where(spread == 0, 1e99)
                )
                allowance = allowance.maximum(room)
            wrong = errors > allowance
            counts.append(int(wrong.sum()))
            is_late = len(counts) >= _LEAST_ROUNDS
            if not counts[-1] or (
                is_late
                and any(
                    counts[-1] <= len(s) and errors[wrong].max() <= _HEADROOM * s.max()
                    for s in strays
                )
            ):
                size = typical_size(expected.double()) if is_float else 0
                scale = expected.double().abs().nan_to_num(0, 0).clamp(min=size)
                settled = (allowance <= scale if is_float else allowance == 0).double()
                return Verdict(
                    None, "values" if settled.mean() < _LEAST_SETTLED else None
                )
            if is_late and counts[-1] > 0.9 * counts[-3]:
                break
        rule = rule and f"{rule}, or eager's own noise"
        return Verdict(in_words(wrong, actual, expected, rule))
