"""Setting the gradient to zero, where that gives linear equations."""

import random
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import sympy
from sympy import Expr
from sympy.combinatorics import Permutation

from gradproof.derive.derivatives import Derivatives
from gradproof.derive.inverse_form import by_inverse
from gradproof.derive.objective import Objective
from gradproof.derive.steps.affine import depends
from gradproof.derive.steps.collect import collected
from gradproof.errors import InputError
from gradproof.formulas.domain import switches
from gradproof.formulas.inverse import OfSquareMatrix
from gradproof.formulas.printing import textbook
from gradproof.formulas.printing.factors import is_reciprocal
from gradproof.formulas.prover import in_moments
from gradproof.formulas.symbols import scalar
from gradproof.formulas.written import (
    Mark,
    Named,
    evaluated,
    marked,
    minus,
    negated,
    nodes,
    over,
    plus,
    power,
    replaced,
    summed,
    times,
)

MOST_BY_CRAMER = 5
"""A determinant has n! terms, so larger systems are solved by an inverse matrix."""


def is_quadratic(derivation: Derivatives) -> bool:
    """Whether the gradient is linear in the parameters, with no kink."""
    objective = derivation.objective
    if objective.design:
        return True
    moving = [each for each in switches(derivation.cost) if depends(each.expr, objective.symbols)]
    if moving or objective.regression:
        return False
    return not any(depends(entry, objective.symbols) for entry in derivation.hessian)


@dataclass(frozen=True)
class NormalEquations:
    """`scale` times the gradient is `matrix`·θ − `right`."""

    derivation: Derivatives

    def solution(self) -> dict[str, Expr] | None:
        derivation = self.derivation
        if derivation.general is None and self.is_singular:
            return None
        if line := line_solution(derivation.objective):
            solutions = [evaluated(line.values[one.symbol]) for one in derivation.parameters]
        elif self.is_small:
            solutions = list(map(evaluated, self.by_cramer))
        elif derivation.cost.has(OfSquareMatrix):
            return None
        else:
            solutions = by_inverse(derivation)
        return dict(zip(derivation.params, solutions, strict=True))

    @cached_property
    def scale(self) -> Expr:
        regression = self.derivation.objective.regression
        if regression is not None:
            return regression.divisor / 2
        # What every derivative shares, if it holds no name but n and cannot be zero.
        slopes = self.derivation.gradient.values()
        shared = sympy.gcd_terms(sympy.Add(*(sympy.Dummy() * slope for slope in slopes)))
        plain = [
            factor
            for factor in sympy.Mul.make_args(shared)
            if factor.free_symbols <= {self.derivation.rows}
            and (factor.is_nonzero or is_reciprocal(factor))
        ]
        return 1 / sympy.Mul(*(abs(factor) if factor.is_number else factor for factor in plain))

    @cached_property
    def matrix(self) -> list[list[Expr]]:
        return [[self._scaled(entry) for entry in row] for row in self.derivation.hessian.tolist()]

    @cached_property
    def right(self) -> list[Expr]:
        constants = map(self.derivation.objective.at_zero, self.derivation.gradient.values())
        return [self._scaled(negated(constant)) for constant in constants]

    def _scaled(self, entry: Expr) -> Expr:
        tidy = evaluated(collected(times(self.scale, entry)))
        return textbook(tidy, self.derivation.objective.names)

    @property
    def is_small(self) -> bool:
        parameters = self.derivation.parameters
        return len(parameters) <= MOST_BY_CRAMER and all(one.size is None for one in parameters)

    @cached_property
    def is_singular(self) -> bool:
        """Whether the equations are dependent whatever the data, as those of a·x + b·x are.

        Such a relation holds for any values of the moments, so arbitrary ones show it.
        """
        entries = self.derivation.hessian
        # What cannot be multiplied out, as an inverse cannot, is taken as it stands.
        with suppress(InputError):
            entries = entries.applyfunc(in_moments)
        if any(one.size is not None for one in self.derivation.parameters):
            return any(all(entry == 0 for entry in row) for row in entries.tolist())
        draw = random.Random(0)
        values: dict[Expr, int] = {}

        def arbitrary(expr: Expr) -> Expr:
            if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
                return expr.func(*map(arbitrary, expr.args))
            return expr if expr.is_Rational else values.setdefault(expr, draw.randrange(1, 10**9))

        return bool(entries.applyfunc(arbitrary).to_DM().rank() < entries.rows)

    @cached_property
    def determinant(self) -> Expr:
        return _determinant(self.matrix)

    @cached_property
    def by_cramer(self) -> list[Expr]:
        pairs = list(zip(self.matrix, self.right, strict=True))
        numerators = [
            _determinant([[*row[:at], right, *row[at + 1 :]] for row, right in pairs])
            for at in range(len(pairs))
        ]
        quotients = [over(numerator, self.determinant) for numerator in numerators]
        return list(map(collected, quotients)) if self.determinant.is_Number else quotients


def _determinant(matrix: list[list[Expr]]) -> Expr:
    terms = (
        times(Permutation(order).signature(), *(matrix[at][to] for at, to in enumerate(order)))
        for order in permutations(range(len(matrix)))
    )
    return collected(plus(*terms), {node for row in matrix for one in row for node in nodes(one)})


@dataclass(frozen=True)
class LineSolution:
    """The slope is `products`/`squares`, both taken about the means."""

    intercept: Expr
    slope: Expr
    feature: Expr
    mean_feature: Named
    mean_response: Named
    products: Expr
    squares: Expr

    @property
    def values(self) -> dict[Expr, Expr]:
        slope = over(self.products, self.squares)
        return {self.slope: slope, self.intercept: self.intercept_with(slope)}

    def intercept_with(self, slope: Expr) -> Expr:
        return minus(self.mean_response, times(slope, self.mean_feature))


def line_solution(objective: Objective) -> LineSolution | None:
    """For a model with an unpenalised intercept and one other parameter."""
    design, regression = objective.design, objective.regression
    if design is None or regression is None or len(objective.parameters) != 2:
        return None
    if design.features.count(1) != 1 or any(one.size for one in objective.parameters):
        return None
    at = design.features.index(1)
    intercept, slope = objective.parameters[at], objective.parameters[1 - at]
    if regression.ridge is not None and intercept in regression.penalised:
        return None
    feature, row = design.features[1 - at], objective.row

    def total(*factors: Expr) -> Expr:
        weights = [] if regression.row_weights is None else [regression.row_weights[row]]
        return summed(times(*weights, *factors), row, objective.rows)

    def mean(quantity: Expr) -> Named:
        if regression.row_weights is None:
            value = times(over(sympy.S.One, objective.rows), total(quantity))
        else:
            value = over(total(quantity), total())
        columns = {column[row]: scalar(name) for name, column in objective.data.items()}
        label = marked(replaced(quantity, columns), Mark.BAR)
        return Named(label, replaced(value, {row: objective.spare_index}))

    mean_feature, mean_response = mean(feature), mean(design.response)
    centred = minus(feature, mean_feature)
    return LineSolution(
        intercept=intercept.symbol,
        slope=slope.symbol,
        feature=feature,
        mean_feature=mean_feature,
        mean_response=mean_response,
        products=total(centred, minus(design.response, mean_response)),
        squares=plus(total(power(centred, 2)), regression.ridge or sympy.S.Zero),
    )
