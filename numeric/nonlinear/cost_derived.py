"""The derivation of a cost of the user's own, lambdified: all that descent knows about it."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Expr

from gradproof.derive.steps.affine import is_affine, slope
from gradproof.derive.steps.logarithms import with_logarithms_taken
from gradproof.derive.steps.working import first_derivative, second_derivative
from gradproof.formulas.cost import ROWS, Cost, of_outer_row, total
from gradproof.formulas.functions import lgamma
from gradproof.formulas.symbols import scalar
from gradproof.formulas.written import Named, evaluated, mapped
from gradproof.numeric.codegen import lambdified
from gradproof.numeric.codegen.nan_derivatives import mended
from gradproof.numeric.codegen.stable import without_overflow
from gradproof.tables.rows import Floats


class RowValues(NamedTuple):
    value: Floats
    gradient: Floats
    """By variable, then by row."""
    hessian: Floats
    """Summed over the rows."""


class DerivedFormula:
    """f(η₁, η₂, …), where each η is linear in the variables, as a + b·x is.

    Only f is derived, so that the work does not grow with the number of features.
    """

    def __init__(self, written: Expr, variables: Sequence[Expr], data: Sequence[Expr]) -> None:
        self._variables, self._size = variables, len(variables)
        self._linear: dict[Expr, sympy.Symbol] = {}
        formula = _with_erfc(evaluated(self._lifted(written)))
        etas, arguments = list(self._linear.values()), [*variables, *data]
        firsts = [
            first_derivative(Named(scalar("\0f"), with_logarithms_taken(formula)), eta)
            for eta in etas
        ]
        pairs = combinations_with_replacement(range(len(etas)), 2)
        self._pairs = [(j, k) for j, k in pairs if firsts[j].result.has(etas[k])]
        derivatives = [each.result for each in firsts]
        derivatives += [second_derivative(firsts[j], etas[k]).result for j, k in self._pairs]
        self.members = [
            [k for k, each in enumerate(variables) if part.has(each)] for part in self._linear
        ]
        """The variables of each η."""
        slopes = [
            evaluated(slope(part, variables[k]))
            for part, members in zip(self._linear, self.members, strict=True)
            for k in members
        ]
        # A logarithm that was taken apart is defined in more places, so the value is not.
        value = without_overflow(formula)
        shapes = [each.args[0] for each in formula.atoms(lgamma, sympy.gamma) if each.has(*etas)]
        self._etas = lambdified(map(evaluated, self._linear), arguments)
        self._slopes = lambdified(slopes, data)
        self._value = lambdified([value, *shapes], [*etas, *data])
        self._derivatives = lambdified([value, *derivatives], [*etas, *data])

    def _lifted(self, node: Expr) -> Expr:
        if not node.has(*self._variables):
            return node
        if not (isinstance(node, Expr) and is_affine(node, self._variables)):
            return mapped(node, self._lifted)
        # σ, 2σ and −σ are one η.
        if node.is_Mul and len(node.free_symbols & set(self._variables)) == 1:
            return mapped(node, self._lifted)
        return self._linear.setdefault(node, scalar(f"eta{len(self._linear)}\0"))

    def value(self, point: Iterable[Any], data: Collection[Any]) -> Any:
        """NaN where Γ has a negative argument: there is a false minimum between any two poles."""
        value, *shapes = self._value(*self._etas(*point, *data), *data)
        for shape in shapes:
            value = np.where(shape > 0, value, np.nan)
        return value

    def expanded(self, point: Iterable[Any], data: Collection[Any], rows: int) -> RowValues:
        lines = self._derivatives(*self._etas(*point, *data), *data)
        value, *lines = mended([np.broadcast_to(line, rows) for line in lines])
        slopes = iter(self._slopes(*data))
        designs = [np.array([np.broadcast_to(next(slopes), rows) for _ in m]) for m in self.members]
        gradient, hessian = np.zeros((self._size, rows)), np.zeros((self._size, self._size))
        for members, design, line in zip(self.members, designs, lines, strict=False):
            gradient[members] += design * line
        for (j, k), line in zip(self._pairs, lines[len(designs) :], strict=True):
            block = (designs[j] * line) @ designs[k].T
            hessian[np.ix_(self.members[j], self.members[k])] += block / (2 if j == k else 1)
        return RowValues(value, gradient, hessian + hessian.T)


class DerivedCost:
    def __init__(self, cost: Cost) -> None:
        params = list(map(scalar, cost.params))
        data, outer_row = [*map(scalar, cost.columns), ROWS], [*map(of_outer_row, cost.columns)]
        self.summands = [
            DerivedFormula(
                each, [*params, *map(total, inner)], data + outer_row * (k in cost.paired)
            )
            for k, (each, inner) in enumerate(zip(cost.summands, cost.inner, strict=True))
        ]
        self.outer = DerivedFormula(cost.outer, [*params, *cost.totals], [ROWS])


derived_cost = lru_cache(maxsize=32)(DerivedCost)


def _with_erfc(expr: Expr) -> Expr:
    """1 − erf(u) is lost in rounding from u = 6 on, and erfc(u) is not."""
    expr = mapped(expr, _with_erfc)
    constant, rest = expr.as_coeff_Add() if expr.is_Add else (0, sympy.S.Zero)
    factor, function = rest.as_coeff_Mul()
    if isinstance(function, sympy.erf) and abs(factor) == abs(constant):
        return constant * sympy.erfc(-factor / constant * function.args[0], evaluate=False)
    return expr
