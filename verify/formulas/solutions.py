"""Claims that a formula is the closed-form solution: the parameter where the gradient is zero.

A closed form holds only where it exists, so here the claim's own conditions are provisos.
"""

from collections import Counter
from dataclasses import replace

import sympy

from gradproof.derive.calculus import carry_out, differentiate
from gradproof.derive.domain import conditions
from gradproof.derive.indices import base_of, free_symbols, indices_of, substitute
from gradproof.derive.reading import Part, Reading
from gradproof.verify.formulas.comparison import Comparison, Equality, Failure
from gradproof.verify.formulas.edits import additive_terms
from gradproof.verify.formulas.mistakes import Diagnosis, Slip, undefined
from gradproof.verify.formulas.probes import Probes
from gradproof.verify.formulas.scope import domain_of, index_sizes, setting_of
from gradproof.verify.formulas.setting import Setting
from gradproof.verify.formulas.stationary import StationaryPoint, stationary_point
from gradproof.verify.formulas.wording import EVERYWHERE, shown
from gradproof.verify.verdict import Mistake, Status, Verdict

_NEVER_FITTED = ("lambda", "lam", "delta", "sigma")


def judge_solution(reading: Reading, part: Part) -> Verdict:
    setting = setting_of(reading, part)
    unknowns = _unknowns(reading, part, setting)
    claim = carry_out(part.right.expr, setting.free)
    point = stationary_point(reading.cost.expr, unknowns, index_sizes(reading, *unknowns))
    if point is None:
        return _by_substitution(reading, part, setting, unknowns)
    expected, got = (substitute(expr, point.values) for expr in (part.wrt, claim))
    sufficient = [*_shortcuts(reading.cost.expr, part.wrt, claim, point, setting), (expected, got)]
    requires = [
        replace(condition, expr=substitute(condition.expr, point.values))
        for condition in domain_of(part.right)
        if not condition.guards
    ]
    comparison = Comparison(expected, got, setting, requires, sufficient, partly_defined=True)
    if comparison.status is Status.PROVED:
        return Verdict(
            Status.PROVED,
            f"This is the value of {shown(part.wrt)} where the gradient is zero, {EVERYWHERE} "
            "for which there is one such point and the formula has a value.",
        )

    def diagnose(failure: Failure) -> Diagnosis:
        if failure.counterexample.got is None:
            return undefined(failure)
        probes = Probes(expected, comparison.setting, [failure.point], point.values)
        return Slip(claim, expected, probes, reading.cost.expr, reading.params).diagnosis()

    return replace(comparison.verdict(diagnose), formulas=(("Correct", None, expected),))


def _shortcuts(
    cost: sympy.Expr, wrt: sympy.Expr, claim: sympy.Expr, point: StationaryPoint, setting: Setting
) -> list[Equality]:
    """Ways to prove a claim that need no inverse but its own."""
    if wrt in point.scalars:
        return [(point.scalars[wrt], substitute(claim, point.scalars))]
    if wrt not in point.values:
        return []
    slope = differentiate(cost, wrt, setting.free)
    if free_symbols(claim) & point.scalars.keys():
        return [(substitute(slope, {wrt: claim}), sympy.S.Zero)]
    return [(substitute(substitute(slope, point.scalars), {wrt: claim}), sympy.S.Zero)]


def _by_substitution(
    reading: Reading, part: Part, setting: Setting, unknowns: list[sympy.Expr]
) -> Verdict:
    """Where no solution is known, see whether the claimed one makes the derivative zero."""
    claimed = {each.wrt: each.right.expr for each in reading.parts if each.kind == "solution"}
    slope = differentiate(reading.cost.expr, part.wrt, setting.free)
    for _ in claimed:
        slope = substitute(slope, claimed)
    setting = replace(setting, given=()).assuming(conditions(slope))
    comparison = Comparison(sympy.S.Zero, slope, setting, partly_defined=True)
    if comparison.status is Status.PROVED:
        return Verdict(
            Status.PROVED,
            f"This makes the derivative by {shown(part.wrt)} zero, {EVERYWHERE} for which it has "
            "a value. That this point is the minimum is not checked.",
        )
    if open_ones := [u for u in unknowns if base_of(u) in free_symbols(slope)]:
        return Verdict(
            Status.UNDECIDED,
            f"The claim depends on the best {', '.join(map(shown, open_ones))}, for which no "
            "closed form is known. Give a formula for every parameter.",
        )
    explanation = f"The derivative by {shown(part.wrt)} should be 0 at this solution, and is not."
    return comparison.verdict(lambda _: (Mistake.OTHER, explanation))


def _unknowns(reading: Reading, part: Part, setting: Setting) -> list[sympy.Expr]:
    """The parameters that are fitted, as against a penalty's strength or a scale of the cost."""
    terms = additive_terms(reading.cost.expr)
    fitting = [term for term in terms if setting.data_in(term)]
    factors = (f for term in fitting for f in sympy.Mul.make_args(term) if setting.data_in(f))
    fitted = free_symbols(sympy.Tuple(*(factors if fitting else terms)))
    # In a cost that is multiplied out, a parameter stands in front of several terms.
    uses = Counter(name for term in fitting for name in free_symbols(term))
    fitted |= {name for name, times in uses.items() if times > 1}
    fitted = frozenset(name for name in fitted if str(name) not in _NEVER_FITTED)
    claimed = {base_of(each.wrt) for each in reading.parts if each.kind == "solution"}
    whole = all(index.is_Symbol for index in indices_of(part.wrt))
    return [
        part.wrt if base_of(param) == base_of(part.wrt) and whole else param
        for param in reading.params
        if base_of(param) in fitted | claimed
    ]
