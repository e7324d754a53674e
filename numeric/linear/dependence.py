"""Factor the normal matrix, leaving out each column that earlier ones already account for."""

from typing import Any, NamedTuple

import numpy as np

from gradproof.numeric.descent import Vector
from gradproof.numeric.linear.equations import (
    UNIT_ROUNDOFF,
    Equations,
    NeedsPrecisionError,
    midpoints,
)
from gradproof.numeric.linear.terms import Terms
from gradproof.numeric.problem import Problem

# A column saved with 15 digits, as spreadsheets do, has lost about this many float64 roundings.
_SAVED_ROUNDINGS = 32
# A relation must also explain nearly all of the column's own variation.
_UNEXPLAINED = 1e-3
# Past this cancellation, float64 would leave standard errors with fewer than about 7 digits.
_FLOAT_CANCELLATION = 3e4
# Terms of one column, such as its powers, are dependent only if they agree this closely.
_IDENTICAL = 2.0**-400
_REFINEMENTS = 3


class Factor(NamedTuple):
    free: list[int]
    """The columns that keep a parameter."""
    whitener: Vector
    """L⁻¹, where LLᵀ is the normal matrix of those columns."""
    left_out: dict[str, str]


def factorise(equations: Equations, normal: Vector, terms: Terms, problem: Problem) -> Factor:
    """`normal` is the Gram matrix with the ridge added, under which no column is dependent."""
    first, stop = int(terms.intercept is None), terms.observed
    columns = _Columns(equations, normal, terms, problem)
    if equations.balls is None and (whitener := columns.factor_at_once(first, stop)) is not None:
        return Factor(list(range(first, stop)), whitener, {})
    whitener = equations.lift(np.zeros((stop, stop)))
    free: list[int] = []
    left_out = {}
    for column in range(first, stop):
        earlier = whitener[: len(free), : len(free)]
        projection = earlier.dot(normal[free, column]) if free else whitener[0, :0]
        # The column less its projection on the earlier ones, and the square of what remains.
        relation = np.append(-projection.dot(earlier) if free else [], equations.lift(np.ones(1)))
        pivot = normal[column, column] - sum(projection * projection)
        involved = [*free, column]
        relation, pivot = midpoints(relation), midpoints(np.array([pivot]))[0]
        if not problem.ridge and (reason := columns.dependence(involved, relation, pivot, earlier)):
            left_out[terms.name(column)] = reason
            continue
        columns.require_resolved(involved, relation, pivot)
        whitener[len(free), : len(involved)] = midpoints(relation / pivot**0.5)
        free.append(column)
    return Factor(free, whitener[: len(free), : len(free)], left_out)


class _Columns:
    """The sizes against which a column's distance from the earlier ones is judged."""

    def __init__(self, equations: Equations, normal: Vector, terms: Terms, problem: Problem):
        self.equations, self.normal, self.terms, self.problem = equations, normal, terms, problem
        self.norms = np.abs(normal.diagonal()) ** 0.5
        self.unshifted_norms = self.norms + np.abs(equations.lift(equations.shift)) * self.norms[0]
        stored = equations.survey.rounding
        self.rounding = np.maximum(2 * stored, _SAVED_ROUNDINGS * UNIT_ROUNDOFF)
        self.cancellation = (
            _FLOAT_CANCELLATION if equations.balls is None else 1e-6 / equations.gram_error**0.5
        )

    def factor_at_once(self, first: int, stop: int) -> Vector | None:
        """The whitener from LAPACK, if no column comes anywhere near to being dependent."""
        span = slice(first, stop)
        try:
            whitener = np.linalg.inv(np.linalg.cholesky(self.normal[span, span]))
        except np.linalg.LinAlgError:
            return None
        reach = self.norms / self.cancellation + self.unshifted_norms * self.rounding.max()
        return whitener if np.abs(whitener).dot(reach[span]).max(initial=0) < 1 else None

    def require_resolved(self, involved: list[int], relation: Vector, pivot: Any) -> None:
        if not pivot > (np.abs(relation).dot(self.norms[involved]) / self.cancellation) ** 2:
            name = self.terms.name(involved[-1])
            raise NeedsPrecisionError(f"{name!r} is too close to a combination of other terms")

    def dependence(
        self, involved: list[int], relation: Vector, pivot: Any, earlier: Vector
    ) -> str | None:
        """The relation in words, if the last column is a combination of the others."""
        equations, (*free, column) = self.equations, involved
        if column == 0:
            return None
        variation = self._variation(column)
        if 0 in free and self._is_constant(column, variation):
            return "is constant, so the intercept accounts for it"
        sizes = np.abs(relation) * self.unshifted_norms[involved]
        allowed = min(sizes.dot(self._noise(involved)), _UNEXPLAINED * variation)
        allowed = allowed + _IDENTICAL * sizes.sum()
        unresolved = np.abs(relation).dot(self.norms[involved]) / self.cancellation
        if pivot > (allowed + unresolved) ** 2:
            return None
        # The pivot has cancelled, so measure the residual itself, refining the relation.
        combination = equations.lift(np.zeros(len(self.norms)))
        for _ in range(_REFINEMENTS):
            combination[involved] += relation
            combination[0] -= relation.dot(equations.lift(equations.shift[involved]))
            residual = equations.residual(combination)
            if abs(residual.squares) + residual.noise <= allowed**2 or not self.norms[column] > 0:
                return self._in_words(involved, combination, allowed)
            if not free:
                break
            correction = -earlier.dot(midpoints(residual.products[free])).dot(earlier)
            relation = midpoints(np.append(correction, equations.lift(np.zeros(1))))
        return None

    def _is_constant(self, column: int, variation: Any) -> bool:
        if self.terms.formulas is not None:
            return bool(variation <= 2 * UNIT_ROUNDOFF * self.unshifted_norms[column])
        survey = self.equations.survey
        low, high = float(survey.low[column - 1]), float(survey.high[column - 1])
        return high - low <= 4 * UNIT_ROUNDOFF * abs(high)

    def _variation(self, column: int) -> Any:
        gram = self.equations.gram
        if self.terms.intercept is None:
            return self.norms[column]
        centred = gram[column, column] - gram[0, column] ** 2 / gram[0, 0]
        return abs(midpoints(np.array([centred]))[0]) ** 0.5

    def _noise(self, involved: list[int]) -> Vector:
        """How much of each column may be rounding, as far as the last column can tell.

        Rounding x moves x and x² together, so it cannot make one a multiple of the other.
        """
        formulas = self.terms.formulas
        if formulas is None:
            return np.array([self.rounding[column - 1] if column else 0.0 for column in involved])
        rounding = dict(
            zip((*self.problem.inputs, self.problem.target), self.rounding, strict=True)
        )
        *others, own = (
            {symbol.name for symbol in formulas[column - 1].free_symbols} if column else set()
            for column in involved
        )
        counted = [sources if sources.isdisjoint(own) else set() for sources in others]
        counted.append(own if all(sources.isdisjoint(own) for sources in others) else set())
        return np.array([max(map(rounding.__getitem__, names), default=0.0) for names in counted])

    def _in_words(self, involved: list[int], combination: Vector, allowed: Any) -> str:
        *free, column = involved
        if not self.norms[column] > 0:
            computed = self.terms.formulas is not None
            return "is zero in every row" + (", or too small for float64" if computed else "")
        negligible = max(10 * allowed, 1e-9 * self.norms[column])
        written = ""
        for other in free:
            value = -float(combination[other])
            if abs(combination[other]) * self.norms[other] > negligible:
                size = f"{abs(value):.6g}"
                piece = f"{size}*{self._label(other)}".removeprefix("1*") if other else size
                written += f" {'-' if value < 0 else '+'} {piece}"
        right = written.removeprefix(" +") or " 0"
        return f"is dependent: {self._label(column)} ={right}, to within rounding"

    def _label(self, column: int) -> str:
        formulas = self.terms.formulas
        if formulas is None:
            return self.problem.inputs[column - 1]
        formula = formulas[column - 1]
        return f"({formula})" if formula.is_Add else str(formula)
