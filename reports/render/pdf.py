"""A PDF, typeset by Typst: no TeX and no network."""

from collections.abc import Iterable, Sequence
from importlib.resources import files

import typst

from gradproof.reports.document import (
    Aside,
    Block,
    Bullets,
    Callout,
    Code,
    Document,
    Equation,
    Equations,
    Figure,
    Inline,
    Listing,
    Math,
    Paragraph,
    Section,
    Strong,
    Table,
    Text,
    text,
)
from gradproof.reports.figures.drawing import FONT_FOLDER, draw
from gradproof.reports.maths.typst_maths import quoted, typst_maths
from gradproof.reports.render.output import PAGE_WIDTH, Output

_PROVED = {True: "true", False: "false", None: "none"}


def render(document: Document) -> Output:
    style = (files(__package__) / "assets" / "page.typ").read_text(encoding="utf-8")
    title = "".join(map(str, text(document.title)))
    source = (
        f"{style}\n#show: report.with({quoted(title)}, {_words(document.subtitle)})\n"
        f"#{_blocks(document.blocks_for('pdf'), 1)}"
    )
    return Output(typst.compile(source.encode(), font_paths=typst.Fonts(font_paths=[FONT_FOLDER])))


def _blocks(blocks: Sequence[Block], level: int) -> str:
    """Everything is written as code with string literals, so no text is read as markup."""
    return "{\n" + "\n".join(_block(block, level) for block in blocks) + "\n}"


def _block(block: Block, level: int) -> str:
    match block:
        case Section(title, inside):
            return f"heading(level: {level}, {_words(title)})\n{_blocks(inside, level + 1)}"
        case Aside(inside):
            return _blocks(inside, level)
        case Paragraph(words):
            leads_in = str(str(words[-1]).endswith(":")).lower()
            return f"block(sticky: {leads_in}, par({_words(words)}))"
        case Callout(tone, words):
            return f"callout({tone}, {_words(words)})"
        case Bullets(items):
            return f"list(..{_array(map(_words, items))})"
        case Equations(lines, prominent):
            size = "1.25em" if prominent else "1em"
            return f"text(size: {size}, equations({_array(map(_equation, lines))}))"
        case Table(header, rows, align, total):
            body = _array(_array(map(_words, row)) for row in rows)
            first, last = (_array(map(_words, row)) for row in (header, total))
            return f"ruled({quoted(align)}, {first}, {body}, {last})"
        case Listing():
            source = quoted("\n".join(block.lines))
            return f"listing(raw({source}, block: true, lang: {quoted(block.language)}))"
        case Figure(charts, caption):
            pictures = _array(quoted(draw(chart, "svg").decode()) for chart in charts)
            return f"charts({pictures}, {_words(caption)})"
    return ""


def _equation(line: Equation) -> str:
    right = _array(_display("{}" + piece) for piece in line.right_latex(PAGE_WIDTH))
    reason = _words(line.reason) if line.reason else "none"
    return (
        f"(left: {_display(line.left_latex or '{}')}, right: {right}, "
        f"reason: {reason}, proved: {_PROVED[line.proved]})"
    )


def _display(formula: str) -> str:
    return f"$display({typst_maths(formula)})$"


def _words(words: Text) -> str:
    return "[" + "".join(f"#({_inline(part)});" for part in words) + "]"


def _inline(part: Inline) -> str:
    match part:
        case Math(source):
            return f"${typst_maths(source)}$"
        case Code(source):
            return f"raw({quoted(source)})"
        case Strong(source):
            return f"strong({quoted(source)})"
    return quoted(part)


def _array(items: Iterable[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items) + ")"
