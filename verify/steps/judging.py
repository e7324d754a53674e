"""The verdict on one equation, under the definitions that its author most likely meant."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gradproof.errors import InputError
from gradproof.verify.steps.allowances import NO_COST, VAGUE, Allowances
from gradproof.verify.steps.contexts import Contexts
from gradproof.verify.steps.examining import Examiner, Judgement
from gradproof.verify.steps.in_force import Claim, DefinitionsInForce
from gradproof.verify.steps.outline import Outline, WrittenDefinition
from gradproof.verify.steps.rows import Row
from gradproof.verify.verdict import Mistake, Status, Verdict

_MOST_DIAGNOSED = 3
_LOOKS_BACK = re.compile(
    r"recall|remember|previous|before|earlier|without|original|compar|unregul|instead|same as",
    re.IGNORECASE,
)


class Judge:
    def __init__(self, outline: Outline) -> None:
        self.outline, self.document = outline, outline.document
        self.contexts = Contexts(outline)
        self.examiner = Examiner(outline)
        self.allowances = Allowances(self.examiner)
        self.is_notes, self.within = self.examiner.is_notes, self.examiner.within

    def __call__(self, claim: Claim) -> Judgement:
        """The first context in which the claim can be read decides, unless another proves it.

        Raises InputError if there is none.
        """
        failures: list[tuple[DefinitionsInForce, InputError]] = []
        judgements = self.examiner.in_each(self.contexts.of(claim), claim, failures)
        if (first := next(judgements, None)) is None:
            sound = (
                each
                for each in failures
                if not each[0].is_aside and not self.examiner.fault(each[0])
            )
            raise InputError(self._problem(*next(sound, failures[0])))
        if first.verdict.ok:
            return self.allowances.applied(claim, first)
        unread = [each for each in failures if self._outranks(each[0], first.context)]
        alike = [first.context]
        for other in judgements:
            if _rescues(other, first):
                first = self.within(first.context, claim)
                return self.allowances.applied(claim, self._settled(claim, first, other))
            if other.context.sources == first.context.sources and not other.reading.misshapen:
                alike.append(other.context)
        first = self.within(first.context, claim)
        if first.verdict.mistake in VAGUE[1:] and not self.outline.stands_alone(claim.left):
            # Under another form of the same definitions, the mistake may have a name.
            others = (self.within(each, claim) for each in alike[1:_MOST_DIAGNOSED])
            first = next((each for each in others if each.verdict.mistake not in VAGUE), first)
        if self.is_notes and first.verdict.mistake is Mistake.OTHER:
            first = self._for_another_cost(claim, first)
        is_refuted = first.verdict.status is Status.REFUTED
        is_doubtful = unread and not self.outline.stands_alone(claim.left)
        if is_doubtful and is_refuted and not self.allowances.is_confirmed(claim, first):
            return replace(first.undecided(self._problem(*unread[0])), is_doubted=True)
        return self.allowances.applied(claim, first)

    def proof_of(self, claim: Claim) -> Verdict | None:
        """The verdict if it is a proof. No time goes into naming a mistake."""
        if any(
            each.verdict.ok for each in self.examiner.in_each(self.contexts.of(claim), claim, [])
        ):
            return self(claim).verdict or None
        return None

    def in_numbers(self, claim: Claim) -> Judgement:
        """A side with decimals and no names is proved at once, or has had numbers put in."""
        failures: list[tuple[DefinitionsInForce, InputError]] = []
        contexts = self.contexts.of(claim)
        found = list(self.examiner.in_each(contexts[:2] + contexts[-1:], claim, failures))
        if not found:
            raise InputError(self._problem(*failures[0]))
        if any(each.verdict.ok for each in found):
            return self(claim)
        return found[0].undecided("This may be a worked example, whose numbers are not checked.")

    def _for_another_cost(self, claim: Claim, first: Judgement) -> Judgement:
        """A gradient with no likeness to its cost may belong to one that has another name."""
        for other in self.examiner.in_each(self.contexts.of_other_costs(claim), claim, []):
            place = self._places(each for each in other.context.sources if each.is_cost)
            if other.verdict.ok:
                return first.undecided(f"This is right for the cost of {place}, by another name.")
        return first

    def between(self, row: Row, first: str, second: str) -> Judgement:
        """Whether two forms of one definition are equal."""
        failures: list[tuple[DefinitionsInForce, InputError]] = []
        claim, found = Claim(row, first, "=", second, is_literal=True), None
        for each in self.examiner.in_each(self.contexts.for_forms(claim), claim, failures):
            if each.verdict.ok:
                return each
            found = found or each
        if found is None:
            raise failures[0][1]
        return self.within(found.context, claim)

    def _problem(self, context: DefinitionsInForce, error: InputError) -> str:
        """The fault of a context that cannot be read by itself, or else that of the claim."""
        if context.cost is None and self.is_notes and "not in the cost" in str(error):
            return NO_COST
        fault = self.examiner.fault(context) if context.choices else None
        return (
            f"This needs {self._places(context.sources)}, and there: {fault}"
            if fault
            else str(error)
        )

    def _outranks(self, unread: DefinitionsInForce, used: DefinitionsInForce) -> bool:
        """Whether nearer definitions than those that were used exist, and cannot be read."""
        names = {each.name for each in unread.sources}
        is_other = any(d.is_cost or d.name in names for d in used.sources - unread.sources)
        return is_other and not used.is_aside and self.examiner.fault(unread) is not None

    def _places(self, definitions: Iterable[WrittenDefinition]) -> str:
        numbers = sorted({each.row.number for each in definitions if each.row})
        return " and ".join(str(self.document.position(n)) for n in numbers) or "a definition"

    def _settled(self, claim: Claim, first: Judgement, other: Judgement) -> Judgement:
        """The claim fails with the nearest definitions, and is right with others."""
        farther = other.context.sources - first.context.sources
        nearer = first.context.sources - other.context.sources
        if not farther or not nearer:
            return other

        def sides(definitions: set[WrittenDefinition]) -> set[tuple[bool, bool]]:
            """Whether each is in the claim's section, and whether it comes before the claim."""
            rows, section = [d.row or claim.row for d in definitions], self.document.section
            return {(section(r) == section(claim.row), r.number <= claim.row.number) for r in rows}

        if sides(farther) == {(True, False)} and (True, True) not in sides(nearer):
            return other
        is_replaced = sides(farther) == {(False, True)} and sides(nearer) == {(True, True)}
        looks_back = _LOOKS_BACK.search(self.document.words_near(claim.row))
        if not self.is_notes or (is_replaced and not looks_back):
            return first
        return other.undecided(
            f"This is right for the definitions of {self._places(farther)}, but not for those of "
            f"{self._places(nearer)}, which are nearer. Say which are meant."
        )


def _rescues(other: Judgement, first: Judgement) -> bool:
    """Another spelling is a last resort, for a claim whose shapes do not fit as it is spelt."""
    is_respelt = other.context.is_respelt and not first.context.is_respelt
    return other.verdict.ok and (not is_respelt or bool(first.reading.misshapen))
