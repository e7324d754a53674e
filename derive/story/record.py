"""A derivation as plain values, for JSON. Formulas are in SymPy's syntax."""

from collections.abc import Iterable
from typing import Any

import sympy

from gradproof.derive.derivation import Derivation
from gradproof.derive.printing import latex
from gradproof.derive.steps.step import Step
from gradproof.derive.story.terminal import sentence_in_text


def record_of(derivation: Derivation) -> dict[str, Any]:
    # With many named weights, each entry of the closed form would repeat the whole Hessian.
    told = derivation.general or derivation
    solution = told.closed_form
    return {
        "params": list(derivation.params),
        "cost": _formula(derivation.cost),
        "gradient": {name: _formula(entry) for name, entry in derivation.gradient.items()},
        "hessian": [[_formula(entry) for entry in row] for row in told.hessian.tolist()],
        "closed_form": solution and {name: _formula(entry) for name, entry in solution.items()},
        "steps": _steps(told.steps, told),
        "hessian_steps": _steps(told.hessian_steps, told),
        "conditions": [sentence_in_text(sentence) for sentence in told.conditions],
        "checked": derivation.checked,
    }


def _formula(expr: sympy.Basic) -> str:
    return str(sympy.sstr(expr, order="none"))


def _steps(steps: Iterable[Step], derivation: Derivation) -> list[dict[str, Any]]:
    return [
        {
            "rule": str(step.rule),
            "before": _formula(step.before),
            "after": _formula(step.after),
            "checked": step.checked,
            "reason": sentence_in_text(step.reason),
            "latex": latex(derivation.objective.in_notation(step.shown)),
        }
        for step in steps
    ]
