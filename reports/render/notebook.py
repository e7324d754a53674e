"""A Jupyter notebook that runs from top to bottom."""

import base64
from collections.abc import Iterable
from typing import Any

import nbformat
from nbformat import v4

from gradproof.reports.document import Document, Listing
from gradproof.reports.figures.chart import Chart
from gradproof.reports.render.markdown import Markdown
from gradproof.reports.render.output import Output

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


class _Code(str):
    """The source of a code cell, among the pieces of Markdown."""


class _Jupyter(Markdown):
    def inline_maths(self, formula: str) -> str:
        return f"${formula}$"

    def display_maths(self, formula: str) -> str:
        return f"$$\n{formula}\n$$"

    def picture(self, chart: Chart) -> str:
        return "attachment:" + self.output.add_picture(chart, "png").rpartition("/")[2]

    def aside(self, pieces: Iterable[str]) -> list[str]:
        return list(pieces)

    def listing(self, listing: Listing) -> str:
        if listing.language == "python":
            return _Code("\n".join(listing.lines))
        return super().listing(listing)


def render(document: Document) -> Output:
    writer = _Jupyter()
    groups = [writer.opening(document)]
    for piece in writer.blocks(document.blocks_for("ipynb")):
        if isinstance(piece, _Code) or isinstance(groups[-1][0], _Code) or piece.startswith("#"):
            groups.append([])
        groups[-1].append(piece)
    cells = [_cell(group, writer.output) for group in groups]
    for number, cell in enumerate(cells):
        # Left alone, ids would be random.
        cell["id"] = f"cell-{number}"
    notebook = v4.new_notebook(cells=cells, metadata=_METADATA)
    return Output((nbformat.writes(notebook) + "\n").encode())


def _cell(pieces: list[str], output: Output) -> Any:
    source = "\n\n".join(pieces)
    if isinstance(pieces[0], _Code):
        return v4.new_code_cell(source)
    attachments = {
        name: {"image/png": base64.b64encode(picture).decode()}
        for path, picture in output.pictures.items()
        if (name := path.rpartition("/")[2]) in source
    }
    return v4.new_markdown_cell(source, **({"attachments": attachments} if attachments else {}))
