"""Cells that a spreadsheet shows as text instead of running them."""

import csv
import io
from collections.abc import Iterable

_FORMULA_STARTS = ("=", "+", "-", "@")
_TEXT_MARK = "'"


def as_text(cell: str) -> str:
    return _TEXT_MARK + cell if cell.lstrip().startswith(_FORMULA_STARTS) else cell


def as_typed(cell: str) -> str:
    """A cell without the apostrophe that kept it text."""
    bare = cell.removeprefix(_TEXT_MARK)
    return bare if as_text(bare) == cell else cell


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    sheet = io.StringIO()
    csv.writer(sheet, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    return sheet.getvalue()
