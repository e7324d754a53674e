"""Judge one side of a chain: against its left side, or else against a derivative before it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from gradproof.errors import InputError
from gradproof.verify.steps.equations import without_layout
from gradproof.verify.steps.examining import Judgement
from gradproof.verify.steps.in_force import Claim
from gradproof.verify.steps.judging import Judge
from gradproof.verify.steps.names import has_derivative
from gradproof.verify.steps.restating import restatements
from gradproof.verify.verdict import Status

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
        is_open = (found is None or found.is_doubted) and or_else and self.judge.is_notes
        if is_open and has_derivative(claim.left) and claim.right.strip() != "0":
            for other in self._against_derivative(claim, earlier):
                if not other.is_doubted:
                    found = other
                    break
                found = found or other
        if found is None:
            raise failure
        self._wrong |= {claim.right} if found.verdict.status is Status.REFUTED else set()
        return found, claim

    def _against_derivative(self, claim: Claim, earlier: Sequence[str]) -> Iterator[Judgement]:
        """A chain that writes out what it differentiates needs no cost."""
        slopes = ((side, self.outline.derivative(side)) for side in earlier)
        for side in [side for side, slope in slopes if slope and not slope.subject][:1]:
            with suppress(InputError):
                found = self.judge(replace(claim, left=side))
                is_judged = found.verdict.status is not Status.UNDECIDED or found.is_doubted
                if is_judged and side not in self._wrong:
                    yield _explained(found, "Against the derivative that is written out before")


def _explained(found: Judgement, lead: str) -> Judgement:
    explanation = f"{lead}: {found.verdict.explanation}"
    return replace(found, verdict=replace(found.verdict, explanation=explanation))
