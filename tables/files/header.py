"""Find the header among the titles, remarks and units above a table's data."""

import re
from collections.abc import Sequence, Set

from gradproof.errors import InputError
from gradproof.tables.dates import readings
from gradproof.tables.files.body import Body
from gradproof.tables.files.records import NEAR_ROWS, SPACES, Record, is_lead_in
from gradproof.tables.names import counted, fold, listing, numbered, quoted, tidy
from gradproof.tables.numerals import is_missing, is_number, numeral
from gradproof.tables.options import FileOptions, option
from gradproof.tables.table import Table

_FEWEST_DETAILS, _MANY_DETAILS, _MOST_DETAILS = 4, 6, 20
_UNIT = re.compile(
    r"""[(\[].*[)\]]|\W*|°[cf]?|[kcmµn]?m[23²³]?|[kmµ]?g|[mµn]?s|m?l|[kmg]?(?:w|wh|hz|pa|j|v|ohm)|ma|db
    |.{1,4}/.{1,4}|min|sec|h|hours|days|years|yrs?|mi|miles|ft|in|lbs?|mph|hp|bar|pcs|units?
    |deg\ ?[cf]?|avg|smp|tot|max|[0-9]*n|pp[mb]|psi|rpm|usd|eur|gbp|chf|jpy|euros?|dollars
    |(?:milli|micro|nano|centi|kilo)?(?:seconds|met(?:er|re)s|grams|lit(?:er|re)s|molar|volts|amps)
    |minutes|degrees|celsius|kelvin|percent|inches|feet|pounds|newtons
    |(?:int|float)[0-9]*|integer|double|string|numeric""",
    re.VERBOSE,
)
_LIKE_NAMES = re.compile(r".*(?:[(\[].+[)\]]| / ).*|\w \w")
_NEARLY_NUMBER = re.compile(
    r"#[A-Z/0]+[!?]|[<>≤≥~≈]=? *-?[0-9.,]+|\*+|\?|NA|(?i:n\.[adm]\.|n/[ad]|nd|b[dq]l|<?lo[dq]|err)"
)
_FAILURE = re.compile(
    r"(?i)lost|broken?|fail(?:ed|ure)?|bad|error|invalid|void|spil(?:t|led)|dropped|skipped|blank|"
    r"contaminated|saturated|over(?:flow|load|range)|timeout|offline|pending|tbd|unknown|nil|empty|"
    r"undete(?:cted|rmined)|(?:not|no) \w+|trace|absent|negative|ovrflw|oor|out of range"
)
_PLAIN_NAME = re.compile(r"[txyz][0-9]?|\w[\w ]*[(\[](?P<unit>.+)[)\]]")
_COMMENT_MARK = re.compile(r"(?:#+|%+ |// )(?! ?of ) *(?:(?i:columns?|fields|data) *: *)?")
_NAME = re.compile(r"[^\s,;]+(?: *[(\[].*?[)\]])?")


class LaidOutTable(Table):
    """A table that people may have given titles, units and remarks."""

    by_hand = True

    def _read_head(
        self,
        rows: Sequence[Record],
        options: FileOptions,
        expected: Set[str],
        unit: str,
        row_names: bool = True,
    ) -> int:
        """Set the headings and notes, and give the line at or after which the data starts.

        `expected` are names that the header is likely to hold. `row_names` says that a cell more
        than the header has may be the name of its row.
        """
        header, na, spaced = options.header, options.missing, self.separator == SPACES
        rows = [
            row._replace(cells=["?" if cell and cell.lower() in na else cell for cell in row.cells])
            if na
            else row
            for row in rows
            if row.line >= (header or 0)
        ]
        if header and not (rows and rows[0].line == header):
            raise InputError(f"The header cannot be at {unit} {header:d}: there is nothing there.")
        details = [] if header else _details(rows)
        body = Body([row for index, row in enumerate(rows) if index not in details][bool(header) :])
        top = 0 if header else None if header == 0 else _find_header(rows, body, expected, spaced)
        if top is not None and top in details and expected.isdisjoint(map(fold, rows[top].cells)):
            top = top if _ends_details(rows, top, details, body, unit) else None
        start = _first_data(rows, body, top, details)
        if skipped := [row for index, row in enumerate(rows[:start]) if index != top]:
            self.notes += (_skipped_note(skipped, unit),)
        self.named = top is not None
        if top is None:
            self.headings = names = numbered(body.width)
            self.header_remark = (
                f"No header was found. If there is one, give its {unit}: {option('header', 1)}."
            )
            span = ", ".join(names) if len(names) < 4 else f"{names[0]} to {names[-1]}"
            self.notes += (f"Found no header, so the columns are named {span}.",) * (header is None)
        else:
            self.headings = _headings(rows, top, body, unit, spaced, row_names)
            place = f"{unit} {rows[top].line}"
            if skipped:
                self.header_remark = f"They come from {place}; --header N names another."
            numbers = [heading for heading in body.under(self.headings) if heading]
            if numbers and all(map(is_number, numbers)) and not header:
                remedy = f"If they are data, give {option('header', 0)}."
                self.notes += (f"Took the numbers at {place} as column names. {remedy}",)
        return rows[start - 1].line + rows[start - 1].lines if start else 1


def _details(rows: Sequence[Record]) -> list[int]:
    """The lines of "name, value" or "name: value" that an instrument writes above its numbers."""
    end = next((index for index, row in enumerate(rows) if _starts_with_value(row)), 0)
    found = [
        index
        for index, row in enumerate(rows[:end])
        if row.cells[0][:1].isalpha()
        and (": " in " ".join(row.cells) or not (any(row.cells[2:]) or _is_spoilt(row.cells[:1])))
    ]
    below = rows[end:] if len(found) >= _FEWEST_DETAILS else []
    return found if 2 * sum(map(_starts_with_value, below)) > len(below) > 1 else []


def _starts_with_value(row: Record) -> bool:
    return is_number(row.cells[0]) or bool(readings(row.cells[0]))


def _ends_details(
    rows: Sequence[Record], top: int, details: list[int], body: Body, unit: str
) -> bool:
    """Whether a line that has the form of the details around it is the header all the same."""
    names, above = _unmarked(rows[top], body), rows[top - 1].cells
    later = [rows[index].cells for index in details if index > top]
    fits = len(names) == body.width and all(body.under(names)[1:]) and not names[0].endswith(":")
    if not fits or rows[top + 1].is_marker or not all(map(_is_units, later)):
        return False
    follows_pair = top - 1 in details and any(above[1:]) and not above[0].endswith(":")
    is_apart = not (follows_pair and _adjoins_next(rows, top - 1)) or len(details) < _MANY_DETAILS
    if is_apart or later or _LIKE_NAMES.fullmatch(" ".join(names)):
        return True
    if not _adjoins_next(rows, top):
        return False
    raise InputError(
        f"The row at {unit} {rows[top].line} ({listing(names)}) may hold the column names, or be "
        f"one more detail like those above it. Give {option('header', rows[top].line)} if it holds "
        "the names, or --header 0 if there are none."
    )


def _find_header(
    rows: Sequence[Record], body: Body, expected: Set[str], spaced: bool
) -> int | None:
    candidates = _candidates(rows, body, expected, spaced)

    def merit(index: int) -> tuple[int, ...]:
        cells = _unmarked(rows[index], body)
        below_names = (
            index - 1 in candidates
            and _adjoins_next(rows, index - 1)
            and _filled(rows[index - 1].cells) >= _filled(cells)
        )
        is_second = below_names and (
            len(set(cells)) < len(set(rows[index - 1].cells)) == len(cells)
            or _is_units(cells)
            or _is_spoilt(body.under(cells))
            or _are_plain_names(rows[index - 1].cells) > _are_plain_names(cells)
        )
        return (
            len(expected & set(map(fold, cells))),
            not is_second,
            min(_filled(cells), body.width - 1),
            # Titles and group names stand above the names. With no numbers, all rows look alike.
            index if body.numeric else -index,
        )

    return max(candidates, key=merit, default=None)


def _candidates(rows: Sequence[Record], body: Body, expected: Set[str], spaced: bool) -> list[int]:
    """The rows that could be the header."""
    end = next((index for index, row in enumerate(rows) if body.is_data(row)), len(rows))

    def could_head(row: Record) -> bool:
        cells = _unmarked(row, body)
        is_prose = len(cells) != body.width or (row.is_comment and cells[0].endswith(":"))
        if row.is_marker or (is_prose and (row.is_comment or not body.numeric)):
            return False
        return not body.numeric or body.is_label_row(cells)

    near = [index for index in range(end) if end - index <= NEAR_ROWS or not rows[index].is_comment]
    above = [index for index in near if could_head(rows[index])]
    # Export details such as "Rows, 50" can pass for data above the names that were asked for.
    above = above or [
        index
        for index, row in enumerate(rows[: max(end, _MOST_DETAILS)])
        if not expected.isdisjoint(map(fold, row.cells)) and could_head(row)
    ]
    if above or spaced or end in (0, len(rows)) or not _adjoins_next(rows, end - 1):
        return above
    # Too few names for the cells is a fault to report: unquoted decimal commas, perhaps.
    last = rows[end - 1]
    is_words = not last.is_marker and not any(
        numeral(cell) or is_missing(cell) for cell in last.cells
    )
    return [end - 1] if is_words and len(last.cells) > 1 and not last.is_comment else []


def _first_data(rows: Sequence[Record], body: Body, top: int | None, details: list[int]) -> int:
    """Pass over what cannot be data. A row that merely has an odd cell is kept, to be reported."""
    for index in range(0 if top is None else top + 1, len(rows)):
        row = rows[index]
        if row.is_marker or (top is None and details and index <= details[-1]):
            continue
        if body.is_data(row) or not body.numeric:
            return index
        under = body.under(row.cells)
        has_number, all_missing = any(map(numeral, under)), all(map(is_missing, under))
        if top is None:
            is_title = row.is_comment or not (any(row.cells[1:]) or is_missing(row.cells[0]))
            like_data = has_number or (all_missing and len(row.cells) == body.width)
            if numeral(row.cells[0]) or (like_data and not is_title and _adjoins_next(rows, index)):
                return index
        else:
            is_labels = len(body.numeric) > 1 and body.is_label_row(row.cells)
            is_second_header = _is_units(row.cells) or (is_labels and not _is_spoilt(under))
            if has_number or all_missing or not is_second_header:
                return index
    return len(rows)


def _adjoins_next(rows: Sequence[Record], index: int) -> bool:
    return index + 1 == len(rows) or rows[index + 1].line == rows[index].line + 1


def _filled(cells: Sequence[str]) -> int:
    """How many cells are filled, apart from the first, which an index leaves blank."""
    return sum(map(bool, cells[1:]))


def _is_units(cells: Sequence[str]) -> bool:
    if any(map(_NEARLY_NUMBER.fullmatch, cells)):
        return False
    return all(_UNIT.fullmatch(fold(cell)) or _UNIT.fullmatch(cell.lower()) for cell in cells)


def _are_plain_names(cells: Sequence[str]) -> bool:
    """Whether these can only head columns, as x, y and Dose (mg) do: no title is written so."""
    found = [_PLAIN_NAME.fullmatch(cell) for cell in cells]
    is_each = all(name and _UNIT.fullmatch((name["unit"] or "").lower()) for name in found)
    return is_each and len(set(cells)) == len(cells) > 1


def _is_spoilt(cells: Sequence[str]) -> bool:
    """Whether these are likelier values gone wrong than names: <0.1, or words beside a number."""
    is_mixed = 0 < 2 * sum(map(is_number, cells)) <= len(cells)
    is_one_word = len(set(cells)) == 1 < len(cells)
    has_failed = len(cells) > 1 and all(map(_FAILURE.fullmatch, cells))
    return is_mixed or is_one_word or has_failed or any(map(_NEARLY_NUMBER.fullmatch, cells))


def _unmarked(row: Record, body: Body) -> list[str]:
    """The row's cells without the # before them. A comment may divide its names in its own way."""
    first, *others = cells = row.cells
    if len(others) == body.width and is_lead_in(first):
        return [name.rstrip(",") for name in others]
    mark = _COMMENT_MARK.match(" ".join(cells))
    if mark and len(cells) != body.width:
        names = _NAME.findall(mark.string, mark.end())
        if len(names) == body.width:
            return names
    # A lone # heads row numbers, and #rooms beside #baths is a name.
    is_name = not mark or mark.end() >= len(first) or any(cell[:1] == "#" for cell in others)
    return [first[mark.end() :], *others] if mark and not is_name else cells


def _headings(
    rows: Sequence[Record], top: int, body: Body, unit: str, spaced: bool, row_names: bool
) -> tuple[str, ...]:
    names = [tidy(cell) for cell in _unmarked(rows[top], body)]
    while len(names) > body.width and not names[-1]:
        names.pop()
    unnamed = body.width - len(names)
    overflows = 2 * sum(any(row[len(names) :]) for row in body.rows) > len(body.rows)
    if overflows and unnamed == 1 and row_names and _are_row_names(body.first_cells):
        names, unnamed = ["", *names], 0
    elif overflows or (spaced and unnamed < 0 and body.rows):
        raise InputError(
            f"The header at {unit} {rows[top].line} has {counted(len(names), 'name')}, but the "
            f"rows below it have {counted(body.width, 'cell')}. Put quotes around names and "
            "numbers that hold the separator, or give the right one with --separator. "
            f"If that {unit} is not a header, give {option('header', 0)}."
        )
    names += [""] * unnamed
    if top and _adjoins_next(rows, top - 1) and len(above := rows[top - 1].cells) == len(names):
        # A name that is merged over two rows stands in the upper one, as does a title at the left.
        names[1:] = [name or tidy(upper) for name, upper in zip(names[1:], above[1:], strict=True)]
    return tuple(names)


def _are_row_names(cells: Sequence[str]) -> bool:
    """R and pandas print a name before each row, and nothing above those names."""
    counts = ([str(first + step) for step in range(len(cells))] for first in (0, 1))
    return list(cells) in counts or not any(map(numeral, cells))


def _skipped_note(rows: Sequence[Record], unit: str) -> str:
    text = quoted(" ".join(filter(None, rows[0].cells)))
    more = f" and {counted(len(rows) - 1, 'more ' + unit)}" if len(rows) > 1 else ""
    return f"Passed over {unit} {rows[0].line} ({text}){more} above the data."
