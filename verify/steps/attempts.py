"""Judge one side of a chain: against its left side, and failing that against what can be read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain

from gradproof.errors import InputError
from gradproof.formulas.domain import switches
from gradproof.verify.steps.classifying import outline_of
from gradproof.verify.steps.doubts import has_softmax
from gradproof.verify.steps.equations import without_layout
from gradproof.verify.steps.examining import Judgement
from gradproof.verify.steps.in_force import Claim
from gradproof.verify.steps.judging import Judge
from gradproof.verify.steps.names import has_derivative
from gradproof.verify.steps.one_dimension import OneDimension
from gradproof.verify.steps.refutation import SLIPS
from gradproof.verify.steps.restating import restatements
from gradproof.verify.verdict import Mistake, Status

_IN_NUMBERS = re.compile(r"(?=.*\d\.\d)[\W\d]*")


class Attempts:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.outline = judge, judge.outline
        self._wrong: set[str] = set()
        """The sides that have been refuted."""

    def judged(
        self, claim: Claim, earlier: Sequence[str], *, or_else: bool
    ) -> tuple[Judgement, Claim]:
        """With the claim as it was judged. `earlier` are the chain's sides before this one.

        Raises InputError if it cannot be read.
        """
        if self.judge.is_notes and _IN_NUMBERS.fullmatch(without_layout(claim.right)):
            return self.judge.in_numbers(claim), claim
        found, failure = None, InputError("")
        for each in chain([claim], restatements(self.outline, claim)):
            try:
                found, claim = self.judge(each), each
            except InputError as error:
                failure = error if each is claim else failure
            if found and found.verdict.ok:
                return found, claim
        if (found is None or found.is_doubted) and or_else and self.judge.is_notes:
            for other in self._others(claim, earlier):
                if not other.is_doubted:
                    found = other
                    break
                found = found or other
        if found is None:
            raise failure
        self._wrong |= {claim.right} if found.verdict.status is Status.REFUTED else set()
        return found, claim

    def _others(self, claim: Claim, earlier: Sequence[str]) -> Iterator[Judgement]:
        if has_derivative(claim.left) and claim.right.strip() != "0":
            yield from self._against_derivative(claim, earlier)
            yield from self._against_side_before(claim, earlier)
        if self.outline.given_cost is None:
            yield from self._in_one_dimension(claim)

    def _against_derivative(self, claim: Claim, earlier: Sequence[str]) -> Iterator[Judgement]:
        """A chain that writes out what it differentiates needs no cost."""
        slopes = ((side, self.outline.derivative(side)) for side in earlier)
        for side in [side for side, slope in slopes if slope and not slope.subject][:1]:
            with suppress(InputError):
                found = self.judge(replace(claim, left=side))
                is_judged = found.verdict.status is not Status.UNDECIDED or found.is_doubted
                if is_judged and side not in self._wrong:
                    yield _explained(found, "Against the derivative that is written out before")

    def _against_side_before(self, claim: Claim, earlier: Sequence[str]) -> Iterator[Judgement]:
        """One that is equal to it is only as right as that is, so this proves nothing."""
        names = self.outline.names_in
        for side in [side for side in earlier if side not in self._wrong][-1:]:
            if names(side) == names(claim.right) and not has_derivative(side + claim.right):
                with suppress(InputError):
                    found = self.judge.between(claim.row, side, claim.right)
                    if found.verdict.mistake in SLIPS and not found.reading.misshapen:
                        yield _explained(found, "This does not equal the side before")

    def _in_one_dimension(self, claim: Claim) -> Iterator[Judgement]:
        flat, judge = self._flattened
        with suppress(InputError):
            found = judge(replace(claim, left=flat.text(claim.left), right=flat.text(claim.right)))
            mistake = found.verdict.mistake
            is_lost = mistake is Mistake.CHAIN_RULE and "chain rule's" in found.verdict.explanation
            # With a kink or several classes, a line may be for one case, which a number lacks.
            is_result = self.outline.is_slope(claim.left) and not (
                has_derivative(claim.right)
                or any(part.right.names_cost for part in found.reading.parts)
                or switches(found.reading.cost.expr)
                or has_softmax(found.reading)
            )
            is_wrong = mistake in (Mistake.CHAIN_RULE, Mistake.OTHER, Mistake.WRONG_PARAMETER)
            is_sure = is_lost or (is_result and is_wrong) or mistake in (*SLIPS, Mistake.PENALTY)
            if is_sure and not found.is_at_minimum:
                yield _explained(found, "With one row and one feature")

    @cached_property
    def _flattened(self) -> tuple[OneDimension, Judge]:
        outline = self.outline
        flat = OneDimension(outline.equations, outline.variables)
        copy = outline_of(
            outline.document, flat.equations(outline.equations), None, outline.given_where
        )
        return flat, Judge(copy, has_one_row=True)


def _explained(found: Judgement, lead: str) -> Judgement:
    explanation = f"{lead}: {found.verdict.explanation}"
    return replace(found, verdict=replace(found.verdict, explanation=explanation))
