"""pandas, Polars and Arrow tables."""

import json
import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from gradproof.errors import InputError
from gradproof.tables.arrays import ArrayBlock, ArrayTable, as_vector, cell_text, is_plain, listed
from gradproof.tables.rounding import EXACT_INTEGERS
from gradproof.tables.statistics import statistics_named
from gradproof.tables.table import REAL_KINDS, Block, Column, Kind, Table

_SMALL_CELLS, _FEW_ROWS = 20_000, 400
_TEXTS = (nw.String, nw.Categorical, nw.Enum)
_POLARS_NUMBERS = {f"{kind}{bits}" for kind in ("Float", "Int", "UInt") for bits in (8, 16, 32, 64)}


class FrameBlock(Block):
    """Columns are fetched when first asked for, so that those not used cost nothing."""

    def __init__(
        self, frame: nw.DataFrame[Any], labels: Sequence[Any], first_row: int = 0, within: str = ""
    ) -> None:
        """`labels` are those of the whole table, of which the frame may hold only some."""
        self._frame = frame
        self._first_row = first_row
        self._within = within
        self._series = cache(lambda position: frame.get_column(labels[position]))
        self._kinds = cache(lambda position: _kind(frame.get_column(labels[position])))

    def __len__(self) -> int:
        return len(self._frame)

    def place(self, row: int) -> str:
        return f"index {self._first_row + row}{self._within}"

    def kind(self, position: int) -> Kind | None:
        return self._kinds(position)

    def typed(self, position: int) -> NDArray[Any] | None:
        series = self._series(position)
        return None if series.dtype == nw.String else _cells(series).typed(0)

    def texts(self, position: int, rows: Sequence[int] | None = None) -> list[str]:
        series = self._series(position)
        if rows is not None and len(rows) == 1:  # A selection would build a new series.
            return [cell_text(series.item(rows[0]))]
        if rows is not None:
            series = series[np.asarray(rows, dtype=np.intp)]
        return list(map(cell_text, series.to_list()))

    def distinct(self, position: int) -> tuple[list[str], NDArray[Any]]:
        series = self._series(position)
        if series.dtype not in _TEXTS:
            return super().distinct(position)
        if series.implementation.is_pandas():
            places, values = series.to_native().factorize()
        else:
            series = series.cast(nw.String).fill_null("")
            values = series.unique().to_list()
            places = series.replace_strict(values, range(len(values)), return_dtype=nw.Int64)
        # pandas gives a missing cell the place -1.
        return [*map(cell_text, values), ""], np.asarray(places)

    def matching(self, position: int, pattern: str) -> list[int]:
        series = self._series(position)
        if series.dtype not in _TEXTS:
            return [] if self.kind(position) else super().matching(position, pattern)
        cells, pattern = series.cast(nw.String).fill_null(""), f"(?i){pattern}"
        # Few different cells are searched in less time than it takes Arrow to compile the pattern.
        is_varied = len(cells) > _FEW_ROWS and 2 * cells.head(_FEW_ROWS).n_unique() > _FEW_ROWS
        if is_varied or len(levels := cells.unique()) > _FEW_ROWS:
            return cells.str.contains(pattern).arg_true().to_list()
        found = list(filter(re.compile(pattern).search, levels.to_list()))
        return np.flatnonzero(cells.is_in(found).to_numpy()).tolist() if found else []

    def is_boolean(self, position: int) -> bool:
        return self._series(position).dtype == nw.Boolean

    def categories(self, position: int) -> list[str]:
        series = self._series(position)
        native, levels = series.to_native(), []
        if isinstance(series.dtype, nw.Enum):
            levels = list(series.dtype.categories)
        elif series.dtype == nw.Categorical and hasattr(type(native), "iloc"):
            levels = native.cat.categories.tolist()
        elif series.dtype == nw.Categorical and series.implementation.is_pyarrow():
            levels = native.combine_chunks().dictionary.to_pylist()
        return list(map(cell_text, levels))  # Polars gives an order only to an Enum.

    def is_digit_text(self, position: int) -> bool:
        series = self._series(position)
        if series.dtype != nw.String or not all(map(str.isdecimal, self.filled(position, 20))):
            return False
        return all(cell.strip().isdecimal() for cell in series.drop_nulls().unique().to_list())


def _kind(series: nw.Series[Any]) -> Kind | None:
    dtype = series.dtype
    # Only a missing first value is worth a scan. pandas' NA has no truth value, hence the text.
    is_gap = len(series) and str(series.item(0)) in ("None", "nan", "<NA>")
    # Polars and Arrow tell NaN from null.
    if is_gap and (np.isnan(series.to_numpy()) if dtype.is_float() else series.is_null()).all():
        return Kind.EMPTY
    if dtype.is_numeric() or dtype == nw.Boolean:
        return Kind.NUMBER
    if dtype in (nw.Date, nw.Datetime, nw.Duration):
        return Kind.DATE
    if dtype in (nw.Categorical, nw.Enum, nw.Time, nw.Binary) or dtype.is_nested():
        return Kind.TEXT
    return None if dtype == nw.String else _cells(series).kind(0)


def _cells(series: nw.Series[Any]) -> ArrayBlock:
    dtype = series.dtype
    if dtype == nw.Boolean and series.null_count():
        series = series.cast(nw.Float64)
    values: Any
    if dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        values = np.array(listed(series), dtype=object)
    else:
        values = series if dtype.is_integer() and series.null_count() else series.to_numpy()
    return ArrayBlock([as_vector(values, f"Column {series.name!r}")])


class FrameTable(Table):
    def __init__(self, frame: nw.DataFrame[Any], index: frozenset[str], levels: int) -> None:
        """The frame's last columns are the `levels` of its index."""
        self.index = index
        self.headings = tuple(map(str, frame.columns[: len(frame.columns) - levels]))
        self.row_labels = index_columns(levels)
        if not self.headings:
            raise InputError("The data has no columns.")
        self.preview = FrameBlock(frame, frame.columns)


def as_frame(data: object) -> nw.DataFrame[Any] | None:
    """The data as a frame in memory, if it is a frame or a named series of any library."""
    try:
        frame: object = nw.from_native(data, allow_series=True, pass_through=True)
        if frame is data and hasattr(data, "__arrow_c_stream__"):
            frame = nw.from_arrow(data, backend="polars")
    except nw.exceptions.DuplicateError:
        raise InputError("Two columns of the data have the same name. Rename one.") from None
    if isinstance(frame, nw.Series):
        return frame.to_frame() if frame.name else None
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, nw.DataFrame) else None


def frame_table(data: Any) -> Table | None:
    """The table of a frame or a named series, and None for anything else."""
    levels = 0
    if hasattr(type(data), "assign") and _may_label(data.index):
        data, levels = with_index(data), data.index.nlevels
    elif (table := numeric_frame(data)) is not None:
        return table
    frame = as_frame(data)
    return None if frame is None else FrameTable(frame, _arrow_index(data), levels)


def _may_label(index: Any) -> bool:
    """A short index of text is searched here, since plain arrays are much quicker to fit."""
    if index.dtype.kind != "O" or not 0 < len(index) <= _FEW_ROWS:
        return bool(index.dtype.kind == "O")
    keys = [" ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in index]
    return any(map(statistics_named, (keys[0], keys[-1], " ".join(keys))))


def with_index(frame: Any) -> Any:
    """A pandas frame with each level of its index as one more column."""
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    return frame.assign(**{f"__level_{k}__": level for k, level in enumerate(levels)})


def index_columns(levels: int) -> tuple[Column, ...]:
    return tuple(Column("index", position, Kind.TEXT) for position in range(-levels, 0))


def numeric_frame(data: Any) -> ArrayTable | None:
    """A frame of numbers as plain arrays. narwhals would cost half as much again as a small fit."""
    if not (columns := _numeric_columns(data)) or not all(map(is_plain, columns)):
        return None
    labels = labels_of(data)
    # A column that starts with NaN may be empty, and then costs no row.
    if len(set(labels)) < len(labels) or any(len(c) and math.isnan(c[0]) for c in columns):
        return None
    table = ArrayTable(columns, list(map(str, labels)))
    table.skips_missing = True
    return table


def labels_of(frame: Any) -> list[Any]:
    labels = frame.column_names if hasattr(type(frame), "column_names") else frame.columns
    return labels if isinstance(labels, list) else list(labels.tolist())


def _numeric_columns(frame: Any) -> list[NDArray[Any]]:
    """Every column, if all have a numeric type and no nulls. Otherwise none."""
    match type(frame).__module__.partition(".")[0], type(frame).__name__:
        case "pandas", "DataFrame":
            dtypes = frame.dtypes.tolist()
            if not all(isinstance(t, np.dtype) and t.kind in REAL_KINDS for t in dtypes):
                return []
            # Copying a small frame costs less than fetching its columns, if nothing is rounded.
            if len(frame) * len(dtypes) <= _SMALL_CELLS and all(t.itemsize <= 8 for t in dtypes):
                matrix = frame.to_numpy(np.float64)
                if not (np.abs(matrix) >= EXACT_INTEGERS).any():
                    return [c.astype(t, copy=False) for c, t in zip(matrix.T, dtypes, strict=True)]
            return [series.to_numpy() for _, series in frame.items()]
        case "polars", "DataFrame":
            columns = frame.get_columns()
            numeric = all(type(column.dtype).__name__ in _POLARS_NUMBERS for column in columns)
            plain = numeric and not any(column.null_count() for column in columns)
        case "pyarrow", "Table":
            from pyarrow.types import is_floating, is_integer

            columns = frame.columns
            numeric = all(is_floating(t) or is_integer(t) for t in frame.schema.types)
            plain = numeric and not any(c.null_count for c in columns) and not _arrow_index(frame)
        case _:
            return []
    return [column.to_numpy() for column in columns] if plain else []


def stored_index(metadata: str | bytes | None) -> frozenset[str]:
    """The columns in which pandas saved its index, which it puts last in Arrow and Parquet."""
    try:
        columns = json.loads(metadata or "")["index_columns"]
        return frozenset(column for column in columns if isinstance(column, str))
    except (ValueError, KeyError, TypeError):
        return frozenset()


def _arrow_index(data: Any) -> frozenset[str]:
    if not type(data).__module__.startswith("pyarrow") or not hasattr(data, "schema"):
        return frozenset()
    return stored_index((data.schema.metadata or {}).get(b"pandas"))
