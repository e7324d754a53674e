"""A cost's sums over a block of rows, with their derivatives, by the derived formulas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradproof.formulas.cost import Cost
from gradproof.numeric.nonlinear.cost_derived import RowValues, derived_cost
from gradproof.tables.rows import Chunk, Floats

_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Summands:
    """A cost's summands at one point.

    A total is one number for `values`. For `sums` it is how much is rounded in it, then its value,
    gradient and Hessian.
    """

    cost: Cost
    rows: np.float64
    point: Floats
    known: Mapping[int, Any]
    """The totals of the earlier passes."""
    table: Chunk | None
    """Every row, if the cost has a sum over pairs of them."""

    def values(self, numbers: Sequence[int], block: Chunk) -> Floats:
        return np.array([self._value(number, block) for number in numbers])

    def sums(self, numbers: Sequence[int], block: Chunk) -> Floats:
        return np.array([self._added(self._by_row(number, block)) for number in numbers])

    def score_products(self, means: Floats, influence: Floats, block: Chunk) -> Floats:
        """`means` and `influence` are for the value and the gradient of each total in turn."""
        lines = np.zeros((len(self.cost.summands), 1 + len(self.point), len(block)))
        for number in set(range(len(lines))) - self.cost.paired:
            lines[number] = np.vstack(self._by_row(number, block)[:2])
        scores = influence @ (lines.reshape(-1, len(block)) - means[:, None])
        products: Floats = scores @ scores.T
        return products

    def _value(self, number: int, block: Chunk, outer_rows: Sequence[Floats] = ()) -> Any:
        """With `outer_rows` as columns, one sum for each of them."""
        inner = self.cost.inner[number]
        if self.cost.paired & {*inner} and len(block) * self.rows > _PAIRS_AT_ONCE:
            half = len(block) // 2
            return self._value(number, block[:half]) + self._value(number, block[half:])
        columns = [*block.columns, block.target]
        totals = [
            self._value(k, self.table, [each[:, None] for each in columns])
            if self.table and k in self.cost.paired
            else self.known[k]
            for k in inner
        ]
        formula = derived_cost(self.cost).summands[number]
        line = formula.value([*self.point, *totals], [*columns, self.rows, *outer_rows])
        return np.broadcast_to(line, (*np.shape(line)[:-1], len(block))).sum(axis=-1)

    def _by_row(self, number: int, block: Chunk, outer_row: Sequence[float] = ()) -> RowValues:
        inner = self.cost.inner[number]
        if self.cost.paired & {*inner} and len(block) > 1:
            parts = (self._by_row(number, block[row : row + 1]) for row in range(len(block)))
            values, gradients, hessians = zip(*parts, strict=True)
            return RowValues(np.concatenate(values), np.hstack(gradients), np.sum(hessians, 0))
        columns = [*block.columns, block.target]
        totals = [
            self._added(self._by_row(k, self.table, [each[0] for each in columns]))
            if self.table and k in self.cost.paired
            else self.known[k]
            for k in inner
        ]
        formula = derived_cost(self.cost).summands[number]
        point = [*self.point, *(each[1] for each in totals)]
        found = formula.expanded(point, [*columns, self.rows, *outer_row], len(block))
        return through_totals(found, np.array(totals)) if totals else found

    def _added(self, found: RowValues) -> Floats:
        value, gradient, hessian = found
        extent = np.abs(value).sum() + np.abs(self.point) @ np.abs(gradient).sum(axis=1)
        return np.concatenate([[extent, value.sum()], gradient.sum(axis=1), hessian.ravel()])


def through_totals(found: RowValues, sums: Floats) -> RowValues:
    """The chain rule, for a formula in the parameters and in the totals that have these sums."""
    size = len(found.gradient) - len(sums)
    chain = np.vstack([np.eye(size), sums[:, 2 : 2 + size]])
    bending = found.gradient[size:].sum(axis=1) @ sums[:, 2 + size :]
    hessian = chain.T @ found.hessian @ chain + bending.reshape(size, size)
    return RowValues(found.value, chain.T @ found.gradient, hessian)
