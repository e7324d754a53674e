"""Decide what each column holds, from a sample of its cells.

A column is judged by most of its cells, so one odd cell never turns numbers into text. That cell
is reported when the column is read.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise

from gradproof.tables.dates import readings
from gradproof.tables.names import distinct, is_unnamed, quoted
from gradproof.tables.numerals import Style, decimal_mark, is_number, numeral
from gradproof.tables.options import FileOptions, option
from gradproof.tables.statistics import statistics_named
from gradproof.tables.table import Block, Column, Kind, Table

_SAMPLE = 100
_SAMPLE_OF_TABLE = 2000
_ENOUGH = 10
_ID = re.compile(r"(?i:(?:.*[ _.]|row)?id(?:[ _.]*(?:#|no\.?|num|number))?)|.*[a-z]I[Dd]")
# These may head a measurement too, so they count only in the first column.
_COUNTER = re.compile(
    r"(?i)rownames?|index|idx|level_0|number|\.\.\.1|s/n|(?:(?:s|sl|sr|lfd)[ _.]*)?n[or°º]\.?|"
    r"(?:row|sample|subject|patient|participant|respondent|obs|observation|record|specimen|case|"
    r"serial|entry|item)[ _.]*(?:#|n[or]\.?|num|number|names?)?"
)


def survey(table: Table, options: FileOptions) -> tuple[Column, ...]:
    preview, na = table.preview, options.missing
    kinds = [preview.kind(position) for position in range(len(table.headings))]
    columns = [
        Column(name, position, kinds[position] or Kind.TEXT, na=na)
        for position, name in enumerate(distinct(table.headings))
    ]
    untyped = [
        replace(column, kind=Kind.TEXT)
        for column, kind in zip(columns, kinds, strict=True)
        if kind is None or (kind is Kind.EMPTY and not preview.last)
    ]
    if untyped:
        samples = _samples(table, preview, untyped)
        judged = [_judge(column, samples[column.position]) for column in untyped]
        numbers = (samples[column.position] for column in judged if column.kind is Kind.NUMBER)
        has_marks = any("." in cell or "," in cell for cells in numbers for cell in cells)
        for column in _with_decimal_marks(judged, table.separator, options, has_marks):
            columns[column.position] = with_note(column, samples[column.position], options)
    edge = _edge(table, columns) if table.by_hand else len(columns)
    for position, column in enumerate(columns):
        if column.kind is Kind.NUMBER and (role := _spare_role(table, position, position >= edge)):
            columns[position] = replace(column, kind=role)
    return tuple(columns)


def _spare_role(table: Table, position: int, is_apart: bool) -> Kind | None:
    """What a column of numbers is, if it is not data."""
    heading = table.headings[position]
    if heading in table.index:
        return Kind.ROW_NUMBERS
    is_id = may_number_rows(table.headings, position)
    if not (is_apart or is_id):
        return None
    preview = table.preview
    cells = preview.texts(position, range(min(len(preview), _SAMPLE)))
    if is_apart and 2 * cells.count("") >= len(cells):
        return Kind.ASIDE
    is_index = is_unnamed(heading) and (heading != "" or not any(table.headings[:position]))
    # Twenty measurements would hardly all differ. In fewer rows, an ID may be an inner diameter.
    is_key = heading == "rownames" or (heading.lower().endswith("id") and len(cells) >= 2 * _ENOUGH)
    # After the first column, IDs that start again are those of groups or classes.
    may_repeat = is_unnamed(heading) or _is_first(table.headings, position)
    is_group = not may_repeat and len({*cells}) < len(cells)
    is_numbering = not is_group and _numbers_rows(cells, is_index or is_key)
    return Kind.ROW_NUMBERS if is_id and is_numbering else None


def may_number_rows(headings: Sequence[str], position: int) -> bool:
    """Whether a column has no name, or one such as ID, or comes first and has one such as Sample.

    Beside only one other column, the number of a sample is what that is fitted against.
    """
    heading = headings[position]
    is_counter = _COUNTER.fullmatch(heading) and _is_first(headings, position)
    return is_unnamed(heading) or (len(headings) > 2 and bool(is_counter or _ID.fullmatch(heading)))


def _is_first(headings: Sequence[str], position: int) -> bool:
    return all(map(is_unnamed, islice(headings, position)))


def _edge(table: Table, columns: Sequence[Column]) -> int:
    """Where the table seems to end: after its last name, or at a blank column after its numbers."""
    numeric = 0
    for column, heading in zip(columns, table.headings, strict=True):
        numeric += column.kind is Kind.NUMBER
        if numeric > 1 and column.kind is Kind.EMPTY and not (table.named and heading):
            return column.position
    return max((place + 1 for place, heading in enumerate(table.headings) if heading), default=0)


def _samples(table: Table, preview: Block, columns: Sequence[Column]) -> dict[int, list[str]]:
    """Cells of each column. One that starts out nearly empty is followed down the table."""
    size = min(_SAMPLE, max(2 * _ENOUGH, _SAMPLE_OF_TABLE // len(columns)))
    samples = {column.position: preview.filled(column.position, size) for column in columns}
    sparse = [
        column
        for column in columns
        if len(samples[column.position]) < _ENOUGH and table.headings[column.position]
    ]
    if sparse and not preview.last:
        for block in table.blocks(sparse):
            for column in sparse:
                samples[column.position] += block.filled(column.position, _SAMPLE)
            sparse = [column for column in sparse if len(samples[column.position]) < 2 * _ENOUGH]
            if not sparse:
                break
    return samples


def _judge(column: Column, cells: Sequence[str]) -> Column:
    cells = [cell for cell in cells if cell.lower() not in column.na]
    if not cells:
        return replace(column, kind=Kind.EMPTY)
    if len(cells) < 3 * _ENOUGH:  # The labels of summary rows may outnumber a few values.
        cells = [
            c for c in cells if not (any(map(str.isalpha, c)) and statistics_named(c))
        ] or cells
    numerals = {cell: number for cell in cells if (number := numeral(cell))}
    units = Counter(numerals[cell].unit for cell in cells if cell in numerals)
    unit = max(units, key=lambda unit: (units[unit], not unit), default="")
    numbers = {cell for cell, number in numerals.items() if number.unit in (unit, "")}
    others = set(cells) - numbers
    count = sum(cell in numbers for cell in cells)
    # Many cells that all say "unknown" are one odd value, not a column of text.
    is_numeric = 2 * count >= len(cells) or len(numbers) > len(others)
    # 1st, 2nd and 3rd are not numbers of "rd".
    is_labels = not is_number(f"1{unit}") and len(cells) - count > max(1, len(cells) // 10)
    if numbers and is_numeric and not is_labels:
        mark = decimal_mark(numerals[cell] for cell in cells if cell in numbers)
        return replace(column, kind=Kind.NUMBER, style=Style(mark, unit))
    if 2 * sum(bool(readings(cell)) for cell in cells) > len(cells):
        return replace(column, kind=Kind.DATE)
    return column


def _with_decimal_marks(
    columns: Sequence[Column], separator: str | None, options: FileOptions, has_marks: bool
) -> list[Column]:
    """A column whose cells fit either mark follows the other columns, if they agree."""
    shown = {column.style.decimal for column in columns if column.kind is Kind.NUMBER} - {None}
    shared = shown.pop() if len(shown) == 1 else "." if separator == "," and not shown else None

    def styled(column: Column) -> Column:
        own = column.style.decimal if column.kind is Kind.NUMBER else None
        mark = options.decimal or own or shared
        doubt_points = separator == ";" or len(shown) > 1
        convention = mark if mark and (has_marks or options.decimal) else "?" * doubt_points
        style = Style(mark, column.style.unit, doubt_points)
        return replace(column, style=style, convention=convention or None)

    return [styled(column) for column in columns]


def with_note(column: Column, cells: Sequence[str], options: FileOptions) -> Column:
    """Show a reading that the column's own cells do not prove."""
    style = column.style
    if column.kind is not Kind.NUMBER:
        return column
    thousands = "," if style.decimal == "." else "."
    grouped = [cell for cell in cells if thousands in cell and style.literal(cell)]
    is_borrowed = style.decimal is not None and not options.decimal
    if grouped and is_borrowed and not decimal_mark(filter(None, map(numeral, cells))):
        note = (
            f"Read {quoted(grouped[0])} in column {column.name!r} as "
            f"{float(style.literal(grouped[0]) or 0):g}. If that mark is a decimal one, give "
            f"{option('decimal', thousands)}."
        )
        return replace(column, note=note)
    if not style.unit:
        return column
    reading = "fractions, so that 50% is 0.5" if style.unit == "%" else f"numbers of {style.unit!r}"
    return replace(column, note=f"Read column {column.name!r} as {reading}.")


def _numbers_rows(cells: Sequence[str], in_any_order: bool) -> bool:
    """An index keeps its numbers when a frame is filtered or shuffled, so they only differ."""
    cells = [cell.removesuffix(".0") for cell in cells]
    if not all(cell.isdecimal() and len(cell) < 20 for cell in cells if numeral(cell)):
        return False
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    # The numbers start again where frames were joined.
    counts_up = all(
        after == before + 1 or after <= 1 < before for before, after in pairwise(numbers)
    )
    steps = [after - before for before, after in pairwise(sorted(numbers))]
    is_shuffled = 0 not in steps and (in_any_order or 2 * steps.count(1) > len(steps))
    return bool(numbers) and (counts_up or is_shuffled)
