"""Split Markdown, LaTeX or plain text into prose, maths, headings and code, with line numbers."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pylatexenc import latexwalker, macrospec

from gradproof.errors import InputError
from gradproof.formulas.reading.syntax.own_macros import Macros
from gradproof.verify.steps.sources import INPUT

ENVIRONMENTS = (
    "(?:align|aligned|alignat|flalign|equation|eqnarray|gather|gathered|multline|split"
    "|alignedat|displaymath|dmath)"
)
_MOST_OPEN_LINES = 80
_DEEPEST_DIRECTIVE = 4
# In MyST and Obsidian, a fence may hold a box of text.
_DIRECTIVE = re.compile(
    r"\s*(?:\{(?:prf:\w+|admonition|note|tip|hint|important|warning|attention|caution|dropdown"
    r"|toggle|margin|sidebar|exercise|solution|proof|theorem|tab-\w+|card)\}|ad-\w+)"
)
# A formatter takes the underscores of \sum_{i} h_{θ} for emphasis, and writes them as stars.
_STAR_FOR_SCRIPT = re.compile(r"(?:\\(?:sum|prod|nabla)(?:\\limits)?|\\hat\{\w\})\*(?:\{|\\[a-z])")
_STARRED = re.compile(r"(?<=[A-Za-z}])(?<!operatorname)\*(?=\{|[i-n](?![A-Za-z_])|\\theta(?![_^]))")

# What MathJax adds to Markdown besides the dollar signs, the services that draw a formula from
# its address, and HTML. No pattern runs past a second opening of its own, so none is quadratic.
_DELIMITED = re.compile(
    r"\\\\?\((?P<inline>(?:(?!\\\().)+?)\\\\?\)|\\\\?\[(?P<display>(?:(?!(?<!\\)\\\[).)*?)\\\\?\]"
    rf"|\\begin\{{(?P<name>{ENVIRONMENTS}\*?)\}}"
    r"(?P<environment>(?:(?!\\begin\{(?P=name)\}).)*?)\\end\{(?P=name)\}"
    r"""|<img[^<>]*?(?:tex\?|math\?math=)(?P<address>[^"\n]*)"[^<>]*>"""
    r"|!\[[^][\n]*\]\(https?:[^\s?]*(?:tex\?|math\?math=)(?P<link>[^\s]*)\)"
    r"""|<script type=["']math/tex[^<>]*>(?:\s*%\s*<!\[CDATA\[)?"""
    r"(?P<script>(?:(?!<script).)*?)(?:%\s*\]\]>)?</script>"
    r"|<!--(?:(?!<!--).)*?-->|<(?P<tag>script|style|pre)\b(?:(?!<(?P=tag)).)*?</(?P=tag)>",
    re.DOTALL,
)
# Copying from a rendered page loses the backslashes of \[ and \].
_BARE_DISPLAY = re.compile(r"(?m)^\[( *\n(?=.*[=\\])(?:(?![][] *$).+\n){1,20})\] *$")
_TAGS = (
    "a|b|i|p|u|pre|br|hr|em|h\\d|li|ol|ul|td|th|tr|big|div|img|var|code|font|span|table|tbody|thead"
    "|small|center|figure|figcaption|strong|details|summary|iframe|blockquote|meta|link|video"
)
_DECORATION = re.compile(
    rf"""</?(?:{_TAGS})(?:\s+[\w-]+\s*=[^<>]*)?\s*/?>|(?<=\])\((?:https?:|[\w./]+\.\w+\b)[^()\n]*\)
    |https?://\S+|\{{[%:][^{{}}\n]*\}}""",
    re.VERBOSE | re.IGNORECASE,
)
_ALT_TEXT = re.compile(r"""\b(?:alt|title)=(["'])(.{0,2000}?)\1""")
_COMMENT = re.compile(r"(?<!\\)(?<!%\*)%(?!\*%).*")
# One pattern, so that whichever opens first hides the others: % is no comment in a listing or
# an address, and a listing does not begin in a comment.
_NOT_TYPESET = re.compile(
    r"(?P<listing>\\begin\{(?P<name>listing|lstlisting|minted|[vV]erbatim|tikzpicture|comment)\}"
    r".*?(?:\\end\{(?P=name)\}|\Z)|^<<[^\n]*>>=.*?(?:^@|\Z))"
    r"|\\verb\*?(?P<mark>[^\w\s])[^\n]{0,500}?(?P=mark)|\\(?:url|href)\{[^{}\n]*\}"
    r"|(?<![a-z])\\iffalse\b(?:(?!\\if(?!f\b)).)*?\\(?:fi|else)\b"
    r"|(?P<escape>\\[\\%]|%\*%)|%[^\n]*",
    re.DOTALL | re.MULTILINE,
)
# To get \|w\| through Markdown, its backslashes are doubled. Two rows seldom both start so.
_DOUBLY_ESCAPED = "|,;"
# Markdown's escapes. The \_ within a word such as learning\_rate is TeX's own.
_ESCAPED_SIGN = re.compile(r"(?<!\\)\\(?=[*^]|_(?:[{\\]|\w(?![A-Za-z])))")
_TIKZ_OPTIONS = re.compile(r"\[[^][$]*\]")
_MATHS_ONLY = ("frac", "dfrac", "partial", "nabla", "sum")
_PROGRAM = re.compile(
    r"^\s*(?:import|def|class|return|function|print|from \S+ import|>>>|for \w+ in)\b|\w\.\w+\(",
    re.MULTILINE,
)
_DISPLAY_EDGE = re.compile(rf"\$\$|(?<!\\)\\[][]|\\(?:begin|end)\{{{ENVIRONMENTS}")
_SECTIONS = re.compile(r"chapter|(?:sub)*section|paragraph|frametitle|question|problem")


class Passage(NamedTuple):
    kind: Literal["prose", "heading", "inline", "display", "code", "figure"]
    """A figure is shown to the reader, but is not read as working: a drawing, or its alt text."""
    number: int
    """The line on which it starts."""
    text: str


def blanked(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def markdown_pieces(text: str, macros: Macros, depth: int = 0) -> Iterator[Passage]:
    if len(re.findall(r"(?<!\\)\\\\[a-z]{3}", text)) > len(re.findall(r"(?<!\\)\\[a-z]{3}", text)):
        # Some site generators need every backslash doubled.
        text = text.replace("\\\\", "\\")
    text = re.sub(r"(?<=[a-z])\\\*\}", "*}", text)
    text = re.sub(r"\A---\n(?=\w+:).*?\n---\n", blanked, text, flags=re.DOTALL)
    text = re.sub(r"(?ms)^ *<!--(?:(?!<!--).)*?-->", blanked, text)
    first, run = 1, ""
    for token in _parser().parse(text):
        start = token.map[0] + 1 if token.map else 0
        is_fence, language = token.type == "fence", token.info.strip().strip("{}").lower()
        if is_fence and language in ("math", "latex", "tex", "katex"):
            maths = macros.expanded(_COMMENT.sub("", token.content))
            yield Passage("display", start + 1, maths.replace("$", ""))
        elif is_fence and _DIRECTIVE.match(token.info) and depth < _DEEPEST_DIRECTIVE:
            yield from _in_paragraph(macros.expanded(_DIRECTIVE.sub("", token.info)), start)
            for piece in markdown_pieces(token.content, macros, depth + 1):
                yield piece._replace(number=piece.number + start)
        elif is_fence and (language not in ("", "text", "txt") or _PROGRAM.search(token.content)):
            yield Passage("code", start + 1, token.content)
        elif token.content:
            first = first if run else start + is_fence
            run += "\n" * (start + is_fence - first - run.count("\n")) + token.content
            # A blank line ends a paragraph, but not a display that is still open.
            is_open = run.count("$$") % 2 or run.count("\\begin{") > run.count("\\end{")
            if not is_open or run.count("\n") > _MOST_OPEN_LINES:
                yield from _in_paragraph(macros.expanded(run), first)
                run = ""
    yield from _in_paragraph(macros.expanded(run), first)


def _in_paragraph(text: str, number: int) -> Iterator[Passage]:
    text = _BARE_DISPLAY.sub(r"\\[\1\\]", text)
    for token in _parser().inline.parse(text, _parser(), {}, []):
        content = token.content
        if token.type in ("math_address", "math_link"):
            address = unquote(content).replace("&space;", " ").replace("&plus;", "+")
            maths = re.sub(r"\\(?:dpi\{\d+\}|bg_\w+|inline)|&mode=\w+", "", address)
            yield Passage("display", number, maths.replace("\n", " "))
        elif token.type.startswith("math"):
            maths = re.sub(r"&(?:amp|lt|gt);", lambda entity: html.unescape(entity[0]), content)
            maths = _COMMENT.sub("", re.sub(r"<br ?/?>", " ", maths).strip("`"))
            maths = _STARRED.sub("_", maths) if _STAR_FOR_SCRIPT.search(maths) else maths
            maths = _ESCAPED_SIGN.sub("", maths)
            for mark in _DOUBLY_ESCAPED:
                maths = (
                    maths.replace(f"\\\\{mark}", f"\\{mark}")
                    if maths.count(f"\\\\{mark}") > 1
                    else maths
                )
            yield Passage("inline" if token.type == "math_inline" else "display", number, maths)
        elif token.type == "figure":
            yield Passage("figure", number, _plain(content))
        elif token.type != "hidden":
            for alt in _ALT_TEXT.finditer(content):
                yield Passage("figure", number + content.count("\n", 0, alt.start()), alt[2])
            prose = _plain(f"{token.markup}{content}{token.markup}")
            for offset, line in enumerate(prose.split("\n")):
                yield Passage(
                    "heading" if re.match(r"#+ ", line) else "prose", number + offset, line
                )
        number += content.count("\n")


def _plain(prose: str) -> str:
    """Without HTML and addresses, and with subscripts and superscripts as LaTeX has them."""
    prose = re.sub(r"</su[bp]>", "}", prose).replace("<sub>", "_{").replace("<sup>", "^{")
    prose = _DECORATION.sub(blanked, re.sub(r"<h\d\b", r"# \g<0>", prose))
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]).replace("\n", " "), prose)


def _delimited(state: StateInline, silent: bool) -> bool:
    match = _DELIMITED.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if match.lastgroup in (None, "tag"):
        state.push("figure" if match["tag"] == "pre" else "hidden", "", 0).content = match[0]
    else:
        state.push(f"math_{match.lastgroup}", "", 0).content = match[match.lastgroup or 0]
    state.pos = match.end()
    return True


@cache
def _parser() -> MarkdownIt:
    """Lists, emphasis and indented code stay off: in bare formulas, - and * are arithmetic."""
    parser = MarkdownIt("zero").use(dollarmath_plugin, double_inline=True)
    parser.inline.ruler.after("math_inline", "delimited", _delimited)
    return parser.enable(["fence", "blockquote", "backticks"]).disable(["math_block", "inline"])


def latex_pieces(text: str, macros: Macros) -> Iterator[Passage]:
    for listing in (each for each in _NOT_TYPESET.finditer(text) if each["listing"]):
        number = text.count("\n", 0, listing.start()) + 1
        if listing["name"] == "tikzpicture":
            yield Passage("figure", number, _TIKZ_OPTIONS.sub(blanked, listing[0]))
        else:
            yield Passage("code", number, listing[0])
    text = macros.expanded(_NOT_TYPESET.sub(lambda each: each["escape"] or blanked(each), text))
    text = re.sub(r"(?s)\A.*?\\begin\{document\}|\\end\{document\}.*", blanked, text)
    # A file that could not be included gets a line of its own, so that the gap is reported.
    text = INPUT.sub(r"\\[\g<0>\\]", text)
    first, run = 1, ""
    for paragraph in re.split(r"(?<=\n\n)", text):
        run += paragraph
        if len(_DISPLAY_EDGE.findall(run)) % 2 == 0 or run.count("\n") > _MOST_OPEN_LINES:
            yield from _in_latex(run, first)
            first, run = first + run.count("\n"), ""
    yield from _in_latex(run, first)


def _in_latex(text: str, number: int) -> Iterator[Passage]:
    """One paragraph at a time, so that a stray $ spoils no more."""
    if not re.search(r"[$\\]", text):
        yield from (Passage("prose", *line) for line in enumerate(text.split("\n"), start=number))
        return
    # With no commands known, none takes arguments, and every group is searched for maths.
    commands = macrospec.LatexContextDb()
    walker = latexwalker.LatexWalker(text, commands, tolerant_parsing=True)
    try:
        for piece in _in_nodes(walker.get_latex_nodes()[0], walker):
            yield piece._replace(number=piece.number + number - 1)
    except RecursionError:
        raise InputError(f"Line {number} opens too many groups. Close them.") from None


def _in_nodes(nodes: Sequence[Any], walker: Any) -> Iterator[Passage]:
    nodes = list(filter(None, nodes))
    for before, node in zip([None, *nodes], nodes, strict=False):
        number = walker.pos_to_lineno_colno(node.pos)[0]
        is_display = re.fullmatch(rf"{ENVIRONMENTS}\*?", getattr(node, "environmentname", ""))
        if is_display:
            yield Passage("display", number, node.latex_verbatim())
        elif getattr(before, "macroname", "") == "ensuremath":
            yield Passage(
                "inline", number, node.latex_verbatim().removeprefix("{").removesuffix("}")
            )
        elif (
            isinstance(node, latexwalker.LatexEnvironmentNode)
            and any(getattr(each, "macroname", "") in _MATHS_ONLY for each in node.nodelist)
            and not re.search(r"\$|\\[\[(]", node.latex_verbatim())
        ):
            # Whatever an environment is called, these commands show that it sets maths.
            body = "".join(each.latex_verbatim() for each in node.nodelist if each)
            yield Passage("display", number, re.sub(r"\A\{[A-Za-z*]+\}", "", body))
        elif isinstance(node, latexwalker.LatexMathNode):
            opening, closing = node.delimiters
            maths = node.latex_verbatim().removeprefix(opening).removesuffix(closing)
            yield Passage(node.displaytype, number, maths)
        elif isinstance(node, latexwalker.LatexCharsNode):
            for offset, line in enumerate(node.chars.split("\n")):
                yield Passage("prose", number + offset, line)
        elif _SECTIONS.fullmatch(getattr(node, "macroname", "")):
            yield Passage("heading", number, "# ")
        else:
            yield from _in_nodes(getattr(node, "nodelist", ()), walker)
