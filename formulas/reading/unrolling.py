"""Definitions for any layer l, written out for the layers of the cost at hand."""

import re
from collections.abc import Collection, Sequence

from gradproof.formulas.reading.definitions import head_of
from gradproof.formulas.reading.tree import Node, bound_index, free_indices

_GENERAL = re.compile(r"(.+)_l([+-]\d)?")
_LAST = re.compile(r"(.+)_L(-\d)?")
_DEEPEST = 12


def with_layers_unrolled(statements: Sequence[Node], claim: str) -> list[Node]:
    """With aˡ = σ(zˡ) and a cost of a², the definitions of a² and a¹. The cost comes first.

    For a cost of aᴸ, they go back as far as the claim does.
    """
    general = [each for each in statements[1:] if _own_layer(each) is not None]
    stems = {match[1] for each in general if (match := _GENERAL.fullmatch(_head(each).text))}
    others = [each for each in statements if each not in general]
    names = [node for each in others for node in each.walk() if node.kind == "name"]
    if not general or any(_GENERAL.fullmatch(name.text) for name in names):
        return list(statements)
    digits = (name.flat_name.removeprefix(name.text) for name in names if name.text in stems)
    top = max((int(each) for each in digits if each.isdigit()), default=0)
    if not top and not any((m := _LAST.fullmatch(n.text)) and m[1] in stems for n in names):
        return list(statements)
    back = max(map(int, re.findall(r"L ?- ?(\d)", claim)), default=0)
    layers = range(min(top, _DEEPEST), 0, -1) if top else range(0, -back - 1, -1)
    defined = {_head(each).flat_name for each in others}
    for statement in general:
        steps = [
            int(m[2] or 0) for each in statement.walk() if (m := _GENERAL.fullmatch(each.text))
        ]
        for layer in (each - (_own_layer(statement) or 0) for each in layers):
            written = _in_layer(statement, layer, is_numbered=bool(top))
            if layer + max(steps) <= top and _head(written).flat_name not in defined:
                others.append(written)
    return others


def with_sums_over_layers(node: Node, names: Collection[str]) -> Node:
    """Σₗ ‖Wˡ‖² has a term for each of the numbered W among the names."""
    node = node.map(lambda arg: with_sums_over_layers(arg, names))
    if node.kind != "sum" or bound_index(node) != "l" or "l" in free_indices(node.args[0]):
        return node
    stems = {m[1] for each in node.walk() if (m := _GENERAL.fullmatch(each.text))}
    layers = [n for n in range(1, _DEEPEST) if any(f"{stem}{n}" in names for stem in stems)]
    first, last = node.args[2:]
    if not layers:
        return node
    ends_last = last.kind == "whole" or last.text in ("L", str(layers[-1]))
    if not ends_last or not (first.kind == "whole" or first.is_number(1)):
        raise first.error("Write this sum over the layers term by term.")
    terms = [_in_layer(node.args[0], layer, is_numbered=True) for layer in layers]
    return node.make("add", *terms) if terms[1:] else terms[0]


def _head(statement: Node) -> Node:
    return (statement.kind == "relation" and head_of(statement.args[0])) or Node("name")


def _own_layer(statement: Node) -> int | None:
    """How far after l the layer is that it defines."""
    match = _GENERAL.fullmatch(_head(statement).text)
    return int(match[2] or 0) if match else None


def _in_layer(node: Node, layer: int, *, is_numbered: bool) -> Node:
    """Layers that have no numbers are counted from L, which is 0."""
    match = _GENERAL.fullmatch(node.text) if node.kind == "name" else None
    if match is None:
        return node.map(lambda arg: _in_layer(arg, layer, is_numbered=is_numbered))
    layer += int(match[2] or 0)
    if is_numbered:
        return node.make("name", node.make("number", text=str(layer)), *node.args, text=match[1])
    return node.make("name", *node.args, text=f"{match[1]}_L{layer or ''}")
