"""What a name is made of: `theta0` is the letter θ with the subscript 0, and `km` is a word."""

import re
from typing import NamedTuple

GREEK = dict(
    zip(
        ["alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega", "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Phi", "Psi", "Omega"],
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΦΨΩ",
        strict=True,
    )
)

_LETTER = "|".join([*GREEK, "[A-Za-z]"])
_NAME = re.compile(
    rf"(?P<stem>{_LETTER})(?:_(?P<accent>hat|bar))?"
    rf"(?:(?P<digits>[0-9]+)|_(?P<tag>{_LETTER}|min|max))?"
)


class Name(NamedTuple):
    stem: str
    is_letter: bool
    """Anything else is somebody's own text, and is printed as it is."""
    accent: str | None = None
    subscript: str | None = None


def parts_of(name: str) -> Name:
    match = _NAME.fullmatch(name)
    if match is None:
        return Name(name, is_letter=False)
    return Name(match["stem"], True, match["accent"], match["digits"] or match["tag"])
