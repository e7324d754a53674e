"""Withdraw a refutation where nothing shows that the notes were read as their author meant."""

from dataclasses import replace

from gradproof.verify.steps.names import has_derivative
from gradproof.verify.steps.outline import Outline
from gradproof.verify.steps.result import Outcome
from gradproof.verify.steps.rows import Row
from gradproof.verify.verdict import Mistake, Status

_REASON = (
    "As it is read this is wrong, but no one slip explains it, no line of the notes is proved, "
    "and some cannot be read, so its notation may have been misread."
)


def without_unsupported_errors(
    outline: Outline, outcomes: list[tuple[Row, Outcome]]
) -> list[tuple[Row, Outcome]]:
    """An author's error is mostly one slip among right lines. A misreading spoils every line."""
    statuses = {
        each.verdict.status
        for row, each in outcomes
        if not each.is_definition and (each.verdict.ok or has_derivative(row.text))
    }
    if not outline.document.prose or Status.PROVED in statuses or Status.UNREADABLE not in statuses:
        return outcomes
    # The derivative of a formula that stands by itself leaves little to misread.
    slopes = {each.row for each in outline.equations if outline.is_slope(each.root.left)}
    doubted = {
        row.number
        for row, each in outcomes
        if row in slopes
        and each.source is None
        and each.verdict.mistake is Mistake.OTHER
        and each.verdict.explanation.startswith("The correct formula")
    }

    def withdrawn(outcome: Outcome) -> Outcome:
        verdict = replace(outcome.verdict, mistake=None, counterexample=None)
        reason = f"{_REASON} {verdict.explanation}"
        return Outcome(replace(verdict, status=Status.UNDECIDED, explanation=reason))

    def is_doubted(row: Row, outcome: Outcome) -> bool:
        is_refuted = outcome.verdict.status is Status.REFUTED
        return is_refuted and (outcome.source or row.number) in doubted

    return [(row, withdrawn(each) if is_doubted(row, each) else each) for row, each in outcomes]
