"""Find a slip in a line that cannot be judged in full, by its values in one dimension.

That a line differs from what it should be shows little there, since its names may be related in
ways that were not read. But if it differs, and one small change makes it agree everywhere, then it
was read as it was meant, and that change is its mistake.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from flint import arb

from gradproof.formulas.precision import working_precision
from gradproof.formulas.reading.conventions import RATES, is_data
from gradproof.formulas.reading.tree import Node
from gradproof.verify.steps.contexts import Contexts
from gradproof.verify.steps.doubts import CASES, CONSTANT_DROPPED
from gradproof.verify.steps.equations import INDEX_CASE, WrittenEquation
from gradproof.verify.steps.in_force import Claim, DefinitionsInForce
from gradproof.verify.steps.names import MODELS, has_derivative, head_in, is_cost_name
from gradproof.verify.steps.result import Outcome
from gradproof.verify.steps.scalars import (
    BITS,
    Formula,
    NoValue,
    Point,
    key_of,
    slope_key,
    unmarked,
)
from gradproof.verify.verdict import Counterexample, Mistake, Status, Verdict

_POINTS = 3
_MOST_PARTS = 200
_MOST_REFERENCES = 4
_LABELLED = re.compile(r"([A-Za-z]+)(?:\d[\d_]*|_[lL](?:[-+]\d)?)")
_SOLVED = re.compile(r"_(?:hat|star|opt|new|next)")


class Side(NamedTuple):
    line: int
    chain: WrittenEquation
    tree: Node


class Edit(NamedTuple):
    tree: Node
    mistake: Mistake
    words: str
    is_whole: bool = False


@dataclass(frozen=True)
class Reference:
    """What a side must be equal to."""

    words: str
    points: list[Point]
    expected: Callable[[Point], arb]
    names: Sequence[Node] = ()
    """Those that the side may have confused with one of its own."""
    may_scale: bool = False
    may_negate: bool = False


class Slips:
    def __init__(self, contexts: Contexts) -> None:
        self.contexts, self.outline = contexts, contexts.outline
        self.document = self.outline.document
        self._stated: dict[tuple[str, ...], list[Side]] = {}
        """For each left side, what it has been said to be since the last cost or model."""
        self._wrong: dict[tuple[str, ...], Side] = {}
        self._starts = [
            each.row.number
            for each in self.outline.definitions
            if each.row and (each.is_cost or each.name in MODELS)
        ]

    def note(self, equation: WrittenEquation, claim: Claim, outcome: Outcome | None) -> None:
        """Remember a side, for the later ones."""
        key, tree = self._key(claim), self.outline.tree(claim.right)
        if key and tree and not tree.is_number(0):
            side = Side(claim.row.number, equation.root, tree)
            if outcome and outcome.verdict.status is Status.REFUTED:
                self._wrong[key] = side._replace(line=outcome.source or side.line)
                self._stated.pop(key, None)
            elif slope_key(tree) != key:
                self._stated.setdefault(key, []).append(side)

    def found_in(self, equation: WrittenEquation, claim: Claim) -> Outcome | None:
        key, left, right = self._key(claim), *map(self.outline.tree, (claim.left, claim.right))
        if not (key and right) or right.size > _MOST_PARTS or self._is_a_case(claim):
            return None
        with working_precision(BITS):
            references = [*self._of_costs(claim, left, right)] if left else []
            references += self._of_sides(equation, claim, key)
            values = [(r, v) for r in references if (v := _values(r.points, r.expected))]
            if any(_agrees(right, each, expected) for each, expected in values):
                return None
            for reference, expected in values:
                if (verdict := self._slip(claim, right, reference, expected)) is not None:
                    wrong = self._wrong.get(key)
                    earlier = wrong and _values(reference.points, lambda p: p.value(wrong.tree))  # noqa: B023
                    is_carried = wrong and earlier and _agrees(right, reference, earlier)
                    return Outcome(verdict, wrong.line if wrong and is_carried else None)
        return None

    def _key(self, claim: Claim) -> tuple[str, ...] | None:
        """The names of a derivative, or the one name that a step updates."""
        left = self.outline.tree(claim.left)
        if has_derivative(claim.left):
            return (left and slope_key(left)) or ("", _squeezed(claim.left))
        head = head_in(claim.left)
        is_step = head and self.outline.names_in(claim.right) & RATES and not head.is_function
        return (_SOLVED.sub("", key_of(head.node)),) if head and is_step else None

    def _is_a_case(self, claim: Claim) -> bool:
        row, document = claim.row, self.document
        beside = row.aside + document.annotations.get(row.number, "")
        return bool(CASES.search(beside) or row.number in document.cut_short)

    def _points(
        self, definitions: dict[str, Formula], slopes: dict[tuple[str, ...], Node] | None = None
    ) -> list[Point]:
        work, variables = self.document.work, self.outline.differentiated_by
        return [Point(seed, work, variables, definitions, slopes) for seed in range(_POINTS)]

    def _of_costs(self, claim: Claim, left: Node, right: Node) -> Iterator[Reference]:
        """The derivative, or the step down it, under each choice of definitions."""
        for context in self.contexts.of(claim):
            definitions = self._definitions(context)
            costs = [d for d, _ in context.choices[:1] if d.is_cost and not context.is_aside]
            if definitions is None or context.is_any_cost or any(not d.row for d in costs):
                continue
            places = " and ".join(
                str(self.document.position(number))
                for number in sorted({d.row.number for d in context.sources if d.row})
            )
            names = [n for f in definitions.values() for n in f.body.walk() if n.kind == "name"]
            cost = definitions.get("")
            if left.kind == "derivative":
                subject = (slope_key(left) or ("",))[0]
                is_renamed = bool(subject) and subject not in definitions
                if is_renamed and not (cost and is_cost_name(subject)):
                    continue
                if cost and is_renamed:
                    definitions[subject] = cost
                slope = self._with_variable(left)
                if not _has_two_entries(definitions, slope):
                    yield Reference(
                        "the derivative" + f" that follows from {places}" * bool(places),
                        self._points(definitions),
                        lambda point, slope=slope: point.value(slope),  # type: ignore[misc]
                        names,
                        may_scale=is_renamed,
                        may_negate=is_renamed and self.outline.speaks_of_maximum,
                    )
            elif cost and not has_derivative(claim.left) and (step := _descent_step(cost.body, right, claim, self.outline.names_in)):
                if not _has_two_entries(definitions, step.args[1].args[0].args[1]):
                    yield Reference(
                        f"the descent step that follows from {places}",
                        self._points(definitions),
                        lambda point, step=step: point.value(step),  # type: ignore[misc]
                        names,
                        may_scale=True,
                        may_negate=self.outline.speaks_of_maximum,
                    )

    def _with_variable(self, slope: Node) -> Node:
        """A bare ∇J(w) is by w, and ∇J by the one name that the notes differentiate by."""
        body, *variables = slope.args
        named = body.args[1:] if body.kind == "apply" else ()
        named = named or tuple(body.make("name", text=n) for n in self.outline.differentiated_by)
        if len(named) != 1:
            return slope
        return slope.having(body, *(named[0] if v.kind == "parameters" else v for v in variables))

    def _definitions(self, context: DefinitionsInForce) -> dict[str, Formula] | None:
        """The cost is also under the empty name. None if a formula cannot be parsed."""
        found = {}
        for definition, body in context.choices:
            tree, head = self.outline.tree(body), head_in(definition.left)
            if tree is None:
                return None
            call = self.outline.tree(definition.left) if head and head.is_function else None
            arguments = call.args[1:] if call and call.kind == "apply" else ()
            formula = Formula(tuple(key_of(unmarked(each)) for each in arguments), tree)
            keys = [key_of(head.node)] if head else []
            found |= dict.fromkeys(keys + [""] * (definition.is_cost and not found), formula)
        return found

    def _of_sides(
        self, equation: WrittenEquation, claim: Claim, key: tuple[str, ...]
    ) -> Iterator[Reference]:
        """What the same left side was said to be, with the derivatives in it as they were stated."""
        number = claim.row.number
        start = max((each for each in self._starts if each <= number), default=0)
        section = self.document.section
        has_cases = CASES.search(self.document.words_of_section(claim.row)) or INDEX_CASE.search(
            self.document.text
        )
        sides = [
            side
            for side in reversed(self._stated.get(key, [])[-_MOST_REFERENCES:])
            if side.chain is equation.root
            or (
                side.line > start
                and _squeezed(side.chain.left) == _squeezed(claim.left)
                and not has_cases
            )
        ]
        slopes = {k: v[-1].tree for k, v in self._stated.items() if v[-1].line > start and k != key}
        definitions = self._definitions(self.contexts.for_forms(claim)[0]) if sides else None
        for side in sides:
            parts = [side.tree, *(slopes.get(slope_key(n) or ()) for n in side.tree.walk())]
            names = [n for part in parts if part for n in part.walk() if n.kind == "name"]
            is_chain = side.chain is equation.root
            is_near = section(side.chain.row) == section(claim.row)
            for known in ({}, definitions) if definitions else ({},):
                yield Reference(
                    f"what {self.document.position(side.line)} gives",
                    self._points(known, slopes),
                    lambda point, side=side: point.value(side.tree),  # type: ignore[misc]
                    names,
                    may_scale=not is_chain and (len(key) == 1 or not is_near),
                    may_negate=not is_chain and self.outline.speaks_of_maximum,
                )

    def _slip(
        self, claim: Claim, right: Node, reference: Reference, expected: list[arb]
    ) -> Verdict | None:
        got = _values(reference.points, lambda point: point.value(right))
        is_step = not has_derivative(claim.left)
        edits = _edits(right, reference.names, is_step=is_step) if got else ()
        for edit in edits:
            self.document.work.check()
            if not (got and _agrees(edit.tree, reference, expected)):
                continue
            may_scale = reference.may_scale or CONSTANT_DROPPED.search(self.document.text)
            is_allowed = may_scale if edit.mistake is Mistake.FACTOR else reference.may_negate
            if edit.is_whole and is_allowed:
                return None
            point = reference.points[0]
            example = Counterexample(point.inputs, *(float(v[0].mid()) for v in (expected, got)))
            reason = f"With one row and one feature, this is not {reference.words}. {edit.words}"
            reading = "Read with a number for each array, and one term in each sum."
            return Verdict(Status.REFUTED, reason, reading, edit.mistake, example)
        return None


def _squeezed(text: str) -> str:
    return re.sub(r"[\s{}&]", "", text)


def _values(points: list[Point], value: Callable[[Point], arb]) -> list[arb] | None:
    """None unless there is one at each point. A zero may only show that a link is missing."""
    with suppress(NoValue, RecursionError, ValueError, ZeroDivisionError):
        found = list(map(value, points))
        if all(each.is_finite() and 1e-9 < abs(each) < 1e9 for each in found):
            return found
    return None


def _agrees(tree: Node, reference: Reference, expected: list[arb]) -> bool:
    for point, wanted in zip(reference.points, expected, strict=True):
        got = _values([point], lambda each: each.value(tree))
        if not (got and abs(got[0] - wanted) < 1e-12 * abs(wanted)):
            return False
    return True


def _descent_step(
    cost: Node, right: Node, claim: Claim, names_in: Callable[[str], set[str]]
) -> Node | None:
    """w − α ∂J/∂w, for a side that starts from w and has the one rate α."""
    old = unmarked(right.args[0]) if right.kind == "add" else right
    rates = names_in(claim.right) & RATES - {each.text for each in cost.walk()}
    if old.kind != "name" or len(rates) != 1:
        return None
    step = old.make("product", old.make("name", text=min(rates)), old.make("derivative", cost, old))
    return old.make("add", old, old.make("negate", step))


def _has_two_entries(definitions: dict[str, Formula], slope: Node) -> bool:
    """As bᵤ + bᵢ has, side by side. In one dimension, the derivative would count both."""
    variables = {key_of(each) for variable in slope.args[1:] for each in variable.walk()}

    def entries(node: Node) -> set[tuple[str, str]]:
        if node.kind == "name" and key_of(node) in variables and node.letters:
            return {(key_of(node), repr(node.letters))}
        return set().union(*(entries(each) for each in node.args if each.kind != "sum"))

    bodies = [slope.args[0], *(formula.body for formula in definitions.values())]
    scopes = [*bodies, *(node for body in bodies for node in body.walk() if node.kind == "sum")]
    return any(len(found) > len(dict(found)) for found in map(entries, scopes))


def _edits(tree: Node, others: Sequence[Node], *, is_step: bool) -> Iterator[Edit]:
    """Each formula that one slip could have turned into this one, the widest slips first."""
    if is_step and tree.kind == "add":
        old, step = tree.args[0], tree.having(*tree.args[1:])
        for edit in _edits(step, others, is_step=False):
            yield edit._replace(tree=tree.having(old, edit.tree))
        return
    for edit in _rescaled(tree, "the whole"):
        yield edit._replace(is_whole=True)
    yield from _edits_within(tree, others)


def _rescaled(node: Node, part: str) -> Iterator[Edit]:
    two = node.make("number", text="2")
    yield Edit(node.make("negate", node), Mistake.SIGN, f"Change the sign of {part}.")
    yield Edit(node.make("product", two, node), Mistake.FACTOR, f"Multiply {part} by 2.")
    yield Edit(node.make("quotient", node, two), Mistake.FACTOR, f"Divide {part} by 2.")


def _edits_within(node: Node, others: Sequence[Node]) -> Iterator[Edit]:
    if node.kind == "name":
        yield from _renamed(node, others)
    if node.kind in ("name", "derivative") or unmarked(node) is not node:
        return
    if node.kind == "power" and node.args[1].is_number(2) and not is_data(node.args[0].text):
        yield Edit(node.args[0], Mistake.OTHER, f"Remove the square of {_described(node)}.")
    for place, part in enumerate(node.args[: 1 if node.kind == "sum" else None]):
        edits = list(_edits_within(part, others)) if place or node.kind != "apply" else []
        is_exponent = (node.kind == "power" and place) or node.text in ("exp", "sigmoid")
        if node.kind == "add" or (is_exponent and part.kind != "number"):
            own = _rescaled(part, "the exponent" if is_exponent else _described(part))
            edits = [*islice(own, 1 if is_exponent else None), *edits]
        for edit in edits:
            parts = (*node.args[:place], edit.tree, *node.args[place + 1 :])
            yield edit._replace(tree=node.having(*parts))


def _renamed(name: Node, others: Sequence[Node]) -> Iterator[Edit]:
    """x₁ for x₂, or the values of one layer for those of another."""
    own = _LABELLED.fullmatch(key_of(name))
    for key, other in {key_of(each): each for each in others}.items() if own else ():
        if own and (match := _LABELLED.fullmatch(key)) and match[1] == own[1] and key != own[0]:
            words = f"Your {name.flat_name} should be {other.flat_name}."
            yield Edit(other, Mistake.OTHER, words)


def _described(term: Node) -> str:
    names = dict.fromkeys(each.flat_name for each in term.walk() if each.kind == "name")
    return f"the term with {', '.join(islice(names, 3))}" if names else "the constant term"
