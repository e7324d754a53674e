"""A cost of the user's own, as a formula in sums over the rows of a table."""

from dataclasses import dataclass
from functools import cached_property

import sympy

from gradproof.formulas.symbols import count, scalar

CUSTOM = "custom"
"""What a fit of such a cost gives as its `loss`."""
ROWS = count("\0rows")


def total(number: int) -> sympy.Symbol:
    """Stands for a sum over the rows. No formula can spell its name."""
    return scalar(f"\0total{number}")


def of_outer_row(column: str) -> sympy.Symbol:
    """In a sum inside another, a column's value on the row that the outer sum has reached."""
    return scalar(f"\0outer {column}")


@dataclass(frozen=True)
class CostRequest:
    """A cost as it was typed, before it meets a table."""

    text: str
    where: tuple[str, ...]
    features: str | tuple[str, ...] | None
    """The columns of its matrix X, if it has one."""

    def __str__(self) -> str:
        return "\n".join((self.text, *self.where))


@dataclass(frozen=True)
class CostReading:
    """How a cost was understood, in words that a saved fit keeps."""

    text: str
    where: tuple[str, ...]
    formula: str
    """With its definitions substituted and its indices written out."""
    columns: tuple[str, ...]
    """Each column that it uses, or what stands for some: "X = (age, dose)"."""


@dataclass(frozen=True)
class Cost:
    """`outer(parameters, totals, ROWS)`, where each total adds one of `summands` over the rows.

    Both are as written, with nothing cancelled. Parameters and columns are `symbols.scalar`s. A
    summand may hold the totals of those before it.
    """

    reading: CostReading
    outer: sympy.Expr
    summands: tuple[sympy.Expr, ...]
    params: tuple[str, ...]
    inputs: tuple[str, ...]
    target_column: str
    """One of its columns, which travels as the rows' target. The others are `inputs`."""
    stated: tuple[tuple[str, str, float], ...] = ()
    """What `where` says of a parameter, such as ("sigma", ">", 0)."""
    labels: tuple[tuple[str, tuple[float, ...]], ...] = ()
    """The only values that it allows a column, such as ("y", (-1, 1))."""
    rows: int | None = None
    """How many rows its sums run over, if it gives that as a number."""
    classes: tuple[tuple[str, tuple[float, ...]], ...] = ()
    """The numbers that a sum over classes compares a column with, as in 1{y = k}."""
    definite: tuple[tuple[tuple[str, ...], ...], ...] = ()
    """The matrices of parameters that are stated to be positive definite."""

    @property
    def totals(self) -> list[sympy.Symbol]:
        return [total(number) for number in range(len(self.summands))]

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.inputs, self.target_column)

    @cached_property
    def inner(self) -> tuple[tuple[int, ...], ...]:
        """For each summand, the numbers of the totals in it."""
        return tuple(
            tuple(k for k, total in enumerate(self.totals) if total in symbols)
            for symbols in (each.free_symbols for each in self.summands)
        )

    @cached_property
    def paired(self) -> frozenset[int]:
        """The totals that differ from one row of an outer sum to the next, as a risk set's does."""
        outer = set(map(of_outer_row, self.columns))
        return frozenset(k for k, each in enumerate(self.summands) if outer & each.free_symbols)

    @cached_property
    def passes(self) -> tuple[tuple[int, ...], ...]:
        """The other totals, in groups that each need only those before."""
        depths: list[int] = []
        for inner in self.inner:
            depths.append(max((depths[k] + (k not in self.paired) for k in inner), default=0))
        whole = [k for k in range(len(depths)) if k not in self.paired]
        levels = sorted({depths[k] for k in whole})
        return tuple(tuple(k for k in whole if depths[k] == level) for level in levels)

    @cached_property
    def varying(self) -> frozenset[sympy.Symbol]:
        """The parameters, and the totals that depend on them."""
        found = set(map(scalar, self.params))
        for total, summand in zip(self.totals, self.summands, strict=True):
            if found & summand.free_symbols:
                found.add(total)
        return frozenset(found)

    @property
    def couples_rows(self) -> bool:
        """Whether one row's term depends on other rows, by more than a statistic such as x̄."""
        inner = {k for each in self.inner for k in each}
        return bool(self.paired) or any(total(k) in self.varying for k in inner)
