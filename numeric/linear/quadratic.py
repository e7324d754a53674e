"""The cost around one point, as the derived functions compute it from moments.

Moving from a point by δ is fitting δ to that point's residuals. Descent works on δ, so that near
the minimum its gradient is not the small difference of large sums.
"""

from typing import Any

import numpy as np

from gradproof.numeric.descent import Vector
from gradproof.numeric.linear.derived import derived_functions
from gradproof.numeric.linear.equations import as_floats, midpoints
from gradproof.numeric.linear.moments import recentred
from gradproof.numeric.linear.system import Measured, System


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
        kept = system.kept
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

    def without_residual(self) -> "Quadratic":
        moments = self.moments.copy()
        moments[-1] = moments[:, -1] = 0
        return self._with(moments, self.shift, self.ridge)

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
