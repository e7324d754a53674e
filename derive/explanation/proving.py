"""Equations that get their mark from a check of exactly what they show."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import sympy
from sympy import Basic, Expr

from gradproof.derive.steps.working import Working
from gradproof.document import AlignedEquations, Equation, Section, TableBlock, Text, listed, say
from gradproof.formulas import facts
from gradproof.formulas.indices import substitute
from gradproof.formulas.printing.matrices import IDENTITY
from gradproof.formulas.written import Mark, Marked, Named, evaluated

# The other sections use symbols that they define only in words, so they cannot be read back.
_SELF_CONTAINED = ("problem", "partial", "gradient", "hessian-steps")


def for_reading_back(sections: Iterable[Section]) -> list[Section]:
    return [replace(section, read_back=section.key in _SELF_CONTAINED) for section in sections]


def with_values(expr: Expr, values: Mapping[Expr, Expr]) -> Expr:
    return substitute(evaluated(expr), {key: evaluated(value) for key, value in values.items()})


def symbol_table(meanings: Iterable[tuple[Basic, Text]]) -> TableBlock:
    return TableBlock(["Symbol", "Meaning"], list(meanings), "lp")


def worked(working: Working) -> AlignedEquations:
    lefts = [working.start, *[None] * (len(working.steps) - 1)]
    return AlignedEquations(
        tuple(
            Equation(left, step.shown, step.checked, step.reason)
            for left, step in zip(lefts, working.steps, strict=True)
        )
    )


def same_matrices(left: Expr, right: Expr, numbers: Collection[Expr]) -> bool:
    """Equality in an algebra where only `numbers` commute, so for matrices of any size."""
    letters: dict[Basic, sympy.Dummy] = {}

    def algebra(expr: Expr) -> Expr:
        if isinstance(expr, Named):
            return algebra(expr.value)
        if expr.is_Number or expr in numbers:
            return expr
        if expr.is_Add or expr.is_Mul or expr.is_Pow:
            return expr.func(*map(algebra, expr.args))
        if isinstance(expr, Marked) and expr.mark is Mark.INVERSE:
            return algebra(expr.body) ** -1
        if expr == IDENTITY:
            return sympy.S.One
        return letters.setdefault(expr, sympy.Dummy(commutative=False))

    return bool(sympy.expand(algebra(left) - algebra(right)) == 0)


def given(facts: Sequence[Text]) -> list[Text]:
    return [say("It is given that {}.", listed(facts))] if facts else []


def _is_constrained(known: Sequence[facts.Fact], parameters: Collection[str]) -> bool:
    """What is stated of a parameter's values is a constraint, which a gradient does not see."""
    return any(str(fact.name) in parameters and type(fact) is not facts.Symmetric for fact in known)


def not_imposed(known: Sequence[facts.Fact], parameters: Collection[str]) -> list[Text]:
    text = (
        "The steps and solutions below do not impose what is given of the parameters. A zero of "
        "the gradient solves the constrained problem only if it meets those constraints."
    )
    return [text] * _is_constrained(known, parameters)


def if_allowed(known: Sequence[facts.Fact], parameters: Collection[str]) -> str:
    """What must follow any sentence that calls a zero of the gradient the optimum."""
    text = (
        " That is so only if the point satisfies what is given of the parameters. If none does, "
        "the constrained optimum is elsewhere, and is not found here."
    )
    return text * _is_constrained(known, parameters)


def stated(fact: facts.Fact, name: Expr, rank: int) -> Text:
    """A fact about a name with that many indices, as a clause."""
    match fact:
        case facts.SumsToOne(axis=axis):
            part = f"each {'row' if axis else 'column'} of " if rank > 1 else ""
            what = "is one-hot" if isinstance(fact, facts.OneHot) else "adds up to 1"
            return (part, name, " ", what)
        case facts.OneOf(values=values):
            return say("each entry of {} is {}", name, listed(values, "or"))
        case facts.ClassLabel(classes=classes):
            return say("each entry of {} is a class from 1 to {}", name, classes)
        case facts.Inequality(relation=relation, bound=bound):
            return sympy.Rel(name, bound, relation, evaluate=False)
    kind = "positive definite" if isinstance(fact, facts.PositiveDefinite) else "symmetric"
    return say("{} is {}", name, kind)
