"""The kinks of a cost, each taken as the absolute value of a test t.

max(a, b) is (a + b + |a − b|)/2, and min is the same with a minus.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy
from sympy import Basic, Expr
from sympy.core.relational import Relational

from gradproof.formulas.cost import ROWS, Cost, of_outer_row, total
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


def tests_in(cost: Cost) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    """Those that are the same on every row, and those that are not."""
    found: dict[Expr, None] = {}
    for formula in (cost.outer, *cost.summands):
        _rewritten(formula, cost.varying, lambda test, _: found.setdefault(test))
    of_row = {
        *map(scalar, cost.columns),
        *map(of_outer_row, cost.columns),
        *map(total, cost.paired),
    }
    own = tuple(test for test in found if of_row.isdisjoint(test.free_symbols))
    return own, tuple(test for test in found if test not in own)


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

    `own` are tests that hold no column. The terms of the `rows` are written out, `counts`
    times each. So one more column, `APART`, must be 1 for them and −1 for the other rows.
    """
    signs: dict[tuple[int, Expr], sympy.Symbol] = {}
    for place, tests in enumerate([own, *(row.tests for row in rows)]):
        signs |= {(place, test): scalar(f"\0sign {place} {k}") for k, test in enumerate(tests)}
    constants: list[dict[Basic, Basic]] = [{}]
    for row in rows:
        values = map(sympy.Rational, row.values)
        constants.append(dict(zip(map(scalar, cost.columns), values, strict=True)))
    whole: dict[Basic, Basic] = {}

    def at(place: int, formula: Expr) -> Expr:
        def absolute(test: Expr, rewritten: Expr) -> Expr | None:
            sign = signs.get((0, test), signs.get((place, test)))
            return None if sign is None else times(sign, rewritten)

        return replaced(_rewritten(formula, cost.varying, absolute), whole | constants[place])

    summands = []
    for number, summand in enumerate(cost.summands):
        cases = (0, scalar(APART) > 0), (at(0, summand), True)
        summands.append(sympy.Piecewise(*cases, evaluate=False))
        apart = (times(count, at(1 + k, summand)) for k, count in enumerate(counts))
        whole[total(number)] = plus(total(number), *apart)
    params, inputs = (*cost.params, *(sign.name for sign in signs.values())), (*cost.inputs, APART)
    full = replace(
        cost, outer=at(0, cost.outer), summands=tuple(summands), params=params, inputs=inputs
    )
    # The tests keep their own totals, so that none of them depends on a σ.
    tests = plus(
        *(times(sign, replaced(t, constants[place])) for (place, t), sign in signs.items())
    )
    needed = {k for k in range(len(summands)) if tests.has(total(k))}
    for k in reversed(range(len(summands))):
        needed |= {*cost.inner[k]} if k in needed else set()
    kept = tuple(each if k in needed else sympy.S.One for k, each in enumerate(cost.summands))
    return full, replace(full, outer=tests, summands=kept)


def with_walls(cost: Cost, walls: Mapping[str, tuple[float, float]]) -> tuple[Cost, list[Expr]]:
    """Each parameter has a bound b and a slope c, such that t = c·(θ − b) ≥ 0 within the bound.

    The cost gains |t| − t, which is zero there. The tests t are returned with it.
    """
    tests = [
        times(sympy.Rational(slope), minus(scalar(name), sympy.Rational(bound)))
        for name, (bound, slope) in walls.items()
    ]
    terms = (minus(sympy.Abs(test, evaluate=False), test) for test in tests)
    return replace(cost, outer=plus(cost.outer, *terms)), tests


def with_cases_as_maxima(cost: Cost) -> Cost:
    """Two lines that meet are one line plus a multiple of max(t, 0), as r·(τ − 1{r < 0}) is."""
    return replace(cost, summands=tuple(_as_maximum(each, cost) for each in cost.summands))


def _as_maximum(summand: Expr, cost: Cost) -> Expr:
    found = (each for each in nodes(summand) if isinstance(each, Relational))
    if not (conditions := [each for each in found if each.free_symbols & cost.varying]):
        return summand
    test = minus(*conditions[0].args)
    ratios: dict[Basic, Expr] = {each: _ratio(minus(*each.args), test) for each in conditions}
    if not all(ratio.is_Rational and ratio for ratio in ratios.values()):
        return summand
    below, on, above = (
        replaced(summand, {each: each.func(ratio * side, 0) for each, ratio in ratios.items()})
        for side in (-1, 0, 1)
    )
    if not all(map(_is_polynomial, (below, on, above, test))):
        return summand
    # Each side differs from `below` by a multiple of the test, which may vary from row to row.
    middle, slope = (_ratio(minus(side, below), test) for side in (on, above))
    if not all(map(_is_polynomial, (middle, slope))) or slope.has(*cost.varying):
        return summand
    return plus(below, times(slope, sympy.Max(test, 0, evaluate=False)))


def _ratio(first: Expr, second: Expr) -> Expr:
    return sympy.cancel(evaluated(first) / evaluated(second))


def _is_polynomial(formula: Expr) -> bool:
    """Such a formula is defined everywhere, so that it may be rearranged."""
    if formula.is_Pow and (formula.base == ROWS or (formula.base.is_Rational and formula.base)):
        return bool(formula.exp.is_Integer)
    if formula.is_Pow:
        return bool(formula.exp.is_Integer and formula.exp > 0) and _is_polynomial(formula.base)
    is_plain = formula.is_Add or formula.is_Mul or formula.is_Symbol or formula.is_Rational
    return bool(is_plain) and all(map(_is_polynomial, formula.args))
