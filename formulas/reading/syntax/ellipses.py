"""Arguments with dots among them: diag(w₁, …, wₙ) and L(θ; x₁, …, xₙ)."""

from gradproof.formulas.reading.syntax.tokens import Token

_LONGEST = 60


def without_ellipses(tokens: list[Token]) -> list[Token]:
    """With diag(wᵢ) for the first, and with the one name x among a function's arguments."""
    for at in reversed([n for n, token in enumerate(tokens) if token.kind == "DOTS"]):
        if not 0 < at < len(tokens) - 1 or {tokens[at - 1].kind, tokens[at + 1].kind} != {"COMMA"}:
            continue
        last = _item(tokens[at + 2 : at + _LONGEST])
        for shown in (1, 2, 3):
            start = at - shown * (len(last) + 1)
            if start < 2 or not last:
                break
            items = (tokens[start + n * (len(last) + 1) :][: len(last)] for n in range(shown))
            letters = {_index(item, last, str(n)) for n, item in enumerate(items, start=1)}
            if len(letters) == 1 and (letter := letters.pop()):
                general = _general(tokens[:start], last, letter)
                if general:
                    tokens = [*tokens[:start], *general, *tokens[at + 2 + len(last) :]]
                break
    return tokens


def _item(tokens: list[Token]) -> list[Token]:
    """Up to the next comma, or the bracket that ends the list."""
    depth = 0
    for length, token in enumerate(tokens):
        depth += token.nesting
        if depth < 0 or (not depth and token.kind in ("COMMA", "BAR")):
            return tokens[:length]
    return []


def _index(item: list[Token], last: list[Token], number: str) -> str:
    """The letter that the last item has wherever this one has its number, if that is all."""
    changes = {(a.text, b.text) for a, b in zip(item, last, strict=True) if a.text != b.text}
    before, letter = changes.pop() if len(changes) == 1 else ("", "")
    return letter if before == number and letter.isalpha() else ""


def _general(before: list[Token], last: list[Token], letter: str) -> list[Token]:
    depth = 0
    for number in range(len(before) - 1, 0, -1):
        depth += before[number].nesting
        if depth > 0:
            function = before[number - 1]
            if function[:2] == ("FUNCTION", "diag"):
                return [each._replace(text="i") if each.text == letter else each for each in last]
            is_name = sum(each.kind in ("WORD", "NAME") for each in last) == 2
            is_call = function.kind in ("WORD", "NAME") and before[number].text == "("
            return last[:1] if is_call and is_name and last[0].kind in ("WORD", "NAME") else []
    return []
