"""Column names: tidied for show, and matched whatever their case or padding."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from gradproof.errors import InputError

_MOST_LISTED = 20
NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
"""From the full-width forms of East Asian text."""
_UNNAMED = re.compile(r"(?:#|Unnamed: [0-9]+(?:\.[0-9]+)?|__index_level_[0-9]+__)?")


def tidy(text: str) -> str:
    """One spelling for accents and spaces, and no padding."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())


def fold(name: str) -> str:
    return tidy(name).translate(NARROW).casefold()


def is_unnamed(heading: str) -> bool:
    """Whether the heading is blank, or what people and pandas put in place of a blank."""
    return _UNNAMED.fullmatch(heading) is not None


def numbered(count: int) -> tuple[str, ...]:
    return tuple([f"x{number}" for number in range(1, count + 1)])


def distinct(headings: Sequence[str]) -> tuple[str, ...]:
    """A name for every column. Repeats are all numbered, so that none answers for another."""
    names = [heading or f"column {number}" for number, heading in enumerate(headings, 1)]
    taken = set(names)
    if len(taken) < len(names):
        counts = Counter(names)
        for position, name in enumerate(names):
            if counts[name] > 1:
                number = 1
                while f"{name}_{number}" in taken:
                    number += 1
                names[position] = f"{name}_{number}"
                taken.add(names[position])
    return tuple(names)


def locate(name: str, names: Sequence[str]) -> int | None:
    """The position of the one column that the name can mean."""
    if name in names:
        return names.index(name)
    for spelling in (tidy, fold, lambda text: fold(text).lstrip("# ")):
        wanted = spelling(name)
        matches = [position for position, known in enumerate(names) if spelling(known) == wanted]
        if len(matches) == 1:
            return matches[0]
    return None


def unknown_column(name: str, names: Sequence[str], remark: str = "") -> InputError:
    from difflib import get_close_matches

    folded = {fold(known): known for known in names}
    close = get_close_matches(fold(name)[:100], folded, n=1)
    guess = f" Did you mean {folded[close[0]]!r}?" if close else ""
    return InputError(
        f"There is no column {name!r}.{guess} The columns are {listing(names)}. {remark}".strip()
    )


def listing(names: Iterable[str]) -> str:
    shown = [quoted(name) for name in names]
    if len(shown) > _MOST_LISTED:
        shown[_MOST_LISTED:] = [f"and {len(shown) - _MOST_LISTED} more"]
    return ", ".join(shown)


def quoted(text: str) -> str:
    """Text from a file, short enough for a message and with no control characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
