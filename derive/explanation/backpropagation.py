"""The document of a gradient in matrices: the forward pass, then the backward pass."""

from collections.abc import Iterator
from dataclasses import replace

import sympy
from sympy import Basic

from gradproof.derive.explanation import matrix_results
from gradproof.derive.explanation.conditions import matrix_conditions
from gradproof.derive.explanation.matrix_lesson import MatrixLesson
from gradproof.derive.explanation.problem import definitions
from gradproof.derive.explanation.proving import for_reading_back, given, not_imposed, stated
from gradproof.derive.explanation.stacked import stacking
from gradproof.derive.matrices.algebra import parts
from gradproof.derive.matrices.backward import GradientLine, gradient_name
from gradproof.derive.objective import unused
from gradproof.derive.steps.step import Rule
from gradproof.document import (
    AlignedEquations,
    Block,
    Document,
    Equation,
    Section,
    TableBlock,
    Text,
    equations_in,
    listed,
    say,
)
from gradproof.formulas.facts import Fact
from gradproof.formulas.matrix_expressions import Operation
from gradproof.formulas.printing.matrices import IDENTITY, ONES
from gradproof.formulas.printing.spelling import layer_of
from gradproof.formulas.symbols import scalar
from gradproof.formulas.written import EntrywiseProduct, Mark, Marked, minus, plus, times

_RULES = {
    Operation.ADD: "What is repeated along an axis gets the sum along that axis.",
    Operation.ENTRYWISE: "Entry by entry, multiply by the ordinary derivative.",
    Operation.PRODUCT: "In a product, each factor gets the gradient times the other, transposed.",
    Operation.SUM: "A sum passes its gradient to each of its entries.",
    Operation.SQUARED_NORM: "A squared norm gives twice what is inside it.",
    Operation.TRACE: "A trace gives the identity.",
    Operation.INVERSE: "An inverse gives minus its transpose, on each side of the gradient.",
    Operation.DETERMINANT: "A determinant gives itself, times the transposed inverse.",
    Operation.DIAGONAL: "A diagonal matrix keeps the diagonal of its gradient.",
    Operation.SOFTMAX: "Subtract the mean under the softmax, then multiply by the softmax.",
    Operation.LOG_SUM_EXP: "A log-sum-exp gives the softmax.",
}


def matrix_document(lesson: MatrixLesson) -> Document:
    later = [*_backward_pass(lesson), _gradient(lesson), *matrix_results.sections(lesson)]
    blocks = list(_forward_pass(lesson))
    blocks += _legend([*blocks, *later])
    sections = [Section("The forward pass" if lesson.deltas else "The problem", blocks, "problem")]
    facts = given([_stated(lesson, fact) for fact in lesson.problem.facts])
    facts += not_imposed(lesson.problem.facts, lesson.problem.parameters)
    if conditions := [*facts, *matrix_conditions(lesson)]:
        sections.append(Section("Where it holds", conditions, "conditions"))
    title = "Backpropagation" if lesson.backward.deltas else "The gradient in matrices"
    return Document(f"{title}, step by step", for_reading_back([*sections, *later]))


def _forward_pass(lesson: MatrixLesson) -> Iterator[Block]:
    problem, backward = lesson.problem, lesson.backward
    own = [lesson.definition(*pair, shaped=True) for pair in problem.definitions.items()]
    if (objective := lesson.objective) is not None:
        yield AlignedEquations(objective.in_notation(list(definitions(objective))))
        yield stacking(lesson)
    yield AlignedEquations(
        [*own, Equation(lesson.cost, lesson.write(problem.cost), lesson.is_restated)]
    )
    yield TableBlock(["Symbol", "Shape", "Meaning"], list(_inputs(lesson)), "lll")
    if problem.notes:
        yield say("As read, {}.", listed(problem.notes))
    if backward.added:
        values = "value a name" if len(backward.added) == 1 else "values names"
        yield f"To take one step at a time, give the inner {values}:"
        changed = [
            lesson.definition(name, value, shaped=True)
            for name, value in backward.forward.definitions.items()
            if value != problem.definitions.get(name)
        ]
        if backward.forward.cost != problem.cost:
            changed.append(Equation(lesson.cost, lesson.write(backward.forward.cost)))
        yield AlignedEquations(changed)
    yield from _axes(lesson)


def _axes(lesson: MatrixLesson) -> Iterator[Block]:
    """The directions that the formulas do not show."""
    backward = lesson.backward
    biases: dict[str, dict[str, None]] = {"row": {}, "column": {}}
    for name, value in (*backward.forward.definitions.items(), ("", backward.forward.cost)):
        for part in parts(value):
            for term in part.operands if part.operation is Operation.ADD else ():
                bias = term.operands[0] if term.operation is Operation.WIDEN else term
                is_repeated = part.shape[1:] and term.shape != part.shape and set(term.shape) - {1}
                if bias.name and is_repeated:
                    biases["column" if term.shape[-1] == 1 else "row"][bias.name] = None
            is_along = part.operation in (Operation.SOFTMAX, Operation.LOG_SUM_EXP)
            if is_along and len(matrix := part.operands[0].shape) > 1:
                kind = "softmax" if part.operation is Operation.SOFTMAX else "log-sum-exp"
                where = lesson.name(name) if name else lesson.cost
                along = "row" if part.axis == len(matrix) - 1 else "column"
                yield say("The {} in {} is taken along each {}.", kind, where, along)
    for along, names in biases.items():
        if names:
            verb = "is" if len(names) == 1 else "are"
            yield say("{} {} added to every {}.", lesson.names([*names]), verb, along)


def _inputs(lesson: MatrixLesson) -> Iterator[list[Text]]:
    """A row for each layer's parameters, and one for each other name."""
    problem = lesson.problem
    rows: dict[tuple[str, str], list[str]] = {}
    for name in sorted(problem.parameters, key=lambda name: (len(layer_of(name)), layer_of(name))):
        rows.setdefault(("parameter", layer_of(name) or name), []).append(name)
    for name, shape in problem.inputs.items():
        if name not in problem.parameters:
            rows["data" if shape else "constant", name] = [name]
    for (role, _), names in rows.items():
        shapes = [problem.inputs[name] for name in names]
        written = [
            lesson.dimensions(name) if problem.inputs[name] else "a number" for name in names
        ]
        meaning = {"parameter": "to be learned", "constant": "held fixed"}.get(role, "given")
        if role == "data" and problem.rows in shapes[0] and shapes[0].count(problem.rows) == 1:
            along = "row" if shapes[0][0] == problem.rows else "column"
            meaning = f"given, one {along if len(shapes[0]) > 1 else 'entry'} for each example"
        yield [lesson.names(names), listed(written), meaning]


def _stated(lesson: MatrixLesson, fact: Fact) -> Text:
    name = str(fact.name)
    shape = lesson.problem.inputs.get(name, ())
    return stated(fact, lesson.name(name), sum(size != 1 for size in shape))


def _legend(blocks: list[Block]) -> list[Block]:
    shown = sympy.Tuple(*(line.right for line in equations_in(blocks)))
    products = shown.atoms(EntrywiseProduct)
    marks = {each.mark for each in shown.atoms(Marked)}
    meanings: list[tuple[bool, Text]] = [
        (any(len(each.args) > 1 for each in products), "⊙ multiplies entry by entry"),
        (any(len(each.args) == 1 for each in products), "arrays are divided entry by entry"),
        (Mark.ENTRYWISE in marks, "a power with ⊙ is taken of each entry"),
        (shown.has(ONES), say("{} is a column of ones", ONES)),
        (Mark.INDICATOR in marks, say("{}[…] is 1 where its condition holds, else 0", ONES)),
        (shown.has(IDENTITY), say("{} is the identity", IDENTITY)),
    ]
    used = [meaning for is_used, meaning in meanings if is_used]
    return [say("Below, {}.", listed(used))] if used else []


def _backward_pass(lesson: MatrixLesson) -> Iterator[Section]:
    """A section for each run of lines that ends with some parameters."""
    backward, explained = lesson.backward, set[Operation]()
    runs: list[list[str]] = [[]]
    for name in backward.lines:
        is_next = runs[-1] and runs[-1][-1] in lesson.problem.parameters
        if backward.deltas and is_next and name not in lesson.problem.parameters:
            runs.append([])
        runs[-1].append(name)
    opening = "Work back from {}. The gradient by each name has the shape of that name."
    blocks: list[Block] = [say(opening, lesson.cost)]
    for run in runs:
        lines = [line for name in run for line in _worked(lesson, name, explained)]
        # A layer's weights and its bias have the same reason, which is given once.
        for at in range(len(lines) - 1, 0, -1):
            if lines[at - 1].reason[: len(lines[at].reason)] == lines[at].reason:
                lines[at] = replace(lines[at], reason="")
        parameters = [name for name in run if name in lesson.problem.parameters]
        title: Text = "The backward pass" if len(backward.lines) > len(parameters) else "The steps"
        if len(runs) > 1:
            layer, *others = {layer_of(name).lstrip("_") for name in parameters} or {""}
            through = f"layer {layer}" if layer and not others else lesson.names(parameters)
            title = ("The backward pass: ", through)
        yield Section(title, [*blocks, AlignedEquations(lines)], "partial")
        blocks = []


def _worked(lesson: MatrixLesson, name: str, explained: set[Operation]) -> Iterator[Equation]:
    """Each rule is explained where it is first used."""
    left: Basic | None = lesson.partial(name)
    for line in lesson.backward.lines[name]:
        why = reason(lesson, line, explained)
        explained.update(line.operations)
        if left is not None and name in lesson.deltas:
            yield Equation(lesson.deltas[name], left, reason=why)
            left, why = None, ""
        yield Equation(left, lesson.write.like(name, line.value), line.claim.proved, why)
        left = None


def reason(lesson: MatrixLesson, line: GradientLine, explained: set[Operation]) -> Text:
    match line.rule:
        case Rule.CHAIN:
            inner = [name for name in line.names if name != lesson.problem.name]
            start: Text = say("Differentiate {}.", lesson.cost)
            if inner and len(inner) == len(line.names):
                start = say("Chain rule, through {}.", lesson.names(inner))
            elif inner:
                both = "Add what comes through {} to what comes straight from {}."
                start = say(both, lesson.names(inner), lesson.cost)
            rules = [" " + _RULES[op] for op in line.operations if op in _RULES.keys() - explained]
            return (start, *rules)
        case Rule.SUBSTITUTE:
            return say("Substitute {}.", lesson.names(line.names))
        case Rule.SIMPLIFY:
            return "Multiply out, and cancel."
    return say("Use that {}.", listed([_stated(lesson, fact) for fact in line.facts]))


def _gradient(lesson: MatrixLesson) -> Section:
    backward = lesson.backward
    names = [n for n in backward.lines if n in backward.deltas or n in lesson.problem.parameters]
    kept = [n for n in backward.lines if n in names or n in backward.closed]
    lines = [
        Equation(
            lesson.name(gradient_name(name)),
            lesson.write.like(name, backward.result(name)),
            lesson.checked,
        )
        for name in kept
    ]
    rate = scalar(unused(lesson.taken, "alpha", "eta", "gamma"))
    first, *others = lesson.problem.parameters
    step = times(rate, lesson.partial(first))
    update = (plus if lesson.is_maximised else minus)(lesson.name(first), step)
    kind, way = ("ascent", "along") if lesson.is_maximised else ("descent", "against")
    blocks: list[Block] = [
        AlignedEquations(lines),
        say("Gradient {} steps {} the gradient, with a learning rate {}:", kind, way, rate),
        AlignedEquations([Equation(lesson.name(first), update, relation=":=")]),
    ]
    if others:
        blocks.append("Do the same for every parameter, with gradients from before the step.")
    return Section("The gradient", blocks, "gradient")
