"""The cost around one point, as the derived functions compute it from moments.

Moving from a point by δ is fitting δ to that point's residuals. Descent works on δ, so that near
the minimum its gradient is not the small difference of large sums.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gradproof.numeric.descent import Vector
from gradproof.numeric.linear.derived import derived_functions
from gradproof.numeric.linear.equations import as_floats, midpoints
from gradproof.numeric.linear.moments import recentred
from gradproof.numeric.linear.system import Measured, System, unshifted
from gradproof.numeric.rows import Floats


class Quadratic:
    """The cost as a function of δ, for the columns less `shift`."""

    def __init__(
        self, moments: Vector, shift: Vector, ridge: Any, rows: int, loss: str, intercept: bool
    ):
        """`moments` is the Gram matrix of 1, the kept terms, and what remains of the target."""
        self.moments, self.shift, self.intercept = moments, shift, intercept
        self.ridge, self.rows, self.loss = ridge, rows, loss
        self._derived = derived_functions(loss)
        self._sums = (
            moments[1:-1, 1:-1],
            moments[0, 1:-1],
            moments[-1, 1:-1],
            moments[0, -1],
            moments[-1, -1],
            moments[0, 0],
            ridge,
            rows,
        )

    @classmethod
    def around(cls, system: System, measured: Measured, *, penalised: bool = True) -> "Quadratic":
        point, residual = measured
        kept = [*system.free, -1] if system.has_intercept else [0, *system.free, -1]
        moments = system.equations.gram.take(kept, 0).take(kept, 1)
        remaining = -midpoints(residual.products.take(kept))
        remaining[-1] = residual.squares
        ridge = system.ridge if penalised else 0
        if ridge != 0:
            # ‖θ + δ‖² = ‖δ‖² + 2θᵀδ + ‖θ‖², and the last two terms join the moments.
            pull = system.penalty * point
            remaining[-1 - len(point) : -1] -= pull
            remaining[-1] += pull.dot(point)
        moments[-1] = moments[:, -1] = remaining
        loss = system.problem.loss
        return cls(moments, system.shift, ridge, system.rows, loss, system.has_intercept)

    def about(self, shift: Vector) -> "Quadratic":
        """The same cost for the columns less another shift. Only an intercept can absorb one."""
        if not self.intercept:
            return self
        return self._with(
            recentred(self.moments, np.append(shift - self.shift, 0)), shift, self.ridge
        )

    def in_floats(self) -> "Quadratic":
        return self._with(as_floats(self.moments), as_floats(self.shift), float(self.ridge))

    def _with(self, moments: Vector, shift: Vector, ridge: Any) -> "Quadratic":
        return Quadratic(moments, shift, ridge, self.rows, self.loss, self.intercept)

    def cost(self, move: Vector) -> Any:
        weights, bias = (move[1:], move[0]) if self.intercept else (move, 0)
        return self._derived.cost(weights, bias, *self._sums)

    def gradient(self, move: Vector) -> Vector:
        gradient = np.empty_like(move)
        if self.intercept:
            gradient[1:], gradient[0] = self._derived.gradient(move[1:], move[0], *self._sums)
        else:
            gradient[:], _ = self._derived.gradient(move, 0, *self._sums)
        return gradient


@dataclass
class LinearSurface:
    """The cost in the user's units and order. It holds moments only, never the rows."""

    quadratic: Quadratic
    """In floats, around `point`."""
    point: Floats
    order: list[int]
    """For each parameter as the user sees them, its place in `point`."""
    means: Floats
    """The weighted mean of each kept term, and then of the target."""
    _target: Floats
    """The products of the shifted target with 1, the shifted kept terms and itself."""

    def cost(self, params: Floats) -> float:
        with np.errstate(all="ignore"):
            return max(float(self.quadratic.cost(self._move(params))), 0.0)

    def gradient(self, params: Floats) -> Floats:
        with np.errstate(all="ignore"):
            gradient = self.quadratic.gradient(self._move(params))
            return (gradient + gradient[0] * self.quadratic.shift)[self.order]

    def hessian(self, params: Floats) -> Floats:
        return self._hessian

    @property
    def weight_sum(self) -> float:
        return float(self.quadratic.moments[0, 0])

    @cached_property
    def scatter(self) -> Floats:
        """The weighted sums of products of the kept terms and the target, about their means."""
        moments = self.quadratic.moments.copy()
        moments[-1] = moments[:, -1] = self._target
        with np.errstate(all="ignore"):
            return recentred(moments, moments[0] / moments[0, 0])[1:, 1:]

    @cached_property
    def _hessian(self) -> Floats:
        """With no residual to fit, the gradient at a unit move is a column of the Hessian."""
        with np.errstate(all="ignore"):
            plain = self.quadratic.about(np.zeros(len(self.point)))
            moments = plain.moments.copy()
            moments[-1] = moments[:, -1] = 0.0
            level = plain._with(moments, plain.shift, plain.ridge)
            columns = np.array([level.gradient(unit) for unit in np.eye(len(self.point))])
        return columns[np.ix_(self.order, self.order)]

    def _move(self, params: Floats) -> Floats:
        move = np.empty(len(self.point))
        move[self.order] = params
        return unshifted(move - self.point, -self.quadratic.shift)
