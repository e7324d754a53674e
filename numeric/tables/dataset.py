"""From the user's arguments to rows that a solver can walk."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gradproof.derive.errors import InputError
from gradproof.derive.model import Model
from gradproof.numeric.problem import INTERCEPT
from gradproof.numeric.rows import Chunk, InMemory
from gradproof.numeric.tables.arrays import as_matrix, as_vector, is_plain
from gradproof.numeric.tables.assembly import (
    TARGET,
    WEIGHT,
    Assembly,
    no_rows,
    require_length,
    weighty_rows,
)
from gradproof.numeric.tables.choice import Request, are_values, choose
from gradproof.numeric.tables.encoding import Encoding
from gradproof.numeric.tables.levels import with_levels
from gradproof.numeric.tables.lookup import Lookup
from gradproof.numeric.tables.names import numbered
from gradproof.numeric.tables.options import DEFAULTS, FileOptions
from gradproof.numeric.tables.passes import LocalWalk, Streamed, Walk, rows_of
from gradproof.numeric.tables.reader import plan_for
from gradproof.numeric.tables.sources import is_dask, open_table
from gradproof.numeric.tables.survey import survey, with_date_order
from gradproof.numeric.tables.table import Column, Kind, Table
from gradproof.numeric.tables.tally import MISSING, Sample, Tally

_NOTHING = Tally()


@dataclass(slots=True)
class Dataset:
    """For streamed rows, `notes`, `rows_skipped` and `sample` are complete after a pass."""

    rows: InMemory | Streamed
    inputs: tuple[str, ...]
    target: str
    encoding: Encoding
    weighted: bool
    model: Model | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    path: Path | None = None
    _notes: tuple[str, ...] = ()
    _tally: Tally = field(default_factory=lambda: _NOTHING)

    @property
    def notes(self) -> tuple[str, ...]:
        return self._notes + self._counted().notes()

    @property
    def rows_skipped(self) -> int:
        return self._counted().counts.get(MISSING, 0)

    @property
    def sample(self) -> Chunk:
        """A copy of evenly spaced rows."""
        rows = self.rows
        if isinstance(rows, Streamed) and rows.sample is not None:
            return rows.sample.chunk()
        return rows.reduce(Sample.of, Sample.__add__).chunk()

    def _counted(self) -> Tally:
        return self.rows.tally if isinstance(self.rows, Streamed) else self._tally


def load(
    data: Any,
    target: Any = None,
    *,
    features: str | Iterable[Any] | None = None,
    model: Any = None,
    sample_weight: Any = None,
    intercept: bool = True,
    exact: bool = False,
    options: FileOptions | None = None,
) -> Dataset:
    """The rows of a fit. `target` and `sample_weight` are values, or the names of columns."""
    if features is None and model is None and not exact:
        dataset = _from_plain_arrays(data, target, sample_weight)
        if dataset is not None:
            return dataset
    if features is not None and model is not None:
        raise InputError("Give features or a model, not both: a model names its own columns.")
    if features is not None and not isinstance(features, str):
        features = list(features) if isinstance(features, Iterable) else [features]
    options = options or DEFAULTS
    request = Request(target, features, model, sample_weight)
    table = open_table(data, options, request.expected_names())
    if table.preview().last and not len(table.preview()):
        raise no_rows(_NOTHING, weighted=False)
    columns = survey(table, options)
    choice = choose(Lookup(table, columns), request)
    chosen = (*choice.inputs, choice.target, choice.weight)
    used = [with_date_order(table, column, options) for column in chosen if column is not None]
    assembly = Assembly(
        replace(plan_for(table, columns, used, options), exact=exact), len(choice.inputs)
    )
    walk = _walk(data, table, target, sample_weight, exact)
    assembly = with_levels(assembly, walk, intercept)
    encoding = Encoding(assembly.plan.used[: assembly.inputs], len(columns), table.named)
    inputs = encoding.inputs
    _require_distinct(inputs, intercept and model is None)
    weighted = sample_weight is not None
    rows, tally = rows_of(walk, assembly, weighted)
    notes = (
        *table.notes,
        *choice.notes,
        *_index_note(data, target),
        *filter(None, map(_note, assembly.plan.used)),
    )
    return Dataset(
        rows,
        inputs,
        choice.target_name,
        encoding,
        weighted,
        choice.model,
        choice.left_out,
        table.path,
        notes,
        tally,
    )


def _from_plain_arrays(data: Any, target: Any, weight: Any) -> Dataset | None:
    """The commonest call needs no survey, and keeps its matrix whole."""
    if not (isinstance(data, np.ndarray | list | tuple) and are_values(target)):
        return None
    if weight is not None and not are_values(weight):
        return None
    matrix, target = as_matrix(data), as_vector(target, "The target")
    weight = None if weight is None else as_vector(weight, "The sample_weight")
    if not (matrix.size and is_plain(matrix) and is_plain(target)):
        return None
    require_length(TARGET, len(target), len(matrix))
    chunk = Chunk(matrix, target, weight)
    if weight is not None:
        if not is_plain(weight):
            return None
        require_length(WEIGHT, len(weight), len(matrix))
        chunk = weighty_rows(chunk, "index {}".format)
        if not len(chunk):
            raise no_rows(_NOTHING, weighted=True)
    inputs, encoding = _numbered_inputs(matrix.shape[1])
    return Dataset(InMemory(chunk), inputs, "y", encoding, weight is not None)


@lru_cache(maxsize=16)
def _numbered_inputs(width: int) -> tuple[tuple[str, ...], Encoding]:
    names = numbered(width)
    columns = tuple(Column(name, position, Kind.NUMBER) for position, name in enumerate(names))
    return names, Encoding(columns, width, named=False)


def _walk(data: Any, table: Table, target: Any, weight: Any, exact: bool) -> Walk:
    target, weight = (values if are_values(values) else None for values in (target, weight))
    if not is_dask(data):
        return LocalWalk(table, target, weight)
    if exact:
        raise InputError("An exact fit needs all its rows in memory. Call .compute() on the data.")
    from gradproof.numeric.tables.cluster import ClusterWalk, DaskTable

    assert isinstance(table, DaskTable)
    return ClusterWalk(table, target, weight)


def _require_distinct(inputs: tuple[str, ...], intercept: bool) -> None:
    if intercept and INTERCEPT in inputs:
        raise InputError(
            f"A feature is named {INTERCEPT!r}, like the constant term. Leave it out or rename it, "
            "or if it is a column of ones, fit with --no-intercept (intercept=False in Python)."
        )
    if len(set(inputs)) < len(inputs):
        name = Counter(inputs).most_common(1)[0][0]
        raise InputError(f"An indicator and a column are both named {name!r}. Rename the column.")


def _note(column: Column) -> str:
    if column.kind is Kind.DATE:
        return f"Read column {column.name!r} as days, with dates counted from 1970-01-01."
    return column.note


def _index_note(data: Any, target: Any) -> tuple[str, ...]:
    """pandas users expect rows to line up by their index."""
    indexes = [getattr(values, "index", None) for values in (data, target)]
    first, second = (index if hasattr(type(index), "equals") else None for index in indexes)
    if first is None or second is None or is_dask(data) or first.equals(second):
        return ()
    return ("The data and the target have different indexes. Their rows were paired by position.",)
