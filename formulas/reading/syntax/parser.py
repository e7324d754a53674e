"""Run the grammar over tokens."""

from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import lark

from gradproof.formulas.reading.errors import FormulaError, Place
from gradproof.formulas.reading.syntax.tokens import Token
from gradproof.formulas.reading.tree import Node

_PUNCTUATION = {"COMMA", "CLOSE", "END", "ROW", "CELL", "IF", "ELSE", "FOR", "IN"}
# A rule that starts with one of these takes its text: a group its bracket, a call its function.
_HEADS = {
    *("OPEN", "INDEX", "BEGIN", "FUNCTION", "FRACTION", "ROOT", "ACCENT"),
    *("UNDER", "POWER", "DOT", "MARK", "PRIME"),
}


class _Replay(lark.lexer.Lexer):
    """Hands Lark the tokens that have already been scanned."""

    def __init__(self, _: object) -> None:
        pass

    def lex(self, tokens: Any) -> Iterator[lark.Token]:  # type: ignore[override]
        for token in tokens:
            yield lark.Token(token.kind, token)


class _Builder(lark.Transformer[lark.Token, Node]):
    def leaf(self, children: list[lark.Token]) -> Node:
        return _leaf(children[0].value)

    def __default__(self, rule: str, children: list[Any], meta: object) -> Any:
        if rule.startswith("_"):
            return lark.Tree(rule, children)
        head = children[0]
        text, place = "", (head.value if isinstance(head, lark.Token) else head).place
        if isinstance(head, lark.Token) and head.type in _HEADS:
            text, children = head.value.text, children[1:]
        args = tuple(
            child if isinstance(child, Node) else _leaf(child.value)
            for child in children
            if isinstance(child, Node) or child.type not in _PUNCTUATION
        )
        return Node(str(rule), text, args, place)


def _leaf(token: Token) -> Node:
    return Node(token.kind, token.text, (), token.place)


@cache
def _parser() -> lark.Lark:
    grammar = files(__package__).joinpath("formula.lark").read_text("utf-8")
    return lark.Lark(grammar, parser="lalr", lexer=_Replay, transformer=_Builder())


@lru_cache(maxsize=512)
def parse(tokens: tuple[Token, ...], text: str) -> Node:
    """The tree as the grammar gives it, with each term still a flat run of factors."""
    if not tokens:
        raise FormulaError("The formula is empty. Write one.", Place(text))
    try:
        tree: Any = _parser().parse(tokens)
    except lark.UnexpectedToken as error:
        if error.token.type == "$END":
            end = Place(text, len(text.rstrip()))
            raise FormulaError("The formula stops short. Complete it.", end) from None
        reason = "This was not expected here. Is something missing before it?"
        raise FormulaError(reason, error.token.value.place) from None
    assert isinstance(tree, Node)
    return tree
