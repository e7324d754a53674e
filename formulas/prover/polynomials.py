"""Sparse polynomials with rational coefficients, and the budget that bounds all work on them.

Exponents may be negative or fractional. No function here changes a polynomial that it is given.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction

from flint import fmpq

Index = int
Atom = tuple[int, tuple[Index, ...]]
"""The number of a head (see `atoms`), and the bound indices that it is applied to."""
Exponent = int | Fraction
Monomial = tuple[tuple[Atom, Exponent], ...]
"""Sorted by atom, with no zero exponent."""
Poly = dict[Monomial, fmpq]
"""With no zero coefficient."""

LARGEST_NUMBER_BITS = 100_000

_OPENED: ContextVar[list["Budget"] | None] = ContextVar("budgets", default=None)


class OutOfReach(Exception):
    """The normal form cannot be found, or not within the budget. Nothing is proved."""


class Budget:
    """Work is counted, not timed, so that a verdict does not depend on the machine."""

    def __init__(self, operations: int) -> None:
        self.left = self.given = operations
        if (opened := _OPENED.get()) is not None:
            opened.append(self)

    def spend(self, operations: int) -> None:
        self.left -= operations
        if self.left < 0:
            raise OutOfReach

    def product(self, *factors: Poly) -> Poly:
        result, *rest = sorted(factors, key=len) or [constant(1)]
        for factor in rest:
            self.spend(len(result) * len(factor) * _weight(result, factor))
            result = collected(
                (merged(left, right), a * b)
                for left, a in result.items()
                for right, b in factor.items()
            )
        return result


@contextmanager
def counted_work() -> Iterator[Callable[[], int]]:
    """Gives a function that counts the operations of all the proofs tried within the block."""
    opened: list[Budget] = []
    token = _OPENED.set(opened)
    try:
        yield lambda: sum(each.given - max(each.left, 0) for each in opened)
    finally:
        _OPENED.reset(token)


def _weight(*polys: Poly) -> int:
    """The cost of multiplying two terms, judged by the first ones, in units of two short terms."""
    first_terms = (next(iter(poly.items())) for poly in polys if poly)
    return 1 + sum(len(monomial) + c.height_bits() // 64 for monomial, c in first_terms) // 8


def constant(value: int | fmpq) -> Poly:
    return {(): fmpq(value)} if value else {}


def of_atom(atom: Atom, exponent: Exponent = 1) -> Poly:
    return {((atom, exponent),) if exponent else (): fmpq(1)}


def as_number(poly: Poly) -> fmpq | None:
    return None if any(poly) else poly.get((), fmpq(0))


def as_atom(poly: Poly) -> Atom | None:
    """The atom that `poly` is, if it is no more than that."""
    match list(poly.items()):
        case [(((atom, 1),), 1)]:
            return atom
    return None


def collected(terms: Iterable[tuple[Monomial, fmpq]]) -> Poly:
    result: Poly = {}
    for monomial, coefficient in terms:
        earlier = result.get(monomial)
        result[monomial] = coefficient if earlier is None else earlier + coefficient
    return {monomial: coefficient for monomial, coefficient in result.items() if coefficient}


def total(polys: Iterable[Poly]) -> Poly:
    return collected(term for poly in polys for term in poly.items())


def scaled(poly: Poly, factor: int | fmpq) -> Poly:
    return {monomial: c * factor for monomial, c in poly.items()} if factor else {}


def difference(left: Poly, right: Poly) -> Poly:
    return total([left, scaled(right, -1)])


def merged(left: Monomial, right: Monomial) -> Monomial:
    if not left or not right:
        return left or right
    exponents = dict(left)
    for atom, exponent in right:
        exponents[atom] = exponents.get(atom, 0) + exponent
    return tuple(sorted([factor for factor in exponents.items() if factor[1]]))


def divided(poly: Poly, divisor: Monomial) -> Poly:
    reciprocal = tuple((atom, -exponent) for atom, exponent in divisor)
    return {merged(monomial, reciprocal): c for monomial, c in poly.items()}


def atoms_in(poly: Poly) -> list[Atom]:
    return sorted({atom for monomial in poly for atom, _ in monomial})


def lowest_powers(poly: Poly) -> Monomial:
    """The monomial whose removal leaves no negative exponent and no common factor."""
    exponents: dict[Atom, list[Exponent]] = {}
    for monomial in poly:
        for atom, exponent in monomial:
            exponents.setdefault(atom, []).append(exponent)
    lowest = (
        (atom, min(found) if len(found) == len(poly) else min(0, *found))
        for atom, found in exponents.items()
    )
    return tuple(sorted(factor for factor in lowest if factor[1]))


def monic(poly: Poly) -> tuple[fmpq, Poly]:
    """The leading coefficient, and `poly` divided by it."""
    leading = poly[max(poly, key=lambda monomial: (shape_of(monomial), monomial))]
    return leading, scaled(poly, 1 / leading)


def shape_of(monomial: Monomial) -> tuple[tuple[int, Exponent], ...]:
    """What a monomial is, whichever indices it has."""
    return tuple((head, exponent) for (head, _), exponent in monomial)


def number_power(number: fmpq, exponent: int) -> fmpq:
    if abs(number) == 1:
        return number ** (exponent % 2)
    if number.height_bits() * abs(exponent) > LARGEST_NUMBER_BITS:
        raise OutOfReach
    return number**exponent


def as_exponent(number: fmpq) -> Exponent:
    return int(number.p) if number.q == 1 else Fraction(int(number.p), int(number.q))


def as_coefficient(exponent: Exponent) -> fmpq:
    return fmpq(exponent.numerator, exponent.denominator)
