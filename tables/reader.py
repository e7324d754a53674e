"""Turn blocks of cells into rows of values, or say which cell is in the way."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradproof.errors import InputError
from gradproof.tables.missing_codes import extremes_of, refuse_date_codes
from gradproof.tables.names import counted, quoted
from gradproof.tables.numerals import is_missing, numeral
from gradproof.tables.options import option
from gradproof.tables.remarks import find_remarks
from gradproof.tables.rounding import as_fractions, was_rounded
from gradproof.tables.rows import Floats, not_finite
from gradproof.tables.statistics import statistics_named
from gradproof.tables.summary_rows import SummaryRows
from gradproof.tables.table import Block, Column, Kind, Table
from gradproof.tables.tally import DOUBTFUL, REMARK, TOTALS, Tally
from gradproof.tables.values import Mask, Values, either, read_column

_FEW_ROWS = 2000
_WORDS = (None, Kind.TEXT)


@dataclass(frozen=True)
class Plan:
    """All that is needed to read a block, here or on another machine."""

    used: tuple[Column, ...]
    columns: tuple[Column, ...] = ()
    """Every column of the table."""
    headings: tuple[str, ...] = ()
    """Given if the table was laid out by hand, and so may hold remarks among its rows."""
    skips_missing: bool = True
    labels: tuple[Column, ...] = ()
    """The columns in which to look for the labels of summary rows."""
    exact: bool = False
    predicts: bool = False
    """Whether every row needs an answer, so that none is dropped or refused for its numbers."""
    refuses_codes: bool = False
    """Whether to look for codes such as -999."""
    header_remark: str = ""
    """For a table in which no header was found: an odd cell may be part of one."""

    @property
    def fetched(self) -> tuple[Column, ...]:
        """The columns that are used, and those in which a total may be labelled."""
        positions = {column.position for column in self.used}
        labels = [replace(c, kind=Kind.TEXT) for c in self.labels if c.position not in positions]
        return (*self.used, *labels)


def plan_for(
    table: Table, columns: tuple[Column, ...], used: Sequence[Column], keeps_all: bool, **rules: Any
) -> Plan:
    """Unless it `keeps_all` the rows, the plan leaves out those that summarise the others."""
    labels = () if keeps_all else (*table.row_labels, *(c for c in columns if c.may_label))
    rules["labels"] = tuple(c for c in labels if table.preview.kind(c.position) in _WORDS)
    rules["header_remark"] = "" if table.named else table.header_remark
    rules["refuses_codes"] = table.skips_missing or table.named
    return Plan(tuple(used), columns, table.headings * table.by_hand, **rules)


class NeedsOtherRowsError(Exception):
    """A block that is read apart from the others may hold a summary of them."""


@dataclass(frozen=True)
class Batch:
    """The rows of data in one block: an array for each column that is used."""

    arrays: tuple[NDArray[Any], ...]
    rows: int
    missing: Mask | None
    place: Callable[[int], str]
    tally: Tally


class Reader:
    """Reads the blocks of one pass in order, or just one of so many `parts`."""

    def __init__(self, plan: Plan, parts: int = 0) -> None:
        self._plan, self._parts = plan, parts
        self._summaries = SummaryRows(plan.labels)
        self._is_first = True

    def read(self, block: Block) -> Batch:
        plan = self._plan
        read = [self._column(block, column) for column in plan.used]
        odd = {row for values in read for row in values.odd}
        remarks = find_remarks(block, plan.columns, plan.headings, odd) if plan.headings else set()
        if plan.headings and plan.predicts:
            read = [_without_labels(block, values) for values in read]
        found = self._summary_rows(block, read, remarks) if plan.labels else {}
        totals, doubtful = ([row for row in found if found[row] is it] for it in (True, False))
        dropped = remarks.union(totals)
        self._report_first_fault(block, read, dropped)
        kept = np.delete(np.arange(len(block)), list(dropped)) if dropped else slice(None)
        watched = () if plan.predicts else read
        extremes = {
            values.column.name: _extremes(values, kept)
            for values in (watched if plan.refuses_codes else ())
            if values.column.kind is not Kind.TEXT and "" not in values.column.na
        }
        if plan.exact:
            read = [as_fractions(block, values) for values in read]
        gaps = [v.column.name for v in read if v.missing is not None and v.missing[kept].any()]
        rounded = [v.column.name for v in watched if not plan.exact and was_rounded(block, v)]
        tally = Tally(gaps=tuple(gaps), rounded=tuple(rounded), extremes=extremes)
        for sort, rows in ((REMARK, sorted(remarks)), (TOTALS, totals), (DOUBTFUL, doubtful)):
            tally = tally + Tally.of(sort, rows, block.place) if rows else tally
        missing = either(values.missing for values in read)
        return Batch(
            tuple([values.array[kept] for values in read]),
            len(block) - len(dropped),
            None if missing is None else missing[kept],
            lambda row: block.place(row if isinstance(kept, slice) else int(kept[row])),
            tally,
        )

    @np.errstate(all="ignore")
    def _summary_rows(
        self, block: Block, read: Sequence[Values], remarks: set[int]
    ) -> dict[int, bool]:
        plan, is_whole, self._is_first = self._plan, self._is_first and block.last, False
        numbers = {v.column.position: v.array for v in read if v.column.kind is Kind.NUMBER}
        odd = {r: block.texts(v.column.position, [r])[0] for v in read for r in v.odd}
        nothing = np.broadcast_to(np.nan, len(block))

        def cells(rows: int | slice) -> Floats:
            return np.array([array[rows] for array in numbers.values() or [nothing]], float)

        labels = self._summaries.labels(block, cells, odd, remarks)
        # Adding up a long frame takes as long as fitting it, so it needs a label or a gap.
        foot = range(len(block) * block.last)[-3:]
        is_blank = any(is_missing(t) for c in plan.labels for t in block.texts(c.position, foot))
        is_short = 0 < len(block) * (self._parts or is_whole) < _FEW_ROWS
        if not (labels or is_blank or is_short or plan.headings) and (is_whole or self._parts):
            return {}
        if self._parts:
            raise NeedsOtherRowsError
        # Where it is cheap, the columns that are not used bear on a label too.
        for column in plan.columns if is_short else ():
            if column.kind is Kind.NUMBER and column.position not in numbers:
                with suppress(InputError):
                    numbers[column.position] = self._column(block, column).array
        matrix = cells(slice(None))
        matrix[:, list(remarks)] = np.nan
        return self._summaries.find(block, matrix, labels)

    def _column(self, block: Block, column: Column) -> Values:
        values = read_column(block, column, scan=self._plan.skips_missing or self._plan.exact)
        if values.missing is not None and not self._plan.skips_missing:
            odd = sorted([*values.odd, *np.flatnonzero(values.missing).tolist()])
            values = replace(values, missing=None, odd=odd)
        masked = block.masked(column.position)
        if masked is None:
            return values
        odd = [row for row in values.odd if not masked[row]]
        return replace(values, missing=either([values.missing, masked]), odd=odd)

    def _report_first_fault(self, block: Block, read: Sequence[Values], dropped: set[int]) -> None:
        faults = [(row, -1) for row, cells in block.ragged.items() if self._may_have_shifted(cells)]
        faults += [(row, index) for index, values in enumerate(read) for row in values.odd]
        for row, index in sorted(fault for fault in faults if fault[0] not in dropped):
            if index >= 0:
                message = _odd_cell(block, read[index].column, row)
                raise InputError(f"{message} {self._plan.header_remark}".strip())
            raise InputError(
                f"The table has {counted(len(self._plan.columns), 'column')}, but "
                f"{block.place(row)} has {counted(len(block.ragged[row]), 'cell')}: "
                f"{quoted(' | '.join(block.ragged[row]))}. Write NA for a missing value, and put "
                "quotes around a cell that holds the separator."
            )

    def _may_have_shifted(self, cells: Sequence[str]) -> bool:
        """A row may stop before its last remarks, or end with spare separators."""
        columns = self._plan.columns
        if len(cells) < len(columns):
            used = {column.position for column in self._plan.used}
            return any(c.kind is Kind.NUMBER or c.position in used for c in columns[len(cells) :])
        pushed_out = columns[-1].kind is not Kind.NUMBER and numeral(cells[len(columns) - 1])
        return bool(pushed_out) or any(cells[len(columns) :])


def _extremes(values: Values, kept: slice | NDArray[np.intp]) -> dict[float, int]:
    array = values.array
    if values.column.na and values.missing is not None:  # A declared code is still in the array.
        array = np.where(values.missing, np.nan, array)
    if values.column.kind is Kind.DATE:
        refuse_date_codes(values.column.name, array[kept])
        return {}
    is_same = array is values.array and isinstance(kept, slice)
    return extremes_of(array[kept], values.ends if is_same else None)


def _without_labels(block: Block, values: Values) -> Values:
    """A word such as Total in place of a number is read as a missing value."""
    cells = zip(values.odd, block.texts(values.column.position, values.odd), strict=True)
    odd = [row for row, cell in cells if numeral(cell) or not statistics_named(cell)]
    return replace(values, odd=odd, missing=np.isnan(values.array)) if values.odd else values


def _odd_cell(block: Block, column: Column, row: int) -> str:
    cell = block.texts(column.position, [row])[0]
    word = cell.lower().lstrip("+-")
    if not cell or word in ("nan", "nat", "inf", "infinity"):
        value = np.inf if word.startswith("inf") else np.nan if cell else None
        return str(not_finite(column.name, value, block.place(row)))
    number = numeral(cell)
    remedy = f"Correct the cell, or if it marks a missing value, give {option('na', cell[:60])}."
    if column.kind is not Kind.NUMBER:
        order = f" in the order {column.date_order}" if column.date_order else ""
        fault = f"a date{order}" if column.kind is Kind.DATE else "a value"
    elif number is None:
        fault = "a number"
    elif column.style.literal(cell):
        fault = "within the range of float64"
    elif number.unit != column.style.unit:
        fault = f"a number of {column.style.unit!r}" if column.style.unit else "a bare number"
    else:
        mark, other = ("point", ",") if column.style.decimal == "." else ("comma", ".")
        fault = f"a number with a decimal {mark}"
        remedy = (
            f"Correct the cell, or if the whole file is like it, give {option('decimal', other)}."
        )
    place = block.place(row)
    return f"Column {column.name!r} holds {quoted(cell)} at {place}, which is not {fault}. {remedy}"
