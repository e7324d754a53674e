"""Balls in float64: the fastest arithmetic, and the only one that trusts a maths library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sympy

from gradproof.numeric.balls.arbitrary import rounded
from gradproof.numeric.balls.ball import (
    ROUNDOFF,
    SLACK,
    TINY,
    Ball,
    Reals,
    choose,
    column,
    over_gap,
    upward,
)

# The error allowed to the library: relative for exp, log and atan, absolute for sin, cos and erf.
# It is at least 16 units in the last place.
LIBRARY_ERROR = 2.0**-48
# Sums are taken a group at a time, so that no term meets more than a few hundred roundings.
_GROUP = 128


class Double(NamedTuple):
    middle: Reals
    radius: Reals
    size: Reals
    """At least |middle|. Rounding is monotonic, so sums and products of sizes need no slack."""


@dataclass(frozen=True)
class Doubles:
    """With `shared`, one radius serves all the rows: wider, but several times cheaper."""

    shared: bool

    def _largest(self, values: Reals) -> Reals:
        return np.maximum(values.max(), -values.min()) if self.shared else np.abs(values)

    def _least(self, values: Reals) -> Reals:
        return values.min() if self.shared else values

    def given(self, middle: Reals, radius: float = 0.0) -> Double:
        middle = np.asarray(middle)[()]
        return Double(middle, np.float64(radius), self._largest(middle))

    def constant(self, number: sympy.Expr) -> Double:
        ball = rounded(number, 1)
        return self.given(ball.parts[0], ball.radius)

    def add(self, a: Double, b: Double) -> Double:
        middle = a.middle + b.middle
        size = a.size + b.size if self.shared else np.abs(middle)
        # A sum that underflows is exact, so this radius can be zero.
        return Double(middle, (a.radius + b.radius + ROUNDOFF * size) * SLACK, size)

    def negate(self, a: Double) -> Double:
        return Double(-a.middle, a.radius, a.size)

    def multiply(self, a: Double, b: Double) -> Double:
        size = a.size * b.size
        inherited = a.size * b.radius + a.radius * (b.size + b.radius)
        return Double(a.middle * b.middle, upward(inherited + ROUNDOFF * size), size)

    def apply(self, function: str, a: Double) -> Double:
        # The error is `relative` times the size of the result, plus `absolute`.
        relative: Reals = 0.0
        absolute: Reals = 0.0
        match function:
            case "Abs":
                return Double(np.abs(a.middle), a.radius, a.size)
            case "reciprocal":
                middle = 1 / a.middle
                relative = over_gap(a.radius, self._least(np.abs(a.middle))) + ROUNDOFF
            case "sqrt":
                middle = np.sqrt(a.middle)
                relative = over_gap(a.radius, self._least(a.middle)) + ROUNDOFF
            case "exp":
                middle = np.exp(a.middle)
                relative = over_gap(a.radius, 1.0) + LIBRARY_ERROR
                absolute = TINY * relative
            case "log":
                middle = np.log(a.middle)
                relative, absolute = LIBRARY_ERROR, over_gap(a.radius, self._least(a.middle))
            case "atan":
                middle = np.arctan(a.middle)
                relative, absolute = LIBRARY_ERROR, a.radius
            case "sin" | "cos":
                middle = getattr(np, function)(a.middle)
                absolute = a.radius + LIBRARY_ERROR
            case "erf":
                from scipy.special import erf

                middle = erf(a.middle)
                absolute = 1.13 * a.radius + LIBRARY_ERROR  # The slope is at most 2/√π.
            case _:
                return self.constant(sympy.nan)
        size = self._largest(middle)
        return Double(middle, upward(relative * size + absolute), size)

    def branch(self, test: Double, negative: Double, zero: Double, positive: Double) -> Double:
        if (test.middle > test.radius).all():
            return positive
        middle, radius = (
            choose(test.middle, test.radius, *cases)
            for cases in zip(negative[:2], zero[:2], positive[:2], strict=True)
        )
        return Double(middle, self._largest(radius), self._largest(middle))

    def finite(self, a: Double) -> Reals:
        return np.isfinite(a.middle) & np.isfinite(a.radius)

    def products(
        self, values: Sequence[Double], pairs: Sequence[tuple[int, int]], rows: int
    ) -> Ball:
        groups = [column(value.middle, rows, _GROUP).reshape(-1, _GROUP) for value in values]
        sums = np.array([np.vecdot(groups[j], groups[k]) for j, k in pairs]).sum(axis=1)
        norms = np.array([_norm(group.ravel(), rows) for group in groups])
        doubts = np.array([_norm(value.radius, rows) for value in values])
        # By Cauchy and Schwarz, Σ|a||b| ≤ ‖a‖‖b‖, and likewise with a radius for a or b.
        left, right = np.array(pairs).T
        roundings = (_GROUP + len(groups[0])) * ROUNDOFF
        inherited = norms[left] * doubts[right] + doubts[left] * (norms[right] + doubts[right])
        radius = inherited + roundings * (norms[left] * norms[right])
        return Ball((sums,), upward(radius * (1 + 2 * roundings)))


def _norm(values: Reals, rows: int) -> Reals:
    """An upper bound on the Euclidean norm over the rows."""
    squares = values.dot(values) if np.ndim(values) else rows * (values * values)
    return upward(np.sqrt(upward(squares * (1 + 2 * rows * ROUNDOFF))))
