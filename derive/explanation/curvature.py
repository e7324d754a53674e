"""The Hessian, and why a sum of squares has no false minimum."""

from collections.abc import Iterator, Sequence

import sympy
from sympy import Expr

from gradproof.derive.derivatives import Derivatives
from gradproof.derive.explanation.lesson import Lesson
from gradproof.derive.explanation.matrices import MatrixForm
from gradproof.derive.explanation.matrix_results import hessians
from gradproof.derive.explanation.proving import if_allowed, worked
from gradproof.derive.steps.affine import depends, is_affine, linear_part
from gradproof.derive.steps.collect import collected
from gradproof.derive.steps.step import same
from gradproof.document import AlignedEquations, Block, Equation, Section, listed, say
from gradproof.formulas.written import (
    Mark,
    Named,
    evaluated,
    factors_of,
    marked,
    nodes,
    plus,
    power,
    rebuilt,
    replaced,
    times,
    unfolded,
)


def hessian(lesson: Lesson, form: MatrixForm | None, *, convex: bool) -> Iterator[Section]:
    derivation, name = lesson.derivation, lesson.hessian
    if workings := lesson.shown_hessian_workings:
        steps = (*map(worked, workings), *_about_deltas(derivation))
        yield Section("The second derivatives", steps, "hessian-steps", folded=True)
    label = marked(lesson.objective.cost, Mark.HESSIAN)
    kind = "is the second derivative" if lesson.is_one_number else "holds the second derivatives"
    blocks: list[Block] = [say("The Hessian {} {}.", name, kind)]
    if form is not None:
        checked = derivation.hessian_checked
        proved = form.agrees(times(form.hessian, lesson.direction), lesson.hessian_times_direction)
        lines = [Equation(name, label), Equation(None, form.hessian, proved and checked)]
        if lesson.system is not None and lesson.system.is_small and len(derivation.params) <= 3:
            lines.insert(1, Equation(None, _entries(derivation), checked))
        blocks.append(AlignedEquations(lines))
    else:
        results = [
            Equation(each.start, each.shown, each.checked and derivation.checked)
            for each in derivation.hessian_workings.values()
        ]
        results += hessians(lesson.in_matrices) if lesson.in_matrices else ()
        blocks.append(AlignedEquations(results))
        blocks += [] if workings else _about_deltas(derivation)
    text = "A point where the gradient is zero is {} minimum if {} is positive definite{}"
    is_settled = convex or lesson.extremum is not None
    if lesson.system is None and not is_settled:
        rest = " there. Whether this cost has other local minima is not examined."
        blocks.append(say(text, "a local", name, rest))
    elif not is_settled:
        rest = ". Otherwise it may be a saddle or a maximum, and there may be no minimum at all."
        rest += if_allowed(lesson.objective.facts, derivation.params)
        blocks.append(say(text, "the one", name, rest))
    yield Section("The Hessian", blocks, "hessian")


def _about_deltas(derivation: Derivatives) -> list[Block]:
    entries = sympy.Tuple(*(each.shown for each in derivation.hessian_workings.values()))
    return [
        say("{} is 1 where {}, and otherwise 0.", delta, sympy.Eq(*delta.args, evaluate=False))
        for delta in sorted(entries.atoms(sympy.KroneckerDelta), key=str)[:1]
    ]


def _entries(derivation: Derivatives) -> sympy.ImmutableMatrix:
    workings, size = derivation.hessian_workings, range(len(derivation.params))
    return sympy.ImmutableMatrix(
        [[workings[min(row, at), max(row, at)].shown for at in size] for row in size]
    )


def _squares(expr: Expr, symbols: Sequence[Expr], assumed: list[Expr]) -> Expr | None:
    """The terms of a sum of squares, each without the constant inside it. Otherwise None.

    Coefficients that are not plainly positive are added to `assumed`.
    """
    if is_affine(expr, symbols):
        return sympy.S.Zero
    if expr.is_Pow and expr.exp == 2:
        base = expr.base.args[0] if isinstance(expr.base, sympy.Abs) else expr.base
        return power(linear_part(base, symbols), 2) if is_affine(base, symbols) else None
    if isinstance(expr, sympy.Sum):
        inner = _squares(expr.function, symbols, assumed)
        return None if inner is None else rebuilt(expr, [inner, *expr.limits])
    parts = factors_of(expr) if expr.is_Mul else expr.args if expr.is_Add else []
    varying = [part for part in parts if depends(part, symbols)]
    if expr.is_Mul and len(varying) == 2 and same(*varying):
        varying = [power(varying[0], 2)]
    found = [_squares(part, symbols, assumed) for part in varying]
    if not found or None in found or (expr.is_Mul and len(found) > 1):
        return None
    if expr.is_Add:
        return plus(*found)
    constants = [part for part in parts if not depends(part, symbols)]
    if any(evaluated(constant).is_negative for constant in constants):
        return None
    assumed += [constant for constant in constants if not evaluated(constant).is_nonnegative]
    return times(*constants, *found)


def convexity(lesson: Lesson) -> Section | None:
    objective = lesson.objective
    doubtful: list[Expr] = []
    squares = lesson.system and _squares(unfolded(objective.cost), objective.symbols, doubtful)
    if squares is None or collected(squares) == 0:
        return None
    moves = list(zip(objective.parameters, lesson.direction_entries, strict=True))
    names = {
        node: move if one.size is None else move.base[node.indices]
        for node in nodes(squares)
        for one, move in moves
        if (node.is_Symbol or node.is_Indexed) and depends(node, [one.symbol])
    }
    total = replaced(squares, names)
    total = collected(times(2, total), {node for node in nodes(total) if not node.is_Mul})
    products = zip(moves, lesson.hessian_times_direction, strict=True)
    value = plus(*(one.summed(one.index, times(move, row)) for (one, move), row in products))
    direction = lesson.direction
    if lesson.is_one_number:
        bend = Named(times(lesson.hessian, power(direction, 2)), value)
        along = say("For any change {}", direction)
    else:
        bend = Named(times(marked(direction, Mark.TRANSPOSE), lesson.hessian, direction), value)
        entries = listed(lesson.direction_entries)
        along = say("Along any direction {}, with entries {}", direction, entries)
    proved = lesson.derivation.hessian_checked and same(bend, total)
    assumed = [sympy.Ge(each, 0, evaluate=False) for each in dict.fromkeys(doubtful)]
    blocks = (
        say("{}, the cost bends by a sum of squares:", along),
        AlignedEquations([Equation(bend, total, proved)]),
        say(
            "That is never negative{}, so the cost is convex: every point where the gradient is "
            "zero, and so every local minimum, is a global minimum.{}",
            say(", given {}", listed(assumed)) if assumed else "",
            if_allowed(objective.facts, lesson.derivation.params),
        ),
    )
    return Section("Every local minimum is global", blocks, "convexity")
