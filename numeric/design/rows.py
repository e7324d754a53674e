"""Make the columns of an R formula from the raw columns of a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, reduce
from itertools import product
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray

from gradproof.errors import InputError
from gradproof.formulas.design import Factor, Interaction, RFormula
from gradproof.formulas.reading.r_factors import MOST_DEGREE, columns_in, value_of
from gradproof.numeric.balls import Ball, enclose
from gradproof.numeric.design.matrix import CodedColumns, Contrasts, TermMatrix
from gradproof.numeric.linear.slices import closed, require_defined
from gradproof.numeric.linear.terms import MAX_TERMS
from gradproof.numeric.threads import map_each
from gradproof.tables.levels import MOST_LEVELS
from gradproof.tables.names import listing
from gradproof.tables.rows import Chunk, Floats

_BITS, _BLOCK_ROWS = 106, 16_384
_FLOAT = np.dtype(np.float64)
Columns = Mapping[str, Floats]


def enclosed(formulas: Sequence[sympy.Expr], columns: Columns, rows: int) -> dict[Any, Ball]:
    """A ball for each formula, with NaN on the rows where it has no value."""
    balls = {
        formula: Ball((np.asarray(columns[formula.name], float) if formula != 1 else 1.0,), 0.0)
        for formula in formulas
        if formula.is_Symbol or formula == 1
    }
    computed = [formula for formula in dict.fromkeys(formulas) if formula not in balls]
    found = np.zeros((len(computed), 3, rows))

    def fill(block: slice) -> None:
        values = {name: np.asarray(column[block], float) for name, column in columns.items()}
        for place, ball in enumerate(enclose(map(closed, computed), values, _BITS)):
            for part, numbers in enumerate(ball.parts):
                found[place, part, block] = numbers
            found[place, 2, block] = ball.radius

    if computed:
        map_each(fill, rows, _BLOCK_ROWS)
    pairs = zip(computed, found, strict=True)
    return balls | {formula: Ball((high, low), radius) for formula, (high, low, radius) in pairs}


def columns_of(names: Sequence[str], chunk: Chunk) -> dict[str, Floats]:
    """The inputs and the target by name."""
    chunk.require_finite(tuple(names[:-1]), names[-1])
    return dict(zip(names, (*chunk.columns, chunk.target), strict=True))


def _numbers(factor: Factor) -> list[sympy.Expr]:
    value = value_of(factor.expression)
    centred = value - sympy.Rational(factor.centre)
    summands = (
        (_times(sympy.Rational(c), centred**k) for k, c in enumerate(row) if c)
        for row in factor.polynomials
    )
    return [sympy.Add(*each) for each in summands] or [value]


def _times(number: sympy.Rational, value: sympy.Expr) -> sympy.Expr:
    """SymPy would multiply into a sum, whose terms would then cancel after they were rounded."""
    return sympy.Mul(number, value, evaluate=not value.is_Add or number == 1)


def _contrasts(factor: Factor, every_level: bool) -> NDArray[np.int8]:
    table = np.eye(len(factor.levels), dtype=np.int8)
    if every_level and factor.contrast != "mean":
        return table
    table = np.delete(table, factor.baseline, axis=1)
    table[factor.baseline] = 0 if factor.contrast == "treatment" else -1
    return np.insert(table, 0, 1, axis=1) if every_level else table


class ColumnPlan:
    """A design's columns as products: a number from each row, times a row of a table."""

    def __init__(self, design: RFormula) -> None:
        self.design = design
        self.formulas: list[sympy.Expr] = []
        self.categories: list[Interaction] = []
        places, tables, start = [], [], 0
        for interaction in design.interactions:
            factors = {k: design.factors[k] for k in interaction.factors}
            own = {
                k: _contrasts(f, k in interaction.every_level)
                for k, f in factors.items()
                if f.levels
            }
            table = reduce(lambda fast, slow: np.kron(slow, fast), own.values()) if own else None
            choices = [
                [(slice(None), sympy.S.One)] if k in own else list(enumerate(_numbers(factor)))
                for k, factor in factors.items()
            ]
            shape = [len(f.columns(k in interaction.every_level)) for k, f in factors.items()]
            grid = start + np.arange(math.prod(shape)).reshape(shape, order="F")
            for choice in product(*choices):
                index, numbers = zip(*choice, strict=True)
                self.formulas.append(sympy.Mul(*numbers))
                self.categories.append(Interaction(tuple(own), interaction.every_level))
                places.append(np.ravel(grid[index], order="F"))
                tables.append(table)
            start += grid.size
        self.contrasts = Contrasts(places, tables)
        self.left = value_of(design.left.expression)

    @property
    def is_exact(self) -> bool:
        """Whether every term and the target are float64 numbers already, with nothing rounded."""
        return all(each.is_Symbol or each == 1 for each in (*self.formulas, self.left))

    @cached_property
    def _keys(self) -> dict[int, sympy.Expr]:
        return {k: value_of(f.expression) for k, f in enumerate(self.design.factors) if f.levels}

    def codes(self, columns: Columns, rows: int) -> list[NDArray[np.intp] | None]:
        """For each product, the row of its table that each row of data takes."""
        balls, factors = enclosed(list(self._keys.values()), columns, rows), self.design.factors
        single = {k: _level_places(factors[k], balls[key]) for k, key in self._keys.items()}
        joint = {
            group: reduce(
                lambda slow, k: slow * len(factors[k].levels) + single[k],
                group[-2::-1],
                single[group[-1]],
            )
            for group in {each.factors for each in self.categories} - {()}
        }
        return [joint.get(group.factors) for group in self.categories]

    def matrix(self, columns: Columns, rows: int, left: sympy.Expr | None = None) -> TermMatrix:
        """Where a term has no value it is NaN, unless the `left` side is given, for a fit."""
        target = sympy.S.One if left is None else left
        balls = enclosed([*self.formulas, target], columns, rows)
        if left is not None:
            require_defined(balls, columns)
        products = [
            CodedColumns(balls[each], codes, columns[each.name].dtype if each.is_Symbol else _FLOAT)
            for each, codes in zip(self.formulas, self.codes(columns, rows), strict=True)
        ]
        return TermMatrix(self.contrasts, products, balls[target], rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnPlan, (self.design,)


layout_of = lru_cache(maxsize=16)(ColumnPlan)


def _level_places(factor: Factor, key: Ball) -> NDArray[np.intp]:
    """A missing value takes the first level. Its row is marked elsewhere."""
    values, levels = key.parts[0], np.array(factor.levels)
    order = levels.argsort()
    places: NDArray[np.intp] = order[levels[order[:-1]].searchsorted(values)]
    if (unseen := (levels[places] != values) & ~np.isnan(values)).any():
        raise InputError(
            f"{factor.name} is {values[unseen.argmax()]:.15g} at index {unseen.argmax()}, which "
            f"the fit never saw. It knows {listing(factor.labels)}."
        )
    return places


def with_terms(layout: ColumnPlan, names: Sequence[str], chunk: Chunk) -> Chunk:
    """The chunk with the formula's terms as its inputs, and its left side as the target."""
    matrix = layout.matrix(columns_of(names, chunk), len(chunk), layout.left)
    target = chunk.target if layout.left.is_Symbol else matrix.target.parts[0]
    return replace(chunk, inputs=matrix, target=target)


def new_terms(design: RFormula, names: Sequence[str], values: Floats) -> TermMatrix:
    """The terms of rows to predict from. A row that lacks a value has NaN for each."""
    columns = {name: np.ascontiguousarray(v) for name, v in zip(names, values.T, strict=True)}
    matrix, gaps = layout_of(design).matrix(columns, len(values)), np.isnan(values).any(axis=1)
    if not gaps.any():
        return matrix
    products = [
        CodedColumns(
            Ball((np.where(gaps, np.nan, ball.parts[0]), *ball.parts[1:]), 0.0), codes, dtype
        )
        for ball, codes, dtype in matrix.products
    ]
    return replace(matrix, products=products)


def require_usable(design: RFormula, names: Sequence[str]) -> None:
    """Check a design that came from a file, given the columns that it may use."""
    places = range(len(design.factors))
    is_valid = all(
        each.factors and set(each.every_level) <= set(each.factors) <= set(places)
        for each in design.interactions
    ) and all(
        len(f.levels) == len(f.labels) <= MOST_LEVELS
        and 0 <= f.baseline < max(len(f.levels), 1)
        and all(len(row) <= MOST_DEGREE + 1 for row in f.polynomials)
        and math.isfinite(f.centre)
        and set(columns_in(f.expression)) <= set(names)
        for f in design.factors
    )
    if not is_valid or design.width > MAX_TERMS:
        raise InputError("'design' is not valid")
    layout_of(design)
