"""Split text into rows of cells, each with the number of its line."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gradproof.errors import InputError
from gradproof.tables.files.fixed_width import Gutters, tabbed
from gradproof.tables.table import Block

SPACES = " "
"""Any run of spaces and tabs."""
GAPS = "  "
"""A tab, or two or more spaces, so that a cell may hold single ones."""
UNDIVIDED = "\x1f"
"""A character that text does not hold, for a file of one column."""
NEAR_ROWS = 4
"""A comment that holds the column names is this near the data. Those further up are prose."""
_COMMENT = re.compile(r"#+(?:\s|$)")
_MARKER = re.compile(r"[-=*>]{3,} ?[A-Za-z][^*]*[-=*<]{3,}|\[[A-Za-z ]*(?i:data)\]")


class Record(NamedTuple):
    line: int
    cells: list[str]
    lines: int = 1

    @property
    def is_comment(self) -> bool:
        """#N/A and #12 are cells."""
        return _COMMENT.match(self.cells[0]) is not None

    @property
    def is_marker(self) -> bool:
        """Whether this is a line such as >>>>>Begin Data<<<<<."""
        return _MARKER.fullmatch(" ".join(self.cells).strip()) is not None


def is_lead_in(cell: str) -> bool:
    """The comment mark that NumPy writes before a header's names, or a word such as Data: there."""
    return cell in ("#", "%", ";", "!", "//") or cell.endswith(":")


def squeezed(text: str, separator: str | Gutters) -> tuple[str, str]:
    """The same lines with one character between cells, and that character."""
    if isinstance(separator, tuple):
        return tabbed(text, separator), "\t"
    if separator not in (SPACES, GAPS):
        return text, separator
    text = text.replace("\t", separator)
    while separator + " " in text:
        text = text.replace(separator + " " * 8, separator).replace(separator + " ", separator)
    for padding in dict.fromkeys((separator, " ")):
        text = text.replace(f"\n{padding}", "\n").replace(f"{padding}\n", "\n")
    text = text.strip(" ")
    return (text, " ") if separator == SPACES else (text.replace(GAPS, "\t"), "\t")


def records(text: str, delimiter: str, first_line: int = 1, blanks: int = 0) -> Iterator[Record]:
    """Every row, with no padding around its cells.

    An empty one is left out, unless it has as many cells as `blanks`.
    """
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for raw in reader:
            if reader.line_num - start > 1:
                # A quote that is never closed would swallow the rows below it without a sign.
                spanned = lines[start : reader.line_num]
                list(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            cells = [cell.strip() for cell in raw] or [""]
            # In a file of one column, "" is how a missing value is told from a blank line.
            if any(cells) or len(cells) == blanks or lines[start].startswith('""\n'):
                yield Record(first_line + start, cells, reader.line_num - start)
            start = reader.line_num
    except csv.Error:
        raise unclosed_quote(first_line + start) from None


def unclosed_quote(line: int) -> InputError:
    return InputError(
        f"A cell that starts at line {line} does not end: it opens a quote that is not closed, "
        'or is far too long. Close the quote, and write a quote inside a cell as "".'
    )


def row_end(text: str, delimiter: str, limit: int) -> int:
    """Where the last row that ends by `limit` does so, or 0. A quoted line end is not one."""
    end = text.rfind("\n", 0, limit) + 1
    if '"' not in text or text.count('"', 0, end) % 2 == 0:
        return end
    # A quote opens a cell only at its start: the one in 5" pipe does not.
    edge = re.escape(delimiter)
    cell = rf'(?: *+"(?:[^"]++|"")*+"|(?! *"))[^{edge}\n]*+'
    rows = re.compile(rf"(?:{cell}(?:{edge}{cell})*+\n)*+").match(text, 0, end)
    return rows.end() if rows else 0


class RecordBlock(Block):
    """Rows that have been split in Python, which copes with any of them."""

    def __init__(self, rows: Sequence[Record], width: int, unit: str = "line") -> None:
        self._records, self._unit = rows, unit
        self.ragged = {k: row.cells for k, row in enumerate(rows) if len(row.cells) != width}
        self._rows = [row.cells for row in rows]
        for index, cells in self.ragged.items():
            self._rows[index] = [*cells, *[""] * (width - len(cells))]

    def __len__(self) -> int:
        return len(self._rows)

    def place(self, row: int) -> str:
        return f"{self._unit} {self._records[row].line}"

    def texts(self, position: int, rows: Sequence[int] | None = None) -> list[str]:
        if rows is None:
            return [cells[position] for cells in self._rows]
        return [self._rows[row][position] for row in rows]
