"""Plain numbers in memory need no survey and no reading, which tells in a loop of small fits.

Each function gives None for whatever needs more care. The general route then gives the same
answer, or the error.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from gradproof.tables.arrays import ArrayTable, as_matrix, as_vector, is_plain
from gradproof.tables.assembly import TARGET, WEIGHT, weighty_rows
from gradproof.tables.choice import Request, are_values, choose
from gradproof.tables.column_types import may_number_rows, survey
from gradproof.tables.encoding import Encoding
from gradproof.tables.lookup import Choice, Lookup
from gradproof.tables.missing_codes import extremes_of, refuse_codes, suspects
from gradproof.tables.names import numbered
from gradproof.tables.options import DEFAULTS
from gradproof.tables.passes import TableRows
from gradproof.tables.rounding import is_stored_exactly
from gradproof.tables.rows import Chunk
from gradproof.tables.values import ends_of

_FEW_ROWS = 2000
_FEW_VALUES = 16
Taken = tuple[TableRows, Choice, Encoding]


@dataclass(frozen=True)
class _Apart:
    """Stands for values given apart from the table, of which the choice sees only the name."""

    name: str | None


def take_matrix(data: Any, request: Request) -> Taken | None:
    """Every column of a matrix as a feature, with the target and any weights as values."""
    target, weight = request.target, request.weight
    if not (
        isinstance(data, np.ndarray | list | tuple) and request.features is request.model is None
    ):
        return None
    if not are_values(target) or not (weight is None or are_values(weight)):
        return None
    matrix = as_matrix(data)
    if not (matrix.size and is_plain(matrix)):
        return None
    chunk = _chunk(matrix, len(matrix), target, weight)
    if chunk is None or may_be_column_of(np.asarray(chunk.inputs), chunk.target):
        return None
    return TableRows(chunk, weighted=weight is not None), *matrix_choice(matrix.shape[1])


def may_be_column_of(matrix: NDArray[Any], values: NDArray[Any]) -> bool:
    """Whether the values equal one of several columns, in a sample of the rows."""
    if matrix.shape[1] < 2 or values.item(0) not in matrix[0].tolist():
        return False
    some = slice(None, None, 1 + len(values) // _FEW_ROWS)
    return bool((matrix[some] == values[some, None]).all(axis=0).any())


def take_columns(table: ArrayTable, request: Request) -> Taken | None:
    columns = table.columns
    if not (len(columns[0]) and all(map(is_plain, columns))):
        return None
    if not isinstance(request.model, str | None):
        return None
    target, weight = request.target, request.weight
    stand_ins = Request(_stand_in(target), request.features, request.model, _stand_in(weight))
    if (chosen := _choice(table.headings, table.named, stand_ins)) is None:
        return None
    choice, encoding = chosen
    inputs = tuple([columns[column.position] for column in choice.inputs])
    chunk = _chunk(
        _as_one_matrix(inputs),
        len(columns[0]),
        target if choice.target is None else columns[choice.target.position],
        weight if choice.weight is None else columns[choice.weight.position],
    )
    if chunk is None:
        return None
    roles = (choice.target, TARGET), (choice.weight, WEIGHT)
    names = (*encoding.inputs, *(column.name if column else role for column, role in roles))
    if table.named and not _is_complete(chunk, names):
        return None
    if request.features is None and request.model is None:
        # Values that are also a column are no feature, which the general route sees to.
        for values, column in ((chunk.target, choice.target), (chunk.weight, choice.weight)):
            if values is not None and column is None and _starts_like_any(values, chunk.columns):
                return None
    return TableRows(chunk, weighted=weight is not None), choice, encoding


def _is_complete(chunk: Chunk, names: tuple[str, ...]) -> bool:
    """Whether a frame's rows have no gaps. A code for one, such as -999, is refused."""
    columns = [*chunk.columns, chunk.target, *([] if chunk.weight is None else [chunk.weight])]
    if len(chunk) <= _FEW_ROWS:
        cells = np.array(columns, float)
        ends = list(zip(cells.min(1).tolist(), cells.max(1).tolist(), strict=True))
    else:
        ends = _matrix_ends(chunk.inputs) if isinstance(chunk.inputs, np.ndarray) else []
        ends += [ends_of(column) for column in columns[len(ends) :]]
    if not math.isfinite(sum(map(sum, ends))):
        return False
    for name, column, pair in zip(names, columns, ends, strict=False):
        if suspects(column, *pair):
            refuse_codes({name: extremes_of(column, pair)})
    return True


def _matrix_ends(matrix: NDArray[Any]) -> list[tuple[float, float]]:
    """NumPy is slow across short rows, so a few of them at a time are laid end to end."""
    low, high = np.tile(matrix[:1], (2, _FEW_ROWS, 1))
    for start in range(0, len(matrix), _FEW_ROWS):
        rows = np.ascontiguousarray(matrix[start : start + _FEW_ROWS])
        np.minimum(low[: len(rows)], rows, out=low[: len(rows)])
        np.maximum(high[: len(rows)], rows, out=high[: len(rows)])
    return list(zip(low.min(0).tolist(), high.max(0).tolist(), strict=True))


def _starts_like_any(values: NDArray[Any], columns: tuple[NDArray[Any], ...]) -> bool:
    head = values[:_FEW_VALUES].tolist()
    return any(c.item(0) == head[0] and c[: len(head)].tolist() == head for c in columns)


def _stand_in(argument: Any) -> Any:
    if not are_values(argument):
        return argument
    name = getattr(argument, "name", None)
    return _Apart(name if isinstance(name, str) else None)


@lru_cache(maxsize=64, typed=True)
def _choice(
    headings: tuple[str, ...], named: bool, request: Request
) -> tuple[Choice, Encoding] | None:
    """The choice among numeric columns goes by their names, so one made-up row will do.

    Only values can tell row numbers, or a column that was also given as the target or weights.
    """
    apart = [given.name for given in (request.target, request.weight) if isinstance(given, _Apart)]
    if any(may_number_rows(headings, k) or name in apart for k, name in enumerate(headings)):
        return None
    table = ArrayTable([np.zeros(1)] * len(headings), headings if named else None)
    choice = choose(Lookup(table, survey(table, DEFAULTS)), request)
    return None if choice.terms else (choice, Encoding(choice.inputs, len(headings), named))


@lru_cache(maxsize=16)
def matrix_choice(width: int) -> tuple[Choice, Encoding]:
    chosen = _choice(numbered(width), False, Request(_Apart(None), None, None, None))
    assert chosen is not None
    return chosen


def _chunk(
    inputs: NDArray[Any] | tuple[NDArray[Any], ...],
    rows: int,
    target: Any,
    weight: Any,
) -> Chunk | None:
    vectors = [as_vector(target, f"The {TARGET}")]
    if weight is not None:
        vectors.append(as_vector(weight, f"The {WEIGHT}"))
    if not all(is_plain(vector) and len(vector) == rows for vector in vectors):
        return None
    arrays = [*inputs, *vectors] if isinstance(inputs, tuple) else [inputs, *vectors]
    if not all(map(is_stored_exactly, arrays)):
        return None
    chunk = weighty_rows(Chunk(inputs, *vectors), "index {}".format)
    return chunk if len(chunk) else None


def _as_one_matrix(columns: tuple[NDArray[Any], ...]) -> NDArray[Any] | tuple[NDArray[Any], ...]:
    """Columns that interleave in memory, as the matrix they lie in: it is read twice as fast."""
    if len(columns) < 2 or len(columns[0]) <= _FEW_ROWS:
        return columns
    first = columns[0]
    are_side_by_side = first.base is not None and all(
        column.base is first.base
        and (column.dtype, column.strides) == (first.dtype, first.strides)
        and column.ctypes.data == first.ctypes.data + place * first.itemsize
        for place, column in enumerate(columns)
    )
    if not are_side_by_side:
        return columns
    shape, strides = (len(first), len(columns)), (first.strides[0], first.itemsize)
    return as_strided(first, shape, strides, writeable=False)
