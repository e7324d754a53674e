"""From the user's arguments to rows that a solver can walk."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from gradproof.errors import InputError
from gradproof.formulas.cost import Cost, CostRequest
from gradproof.formulas.model import INTERCEPT, Model
from gradproof.tables.arrays import ArrayTable, is_dask
from gradproof.tables.assembly import CLUSTER, SIGMA, TARGET, WEIGHT, Assembly, no_rows
from gradproof.tables.choice import Request, are_values, choose, is_name
from gradproof.tables.classes import refuse_fractions, with_classes
from gradproof.tables.column_types import survey
from gradproof.tables.date_order import with_date_order
from gradproof.tables.encoding import Encoding
from gradproof.tables.levels import with_levels
from gradproof.tables.lookup import Choice, Lookup
from gradproof.tables.names import fold
from gradproof.tables.options import DEFAULTS, FileOptions
from gradproof.tables.passes import LocalWalk, TableRows, Walk, rows_of
from gradproof.tables.reader import Plan, plan_for
from gradproof.tables.rounding import LargeIntegerError, is_narrow, varies
from gradproof.tables.rows import Chunk, SparseInputs
from gradproof.tables.shortcut import matrix_choice, take_columns, take_matrix
from gradproof.tables.sources import open_table
from gradproof.tables.sparse import SparseMatrix, is_sparse
from gradproof.tables.table import Column, Kind, Table
from gradproof.tables.tally import MISSING, Sample, Tally, log_weights

if TYPE_CHECKING:
    from gradproof.formulas.reading.r_terms import TermList

# Fractions take about 100 bytes each, so more than this are made only on request.
_MOST_FRACTIONS = 5_000_000


@dataclass(slots=True)
class Dataset:
    """For streamed rows, `notes`, `rows_skipped` and `sample` are complete after a pass."""

    rows: TableRows
    target: str
    encoding: Encoding
    model: Model | None
    terms: "TermList | None"
    """An R formula. The rows then hold its raw columns."""
    cost: Cost | None
    left_out: dict[str, str]
    _notes: tuple[str, ...]
    path: Path | None = None
    exact: bool = False
    """Whether the rows are fractions: on request, or because float64 would spoil them."""
    classes: tuple[str, ...] = ()
    """What the target's values 0, 1, … stand for, if it holds classes."""
    error_bars: bool = False
    """Whether the weights were made from error bars."""
    categories: Sequence[str] = ()
    """The levels that the type of the target's column lists."""
    with_terms: Callable[[Chunk], Chunk] | None = None
    """What turns the raw columns of an R formula into its terms, once its levels are known."""
    computed: tuple[str, ...] = ()
    """A left side such as dead/n, if it is taken as rounded to float64."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.encoding.inputs

    @property
    def weighted(self) -> bool:
        return self.rows.weighted or self.error_bars

    @property
    def notes(self) -> tuple[str, ...]:
        return self._notes + self.rows.tally.notes()

    @property
    def rows_skipped(self) -> int:
        return self.rows.tally.counts.get(MISSING, 0)

    @property
    def rounded(self) -> tuple[str, ...]:
        """The columns whose decimals or times were rounded to float64."""
        return self.rows.tally.rounded + self.computed

    @property
    def log_weights(self) -> float:
        whole = self.rows.whole
        return self.rows.tally.log_weights if whole is None else log_weights(whole)

    @property
    def sample(self) -> Chunk:
        """A copy of evenly spaced rows."""
        rows = self.rows
        if rows.whole is not None and isinstance(rows.whole.inputs, SparseInputs):
            return rows.whole[np.arange(0, len(rows.whole), Sample.stride_for(len(rows.whole)))]
        sample = (rows.tally.sample or rows.reduce(Sample.of, Sample.__add__)).chunk()
        if self.with_terms is None:
            return sample
        sample = self.with_terms(sample)
        return replace(sample, inputs=np.asarray(sample.inputs))


def load(
    data: Any,
    target: Any = None,
    *,
    features: str | Iterable[Any] | None = None,
    model: Any = None,
    sample_weight: Any = None,
    sigma: Any = None,
    cluster: Any = None,
    classes: Literal["two", "any"] | None = None,
    intercept: bool = True,
    exact: bool = False,
    rational: bool = True,
    options: FileOptions | None = None,
) -> Dataset:
    """The rows of a fit. The target, weights, `sigma` and `cluster` are values or column names.

    Error bars become weights of 1/sigma², and one float stands for every row's. With `classes`,
    the target may be text, and is numbered from 0. `rational` says whether the solver can work
    in fractions, for numbers that float64 would spoil.
    """
    given = {WEIGHT: sample_weight, SIGMA: sigma, CLUSTER: cluster}
    roles = {TARGET: target} | {role: value for role, value in given.items() if value is not None}
    options = options or DEFAULTS
    if sparse := is_sparse(data):
        if exact or features is not None or model is not None or not are_values(target):
            raise InputError(
                "A sparse matrix is fitted whole, to a target given as values. For features, a "
                "model, exact or a target among its columns, pass its .toarray()."
            )
        matrix, rational = SparseMatrix.of(data), False
        if not matrix.shape[1] or any(map(is_name, roles.values())):
            raise InputError(
                "A sparse matrix needs columns, and the weights and clusters as values."
            )
        matrix.require_floats()
        # Row numbers stand in for the matrix, and show which rows the weights and gaps leave.
        # The half keeps them from matching any code for a gap.
        data = np.arange(0.5, len(matrix))[:, None]
    if features is not None and model is not None:
        raise InputError("Give features or a model, not both: a model names its own columns.")
    if features is not None and not isinstance(features, str):
        features = tuple(map(str, features)) if isinstance(features, Iterable) else (str(features),)
    request = Request(target, features, model, roles.get(WEIGHT, sigma), cluster)
    takes_text = bool(classes) or isinstance(model, CostRequest)
    dataset = _load(data, request, roles, options, takes_text, intercept, exact, rational)
    if sparse and (chunk := dataset.rows.whole) is not None:
        kept = matrix if len(chunk) == len(matrix) else matrix[chunk.columns[0].astype(np.intp)]
        dataset.rows.whole = replace(chunk, inputs=kept)
        dataset.encoding = matrix_choice(matrix.shape[1])[1]
    left = dataset.terms and dataset.terms.left
    is_transformed = dataset.model is not None and not dataset.model.target.is_Symbol
    if left and left.expression != f"`{dataset.target}`":
        # In I(g == "a") the text needs codes, whatever the loss.
        is_transformed, classes = True, "any" if left.compares_text(dataset.target) else None
    if sigma is not None and is_transformed:
        note = f"Took sigma as the error bars of the model's left side, not of {dataset.target!r}."
        dataset._notes += (note,)
    if classes is None or (dataset.model and is_transformed):
        return dataset
    # A pandas Categorical that is given apart lists its levels itself.
    listed = getattr(getattr(target, "cat", target), "categories", dataset.categories)
    order = list(map(str, listed))
    if classes == "two" and target is None and model is None:
        refuse_fractions(dataset.rows, dataset.target)
    rows, labels, note = with_classes(dataset.rows, dataset.target, classes == "two", order)
    return replace(dataset, rows=rows, classes=labels, _notes=dataset._notes + (note,) * bool(note))


def _load(
    data: Any,
    request: Request,
    roles: dict[str, Any],
    options: FileOptions,
    classes: bool,
    intercept: bool,
    exact: bool,
    rational: bool,
) -> Dataset:
    as_given = not exact and options.na is None and roles.keys() <= {TARGET, WEIGHT}
    if as_given and (taken := take_matrix(data, request)):
        return _dataset(*taken)
    error_bars = SIGMA in roles
    shared = roles.pop(SIGMA) if isinstance(roles.get(SIGMA), float) else None
    request = request if shared is None else replace(request, weight=None)
    apart = {role: values for role, values in roles.items() if are_values(values)}
    table = open_table(data, options, request.expected_names)
    index_notes, has_intercept = _index_notes(data, apart), intercept and request.model is None
    if isinstance(table, ArrayTable) and as_given and (taken := take_columns(table, request)):
        _require_distinct(taken[2].inputs, has_intercept)
        return _dataset(*taken, index_notes)
    preview = table.preview
    if preview.last and not len(preview):
        raise no_rows(Tally(), weighted=False)
    columns = _with_digits_as_text(table, survey(table, options), request)
    choice = choose(Lookup(table, columns, classes), request)
    chosen = (*choice.inputs, choice.target, choice.weight, _as_labels(table, choice))
    used = [with_date_order(table, column, options) for column in chosen if column is not None]
    skips = table.skips_missing or bool(options.missing)
    plan = plan_for(table, columns, used, options.keep_totals, skips_missing=skips)
    labelled = (TARGET, CLUSTER) if classes else (CLUSTER,)

    def read(exact: bool) -> tuple[Assembly, TableRows]:
        first = Assembly(
            replace(plan, exact=exact), len(choice.inputs), (*roles,), labelled, shared
        )
        walk = _walk(data, table, apart, first.plan)
        assembly = with_levels(first, walk, preview, intercept)
        return assembly, rows_of(walk, assembly, WEIGHT in roles)

    # A weighted sum of columns can always be fitted in fractions, if float64 would spoil them.
    cells = len(preview) * len(used) + (table.path.stat().st_size / 8 if table.path else 0)
    can_be_exact = (
        rational and request.model is None and not is_dask(data) and cells <= _MOST_FRACTIONS
    )
    try:
        assembly, rows = read(exact)
        spoilt = can_be_exact and _is_blurred(table, assembly, rows)
    except LargeIntegerError:
        if not (spoilt := can_be_exact):
            raise
    if spoilt:
        assembly, rows = read(exact=True)
    encoding = Encoding(assembly.plan.used[: assembly.inputs], len(columns), table.named)
    _require_distinct(encoding.inputs, has_intercept)
    notes = (*index_notes, *filter(None, map(_note, assembly.plan.used)))
    dataset = _dataset(rows, replace(choice, notes=table.notes + choice.notes), encoding, notes)
    dataset.path, dataset.exact, dataset.error_bars = table.path, assembly.plan.exact, error_bars
    dataset.categories = (
        preview.categories(choice.target.position) if classes and choice.target else ()
    )
    if choice.cost is not None:
        from gradproof.tables.cost_binding import with_its_classes

        dataset.cost, dataset.rows, merged = with_its_classes(choice, rows, dataset.categories)
        dataset._notes += merged
    return dataset


def _dataset(
    rows: TableRows, choice: Choice, encoding: Encoding, notes: tuple[str, ...] = ()
) -> Dataset:
    formula = choice.model, choice.terms, None
    return Dataset(
        rows, choice.target_name, encoding, *formula, choice.left_out, choice.notes + notes
    )


def _as_labels(table: Table, choice: Choice) -> Column | None:
    """A file's clusters are told apart as they are written: 1.1 is not 1.10, and 7a is no fault."""
    cluster = choice.cluster
    if cluster is None or table.preview.kind(cluster.position) is not None:
        return cluster
    others = (*choice.inputs, choice.target, choice.weight)
    if any(column and column.position == cluster.position for column in others):
        return cluster
    return Column(cluster.name, cluster.position, Kind.TEXT, na=cluster.na)


def _is_blurred(table: Table, assembly: Assembly, rows: TableRows) -> bool:
    """Whether rounding took most of the differences within a column."""
    chunk, rounded = rows.whole, set(rows.tally.rounded)
    if chunk is None or not rounded:
        return False
    used, count = assembly.plan.used, assembly.inputs
    inputs = [column for column in used[:count] for _ in column.inputs]
    target = None if TARGET in rounded else next(iter(used[count:]), None)
    for column, array in zip((*inputs, target), (*chunk.columns, chunk.target), strict=True):
        if (column.name if column else TARGET) not in rounded:
            continue
        low, high = float(array.min()), float(array.max())
        if is_narrow(low, high) and (low < high or (column and varies(table.preview, column))):
            return True
    return False


def _with_digits_as_text(
    table: Table, columns: tuple[Column, ...], request: Request
) -> tuple[Column, ...]:
    """Beside numbers, a frame's text of digits is a code, unless a target or a model needs it."""
    lookup = Lookup(table, columns)
    numeric, codes = lookup.others([]), lookup.digit_texts() if request.model is None else []
    if not codes or not (are_values(request.target) or lookup.stores_numbers()):
        return columns
    roles = [lookup.find(name) for name in (request.target, request.weight) if is_name(name)]
    if request.target is None and fold(numeric[-1].name) not in request.expected_names():
        roles.append(numeric[-1])
    return tuple(
        Column(c.name, c.position, Kind.TEXT) if c in codes and c not in roles else c
        for c in columns
    )


def _walk(data: Any, table: Table, apart: dict[str, Any], plan: Plan) -> Walk:
    if not is_dask(data):
        return LocalWalk(table, apart)
    if plan.exact:
        raise InputError("An exact fit needs all its rows in memory. Call .compute() on the data.")
    from gradproof.tables.dask_collections import ClusterWalk, DaskTable

    assert isinstance(table, DaskTable)
    return ClusterWalk(table, apart)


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
        days = f"Read column {column.name!r} as days, with dates counted from 1970-01-01."
        return f"{days} {column.note}".strip()
    return column.note


def _index_notes(data: Any, apart: dict[str, Any]) -> tuple[str, ...]:
    """pandas users expect rows to line up by their index."""
    if not hasattr(type(data), "iloc") or is_dask(data):
        return ()
    return tuple(
        f"The data and the {name} have different indexes. Their rows were paired by position."
        for name, values in apart.items()
        if hasattr(type(values), "iloc") and not data.index.equals(values.index)
    )
