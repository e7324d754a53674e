"""The kinks of a cost, each taken as the absolute value of a test t.

max(a, b) is (a + b + |a − b|)/2, and min is the same with a minus.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy
from sympy import Basic, Expr
from sympy.core.relational import Relational

from gradproof.formulas.cost import ROWS, Cost
from gradproof.formulas.symbols import scalar
from gradproof.formulas.written import evaluated, mapped, minus, nodes, plus, power, replaced, times

WIDTH, APART = "\0width", "\0apart"

_Absolute = Callable[[Expr, Expr], Expr | None]


class KinkedRow(NamedTuple):
    values: tuple[float, ...]
    tests: tuple[Expr, ...]


def _rewritten(node: Basic, varying: Collection[Basic], absolute: _Absolute) -> Basic:
    """`absolute` is given a test and its own rewriting, and returns what to put for |t|, if any."""
    if isinstance(node, Relational):
        return node
    if isinstance(node, sympy.Max | sympy.Min) and len(node.args) > 2:
        node = node.func(node.args[0], node.func(*node.args[1:], evaluate=False), evaluate=False)
    inner = mapped(node, lambda arg: _rewritten(arg, varying, absolute))
    is_kink = isinstance(node, sympy.Abs | sympy.Max | sympy.Min)
    if not is_kink or node.free_symbols.isdisjoint(varying):
        return inner
    if isinstance(node, sympy.Abs):
        size = absolute(node.args[0], inner.args[0])
        return inner if size is None else size
    # SymPy sorts the arguments of max, so they are rewritten here one by one.
    parts = [_rewritten(arg, varying, absolute) for arg in node.args]
    if (size := absolute(minus(*node.args), minus(*parts))) is None:
        return inner
    return times(sympy.S.Half, (plus if isinstance(node, sympy.Max) else minus)(plus(*parts), size))


def tests_in(cost: Cost, formulas: Sequence[Expr]) -> list[Expr]:
    found: dict[Expr, None] = {}
    for formula in formulas:
        _rewritten(formula, cost.varying, lambda test, _: found.setdefault(test))
    return list(found)


def smoothed(cost: Cost) -> Cost:
    """With √(t² + μ²) for each |t|. The width μ is one more parameter."""

    def rounded(_: Expr, test: Expr) -> Expr:
        return power(plus(power(test, 2), scalar(WIDTH) ** 2), sympy.S.Half)

    outer, *summands = (_rewritten(f, cost.varying, rounded) for f in (cost.outer, *cost.summands))
    return replace(cost, outer=outer, summands=tuple(summands), params=(*cost.params, WIDTH))


def signed(
    cost: Cost, own: Sequence[Expr], rows: Sequence[KinkedRow], counts: Sequence[int]
) -> tuple[Cost, Cost]:
    """The cost with σ·t for these kinks' |t|, each σ being one more parameter; and Σ σ·t.

    `own` are tests of the outer formula. The terms of the `rows` are written out, `counts`
    times each. So one more column, `APART`, must be 1 for them and −1 for the other rows.
    """
    signs: dict[tuple[int, Expr], sympy.Symbol] = {}
    for place, tests in enumerate([own, *(row.tests for row in rows)]):
        signs |= {(place, test): scalar(f"\0sign {place} {k}") for k, test in enumerate(tests)}
    constants = [
        dict(zip(map(scalar, cost.columns), map(sympy.Rational, row.values), strict=True))
        for row in rows
    ]
    whole: dict[Basic, Basic] = {}

    def at(place: int, formula: Expr, *, with_signs: bool = True) -> Expr:
        def absolute(test: Expr, rewritten: Expr) -> Expr | None:
            return times(signs[place, test], rewritten) if (place, test) in signs else None

        formula = _rewritten(formula, cost.varying, absolute) if with_signs else formula
        return replaced(formula, whole | (constants[place - 1] if place else {}))

    summands = []
    for total, summand in zip(cost.totals, cost.summands, strict=True):
        cases = (0, scalar(APART) > 0), (replaced(summand, whole), True)
        summands.append(sympy.Piecewise(*cases, evaluate=False))
        apart = (times(count, at(1 + k, summand)) for k, count in enumerate(counts))
        whole[total] = plus(total, *apart)
    params, inputs = (*cost.params, *(sign.name for sign in signs.values())), (*cost.inputs, APART)
    full = replace(
        cost, outer=at(0, cost.outer), summands=tuple(summands), params=params, inputs=inputs
    )
    terms = [times(sign, at(*kink, with_signs=False)) for kink, sign in signs.items()]
    has_totals = any(term.has(*cost.totals) for term in terms)
    needed = full.summands if has_totals else (sympy.S.One,)
    return full, replace(full, outer=plus(*terms), summands=needed)


def with_cases_as_maxima(cost: Cost) -> Cost:
    """Two lines that meet are one line plus a multiple of max(t, 0), as r·(τ − 1{r < 0}) is."""
    return replace(cost, summands=tuple(_as_maximum(each, cost) for each in cost.summands))


def _as_maximum(summand: Expr, cost: Cost) -> Expr:
    found = (each for each in nodes(summand) if isinstance(each, Relational))
    if not (conditions := [each for each in found if each.free_symbols & cost.varying]):
        return summand
    test = minus(*conditions[0].args)
    ratios: dict[Basic, Expr] = {each: _ratio(minus(*each.args), test) for each in conditions}
    if not all(ratios.values()):
        return summand
    below, on, above = (
        replaced(summand, {each: each.func(ratio * side, 0) for each, ratio in ratios.items()})
        for side in (-1, 0, 1)
    )
    if not all(map(_is_polynomial, (below, on, above, test))):
        return summand
    if None in (_ratio(minus(on, below), test), slope := _ratio(minus(above, below), test)):
        return summand
    return plus(below, times(slope, sympy.Max(test, 0, evaluate=False)))


def _ratio(first: Expr, second: Expr) -> sympy.Rational | None:
    ratio = sympy.cancel(evaluated(first) / evaluated(second))
    return ratio if ratio.is_Rational else None


def _is_polynomial(formula: Expr) -> bool:
    """Such a formula is defined everywhere, so that it may be rearranged."""
    if formula.is_Pow and (formula.base == ROWS or (formula.base.is_Rational and formula.base)):
        return bool(formula.exp.is_Integer)
    if formula.is_Pow:
        return bool(formula.exp.is_Integer and formula.exp > 0) and _is_polynomial(formula.base)
    is_plain = formula.is_Add or formula.is_Mul or formula.is_Symbol or formula.is_Rational
    return bool(is_plain) and all(map(_is_polynomial, formula.args))
