"""Newton's method for a cost of the user's own, and the search for where to start it."""

from collections.abc import Iterator, Mapping

import numpy as np

from gradproof.numeric.descent import Path, descend
from gradproof.numeric.nonlinear.cost_surface import CostExpansion, CostSurface
from gradproof.numeric.nonlinear.expansion import EPSILON
from gradproof.tables.rows import Floats

_MOST_STEPS, _MOST_HALVINGS, _MOST_DOUBLINGS = 200, 100, 8
# This many steps in a row that were each cut to under this share are zigzags across a kink.
_MOST_ZIGZAGS, _SHORT = 15, 1e-3
_PLAIN_VALUES = (1.0, 0.5, 0.0, 2.0, 0.1, 10.0, -1.0)


class DampedNewton:
    """θ := θ − t·|H|⁻¹∇E, where |H| is the Hessian with its eigenvalues made positive.

    The share t is halved until the cost falls, which keeps every step inside the cost's domain.
    """

    def __init__(self, surface: CostSurface) -> None:
        self._surface = surface
        self._last_decrease, self._stuck, self._zigzags = np.inf, False, 0

    def run(self, start: Floats) -> Path:
        return descend(self._surface.gradient, start, self, _MOST_STEPS, self._settled)

    def _settled(self, point: Floats, gradient: Floats) -> bool:
        here = self._surface.at(point)
        if self._stuck or self._zigzags == _MOST_ZIGZAGS or here.cost == np.inf:
            return True
        if here.newton is None or not here.converged:
            return False
        # Once the cost can no longer tell points apart, only a shrinking gradient shows progress.
        before, self._last_decrease = self._last_decrease, np.sum((gradient @ here.newton) ** 2)
        return not 0 < self._last_decrease < before / 16

    def __call__(self, point: Floats, gradient: Floats) -> Floats:
        surface, here = self._surface, self._surface.at(point)
        step = _newton_step(here)

        def moved(share: float) -> tuple[float, Floats]:
            there = surface.within_bounds(point + share * step)
            return surface.cost(there), there

        for share in 0.5 ** np.arange(_MOST_HALVINGS):
            cost, there = moved(share)
            if (there == point).all():
                break
            if not cost < here.cost + 4 * here.noise * here.converged:
                continue
            # Far from a minimum, as on the side of an exponential, Newton's step is too short.
            is_short = share == 1 and here.cost - cost > -0.55 * (gradient @ step) + here.noise
            for longer in 2.0 ** np.arange(1, _MOST_DOUBLINGS if is_short else 1):
                if not -np.inf < (further := moved(longer))[0] < cost - here.noise:
                    break
                cost, there = further
            if surface.at(there).cost < np.inf:
                self._zigzags = self._zigzags + 1 if share < _SHORT else 0
                return there
        self._stuck = True
        return point


def _newton_step(here: CostExpansion) -> Floats:
    if here.newton is not None:
        return -here.newton @ (here.gradient @ here.newton)
    free, step = ~here.held, np.zeros(len(here.point))
    sizes = here.sizes[free]
    curvatures, axes = np.linalg.eigh(here.hessian[np.ix_(free, free)] / sizes / sizes[:, None])
    least = np.sqrt(EPSILON) * np.abs(curvatures).max() or 1.0
    step[free] = -axes @ ((here.gradient[free] / sizes) @ axes / np.maximum(abs(curvatures), least))
    step[free] /= sizes
    return step


def starts(surface: CostSurface, given: Mapping[str, float], draws: int = 120) -> Iterator[Floats]:
    """Points at which the cost is defined, the most promising first.

    Values are drawn from plain numbers, and from the middle, spread and ends of each column.
    """
    names, sample = surface.model.params, surface.summary.sample
    fixed = np.array([given.get(name, np.nan) for name in names])
    pool = list(_PLAIN_VALUES)
    for each in (sample.target, *sample.columns[:3]):
        middle, spread, size = each.mean(), each.std(), np.abs(each).mean() or 1.0
        pool += [middle, spread, 1 / size, *np.quantile(each, [0.2, 0.8])]
        pool += [each.min() - spread, each.max() + spread]
    random, size = np.random.default_rng(0), len(names)
    drawn = random.choice(pool, (draws, size))
    # A slope is safest at zero, a scale or a shape at one, and a probability at a half.
    plain = random.choice([0.0, 0.0, 1.0, 1.0, 0.5], drawn.shape)
    mixed = np.where(random.random(drawn.shape) < random.random((draws, 1)), drawn, plain)
    level = [np.full(size, value) for value in _PLAIN_VALUES]
    low, high = surface.problem.objective.limits(names)
    guesses = np.vstack([*level, *np.eye(size), *mixed, *drawn])
    # A bound is often the edge of the domain, so guesses beyond one are put well inside it.
    within = low + (high - low) * random.random(guesses.shape)
    inside = np.where(low > -np.inf, low + np.abs(guesses), high - np.abs(guesses))
    inside = np.where(np.isfinite(within), within, inside)
    guesses = np.where((low < guesses) & (guesses < high), guesses, inside)
    for matrix in surface.model.definite:
        for (j, k), name in np.ndenumerate(matrix):
            entry = guesses[:, names.index(name)]
            entry[:] = np.where(entry == 0, 1, np.abs(entry)) * (j == k)
    guesses = np.unique(np.where(np.isnan(fixed), guesses, fixed), axis=0)
    costs = np.array([surface.cost(guess) for guess in guesses])
    ranked = guesses[[k for k in np.argsort(costs, kind="stable") if np.isfinite(costs[k])]]
    yield from (guess for guess in ranked if surface.at(guess).cost < np.inf)
