"""The value of a formula at one point: an exact fraction if possible, and otherwise a ball.

This shares nothing with the normal form, so a counterexample does not rest on the prover.
Call it within `working_precision(BITS)`.
"""

import operator
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

import sympy
from flint import arb, arb_mat, fmpq, fmpq_mat
from sympy.core.relational import Relational
from sympy.logic.boolalg import ITE

from gradproof.formulas.domain import Condition
from gradproof.formulas.functions import function_of
from gradproof.formulas.indices import Limit, free_symbols
from gradproof.formulas.inverse import Determinant, Inverse, OfSquareMatrix

Value = Any
"""An `fmpq`, or an `arb` that holds the true value."""
IndexValues = Mapping[sympy.Symbol, int]

BITS = 384
LONGEST_FRACTION_BITS = 4_000
MOST_TERMS = 2_000
LARGEST_ORDER = 64
"""Of a matrix whose inverse or determinant is evaluated."""


class Undefined(Exception):
    """The formula certainly has no real value here."""


class Unsure(Exception):
    """The value cannot be found, or not closely enough to go on."""


def sign_of(value: Value) -> int:
    for sign, holds in ((1, value > 0), (-1, value < 0), (0, value == 0)):
        if holds:
            return sign
    raise Unsure


def certainly_differ(a: Value, b: Value) -> bool:
    gap = a - b
    return bool(gap > 0 or gap < 0)


class Evaluator:
    """`lookup(name, indices)` gives each input. `spend()` is called at each step.

    With `distinct`, the entry at that place along any axis repeats to the end of the axis. A sum
    of 784 terms then has only a few different ones.
    """

    def __init__(
        self,
        lookup: Callable[[sympy.Basic, tuple[int, ...]], fmpq],
        spend: Callable[[], None],
        distinct: int = sys.maxsize,
    ) -> None:
        self._lookup = lookup
        self._spend = spend
        self._distinct = distinct
        self._done: dict[object, Value] = {}
        self._numbers: dict[sympy.Basic, int] = {}
        self._met: dict[int, tuple[int, tuple[sympy.Symbol, ...], sympy.Basic]] = {}

    def value(self, expr: sympy.Expr, scope: IndexValues | None = None) -> Value:
        self._spend()
        scope = scope or {}
        if isinstance(expr, sympy.Indexed):
            name, *indices = expr.args
            place = [min(self._whole(index, scope), self._distinct) for index in indices]
            return self._lookup(name, tuple(place))
        if expr.is_Rational or expr.is_Float:
            exact = expr if expr.is_Rational else sympy.Rational(expr)
            return fmpq(exact.p, exact.q)
        if expr.is_Symbol:
            return fmpq(scope[expr]) if expr in scope else self._lookup(expr, ())
        key = self._key(expr, scope)
        if (value := self._done.get(key)) is None:
            value = self._done[key] = _bounded(self._compound(expr, scope))
        return value

    def satisfies(self, condition: Condition) -> bool:
        ends = (end for limit in condition.limits for end in limit[1:])
        numbers = _used_as_numbers(sympy.Tuple(condition.expr, *condition.guards, *ends))
        return all(
            sign_of(self.value(condition.expr, scope)) in condition.signs
            for scope, _ in self._scopes(condition.limits, {}, numbers)
            if all(self._holds(guard, scope) for guard in condition.guards)
        )

    def _key(self, expr: sympy.Basic, scope: IndexValues) -> object:
        """Comparing two long formulas takes time, so each is numbered when it is first met."""
        if (known := self._met.get(id(expr))) is None:
            number = self._numbers.setdefault(expr, len(self._numbers))
            known = self._met[id(expr)] = number, _whole_numbers_in(expr), expr
        return known[0], *map(scope.get, known[1])

    def _compound(self, expr: sympy.Expr, scope: IndexValues) -> Value:
        if operation := _OPERATIONS.get(type(expr)):
            return operation(*[self.value(arg, scope) for arg in expr.args])
        if isinstance(expr, sympy.Sum):
            body, *limits = expr.args
            numbers = _used_as_numbers(expr) if self._distinct < sys.maxsize else frozenset()
            scopes = self._scopes(limits[::-1], scope, numbers)
            return sum((self.value(body, inner) * times for inner, times in scopes), fmpq())
        if isinstance(expr, sympy.Piecewise):
            for value, when in expr.args:
                if self._holds(when, scope):
                    return self.value(value, scope)
            raise Undefined
        if isinstance(expr, Inverse):
            return self._inverse(expr, scope)
        if isinstance(expr, Determinant):
            return self._matrix(expr, scope).det()
        if (function := function_of(expr)) and function.ball:
            return function.ball(*(arb(self.value(arg, scope)) for arg in expr.args))
        if expr in (sympy.nan, sympy.zoo):
            raise Undefined
        raise Unsure

    def _scopes(
        self, limits: Sequence[Limit], scope: IndexValues, numbers: Collection[sympy.Basic]
    ) -> Iterator[tuple[IndexValues, int]]:
        """Values of the indices, and how many each stands for. `numbers` take every value."""
        if not limits:
            yield scope, 1
            return
        index, *ends = limits[0]
        first, last = (self._whole(end, scope) for end in ends)
        stop = last if index in numbers else min(last, max(first, self._distinct))
        if stop - first > MOST_TERMS:
            raise Unsure
        for position in range(first, stop + 1):
            alike = last - stop + 1 if position == stop else 1
            for inner, times in self._scopes(limits[1:], {**scope, index: position}, numbers):
                yield inner, times * alike

    def _whole(self, expr: sympy.Expr, scope: IndexValues) -> int:
        if (position := scope.get(expr)) is not None:
            return position
        number = self.value(expr, scope)
        if not isinstance(number, fmpq) or number.q != 1:
            raise Unsure
        return int(number.p)

    def _holds(self, when: sympy.Basic, scope: IndexValues) -> bool:
        match when:
            case Relational():
                gap = self.value(when.lhs, scope) - self.value(when.rhs, scope)
                return bool(_RELATIONS[when.rel_op](sign_of(gap), 0))
            case sympy.And() | sympy.Or():
                combined = all if isinstance(when, sympy.And) else any
                return combined(self._holds(part, scope) for part in when.args)
            case sympy.Not():
                return not self._holds(when.args[0], scope)
            case ITE():
                return self._holds(when.args[1 if self._holds(when.args[0], scope) else 2], scope)
        if when not in (sympy.true, sympy.false):
            raise Unsure
        return bool(when)

    def _matrix(self, expr: OfSquareMatrix, scope: IndexValues) -> fmpq_mat | arb_mat:
        entry, indices, size, *_ = expr.args
        order = self._whole(size, scope)
        if order > LARGEST_ORDER:
            raise Unsure
        limits = tuple((index, sympy.S.One, size) for index in indices)
        values = [self.value(entry, at) for at, _ in self._scopes(limits, scope, set(indices))]
        exact = all(isinstance(value, fmpq) for value in values)
        return (fmpq_mat if exact else arb_mat)(order, order, values)

    def _inverse(self, inverse: Inverse, scope: IndexValues) -> Value:
        entry, indices, size, row, column = inverse.args
        order = self._whole(size, scope)
        key = self._key(Determinant(entry, indices, size), scope), Inverse
        if key not in self._done:
            matrix = self._matrix(inverse, scope)
            try:
                self._done[key] = matrix.inv()
            except ZeroDivisionError:
                raise (Undefined if isinstance(matrix, fmpq_mat) else Unsure) from None
        place = self._whole(row, scope) - 1, self._whole(column, scope) - 1
        if not all(0 <= position < order for position in place):
            raise Unsure
        return self._done[key][place]


@lru_cache(maxsize=1 << 14)
def _whole_numbers_in(expr: sympy.Basic) -> tuple[sympy.Symbol, ...]:
    """The symbols that a sum around `expr` may bind."""
    return tuple(name for name in free_symbols(expr) if name.is_Symbol and name.is_integer)


@lru_cache(maxsize=1 << 14)
def _used_as_numbers(expr: sympy.Basic) -> frozenset[sympy.Basic]:
    """The symbols that do more than pick entries of arrays, as j does in xʲ, wⱼ₊₁ and δ(j, k)."""
    if isinstance(expr, sympy.Symbol):
        return frozenset([expr])
    parts = expr.args
    if isinstance(expr, sympy.Indexed):
        parts = [index for index in expr.indices if not isinstance(index, sympy.Symbol)]
    elif isinstance(expr, sympy.Sum):
        parts = [expr.function, *(end for limit in expr.limits for end in limit[1:])]
    return frozenset().union(*map(_used_as_numbers, parts))


def _bounded(value: Value) -> Value:
    if isinstance(value, fmpq):
        return arb(value) if value.height_bits() > LONGEST_FRACTION_BITS else value
    if not value.is_finite():
        raise Unsure
    # Such values as exp(0) and √4 stay exact, so that a tie with them can be told.
    if value.is_exact() and (value == 0 or 2**-64 < abs(value) < 2**64):
        mantissa, exponent = value.man_exp()
        return fmpq(mantissa) * fmpq(2) ** int(exponent)
    return value


def _power(base: Value, exponent: Value) -> Value:
    if isinstance(exponent, fmpq) and exponent.q == 1:
        if exponent < 0 and sign_of(base) == 0:
            raise Undefined
        if exponent.height_bits() > 64:
            raise Unsure
        if isinstance(base, fmpq) and base.height_bits() * abs(exponent) <= LONGEST_FRACTION_BITS:
            return base ** int(exponent.p)
        if exponent > 0 and arb(base).contains(0):
            # Arb has no power of a ball about 0, such as a residual at a perfect fit.
            return arb(0, abs(arb(base)).upper() ** int(exponent.p))
        return arb(base) ** int(exponent.p)
    if sign_of(base) == 0 and sign_of(exponent) > 0:
        return fmpq()
    if sign_of(base) <= 0:
        raise Undefined if isinstance(exponent, fmpq) else Unsure
    if isinstance(exponent, fmpq) and exponent.q == 2:
        return _power(_bounded(arb(base).sqrt()), 2 * exponent)
    return arb(base) ** arb(exponent)


def _log(value: Value, *base: Value) -> Value:
    if sign_of(value) <= 0:
        raise Undefined
    return arb(value).log() * (_power(_log(*base), fmpq(-1)) if base else 1)


def _extremum(side: int) -> Callable[..., Value]:
    return lambda *values: reduce(lambda a, b: a if sign_of(a - b) == side else b, values)


_RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_OPERATIONS: dict[type, Callable[..., Value]] = {
    type(sympy.pi): arb.pi,
    type(sympy.E): arb.const_e,
    sympy.Add: lambda *terms: reduce(operator.add, terms),
    sympy.Mul: lambda *factors: reduce(operator.mul, factors),
    sympy.Pow: _power,
    sympy.log: _log,
    sympy.Abs: abs,
    sympy.re: operator.pos,
    sympy.floor: lambda value: arb(value).floor(),
    sympy.sign: lambda value: fmpq(sign_of(value)),
    sympy.Heaviside: lambda value, at_zero: (at_zero, fmpq(1), fmpq())[sign_of(value)],
    sympy.KroneckerDelta: lambda a, b: fmpq(int(sign_of(a - b) == 0)),
    sympy.Max: _extremum(1),
    sympy.Min: _extremum(-1),
}
