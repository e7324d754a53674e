"""Find what an R formula takes from the whole of its data: levels, means, orthogonal bases."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy

from gradproof.errors import InputError
from gradproof.formulas.design import Factor, RFormula, coded
from gradproof.formulas.model import INTERCEPT
from gradproof.formulas.precision import working_precision
from gradproof.formulas.reading.errors import FormulaError
from gradproof.formulas.reading.r_factors import MOST_DEGREE, Variable, value_of
from gradproof.formulas.reading.r_terms import TermList
from gradproof.numeric.design.rows import columns_of, enclosed
from gradproof.numeric.linear.equations import MOST_BITS, as_balls, whitener_of
from gradproof.numeric.linear.moments import Moments
from gradproof.numeric.linear.slices import require_defined, sliced_moments
from gradproof.numeric.linear.terms import MAX_TERMS, Terms
from gradproof.tables.levels import MOST_LEVELS
from gradproof.tables.names import counted, listing, locate
from gradproof.tables.rows import Chunk, Floats, Rows

Levels = Mapping[str, tuple[str, ...]]
_TEXT_COMPARED = re.compile(r'`([^`]+)` ([=!]=) "([^"]*)"')
_BASIS_BITS = 128


class _Values(NamedTuple):
    distinct: Floats
    """In order. Past the most that could be needed, some are left out."""
    total: float
    rows: int


def learn_design(terms: TermList, rows: Rows, names: tuple[str, ...], texts: Levels) -> RFormula:
    """`names` are the rows' inputs and target. `texts` has the levels of those that hold codes."""
    assert terms.left is not None
    variables = [_with_codes(variable, texts) for variable in terms.variables]
    wanted = [v for v in variables if v.kind not in ("number", "raw") and not _labels(v, texts)]
    found = {}
    if wanted:
        values = rows.reduce(partial(_values, wanted, names), _merged)
        found = dict(zip(wanted, values, strict=True))
    factors = []
    for variable in variables:
        if variable.is_category:
            factors.append(_category(variable, _labels(variable, texts), found.get(variable)))
        elif variable in found:
            factors.append(_orthogonal(variable, found[variable], rows, names))
        else:
            powers = range(1, variable.degree + 1) if variable.kind == "raw" else ()
            basis = tuple((*[Fraction(0)] * power, Fraction(1)) for power in powers)
            factors.append(Factor(variable.name, variable.expression, polynomials=basis))
    categories = {place for place, factor in enumerate(factors) if factor.levels}
    interactions = tuple(coded(terms.terms, categories, terms.intercept))
    left = Factor(terms.left.name, _with_codes(terms.left, texts).expression)
    if terms.left.kind == "truth":
        left = replace(left, levels=(0.0, 1.0), labels=_labels(terms.left, texts))
    design = RFormula(terms.text, left, tuple(factors), interactions, terms.intercept)
    if design.width > MAX_TERMS:
        raise InputError(
            f"The formula makes {design.width:,} columns, and the limit is {MAX_TERMS:,}. Cross "
            "fewer categories, or merge some of their levels."
        )
    for name, count in Counter([INTERCEPT] * design.intercept + [*design.names]).items():
        if count > 1:
            raise InputError(
                f"The formula has two terms named {name!r}. Leave one out, or rename its column."
            )
    return design


def _with_codes(variable: Variable, texts: Levels) -> Variable:
    """The variable with g == "b" as g == 1."""

    def with_code(match: re.Match[str]) -> str:
        name, sign, level = match.groups()
        if (code := locate(level, texts[name])) is None:
            reason = f"Column {name!r} never holds {level!r}. It holds {listing(texts[name])}."
            raise FormulaError(reason, variable.place)
        return f"`{name}` {sign} {code}"

    return replace(variable, expression=_TEXT_COMPARED.sub(with_code, variable.expression))


def _labels(variable: Variable, texts: Levels) -> tuple[str, ...]:
    """A category's levels, where they are known without a look at the rows."""
    if variable.kind == "truth":
        return ("False", "True")
    return texts.get(variable.expression.strip("`"), ())


def _values(variables: Sequence[Variable], names: Sequence[str], chunk: Chunk) -> list[_Values]:
    columns = columns_of(names, chunk)
    formulas = [value_of(variable.expression) for variable in variables]
    balls = enclosed(formulas, columns, len(chunk))
    require_defined(balls, columns)
    arrays = (np.broadcast_to(balls[formula].parts[0], len(chunk)) for formula in formulas)
    return [
        _Values(
            _distinct(array, MOST_LEVELS if v.is_category else MOST_DEGREE), array.sum(), len(chunk)
        )
        for v, array in zip(variables, arrays, strict=True)
    ]


def _distinct(values: Floats, most: int) -> Floats:
    some = np.unique(values[: 10 * most])
    return (some if len(some) > most else np.unique(values))[: most + 1] + 0.0


def _merged(first: list[_Values], second: list[_Values]) -> list[_Values]:
    return [
        _Values(
            np.union1d(a.distinct, b.distinct)[: MOST_LEVELS + 1],
            a.total + b.total,
            a.rows + b.rows,
        )
        for a, b in zip(first, second, strict=True)
    ]


def _category(variable: Variable, labels: tuple[str, ...], found: _Values | None) -> Factor:
    def refuse(reason: str) -> FormulaError:
        return FormulaError(f"{variable.name} {reason}", variable.place)

    levels = list(map(float, range(len(labels)) if found is None else found.distinct))
    labels = labels or tuple(repr(level).removesuffix(".0") for level in levels)
    if len(levels) > MOST_LEVELS:
        raise refuse(
            f"has over {MOST_LEVELS:,} different values: too many for a category. Group them, or "
            "use it as a number."
        )

    def place_of(text: str) -> int | None:
        with suppress(ValueError):
            return locate(text, labels) if found is None else levels.index(float(text))
        return None

    if variable.order:
        order = [k for k in dict.fromkeys(map(place_of, variable.order)) if k is not None]
        if unlisted := [label for k, label in enumerate(labels) if k not in order]:
            raise refuse(f"also holds {listing(unlisted)}. List every level, or remove those rows.")
        levels, labels = [levels[k] for k in order], tuple(labels[k] for k in order)
    if len(levels) < 2:
        raise refuse(f"has only one level, {labels[0]!r}, so it has no effect. Leave it out.")
    baseline = None if variable.baseline is None else place_of(variable.baseline)
    if baseline is None and (place := variable.baseline_place) is not None:
        baseline = place % len(levels) if -len(levels) <= place < len(levels) else None
    if baseline is None and (variable.baseline, variable.baseline_place) != (None, None):
        raise refuse(f"has no such level for a baseline. Give one in quotes: {listing(labels)}.")
    parts = tuple(levels), labels, baseline or 0, variable.contrast
    return Factor(variable.name, variable.expression, *parts)


def _orthogonal(variable: Variable, found: _Values, rows: Rows, names: tuple[str, ...]) -> Factor:
    """Polynomials that are orthonormal over the rows, unweighted. A scaling is the first of them.

    With LLᵀ the moments of 1, u, u², …, their coefficients are the rows of L⁻¹.
    """
    degree = variable.degree
    if len(found.distinct) <= degree:
        raise FormulaError(
            f"{variable.name} needs more than {counted(degree, 'different value')}, and there "
            f"are {len(found.distinct)}. Lower the degree, or leave the term out.",
            variable.place,
        )
    centre = float(found.total / found.rows)
    centred = value_of(variable.expression) - sympy.Rational(centre)
    powers = Terms(("",) * degree, None, tuple(centred**k for k in range(1, degree + 1)))
    # Each degree costs the moments a few bits, and outliers cost more: hence the check.
    for bits in (106, 212, MOST_BITS):
        moments = rows.reduce(partial(_unweighted_moments, powers, names, bits), Moments.merge)
        with working_precision(3 * bits), suppress(np.linalg.LinAlgError):
            sums = as_balls(moments.sums)
            basis = whitener_of(sums)
            cancellation = np.abs(basis).dot(sums.diagonal() ** 0.5).max() ** 2
            if not cancellation < 2.0 ** (bits - 80):
                continue
            unit = {
                "center": 1 / basis[1, 1],
                "scale": (sums[0, 0] - 1) ** 0.5,
                "standardize": sums[0, 0] ** 0.5,
            }.get(variable.kind, 1)
            with working_precision(_BASIS_BITS + bits // 2):
                ratios = [
                    [(c * unit).mid().fmpq() for c in basis[k, : k + 1]]
                    for k in range(1, degree + 1)
                ]
            fractions = tuple(tuple(Fraction(int(c.p), int(c.q)) for c in row) for row in ratios)
            return Factor(variable.name, variable.expression, centre=centre, polynomials=fractions)
    raise FormulaError(f"{variable.name} is lost in rounding. Lower the degree.", variable.place)


def _unweighted_moments(terms: Terms, names: tuple[str, ...], bits: int, chunk: Chunk) -> Moments:
    return sliced_moments(terms, names, bits, replace(chunk, weight=None))
