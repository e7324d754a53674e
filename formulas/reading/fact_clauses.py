"""Read one clause that states a shape, a symmetry, a kind of label or a sign."""

import re
import unicodedata
from collections.abc import Iterator

import sympy

from gradproof.formulas import facts
from gradproof.formulas.reading.errors import FormulaError
from gradproof.formulas.reading.phrases import (
    A_NAME,
    TRANSPOSE,
)
from gradproof.formulas.reading.said import (
    Said,
    StatedDiagonal,
    StatedRole,
    StatedShape,
    StatedValue,
)
from gradproof.formulas.reading.texts import name_nodes
from gradproof.formulas.reading.tree import Node

_BOLD = r"\\(?:mathb[bf]|bm|boldsymbol|vec) ?"
_VECTOR = rf"(?P<name>[a-z]|{_BOLD}(?:[a-z]|\{{[a-z]\}}))"
_ONES = rf"(?:[1𝟏]|{_BOLD}(?:1|\{{1\}}))"
_IN = r"\s*(?:\\in\b|∈|\bin\b)\s*"
_NUMBER = r"[+-]?\d{1,9}(?:\.\d{1,9})?"
_RELATIONS = {
    **dict.fromkeys((">", r"\gt"), ">"),
    **dict.fromkeys(("<", r"\lt"), "<"),
    **dict.fromkeys((">=", "≥", r"\geq", r"\ge"), ">="),
    **dict.fromkeys(("<=", "≤", r"\leq", r"\le"), "<="),
    **dict.fromkeys(("!=", "≠", r"\neq", r"\ne"), "!="),
}
_RELATION = "|".join(map(re.escape, sorted(_RELATIONS, key=len, reverse=True)))
_TURNED_ROUND = str.maketrans("<>", "><")
_BY = r"\s*(?:\\times|×|\*|,|-by-|\bby\b|\bx\b|(?<=[\w])x(?=\w))\s*"
_SIZE = r"[\w^{}\[\]()+]+?"
_SYMMETRIC = {
    "definite": facts.PositiveDefinite,
    "semidefinite": facts.Semidefinite,
    "symmetric": facts.Symmetric,
}
_WORDS = re.compile(
    r"""(?:an?|the|real(?:-valued)?|constant|fixed|arbitrary|design|data|and|also)\b
      | (?:(?:has[ ])?full[- ]rank|invertible|non-?singular|encoded|any)\b | ,
      | (?P<role>(?:target|feature|coefficient|response|output|bias|given|known|random|general
          | predict(?:ion|ed)|true|actual|observed|ground[- ]truth|label|value|weight|input
          | (?:hyper-?)?parameter|regulari[sz]ation|intercept|slope|logit|score|layer|hidden
          | (?:pre-?)?activation|training|sample|example|observation|model|residual|variable
          | correct|class|index|first|second|last|desired|expected|upstream|error|neuron
          | unit(?![ ](?:(?:column|row)[ ])?vector|[ ]matri)
          | one[ ]row[ ]per|learning[ ]rate|of(?![ ](?:length|size|shape|dim|order))
          | not[ ]necessarily[ ]symmetric
          | (?:w\.r\.t\.?|with[ ]respect[ ]to)[ ]\S+$)s?)\b
      | (?:(?:that|which)[ ])?(?:do(?:es)?[ ]not[ ]depend[ ]on|(?:is[ ])?independent[ ]of)[ ]\S+$
      | (?:(?:of|with)[ ])?(?:length|size|dimension|order)[ ](?P<length>\w+)$
      | (?:(?:of|with)[ ])?(?:shape|size|dimensions?)\b
      | \((?P<tuple>\w+),\) | (?P<dimension>\w+)-dim(?:ensional)?\b
      | (?P<definite>positive[- ]definite|SPD|PD)\b | (?P<symmetric>symmetric)\b
      | (?P<semidefinite>positive[- ]semi[- ]?definite|PSD|covariance)\b | (?P<diagonal>diagonal)\b
      | (?P<probabilities>probability[ ](?:vector|distribution))\b
      | (?P<one_hot>one[- ]?hot)\b
        (?:[ ](?:encoding|matrix)[ ](?:of|for)[ ](?:the[ ])?(?:labels?|classes|y)(?:[ ]y)?$)?
      | (?P<square>square)\b
      | (?P<positive>positive)\b(?![- ]semi) | (?P<nonnegative>non-?negative)\b
      | (?P<binary>binary)\b
      | (?P<row>row[ ]vectors?)\b | (?P<vector>(?:column[ ])?vectors?)\b
      | (?P<matrix>matrix|matrices)\b | (?P<number>scalars?|numbers?)\b"""
    rf"| \(?(?P<rows>{_SIZE}){_BY}(?P<columns>[\w^{{}}\[\]+]+)\)?",
    re.VERBOSE,
)


def said_in(clause: str, others: list[str]) -> Iterator[Said]:
    """Also "A ∈ ℝⁿˣⁿ is symmetric" and "y ∈ {0, 1}ᴷ (one-hot)", which say two things each."""
    clause = re.sub(rf"^({A_NAME}) \(([a-z ]+)\) (?:is|are) (.+)", r"\1 is \3 (\2)", clause)
    clause = re.sub(rf"^(X is .*matrix) with rows x_i{TRANSPOSE}?$", r"\1", clause)
    clause = re.sub(
        r"^(row|column) ([a-z]) of (\S+) is one[-_]?hot\(y_\2\)$",
        r"each \1 of \3 is one-hot",
        clause,
    )
    clause = re.sub(r"^the (?:[a-z]{4,} ){1,2}(?=\S+ (?:is|are) )", "", clause)
    parts = re.fullmatch(
        rf"(?P<first>(?P<name>{A_NAME})(?:{_IN}| ?(?:{_RELATION})| is | are ).+?)"
        r"(?: \((?P<aside>[^()]*(?:[a-z]{3}|=)[^()]*)\)"
        r"|(?<=[}\d]) (?:is |are )?(?P<words>[a-z]{2}.*|an? .*)"
        r"|(?<=\^\w) (?:is|are) (?P<verb>.+))",
        clause,
    )
    if parts is None or (parts["words"] and re.search(r" (?:is|are) ", parts["first"])):
        yield from _facts(clause, others)
        return
    second = parts["aside"] or parts["words"] or parts["verb"]
    second = second if "=" in second else f"{parts['name']} is {second}"
    found = [list(_facts(each, others)) for each in (parts["first"], second)]
    yield from (each for said in found for each in said if all(found))


def _facts(clause: str, others: list[str]) -> Iterator[Said]:
    """What a clause says of its subject, and of `others` that are listed before it."""

    def matched(pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern.replace("NAME", f"(?P<name>{A_NAME})"), clause)

    def names(match: re.Match[str]) -> list[Node]:
        pair = re.search(r"_\{([nmt])[,a-z]*[jkc]\}", match["name"])
        summed = match.groupdict().get("k") or ""
        indices = frozenset((pair[1], "c") if pair else ()).union(summed)
        return name_nodes([*others, match["name"]], "The subject of a fact", indices)

    if match := matched(
        r"(?:\\sum|Σ|∑|sum)(?:\\limits)?_?\{?(?P<k>[a-zₖⱼᵢ])(?: ?= ?1)?\}?"
        r"(?:\^\{?(?P<last>\w)\}?)? ?NAME ?= ?1"
    ):
        for name in names(match):
            if (match["last"] or "").isdigit():
                yield StatedShape(name.having(), (match["last"],), is_exact=False)
            letters = [each.text for each in name.letters]
            index = {"ₖ": "k", "ⱼ": "j", "ᵢ": "i"}.get(match["k"], match["k"])
            axis = letters.index(index) - len(letters) if index in letters else None
            yield from along_axis(name, facts.SumsToOne, axis)
    elif match := matched(r"(?:\\sum|Σ|∑) ?(?P<name>[yt])(?:_[a-z])? ?= ?1"):
        yield from along_axis(names(match)[-1], facts.SumsToOne, None)
    elif match := (
        matched(rf"{_VECTOR}{TRANSPOSE} ?{_ONES} ?= ?1")
        or matched(rf"{_ONES}{TRANSPOSE} ?{_VECTOR} ?= ?1")
    ):
        name = names(match)[-1]
        yield StatedShape(name, ("",))
        yield from along_axis(name, facts.SumsToOne, None)
    elif match := matched(
        r"(?:(?:(?:each|every|the) )?(?P<line>row|column)s? of )?NAME "
        r"(?:(?P<hot>(?:is|are) (?:an? )?one[- ]?hot(?: encoded| vectors?)?)"
        r"|(?:sums?|adds? up) to (?:1|one))"
    ):
        axis = {"row": -1, "column": -2, None: None}[match["line"]]
        for name in names(match):
            yield from along_axis(name, facts.OneHot if match["hot"] else facts.SumsToOne, axis)
    elif match := (
        matched(rf"NAME ?= ?(?P=name){TRANSPOSE}")
        or matched(r"(?P<name>[A-Za-z])_\{([i-l]),? ?(?!\2)([i-l])\} ?= ?\1_\{\3,? ?\2\}")
        or matched(rf"NAME{TRANSPOSE} ?= ?(?P=name)")
    ):
        yield from _square(names(match)[-1], facts.Symmetric)
    elif match := matched(r"NAME has (?P<size>\w+) (?:(?P<rows>rows)|columns)"):
        sizes = (match["size"], "") if match["rows"] else ("", match["size"])
        yield from (StatedShape(name, sizes) for name in names(match))
    elif match := matched(r"NAME ?(?:\\succ|≻|(?P<weak>\\succeq|⪰)) ?0"):
        for name in names(match):
            yield from _square(name, _SYMMETRIC["semi" * bool(match["weak"]) + "definite"])
    elif match := matched(
        rf"(?:(?P<low>{_NUMBER}) ?(?P<first>{_RELATION}) ?)?NAME"
        rf"(?: ?(?P<second>{_RELATION}) ?(?P<high>{_NUMBER}))?"
    ):
        for name in names(match):
            if match["low"]:
                yield _bounded(
                    name, _RELATIONS[match["first"]].translate(_TURNED_ROUND), match["low"]
                )
            if match["high"]:
                yield _bounded(name, _RELATIONS[match["second"]], match["high"])
    elif match := matched(
        r"NAME ?(?:\\sim|~|∼) ?(?:\\\w+\{)?Ber(?:n|noulli)?\b(?!.*(?:pm|±))(?:.*\)|\}?)"
    ):
        yield from (each for name in names(match) for each in _described(name, "binary"))
    elif match := matched(
        r"NAME ?(?:\\sim|~|∼) ?(?:\\\w+\{|\\)?(?:Exp(?:onential)?|Gamma)\W*\([^()]*\)"
    ):
        yield from (_bounded(name, ">", "0") for name in names(match))
    elif match := matched(rf"NAME(?:{_IN}| ?= ?(?=\\pm|±))(?P<set>.+)"):
        for name in names(match):
            yield from _member(name, match["set"])
    elif match := (
        matched(r"(?:each |(?:the )?(?:shape|size) of )?NAME (?:is|are|has|have) (?P<words>.+)")
        or matched(r"NAME\.shape ?(?:==?|is) ?(?P<words>\(.+\))")
        or _if_known(matched(r"NAME(?: ?: ?| )(?P<words>[^=*+^]+)"))
        or _if_known(matched(r"(?:for )?(?P<words>[^=*+^]*(?:matrix|vector|symmetric)) NAME"))
    ):
        for name in names(match):
            yield from _described(name, match["words"])


def _if_known(match: re.Match[str] | None) -> re.Match[str] | None:
    """With no verb, as in "A symmetric" or "x: n by 1", every word must be known."""
    return match if match and not _WORDS.sub("", match["words"]).strip() else None


def along_axis(name: Node, kind: type[facts.Fact], axis: int | None) -> Iterator[Said]:
    whole = name.having(*(each for each in name.args if each.kind == "number"))
    rank = max(
        len(name.letters) + (axis is None),
        -(axis or -1),
        2 * (axis is not None and not name.letters),
    )
    yield StatedShape(whole, ("",) * min(rank, 2), is_exact=False)
    yield StatedValue(whole, kind, (axis,))


def _square(name: Node, kind: type[facts.Fact] | None, size: str = "") -> Iterator[Said]:
    yield StatedShape(name, (size, size), is_square=True)
    if kind:
        yield StatedValue(name, kind)


def _bounded(name: Node, relation: str, bound: str) -> StatedValue:
    if len(set(name.letters)) < len(name.letters):
        raise FormulaError(
            "A bound must be for every entry, and not the diagonal alone. Remove it."
        )
    return StatedValue(name, facts.Inequality, (relation, sympy.Rational(bound)))


def sizes_in(text: str) -> tuple[str, ...]:
    """n^{[1]} and n_1 are the size n1."""
    text = re.sub(r"\^?\{?\\prime\}?|'", "_prime", text)
    sizes = [re.sub(r"[\s\\^{}()\[\]]|_(?=\{?\d)", "", each) for each in re.split(_BY, text)]
    if len(sizes) > 2 or not all(re.fullmatch(r"(?!0)[\w+-]{1,12}", size) for size in sizes):
        raise FormulaError("Write a shape with one or two sizes, as in W in R^(k x d).")
    return tuple(sizes)


def _member(name: Node, space: str) -> Iterator[Said]:
    """What follows ∈."""
    space = re.sub(r"^\{(\\math\w+\{\w\})\}", r"\1", space)
    letter = r"(?:\\math\w+ ?\{? ?(?P<a>[RS]) ?\}?|\\(?:Re?|reals)(?![a-z])|(?P<b>[RS])|ℝ)"
    plus = r"(?:_\{?(?P<%s>\+\+?|> ?0)\}?)?"
    if match := re.fullmatch(
        rf"{letter}{plus % 'early'}(?:\^?(?P<sizes>[^+_].*?|(?P<plus>\+)))??{plus % 'late'}", space
    ):
        sign = match["early"] or match["late"] or match["plus"]
        is_sized = match["sizes"] and not match["plus"]
        sizes = sizes_in(unicodedata.normalize("NFKC", match["sizes"])) if is_sized else ()
        if "S" in (match["a"], match["b"]):
            kind = _SYMMETRIC[{"++": "definite", "+": "semidefinite"}.get(sign, "symmetric")]
            yield from _square(name, kind, *sizes[:1])
            return
        yield StatedShape(name, sizes)
        if sign:
            yield _bounded(name, ">=" if sign == "+" else ">", "0")
    elif match := re.fullmatch(
        rf"([(\[]) ?({_NUMBER}) ?, ?(?:({_NUMBER})|\+?(?:\\infty|∞|inf)) ?([)\]])", space
    ):
        yield _bounded(name, ">" if match[1] == "(" else ">=", match[2])
        if match[3]:
            yield _bounded(name, "<" if match[4] == ")" else "<=", match[3])
    elif match := re.fullmatch(
        r"(?:\\mathbb ?\{?N\}?|ℕ)(?:_\{?0\}?)?"
        r"|\\?\{ ?(\d)(?:, ?\d)*, ?(?:\.\.\.|…|\\[lc]?dots) ?\\?\}",
        space,
    ):
        # Only the sign of a count is used.
        yield _bounded(name, ">=", match[1] or "0")
    elif match := re.fullmatch(
        r"\\?\{ ?1,(?: ?2,)? ?(?:\.\.\.|…|\\[lc]?dots) ?,? ?(\w+) ?\\?\}", space
    ):
        yield StatedValue(name, facts.ClassLabel, (match[1],))
    elif match := re.fullmatch(
        r"(?:\\?\{)?([-+±\d., ]+?)(?:\\?\}(?:\^(.+))?)?", space.replace(r"\pm", "±")
    ):
        listed = re.sub(r"± ?([\d.]+)", r"-\1,\1", match[1]).replace(" ", "").split(",")
        if not all(re.fullmatch(_NUMBER, each) for each in listed):
            raise FormulaError("Write the values as numbers, as in y_i in {-1, 1}.")
        yield StatedValue(name, facts.OneOf, (tuple(sorted(set(map(sympy.Rational, listed)))),))
        if match[2]:
            yield StatedShape(name, sizes_in(match[2]))
    else:
        raise FormulaError(
            "This set is not known. Write R^(k x d), {-1, 1} or (0, 1), or the like."
        )


def _described(name: Node, words: str) -> Iterator[Said]:
    """What follows "is", as in "a symmetric n x n matrix"."""
    if unknown := _WORDS.sub("", words).strip():
        raise FormulaError(
            f"Cannot use the fact {unknown!r}. A fact may give a shape, or say that a name is "
            "symmetric, diagonal, positive definite, one-hot, binary or positive."
        )
    for match in _WORDS.finditer(words):
        match match.lastgroup:
            case "role" | None:
                yield StatedRole(name)
            case "definite" | "semidefinite" | "symmetric" | "square" as word:
                yield from _square(name, _SYMMETRIC.get(word))
            case "diagonal":
                yield StatedDiagonal(name, ("", ""), is_square=True)
            case "probabilities":
                yield from along_axis(name, facts.SumsToOne, None)
                yield _bounded(name, ">=", "0")
            case "one_hot":
                yield from along_axis(name, facts.OneHot, None)
            case "positive" | "nonnegative" as word:
                yield _bounded(name, ">" if word == "positive" else ">=", "0")
            case "binary":
                yield StatedValue(name, facts.OneOf, ((sympy.S.Zero, sympy.S.One),))
            case "length" | "tuple" | "dimension" as word:
                if not re.search("matri|square|symmetric|definite|diagonal", words):
                    is_row = "row" in words
                    yield StatedShape(name, ("1",) * is_row + sizes_in(match[word]))
                else:
                    yield from _square(name, None, *sizes_in(match[word]))
            case "columns":
                yield StatedShape(name, sizes_in(f"{match['rows']},{match['columns']}"))
            case "row" | "vector" | "matrix" | "number" as word:
                sizes = {"row": ("1", ""), "vector": ("",), "matrix": ("", ""), "number": ()}
                yield StatedShape(name, sizes[word])
