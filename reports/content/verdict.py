"""Reports on a claim, on code, and on a written derivation."""

from collections.abc import Mapping
from typing import Any, Literal

import sympy

from gradproof.derive.steps.working import first_derivative
from gradproof.derive.story.proving import worked
from gradproof.derive.written import Named
from gradproof.reports.content.derivation import story_block
from gradproof.reports.document import (
    Block,
    Bullets,
    Callout,
    Code,
    Document,
    Equation,
    Equations,
    Listing,
    Section,
    Strong,
    Table,
    paragraph,
    say,
    text,
)
from gradproof.reports.wording import in_full, typeset
from gradproof.verify.steps.result import Line, StepsVerdict
from gradproof.verify.verdict import Counterexample, Mistake, Status, Verdict

_TONES: Mapping[Status, Literal["good", "bad", "unsure"]] = {
    Status.PROVED: "good",
    Status.AGREES: "good",
    Status.REFUTED: "bad",
    Status.UNDECIDED: "unsure",
}
_TITLES = {
    Status.PROVED: "The claim is proved",
    Status.AGREES: "The code agrees with the numerical check",
    Status.REFUTED: "The claim is refuted",
    Status.UNDECIDED: "The claim is undecided",
}
_STANDING = {
    Status.PROVED: "The claim and the true result were reduced to one normal form, by multiplying "
    "out and splitting their sums, and came out the same. That is algebra, not a test on examples: "
    "it holds for all data, parameters and sizes, wherever the formulas are defined.",
    Status.AGREES: "This is numerical evidence at the points that were tried. It is not a proof.",
    Status.UNDECIDED: "No proof was found, and no counterexample. It may be right or wrong.",
}
_MISTAKES = {
    Mistake.SIGN: "The sign is wrong",
    Mistake.FACTOR: "A constant factor is wrong",
    Mistake.CHAIN_RULE: "The chain rule has lost an inner derivative",
    Mistake.WRONG_PARAMETER: "It uses the wrong parameter, variable or index",
    Mistake.MISSING_SUM: "A sum over the rows is missing",
    Mistake.PENALTY: "The penalty term is wrong",
    Mistake.SHAPE: "The shapes do not fit",
    Mistake.NOT_SIMULTANEOUS: "The parameters are not updated at the same time",
}
_COST, _UPDATE, _CORRECT = "Cost", "Update", "Correct"
_VALUES_SHOWN = 12
_MOST_WORKINGS = 6


def verdict_document(verdict: Verdict) -> Document:
    working = _working(verdict)
    sections = {
        "What was checked": _reading(verdict),
        "The proof" if verdict.status is Status.PROVED else "What this shows": _standing(
            verdict, working
        ),
        "A counterexample": _counterexample(verdict.counterexample),
        "The mistake and the fix": _fix(verdict),
        "The derivative, step by step": [] if verdict.ok else working,
    }
    return Document(
        _TITLES[verdict.status],
        text("A verdict by gradproof."),
        [_headline(verdict), *(Section(text(t), b) for t, b in sections.items() if b)],
    )


def steps_document(steps: StepsVerdict) -> Document:
    if steps.first_wrong_line is not None:
        title = f"The derivation first goes wrong at line {steps.first_wrong_line}"
    else:
        title = "The derivation is proved" if steps.ok else "The derivation is undecided"
    rows = [[text(str(n.number)), text(Code(n.text)), text(_outcome(n))] for n in steps.lines]
    overview = Table([text("Line"), text("As written"), text("Verdict")], rows, "rpl")
    details = [_line_section(line) for line in steps.lines if not line.is_definition]
    return Document(
        title,
        text("A written derivation, checked line by line by gradproof."),
        [_headline(steps), overview, Section(text("Line by line"), details)],
    )


def _outcome(line: Line) -> str:
    return "carries an earlier error" if line.carried else line.outcome


def _line_section(line: Line) -> Section:
    verdict = line.verdict
    blocks = [*_reading(verdict), _headline(verdict)]
    if not line.carried:
        blocks += [*_counterexample(verdict.counterexample), *_fix(verdict)]
    heading = text(f"Line {line.number}: {_outcome(line)}")
    return Section(heading, blocks, folded=verdict.ok or line.carried)


def _relation(label: str) -> str:
    return ":=" if label == _UPDATE else "="


def _headline(verdict: Verdict | StepsVerdict) -> Callout:
    status = Strong(verdict.status.capitalize() + ".")
    return Callout(_TONES[verdict.status], say("{} {}", status, verdict.explanation))


def _reading(verdict: Verdict) -> list[Block]:
    lines = [
        Equation(left, _relation(label), right, text(label))
        for label, left, right in verdict.formulas
        if label != _CORRECT
    ]
    if not lines:
        return [Listing(verdict.reading, "text")] if verdict.reading else []
    # The reading has one line for each formula, and then its remarks.
    remarks = [text(remark) for remark in verdict.reading.splitlines()[len(lines) :]]
    return [Equations(lines), *([Bullets(remarks)] if remarks else [])]


def _correct(verdict: Verdict) -> list[Block]:
    """Where there is one claim, what is right is given under its left side."""
    claims = [
        (left, _relation(label))
        for label, left, _ in verdict.formulas
        if label not in (_COST, _CORRECT)
    ]
    left, relation = claims[0] if len(claims) == 1 else (None, "")
    lines = [
        Equation(left, relation, right) for label, _, right in verdict.formulas if label == _CORRECT
    ]
    return [paragraph("The right formula is:"), Equations(lines)] if lines else []


def _working(verdict: Verdict) -> list[Block]:
    """Each derivative of the cost that was claimed, taken in checked steps."""
    costs = {left: right for label, left, right in verdict.formulas if label == _COST}
    claimed = [left for _, left, _ in verdict.formulas if isinstance(left, sympy.Derivative)]
    workings = [
        first_derivative(Named(left.expr, costs[left.expr]), left.variables[0])
        for left in list(dict.fromkeys(claimed))[:_MOST_WORKINGS]
        if left.expr in costs and left.derivative_count == 1
    ]
    return [story_block(worked(working)) for working in workings if working.checked]


def _standing(verdict: Verdict, working: list[Block]) -> list[Block]:
    if verdict.status is Status.REFUTED:
        return []
    standing = paragraph(_STANDING[verdict.status])
    if verdict.status is Status.PROVED and working:
        return [paragraph("First, the derivative is worked out from the cost."), *working, standing]
    return [standing]


def _fix(verdict: Verdict) -> list[Block]:
    if verdict.status is not Status.REFUTED:
        return []
    named: list[Block] = []
    if verdict.mistake in _MISTAKES:
        named = [paragraph("{} ({}).", _MISTAKES[verdict.mistake], Code(verdict.mistake))]
    return [*named, *_correct(verdict)]


def _counterexample(example: Counterexample | None) -> list[Block]:
    if example is None:
        return []
    outcome = example.get("exact", example)
    rows = [[text(name), text(_value(value))] for name, value in example.inputs.items()]
    rows += [
        [text(Strong("The right value")), text(Strong(_value(outcome["expected"])))],
        [text(Strong("The claim gives")), text(Strong(_value(outcome["got"])))],
    ]
    return [
        paragraph(
            "One case in which it fails is enough. Put in these numbers to see for yourself."
        ),
        Table([text("Quantity"), text("Value")], rows, "lp"),
    ]


def _value(value: Any) -> str:
    match value:
        case None:
            return "undefined"
        case list() | tuple():
            more = f", … ({len(value):,} in all)" * (len(value) > _VALUES_SHOWN)
            return f"[{', '.join(map(_value, value[:_VALUES_SHOWN]))}{more}]"
        case float():
            return in_full(value)
    return typeset(str(value))
