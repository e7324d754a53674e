"""A product of the design matrix with itself that fits in neither of its layouts."""

from collections.abc import Iterator
from itertools import pairwise

from gradproof.formulas.reading.tree import Node
from gradproof.verify.verdict import Mistake, Status, Verdict

Sizes = tuple[int, int]
"""Which of X's two sizes a matrix has for its rows, and which for its columns."""

_DESIGN = ("X", "Phi")
_REASON = (
    "The shapes do not fit, unless {0} is square: in a product, {0} and {0}ᵀ must take turns. "
    "Check the transposes and the order."
)


def misfit_in(tree: Node) -> Verdict | None:
    """As in (XXᵀ)⁻¹Xᵀy. This needs no cost, and no word of how X holds the examples."""
    inverted = [node for each in tree.walk() if _is_inverse(each) for node in each.args[0].walk()]
    for product in (node for node in tree.walk() if node.kind == "product"):
        for first, second in pairwise(_factors(product)):
            names = {n.text for each in (first, second) for n in each.walk() if n.text in _DESIGN}
            left, right = _sizes(first), _sizes(second)
            # Without an inverse, XX may be meant entry by entry.
            has_inverse = _is_inverse(first) or _is_inverse(second) or product in inverted
            if left and right and left[1] != right[0] and len(names) == 1 and has_inverse:
                reason = _REASON.format(min(names).replace("Phi", "Φ"))
                return Verdict(Status.REFUTED, reason, mistake=Mistake.SHAPE)
    return None


def _factors(node: Node) -> Iterator[Node]:
    if node.kind == "product" and node.text != "⊙":
        yield from (factor for each in node.args for factor in _factors(each))
    else:
        yield node


def _is_inverse(node: Node) -> bool:
    is_power = node.kind == "power" and node.args[1].kind == "negate"
    return is_power or ((node.kind, node.text) == ("call", "inv") and bool(node.args))


def _sizes(node: Node) -> Sizes | None:
    if node.is_bare_name and node.text in _DESIGN:
        return 0, 1
    if node.kind == "transpose" and (inner := _sizes(node.args[0])):
        return inner[1], inner[0]
    if node.kind == "product" and node.text != "⊙":
        first, *_, last = map(_sizes, _factors(node))
        return first and last and (first[0], last[1])
    if node.kind == "add":
        return next(filter(None, map(_sizes, node.args)), None)
    if _is_inverse(node):
        inner = _sizes(node.args[0])
        return inner if inner and inner[0] == inner[1] else None
    return None
