"""Claims that a rule is one step of gradient descent: θ := θ − α·∂E/∂θ, for all θ at once."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import sympy

from gradproof.formulas.calculus import carry_out, differentiate
from gradproof.formulas.domain import conditions
from gradproof.formulas.indices import (
    additive_terms,
    base_of,
    free_symbols,
    indices_of,
    outermost,
    substitute,
    summed,
)
from gradproof.formulas.inverse import Inverse, OfSquareMatrix
from gradproof.formulas.reading import Part, Reading
from gradproof.formulas.reading.conventions import MEMBERSHIP, PENALTIES, RATES
from gradproof.formulas.symbols import scalar
from gradproof.formulas.written import partial, replaced
from gradproof.verify.formulas.comparison import Comparison, Diagnosis
from gradproof.verify.formulas.edits import with_sizes_outside
from gradproof.verify.formulas.mistakes import MistakeFinder
from gradproof.verify.formulas.points import Point
from gradproof.verify.formulas.probes import Probes
from gradproof.verify.formulas.scope import domain_of, scope_of, setting_of
from gradproof.verify.formulas.setting import Setting
from gradproof.verify.formulas.stationary import over_curvature
from gradproof.verify.formulas.wording import EVERYWHERE, factor, shown
from gradproof.verify.verdict import Mistake, Status, Verdict

_RATE_NAMES = ("alpha", "eta", "lr", "learning_rate", "rate", "L", "gamma", "epsilon", "step")
_DOUBLED = "Doubled"


def is_update(part: Part) -> bool:
    # In `a = a - 0.1*g`, the equals sign is a programmer's.
    assigns = part.kind == "solution" and base_of(part.wrt) in free_symbols(part.right.expr)
    return assigns or part.kind == "update"


def judge_update(reading: Reading, part: Part) -> Verdict:
    """A step on one row or on a batch is right if, over all the rows, it makes the whole step."""
    wrt: sympy.Expr = part.wrt
    own = {*indices_of(wrt), *reading.cost.free}
    row = [i for i in part.right.free if i in free_symbols(part.right.expr) - own]
    rated = _rated(reading, part, row)
    n = reading.rows if rated is None else part.right.free[row[0]]
    row = [i for i in row if part.right.free[i] == n]
    # A step on one row sees no other. Its mean over all data then determines it.
    totals = part.right.expr.atoms(sympy.Sum)
    row *= not any(last == n for total in totals for _, _, last in total.limits)
    row *= not reading.on_whole_columns
    if len(row) != 1 and not reading.on_batch:
        return _judge_step(reading, part)
    factors = (
        f
        for t in additive_terms(with_sizes_outside(reading.cost.expr))
        for f in sympy.Mul.make_args(t)
    )
    is_mean = any(free_symbols(f) == {n} for f in factors)
    if row:
        kind = f"stochastic step on the row {shown(row[0])}"
        forms = [(1 / n, "Averaged over the rows")] + [(1, "Added up over the rows")] * (
            not is_mean
        )
    else:
        kind = "mini-batch step"
        forms = [(1, "On all the rows")] + [(n, "Times the number of rows")] * (not is_mean)
    if rated is not None:
        # The usual rule for ratings leaves the 2 of the square to the rate.
        forms.insert(0, (2, _DOUBLED))
    verdicts = []
    for scale, how in forms:
        sides = []
        for side in (part.right.expr, part.right.written):
            step = sympy.Add(side, -wrt, evaluate=side is part.right.expr)
            step = step if rated is None else rated * step
            sides.append(
                part.wrt + scale * (summed(step, (row[0], sympy.S.One, n)) if row else step)
            )
        free = {i: size for i, size in part.right.free.items() if i not in row}
        whole = replace(part, right=replace(part.right, expr=sides[0], written=sides[1], free=free))
        verdict = _judge_step(
            replace(reading, parts=tuple(whole if p is part else p for p in reading.parts)), whole
        )
        if how == _DOUBLED:
            if verdict.ok:
                return Verdict(
                    Status.UNDECIDED,
                    f"This is half a {kind}, which is right if the rate absorbs the factor 2. "
                    "Write the 2, or put 1/2 in the cost.",
                )
            continue
        if verdict.ok:
            rest = verdict.explanation.removeprefix("This")
            return replace(verdict, explanation=f"This is a {kind}. {how}, it{rest}")
        verdicts.append(replace(verdict, explanation=f"{how}: {verdict.explanation}"))
    if row and n in free_symbols(part.right.expr):
        # With a 1/n in it, the step was more likely meant for all the rows, and has lost its sum.
        return _judge_step(reading, part)
    undecided = (each for each in verdicts if each.status is Status.UNDECIDED)
    return next(undecided, verdicts[-1 if row else 0])


def _rated(reading: Reading, part: Part, others: list[sympy.Symbol]) -> sympy.Expr | None:
    """For a step on one entry of a table of ratings, 1 if the cost has that entry, and else 0.

    The cost sums over both axes of the table, so a step for an item's vector is on one user.
    """
    if len(others) != 1 or len(indices_of(part.wrt)) != 2:
        return None
    pair = {part.right.free.get(index): index for index in (others[0], indices_of(part.wrt)[0])}
    for term in additive_terms(reading.cost.expr):
        for total in (f for f in sympy.Mul.make_args(term) if isinstance(f, sympy.Sum)):
            inner, outer_limit = outermost(total)
            body, inner_limit = outermost(inner) if isinstance(inner, sympy.Sum) else (inner, None)
            if inner_limit and {outer_limit[2], inner_limit[2]} == pair.keys():
                sets = (f for f in sympy.Mul.make_args(body) if str(f).startswith(MEMBERSHIP))
                entry = {index: pair[last] for index, _, last in (outer_limit, inner_limit)}
                return substitute(sympy.Mul(*sets), entry)
    return None


def _judge_step(reading: Reading, part: Part) -> Verdict:
    updates = [each for each in reading.parts if each.kind == "update"]
    size = named_rate(reading, part) or _numeric_rate(reading, (updates or [part])[0])
    rate = -size if reading.maximize else size
    setting = setting_of(reading, part)
    derivative = partial(reading.cost.expr, part.wrt)
    scope = scope_of(setting, derivative, part.right.expr)
    gradient, got = (carry_out(expr, setting.free) for expr in (derivative, part.right.expr))
    expected = part.wrt - rate * gradient
    comparison = Comparison(expected, got, scope.setting, domain_of(part.right))
    if comparison.is_proved:
        way = "an ascent" if reading.maximize else "a descent"
        step = f"{way} step for {shown(part.wrt)} at the rate {factor(size)}"
        return Verdict(Status.PROVED, f"This is {step}, {scope.described()}.")

    newton = _as_newton_step(reading, part, gradient, got, scope.setting)
    if newton is not None:
        return newton

    if _is_another_method(reading, part, got):
        return Verdict(
            Status.UNDECIDED,
            "This is no descent step, and no Newton step for a number or a vector. Other methods "
            "are not judged: verify the gradient or the Hessian by itself.",
        )

    def diagnose(point: Point) -> Diagnosis:
        probes = Probes(expected, comparison.setting, [point])
        earlier = updates[: updates.index(part)] if part in updates else []
        if _sees_new_values(got, expected, earlier, probes):
            return (
                Mistake.NOT_SIMULTANEOUS,
                f"Your step for {shown(part.wrt)} uses parameters that were already updated. "
                "Compute every derivative from the old values, and then update all at once.",
            )
        used = (part.wrt - got) / rate
        if probes.agree(used, -gradient):
            return (
                Mistake.SIGN,
                f"Your step goes {'downhill' if reading.maximize else 'uphill'}. Change its sign.",
            )
        if probes.agree(got / -rate, gradient):
            return Mistake.OTHER, f"Your formula is only the step. Add it to {shown(part.wrt)}."
        yours = "The gradient in your step"
        mistake, explanation = MistakeFinder(
            used, gradient, probes, reading, part.wrt, yours
        ).diagnosis()
        return mistake, explanation.replace("The correct formula", "The correct gradient")

    verdict = comparison.verdict("", diagnose)
    return replace(verdict, formulas=(("Correct", None, expected),), rate=rate)


def _is_another_method(reading: Reading, part: Part, got: sympy.Expr) -> bool:
    """Whether the step is multiplicative, damped, of unit length, or a matrix's Newton step."""
    inverted = sympy.Tuple(*(each.args[0] for each in got.atoms(Inverse)))
    divisors = sympy.Tuple(*(p.base for p in part.right.expr.atoms(sympy.Pow) if 2 * p.exp == -1))
    rate = named_rate(reading, part)
    is_matrix = len(indices_of(part.wrt)) > 1 and not reading.cost.expr.has(OfSquareMatrix)
    return bool(
        (part.wrt in sympy.Mul.make_args(got) and conditions(got))
        or (inverted and is_matrix)
        or (rate and free_symbols(rate) & free_symbols(inverted))
        or divisors.has(sympy.Derivative)
    )


def _as_newton_step(
    reading: Reading, part: Part, gradient: sympy.Expr, got: sympy.Expr, setting: Setting
) -> Verdict | None:
    """The verdict on a rule that looks like θ := θ − rate·H⁻¹·∇E, with H the curvature in θ."""
    wrt: sympy.Expr = part.wrt
    divides = got.has(Inverse) or conditions(got)
    if not divides or not (wrt.is_Symbol or (wrt.rank == 1 and wrt.indices[0].is_Symbol)):
        return None
    step = over_curvature(gradient, gradient, wrt, setting.free)
    named = named_rate(reading, part)
    ratio = Probes(step, setting).ratio(wrt - got, (named or 1) * step)
    is_damped = ratio is not None and ratio.is_number and 0 < ratio < 1 and not named
    if ratio != 1 and not is_damped:
        return None
    rate = named or ratio
    expected = _as_claimed(wrt - rate * step, got, setting)
    return Comparison(expected, got, setting, domain_of(part.right), partly_defined=True).verdict(
        f"This is a Newton step for {shown(wrt)} at the rate {factor(rate)}, not a plain descent "
        f"step, {EVERYWHERE} for which the second derivative can be inverted and the formula has "
        "a value.",
        (Mistake.OTHER, "Your step is not always a Newton step."),
    )


def _as_claimed(newton: sympy.Expr, got: sympy.Expr, setting: Setting) -> sympy.Expr:
    """With the Hessian in the form that the claim inverts, such as XᵀWX, so that the two cancel."""
    for own, claimed in product(*(sorted(each.atoms(Inverse), key=str) for each in (newton, got))):
        curvature, indices, size, *place = own.args
        entry, bound, *_ = claimed.args
        matrix = substitute(entry, dict(zip(bound, indices, strict=True)))
        within = replace(setting, free={**setting.free, **dict.fromkeys(indices, size)})
        ratio = Probes(curvature, within).ratio(curvature, matrix)
        if ratio is not None and within.proves_equal(curvature, ratio * matrix):
            return replaced(newton, {own: Inverse(matrix, indices, size, *place) / ratio})
    return newton


def _sees_new_values(
    got: sympy.Expr, expected: sympy.Expr, earlier: Sequence[Part], probes: Probes
) -> bool:
    new_values = {each.wrt: carry_out(each.right.expr) for each in earlier}
    return bool(earlier) and probes.agree(got, substitute(expected, new_values))


def named_rate(reading: Reading, part: Part) -> sympy.Expr | None:
    """A scalar that the cost does not have, with its decay if it has one, as in α/√t or 1/(λt)."""
    strangers = free_symbols(part.right.expr) - free_symbols(reading.cost.expr)
    names = {s.name: s for s in strangers if isinstance(s, sympy.Symbol) and not s.is_integer}
    others = sorted(names.keys() - {"H"}, key=lambda name: (name == "lambda", name == "t", name))
    likeliest = [name for name in _RATE_NAMES if name in names] + others
    if not likeliest:
        return None
    rate = names[likeliest[0]]
    # A step of 1/L is usual, but dividing by α is a slip.
    forms = (rate,) if rate.name in RATES else (rate, 1 / rate, 1 / sympy.sqrt(rate))
    products = sorted(part.right.expr.atoms(sympy.Mul), key=sympy.default_sort_key)
    uses = ((form, each.args) for form in forms for each in products if form in each.args)
    form, factors = next(uses, (rate, ()))
    if rate.name == "t":
        return sympy.Mul(form, *(f for f in factors if str(1 / f) in PENALTIES))
    decays = (f for f in factors if names.get("t") in free_symbols(f) <= strangers - {rate})
    late = {scalar("t"): sympy.Integer(2)}
    return sympy.Mul(form, *(f for f in decays if not f.xreplace(late).is_nonpositive))


def _numeric_rate(reading: Reading, part: Part) -> sympy.Expr:
    """The number by which the step is a multiple of the gradient, or else its own coefficient."""
    setting = setting_of(reading, part)
    gradient = differentiate(reading.cost.expr, part.wrt, setting.free)
    step = part.wrt - carry_out(part.right.expr, setting.free)
    ratio = Probes(gradient, setting).ratio(step, gradient)
    if ratio is not None and ratio.is_number:
        return abs(ratio)
    longest = max(additive_terms(step), key=sympy.count_ops)
    return abs(longest.as_coeff_Mul()[0]) or sympy.S.One
