"""Exact numbers on the page: in full where that can be read, and otherwise marked as rounded."""

from collections.abc import Sequence
from decimal import Context, Decimal, Inexact

from sympy import Expr, Rational

from gradproof.derive.written import Digits, negated, over
from gradproof.reports.document import Text, text
from gradproof.reports.wording import typeset

_LONGEST_IN_FULL = 14
_LONGEST_RESULT = 44
_SHORT_DENOMINATOR = 12
_ROUNDED_DIGITS = 6
_ABOUT = r"\approx"


def as_typed(value: float) -> Rational:
    """0.1 as 1/10, which is what was typed, and not as the float nearest to it."""
    return Rational(*Decimal(repr(value)).as_integer_ratio())


def shown(value: Rational, *, decimal: bool = False) -> Expr:
    """A small fraction stays one, unless a `decimal` is preferred and is as exact."""
    digits = _decimal(value)
    if digits is not None and (decimal or not 1 < value.q <= _SHORT_DENOMINATOR):
        return Digits(digits)
    return _fraction(value) if _is_short(value) else Digits(_rounded(value))


def equals(*values: Rational) -> str:
    """The relation to use for a line in which these values are `shown`."""
    return "=" if all(map(_is_short, values)) else _ABOUT


def outcome(value: Rational, working: Expr | None = None) -> list[tuple[str, Expr]]:
    """What follows the working: `= fraction = decimal`, without a part that adds nothing."""
    digits = _decimal(value)
    chain = [("=", Digits(digits)) if digits else (_ABOUT, Digits(_rounded(value)))]
    if value.q > 1 and len(str(value)) <= _LONGEST_RESULT and (not digits or value.q < 100):
        chain.insert(0, ("=", _fraction(value)))
    return [(relation, side) for relation, side in chain if side != working]


def cells(column: Sequence[Rational], *, decimal: bool) -> list[Text]:
    """One style for a whole column: small fractions, decimals, any fractions, or rounded."""
    decimals = list(map(_decimal, column))
    if all(decimals) and (decimal or max(value.q for value in column) >= 3 * _SHORT_DENOMINATOR):
        places = max(len(str(digits).partition(".")[2]) for digits in decimals)
        return [text(typeset(f"{Decimal(str(digits)):.{places}f}")) for digits in decimals]
    if all(map(_is_short, column)):
        return [text(typeset(str(value))) for value in column]
    return [
        text(typeset(digits) if digits else "≈\u00a0" + typeset(_rounded(value)))
        for value, digits in zip(column, decimals, strict=True)
    ]


def _is_short(value: Rational) -> bool:
    return _decimal(value) is not None or len(str(value)) <= _LONGEST_IN_FULL


def _decimal(value: Rational) -> str | None:
    """Its digits, if they end soon."""
    context = Context(_LONGEST_IN_FULL)
    digits = f"{context.divide(int(value.p), int(value.q)):f}"
    return None if context.flags[Inexact] or len(digits) > _LONGEST_IN_FULL + 2 else digits


def _rounded(value: Rational) -> str:
    """In decimal arithmetic, since the square of a float may be too large for one."""
    return f"{Context(_ROUNDED_DIGITS).divide(int(value.p), int(value.q)):g}"


def _fraction(value: Rational) -> Expr:
    size = over(Digits(str(abs(value.p))), Digits(str(value.q)))
    return negated(size) if value < 0 else size
