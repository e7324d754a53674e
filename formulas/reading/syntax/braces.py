"""Remove the braces that LaTeX does not show, where they would only part what is seen together."""

import re

from gradproof.formulas.reading.syntax.tokens import Token

_TAKE_ARGUMENTS = ("POWER", "UNDER", "FRACTION", "ROOT", "ACCENT")
_SCRIPT = r"(?:UNDER|POWER) (?:WORD|NAME|NUMBER|\{)"
_NAME = re.compile(rf"(?:WORD|NAME|\{{)(?: PRIME| {_SCRIPT})+")
_FUNCTIONS = ("f", "g", "h", "phi", "psi", "sigma")


def without_idle_braces(tokens: list[Token]) -> list[Token]:
    r"""Those of {h_θ}(x), \delta{_2} and \vec{\nabla}, and those that cut across a bracket."""
    idle: set[int] = set()
    # Each open brace, with whether it is an argument, and what it holds outside further braces.
    opened: list[tuple[int, bool, list[Token]]] = [(0, True, [])]
    for number, token in enumerate(tokens):
        before = opened[-1][2]
        if token[:2] == ("OPEN", "{"):
            kinds = [each.kind for each in before[-2:]]
            is_argument = any(k in _TAKE_ARGUMENTS for k in kinds[-1:]) or "FRACTION" in kinds
            opened.append((number, is_argument, []))
        elif token[:2] == ("CLOSE", "{") and len(opened) > 1:
            start, is_argument, inside = opened.pop()
            is_operator = [each.kind for each in inside] == ["OPERATOR"]
            is_bold = start > 0 and tokens[start - 1][:2] == ("ACCENT", "bold")
            # A whole equation is set in bold for emphasis, which makes none of its names a vector.
            is_stressed = is_bold and any(each[:2] == ("RELATION", "=") for each in inside)
            if (
                is_stressed
                or (is_operator and is_bold)
                or (not is_argument and _is_idle(inside, tokens[number + 1 : number + 2]))
            ):
                idle |= {start - is_stressed, start, number}
                opened[-1][2].extend(inside)
            else:
                opened[-1][2].append(token.then("{"))
        else:
            before.append(token)
    kept = [token for number, token in enumerate(tokens) if number not in idle]
    following = [*(each.kind for each in kept[1:]), ""]
    pairs = zip(kept, following, strict=False)
    kept = [each for each, kind in pairs if (each[:2], kind) != (("ACCENT", "bold"), "OPERATOR")]
    return _with_primes_last(_with_cases(kept))


def _with_cases(tokens: list[Token]) -> list[Token]:
    """An array behind a brace that is never closed is a list of cases."""
    result: list[Token] = []
    are_cases = []
    if sum(token.nesting for token in tokens if token.text == r"\{") <= 0:
        return tokens
    for token in tokens:
        if token.kind == "BEGIN":
            are_cases.append(bool(result) and result[-1][:2] == ("OPEN", r"\{"))
            del result[len(result) - are_cases[-1] :]
        if token.kind in ("BEGIN", "END") and are_cases:
            is_cases = are_cases.pop() if token.kind == "END" else are_cases[-1]
            token = token._replace(text="cases") if is_cases else token
        result.append(token)
    return result


def _is_idle(inside: list[Token], after: list[Token]) -> bool:
    depth = 0
    for token in inside:
        depth += token.nesting
        if depth < 0:
            return True
    kinds = " ".join(each.kind for each in inside[:12])
    is_called = any(each.kind == "PRIME" or each[:2] == ("OPEN", "(") for each in after)
    is_function = is_called and _NAME.fullmatch(kinds) and "POWER NUMBER" not in kinds
    is_d = [each[:2] for each in inside] == [("WORD", "d")]
    return bool(depth or is_function or is_d or re.fullmatch(_SCRIPT, kinds))


def _with_primes_last(tokens: list[Token]) -> list[Token]:
    """g′ₛ(z) is gₛ′(z)."""
    for at in (n for n, token in enumerate(tokens) if token.kind == "PRIME" and n):
        line = " ".join(each.text if each.nesting else each.kind for each in tokens[at : at + 6])
        label = re.match(r"PRIME UNDER (?:[A-Z]+|\{ [A-Z]+ \{)(?= \()", line)
        if label and tokens[at - 1].text in _FUNCTIONS:
            end = at + len(label[0].split())
            tokens = [*tokens[:at], *tokens[at + 1 : end], tokens[at], *tokens[end:]]
    return tokens
