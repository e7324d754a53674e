"""Make a fit's inputs again from new data, to predict from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from gradproof.errors import InputError
from gradproof.tables.arrays import as_array, is_plain
from gradproof.tables.assembly import encoded, level_of
from gradproof.tables.column_types import survey, with_note
from gradproof.tables.date_order import with_date_order
from gradproof.tables.encoding import Encoding
from gradproof.tables.names import counted, fold, listing, locate, quoted, unknown_column
from gradproof.tables.numerals import decimal_mark, is_number, numeral
from gradproof.tables.options import DEFAULTS, FileOptions
from gradproof.tables.reader import Batch, Reader, plan_for
from gradproof.tables.rows import Floats, SparseInputs
from gradproof.tables.sources import open_table
from gradproof.tables.sparse import SparseMatrix, is_sparse
from gradproof.tables.table import Column, Kind, Table
from gradproof.tables.tally import Tally

_SAMPLE = 100


@dataclass(frozen=True)
class NewInputs:
    values: Floats | SparseInputs
    """A row for each row of data and a column for each input. NaN marks a missing value."""
    notes: tuple[str, ...] = ()


def load_inputs(
    data: Any, encoding: Encoding, options: FileOptions | None = None, exact: bool = False
) -> NewInputs:
    """With `exact`, the values are objects: fractions, or NaN."""
    options = options or DEFAULTS
    if is_sparse(data):
        if not _is_whole(matrix := SparseMatrix.of(data), encoding):
            raise InputError(
                f"The sparse matrix has {counted(matrix.shape[1], 'column')}. It must have just "
                f"the {len(encoding.sources):,} numeric ones of the fit, in order. Or pass its "
                ".toarray()."
            )
        return NewInputs(matrix)
    data = _as_rows(data, len(encoding.sources))
    if na := {word for column in encoding.sources for word in column.na}:
        options = replace(options, na=[*na, *options.missing])
    is_matrix = type(data) is np.ndarray and data.ndim == 2 and is_plain(data)
    if is_matrix and not exact and options.na is None and _is_whole(data, encoding):
        return NewInputs(data.astype(np.float64, copy=False))
    table = open_table(data, options, lambda: frozenset(map(fold, encoding.columns)))
    table.keeps_blank_rows = True
    columns = survey(table, options)
    pairs = zip(encoding.sources, _positions(encoding, table, columns), strict=True)
    used = [_like(source, columns[position], table, options) for source, position in pairs]
    plan = plan_for(table, columns, used, keeps_all=True, predicts=True, exact=exact)
    reader = Reader(plan)
    parts, tally = [np.empty((0, len(encoding.raw_inputs)))], Tally()
    for block in table.blocks(plan.fetched or columns[:1]):
        batch = reader.read(block)
        parts.append(_matrix(used, batch, object if exact else float))
        tally += batch.tally
    notes = (*table.notes, *(column.note for column in used if column.note), *tally.notes())
    return NewInputs(parts[1] if len(parts) == 2 else np.concatenate(parts), notes)


def _as_rows(data: Any, width: int) -> Any:
    """A lone value is a row, or beside columns, the same in every row."""
    has_names = getattr(getattr(data, "index", None), "inferred_type", None) == "string"
    if has_names and data.ndim == 1 and width > 1:  # One row of a pandas frame.
        data = data.to_dict()
    if isinstance(data, Mapping):
        arrays = {name: as_array(values, f"Column {name!r}") for name, values in data.items()}
        rows = max((len(array) for array in arrays.values() if array.ndim), default=1)
        return {name: array if array.ndim else array.repeat(rows) for name, array in arrays.items()}
    if not isinstance(data, Real | np.ndarray | list | tuple):
        return data
    array = np.atleast_1d(as_array(data, "The data"))
    if array.dtype.names or (array.size and isinstance(array.flat[0], Mapping)):
        return data
    if array.ndim == 1:
        return array[:, None] if width <= 1 else array[None, :]
    return array


def _is_whole(matrix: Any, encoding: Encoding) -> bool:
    """Whether the matrix is the inputs already, in their order."""
    return matrix.shape[1] == len(encoding.sources) and all(
        column.kind is Kind.NUMBER and column.position == position
        for position, column in enumerate(encoding.sources)
    )


def _positions(encoding: Encoding, table: Table, columns: Sequence[Column]) -> list[int]:
    sources = encoding.sources
    names = [column.name for column in columns]
    found = [_locate(source, encoding, names) for source in sources] if table.named else []
    if table.named and (encoding.named or any(position is not None for position in found)):
        if None in found:
            needed = f"The fit needs {listing(encoding.columns)}."
            raise unknown_column(sources[found.index(None)].name, names, needed)
        return [position for position in found if position is not None]
    places = [column.position for column in columns if column.kind is not Kind.ROW_NUMBERS]
    while len(places) > len(sources) and columns[places[-1]].kind is Kind.EMPTY:
        places.pop()
    old = [source.position for source in sources]
    if len(places) == len(sources):
        return (
            places if encoding.named else [places[sorted(old).index(position)] for position in old]
        )
    # The same layout as the fitted table, with or without its last column, the target.
    if not sources or max(old) < len(places) in (encoding.width, encoding.width - 1):
        return [places[position] for position in old]
    raise InputError(
        f"The data has {counted(len(places), 'column')} with no matching names, but the fit "
        f"needs {len(sources)}: {listing(encoding.columns)}."
    )


def _locate(source: Column, encoding: Encoding, names: Sequence[str]) -> int | None:
    """The sole input of unnamed data answers to x and to x1."""
    spellings = [source.name]
    if not encoding.named:
        spellings += [f"x{source.position + 1}", *["x"] * (len(encoding.sources) == 1)]
    found = (locate(spelling, names) for spelling in spellings)
    return next((position for position in found if position is not None), None)


def _like(source: Column, column: Column, table: Table, options: FileOptions) -> Column:
    """The new column, to be read as the same kind of thing as the fitted one."""
    if column.kind is Kind.DATE and source.kind is Kind.NUMBER:
        raise InputError(f"Column {column.name!r} holds dates, but the fit was made on numbers.")
    style, cells = column.style, []
    if table.preview.kind(column.position) is None:
        cells = table.preview.filled(column.position, _SAMPLE)
    if style.unit != source.style.unit and (
        (style.unit and source.style.unit) or not is_number(f"1{style.unit}")
    ):
        # Grams cannot stand in for kilograms, nor euros for dollars: those cells will be reported.
        style = replace(style, unit=source.style.unit)
    shown = options.decimal or decimal_mark(filter(None, map(numeral, cells)))
    if source.convention and not shown:
        # The cells fit either mark. Where their neighbours and the fit disagree, neither is taken.
        marks = {source.convention, column.convention} - {None, "?"}
        style = replace(style, decimal=marks.pop() if len(marks) == 1 else None, doubt_points=True)
    column = replace(source, name=column.name, position=column.position, style=style, na=column.na)
    column = with_note(replace(column, note=""), cells, options)
    if (unit := source.style.unit) and not style.unit:
        reading = "fractions: write 12% or 0.12" if unit == "%" else f"numbers of {unit!r}"
        column = replace(column, note=f"Read {column.name!r} as {reading}.")
    column = with_date_order(table, column, options, is_new=False)
    return replace(column, date_order=column.date_order or source.date_order)


def _matrix(columns: Sequence[Column], batch: Batch, dtype: type) -> Floats:
    for column, array in zip(columns, batch.arrays, strict=True):
        cells = array.tolist() if column.kind is Kind.TEXT else []
        for cell in dict.fromkeys(filter(None, cells)):
            if level_of(column, cell) < 0:
                raise InputError(
                    f"Column {column.name!r} holds {quoted(cell)} at "
                    f"{batch.place(cells.index(cell))}, which the fit never saw. "
                    f"It knows {listing(column.levels)}."
                )
    inputs = encoded(columns, batch.arrays)
    matrix: Floats = np.empty((batch.rows, len(inputs)), dtype, order="F")
    for position, array in enumerate(inputs):
        matrix[:, position] = array
    if batch.missing is not None:
        matrix[batch.missing] = np.nan
    return matrix
