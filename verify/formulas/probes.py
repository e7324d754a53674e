"""Testing guesses about a mistake at a few points. A verdict never rests on this."""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

import sympy
from flint import arb, fmpq

from gradproof.formulas.indices import free_symbols, substitute
from gradproof.verify.formulas.evaluation import Value, certainly_differ
from gradproof.verify.formulas.points import Point, Sampler
from gradproof.verify.formulas.setting import Setting

# From one pair of sizes to the next, n, n − 1, p, n/p and their squares all change differently.
_SIZES = ((4, 2), (5, 3), (4, 3))
_LARGEST_DENOMINATOR = 10**20


class Probes:
    """General points at which `reference` has a value, and any others that a guess must fit."""

    def __init__(self, reference: sympy.Expr, setting: Setting, also: Iterable[Point] = ()) -> None:
        self.setting = setting
        sampler = Sampler(setting, [reference])
        self._points: list[Point] = []
        for sizes in _SIZES:
            points = sampler.general_points(*sizes)
            usable = (p for p in points if p.value_if_any(reference, setting.given) is not None)
            if point := next(usable, None):
                self._points.append(point)
        self._points += also

    def agree(self, a: sympy.Expr, b: sympy.Expr) -> bool:
        a, b = substitute(a, self.setting.solved), substitute(b, self.setting.solved)
        compared = False
        for point in self._points:
            left, right = point.value_if_any(a), point.value_if_any(b)
            if left is not None and right is not None:
                if certainly_differ(left, right):
                    return False
                compared = True
        return compared

    def ratio(
        self, a: sympy.Expr, b: sympy.Expr, scales: Iterable[sympy.Expr] = ()
    ) -> sympy.Expr | None:
        """a/b, if it is a number other than 0 times a simple form in the sizes or in `scales`."""
        a, b = substitute(a, self.setting.solved), substitute(b, self.setting.solved)
        pairs: Iterable[tuple[Point, Value, Value]] = (
            (p, p.value_if_any(a), p.value_if_any(b)) for p in self._points
        )
        values = [each for each in pairs if each[1] is not None and each[2] is not None]
        if (first := next((v for v in values if certainly_differ(v[2], 0)), None)) is None:
            return None
        for form in self._forms(sympy.Tuple(a, b), scales):
            if not (unit := first[0].value_if_any(form)):
                continue
            scale = first[1] / first[2] / unit
            units = ((point.value_if_any(form), above, below) for point, above, below in values)
            if any(u is not None and certainly_differ(x, scale * u * y) for u, x, y in units):
                continue
            number = _recognised(scale)
            if number and self.agree(a, sympy.Mul(number * form, b, evaluate=False)):
                return number * form
        return None

    def _forms(self, expr: sympy.Basic, scales: Iterable[sympy.Expr]) -> Iterable[sympy.Expr]:
        n = self.setting.rows
        counts = {s for s in free_symbols(expr) if s.is_Symbol and s.is_integer}
        return _simple_forms(n, frozenset(counts - {n} - self.setting.free.keys()), tuple(scales))


@lru_cache(maxsize=256)
def _simple_forms(
    n: sympy.Expr, sizes: frozenset[sympy.Expr], scales: tuple[sympy.Expr, ...]
) -> tuple[sympy.Expr, ...]:
    forms = [n, n**2, sympy.sqrt(n), n / (n - 1), n / (n + 1), *scales]
    for p in sorted(sizes, key=str):
        forms += [p, n / p, n * p]
    return (sympy.S.One, *(form**side for form in forms for side in (1, -1)))


def _recognised(value: Value) -> sympy.Rational | None:
    """The short fraction that `value` is, or that its ball is centred on."""
    if isinstance(value, fmpq):
        return sympy.Rational(int(value.p), int(value.q)) if value.height_bits() < 400 else None
    if not 1 / arb(_LARGEST_DENOMINATOR) < abs(value) < _LARGEST_DENOMINATOR:
        return None
    mantissa, exponent = map(int, value.mid().man_exp())
    nearest = (mantissa * Fraction(2) ** exponent).limit_denominator(_LARGEST_DENOMINATOR)
    return sympy.Rational(nearest.numerator, nearest.denominator)
