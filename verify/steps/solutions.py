"""Tell an equation that solves for a parameter from one that names a part of the model."""

import re
from collections.abc import Sequence
from functools import lru_cache

from gradproof.formulas.reading.conventions import WEIGHTS, is_data
from gradproof.formulas.reading.tree import Node
from gradproof.verify.steps import names
from gradproof.verify.steps.layers import layered
from gradproof.verify.steps.names import MODELS, DefinedName, has_derivative
from gradproof.verify.steps.outline import Outline

_USUAL_PARAMETERS = ("theta", "Theta", "beta", "w", "W")
_OVER_ROWS = ("mean", "bar", "var", "cov", "std", "corr", "dot", "len")
LABEL = re.compile(r"_(?:hat|star|opt|new|next|old|OLS|ols|LS|MLE?|MAP|[rR]idge)")


def is_solved(
    outline: Outline, head: DefinedName, sides: Sequence[str], *, has_differentiated: bool
) -> bool:
    """Whether an equation solves for a parameter, as against naming a part of the model."""
    name = LABEL.sub("", head.name)
    stem = re.split(r"[\d_]", name)[0]
    if _is_made_of_parameters(outline, name, sides):
        return False
    if head.node.letters and name in outline.variables and _is_statistic(outline, sides):
        return True
    # The p̂ of a cost in p is its estimate, unless the cost has p̂ itself.
    is_of_cost = (
        outline.has_cost() and name in outline.parameters and head.name not in outline.parameters
    )
    is_estimate = (
        name != head.name and (name in outline.variables or is_of_cost) and not is_data(stem)
    )
    # The x̂ that a cost has been differentiated by is a parameter, though x is usually data.
    is_estimate |= name != head.name and head.name in outline.variables and stem == "x"
    if is_estimate and not head.node.letters:
        return True
    if stem in _USUAL_PARAMETERS and not any(each.text == "i" for each in head.node.letters):
        return True
    is_default = not (outline.definitions or outline.given_cost) and name in ("a1", "a2")
    is_known = {name, head.name} & outline.parameters or is_default or not outline.has_cost()
    is_layer = layered(name) or (stem in "zZ" and outline.names_in(*sides) - {name})
    if is_data(stem) or name in MODELS or head.node.letters or is_layer or not is_known:
        return False
    has_data = any(is_data(each.partition("_")[0]) for each in outline.names_in(*sides))
    is_late = has_differentiated or has_data or outline.given_cost is not None
    return is_late and not any(map(_varies_by_row, filter(None, map(outline.tree, sides))))


def _is_made_of_parameters(outline: Outline, name: str, sides: Sequence[str]) -> bool:
    """Parameters stand side by side in some formula, as w and b do in wx + b. A name that is
    made from one of them, as z is, stands in none with it."""
    inner = {LABEL.sub("", each) for each in outline.names_in(*sides)} - {name}
    inner = {each for each in inner & outline.differentiated_by if not is_data(each)}
    beside = _neighbours(outline).get(name) if inner else None
    return beside is not None and not inner & beside


@lru_cache(maxsize=1)
def _neighbours(outline: Outline) -> dict[str, set[str]]:
    """For each name, all that stand with it in some formula."""
    found: dict[str, set[str]] = {}
    for side in (s for each in outline.equations for s in each.sides if not has_derivative(s)):
        used = {LABEL.sub("", each) for each in outline.names_in(side)}
        for name in used:
            found.setdefault(name, set()).update(used)
    return found


def _is_statistic(outline: Outline, sides: Sequence[str]) -> bool:
    """Whether it adds up data and has no weight in it, as the mean of a cluster does."""
    used = outline.names_in(*sides)
    is_weighted = {each.lower() for each in used} & WEIGHTS or used & outline.differentiated_by
    return any(map(is_data, used)) and not is_weighted and "sum" in "".join(sides)


def _varies_by_row(node: Node) -> bool:
    if node.kind == "sum" or (node.kind == "call" and node.text in _OVER_ROWS):
        return False
    if node.kind == "name":
        return (
            is_data(node.text) or names.name_of(node) in ("z", "Z", "y_hat") or bool(node.letters)
        )
    return any(map(_varies_by_row, node.args))
