"""The verdict on one equation, under one choice of definitions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy

from gradproof.errors import InputError
from gradproof.formulas.indices import free_symbols
from gradproof.formulas.prover import counted_work
from gradproof.formulas.reading import Reading, read_claim
from gradproof.verify.formulas.claims import agreed, judge
from gradproof.verify.formulas.scope import for_all_rows
from gradproof.verify.formulas.updates import is_update
from gradproof.verify.steps import conventions
from gradproof.verify.steps.consequences import at_minimum
from gradproof.verify.steps.declared_shapes import DeclaredShapes
from gradproof.verify.steps.goals import UNDER_CONSTRAINT, is_constrained, with_goals
from gradproof.verify.steps.in_force import Claim, DefinitionsInForce
from gradproof.verify.steps.names import ONE_EXAMPLE, has_derivative
from gradproof.verify.steps.outline import Outline
from gradproof.verify.verdict import Mistake, Status, Verdict

_MINIMISING = re.compile(r"minim|最小化", re.IGNORECASE)
_AT_BEST = re.compile(
    r"zero|vanish|=[\s&]*0|\bsol[uv]|normal equation|optim|m(?:in|ax)imum|hat|[零解]", re.IGNORECASE
)
_GOAL = re.compile(r"(?:arg)?(?:max|min)[im]{1,3}[sz]e", re.IGNORECASE)
_AVERAGE = re.compile(r"averag|\bmean|MSE|平均", re.IGNORECASE)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    context: DefinitionsInForce
    reading: Reading
    is_at_minimum: bool = False
    """It is no identity, and was judged where the gradient is zero."""

    is_rescaled: bool = False
    """It is an update whose rate has absorbed a constant."""

    is_doubted: bool = False
    """It is wrong as it was read, but may be meant otherwise."""

    def undecided(self, reason: str) -> "Judgement":
        verdict = replace(self.verdict, mistake=None, counterexample=None)
        return replace(self, verdict=replace(verdict, status=Status.UNDECIDED, explanation=reason))


class Examiner:
    def __init__(self, outline: Outline) -> None:
        self.outline, self.document = outline, outline.document
        self.is_notes = bool(self.document.prose)
        """The document has words, which may change what a formula means."""
        text = self.document.text
        self.is_minimising = bool(_MINIMISING.search(text)) and not outline.speaks_of_maximum
        maths = " ".join(text for each in outline.equations for text in each.texts)
        self._primed = set(re.findall(r"\b([fg])\s*(?:\^\{?)?(?:['′]|\\prime)", maths))
        """Where the notes have g′, g is any function."""
        self._shapes = DeclaredShapes(outline)
        self._judged_within: dict[tuple[DefinitionsInForce, Claim], Judgement | InputError] = {}

    def within(self, context: DefinitionsInForce, claim: Claim) -> Judgement:
        if (context, claim) not in self._judged_within:
            self.document.work.check()
            try:
                self._judged_within[context, claim] = self._counted(context, claim)
            except InputError as error:
                self._judged_within[context, claim] = error
        if isinstance(found := self._judged_within[context, claim], InputError):
            raise found
        return found

    def _counted(self, context: DefinitionsInForce, claim: Claim) -> Judgement:
        work = self.document.work
        work.add(
            2 + sum(map(len, (claim.left, claim.right, context.cost or "", *context.where))) / 50
        )
        with counted_work() as operations:
            found = self._within(context, claim)
        work.add(operations() / 400)
        sides = (s for part in found.reading.parts for s in (part.left, part.right) if s)
        size = sum(_size(each.expr) for each in (found.reading.cost, *sides))
        # A proof is quick. A counterexample takes longer, and naming the mistake far longer.
        is_named = found.verdict.status is Status.REFUTED and not claim.is_brief
        work.add(size / 20 if found.verdict.ok else 40 + size if is_named else 5 + size / 4)
        return found

    def _within(self, context: DefinitionsInForce, claim: Claim) -> Judgement:
        # Without a sign in front, σ(z) = … would be taken to define σ anew.
        sign = "+" * bool(re.match(r"\s*(?:\\sigma|σ)\s*(?:['′]|\\left)?\(", claim.left))
        text = f"{sign}{claim.left} {claim.operator} {claim.right}"
        try:
            readings = self._readings(context, text, claim.is_literal)
        except InputError as error:
            costs = (body for definition, body in context.choices[:1] if definition.is_cost)
            has_labels = not self.outline.names_in(*costs).isdisjoint("yY")
            if not (self.is_notes and has_labels and "must be one number" in str(error)):
                raise
            context = context.summed()
            readings = self._readings(context, text, claim.is_literal)
        found = [self._for_goals(context, reading, claim) for reading in readings]
        try:
            verdict = agreed([(r, each.verdict) for r, each in zip(readings, found, strict=True)])
        except InputError as error:
            # A line that fits the likelier reading of a cost, such as 1/2m, shows what it means.
            is_of_cost = len({reading.cost.expr for reading in readings}) == len(readings)
            is_by_shape = all(each.verdict.mistake is Mistake.SHAPE for each in found[1:])
            is_settled = self.is_notes and (is_of_cost or is_by_shape) and found[0].verdict.ok
            verdict = found[0].verdict if is_settled else Verdict(Status.UNDECIDED, str(error))
        if verdict.ok and (misfit := self._shapes.misfit(claim, context, found[0].reading)):
            verdict = Verdict(Status.UNDECIDED, misfit, verdict.reading)
        assumed = "".join(f"\nAssumed: {each}." for each in context.assumptions(text))
        return replace(found[0], verdict=replace(verdict, reading=verdict.reading + assumed))

    def in_each(
        self,
        contexts: Iterable[DefinitionsInForce],
        claim: Claim,
        failures: list[tuple[DefinitionsInForce, InputError]],
    ) -> Iterator[Judgement]:
        for context in contexts:
            try:
                yield self.within(context, replace(claim, is_brief=True))
            except InputError as error:
                failures.append((context, error))

    def _readings(
        self, context: DefinitionsInForce, text: str, is_literal: bool
    ) -> tuple[Reading, ...]:
        missing = [name for name in context.missing if name not in self._primed]
        if missing and self.is_notes and self.outline.given_cost is None:
            raise InputError(f"{missing[0]} is not defined. Define it.")
        cost, where = (
            context.cost and context.spelt(context.cost),
            map(context.spelt, context.where),
        )
        return read_claim(context.spelt(text), cost=cost, where=list(where), as_equation=is_literal)

    def _for_goals(self, context: DefinitionsInForce, reading: Reading, claim: Claim) -> Judgement:
        found = self._judged(context, with_goals(reading, self.outline, context), claim)
        is_solved = found.is_at_minimum or any(p.kind == "solution" for p in reading.parts)
        if is_solved and is_constrained(self.outline, context):
            return found.undecided(UNDER_CONSTRAINT)
        return found

    def _judged(self, context: DefinitionsInForce, reading: Reading, claim: Claim) -> Judgement:
        if goals := sorted(filter(_GOAL.fullmatch, map(str, free_symbols(reading.cost.expr)))):
            reason = f"The word {goals[0]} would be a factor of the cost. Write min or max."
            return Judgement(Verdict(Status.UNDECIDED, reason), context, reading, is_doubted=True)
        if factors := self._primed.intersection(map(str, free_symbols(reading.cost.expr))):
            raise InputError(f"{min(factors)} is a function, but has no formula. Define it.")
        reading = replace(reading, is_brief=claim.is_brief)
        if self.is_minimising and any(
            p.kind in ("update", "solution", "equation") for p in reading.parts
        ):
            reading = replace(reading, maximize=False)
        found = Judgement(judge(reading, f"{claim.left} = {claim.right}"), context, reading)
        if found.verdict.status is not Status.REFUTED or reading.misshapen or claim.is_literal:
            return found
        sides = sympy.Tuple(*(s.expr for p in reading.parts if p.left for s in (p.left, p.right)))
        if not sides or sides.has(sympy.Derivative) or has_derivative(claim.left + claim.right):
            return self._by_rows(found, claim) if self.is_notes else found
        # In bare working, only a normal equation that starts a line may open the solving.
        is_free = claim.is_solving or self.is_notes
        if is_free or not claim.follows_side:
            better = at_minimum(reading, only_normal_equations=not is_free)
            is_assumed = is_free and not (claim.is_solving or _AT_BEST.search(self.document.text))
            if better and is_assumed and not at_minimum(reading, only_normal_equations=True):
                return found.undecided(
                    "This holds only where the gradient is zero. Set the derivative to zero first."
                )
            if better is not None:
                return Judgement(
                    replace(better, reading=found.verdict.reading), context, reading, True
                )
        return found

    def _by_rows(self, found: Judgement, claim: Claim) -> Judgement:
        """Notes let one example stand for all."""
        is_said = bool(ONE_EXAMPLE.search(self.document.words_of_section(claim.row)))
        if single := conventions.for_one_row(found.reading, may_count_rows=is_said):
            found = Judgement(judge(single), found.context, single)
            if not found.verdict.ok and judge(conventions.with_one_row(single)):
                return found.undecided("This is right only if there is one row in all.")
            if found.verdict.ok and not is_said:
                return found.undecided(
                    "This is right for a single row, but the cost adds up all of them. Sum it "
                    "over the rows, or say that it is for one example."
                )
        elif verdicts := list(map(judge, for_all_rows(found.reading))):
            mean, total = verdicts
            is_step = all(map(is_update, found.reading.parts))
            if total and not is_step and _AVERAGE.search(self.document.text):
                return found.undecided(
                    "This is right for the sum over the rows, but the text speaks of a mean."
                )
            return replace(found, verdict=total or mean)
        return found

    def fault(self, context: DefinitionsInForce) -> InputError | None:
        try:
            self._readings(context, "0 = 0", is_literal=False)
        except InputError as error:
            return error
        return None


@lru_cache(maxsize=4096)
def _size(expr: sympy.Basic) -> int:
    return 1 if isinstance(expr, sympy.Indexed) else 1 + sum(map(_size, expr.args))
