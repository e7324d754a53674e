"""A derivation for other programs: plain values for JSON, and its steps in LaTeX."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import sympy

from gradproof.derive.derivatives import Derivatives
from gradproof.derive.explanation.lesson import Lesson
from gradproof.derive.explanation.problem import definitions
from gradproof.derive.steps.step import Rule, Step
from gradproof.derive.steps.working import Working
from gradproof.document import Equation, Text
from gradproof.formulas.display.terminal import on_one_line
from gradproof.formulas.printing import latex, latex_lines

_PAGE_WIDTH = 56


def steps_in_latex(derivation: Derivatives) -> str:
    derivation = derivation.general or derivation
    workings = (*derivation.workings, *Lesson(derivation).shown_hessian_workings)
    lines = [*definitions(derivation.objective), *(line for w in workings for line in by_rule(w))]
    return aligned(derivation.objective.in_notation(lines))


def by_rule(working: Working) -> Iterator[Equation]:
    for at, step in enumerate(working.steps):
        yield Equation(None if at else working.start, step.shown, step.checked, step.rule)


def aligned(lines: Iterable[Equation]) -> str:
    """An `align*`, in which each line's rule follows it."""
    rows = []
    for line in lines:
        left = "" if line.left is None else latex(line.left) + " "
        right = " \\\\\n&\\quad ".join(latex_lines(line.right, _PAGE_WIDTH))
        unchecked = " (unchecked)" if line.proved is False else ""
        note = rf" && \text{{{line.reason}{unchecked}}}" if isinstance(line.reason, Rule) else ""
        rows.append(f"{left}&= {right}{note}")
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"


def record_of_gradient(derivation: Derivatives, conditions: Iterable[Text]) -> dict[str, Any]:
    """Formulas are in SymPy's syntax."""
    told = derivation.general or derivation
    return {
        "params": list(derivation.params),
        "cost": _formula(derivation.cost),
        "gradient": _formulas(derivation.gradient),
        "steps": _steps(told.steps, told),
        "checked": derivation.checked,
        "conditions": [on_one_line(sentence) for sentence in conditions],
    }


def record_of_hessian(derivation: Derivatives) -> dict[str, Any]:
    # With many named weights, each entry of the closed form would repeat the whole Hessian.
    told = derivation.general or derivation
    lesson = Lesson(told)
    if not lesson.has_hessian:
        return {}
    solution = lesson.system and lesson.system.solution()
    return {
        "hessian": [[_formula(entry) for entry in row] for row in told.hessian.tolist()],
        "hessian_steps": _steps(told.hessian_steps, told),
        "closed_form": solution and _formulas(solution),
    }


def _formulas(by_name: Mapping[str, sympy.Basic]) -> dict[str, str]:
    # Named weights share one long residual, which is printed only once.
    printer = sympy.StrPrinter({"order": "none"})
    printer._print_Add = cache(printer._print_Add)
    return {name: printer.doprint(expr) for name, expr in by_name.items()}


def _formula(expr: sympy.Basic) -> str:
    return str(sympy.sstr(expr, order="none"))


def _steps(steps: Iterable[Step], derivation: Derivatives) -> list[dict[str, Any]]:
    return [
        {
            "rule": str(step.rule),
            "before": _formula(step.before),
            "after": _formula(step.after),
            "checked": step.checked,
            "reason": on_one_line(step.reason),
            "latex": latex(derivation.objective.in_notation(step.shown)),
        }
        for step in steps
    ]
