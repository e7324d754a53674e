"""What every source of data is turned into: a table that hands out its rows in blocks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gradproof.tables.numerals import Style, is_missing
from gradproof.tables.rows import Floats

if TYPE_CHECKING:
    import polars as pl

REAL_KINDS = "fiub"
_FIRST_ROWS = 100


class Kind(Enum):
    NUMBER = "number"
    TEXT = "text"
    DATE = "date"
    ROW_NUMBERS = "row numbers"
    ASIDE = "aside"
    """A few numbers beside the table, such as a worked-out slope."""
    EMPTY = "empty"


@dataclass(frozen=True)
class Column:
    """What a column holds, and how its cells are written."""

    name: str
    position: int
    kind: Kind
    style: Style = Style()  # noqa: RUF009 (frozen)
    date_order: str | None = None
    levels: tuple[str, ...] = ()
    """The values of a text column that is used. Those in `indicated` each get an input."""
    indicated: tuple[str, ...] = ()
    note: str = ""
    """What the user should be told if the column is used."""
    na: tuple[str, ...] = ()
    """The spellings of a missing value that the user gave: see `is_missing`."""
    convention: str | None = None
    """The decimal mark that the column's file showed, or "?" if it left a point in doubt."""
    coded: bool = False
    """Whether a text column gives one input, each cell's place in `levels`, and no indicators."""
    first_year: int = 1969
    """Where the century of two-digit years starts. Fits of version 0.1 hold none, and used this."""

    @property
    def may_label(self) -> bool:
        """Whether a word such as Total is looked for here."""
        return self.position == 0 or self.kind not in (Kind.NUMBER, Kind.ASIDE, Kind.EMPTY)

    @property
    def inputs(self) -> tuple[str, ...]:
        if self.kind is Kind.TEXT and not self.coded:
            return tuple(f"{self.name}[{level}]" for level in self.indicated)
        return (self.name,)


class Block(ABC):
    """Consecutive rows of a table, with their cells not yet interpreted."""

    progress: float = 1.0
    """How much of the table has been read, up to the end of this block."""
    last: bool = True
    ragged: Mapping[int, Sequence[str]] = MappingProxyType({})
    """The cells of each row that has too few or too many."""
    bulk_rows: int = 100_000
    """How many cells it takes for reading in bulk to repay the import of Polars."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def texts(self, position: int, rows: Sequence[int] | None = None) -> list[str]:
        """Cells of one column, as text with no padding."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user will find a row: "line 12"."""

    def row(self, row: int, width: int) -> Sequence[str]:
        return self.ragged.get(row) or [self.texts(position, [row])[0] for position in range(width)]

    def kind(self, position: int) -> Kind | None:
        """What the column's type says that it holds, if it has a type."""
        return None

    def typed(self, position: int) -> NDArray[Any] | None:
        """The column as it is stored, if it holds numbers or times and was never text."""
        return None

    def is_digit_text(self, position: int) -> bool:
        """Whether the column's type is text although every cell is digits, as in postcodes."""
        return False

    def is_boolean(self, position: int) -> bool:
        return False

    def categories(self, position: int) -> list[str]:
        """The levels that the column's type lists, in its own order."""
        return []

    def distinct(self, position: int) -> tuple[list[str], NDArray[Any]]:
        """The different cells of one column, and the place of each row's cell among them."""
        cells = self.texts(position)
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))

    def masked(self, position: int) -> NDArray[np.bool_] | None:
        """The rows that the column's mask hides, if it has one."""
        return None

    def plain(self, column: Column) -> Floats | None:
        """The cells that a fast parser can read, and NaN for the rest, if there is one."""
        return None

    def series(self, position: int) -> "pl.Series":
        """Cells of one column, as text that may be padded."""
        import polars as pl

        return pl.Series(self.texts(position), dtype=pl.String)

    def matching(self, position: int, pattern: str) -> list[int]:
        """The rows whose cell, in lower case, holds the pattern."""
        cells, search = self.texts(position), re.compile(pattern).search
        found = {cell for cell in set(cells) if search(cell.lower())}
        return [row for row, cell in enumerate(cells) if cell in found] if found else []

    def filled(self, position: int, most: int) -> list[str]:
        """Some of a column's cells that are not missing, from all over the block."""
        stride = max(1, len(self) // most)
        cells = self.texts(position, range(0, len(self), stride))
        cells = [cell for cell in cells if not is_missing(cell)]
        if stride > 1 and len(cells) < most // 2:
            texts = self.texts(position)
            present = {cell for cell in set(texts) if not is_missing(cell)}
            cells = [cell for cell in texts if cell in present][:most] if present else []
        return cells


class Table:
    headings: tuple[str, ...]
    """As the table gives them: some may be blank, or the same."""
    preview: Block
    """The first rows, with every column. In a table that is held in memory, all the rows."""
    named: bool = True
    """False where the headings are our own x1, x2, …"""
    skips_missing: bool = True
    by_hand: bool = False
    """Whether people lay such tables out, with totals and remarks among the rows."""
    keeps_blank_rows: bool = False
    """Whether `blocks` includes the rows whose cells are all empty, as predictions need."""
    index: frozenset[str] = frozenset()
    """The headings of the columns that are known only to label the rows."""
    row_labels: tuple[Column, ...] = ()
    """A pandas index that may label summary rows. It is no column, but blocks hold it as one."""
    separator: str | None = None
    path: Path | None = None
    notes: tuple[str, ...] = ()
    header_remark: str = ""
    """Where the names came from, for when one is not found."""

    def blocks(self, columns: Sequence[Column]) -> Iterator[Block]:
        """Every row, in order. The columns are those that will be asked for."""
        yield self.preview

    def paired(
        self, columns: Sequence[Column], values: Any, role: str
    ) -> Iterator[tuple[Block, Any]]:
        """Blocks, each beside `values` from its first row on. The first pair is a cheap one."""
        vector = np.asarray(values).ravel()
        yield self.preview, vector[:_FIRST_ROWS]
        for block in self.blocks(columns):
            yield block, vector
            vector = vector[len(block) :]
