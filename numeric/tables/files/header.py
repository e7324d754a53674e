"""Find the header among the titles, remarks and units above a table's data."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass

from gradproof.derive.errors import InputError
from gradproof.numeric.tables.files.records import Record, is_lead_in
from gradproof.numeric.tables.names import counted, fold, numbered, quoted, tidy
from gradproof.numeric.tables.numerals import is_missing, numeral
from gradproof.numeric.tables.options import option

_JUDGED_ROWS = 20
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")
_UNIT = re.compile(
    r"""[(\[].*[)\]]|\W*|°[cf]?|[kcmµn]?m[23²³]?|[kmµ]?g|[mµn]?s|m?l|[kmg]?(?:w|wh|hz|pa|j)
    |.{1,4}/.{1,4}|min|sec|h|hours|days|years|yrs?|mi|miles|ft|in|lbs?|mph|hp|bar|deg|pcs|units?
    |usd|eur|gbp|chf|jpy|euros?|dollars""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Layout:
    headings: tuple[str, ...]
    named: bool
    first_line: int
    """The data starts at this line, or after it."""
    notes: tuple[str, ...]
    remark: str


def find_layout(
    rows: Sequence[Record], header: int | None, expected: Set[str], unit: str, spaced: bool = False
) -> Layout:
    """`header` is the user's word on it, and `expected` are names that it is likely to hold."""
    if header:
        rows = [row for row in rows if row.line >= header]
        if not rows or rows[0].line != header:
            raise InputError(
                f"The header cannot be at {unit} {int(header)}: there is nothing there."
            )
    body = _Body(rows[1:] if header else rows)
    top = 0 if header else None if header == 0 else _find_header(rows, body, expected, spaced)
    start = _first_data(rows, body, top)
    skipped = [row for index, row in enumerate(rows[:start]) if index != top]
    notes = [_skipped_note(skipped, unit)] if skipped else []
    first_line = rows[start].line if start < len(rows) else rows[-1].line + 1
    if top is None:
        names = numbered(body.width)
        remark = f"No header was found. If there is one, give its {unit}: {option('header', 1)}."
        if header is None:
            notes.append(f"Found no header, so the columns are named {_span(names)}.")
        return Layout(names, False, first_line, tuple(notes), remark)
    headings = _headings(rows[top], body, unit, spaced)
    if all(numeral(heading) for heading in headings if heading) and not header:
        notes.append(
            f"Took the numbers at {unit} {rows[top].line} as column names. "
            f"If they are data, give {option('header', 0)}."
        )
    remark = f"They come from {unit} {rows[top].line}; --header N names another." * bool(skipped)
    return Layout(headings, True, first_line, tuple(notes), remark)


class _Body:
    """What the rows of data look like."""

    def __init__(self, rows: Sequence[Record]) -> None:
        cells = [row.cells for row in rows if not row.is_comment]
        cells = cells or [row.cells for row in rows]
        numeric = [row for row in cells if any(map(numeral, row))] or cells
        widths = Counter(map(len, numeric))
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        usual = [row for row in numeric if len(row) == self.width]
        self.rows = usual[len(usual) > 1 :][-_JUDGED_ROWS:]
        self.first_cells = [row[0] for row in usual]
        self.numeric = [position for position in range(self.width) if self._is_numeric(position)]

    def _is_numeric(self, position: int) -> bool:
        cells = [row[position] for row in self.rows if not is_missing(row[position])]
        return bool(cells) and 2 * sum(numeral(cell) is not None for cell in cells) >= len(cells)

    def under(self, cells: Sequence[str]) -> list[str]:
        """The cells of a row that stand in numeric columns."""
        return [cells[position] if position < len(cells) else "" for position in self.numeric]

    def is_data(self, row: Record) -> bool:
        cells = row.cells
        if row.is_comment or any(cells[self.width :]) or self.is_numbered_header(cells):
            return False
        numbers = sum(map(self._is_like_below, self.numeric, self.under(cells)))
        return 2 * numbers > len(self.numeric)

    def _is_like_below(self, position: int, cell: str) -> bool:
        """A heading such as 2nd or 5yr is not a number of its column."""
        number = numeral(cell)
        if number is None or not number.unit:
            return number is not None
        return any(below and below.unit for below in (numeral(row[position]) for row in self.rows))

    def is_label_row(self, cells: Sequence[str]) -> bool:
        if self.is_numbered_header(cells):
            return True
        under = self.under(cells)
        numbers = sum(
            self._is_like_below(position, cell) and not _YEAR.fullmatch(cell)
            for position, cell in zip(self.numeric, under, strict=True)
        )
        words = sum(not is_missing(cell) and not _YEAR.fullmatch(cell) for cell in under) - numbers
        # A title fills the first cell alone. An index leaves just that one blank.
        wide = 2 * sum(map(bool, under)) > len(under) or (len(under) > 1 and all(under[1:]))
        return wide and words > numbers

    def is_numbered_header(self, cells: Sequence[str]) -> bool:
        """Years or wavelengths in order, or the 0, 1, 2 of pandas, above unlike numbers."""
        positions = [p for p in self.numeric if p < len(cells) and cells[p].isdecimal()]
        names = [cells[position] for position in positions]
        below = [row[position] for row in self.rows for position in positions if row is not cells]
        if len(names) < 2 or not below or any(numeral(c) for c in cells if c not in names):
            return False
        if all(map(_YEAR.fullmatch, names)):
            return names == sorted(set(names)) and not any(map(_YEAR.fullmatch, below))
        counts_up = names == [str(number) for number in range(len(names))]
        if counts_up and cells[0] == "" and 0 in self.numeric:
            return True
        rises = not numeral(cells[0]) and len(names) > 2 and sorted(set(names), key=float) == names
        return (counts_up or rises) and not any(cell.lstrip("-").isdecimal() for cell in below)


def _find_header(
    rows: Sequence[Record], body: _Body, expected: Set[str], spaced: bool
) -> int | None:
    end = next((index for index, row in enumerate(rows) if body.is_data(row)), len(rows))
    if body.numeric:
        labels = [index for index in range(end) if body.is_label_row(_unmarked(rows[index], body))]
    else:
        labels = [index for index in range(end) if len(rows[index].cells) == body.width]

    def merit(index: int) -> tuple[int, ...]:
        cells = _unmarked(rows[index], body)
        under_names = index - 1 in labels and rows[index - 1].line + 1 == rows[index].line
        return (
            len(expected & set(map(fold, cells))),
            not (
                under_names
                and _filled(rows[index - 1].cells) >= _filled(cells)
                and _is_units(cells)
            ),
            len(cells) == body.width or cells == rows[index].cells,
            min(_filled(cells), body.width - 1),
            index if body.numeric else -index,
        )

    if not labels:
        # Export details such as "Rows, 50" can pass for data above the names that were asked for.
        labels = [
            index
            for index, row in enumerate(rows[:_JUDGED_ROWS])
            if not expected.isdisjoint(map(fold, row.cells)) and body.is_label_row(row.cells)
        ]
    if not labels and not spaced and 0 < end < len(rows):
        # Too few names for the cells is a fault to report: unquoted decimal commas, perhaps.
        above = rows[end - 1]
        if above.line + 1 == rows[end].line and _filled(above.cells):
            is_words = all(cell and not (numeral(cell) or is_missing(cell)) for cell in above.cells)
            labels = [end - 1] * is_words
    best = max(labels, key=merit, default=None)
    if best is not None and rows[best].is_comment:
        # A comment is a header only if it has a name for each column.
        return best if len(_unmarked(rows[best], body)) == body.width else None
    return best


def _first_data(rows: Sequence[Record], body: _Body, top: int | None) -> int:
    """Pass over what cannot be data. A row that merely has an odd cell is kept, to be reported."""
    for index in range(0 if top is None else top + 1, len(rows)):
        cells = rows[index].cells
        if body.is_data(rows[index]) or not body.numeric:
            return index
        has_number = any(map(numeral, body.under(cells)))
        if top is None:
            all_missing = len(cells) == body.width and all(map(is_missing, body.under(cells)))
            is_title = not any(cells[1:]) and not is_missing(cells[0])
            adjoins = index + 1 == len(rows) or rows[index + 1].line == rows[index].line + 1
            comment = rows[index].is_comment
            if numeral(cells[0]) or (
                (has_number or all_missing) and adjoins and not is_title and not comment
            ):
                return index
        elif (
            has_number
            or all(map(is_missing, body.under(cells)))
            or not (_is_units(cells) or (len(body.numeric) > 1 and body.is_label_row(cells)))
        ):
            return index
    return len(rows)


def _filled(cells: Sequence[str]) -> int:
    """How many cells are filled, apart from the first, which an index leaves blank."""
    return sum(map(bool, cells[1:]))


def _is_units(cells: Sequence[str]) -> bool:
    return all(_UNIT.fullmatch(fold(cell)) or _UNIT.fullmatch(cell.lower()) for cell in cells)


def _unmarked(row: Record, body: _Body) -> list[str]:
    first, *others = row.cells
    if len(others) == body.width and is_lead_in(first):
        return others
    return [first.removeprefix("# "), *others]


def _headings(row: Record, body: _Body, unit: str, spaced: bool) -> tuple[str, ...]:
    names = [tidy(cell) for cell in _unmarked(row, body)]
    while len(names) > body.width and not names[-1]:
        names.pop()
    unnamed = body.width - len(names)
    overflows = unnamed > 0 and 2 * sum(any(row[len(names) :]) for row in body.rows) > len(
        body.rows
    )
    if overflows and unnamed == 1 and _are_row_names(body.first_cells):
        return ("", *names)
    if overflows or (spaced and unnamed < 0 and body.rows):
        raise InputError(
            f"The header at {unit} {row.line} has {counted(len(names), 'name')}, but the rows "
            f"below it have {counted(body.width, 'cell')}. Put quotes around names and numbers "
            "that hold the separator, or give the right one with --separator. "
            f"If that {unit} is not a header, give {option('header', 0)}."
        )
    return (*names, *[""] * unnamed)


def _are_row_names(cells: Sequence[str]) -> bool:
    """R and pandas print a name before each row, and nothing above those names."""
    counts = ([str(first + step) for step in range(len(cells))] for first in (0, 1))
    return list(cells) in counts or not any(map(numeral, cells))


def _span(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) < 4 else f"{names[0]} to {names[-1]}"


def _skipped_note(rows: Sequence[Record], unit: str) -> str:
    text = quoted(" ".join(filter(None, rows[0].cells)))
    more = f" and {counted(len(rows) - 1, 'more ' + unit)}" if len(rows) > 1 else ""
    return f"Passed over {unit} {rows[0].line} ({text}){more} above the data."
