"""Find a table's columns by name or by role, and say why when there is none."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from gradproof.errors import InputError
from gradproof.formulas.model import Model
from gradproof.tables.names import listing, locate, quoted, unknown_column
from gradproof.tables.numerals import numeral
from gradproof.tables.options import option
from gradproof.tables.table import Column, Kind, Table

if TYPE_CHECKING:  # The grammar takes a while to import, and most fits have no model.
    from gradproof.formulas.reading.r_terms import TermList
    from gradproof.formulas.reading.scalar_costs import ScalarCost

_EXAMPLE_ROWS = 100
_AMOUNT = re.compile(
    r"[^\w\s]{0,2} ?[0-9][0-9.,]* ?(?!(?:st|nd|rd|th)$)"
    r"(?:[^\W\d]{0,8}|[€%+]|(?:±|\+/-|h) ?[0-9][0-9.,]* ?(?:m|min)?"
    r"|[*†]+| ?\([0-9.]+\)| ?[×x*] ?10\S+|' ?[0-9.]+\"?)"
)


@dataclass(frozen=True)
class Choice:
    """The columns of a fit. None stands for values that were given apart from the table."""

    inputs: tuple[Column, ...]
    target: Column | None
    target_name: str
    model: Model | None = None
    terms: "TermList | None" = None
    cost: "ScalarCost | None" = None
    notes: tuple[str, ...] = ()
    weight: Column | None = None
    cluster: Column | None = None
    left_out: dict[str, str] = field(default_factory=dict)


class Lookup:
    def __init__(self, table: Table, columns: Sequence[Column], classes: bool = False) -> None:
        """With `classes`, the target may be text."""
        self.table, self.preview, self.classes = table, table.preview, classes
        # An empty column with no name is only a separator at the edge of each row.
        headed = [table.named and heading for heading in table.headings]
        self.columns = [c for c in columns if c.kind is not Kind.EMPTY or headed[c.position]]
        self.names = [column.name for column in self.columns]
        self.notes: list[str] = []
        """What was assumed in making a choice."""

    def find(self, name: object) -> Column:
        position = locate(str(name), self.names)
        if position is None and name == "y" and not self.table.named:
            return self._last_numeric([])
        if position is None:
            raise self.unknown(str(name))
        column = self.columns[position]
        if column.kind is Kind.EMPTY:
            raise InputError(f"Column {column.name!r} has no values, so there are no rows to fit.")
        is_spare = column.kind in (Kind.ROW_NUMBERS, Kind.ASIDE)
        return replace(column, kind=Kind.NUMBER) if is_spare else column

    def numeric(self, name: object, role: str) -> Column:
        column = self.find(name)
        if column.kind is Kind.TEXT:
            classes = ", or to predict classes, give --loss logistic or multinomial (loss=)"
            raise InputError(
                f"Column {column.name!r} holds text{self._example(column)}, so it cannot be "
                f"{role}. Use a numeric column{classes * (role == 'the target')}."
            )
        return column

    def target(self, name: object) -> Column:
        return self.find(name) if self.classes else self.numeric(name, "the target")

    def _last_numeric(self, taken: list[Column | None]) -> Column:
        """Among classes, text counts too."""
        if self.classes and (others := self.others(taken, (Kind.NUMBER, Kind.TEXT))):
            return others[-1]
        numeric = self.others(taken)
        if not numeric:
            raise self.none_numeric("the target")
        for column in self.others(taken, (Kind.TEXT,)):
            if column.position > numeric[-1].position and not self.preview.kind(column.position):
                cells = self.preview.filled(column.position, _EXAMPLE_ROWS)
                if 2 * len(amounts := list(filter(_AMOUNT.fullmatch, cells))) > len(cells):
                    raise InputError(
                        f"Column {column.name!r} would be the target, but its amounts, such as "
                        f"{listing(sorted(set(amounts))[:3])}, are not numbers in one unit. Write "
                        f"them in full, or choose another: {option('target', numeric[-1].name)}."
                    )
        return numeric[-1]

    def others(
        self, taken: Iterable[Column | None], kinds: Sequence[Kind] = (Kind.NUMBER,)
    ) -> list[Column]:
        positions = {column.position for column in taken if column is not None}
        return [c for c in self.columns if c.kind in kinds and c.position not in positions]

    def default_target(self, taken: Iterable[Column | None]) -> Column:
        target = self._last_numeric(list(taken))
        later = {column.kind for column in self.columns if column.position > target.position}
        last = "last remaining" if Kind.NUMBER in later else "last numeric" if later else "last"
        self.notes.append(f"Took the {last} column, {target.name!r}, as the target.")
        return target

    def spare_name(self) -> str:
        """A name for a target that is not among the columns."""
        return "target" if "y" in self.names else "y"

    def unknown(self, name: str) -> InputError:
        return unknown_column(name, self.names, self.table.header_remark)

    def none_numeric(self, role: str) -> InputError:
        remedy = "A column of text, dates or row numbers is used only if it is named as a feature."
        for text in self.others([], (Kind.TEXT,))[:1]:
            remedy = f"Column {text.name!r} holds text{self._example(text)}. {remedy}"
        if self.table.separator and len(self.columns) == 1:
            remedy = (
                f"If columns have run together, give their separator: {option('separator', ':')}."
            )
        return InputError(
            f"There is no numeric column to use as {role} among {listing(self.names)}. {remedy}"
        )

    def _example(self, column: Column) -> str:
        cells = self.preview.texts(column.position, range(len(self.preview))[:_EXAMPLE_ROWS])
        row = next((row for row, cell in enumerate(cells) if cell and not numeral(cell)), None)
        return "" if row is None else f", such as {quoted(cells[row])} at {self.preview.place(row)}"

    def digit_texts(self) -> list[Column]:
        """A frame's columns of digits that are stored as text, as postcodes are."""
        return [column for column in self.others([]) if self.preview.is_digit_text(column.position)]

    def stores_numbers(self) -> bool:
        """False if every number is text, as when a file was read with dtype=str."""
        return any(self.preview.kind(column.position) for column in self.others([]))
