"""The three ways down a quadratic cost, each run by the one descent loop."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradproof.derive.errors import DivergenceError, NotCertifiedError
from gradproof.numeric.descent import Momentum, Path, Plain, Preconditioned, Vector, descend
from gradproof.numeric.linear.equations import as_floats, midpoints
from gradproof.numeric.linear.moments import recentred
from gradproof.numeric.linear.quadratic import Quadratic
from gradproof.numeric.linear.scales import Scales
from gradproof.numeric.linear.system import System, unshifted
from gradproof.numeric.problem import Settings
from gradproof.numeric.solution import LOOSE_TOLERANCE, TIGHT_TOLERANCE

MOST_STEPS = 3_000_000
# A run is planned to shrink the error by this much, which leaves room under the tolerance.
_SHRINKAGE = 1e-10

# How far descent had moved from its first point, a row at a time, and the step of each row.
Moves = tuple[Vector, list[int]]


@dataclass
class Newton:
    """Descent preconditioned by the inverse Hessian. Each step starts from fresh residuals."""

    system: System
    tolerance = TIGHT_TOLERANCE
    learning_rate = stable_limit = None
    notes: tuple[str, ...] = ()

    def run(self, quadratic: Quadratic, point: Vector, steps: int | None, settle: bool) -> Moves:
        """The moves from `point`: exactly `steps` of them, or if `settle`, no more than help."""
        rule = Preconditioned(self.system.inverse * (self.system.divisor / 2))
        allowed = 1 if steps is None else min(steps, 1) if settle else steps
        return _in_users_units(descend(quadratic.gradient, point * 0, rule, allowed), quadratic)


class FixedRate:
    """Plain descent or momentum, on the columns as they are or on their z-scores."""

    tolerance = LOOSE_TOLERANCE

    def __init__(self, system: System, scales: Scales, settings: Settings):
        self._system, self._floor, self._settings = system, scales.floor, settings
        self._shift, spread = _coordinates(system, scales, settings.standardize)
        difference = self._shift - system.shift
        curvature = 2 / system.divisor

        # The extreme eigenvalues of the Hessian. The least comes from the inverse, where
        # rounding cannot swamp it.
        hessian = recentred(system.matrix, difference) / np.outer(spread, spread) * curvature
        inverse = unshifted(unshifted(system.inverse, -difference).T, -difference) / curvature
        steepest = _largest_eigenvalue(hessian)
        flatness = float(1 / (steepest * _largest_eigenvalue(inverse * np.outer(spread, spread))))
        self._to_distance = midpoints(unshifted(inverse, self._shift).T)

        # In units of 1/λmax. This inertia damps the flattest direction critically at rate 1.
        self._inertia = (1 - math.sqrt(min(flatness, 1))) ** 2 * (settings.method == "momentum")
        limit = 2 * (1 + self._inertia)
        rate = 1 / steepest if settings.learning_rate is None else settings.learning_rate
        pace = float(rate * steepest)
        self._rates = midpoints(rate / (spread * spread))
        self.learning_rate, self.stable_limit = float(rate), float(limit / steepest)
        self.notes: tuple[str, ...] = ()
        self._planned_steps = MOST_STEPS
        if not pace < limit:
            self.notes = (self._unstable(),)
            if settings.steps is None:
                raise DivergenceError(self.notes[0])
            return
        needed = max(_steps_needed(pace * share, self._inertia) for share in (1, flatness))
        if needed > MOST_STEPS and settings.steps is None:
            raise NotCertifiedError(self._too_slow(needed, pace))
        self._planned_steps = math.ceil(min(needed, MOST_STEPS))

    def run(self, quadratic: Quadratic, point: Vector, steps: int | None, settle: bool) -> Moves:
        """The moves from `point`: exactly `steps` of them, or if `settle`, no more than help."""
        quadratic, start = quadratic.about(self._shift), point * 0
        rule = Momentum(self._rates, self._inertia) if self._inertia else Plain(self._rates)
        # The gradient is small enough once the distance that it stands for is.
        aim = as_floats(point - self._to_distance.dot(quadratic.gradient(start)))
        close = np.maximum(np.abs(aim), self._floor) * (self.tolerance / 8)
        gauge = self._to_distance / np.maximum(close, np.finfo(float).tiny)[:, None]

        def settled(_: Vector, gradient: Vector) -> bool:
            return not np.abs(as_floats(gauge.dot(gradient))).max() > 1

        if steps is None:
            path = descend(quadratic.gradient, start, rule, self._planned_steps, settled)
        else:
            path = descend(quadratic.gradient, start, rule, steps, settled if settle else None)
        return _in_users_units(path, quadratic)

    def _unstable(self) -> str:
        remedy = "" if self._settings.standardize else ", or use --standardize (standardize=True)"
        return (
            f"Descent diverges: the learning rate {self.learning_rate:g} is past the stable limit "
            f"{self.stable_limit:.4g} for this data. "
            f"Lower it, or leave it out for a safe one{remedy}."
        )

    def _too_slow(self, needed: float, pace: float) -> str:
        settings = self._settings
        remedies = ["the default method, preconditioned"]
        if settings.learning_rate is not None and not 0.5 < pace < 1.5:
            remedies.insert(0, f"a learning rate near {self.learning_rate / pace:.3g}")
        if not settings.standardize:
            remedies.insert(0, "--standardize (standardize=True)")
        amount = f"about {needed:.1e}" if needed < math.inf else "more than 1e+300"
        return (
            f"{settings.method.capitalize()} descent would need {amount} steps on this data, and "
            f"the limit is {MOST_STEPS:,}: its steps are tiny in the cost's flattest direction. "
            f"Use {', or '.join(remedies)}."
        )


def _coordinates(system: System, scales: Scales, standardize: bool) -> tuple[Vector, Vector]:
    """What is subtracted from each column, and what it is then divided by."""
    zeros = system.equations.lift(np.zeros(len(system.free)))
    if not standardize:
        return zeros, zeros + 1
    if not system.has_intercept:
        size = scales.size.take(system.free)
        return zeros, np.where(size > 0, size, zeros + 1)
    shift, spread = scales.mean.take(system.free), scales.std.take(system.free)
    shift[0], spread[0] = zeros[0], zeros[0]
    return shift, np.where(spread > 0, spread, zeros + 1)


def _largest_eigenvalue(matrix: Vector) -> Any:
    scale = midpoints(matrix.diagonal()).max()
    return float(np.linalg.eigvalsh(as_floats(matrix / scale))[-1]) * scale


def _steps_needed(pace: float, inertia: float) -> float:
    """For an eigenvalue λ, with pace = αλ: the error follows the roots of z² − (1+β−αλ)z + β."""
    gap = 1 - inertia + pace
    discriminant = gap * gap - 4 * pace
    if discriminant <= 0:
        decay = 1 - math.sqrt(inertia)
    else:
        # One less the largest root's size, in a form that does not cancel when that is tiny.
        root = math.sqrt(discriminant)
        decay = min(2 * pace / (gap + root), 2 - (gap + root) / 2)
    return 1 - math.log(_SHRINKAGE) / decay if decay > 0 else math.inf


def _in_users_units(path: Path, quadratic: Quadratic) -> Moves:
    return unshifted(np.array(path.points), quadratic.shift), path.steps
