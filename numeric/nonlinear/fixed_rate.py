"""Plain descent and momentum.

A nonlinear cost has no one curvature, so the default method scouts ahead. The Hessian at the
minimum that it finds gives the stable limit and the number of steps that will be needed.
"""

import math
from dataclasses import dataclass

import numpy as np

from gradproof.derive.errors import DivergenceError, NotCertifiedError
from gradproof.numeric.descent import Momentum, Path, Plain, descend
from gradproof.numeric.linear.methods import _steps_needed as steps_needed
from gradproof.numeric.nonlinear.landscape import Landscape
from gradproof.numeric.nonlinear.local import Local, nonzero
from gradproof.numeric.problem import Settings
from gradproof.numeric.rows import Floats
from gradproof.numeric.solution import LOOSE_TOLERANCE

# Unlike a linear model's, each step here reads every row.
_MOST_STEPS, _MOST_ROWS_READ = 1_000_000, 4_000_000_000
_RETREATS = 6


@dataclass(frozen=True)
class Run:
    path: Path
    learning_rate: float | None = None
    stable_limit: float | None = None
    notes: tuple[str, ...] = ()


class FixedRate:
    """With `standardize`, each parameter is rescaled so that its term has unit mean square."""

    def __init__(self, landscape: Landscape, settings: Settings, start: Local, goal: Local) -> None:
        self._landscape, self._settings, self._start, self._goal = landscape, settings, start, goal
        sizes = nonzero(goal.norms / math.sqrt(landscape.survey.target.weight))
        self._units = 1 / sizes if settings.standardize else np.ones(len(sizes))
        self._steepest = self._curvature(goal)
        self._flattest = 0.0
        if goal.newton is not None:
            root = goal.newton / self._units[:, None]
            self._flattest = float(1 / np.linalg.norm(root, 2) ** 2 / landscape.unit)

    def run(self) -> Run:
        rate, steps = self._settings.learning_rate, self._settings.steps
        if rate is not None:
            run = self._run(rate)
        else:
            # The cost may be steeper on the way than at either end.
            rate = 1 / max(self._steepest, self._curvature(self._start))
            for _ in range(_RETREATS):
                run = self._run(rate)
                end = self._landscape.at(run.path.end)
                if end.height <= self._start.height and (steps is not None or end.arrived):
                    break
                rate /= 4
        if steps is None and not self._landscape.at(run.path.end).height <= self._start.height:
            raise DivergenceError(
                f"Descent diverged by step {run.path.length}: the learning rate "
                f"{run.learning_rate:g} is too large for the slopes between the start and the "
                "minimum. Lower it, start nearer, or use the default method, preconditioned."
            )
        return run

    def _run(self, rate: float) -> Run:
        settings, landscape = self._settings, self._landscape
        # This inertia damps the flattest direction critically. Without a minimum, it is customary.
        damping = math.sqrt(min(rate * self._flattest, 1)) or 0.05
        inertia = (1 - damping) ** 2 if settings.method == "momentum" else 0.0
        limit, rates = 2 * (1 + inertia) / self._steepest, rate * self._units**2
        rule = Momentum(rates, inertia) if inertia else Plain(rates)
        notes = () if rate < limit else (self._unstable(rate, limit),)
        if settings.steps is not None:
            path = descend(landscape.gradient, self._start.point, rule, settings.steps)
            return Run(path, rate, limit, notes)
        if notes:
            raise DivergenceError(notes[0])

        needed = max(
            steps_needed(rate * each, inertia) for each in (self._steepest, self._flattest)
        )
        most = min(_MOST_STEPS, _MOST_ROWS_READ // landscape.survey.rows)
        if needed > most or self._goal.newton is None:
            raise NotCertifiedError(self._too_slow(needed, most))
        root = self._goal.newton
        gauge = root @ root.T * landscape.unit / (self._goal.scale[:, None] * LOOSE_TOLERANCE / 16)

        def settled(_: Floats, gradient: Floats) -> bool:
            return not np.abs(gauge @ gradient).max() > 1

        allowed = min(1000 + 10 * math.ceil(needed), most)
        return Run(
            descend(landscape.gradient, self._start.point, rule, allowed, settled), rate, limit
        )

    def _curvature(self, local: Local) -> float:
        hessian = np.nan_to_num(local.hessian * np.outer(self._units, self._units))
        return float(np.linalg.norm(hessian, 2) / self._landscape.unit) or 1.0

    def _unstable(self, rate: float, limit: float) -> str:
        remedy = "" if self._settings.standardize else ", or use --standardize (standardize=True)"
        return (
            f"Descent cannot settle: the learning rate {rate:g} is past the stable limit "
            f"{limit:.4g} at the minimum. Lower it, or leave it out for a safe one{remedy}."
        )

    def _too_slow(self, needed: float, most: int) -> str:
        remedy = "" if self._settings.standardize else "--standardize (standardize=True), or "
        return (
            f"{self._settings.method.capitalize()} descent would need about {needed:.1e} steps on "
            f"this data, and the limit is {most:,}: its steps are tiny in the cost's flattest "
            f"direction. Use {remedy}the default method, preconditioned."
        )
