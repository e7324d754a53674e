"""Put a batch's columns together with any given apart from the table, as a solver's chunk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradproof.errors import InputError
from gradproof.tables.arrays import ArrayBlock, as_vector
from gradproof.tables.names import counted, locate
from gradproof.tables.reader import Batch, Plan, Reader
from gradproof.tables.rows import Chunk
from gradproof.tables.table import Column, Kind
from gradproof.tables.tally import MISSING, Tally
from gradproof.tables.values import either, mapped

TARGET, WEIGHT, SIGMA, CLUSTER = "target", "sample_weight", "sigma", "cluster"
# The square of an error bar, and its reciprocal, must stay within float64.
_LARGEST_SIGMA = 1e150


@dataclass(frozen=True)
class Assembly:
    """The plan reads the inputs, then those of `roles` that the table holds."""

    plan: Plan
    inputs: int
    roles: tuple[str, ...] = (TARGET,)
    """The target, then any weights or error bars, then any clusters."""
    labelled: tuple[str, ...] = ()
    """The roles whose values may be text."""
    sigma: float | None = None
    """An error bar that every row shares."""

    def given(self, values: object, name: str) -> Batch:
        """Read the values of a role that were given apart from the table, by the table's rules."""
        block = ArrayBlock([as_vector(values, f"The {name}")])
        na = self.plan.used[0].na if self.plan.used else ()
        kind = (block.kind(0) or Kind.TEXT) if name in self.labelled else Kind.NUMBER
        plan = replace(self.plan, used=(Column(name, 0, kind, na=na),), headings=(), labels=())
        return Reader(plan).read(block)

    def select(
        self, batch: Batch, apart: Mapping[str, Batch], start: int = 0
    ) -> tuple[Chunk, Tally]:
        """The rows to fit, with text still as text. Those given `apart` are used from `start`."""
        rows, own = slice(start, start + batch.rows), iter(batch.arrays[self.inputs :])
        arrays = {r: apart[r].arrays[0][rows] if r in apart else next(own) for r in self.roles}
        if self.sigma is not None:
            shared = Fraction(repr(self.sigma)) if self.plan.exact else self.sigma
            arrays[SIGMA] = np.full(batch.rows, shared)
        gaps = (given.missing[rows] for given in apart.values() if given.missing is not None)
        missing = either([batch.missing, *gaps])
        tally = sum((given.tally for given in apart.values() if not start), batch.tally)
        if missing is not None and missing.any():
            tally += Tally.of(MISSING, np.flatnonzero(missing), batch.place)
        else:
            missing = None
        if SIGMA in arrays:
            arrays[WEIGHT] = _weights_of(arrays[SIGMA], batch.place, missing)
        inputs = batch.arrays[: self.inputs]
        chunk = Chunk(inputs, arrays[TARGET], arrays.get(WEIGHT), arrays.get(CLUSTER))
        return weighty_rows(chunk, batch.place, missing), tally

    def encode(self, chunk: Chunk) -> Chunk:
        columns = self.plan.used[: self.inputs]
        if all(column.kind is not Kind.TEXT for column in columns):
            return chunk
        inputs = encoded(columns, chunk.columns)
        if self.plan.exact:
            bits = np.array([Fraction(0), Fraction(1)], dtype=object)
            inputs = tuple(bits[array] if array.dtype == np.uint8 else array for array in inputs)
        return replace(chunk, inputs=inputs)


def encoded(columns: Sequence[Column], arrays: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], ...]:
    """Replace each text column by its indicators, or by its codes."""
    inputs: list[NDArray[Any]] = []
    for column, array in zip(columns, arrays, strict=True):
        if column.kind is not Kind.TEXT:
            inputs.append(array)
            continue
        codes = mapped(array.tolist(), partial(level_of, column), np.int32)
        numbers = map(column.levels.index, column.indicated)
        inputs += [codes] if column.coded else [(codes == k).view(np.uint8) for k in numbers]
    return tuple(inputs)


def level_of(column: Column, cell: str) -> int:
    """The place of the level that a cell names, whatever its case, or -1 for none."""
    position = locate(cell, column.levels) if cell else None
    return -1 if position is None else position


def _weights_of(
    sigma: NDArray[Any], place: Callable[[int], str], missing: NDArray[np.bool_] | None
) -> NDArray[Any]:
    """1/σ² for each error bar σ."""
    sigma = sigma if sigma.dtype.kind == "O" else sigma.astype(np.float64, copy=False)
    sigma = sigma if missing is None else np.where(missing, 1, sigma)
    if (invalid := ~((sigma > 1 / _LARGEST_SIGMA) & (sigma < _LARGEST_SIGMA))).any():
        row = int(invalid.argmax())
        raise InputError(
            f"The sigma at {place(row)} is {float(sigma[row]):g}. A row's weight is 1/sigma², so "
            f"an error bar must be above zero, from {1 / _LARGEST_SIGMA:g} to {_LARGEST_SIGMA:g}. "
            "Give that row its real uncertainty, or remove it."
        )
    weights: NDArray[Any] = 1 / (sigma * sigma)
    return weights


def weighty_rows(
    chunk: Chunk, place: Callable[[int], str], missing: NDArray[np.bool_] | None = None
) -> Chunk:
    """Check the weights, and drop the rows that have none or that are missing a value."""
    weight = chunk.weight
    if weight is not None and len(weight) and not 0 < weight.min() <= weight.max() < np.inf:
        invalid = ~((weight >= 0) & (weight < np.inf))
        if missing is not None:
            invalid &= ~missing
        if invalid.any():
            row = int(invalid.argmax())
            value = float(weight[row])
            fault = f"negative ({value:g})" if value < 0 else "infinity" if value > 0 else "NaN"
            raise InputError(
                f"The sample weight at {place(row)} is {fault}. "
                "Each weight must be a finite number, zero or more."
            )
        missing = either([missing, weight == 0])
    return chunk if missing is None else chunk[~missing]


def require_length(name: str, values: int, rows: int, notes: Sequence[str] = ()) -> None:
    if values != rows:
        raise InputError(
            f"The data has {counted(rows, 'row')}, but the {name} has {counted(values, 'value')}. "
            + " ".join(["Their lengths must be the same.", *notes])
        )


def no_rows(tally: Tally, weighted: bool) -> InputError:
    causes = list(tally.notes())
    if weighted:
        causes.append("A row whose sample weight is zero is not used: some must be non-zero.")
    return InputError(" ".join(["There are no rows to fit.", *causes]))
