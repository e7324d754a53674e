"""A class's marks as a table for the terminal."""

from textwrap import indent

from gradproof.verify.batch.marking import Marks

_WIDEST_CELL = 40


def listing(marks: Marks) -> str:
    """A line for each answer, with what is wrong beneath it, and then the summary."""
    rows = [["line", *marks.columns, "status", "mistake"]] + [
        [str(answer.line), *answer.cells, answer.status, answer.verdict.mistake or ""]
        for answer in marks.answers
    ]
    rows = [[_shortened(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    header, *entries = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    lines = [header]
    for entry, answer in zip(entries, marks.answers, strict=True):
        lines.append(entry)
        if not answer.verdict.ok:
            lines.append(indent(answer.verdict.explanation, " " * (widths[0] + 2)))
    return "\n".join([*lines, "", marks.summary()])


def _shortened(cell: str) -> str:
    line = " ".join(cell.split())
    return line if len(line) <= _WIDEST_CELL else line[: _WIDEST_CELL - 1] + "…"
