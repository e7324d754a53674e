"""What follows from a gradient in matrices: where it is zero, the Hessian, and convexity."""

from collections.abc import Iterator

import sympy

from gradproof.derive.explanation.matrix_lesson import MatrixLesson
from gradproof.derive.explanation.proving import if_allowed
from gradproof.derive.matrices import second_order
from gradproof.derive.matrices.algebra import named, names_in
from gradproof.derive.objective import unused
from gradproof.document import AlignedEquations, Block, Equation, Section, listed, say
from gradproof.formulas.symbols import count, scalar
from gradproof.formulas.written import Mark, Named, marked, partial

_MOST_SOLVED = 3


def sections(lesson: MatrixLesson) -> Iterator[Section]:
    if lesson.backward.deltas:
        return
    if solved := list(_solutions(lesson)):
        yield Section("Where the gradient is zero", solved, "closed-form")
    if lines := list(hessians(lesson)):
        blocks: list[Block] = ["Differentiate the gradient once more.", AlignedEquations(lines)]
        if lesson.curvature is None:
            blocks.append(
                "A point where the gradient is zero is a local minimum if the Hessian by all the "
                "parameters is positive definite there. Otherwise it may be a saddle or a maximum."
            )
        yield Section("The Hessian", blocks, "hessian")
    if convex := convexity(lesson):
        yield convex


def _solutions(lesson: MatrixLesson) -> Iterator[Block]:
    parameters, write = lesson.problem.parameters, lesson.write
    names = parameters if len(parameters) <= _MOST_SOLVED else ()
    found = [
        each for name in names if (each := second_order.linear_equation(lesson.backward, name))
    ]
    for equation in found:
        name = equation.parameter.name
        others = [other for other in parameters if other in names_in(equation.solution)]
        held = say(", with {} held fixed", lesson.names(others)) if others else ""
        opening = "The gradient by {} is linear in it{}. Set it to zero, and gather the terms:"
        yield say(opening, lesson.name(name), held)
        how = "Multiply by the inverse." if equation.parameter.shape else "Divide."
        lines = [
            Equation(write(equation.left), write(equation.right), lesson.backward.checked),
            Equation(lesson.name(name), write(equation.solution), equation.is_solved, how),
        ]
        yield AlignedEquations(lines[:1] if equation.left == equation.parameter else lines)
        if equation.ridge is not None:
            template = "If {} is positive, the matrix is positive definite and has an inverse."
            yield say(template, write(equation.ridge))
        elif names_in(equation.matrix):
            need = "to be invertible" if equation.matrix.shape else "not to be zero"
            yield say("This needs {} {}.", write(equation.matrix), need)
    if len(found) == len(parameters) > 1 and lesson.curvature is None:
        yield "These can be applied in turn, each with the latest values of the others."


def hessians(lesson: MatrixLesson) -> Iterator[Equation]:
    """By the one parameter that is a vector, if there is just one and no matrix."""
    parameters, shapes = lesson.problem.parameters, lesson.backward.shapes
    arrays = [name for name in parameters if shapes[name]]
    if len(arrays) != 1 or len(shapes[arrays[0]]) != 1:
        return
    if (found := second_order.hessian(lesson.backward, arrays[0])) is not None:
        vector = lesson.name(arrays[0])
        label = partial(lesson.cost, marked(vector, Mark.TRANSPOSE), vector)
        if len(parameters) == 1:
            label = marked(lesson.cost, Mark.HESSIAN)
        yield Equation(label, lesson.write(found), lesson.backward.checked)


def convexity(lesson: MatrixLesson) -> Section | None:
    if (curvature := lesson.curvature) is None:
        return None
    names = list(curvature.second_derivatives)
    inner = [name for name in names if name not in lesson.problem.parameters]
    opening = say(
        "{} is a sum of terms that each hold one entry of {}.",
        lesson.cost,
        listed([lesson.name(name) for name in names], "or"),
    )
    indices = [count(unused(lesson.taken, *wishes)) for wishes in (("i", "r"), ("j", "s"))]
    # By an entry of w, the cost itself also bends through Xw, so the terms get a letter.
    term, lines = scalar(unused(lesson.taken, "phi", "psi", "g")), []
    for name, second in curvature.second_derivatives.items():
        at = indices[: len(second.shape)]
        entry = lesson.entry(named(name, second.shape), at)
        lines.append(
            Equation(partial(Named(term, term), entry, entry), lesson.entry(second, at), True)
        )
    sign, kind, best = ("negative", "convex", "minimum")
    if not curvature.is_convex:
        sign, kind, best = ("positive", "concave", "maximum")
    assumed = [sympy.Ge(lesson.name(name), 0, evaluate=False) for name in curvature.assumed]
    given = say(", given {}", listed(assumed)) if assumed else ""
    verb = "is" if len(inner) == 1 else "are"
    affine = say(", and {} {} affine in the parameters", lesson.names(inner), verb) if inner else ""
    closing = say(
        "{} never {}{}{}. So {} is {}: every point where the gradient is zero is a global {}.{}",
        *(
            "That is" if len(lines) == 1 else "They are",
            sign,
            given,
            affine,
            lesson.cost,
            kind,
            best,
            if_allowed(lesson.problem.facts, lesson.problem.parameters),
        ),
    )
    blocks = [
        say("{} Write {} for the part that holds one, and differentiate it twice:", opening, term),
        AlignedEquations(lines),
        closing,
    ]
    return Section(f"Every local {best} is global", blocks, "convexity")
