"""Numbers and names as a reader should see them."""

import math
import re
import unicodedata

from gradproof.numeric.digits import rounded

MINUS = "−"
NAME_LENGTH = 48
"""The most of a name that a title or an equation has room for."""
_TIMES = "\u00a0×\u00a0"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# Joiners and the no-break space are invisible, but part of good spelling.
_INVISIBLE = "\u200c\u200d\u00a0"


def printable(words: str) -> str:
    """Control characters would break a format or reorder the page, so they are spelled out."""
    return "".join(
        letter
        if letter.isprintable() or letter in _INVISIBLE
        else " "
        if letter.isspace()
        else letter.encode("unicode_escape").decode()
        for letter in words
    )


def columns(words: str) -> int:
    """The width in letters, where a Chinese, Japanese or Korean one counts twice."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in words)


def shortened(words: str, width: int) -> str:
    if columns(words) <= width:
        return words
    kept = words[:width]
    while columns(kept) >= width:
        kept = kept[:-1]
    return kept + "…"


def power_of_ten(exponent: int) -> str:
    return {0: "1", 1: "10"}.get(exponent) or "10" + str(exponent).translate(_RAISED)


def typeset(digits: str) -> str:
    """Digits as Python writes them, with a real minus sign and a real power of ten."""
    raised = re.sub(r"(?<=\d)e([-+]\d+)", lambda m: _TIMES + power_of_ten(int(m[1])), digits)
    return raised.replace("-", MINUS)


def numeral(value: float, digits: int = 6) -> str:
    if math.isnan(value):
        return "undefined"
    return typeset(rounded(value, digits)).replace("inf", "∞")


def in_full(value: float) -> str:
    """The shortest digits that give exactly this float back."""
    return typeset(repr(value + 0.0).removesuffix(".0"))
