"""Find a slip in a line that cannot be judged in full, by its values in one dimension.

That a line differs from what it should be shows little there, since its names may be related in
ways that were not read. But if it differs, and one small change makes it agree at every point, then
it was read as it was meant, and that change is its mistake.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from flint import arb

from gradproof.formulas.precision import working_precision
from gradproof.formulas.reading.tree import Node
from gradproof.verify.steps.contexts import Contexts
from gradproof.verify.steps.design_products import misfit_in
from gradproof.verify.steps.doubts import CASES, CONSTANT_DROPPED
from gradproof.verify.steps.equations import INDEX_CASE, WrittenEquation
from gradproof.verify.steps.in_force import Claim
from gradproof.verify.steps.names import has_derivative
from gradproof.verify.steps.references import Reference, References, Side, has_unclear_reach
from gradproof.verify.steps.refutation import SLIPS
from gradproof.verify.steps.restating import restatements
from gradproof.verify.steps.result import Outcome
from gradproof.verify.steps.scalars import BITS, Key, Point, key_of, unmarked, values_at
from gradproof.verify.verdict import Counterexample, Mistake, Status, Verdict

_MOST_PARTS = 200
_LABELLED = re.compile(r"([A-Za-z]+)(?:\d[\d_]*|_[lL](?:[-+]\d)?)")
_FACTOR = re.compile(r"x\d*")
_SQUARE = re.compile(r"(?:is|a) square\b|方阵")
_READING = "Read with a number for each array, one term in each sum, and 1 for the number of rows."


class Edit(NamedTuple):
    tree: Node
    mistake: Mistake
    words: str
    is_whole: bool = False


class Slips:
    def __init__(self, contexts: Contexts) -> None:
        self._outline, self.document = contexts.outline, contexts.outline.document
        self._references = References(contexts)
        self._wrong: dict[Key, Side] = {}
        """For a left side, the wrong value that it was last given, and the line at fault."""
        self._zeroed: set[WrittenEquation] = set()

    def note(self, equation: WrittenEquation, claim: Claim, outcome: Outcome | None) -> None:
        """Remember a side, for the later ones."""
        key, tree = self._references.key(claim), self._references.tree(claim.right)
        if not (key and tree):
            return
        side = Side(claim.row.number, equation.root, tree)
        if tree.is_number(0):
            self._zeroed.add(equation.root)
        elif outcome and outcome.verdict.status is Status.REFUTED:
            self._wrong[key] = side._replace(line=outcome.source or side.line)
            self._references.forget(key)
        else:
            self._references.state(claim, key, side)

    def found_in(self, equation: WrittenEquation, claim: Claim) -> Outcome | None:
        row, document, right = claim.row, self.document, self._references.tree(claim.right)
        is_a_case = bool(CASES.search(row.aside + document.annotations.get(row.number, "")))
        # In one dimension all the indices are equal, so a claim for i ≠ j has no value there.
        is_a_case = is_a_case or any(
            INDEX_CASE.search(each.right) for each in restatements(self._outline, claim)
        )
        if not right or right.size > _MOST_PARTS or is_a_case or row.number in document.cut_short:
            return None
        misfit = misfit_in(right)
        if misfit is not None and not _SQUARE.search(document.words_near(row)):
            return Outcome(misfit)
        if not (key := self._references.key(claim)) or has_unclear_reach(right):
            return None
        with working_precision(BITS):
            references = self._references.of(equation.root, claim, key, right)
            known = [(each, v) for each in references if (v := values_at(each.tree, each.points))]
            agreed = [each for each, expected in known if _agrees(right, each.points, expected)]
            if any(not each.is_guess for each in agreed):
                return None
            for reference, expected in (p for p in known if not (agreed and p[0].is_guess)):
                got = values_at(right, reference.points)
                edit = got and self._repair(claim, right, reference, expected)
                if not (got and edit) or self._may_be_meant(equation, edit, reference):
                    continue
                wrong = self._wrong.get(key)
                source = (
                    wrong.line if wrong and _agrees(wrong.tree, reference.points, got) else None
                )
                return Outcome(_refutation(reference, edit, expected[0], got[0]), source)
        return None

    def _repair(
        self, claim: Claim, right: Node, reference: Reference, expected: list[arb]
    ) -> Edit | None:
        for edit in _edits(right, reference.names, is_step=not has_derivative(claim.left)):
            self.document.work.check()
            is_allowed = edit.mistake in SLIPS or not reference.is_guess
            if is_allowed and _agrees(edit.tree, reference.points, expected):
                return edit
        return None

    def _may_be_meant(self, equation: WrittenEquation, edit: Edit, reference: Reference) -> bool:
        """A side that is set to zero may have lost its sign and its factor on purpose."""
        if not edit.is_whole:
            return False
        if equation.root in self._zeroed or "0" in map(str.strip, equation.sides):
            return True
        if edit.mistake is Mistake.SIGN:
            return reference.may_negate
        return reference.may_scale or bool(CONSTANT_DROPPED.search(self.document.text))


def _refutation(reference: Reference, edit: Edit, expected: arb, got: arb) -> Verdict:
    example = Counterexample(reference.points[0].inputs, float(expected.mid()), float(got.mid()))
    reason = f"With one row and one feature, this is not {reference.words}. {edit.words}"
    reason += " Or else correct the earlier line." * reference.is_apart
    return Verdict(Status.REFUTED, reason, _READING, edit.mistake, example)


def _agrees(tree: Node, points: Sequence[Point], expected: Sequence[arb]) -> bool:
    return all(
        (got := values_at(tree, [point])) and abs(got[0] - wanted) < 1e-12 * abs(wanted)
        for point, wanted in zip(points, expected, strict=True)
    )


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
    # The last factor of a chain rule is easily lost. Only x₀, which is 1, may be left out.
    for key, name in {key_of(each): each for each in others}.items():
        if key != "x0" and _FACTOR.fullmatch(key):
            words = f"It lacks the factor {name.flat_name}."
            yield Edit(tree.make("product", tree, name), Mistake.CHAIN_RULE, words)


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
    # A label may be its own square, and the 2 of a weight may be its layer.
    is_square = node.kind == "power" and node.args[1].is_number(2)
    if is_square and node.args[0].text not in (*"yYtwWb",):
        yield Edit(node.args[0], Mistake.OTHER, f"Remove the square of {_described(node)}.")
    for place, part in enumerate(node.args[: 1 if node.kind == "sum" else None]):
        edits = list(_edits_within(part, others))
        is_exponent = (node.kind == "power" and place) or node.text in ("exp", "sigmoid")
        if node.kind == "add" or (is_exponent and part.kind != "number"):
            own = _rescaled(part, "the exponent" if is_exponent else _described(part))
            edits = [*islice(own, 1 if is_exponent else None), *edits]
        for edit in edits:
            parts = (*node.args[:place], edit.tree, *node.args[place + 1 :])
            yield edit._replace(tree=node.having(*parts))


def _renamed(name: Node, others: Sequence[Node]) -> Iterator[Edit]:
    """x₁ for x₂, or the values of one layer for those of another."""
    own = key_of(name)
    for key, other in {key_of(each): each for each in others}.items():
        stems = {match and match[1] for match in map(_LABELLED.fullmatch, (key, own))}
        if key != own and len(stems) == 1 and None not in stems:
            yield Edit(other, Mistake.OTHER, f"Your {name.flat_name} should be {other.flat_name}.")


def _described(term: Node) -> str:
    names = dict.fromkeys(each.flat_name for each in term.walk() if each.kind == "name")
    return f"the term with {', '.join(islice(names, 3))}" if names else "the constant term"
