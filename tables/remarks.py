"""Find the lines among a table's rows that are no rows: comments, rules, headers and footers."""

import re
from collections.abc import Sequence

from gradproof.tables.names import fold
from gradproof.tables.numerals import is_missing, numeral
from gradproof.tables.statistics import NAMES_ANY
from gradproof.tables.table import Block, Column, Kind

_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A|#+$|[0-9])|//|```|>>>|\([0-9]+ rows?\b")
_RULE = re.compile(r"[-=_:+]{3,}|\*{4,}")
_SETTING = re.compile(r"(?i)(?!(?:na|nan|n/a|null)$)\[?[^\W\d]")
FOOT_ROWS = 40


def find_remarks(
    block: Block, columns: Sequence[Column], headings: Sequence[str], odd: set[int]
) -> set[int]:
    """`odd` are the rows with a cell that could not be read."""
    header, found = list(map(fold, headings)), set()
    for row in sorted(odd.union(block.ragged)):
        cells = block.row(row, len(columns))
        is_rule = any(cells) and all(map(_RULE.fullmatch, filter(None, cells)))
        if is_rule or _COMMENT.match(cells[0]) or list(map(fold, cells)) == header:
            found.add(row)
            if block.last and _are_details(block, columns[0], range(row + 1, len(block))):
                return found.union(range(row, len(block)))
        elif row in odd and not _names_statistic(cells) and len(block) - row > FOOT_ROWS:
            break  # The reader will stop at this row.
    for row in reversed(range(len(block))[-FOOT_ROWS:] if block.last else ()):
        if _is_footer(cells := block.row(row, len(columns)), columns):
            found.add(row)
        elif row not in found and any(cells) and not _names_statistic(cells):
            break
    return found


def _are_details(block: Block, first: Column, rows: range) -> bool:
    """Whether the rest of a table of numbers is an instrument's settings, each under its name."""
    cells = (block.texts(first.position, [row])[0] for row in rows)
    return first.kind is Kind.NUMBER and len(rows) > 2 and all(map(_SETTING.match, cells))


def _names_statistic(cells: Sequence[str]) -> bool:
    return any(re.search(NAMES_ANY, cell.lower()) for cell in cells)


def _is_footer(cells: Sequence[str], columns: Sequence[Column]) -> bool:
    first, kind = cells[0], columns[0].kind
    if len(columns) < 2 or numeral(first) or is_missing(first):
        return False
    if len(cells) == len(columns):
        return kind is not Kind.TEXT and len(first.split()) > 2 and not any(map(numeral, cells))
    # A short row that holds a number is more likely data that was cut off.
    is_data = any(map(numeral, cells)) and (kind is Kind.TEXT or not first[:3].isalpha())
    return not is_data and any(map(str.isalpha, first))
