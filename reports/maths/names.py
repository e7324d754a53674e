"""Users' names inside formulas. Each format needs them escaped in its own way."""

import re
from collections.abc import Callable

from gradproof.reports.wording import printable

_WORDS = {
    r"\textbackslash{}": "\\",
    r"\textasciitilde{}": "~",
    r"\textasciicircum{}": "^",
}
_ESCAPE = "|".join([*map(re.escape, _WORDS), r"\\[_#$%&{}]"])
_TEXT = re.compile(rf"\\text\{{((?:{_ESCAPE}|[^\\{{}}])*)\}}")


def rewrite_text(formula: str, rewrite: Callable[[str], str]) -> str:
    r"""Replace each `\text{...}` by what `rewrite` makes of the plain words in it."""

    def plain(escaped: str) -> str:
        return printable(re.sub(_ESCAPE, lambda found: _WORDS.get(found[0], found[0][1]), escaped))

    return _TEXT.sub(lambda found: rewrite(plain(found[1])), formula)
