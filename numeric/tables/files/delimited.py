"""A text file of any size, read a block at a time."""

from collections.abc import Iterator, Sequence, Set
from itertools import islice

from gradproof.derive.errors import InputError
from gradproof.numeric.tables.files.header import find_layout
from gradproof.numeric.tables.files.records import (
    GAPS,
    SPACES,
    RecordBlock,
    records,
    row_end,
    squeezed,
    unclosed_quote,
)
from gradproof.numeric.tables.files.separators import (
    declared_separator,
    find_separator,
    sample_rows,
)
from gradproof.numeric.tables.files.source import Source
from gradproof.numeric.tables.options import FileOptions, option
from gradproof.numeric.tables.table import Block, Column, Table

BLOCK_CHARACTERS = 16_000_000
# Up to this size, Python reads the file in less time than it takes to import Polars.
SMALL_CHARACTERS = 400_000
_PIECE_CHARACTERS = 20_000
_HEAD_CHARACTERS = 64_000
_HEAD_LINES = 120
_HEAD_ROWS = 300


class DelimitedTable(Table):
    by_hand = True

    def __init__(self, source: Source, options: FileOptions, expected: Set[str]) -> None:
        self._source = source
        self.path = source.path
        first_line = options.header or 1
        head, complete = _head(source, first_line)
        declared = declared_separator(head)
        if declared:
            head, first_line = head.partition("\n")[2], first_line + 1
        self._separator = options.delimiter or declared or find_separator(head, expected)
        self.separator = self._separator
        rows = sample_rows(head, self._separator, _HEAD_ROWS + 1, first_line)
        complete = complete and len(rows) <= _HEAD_ROWS
        if complete or not rows:
            # The sample stops quietly at a row that cannot be read. This reports it.
            rows = list(records(*squeezed(head, self._separator), first_line))
        if not rows:
            raise InputError(f"There is no data in {source.name}: it is empty.")
        spaced = self._separator in (SPACES, GAPS)
        layout = find_layout(rows, options.header, expected, "line", spaced)
        self.headings, self.named, self.notes = layout.headings, layout.named, layout.notes
        self.header_remark = layout.remark
        self._first_line = layout.first_line
        data = [row for row in rows if row.line >= layout.first_line]
        self._preview = RecordBlock(data, len(self.headings))
        self._preview.last = complete

    def preview(self) -> Block:
        return self._preview

    def blocks(self, columns: Sequence[Column]) -> Iterator[Block]:
        line = self._first_line
        with self._source.text() as (stream, raw):
            for _ in islice(stream, line - 1):
                pass
            pending = stream.read(BLOCK_CHARACTERS)
            while pending:
                # Reading ahead keeps the foot of the table, totals and all, in the last block.
                ahead = stream.read(_PIECE_CHARACTERS)
                last = len(ahead) < _PIECE_CHARACTERS
                if last:
                    text, rest = pending + ahead, ""
                    text += "" if text.endswith("\n") else "\n"
                else:
                    end = row_end(pending, self._separator[0], len(pending))
                    if not end:
                        raise unclosed_quote(line)
                    text, rest = pending[:end], pending[end:] + ahead
                del pending
                text, delimiter = squeezed(text, self._separator)
                small = last and line == self._first_line and len(text) <= SMALL_CHARACTERS
                for block, final in self._pieces(text, delimiter, line, columns, small):
                    block.last = last and final
                    block.progress = raw.tell() / self._source.size
                    yield block
                line += 0 if last else text.count("\n")
                pending = "" if last else rest + stream.read(BLOCK_CHARACTERS)

    def _pieces(
        self, text: str, delimiter: str, line: int, columns: Sequence[Column], small: bool = False
    ) -> Iterator[tuple[Block, bool]]:
        """Halve the text around its irregular rows, so that only their neighbours go slowly."""
        width = len(self.headings)
        if not small and len(text) > _PIECE_CHARACTERS:
            from gradproof.numeric.tables.files.grid import grid_block

            if (block := grid_block(text, delimiter, width, line, columns)) is not None:
                yield block, True
                return
            if middle := row_end(text, delimiter, len(text) // 2):
                for piece, _ in self._pieces(text[:middle], delimiter, line, columns):
                    yield piece, False
                line += text.count("\n", 0, middle)
                rest = text[middle:]
                yield from self._pieces(rest, delimiter, line, columns)
                return
        yield RecordBlock(list(records(text, delimiter, line)), width), True


def _head(source: Source, first_line: int) -> tuple[str, bool]:
    """Whole lines from the top of the file, and whether they are all of it."""
    with source.text() as (stream, _):
        for _line in islice(stream, first_line - 1):
            pass
        head = stream.read(_HEAD_CHARACTERS)
        while head.count("\n") < _HEAD_LINES and len(head) < BLOCK_CHARACTERS:
            if not (more := stream.read(len(head))):
                break
            head += more
        head += stream.readline(BLOCK_CHARACTERS)
        complete = not stream.read(1)
    if "\0" in head[:4]:
        raise InputError(
            f"{source.name} is not UTF-8 text, a workbook or Parquet. "
            f"If it is text, name its encoding, as in {option('encoding', 'utf-16-le')}."
        )
    return head, complete
