"""How descent behaves on a convex quadratic cost: which rates work, and how fast."""

from collections.abc import Iterator

import sympy
from sympy import Expr

from gradproof.derive.explanation.lesson import Lesson
from gradproof.derive.explanation.proving import not_imposed, same_matrices, with_values
from gradproof.derive.steps.step import same
from gradproof.document import AlignedEquations, Block, Equation, Section, Text, say
from gradproof.formulas.printing.matrices import IDENTITY
from gradproof.formulas.symbols import array, count
from gradproof.formulas.written import (
    Mark,
    Named,
    evaluated,
    marked,
    minus,
    negated,
    over,
    plus,
    power,
    times,
)

_ONE, _TWO = sympy.S.One, sympy.Integer(2)


def rates(lesson: Lesson) -> Section:
    vector, rate, hessian = lesson.vector, lesson.rate, lesson.hessian
    time, minimum = count(lesson.objective.unused("t", "k", "p")), marked(vector, Mark.STAR)

    def at(symbol: sympy.Symbol, later: int = 0) -> Expr:
        return marked(array(symbol.name)[plus(time, sympy.Integer(later))], Mark.ROW_ABOVE)

    letter = lesson.letter("e", "d", "epsilon")
    error = Named(at(letter), minus(at(vector), minimum))
    slope, linear = times(hessian, error), _gradient_is_linear(lesson)
    next_point = Named(at(vector, 1), minus(at(vector), times(rate, slope)))

    def follows(left: Expr, right: Expr, reason: Text = "") -> Equation:
        return Equation(left, right, linear and same_matrices(left, right, [rate]), reason)

    next_error = Named(at(letter, 1), minus(next_point, minimum))
    shrunk = times(minus(_ONE if lesson.is_one_number else IDENTITY, times(rate, hessian)), error)
    why = say("The gradient is linear in {}, and zero at {}.", vector, minimum)
    recursion = [
        Equation(lesson.gradient, slope, linear, why),
        follows(next_error, shrunk, say("Subtract {} from both sides of the update.", minimum)),
    ]
    column = "" if lesson.is_one_number else say("As a column, the parameters are {}. ", vector)
    is_constrained = not_imposed(lesson.objective.facts, lesson.derivation.params)
    suppose = "Leave the constraints aside, and suppose" if is_constrained else "Suppose"
    opening = f"{{}}{suppose} that there is one minimum, {{}}. After {{}} steps the error is {{}}."
    closing = (
        "There is no need to lower {} on the way. Each step is proportional to the error, so the "
        "steps shrink by themselves:"
    )
    blocks = [
        say(opening, column, minimum, time, sympy.Eq(error.label, error.value, evaluate=False)),
        AlignedEquations(recursion),
        *(_for_one_number(rate, hessian) if lesson.is_one_number else _by_eigenvalues(lesson)),
        say(closing, rate),
        AlignedEquations([follows(minus(next_point, at(vector)), negated(times(rate, slope)))]),
    ]
    return Section("Choosing the learning rate", blocks, "rate")


def _gradient_is_linear(lesson: Lesson) -> bool:
    """Whether moving by u adds Au to the gradient."""
    moves = zip(lesson.objective.symbols, lesson.direction_entries, strict=True)
    shifted = {symbol: plus(symbol, move) for symbol, move in moves}
    pairs = zip(lesson.derivation.gradient.values(), lesson.hessian_times_direction, strict=True)
    return lesson.derivation.checked and all(
        same(minus(with_values(slope, shifted), slope), gain) for slope, gain in pairs
    )


def _factor(rate: Expr, eigenvalue: Expr) -> Expr:
    """What one step multiplies the error by, along an eigenvector."""
    return minus(_ONE, times(rate, eigenvalue))


def _is_small(factor: Expr) -> sympy.Lt:
    return sympy.Lt(sympy.Abs(factor, evaluate=False), 1, evaluate=False)


def _stable_range(rate: Expr, eigenvalue: Expr) -> AlignedEquations:
    limit = over(_TWO, eigenvalue)
    # In αλ the condition is a quadratic inequality. Its solutions must end at the limit.
    product = sympy.Dummy(real=True)
    factor = evaluated(_factor(over(product, eigenvalue), eigenvalue))
    stable = sympy.solve_poly_inequality(sympy.Poly(factor**2 - 1, product), "<")
    proved = stable == [sympy.Interval.open(0, evaluated(limit) * eigenvalue)]
    return AlignedEquations(
        [Equation(sympy.Lt(0, rate, evaluate=False), limit, proved, relation="<")]
    )


def _for_one_number(rate: Expr, curvature: Expr) -> Iterator[Block]:
    best = over(_ONE, curvature)
    lands = same(_factor(best, curvature), sympy.S.Zero)
    condition = _is_small(_factor(rate, curvature))
    yield say("So descent converges from every start exactly when {}:", condition)
    yield _stable_range(rate, curvature)
    yield "The best rate makes the factor zero, and reaches the minimum in one step:"
    yield AlignedEquations([Equation(marked(rate, Mark.STAR), best, lands)])


def _by_eigenvalues(lesson: Lesson) -> Iterator[Block]:
    rate = lesson.rate
    each, least, greatest = map(lesson.eigenvalue, ("", "_min", "_max"))
    factor = _factor(rate, each)
    text = (
        "Along an eigenvector of {} with eigenvalue {}, each step multiplies the error by {}. "
        "Descent converges from every start exactly when {} for all the eigenvalues, which are "
        "positive, from {} to {}. The largest sets the limit:"
    )
    yield say(text, lesson.hessian, each, factor, _is_small(factor), least, greatest)
    yield _stable_range(rate, greatest)
    if [one.size for one in lesson.objective.parameters] == [None, None]:
        yield "With two parameters, the eigenvalues are:"
        yield _two_eigenvalues(array(lesson.hessian.name), least, greatest)

    best = Named(marked(rate, Mark.STAR), over(_TWO, plus(least, greatest)))
    ratio = Named(lesson.letter("kappa", "K"), over(greatest, least))
    shrink = Named(lesson.letter("rho", "q"), _factor(best, least))
    speed = over(minus(ratio, _ONE), plus(ratio, _ONE))
    yield say(
        "A larger rate helps the flattest direction and overshoots in the steepest. The best fixed "
        "rate balances the two, {}:",
        sympy.Eq(_factor(rate, least), negated(_factor(rate, greatest)), evaluate=False),
    )
    worst = "The factor that is left in the worst direction."
    lines = [
        Equation(best.label, best.value, same(shrink, negated(_factor(best, greatest)))),
        Equation(ratio.label, ratio.value, reason="The condition number."),
        Equation(shrink.label, speed, same(shrink, speed), worst),
    ]
    yield AlignedEquations(lines)
    text = (
        "At that rate the length of the error shrinks by a factor of {} or better at every step. "
        "For a large {}, one more correct digit takes about {} steps, which is why inputs on very "
        "different scales should be standardised."
    )
    yield say(text, shrink, ratio, times(over(sympy.log(10), _TWO), ratio))


def _two_eigenvalues(entry: sympy.IndexedBase, least: Expr, greatest: Expr) -> AlignedEquations:
    first, cross, last = entry[1, 1], entry[1, 2], entry[2, 2]
    root = power(plus(power(minus(first, last), 2), times(4, power(cross, 2))), sympy.S.Half)
    lines = []
    for eigenvalue, sign in ((greatest, root), (least, negated(root))):
        value = over(plus(first, last, sign), _TWO)
        determinant = times(minus(first, value), minus(last, value))
        lines.append(Equation(eigenvalue, value, same(determinant, power(cross, 2))))
    return AlignedEquations(lines)
