"""The layer of a name is part of the name: W⁽¹⁾ and W^{[1]} are W₁, and z^L is z_L."""

import re
from collections.abc import Collection, Iterable, Sequence

from gradproof.formulas.reading.conventions import is_capital, is_data
from gradproof.formulas.reading.syntax.tokens import Token

_WORDS = "in|input|hid|hidden|out|output|[ho]|[hxyoi][hxyo]"
_LAYER = re.compile(
    r"(?P<brace>\{)?(?:(?P<open>[(\[])(?P<enclosed>\d{1,3}|(?:[Ll]|(?<=\[)[knt]|(?<=[(\[])[KN])(?:[+-]\d)?)[)\]]"
    rf"|\((?P<word>{_WORDS})\)|(?P<bare>[Ll](?:[+-]\d)?|{_WORDS}))"
    r"(?(brace)(?P<row>\(i\))?(?:\^?\{?(?P<transpose>[T⊤'])\}??|(?<=[)\]])\^?(?P<power>2))?\})"
)
_OF_LAYERS = {"w", "W", "b", "z", "Z", "a", "A", "h", "delta", "Theta", "dW", "db", "dz", "dZ"}
_OF_LAYERS |= {"B", "H", "Delta", "da", "dA", "u", "net"}
_OTHER_LAYERS = re.compile(r"^\W*(?:\w+\{)?e\}?\^\{\(|[WwZzAab]\}*\^\{\([\dLl]")
# A layer's name with any subscript, and then the number that is raised after it, if one is.
_NUMBER_ABOVE = re.compile(
    r"(?P<name>(?:(?:(?<![A-Za-z\\_])(?<!_\{)d?|(?<=\b[XAHxahW])|(?<=nabla_\{))"
    r"(?P<letter>[aAbBhHuwWzZ])|\\(?P<greek>[dD]elta|[tT]heta))"
    r"(?![A-Za-z])\}*(?:_(?:\{[^{}]*\}|\w))?)"
    r"(?:\^(?:(?P<bare>\d)(?!\d)|\{(?P<braced>\d)"
    r"(?P<turned> ?\^?(?P<brace>\{)?(?:T|\\top|\\intercal|\\prime|'|\\\w+(?:\{T\}| T))"
    r"(?(brace)\}))?\}))?"
)
_MATRIX_OF_WEIGHTS = re.compile(r"W|w(?:\^\{?\w\}?)?_\{\w,? ?\w\}")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OF_FUNCTION = re.compile(r"[^=()]{1,20}\([a-z]\) ?:?=")
_LAYER_OF_X = re.compile(
    r"(\b[xX]\}?(?:_\w|_\{\w+\})?)\^(?:\{\((\d|[Ll](?:[+-]1)?)\)\}|\{([Ll](?:[+-]1)?)\}|([Ll])\b)"
)
_BELOW = r"_\{?LETTER(?:(?<=_.)|(?<=_\\ell)|STEP\})"
# A subscript t or k beside such a step is more often a time.
_STYLES = {
    _BELOW: r"[ilmn]|\\ell",
    r"\^\{\(LETTERSTEP\)\}": "[ijm]",
    r"\[LETTERSTEP\]": "[Llin]",
    r"\(LETTERSTEP\)": "[Ll]",
}
_LONGEST = 12


def layer_letter(definitions: Iterable[str]) -> str:
    """The k of W⁽ᵏ⁾a⁽ᵏ⁻¹⁾, which elsewhere would number an example or a step."""
    pattern = r"W\}?\^\{\(([kn])\)\}.{0,20}?\^\{\(\1 ?- ?1\)\}"
    return next((found[1] for text in definitions if (found := re.search(pattern, text))), "")


def with_layer_letter(text: str, letter: str) -> str:
    return re.sub(rf"\^\{{\(({letter}(?: ?[+-] ?\d)?)\)", r"^{[\1]", text) if letter else text


def layer_scripts(given: str) -> re.Pattern[str] | None:
    """Each script that numbers a layer, where a Wₙ or W[L] multiplies an aₙ₋₁ or a[L-1].

    Its groups are the letter and the step from it.
    """
    for style, letters in _STYLES.items():
        script = style.replace("STEP", r"(?: ?([+-]) ?1)?")
        for letter, _ in re.findall(
            rf"\b[Ww]\}}?{script.replace('LETTER', f'({letters})')}", given
        ):
            own = script.replace("LETTER", f"({re.escape(letter)})")
            steps = (step for _, step in re.findall(rf"\b[aAhHxzZ]\}}?{own}", given))
            if any(steps) and not re.search(
                rf"(?:sum|Σ|∑)\S{{0,8}}_\{{?{re.escape(letter)}", given
            ):
                return re.compile(rf"(?<=[\w}}]){own}")
    return None


def as_layer(script: re.Match[str]) -> str:
    step = f"{script[2]}1" if script[2] else ""
    return f"^{{[{'L' if script[1] == 'L' else 'l'}{step}]}}"


def has_layers_of_x(definitions: Iterable[str]) -> bool:
    """The examples have no definition, so an x⁽²⁾ or xˡ that has one is a layer."""
    return any(
        re.fullmatch(r"\W*(?:\w+ ?\{?)?", text[: found.start()])
        and re.match(" ?=.*[(W]", text[found.end() :])
        for text in definitions
        if (found := _LAYER_OF_X.search(text))
    )


def with_layers_of_x(text: str) -> str:
    return _LAYER_OF_X.sub(lambda x: f"{x[1]}^{{[{x[2] or x[3] or x[4]}]}}", text)


def numbered_names(definitions: Sequence[str], others: Sequence[str]) -> set[str]:
    """No power can be defined, so z² = W²a¹ shows layers. A name that stands alone has powers."""
    is_defined = any(
        each["bare"] or each["braced"]
        for text in definitions
        for each in _NUMBER_ABOVE.finditer(text)
        if re.fullmatch(r"(?:\\[a-z]+ ?|[{ ])*", text[: each.start()])
        and re.match(r"\}* ?:?=", text[each.end() :])
    )
    texts = (text for text in (*definitions, *others) if not _OF_FUNCTION.match(text))
    uses = [each for text in texts for each in _NUMBER_ABOVE.finditer(text)]
    # Nor does anyone raise weights to the power 1.
    is_first = (
        each["letter"] in ("w", "W") and "1" in (each["bare"], each["braced"]) for each in uses
    )
    uses *= is_defined or any(is_first)
    if not {each["bare"] or each["braced"] for each in uses} - {"2", None}:
        # With no other number, h² = a² + b² is about squares.
        return set()
    alone = (each for each in uses if not (each["bare"] or each["braced"]))
    return {*map(_letter, uses)} - {*map(_letter, alone)}


def with_numbers_as_layers(text: str, names: Collection[str]) -> str:
    def marked(use: re.Match[str]) -> str:
        number = use["bare"] or use["braced"]
        is_layer = number and _letter(use) in names
        return f"{use['name']}^{{({number}){use['turned'] or ''}}}" if is_layer else use[0]

    return _NUMBER_ABOVE.sub(marked, text) if names and not _OF_FUNCTION.match(text) else text


def _letter(use: re.Match[str]) -> str:
    return use["letter"] or use["greek"]


def with_layers(tokens: list[Token]) -> list[Token]:
    """The tokens, with each layer moved from a superscript to a subscript."""
    result: list[Token] = []
    position = 0
    while position < len(tokens):
        token = tokens[position]
        position += 1
        is_raised = token[:2] == ("POWER", "^")
        script = _script(tokens[position : position + _LONGEST]) if is_raised else []
        spelled = (_CLOSERS.get(t.text, "?") if t.kind == "CLOSE" else t.text for t in script)
        layer = _LAYER.fullmatch("".join(spelled).replace("ell", "l"))
        if layer is None or not _is_layer(layer, _stem(result), token.place.text):
            result.append(token)
            continue
        position += len(script)
        label = layer["enclosed"] or layer["word"] or layer["bare"]
        # In g′⁽¹⁾, the layer belongs to the name.
        primes = [result.pop()] if result[-1].kind == "PRIME" else []
        # The layer comes first, so that a₁⁽²⁾ is a⁽²⁾₁ and not a⁽¹⁾₂.
        start = _start_of_subscript(result)
        result[start:start] = [
            token.then("UNDER", "_"),
            token.then("NUMBER" if label.isdigit() else "QUOTED", label),
        ]
        result += primes
        if layer["row"]:
            result += [token.then("UNDER", "_"), token.then("NAME", "i")]
        if (
            layer["transpose"] == "'"
            or r"\prime" in token.place.text[token.place.position : script[-1].place.position]
        ):
            result.append(token.then("PRIME", "'"))
        elif layer["transpose"]:
            result += [token, token.then("NAME", "⊤")]
        elif layer["power"]:
            result += [token, token.then("NUMBER", layer["power"])]
    return result


def _script(tokens: list[Token]) -> list[Token]:
    """The first token, or the first bracket with what it holds."""
    depth = 0
    for length, token in enumerate(tokens, start=1):
        depth += token.nesting
        if depth <= 0:
            return tokens[:length]
    return []


def _start_of_subscript(before: list[Token]) -> int:
    """Where the numbered subscript starts that the tokens end with, or else their end."""
    depth = 0
    for number in range(len(before) - 1, max(len(before) - 1 - _LONGEST, 0), -1):
        depth -= before[number].nesting
        if not depth:
            is_numbered = any(each.kind == "NUMBER" for each in before[number:])
            return number - 1 if is_numbered and before[number - 1].kind == "UNDER" else len(before)
    return len(before)


def _stem(before: list[Token]) -> str:
    """The name that the tokens end with, which may have a subscript or braces."""
    depth = 0
    for number in range(len(before) - 1, max(len(before) - 1 - _LONGEST, -1), -1):
        token = before[number]
        depth -= token.nesting
        is_script = number > 0 and before[number - 1].kind == "UNDER"
        if not depth and not is_script and token.kind not in ("UNDER", "PRIME"):
            inside = (t for t in before[number:] if t.kind != "ACCENT" and t[:2] != ("OPEN", "{"))
            named = next(inside)
            if named.kind == "WORD" and re.fullmatch("[XAHxah]W|W[Aah]", named.text):
                return named.text[1]
            return named.text if named.kind in ("WORD", "NAME") else ""
    return ""


def _is_layer(layer: re.Match[str], stem: str, text: str) -> bool:
    label = layer["enclosed"] or layer["word"] or layer["bare"]
    if label[0] == "t":
        # That of a state is part of its name, but that of a parameter is the step of an update.
        return stem in ("a", "c", "C", "h", "s")
    if not stem or layer["open"] == "[":
        return bool(stem)
    is_exponential = stem == "e" and not (layer["enclosed"] and _OTHER_LAYERS.search(text))
    if (
        is_data(stem)
        or is_exponential
        or (label[0] == "l" and re.search(r"\bl\s*=\s*\d|_l\b", text))
    ):
        return False
    if not layer["enclosed"]:
        # The aʰ of a cost with no layers is a power.
        is_power = layer["bare"] and len(label) < 3 and label[0] not in "Ll"
        is_power = is_power and not _MATRIX_OF_WEIGHTS.search(text)
        return stem in _OF_LAYERS and not (
            is_power and stem in ("a", "b", "w", "h", "A", "B", "H", "u")
        )
    # Plain text writes a power as w^(2), but nobody raises anything to the power (1).
    has_layers = re.search(r"\^\((?:1|[Ll])\)|W\^\(\d\)", text)
    return bool(
        layer["brace"]
        or label[0] in "Ll"
        or (has_layers and (stem in _OF_LAYERS or is_capital(stem)))
    )


def primed_names(texts: str) -> set[str]:
    """The W of a W′ that is a second matrix: it is transposed, indexed or differentiated by."""
    found = re.findall(r"\b([UVWuvw])\}?'(?=\^\{?(?:T|\\top)|_\{[a-z]{2}\})", texts)
    if re.search(r"\^\{?(?:T|\\top)|ᵀ", texts):
        found += re.findall(r"(?:∂|\\partial) ?(?:\\mathbf\{)?([UVW])\}?'", texts)
    return set(found)


def with_primes_named(text: str, names: Iterable[str]) -> str:
    for name in names:
        text = re.sub(rf"\b({name}\}}?)'", r"\1_{prime}", text)
    return text
