"""Lines that are no identities: they hold at the minimum, or follow from a wrong gradient."""

from functools import partial

import sympy

from gradproof.errors import InputError
from gradproof.formulas.calculus import carry_out
from gradproof.formulas.indices import free_symbols, substitute
from gradproof.formulas.precision import working_precision
from gradproof.formulas.prover import proved_equal
from gradproof.formulas.reading import Part, Reading
from gradproof.verify.formulas.claims import combined
from gradproof.verify.formulas.evaluation import BITS
from gradproof.verify.formulas.normal_equations import (
    judge_at_stationary_point,
    judge_normal_equation,
)
from gradproof.verify.formulas.probes import Probes
from gradproof.verify.formulas.scope import setting_of
from gradproof.verify.formulas.undefined import check_sought
from gradproof.verify.verdict import Status, Verdict


def at_minimum(reading: Reading, *, only_normal_equations: bool) -> Verdict | None:
    """The verdict on equations that are meant to hold where the gradient is zero."""
    judge = partial(_at_minimum, only_normal_equations=only_normal_equations)
    try:
        if verdict := judge(reading):
            check_sought(reading, judge)
    except InputError as error:
        return Verdict(Status.UNDECIDED, str(error))
    return verdict


def _at_minimum(reading: Reading, *, only_normal_equations: bool) -> Verdict | None:
    with working_precision(BITS):
        proofs = [judge_normal_equation(reading, part) for part in reading.parts]
        if only_normal_equations and None in proofs:
            return None
        pairs = zip(reading.parts, proofs, strict=True)
        return combined(
            [p[0] if p else judge_at_stationary_point(reading, part) for part, p in pairs]
        )


def gap_of(part: Part) -> sympy.Expr:
    """What a part says is zero at the minimum."""
    if part.kind == "gradient":
        return part.right.expr
    return (part.wrt if part.left is None else part.left.expr) - part.right.expr


def restates(reading: Reading, part: Part, earlier: Part) -> bool:
    """Whether an update rule or an equation is an earlier wrong one, rearranged or scaled."""
    setting = setting_of(reading, part)
    gap, other = (carry_out(gap_of(each), setting.free) for each in (part, earlier))
    known = free_symbols(reading.cost.expr) | free_symbols(other)
    rates = {s: 1 for s in free_symbols(gap) - known if s.is_Symbol and not s.is_integer}
    gap = substitute(gap, rates)
    if part.kind == "solution":
        solved = substitute(other, {part.wrt: part.right.expr})
        return solved != other and proved_equal(solved, sympy.S.Zero, sizes=setting.free)
    with working_precision(BITS):
        ratio = Probes(gap, setting).ratio(gap, other)
    if ratio is None or (part.kind == "update" and not _is_a_rate(ratio, bool(rates))):
        return False
    return proved_equal(gap, ratio * other, sizes=setting.free)


def _is_a_rate(ratio: sympy.Expr, has_symbol: bool) -> bool:
    return bool(ratio == 1 if has_symbol else ratio.is_Rational and ratio > 0)
