"""Work out what separates the cells of a text file."""

import re
from collections import Counter
from collections.abc import Set
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from gradproof.errors import InputError
from gradproof.tables.files.fixed_width import Gutters, find_gutters
from gradproof.tables.files.records import (
    GAPS,
    NEAR_ROWS,
    SPACES,
    UNDIVIDED,
    Record,
    is_lead_in,
    records,
    squeezed,
)
from gradproof.tables.names import fold
from gradproof.tables.numerals import numeral

# Commas and spaces also occur inside numbers and text, so they come last.
CANDIDATES = ("\t", ";", "|", ",", SPACES, GAPS)
_ROWS = 150
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_GLUED = re.compile(r"[0-9]+[\s;|]+[-+]?[0-9]+")


class _Evidence(NamedTuple):
    separator: str | Gutters
    rows: int
    """How many rows have the usual number of cells and hold a number."""
    names: int
    """How many of the names that the caller expects are in one row of that width."""
    headed: bool
    clean: bool
    """False if the cut seems to have gone through numbers, as commas do through 1,5 2,5."""


def declared_separator(text: str) -> str | None:
    """The one that a first line such as sep=; gives, as Excel reads it."""
    declared = _DECLARED.match(text)
    return declared[1] if declared and declared[1].isascii() else None


def find_separator(text: str, expected: Set[str]) -> str | Gutters:
    tried = [
        _try(text, separator, expected)
        for separator in CANDIDATES
        if separator in text or (separator in (SPACES, GAPS) and "\t" in text)
    ]
    most = max((evidence.rows for evidence in tried), default=0)
    best = max(
        (each for each in tried if 5 * each.rows >= (3 if each.headed else 4) * most),
        key=lambda evidence: (evidence.names, evidence.headed, evidence.clean),
        default=None,
    )
    if best is None or not (best.rows or best.names or best.headed):
        return UNDIVIDED
    # One column of 1,5 or of 31 Jan 2024 looks like several, but its name stands alone.
    first_line = fold(text.lstrip().partition("\n")[0]).strip('"')
    if first_line in expected and not best.headed:
        return UNDIVIDED
    if best.separator in (SPACES, GAPS) and (gutters := find_gutters(text)):
        fixed = _try(text, gutters, expected)
        if fixed.headed and (
            fixed.rows > best.rows or (fixed.rows == best.rows and not best.headed)
        ):
            return gutters
    return best.separator


def sample_rows(
    text: str, separator: str | Gutters, most: int, first_line: int = 1
) -> list[Record]:
    """The first rows, as far as they can be read with this separator."""
    rows: list[Record] = []
    with suppress(InputError):
        rows.extend(islice(records(*squeezed(text, separator), first_line), most))
    return rows


def _try(text: str, separator: str | Gutters, expected: Set[str]) -> _Evidence:
    sample = sample_rows(text, separator, _ROWS)
    rows = [row.cells for row in sample]
    numeric = [row.cells for row in sample if not row.is_comment and any(map(numeral, row.cells))]
    widths = Counter(map(len, numeric or rows))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    if width < 2:
        return _Evidence(separator, 0, 0, False, False)
    data = [cells for cells in numeric if len(cells) == width]
    end = rows.index(data[0]) if data else 0
    above = [
        rows[k]
        for k in range(len(rows))[: end + 1]
        if end - k <= NEAR_ROWS or not sample[k].is_comment
    ]
    headers = [cells for cells in above if width in (len(cells), len(cells) - is_lead_in(cells[0]))]
    return _Evidence(
        separator,
        rows=len(data),
        names=max((len(expected & set(map(fold, cells))) for cells in headers), default=0),
        headed=any(not any(map(numeral, cells)) for cells in headers),
        clean=not any(
            _GLUED.fullmatch(cell) and not numeral(cell) for cells in data[:10] for cell in cells
        ),
    )
