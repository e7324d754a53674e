"""Stated bounds on the parameters. A point of zero gradient is no answer if it lies beyond one."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import sympy

from gradproof.formulas.domain import NONZERO, SIGNS, Condition, conditions
from gradproof.formulas.facts import Inequality, Semidefinite
from gradproof.formulas.indices import base_of, free_symbols
from gradproof.formulas.inverse import Determinant
from gradproof.formulas.reading import Part, Reading
from gradproof.formulas.symbols import count
from gradproof.verify.formulas.scope import setting_of
from gradproof.verify.formulas.stationary import Values, condition_at, in_logs
from gradproof.verify.formulas.wording import shown
from gradproof.verify.verdict import Status, Verdict


def bounds_on(reading: Reading, names: Collection[sympy.Basic]) -> Iterator[Condition]:
    for fact in reading.facts:
        if isinstance(fact, Inequality) and fact.name in names:
            axes = list(zip(map(count, "klqr"), reading.arrays.get(fact.name, ()), strict=False))
            entry = fact.name[tuple(index for index, _ in axes)] if axes else fact.name
            limits = tuple((index, sympy.S.One, size) for index, size in axes)
            yield Condition(entry - fact.bound, SIGNS[fact.relation], limits)
    yield from (each for each in reading.provisos if free_symbols(each.expr) & set(names))


def may_be_out_of_bounds(
    reading: Reading, part: Part, values: Values, *, only_closed: bool = False
) -> list[sympy.Basic]:
    """The names in `values` that are not proved to keep to their bounds.

    A bound at which the cost or its logarithm has no value, as at σ = 0, only says where the cost
    is meant. A strict one may be touched, as a mean square touches 0 at a perfect fit. With
    `only_closed`, no strict bound counts, since an optimum within those has zero gradient.
    """
    names = set(map(base_of, values))
    definite = _may_be_indefinite(reading, names)
    if not (bounds := list(bounds_on(reading, names))):
        return sorted(definite, key=str)
    facts = (f for f in reading.facts if not (isinstance(f, Inequality) and f.name in names))
    provisos = (each for each in reading.provisos if each not in bounds)
    anywhere = setting_of(replace(reading, facts=tuple(facts), provisos=tuple(provisos)), part)
    edges = anywhere.assuming(conditions(in_logs(reading).cost.expr))
    there = replace(anywhere, given=()).assuming(condition_at(c, values) for c in anywhere.given)
    there = there.assuming(conditions(sympy.Tuple(*values.values())))

    def is_kept(bound: Condition) -> bool:
        closed = replace(bound, signs=bound.signs | {0})
        if (only_closed and bound != closed) or edges.proves(replace(bound, signs=NONZERO)):
            return True
        return anywhere.proves(closed) or there.proves(condition_at(closed, values))

    broken = sympy.Tuple(*(bound.expr for bound in bounds if not is_kept(bound)))
    return sorted(names & free_symbols(broken) | definite, key=str)


def _may_be_indefinite(reading: Reading, names: set[sympy.Basic]) -> set[sympy.Basic]:
    """A definite matrix is bounded by the singular ones, unless the cost has no value there."""
    needed = sympy.Tuple(*(each.expr for each in conditions(reading.cost.expr)))
    regular = free_symbols(sympy.Tuple(*needed.atoms(Determinant)))
    return {fact.name for fact in reading.facts if isinstance(fact, Semidefinite)} & names - regular


def beyond_bounds(names: Collection[sympy.Basic]) -> Verdict:
    return Verdict(
        Status.UNDECIDED,
        "The point of zero gradient is not shown to meet the bounds on "
        f"{', '.join(map(shown, names))}, and an optimum on a bound is not checked. Remove them "
        "to check the claim without bounds, or state facts that keep it within them.",
    )
