"""Exact numbers, and the guards that keep SymPy from computing enormous ones."""

import re
from fractions import Fraction

import sympy
from sympy import Basic, Expr

from gradproof.formulas.functions import sigmoid
from gradproof.formulas.reading import limits
from gradproof.formulas.reading.tree import Node
from gradproof.formulas.written import evaluated, nodes

_TOTAL_BITS = 400_000
_ROOT_NUMERATOR = 10**6
_OFFSET_ALLOWANCE = 100
_GROWING = (sympy.exp, sympy.sinh, sympy.cosh, sympy.sech, sympy.csch, sigmoid)


def number(node: Node) -> Expr:
    """The rational that a decimal stands for: 0.1 is 1/10."""
    digits, exponent = re.split("[eE]", node.text + "e0")[:2]
    if len(exponent) > 6 or len(digits) + abs(int(exponent)) > limits.DIGITS:
        raise node.error(f"A number may have {limits.DIGITS:,} digits in full. Rescale this one.")
    value = Fraction(node.text)
    return sympy.Rational(value.numerator, value.denominator)


def meaning(written: Expr, node: Node) -> Expr:
    """The evaluated expression, unless that is enormous or has no real value."""
    _Growth(node).of(written)
    try:
        expr = evaluated(written)
    except (TypeError, ValueError, ZeroDivisionError):
        expr = sympy.nan
    undefined = (sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I)
    if any(part in undefined or _is_root_of_negative(part) for part in nodes(expr)):
        raise node.error(
            "This has no real value: it divides by zero, or leaves the domain of a function. "
            "Correct it."
        )
    return expr


def _is_root_of_negative(expr: Basic) -> bool:
    return bool(
        expr.is_Pow and expr.exp.is_Rational and expr.exp.q > 1 and _is_below_zero(expr.base)
    )


def _is_below_zero(expr: Expr) -> bool:
    return bool(expr.is_Rational and expr.p < 0)


class _Growth:
    """Bounds, innermost first, on the degree of each part and on the bits of its numbers."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def of(self, expr: Basic) -> tuple[float, float]:
        if expr.is_Rational:
            return 1, max(abs(expr.p), expr.q).bit_length()
        if not expr.args or isinstance(expr, sympy.Indexed):
            return 1, 0
        degrees, sizes = zip(*map(self.of, expr.args), strict=True)
        degree, bits = max(degrees), sum(sizes)
        if expr.is_Pow:
            exponent = self.exponent(expr.exp, has_numbers=sizes[0] > 1)
            degree, bits = degrees[0] * exponent, sizes[0] * exponent + sizes[1]
        elif isinstance(expr, _GROWING) and (expr.has(sympy.log) or not expr.free_symbols):
            # SymPy turns exp(k log 9) into 9^k.
            exponent = self.exponent(expr.args[0], has_numbers=expr.has(sympy.log), logs=True)
            degree, bits = (degree * exponent, bits * exponent) if exponent > 1 else (degree, bits)
        if degree > limits.EXPONENT or bits > _TOTAL_BITS:
            raise self.too_large()
        return degree, bits

    def exponent(self, written: Expr, *, has_numbers: bool, logs: bool = False) -> float:
        """The largest number that multiplies a term of the exponent, and at least 1."""
        if written.is_Integer and abs(written.p) <= min(limits.EXPONENT, _ROOT_NUMERATOR):
            return max(1.0, abs(written.p))
        largest = 1.0
        value = written if written.is_Rational else meaning(written, self.node)
        for term in sympy.Add.make_args(value):
            if logs and term.free_symbols and not term.has(sympy.log):
                continue
            coefficient = term.as_coeff_Mul()[0] if term.free_symbols else term
            size = abs(coefficient.evalf(5))
            if value.free_symbols and not term.free_symbols:
                # The 2000 of r^(year - 2000) is only where a column starts.
                size /= _OFFSET_ALLOWANCE
            if not size.is_Number or size > limits.EXPONENT:
                raise self.too_large()
            if has_numbers and abs(term.as_coeff_Mul()[0].p) > _ROOT_NUMERATOR:
                raise self.node.error("This exponent has too many digits. Round it.")
            largest = max(largest, float(size))
        return largest

    def too_large(self) -> Exception:
        return self.node.error(
            f"A power in this is too large: exponents may reach {limits.EXPONENT:,}, and so may "
            "the product of nested ones. Lower it."
        )
