"""Numbers as people write them: 1,234.5 and 1.234,5, (800), $12 and 7 kg.

A cell is rewritten as a plain literal, which `float` rounds correctly and `Fraction` takes exactly.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from gradproof.tables.names import NARROW

_MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "nil"}
    | {"missing", "\\n", "?", "-", "--", "–", "—", ".", "..", "...", "…"}
)
_LONGEST = 1200  # Room for every digit of any float64, and well within what int() accepts.

# Unicode's own normal forms would also turn 10² into 102.
_TYPOGRAPHY = (
    NARROW
    | dict.fromkeys(map(ord, "−–‐‑"), ord("-"))
    | dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f"), ord(" "))
    | {ord("’"): ord("'")}
    | dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\ufeff"))  # Invisible, from web pages.
)
_CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿]|(?:Rs|Rp|kr)\.?|"
    "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN)"
)
_SHAPE = re.compile(
    rf"""(?P<before>[-+(]?)\ *(?P<currency>{_CURRENCY})?\ *(?P<between>[-+(]?)
    (?P<digits>[.,]?[0-9](?:[0-9.,'\ ]*[0-9])?\.?)
    (?:(?:[eE]|[dD](?=[-+]))(?P<exponent>[-+]?[0-9]{{1,4}}))?
    (?P<inner>[-)]?)\ *
    (?P<unit>{_CURRENCY}|%|(?![eE]$)(?:°|[^\W\d_²³¹¼½¾⁰-⁹])(?:[^\W\d_]|[/°.])*[23]?)?
    (?P<after>[-)]?)""",
    re.VERBOSE,
)
# A spreadsheet's accounting format shows zero as a dash beside the currency.
_NO_MONEY = re.compile(rf"{_CURRENCY} *-|- +{_CURRENCY}")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_DIGITS = {
    ".": re.compile(
        r"([0-9]*|[1-9][0-9]{0,2}([,' ])[0-9]{3}(?:\2[0-9]{3})*"
        r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})(?:\.([0-9]*))?"  # India groups by lakh and crore.
    ),
    ",": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([.' ])[0-9]{3}(?:\2[0-9]{3})*)(?:,([0-9]*))?"),
}
_PLAIN = re.compile(r"([-+]?)([0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]([-+]?[0-9]{1,4}))?")


class Numeral(NamedTuple):
    """A cell that is a number under at least one decimal mark."""

    with_point: str | None
    with_comma: str | None
    unit: str

    @property
    def ambiguous(self) -> bool:
        return bool(self.with_point and self.with_comma and self.with_point != self.with_comma)


@dataclass(frozen=True)
class Style:
    """How a column writes its numbers."""

    decimal: str | None = "."
    """None while no cell has shown which mark it is."""
    unit: str = ""
    doubt_points: bool = False
    """Whether 1.234 may well mean 1234, as in a file with semicolons."""

    def literal(self, cell: str) -> str | None:
        """The cell as a plain literal, or None if it is not a number in this style."""
        short = len(cell) <= _LONGEST
        if self.decimal == "." and not self.unit and short and _PLAIN.fullmatch(cell):
            return cell
        number = numeral(cell)
        if number is None:
            return None
        # Amounts often carry their currency only here and there. A bare 5 among 5k is unsafe.
        if number.unit != self.unit and (number.unit or not re.fullmatch(_CURRENCY, self.unit)):
            return None
        return number.with_comma if self.decimal == "," else number.with_point


def is_missing(cell: str, na: Container[str] = ()) -> bool:
    """`na` holds further spellings. With "" among them, they are the only ones."""
    word = cell.strip().lower()
    return word in na or (word in _MISSING and "" not in na)


def is_number(cell: str) -> bool:
    """Whether the cell is a number, bare or as money or a percentage, in some style."""
    number = numeral(cell)
    return number is not None and (
        number.unit in ("", "%") or re.fullmatch(_CURRENCY, number.unit) is not None
    )


@lru_cache(maxsize=4096)  # The first rows are judged several times over.
def numeral(cell: str) -> Numeral | None:
    if len(cell) > _LONGEST:
        return None
    if plain := _PLAIN.fullmatch(cell):
        sign, digits, exponent = plain.groups()
        if "." not in digits:
            return Numeral(cell, cell, "")
        if exponent or digits[-4:-3] != ".":
            return Numeral(cell, None, "")
    cell = cell.translate(_TYPOGRAPHY).strip()
    if cell[:2] == cell[-2:] == "**":  # Bold, in a Markdown table.
        cell = cell[2:-2]
    shape = _SHAPE.fullmatch(cell.replace("-", "0") if _NO_MONEY.fullmatch(cell) else cell)
    if shape is None or (shape["currency"] and shape["unit"]):
        return None
    sign = _SIGNS.get("".join(shape.group("before", "between", "inner", "after")))
    if sign is None:
        return None
    unit = shape["currency"] or shape["unit"] or ""
    power = int(shape["exponent"] or 0) - 2 * (unit == "%")

    def under(mark: str) -> str | None:
        parts = _DIGITS[mark].fullmatch(shape["digits"])
        if parts is None or (shape["exponent"] and not parts[1].isdigit() and parts[1]):
            return None
        return f"{sign}{re.sub('[^0-9]', '', parts[1])}.{parts[3] or ''}e{power}"

    number = Numeral(under("."), under(","), unit)
    return number if number.with_point or number.with_comma else None


def decimal_mark(numbers: Iterable[Numeral]) -> str | None:
    """The mark that most of these numbers need, or None if none of them needs one."""
    votes = Counter(
        "." if number.with_point else ","
        for number in numbers
        if not (number.with_point and number.with_comma)
    )
    return max(".,", key=votes.__getitem__) if votes else None


def typed_number(value: float, decimal: str = ".") -> str:
    """A number that was never text, written so that it cannot be taken for thousands."""
    text = repr(float(value)).removesuffix(".0")
    if text[-4:-3] == "." and text[-3:].isdigit():
        text += "0"
    return text.replace(".", decimal)
