"""The zero of a gradient that can be solved for one parameter at a time."""

from collections.abc import Iterator

import sympy
from sympy import Expr

from gradproof.derive.estimates import only_squared
from gradproof.derive.explanation.lesson import Lesson
from gradproof.derive.explanation.proving import if_allowed
from gradproof.document import AlignedEquations, Block, Equation, listed, say
from gradproof.formulas.written import Mark, marked, minus, partial, replaced, times


def estimated(lesson: Lesson) -> Iterator[Block]:
    found, cost = lesson.estimates, lesson.objective.cost
    hats: dict[Expr, Expr] = {each.parameter: marked(each.parameter, Mark.HAT) for each in found}
    yield "Write each derivative as a product, to see where it is zero:"
    yield AlignedEquations(
        [
            Equation(partial(cost, e.parameter), times(e.factor, minus(e.unknown, e.value)), True)
            for e in found
        ]
    )
    yield "So the gradient is zero at:"
    yield AlignedEquations(
        [Equation(replaced(e.unknown, hats), replaced(e.value, hats)) for e in found]
    )
    divisors = {node.base for e in found for node in e.value.atoms(sympy.Pow) if node.exp == -1}
    if needed := [sympy.Ne(d, 0, evaluate=False) for d in divisors if not d.is_positive]:
        yield say("This needs {}.", listed([replaced(each, hats) for each in needed]))
    if lesson.extremum:
        for symbol in only_squared(lesson.derivation):
            template = "The sign of {} makes no difference to {}, so take {}."
            yield say(template, symbol, cost, sympy.Gt(symbol, 0, evaluate=False))
        falls = lesson.extremum == "maximum"
        before, after = ("positive", "negative")[:: 1 if falls else -1]
        template = (
            "Each derivative is {} before its zero and {} after it. So{} this is the global {} of "
            "{}, if it lies where {} is defined.{}"
        )
        order = say(", taking {} in that order,", listed(list(hats))) if len(found) > 1 else ""
        proviso = if_allowed(lesson.objective.facts, lesson.derivation.params)
        yield say(template, before, after, order, lesson.extremum, cost, cost, proviso)
    else:
        yield "The Hessian there tells whether this is a minimum, a maximum or a saddle."
