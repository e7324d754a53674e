"""Reports on a claim, on code, and on a written derivation."""

from collections.abc import Mapping
from typing import Any, Literal

from gradproof.reports.document import (
    Block,
    Bullets,
    Callout,
    Code,
    Document,
    Equation,
    Equations,
    Listing,
    Paragraph,
    Section,
    Strong,
    Table,
    Text,
    paragraph,
    say,
    text,
)
from gradproof.reports.wording import in_full, typeset
from gradproof.verify.steps import StepsVerdict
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
    Status.PROVED: "This is a proof by algebra, not a test on examples. It holds for all data, "
    "parameters and sizes, wherever the formulas are defined.",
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
_CORRECT = "Correct"
_VALUES_SHOWN = 12


def verdict_document(verdict: Verdict) -> Document:
    sections = {
        "What was checked": _reading(verdict),
        "The proof" if verdict.status is Status.PROVED else "What this shows": _standing(verdict),
        "A counterexample": _counterexample(verdict.counterexample),
        "The mistake and the fix": _fix(verdict),
    }
    return Document(
        _TITLES[verdict.status],
        text("A verdict by gradproof."),
        [_headline(verdict), *(Section(text(t), b) for t, b in sections.items() if b)],
    )


def steps_document(steps: StepsVerdict) -> Document:
    first = steps.first_wrong_line
    if first is not None:
        title = f"The derivation first goes wrong at line {first}"
    else:
        title = "Every line is proved" if steps.ok else "Some lines are undecided"
    overview = [
        [text(str(line.number)), text(Code(line.text)), text(_outcome(line.verdict, line.carried))]
        for line in steps.lines
    ]
    blocks: list[Block] = [
        Table([text("Line"), text("As written"), text("Verdict")], overview, "rpl")
    ]
    for line in steps.lines:
        verdict = line.verdict
        detail = [*_reading(verdict), _headline(verdict)]
        if not line.carried:
            detail += [*_counterexample(verdict.counterexample), *_fix(verdict)]
        heading = text(f"Line {line.number}: {_outcome(verdict, line.carried)}")
        blocks.append(Section(heading, detail, folded=verdict.ok or line.carried))
    subtitle = text("A written derivation, checked line by line by gradproof.")
    return Document(title, subtitle, [blocks[0], Section(text("Line by line"), blocks[1:])])


def _outcome(verdict: Verdict, carried: bool) -> str:
    return "carries an earlier error" if carried else str(verdict.status)


def _headline(verdict: Verdict) -> Callout:
    status = Strong(verdict.status.capitalize() + ".")
    return Callout(_TONES[verdict.status], say("{} {}", status, verdict.explanation))


def _reading(verdict: Verdict) -> list[Block]:
    lines = [
        Equation(left, ":=" if label == "Update" else "=", right, text(label))
        for label, left, right in verdict.formulas
        if label != _CORRECT
    ]
    if not lines:
        return [Listing(verdict.reading, "text")] if verdict.reading else []
    # The reading has one line for each formula, and then its remarks.
    remarks = [text(remark) for remark in verdict.reading.splitlines()[len(lines) :]]
    return [Equations(lines), *([Bullets(remarks)] if remarks else [])]


def _correct(verdict: Verdict, reason: Text) -> list[Block]:
    lines = [
        Equation(left, "" if left is None else "=", right)
        for label, left, right in verdict.formulas
        if label == _CORRECT
    ]
    return [Paragraph(reason), Equations(lines)] if lines else []


def _standing(verdict: Verdict) -> list[Block]:
    if verdict.status is Status.REFUTED:
        return []
    return [
        *_correct(verdict, text("Worked out from the cost, the answer is:")),
        paragraph(_STANDING[verdict.status]),
    ]


def _fix(verdict: Verdict) -> list[Block]:
    if verdict.status is not Status.REFUTED:
        return []
    named: list[Block] = []
    if verdict.mistake in _MISTAKES:
        named = [paragraph("{} ({}).", _MISTAKES[verdict.mistake], Code(verdict.mistake))]
    return [*named, *_correct(verdict, text("The right formula is:"))]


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
