"""The result of `derive` for a cost in matrices, or for a network."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy
from sympy import Expr

from gradproof.derive.derivation import Derivation, derivation_of
from gradproof.derive.explanation.backpropagation import matrix_document, reason
from gradproof.derive.explanation.conditions import matrix_conditions
from gradproof.derive.explanation.curvature import convexity
from gradproof.derive.explanation.export import (
    aligned,
    by_rule,
    record_of_gradient,
    record_of_hessian,
)
from gradproof.derive.explanation.lesson import Lesson
from gradproof.derive.explanation.matrix_gradient import gradient_in_latex
from gradproof.derive.explanation.matrix_lesson import MatrixLesson
from gradproof.derive.explanation.rates import rates
from gradproof.derive.matrices.algebra import names_in
from gradproof.derive.matrices.backward import BackwardPass
from gradproof.derive.matrices.lifting import with_row
from gradproof.derive.objective import Objective
from gradproof.derive.steps.step import Step
from gradproof.derive.steps.working import Working
from gradproof.document import Document, Equation, Section, say
from gradproof.errors import InputError
from gradproof.formulas.written import evaluated


class MatrixDerivation(Derivation):
    """Its steps are those of a backward pass.

    Index formulas write every name out, and grow with the square of a network's depth. So they are
    made only when they are asked for.
    """

    def __init__(self, lesson: MatrixLesson, in_indices: Callable[[], Objective]) -> None:
        self.lesson, self.backward, self._in_indices = lesson, lesson.backward, in_indices

    @property
    def backward_pass(self) -> BackwardPass | None:
        objective = self.lesson.objective
        is_one_example = objective and objective.row is not None and objective.rows is None
        return None if is_one_example else self.backward

    @cached_property
    def objective(self) -> Objective:
        return self.lesson.objective or self._in_indices()

    @cached_property
    def _by_indices(self) -> Derivation:
        if self._has_matrix:
            raise InputError(
                "The second derivatives by a matrix have four indices, and are not worked out. "
                "Name a vector or a number with params."
            )
        return derivation_of(self.objective)

    @property
    def _has_matrix(self) -> bool:
        return any(len(parameter.indices) > 1 for parameter in self.parameters)

    @property
    def params(self) -> tuple[str, ...]:
        return self.lesson.problem.parameters

    @cached_property
    def cost(self) -> Expr:
        return evaluated(self.objective.cost)

    @cached_property
    def gradient(self) -> dict[str, Expr]:
        backward, found = self.backward, {}
        for parameter in self.parameters:
            value, indices = backward.gradient[parameter.name], iter(parameter.indices)
            at = [sympy.S.One if size == 1 else next(indices) for size in value.shape]
            found[parameter.name] = with_row(
                backward.checker.entry(backward.in_inputs(value), at), self.objective
            )
        return found

    @property
    def workings(self) -> tuple[Working, ...]:
        return self._by_indices.workings

    @cached_property
    def hessian(self) -> sympy.ImmutableMatrix:
        return self._by_indices.hessian

    @cached_property
    def closed_form(self) -> dict[str, Expr] | None:
        return None if self._has_matrix or self.backward.deltas else self._by_indices.closed_form

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for name in self.backward.lines for step in self._working(name).steps)

    def _working(self, name: str) -> Working:
        lesson, checker, steps = self.lesson, self.backward.checker, []
        for line in self.backward.lines[name]:
            shown, why = lesson.write.like(name, line.value), reason(lesson, line, set())
            sizes = checker.ranges(line.value.shape)
            steps.append(Step(line.rule, *line.claim.sides, shown, why, sizes, checker.facts))
        return Working(lesson.partial(name), tuple(steps))

    @property
    def checked(self) -> bool:
        return self.lesson.checked

    @cached_property
    def matrix_gradient(self) -> dict[str, str] | None:
        return gradient_in_latex(self.lesson)

    @cached_property
    def document(self) -> Document:
        document = matrix_document(self.lesson)
        return replace(document, blocks=[*document.blocks, *self._rates()])

    def _rates(self) -> Iterator[Section]:
        """The stable learning rates, for a sum of squares of terms that are linear in vectors."""
        curvature = self.lesson.curvature
        if curvature is None or self._has_matrix:
            return
        if any(
            names_in(each).keys() - {*curvature.assumed}
            for each in curvature.second_derivatives.values()
        ):
            return
        lesson = Lesson(self._by_indices)
        if convexity(lesson) and lesson.system and not lesson.system.is_singular:
            section = rates(lesson)
            opening = say("Write {} for the Hessian by all the parameters.", lesson.hessian)
            yield replace(section, blocks=[opening, *section.blocks], read_back=False)

    def latex(self) -> str:
        backward, lesson = self.backward, self.lesson
        lines = [lesson.definition(*pair) for pair in backward.forward.definitions.items()]
        lines.append(Equation(lesson.cost, lesson.write(backward.forward.cost)))
        for name in backward.lines:
            if name in lesson.deltas:
                lines.append(Equation(lesson.deltas[name], lesson.partial(name)))
            lines += by_rule(self._working(name))
        return aligned(lines)

    _repr_latex_ = latex

    def to_dict(self) -> dict[str, Any]:
        record = record_of_gradient(self, matrix_conditions(self.lesson))
        if not (self._has_matrix or self.backward.deltas):
            record |= record_of_hessian(self._by_indices)
        return record | {"matrix_gradient": self.matrix_gradient}
