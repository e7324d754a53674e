"""Find the rows that people add to a table but that are not data: totals, remarks and rules."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from gradproof.numeric.rows import Floats
from gradproof.numeric.tables.names import fold
from gradproof.numeric.tables.numerals import is_missing, numeral
from gradproof.numeric.tables.table import Block, Column, Kind
from gradproof.numeric.tables.values import Mask, Values

TOTALS, REMARK, DOUBTFUL = "totals", "remark", "doubtful"

_SUM = (
    "(?:grand |sub-? ?|sous-)?tota(?:l|ls|le|les|al|lt|ux)|sum|sums|summe|gesamt|gesamtsumme|"
    "insgesamt|zwischensumme|gesamtergebnis|somme|suma|summa|soma|razem|итого|всего|合计|合計|总计|小计|합계"
)
_MEAN = "average|averages|avg|mean|mittelwert|durchschnitt|moyenne|promedio|среднее|平均"
_OTHER = "median|min|max|minimum|maximum|count|n|std|sd|stdev|std dev|variance|all|overall"
# Polars runs this pattern too, so it keeps to what both engines share.
_MENTIONS_SUM = re.compile(rf"(?i)(?:^|[ (])(?:{_SUM})(?:$|[ :(),.])")
_IS_SUMMARY = re.compile(rf"(?i)\W*(?:{_SUM}|{_MEAN})\W*(?:\(.*\))?")
_IS_STATISTIC = re.compile(rf"(?i)\W*(?:{_OTHER})\W*")
_MENTIONS_SUMMARY = re.compile(rf"(?i)\b(?:{_SUM}|{_MEAN})\b")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A|#+$)|//|```|[-=_:+*]{3,}$")
_FOOT_ROWS = 40
_RECENT_ROWS = 1000


class Sieve:
    """Follows one pass, block by block, with the sums that a totals row would repeat."""

    def __init__(self, columns: Sequence[Column], headings: Sequence[str], keep_totals: bool):
        self._columns = columns
        self._headings = [fold(heading) for heading in headings]
        self._keep_totals = keep_totals
        self._first_block = True
        # Each holds the sums of the columns, then their numbers of values.
        self._above: Floats = np.zeros((2, 1))
        self._group: Floats = np.zeros((2, 1))

    def sift(self, block: Block, read: Sequence[Values]) -> dict[int, str]:
        """Say what each row that is not plain data is. A `DOUBTFUL` one stays in."""
        suspects = {row for values in read for row in values.odd}.union(block.ragged)
        found: dict[int, str] = {}
        for row in sorted(suspects):
            cells = self._cells(block, row)
            if _COMMENT.match(next(filter(None, cells), "")) or self._repeats_header(cells):
                found[row] = REMARK
            elif not self._keep_totals and self._label_is_misplaced(cells):
                found[row] = TOTALS
            elif len(block) - row > _FOOT_ROWS and not self._is_harmless(block, row, read):
                break  # The caller reports this row, so the rest need not be looked at.
        foot = self._foot(block, found) if block.last else len(block)
        if not self._keep_totals:
            numbers = [values.array for values in read if values.column.kind is Kind.NUMBER]
            self._find_totals(block, numbers, foot, found)
        self._first_block = False
        return found

    @staticmethod
    def _is_harmless(block: Block, row: int, read: Sequence[Values]) -> bool:
        return row in block.ragged and not any(row in values.odd for values in read)

    def _cells(self, block: Block, row: int) -> Sequence[str]:
        if row in block.ragged:
            return block.ragged[row]
        return [block.texts(column.position, [row])[0] for column in self._columns]

    def _repeats_header(self, cells: Sequence[str]) -> bool:
        return [fold(cell) for cell in cells] == self._headings

    def _label_is_misplaced(self, cells: Sequence[str]) -> bool:
        """Whether the row starts with a word such as Total where a number or a date belongs."""
        for column, cell in zip(self._columns, cells, strict=False):
            if cell and column.kind is not Kind.TEXT:
                return bool(_MENTIONS_SUMMARY.search(cell) or _IS_STATISTIC.fullmatch(cell))
        return False

    def _foot(self, block: Block, found: dict[int, str]) -> int:
        """Mark the remarks below the data, and give the last row that has no summary's label."""
        for row in reversed(range(max(0, len(block) - _FOOT_ROWS), len(block))):
            cells = self._cells(block, row)
            if row in found:
                continue
            if self._is_footer(cells):
                found[row] = REMARK
            elif not any(_MENTIONS_SUMMARY.search(c) or _IS_STATISTIC.fullmatch(c) for c in cells):
                return row
        return max(0, len(block) - _FOOT_ROWS)

    def _is_footer(self, cells: Sequence[str]) -> bool:
        first = cells[0]
        if len(self._columns) < 2 or numeral(first) or is_missing(first):
            return False
        starts_with_text = self._columns[0].kind is Kind.TEXT
        if len(cells) == len(self._columns):
            return self._columns[0].kind is Kind.NUMBER and " " in first and not any(cells[1:])
        # A row with a name and some numbers is more likely data that was cut short.
        is_data = starts_with_text and any(numeral(cell) for cell in cells)
        return not is_data and any(map(str.isalpha, first))

    def _find_totals(
        self, block: Block, numbers: Sequence[Floats], foot: int, found: dict[int, str]
    ) -> None:
        labelled = {
            row
            for column in self._columns
            if column.may_label
            for row in block.matching(column.position, _MENTIONS_SUM)
        }
        candidates = sorted(labelled.union(found, range(foot, len(block))))
        start = 0
        below_summary = False
        for row, following in zip(candidates, [*candidates[1:], len(block)], strict=False):
            self._add(numbers, start, row)
            start = row
            if row not in found:
                cells = self._cells(block, row)
                if row in labelled or row > foot:
                    below = _sums(numbers, row + 1, following)
                    at_edge = row >= foot or (row == 0 and self._first_block)
                    if self._adds_up(_row(numbers, row), below) or (
                        at_edge and self._is_labelled_summary(block, cells, below_summary)
                    ):
                        found[row] = TOTALS
                    elif row in labelled and any(map(_IS_SUMMARY.fullmatch, cells)):
                        found[row] = DOUBTFUL
                elif self._is_bare_total(numbers, row, cells):
                    found[row] = TOTALS
            if found.get(row) in (TOTALS, REMARK):
                start = row + 1
            if found.get(row) == TOTALS:
                self._group = np.zeros((2, 1))
                below_summary = row >= foot
        self._add(numbers, start, len(block))

    def _add(self, numbers: Sequence[Floats], start: int, stop: int) -> None:
        sums = _sums(numbers, start, stop)
        with np.errstate(all="ignore"):
            self._above, self._group = self._above + sums, self._group + sums

    def _adds_up(self, values: Floats, below: Floats) -> bool:
        """Whether most of a labelled row is the sum or mean of all rows above, or of its group."""
        present = np.count_nonzero(np.isfinite(values))
        for (sums, counts), fewest in ((self._above, 2), (self._group, 1), (below, 2)):
            with np.errstate(all="ignore"):
                agree = _close(values, sums, 1e-3) | (
                    _close(values, sums / counts, 1e-2) & (counts > 1)
                )
            if 2 * np.count_nonzero(agree & (counts >= fewest) & (values != 0)) > present:
                return True
            if np.any(_close(values, sums, 1e-9) & (counts > 1) & (np.abs(values) > 100)):
                return True
        return False

    def _is_labelled_summary(self, block: Block, cells: Sequence[str], below_summary: bool) -> bool:
        """A label that other rows carry too, such as an "average" rating, is a category."""
        for column, cell in zip(self._columns, cells, strict=False):
            is_statistic = _IS_STATISTIC.fullmatch(cell) is not None
            if column.kind is not Kind.TEXT:
                if is_statistic or _MENTIONS_SUMMARY.search(cell):
                    return True
            elif _IS_SUMMARY.fullmatch(cell) or (is_statistic and below_summary):
                return block.texts(column.position).count(cell) == 1
        return False

    def _is_bare_total(self, numbers: Sequence[Floats], row: int, cells: Sequence[str]) -> bool:
        """With no label, the last row needs sums that are no coincidence: 1, 2, 3 is data."""
        values = _row(numbers, row)
        sums, counts = self._above
        recent = [np.abs(column[max(0, row - _RECENT_ROWS) : row]) for column in numbers]
        largest = np.array([np.fmax.reduce(column, initial=0) for column in recent])
        with np.errstate(all="ignore"):
            # Cells are saved as they are shown, rounded, so a sum of them may be a little off.
            # So is each term of 1, 2, 4, 8, …, which is only twice the largest before it.
            is_sum = _close(values, sums, np.where(np.abs(values) > 2.5 * largest, 1e-3, 1e-12))
            is_mean = _close(values, sums / counts, 1e-2)
        telling = is_sum & (counts >= 3) & ((np.abs(values) > largest) | (values % 1 > 0))
        has_gap = any(
            not cell and column.kind is not Kind.EMPTY
            for column, cell in zip(self._columns, cells, strict=False)
        )
        fits = bool(np.all(is_sum | is_mean | np.isnan(values)))
        return fits and np.count_nonzero(telling) >= (1 if has_gap else 2)


def _row(numbers: Iterable[Floats], row: int) -> Floats:
    return np.array([column[row] for column in numbers], dtype=np.float64)


def _sums(numbers: Sequence[Floats], start: int, stop: int) -> Floats:
    sums = np.zeros((2, len(numbers)))
    with np.errstate(all="ignore"):
        for position, column in enumerate(numbers):
            part = column[start:stop]
            if np.isnan(total := part.sum()):
                part = part[~np.isnan(part)]
                total = part.sum()
            sums[:, position] = total, len(part)
    return sums


def _close(values: Floats, expected: Floats, tolerance: float | Floats) -> Mask:
    with np.errstate(all="ignore"):
        return np.abs(values - expected) <= tolerance * np.abs(values)
