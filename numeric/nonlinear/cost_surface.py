"""A cost of the user's own over a set of rows. Each new point takes one pass."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import Any

import numpy as np

from gradproof.formulas.cost import Cost
from gradproof.numeric.active_set import Mask
from gradproof.numeric.linear.equations import whitening
from gradproof.numeric.nonlinear.cost_derived import RowValues, derived_cost
from gradproof.numeric.nonlinear.cost_sums import Summands, through_totals
from gradproof.numeric.nonlinear.expansion import EPSILON
from gradproof.numeric.nonlinear.formula_surface import DataSummary, FormulaSurface
from gradproof.numeric.problem import Problem
from gradproof.numeric.solution import nonzero
from gradproof.tables.rows import Chunk, Floats, InMemory

_MOST_STEPS, _MOST_ROWS_READ = 100_000, 1_000_000_000


@dataclass(frozen=True)
class CostExpansion:
    """The cost to second order around one point. It is infinite where anything is undefined."""

    point: Floats
    cost: float
    gradient: Floats
    hessian: Floats
    noise: float
    """A change of cost that rounding could hide."""
    held: Mask
    """The parameters that press on a bound."""
    sums: Floats
    """Those of each summand, as `Summands.sums` gives them."""
    influence: Floats
    """The derivative of `gradient` by the value and the gradient of each total in turn."""

    @cached_property
    def sizes(self) -> Floats:
        return nonzero(np.sqrt(np.abs(self.hessian.diagonal())))

    @cached_property
    def newton(self) -> Floats | None:
        """C, such that CCᵀ inverts the free parameters' Hessian, if that is positive definite."""
        free, root = np.ix_(~self.held, ~self.held), np.zeros_like(self.hessian)
        if self.cost == np.inf or (part := whitening(self.hessian[free])) is None:
            return None
        root[free] = part
        return root

    @property
    def converged(self) -> bool:
        """Whether no step would lower the cost by more than rounding hides."""
        if self.newton is None:
            return False
        return bool(np.sum((self.gradient @ self.newton) ** 2) <= 2 * self.noise)


class CostSurface(FormulaSurface[Cost]):
    def __init__(self, problem: Problem, cost: Cost, summary: DataSummary, share: float = 1.0):
        """If the problem's rows are a `share` of the summary's, their sums are scaled up."""
        super().__init__(problem, cost, summary)
        self._share, self.most_steps = share, min(_MOST_STEPS, _MOST_ROWS_READ // summary.rows)
        self._known: list[CostExpansion] = []

    @cached_property
    def sampled(self) -> "CostSurface":
        sample, rows = self.summary.sample, self.summary.rows
        return self if len(sample) == rows else self._on(sample, len(sample) / rows)

    def _on(self, rows: Chunk, share: float) -> "CostSurface":
        surface = CostSurface(self.problem, self.model, self.summary, share)
        surface.problem = replace(self.problem, rows=InMemory(rows))
        return surface

    def totals(self, params: Floats) -> Floats:
        return self._totals(Summands.values, params)

    @np.errstate(all="ignore")
    def cost(self, params: Floats) -> float:
        totals, rows = self.totals(params), [np.float64(self.summary.rows)]
        value = float(derived_cost(self.model).outer.value([*params, *totals], rows))
        return np.inf if np.isnan(value) else value

    def gradient(self, params: Floats) -> Floats:
        return self.at(params).gradient

    def batch_gradient(self, params: Floats, batch: Chunk, share: float) -> Floats:
        return self._on(batch, share).gradient(params)

    def measure(self, params: Floats) -> tuple[float, float]:
        return self.cost(params), np.nan

    def at(self, point: Floats) -> CostExpansion:
        """The last few points are remembered."""
        for here in self._known:
            if (here.point == point).all():
                return here
        here = self._expansion(np.array(point, dtype=np.float64))
        self._known = [here, *self._known[:3]]
        return here

    def score_products(self, point: Floats, basis: Floats) -> Floats:
        """Σ ssᵀ, where s is what a row adds to the gradient beyond the average row, in a basis."""
        here = self.at(point)
        means = here.sums[:, 1 : 2 + len(point)].ravel() / self.summary.rows
        summands = self._summands(point, dict(enumerate(here.sums)))
        return self._pass(partial(summands.score_products, means, basis.T @ here.influence))

    def order_in_rows(self, point: Floats) -> int | None:
        """1 for a sum over the rows and 0 for a mean. None if a term is neither.

        It is judged by what doubling the table would do to the derivatives at a point.
        """
        here, size = self.at(point), len(self.penalty)
        once, twice = (
            self._outer(here.point, here.sums[:, 1] * k, self.summary.rows * k).gradient[:, 0]
            for k in (1, 2)
        )
        twice[size:] *= 2
        return next((k for k in (1, 0) if np.allclose(twice, once * 2**k, 1e-12, 0)), None)

    def _summands(self, point: Floats, known: dict[int, Any]) -> Summands:
        table = self.summary.sample if self.model.paired else None
        return Summands(self.model, np.float64(self.summary.rows), point, known, table)

    def _pass(self, per_block: Callable[[Chunk], Floats]) -> Floats:
        sums: Floats = self.over_rows(per_block, add)
        return sums / self._share

    def _totals(self, summarise: Callable[..., Floats], point: Floats) -> Floats:
        """A total that differs from row to row is no part of the outer formula, and is zero."""
        known: dict[int, Any] = {}
        for numbers in self.model.passes:
            found = self._pass(partial(summarise, self._summands(point, known), numbers))
            known = known | dict(zip(numbers, found, strict=True))
        zero = np.zeros_like(found[0])
        return np.array([known.get(k, zero) for k in range(len(self.model.summands))])

    def _outer(self, point: Floats, totals: Floats, rows: int) -> RowValues:
        return derived_cost(self.model).outer.expanded([*point, *totals], [np.float64(rows)], 1)

    @np.errstate(all="ignore")
    def _expansion(self, point: Floats) -> CostExpansion:
        size, sums = len(point), self._totals(Summands.sums, point)
        outer = self._outer(point, sums[:, 1], self.summary.rows)
        _, gradients, hessian = through_totals(outer, sums)
        gradient, slopes, sizes = gradients[:, 0], outer.gradient[:, 0], sums[:, 0]
        chain = np.vstack([np.eye(size), sums[:, 2 : 2 + size]])
        by_totals, mixed = slopes[size:], chain.T @ outer.hessian
        influence = np.dstack([mixed[:, size:], np.eye(size)[:, None, :] * by_totals[:, None]])
        cost = float(outer.value[0])
        is_defined = np.isfinite([cost, *gradient, *hessian.ravel()]).all()
        extent = abs(cost) + np.abs(by_totals) @ sizes + np.abs(slopes[:size]) @ np.abs(point)
        # A perfect fit has a cost of zero, but its parameters are still rounded.
        rounding = np.abs(hessian.diagonal()) @ (4 * EPSILON * point) ** 2
        return CostExpansion(
            point,
            cost if is_defined else np.inf,
            gradient,
            hessian,
            float(16 * EPSILON * extent + rounding),
            np.zeros(size, bool) if self.corners is None else self.corners.pressed(point, gradient),
            sums,
            influence.reshape(size, -1),
        )
