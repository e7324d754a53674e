"""Phrases that several verdicts share."""

import sympy

from gradproof.derive.domain import NONNEGATIVE, NONZERO, POSITIVE, Condition
from gradproof.derive.printing import text, textbook
from gradproof.derive.written import evaluated

LONGEST_QUOTATION = 160
EVERYWHERE = "for all data, parameters and sizes"

_RELATIONS = {NONZERO: "≠", POSITIVE: ">", NONNEGATIVE: "≥"}


def shown(expr: sympy.Basic) -> str:
    whole = text(textbook(evaluated(expr)))
    return whole if len(whole) <= LONGEST_QUOTATION else whole[:LONGEST_QUOTATION] + " …"


def stated(condition: Condition) -> str:
    return f"{shown(condition.expr)} {_RELATIONS[condition.signs]} 0"


def too_large_by(ratio: sympy.Expr) -> str:
    if ratio == 2:
        return "twice too large"
    if ratio == sympy.S.Half:
        return "half of what it should be"
    return f"{factor(ratio)} times what it should be"


def undoing(ratio: sympy.Expr) -> str:
    if ratio.as_numer_denom()[0] == 1:
        return f"Multiply it by {factor(1 / ratio)}."
    return f"Divide it by {factor(ratio)}."


def factor(expr: sympy.Expr) -> str:
    """A factor as it is said: n/(2p), not as it is typeset."""
    above, below = expr.as_numer_denom()
    if below == 1 or expr.is_Rational:
        return shown(expr)
    top = f"({shown(above)})" if above.is_Add else shown(above)
    return f"{top}/{shown(below)}" if below.is_Atom else f"{top}/({shown(below)})"
