"""Show by the rules of composition that a cost is convex, on a domain that is convex.

docs/proof-nonlinear.md lists the rules. A cost that none of them covers is not called convex.
"""

from collections.abc import Mapping
from enum import Flag
from functools import reduce
from operator import and_

import sympy
from sympy import Expr

from gradproof.formulas.cost import Cost, of_outer_row
from gradproof.formulas.functions import sigmoid_argument
from gradproof.formulas.symbols import scalar
from gradproof.formulas.written import evaluated


class Curvature(Flag):
    UNKNOWN, CONVEX, CONCAVE, AFFINE = 0, 1, 2, 3

    def __neg__(self) -> "Curvature":
        return {CONVEX: CONCAVE, CONCAVE: CONVEX}.get(self, self)


UNKNOWN, CONVEX, CONCAVE, AFFINE = map(Curvature, range(4))


def is_convex(cost: Cost, ranges: Mapping[str, tuple[float, float]]) -> bool:
    """`ranges` holds the least and the greatest value of each column."""
    return CONVEX in _Rules(cost, ranges).of(evaluated(cost.outer))


class _Rules:
    def __init__(self, cost: Cost, ranges: Mapping[str, tuple[float, float]]) -> None:
        self._summands = dict(zip(cost.totals, map(evaluated, cost.summands), strict=True))
        self._varying = cost.varying
        # Each column as its least value plus something, and as its greatest less something.
        self._ends = [
            {
                symbol: sympy.Rational(ends[side]) + sign * sympy.Dummy(nonnegative=True)
                for name, ends in ranges.items()
                for symbol in (scalar(name), of_outer_row(name))
            }
            for side, sign in enumerate((1, -1))
        ]

    def _varies(self, expr: Expr) -> bool:
        return not self._varying.isdisjoint(expr.free_symbols)

    def of(self, expr: Expr) -> Curvature:
        if expr in self._summands:
            return self.of(self._summands[expr])
        if expr.is_Symbol or not self._varies(expr):
            return AFFINE
        if expr.is_Add:
            return reduce(and_, map(self.of, expr.args))
        if expr.is_Mul:
            varying = [factor for factor in expr.args if self._varies(factor)]
            constants = [factor for factor in expr.args if factor not in varying]
            return self._scaled(self.of(varying[0]), constants) if len(varying) == 1 else UNKNOWN
        if isinstance(expr, sympy.log) and len(expr.args) == 1:
            return self._of_log(expr.args[0])
        if isinstance(expr, sympy.exp | sympy.Max):
            return reduce(and_, map(self.of, expr.args)) & CONVEX
        if isinstance(expr, sympy.Min):
            return reduce(and_, map(self.of, expr.args)) & CONCAVE
        is_even_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0 and expr.exp % 2 == 0
        if is_even_power or isinstance(expr, sympy.Abs | sympy.cosh):
            inner = self.of(expr.args[0])
            is_rising = CONVEX in inner and self._is_nonnegative(expr.args[0])
            return CONVEX if inner is AFFINE or is_rising else UNKNOWN
        return UNKNOWN

    def _of_log(self, expr: Expr) -> Curvature:
        """That of log(expr), on the set where `expr` is positive."""
        if not self._varies(expr):
            return AFFINE if self._is_nonnegative(expr) else UNKNOWN
        if expr in self._summands:
            return self._of_log_of_sum([self._summands[expr]]) | (self.of(expr) & CONCAVE)
        if isinstance(expr, sympy.exp):
            return self.of(expr.args[0])
        if isinstance(expr, sympy.cosh):
            return CONVEX if self.of(expr.args[0]) is AFFINE else UNKNOWN
        if (inside := _distribution_argument(expr)) is not None:
            return CONCAVE if self.of(inside) is AFFINE else UNKNOWN
        if expr.is_Pow and self._is_positive(expr.base) and not self._varies(expr.exp):
            return self._scaled(self._of_log(expr.base), [expr.exp])
        # Two factors that can both be negative would make a domain in two pieces.
        if expr.is_Mul and sum(self._varies(f) and not self._is_positive(f) for f in expr.args) < 2:
            return reduce(and_, map(self._of_log, expr.args))
        as_sum = self._of_log_of_sum(expr.args) if expr.is_Add else UNKNOWN
        return as_sum or self.of(expr) & CONCAVE

    def _of_log_of_sum(self, terms: list[Expr]) -> Curvature:
        """A sum of terms whose logarithms are convex has a convex logarithm."""
        if not all(map(self._is_nonnegative, terms)):
            return UNKNOWN
        return reduce(and_, map(self._of_log, terms)) & CONVEX

    def _scaled(self, curvature: Curvature, factors: list[Expr]) -> Curvature:
        for factor in factors:
            if curvature is not AFFINE and not self._is_nonnegative(factor):
                curvature = -curvature if self._is_nonnegative(-factor) else UNKNOWN
        return curvature

    def _is_nonnegative(self, expr: Expr) -> bool:
        """On every row, whatever the parameters."""
        if expr in self._summands:
            return self._is_nonnegative(self._summands[expr])
        if expr.has(sympy.Piecewise) and (cases := sympy.piecewise_fold(expr)).is_Piecewise:
            return all(self._is_nonnegative(case.expr) for case in cases.args)
        return any(expr.xreplace(end).is_nonnegative for end in self._ends)

    def _is_positive(self, expr: Expr) -> bool:
        if expr in self._summands:
            return self._is_positive(self._summands[expr])
        return bool(expr.is_positive) or _distribution_argument(expr) is not None


def _distribution_argument(expr: Expr) -> Expr | None:
    """The u of a positive multiple of σ(±u) or of Φ(±u), whose logarithms are concave."""
    for probability in (expr, 1 - expr):
        if (inside := sigmoid_argument(probability)) is not None:
            return evaluated(inside)
    constant, rest = expr.as_coeff_Add()
    factor, function = rest.as_coeff_Mul()
    if isinstance(function, sympy.erfc):  # It is 1 − erf.
        constant, factor = constant + factor, -factor
    is_known = isinstance(function, sympy.erf | sympy.erfc | sympy.tanh)
    return function.args[0] if is_known and constant == abs(factor) else None
