"""Find the rows that people add to a table but that are not data: totals, remarks and rules.

A label alone is weak evidence, since Total is also a firm and "average" a rating. So is arithmetic
alone, since 1 + 2 = 3. Each rule here asks for as much of both as the row's place calls for.
"""

import re
from collections.abc import Sequence

import numpy as np

from gradproof.numeric.rows import Floats
from gradproof.numeric.tables.names import fold
from gradproof.numeric.tables.numerals import is_missing, numeral
from gradproof.numeric.tables.table import Block, Column, Kind
from gradproof.numeric.tables.values import Mask, Values

TOTALS, REMARK, DOUBTFUL = "totals", "remark", "doubtful"

_SUM = (
    "(?:grand |sub-? ?|sous-)?tota(?:l|ls|le|les|al|lt|ux)|sums?|summe|gesamt(?:summe|ergebnis)?|"
    "insgesamt|zwischensumme|somme|summ?a|soma|razem|итого|всего|合计|合計|总计|小计|합계"
)
_MEAN = "averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio|среднее|平均"
_OTHER = "median|min|max|minimum|maximum|count|n|std|sd|stdev|std dev|variance|all|overall"
# Polars runs this pattern too, so it keeps to what both engines share.
_MENTIONS_SUM = re.compile(rf"(?i)(?:^|[ (])(?:{_SUM})(?:$|[ :(),.])")
_MENTIONS_MEAN = re.compile(rf"(?i)\b(?:{_MEAN})\b")
_IS_SUMMARY = re.compile(rf"(?i)\W*(?:{_SUM}|{_MEAN})\W*(?:\(.*\))?")
_IS_STATISTIC = re.compile(rf"(?i)\W*(?:{_OTHER})\W*")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A|#+$|[0-9])|//|```")
_RULE = re.compile(r"[-=_:+*]{3,}")
_FOOT_ROWS = 40
_RECENT_ROWS = 1000
# Cells are saved as they are shown, rounded, so their sum or mean may be a little off.
_ROUNDED_SUM, _ROUNDED_MEAN, _EXACT = 1e-3, 1e-2, 1e-12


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
        odd = {row for values in read for row in values.odd}
        found: dict[int, str] = {}
        for row in sorted(odd.union(block.ragged)):
            cells = self._cells(block, row)
            if self._is_remark(cells):
                found[row] = REMARK
            elif not self._keep_totals and self._label_is_misplaced(cells, at_edge=False):
                found[row] = TOTALS
            elif row in odd and len(block) - row > _FOOT_ROWS:
                return found  # The caller stops at this row.
        foot = self._foot(block, found) if block.last else len(block)
        if not self._keep_totals:
            numbers = [values.array for values in read if values.column.kind is Kind.NUMBER]
            with np.errstate(all="ignore"):
                self._find_totals(block, numbers, foot, found)
        self._first_block = False
        return found

    def _cells(self, block: Block, row: int) -> Sequence[str]:
        return block.ragged.get(row) or block.row(row, len(self._columns))

    def _is_remark(self, cells: Sequence[str]) -> bool:
        """A comment, a ruled line, or the header again where two files were joined."""
        return bool(
            _COMMENT.match(cells[0])
            or all(map(_RULE.fullmatch, filter(None, cells)))
            or list(map(fold, cells)) == self._headings
        )

    def _label_is_misplaced(self, cells: Sequence[str], at_edge: bool) -> bool:
        """Whether a word such as Total stands where the row's first number or date belongs."""
        for column, cell in zip(self._columns, cells, strict=False):
            if cell and column.kind is not Kind.TEXT:
                is_sum = _MENTIONS_SUM.search(cell) or _IS_SUMMARY.fullmatch(cell)
                return bool(is_sum or (at_edge and _may_label(cell)))
        return False

    def _foot(self, block: Block, found: dict[int, str]) -> int:
        """Mark the remarks below the data, and give the last row that has no summary's label."""
        top = max(0, len(block) - _FOOT_ROWS)
        for row in reversed(range(top, len(block))):
            cells = self._cells(block, row)
            if row not in found and self._is_footer(cells):
                found[row] = REMARK
            if row not in found and not any(map(_may_label, cells)):
                return row
        return top

    def _is_footer(self, cells: Sequence[str]) -> bool:
        first, kind = cells[0], self._columns[0].kind
        if len(self._columns) < 2 or numeral(first) or is_missing(first):
            return False
        if len(cells) == len(self._columns):
            return kind is not Kind.TEXT and len(first.split()) > 2 and not any(cells[1:])
        # A short row that holds a number is more likely data that was cut off.
        is_data = any(map(numeral, cells)) and (kind is Kind.TEXT or not first[:3].isalpha())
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
            if row not in found:
                cells, values = self._cells(block, row), np.array([n[row] for n in numbers])
                at_edge = row >= foot or (row == 0 and self._first_block)
                if row not in labelled and row == foot:
                    is_total = self._is_bare_total(values, cells, _largest(numbers, row))
                else:
                    is_total = (
                        self._label_is_misplaced(cells, at_edge)
                        or self._adds_up(values, _sums(numbers, row + 1, following))
                        or (at_edge and self._is_summary(block, values, cells, below_summary))
                    )
                if is_total:
                    found[row] = TOTALS
                elif row in labelled and (at_edge or any(map(_IS_SUMMARY.fullmatch, cells))):
                    found[row] = DOUBTFUL
            start = row + (found.get(row) in (TOTALS, REMARK))
            if found.get(row) == TOTALS:
                self._group = np.zeros((2, 1))
                below_summary = row >= foot
        self._add(numbers, start, len(block))

    def _add(self, numbers: Sequence[Floats], start: int, stop: int) -> None:
        sums = _sums(numbers, start, stop)
        self._above, self._group = self._above + sums, self._group + sums

    def _adds_up(self, values: Floats, below: Floats) -> bool:
        """Whether a labelled row sums all the rows above it, or its group above or below."""
        for (sums, counts), fewest in ((self._above, 2), (self._group, 1), (below, 2)):
            is_sum = _close(values, sums, _ROUNDED_SUM) & (counts >= fewest) & (values != 0)
            agree = is_sum | _close(values, sums / counts, _ROUNDED_MEAN)
            if is_sum.any() and 2 * agree.sum() > np.isfinite(values).sum():
                return True
            if (_close(values, sums, _EXACT) & (counts > 1) & (np.abs(values) > 100)).any():
                return True
        return False

    def _is_summary(
        self, block: Block, values: Floats, cells: Sequence[str], below_summary: bool
    ) -> bool:
        """A label that other rows carry too is a category."""
        sums, counts = self._above
        is_mean = _close(values, sums / counts, _ROUNDED_MEAN) | np.isnan(values)
        for position, cell in enumerate(cells[: len(self._columns)]):
            if (
                _IS_SUMMARY.fullmatch(cell)
                or (below_summary and _may_label(cell))
                or (_MENTIONS_MEAN.search(cell) and is_mean.all())
            ):
                return block.texts(position).count(cell) == 1
        return False

    def _is_bare_total(self, values: Floats, cells: Sequence[str], largest: Floats) -> bool:
        """With no label, the last row needs sums that are no coincidence."""
        sums, counts = self._above
        # Each term of 1, 2, 4, 8, … is nearly the sum of those before, but only twice the largest.
        stands_out = np.abs(values) > 2.5 * largest
        is_sum = _close(values, sums, np.where(stands_out, _ROUNDED_SUM, _EXACT))
        fits = is_sum | _close(values, sums / counts, _ROUNDED_MEAN) | np.isnan(values)
        telling = is_sum & ((np.abs(values) > largest) | (values % 1 > 0))
        if not cells[0] and self._columns[0].kind is Kind.TEXT and fits.all() and telling.sum() > 1:
            return True
        telling &= counts >= 3
        has_gap = any(
            not cell and column.kind is not Kind.EMPTY
            for column, cell in zip(self._columns, cells, strict=False)
        )
        return bool(fits.all() and telling.sum() >= (1 if has_gap else 2))


def _may_label(cell: str) -> bool:
    return bool(
        _MENTIONS_SUM.search(cell) or _MENTIONS_MEAN.search(cell) or _IS_STATISTIC.fullmatch(cell)
    )


def _largest(numbers: Sequence[Floats], row: int) -> Floats:
    recent = slice(max(0, row - _RECENT_ROWS), row)
    return np.array([np.fmax.reduce(np.abs(column[recent]), initial=0) for column in numbers])


def _sums(numbers: Sequence[Floats], start: int, stop: int) -> Floats:
    sums = np.zeros((2, len(numbers)))
    for position, column in enumerate(numbers):
        part = column[start:stop]
        if np.isnan(total := part.sum()):
            part = part[~np.isnan(part)]
            total = part.sum()
        sums[:, position] = total, len(part)
    return sums


def _close(values: Floats, expected: Floats, tolerance: float | Floats) -> Mask:
    return np.abs(values - expected) <= tolerance * np.abs(values)
