"""Numbers and names as a reader should see them."""

import math
import re

from gradproof.numeric.digits import rounded

MINUS = "−"
NAME_LENGTH = 48
"""The most of a name that a title or an equation has room for."""
_TIMES = "\u00a0×\u00a0"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def power_of_ten(exponent: int) -> str:
    return {0: "1", 1: "10"}.get(exponent) or "10" + str(exponent).translate(_RAISED)


def typeset(digits: str) -> str:
    """Digits as Python writes them, with a real minus sign and a real power of ten."""
    plain = re.sub(r"(?<=\d)e\+0+\b", "", digits)
    raised = re.sub(r"(?<=\d)e([-+]\d+)", lambda m: _TIMES + power_of_ten(int(m[1])), plain)
    return raised.replace("-", MINUS)


def numeral(value: float, digits: int = 6) -> str:
    if math.isnan(value):
        return "undefined"
    return typeset(rounded(value, digits)).replace("inf", "∞")


def in_full(value: float) -> str:
    """The shortest digits that give exactly this float back."""
    return typeset(repr(value + 0.0).removesuffix(".0"))
