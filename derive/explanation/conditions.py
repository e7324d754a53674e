"""Where the cost is defined, and where it has a derivative."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import sympy
from sympy import Basic
from sympy.core.function import AppliedUndef

from gradproof.derive.derivatives import Derivatives
from gradproof.derive.explanation.matrix_lesson import MatrixLesson
from gradproof.derive.objective import Objective
from gradproof.derive.steps.affine import depends
from gradproof.document import Text, listed, say
from gradproof.formulas.domain import (
    NONNEGATIVE,
    POSITIVE,
    Condition,
    Signs,
    conditions,
    simplest,
    switches,
)
from gradproof.formulas.printing import textbook
from gradproof.formulas.prover import proved_true
from gradproof.formulas.written import (
    evaluated,
    is_negative,
    negated,
    nodes,
    plus,
    replaced,
    unfolded,
)

_RELATIONS = {POSITIVE: sympy.Gt, NONNEGATIVE: sympy.Ge}


def conditions_of(derivation: Derivatives) -> tuple[Text, ...]:
    objective = derivation.objective
    cost = unfolded(objective.cost)
    domain = _unsettled(conditions(cost), [], objective)
    slopes = [conditions(unfolded(working.shown)) for working in derivation.workings]
    stricter = _unsettled((condition for each in slopes for condition in each), domain, objective)
    kinks = _distinct(each for each in switches(cost) if depends(each.expr, objective.symbols))
    sentences = []
    if domain:
        template = "So that the cost is defined, assume that {}."
        sentences.append(say(template, _stated(domain, objective)))
    if stricter:
        template = "The formulas for the derivatives {} {}."
        verb = "also need" if domain else "need"
        sentences.append(say(template, verb, _stated(stricter, objective)))
    if kinks:
        places = [say("{}{}", _place(kink, objective), _rows(kink, "some")) for kink in kinks]
        template = "The cost may have a kink where {}. The steps hold away from such points."
        sentences.append(say(template, listed(places, "or")))
    return tuple(sentences)


def matrix_conditions(lesson: MatrixLesson) -> Iterator[Text]:
    domain, write = lesson.domain, lesson.write
    needs: list[Text] = [say("{} is invertible", write(matrix)) for matrix in domain.invertible]
    for value, signs in domain.signs.items():
        needs.append((_compared(write(value), signs), " in every entry" if value.shape else ""))
    if needs:
        yield say("So that the formulas are defined, assume that {}.", listed(needs))
    if kinks := [sympy.Eq(write(value), 0, evaluate=False) for value in domain.kinks]:
        template = "The cost may have a kink where {} in some entry. The steps hold elsewhere."
        yield say(template, listed(kinks, "or"))


def _place(kink: Condition, objective: Objective) -> sympy.Eq:
    """u − v = 0 as u = v."""
    expr = _as_written(kink.expr, objective)
    if expr.is_Add and is_negative(expr.args[-1]):
        return sympy.Eq(plus(*expr.args[:-1]), negated(expr.args[-1]), evaluate=False)
    return sympy.Eq(expr, 0, evaluate=False)


def _unsettled(
    found: Iterable[Condition], given: Sequence[Condition], objective: Objective
) -> list[Condition]:
    """Those that do not follow from `given` or from the ones before them."""
    kept: list[Condition] = []
    for condition in _distinct(found):
        if not proved_true(
            _plain(condition), given=map(_plain, [*given, *kept]), facts=objective.facts
        ):
            kept.append(condition)
    return kept


def _plain(condition: Condition) -> Condition:
    return replace(condition, expr=evaluated(condition.expr))


def _distinct(found: Iterable[Condition]) -> list[Condition]:
    simple = (part for condition in found for part in simplest(condition))
    return list({(evaluated(each.expr), each.signs): each for each in simple}.values())


def _compared(expr: Basic, signs: Signs) -> Basic:
    return _RELATIONS.get(signs, sympy.Ne)(expr, 0, evaluate=False)


def _stated(found: Sequence[Condition], objective: Objective) -> Text:
    by_scope: dict[Text, list[Text]] = {}
    for condition in found:
        expr = _as_written(condition.expr, objective)
        if isinstance(condition.expr, AppliedUndef):
            statement = say("{} is real", expr.args[0])
        else:
            statement = _compared(expr, condition.signs)
        scope = " wherever that case applies" if condition.guards else _rows(condition, "every")
        by_scope.setdefault(scope, []).append(statement)
    return listed([say("{}{}", listed(each), scope) for scope, each in by_scope.items()])


def _rows(condition: Condition, quantifier: str) -> Text:
    indices = [limit[0] for limit in condition.limits if limit[0] in condition.expr.free_symbols]
    return say(" for {} {}", quantifier, listed(indices)) if indices else ()


def _as_written(expr: Basic, objective: Objective) -> Basic:
    """With the author's order and names, which the search for conditions has dropped."""
    own = {evaluated(node): node for node in reversed(list(nodes(objective.cost.value)))}
    plain = evaluated(expr)
    if plain in own:
        return own[plain]
    sorted_terms = textbook(plain, objective.names)
    parts = [node for node in nodes(sorted_terms) if node.args and evaluated(node) in own]
    return replaced(sorted_terms, {node: own[evaluated(node)] for node in parts})
