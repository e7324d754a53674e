"""Find the rows of totals, means and other statistics that people add to a table.

No row is dropped on one clue. A summary row has a label, and numbers that are that statistic of
the other rows. Sums with no label are refused, and so is a plain word such as Total beside numbers
that do not add up. Any other row is data: Total is also a firm, and 1 + 2 = 3.
"""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import accumulate, chain, filterfalse, islice, pairwise
from string import digits

import numpy as np

from gradproof.errors import InputError
from gradproof.tables.names import quoted
from gradproof.tables.numerals import is_missing, numeral
from gradproof.tables.rows import Floats
from gradproof.tables.statistics import NAMES_ANY, NAMES_SUM, Group, statistics_named
from gradproof.tables.table import Block, Column, Kind

_PLAIN_LABEL = re.compile(
    r"(?i)\W*(?:(?P<anywhere>(?:grand |sub-? ?)totals?)|totals?|sum|summe|gesamt|mean|median|"
    r"(?:geo|geometric|harmonic|weighted|trimmed) ?(?:mean|average|avg)|skewness|kurtosis|"
    r"standard (?:deviation|error)|std?\.? ?dev|9[059] ?% ?ci)\W*(?:\(.*\))?"
)
_COMMON, _NESTED_GROUPS, NEAR_ROWS = 8, 30, 200
_Numbers = Callable[[int | slice], Floats]


class SummaryRows:
    """Follows one pass over a table, block by block."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._searches = {column: [NAMES_ANY, NAMES_SUM] for column in columns}
        """What is still looked for in each column. Addresses are full of words such as N and SD."""
        self._all: list[Group] = []
        """The rows of data so far as one group, once there are any."""
        self._groups: deque[Group] = deque(maxlen=_NESTED_GROUPS)
        """The runs of data between summary rows, from the latest back."""
        self._previous: list[str] = []
        """The statistics that the row before held, if it was a summary."""
        self._confirmed: set[str] = set()
        """The statistics that earlier rows were found to hold."""
        self._on_top: list[tuple[str, str, Floats, bool]] = []
        """First rows, and whether each was dropped. They are checked once the rest is read."""

    def labels(
        self, block: Block, numbers: _Numbers, odd: dict[int, str], remarks: Set[int]
    ) -> dict[int, str]:
        """The rows that name a statistic. `odd` are the words that stand in place of a number."""
        found = chain(odd.items(), self._search(block, numbers))
        labels = {row: text for row, text in found if statistics_named(text)}
        for start, beside in [*labels.items(), (-1, None), (len(block), None)]:
            for side in (range(start - 1, -1, -1), range(start + 1, len(block))):
                for row in filterfalse(remarks.__contains__, side):
                    if row in labels or not (label := self._label_at(block, row, beside)):
                        break
                    labels[row] = label
        return labels

    def find(self, block: Block, numbers: Floats, labels: dict[int, str]) -> dict[int, bool]:
        """True for a summary row, and False for one that is kept although it seems to be one."""
        runs = [run for run in _runs(sorted(labels), len(block)) if _any(numbers[:, run])]
        foot = max((run.stop for run in runs), default=0) if block.last else len(block)
        feet = (row for row in reversed(range(foot * block.last)) if _any(numbers[:, row]))
        # A summary with no label may be at an end, below another, or where other rows have a name.
        first = next(iter(self._searches))
        blank = block.matching(first.position, r"^\s*$") if first.kind is Kind.TEXT else []
        blank *= len(blank) <= min(len(block) / 2, NEAR_ROWS)
        found, start = {}, 0
        for row in sorted({*labels, *blank, *(run.start for run in runs), *islice(feet, 2)}):
            self._add(numbers[:, start:row])
            start, values, label = row, numbers[:, row], labels.get(row, "")
            if not label:
                self._refuse_unlabelled(block, numbers[:, row + 1 : foot], values, row)
                continue
            after = bisect_left(runs, row, key=lambda run: run.start)
            later = runs[after : after + 1 if self._all else None]
            names, plain = statistics_named(label), _PLAIN_LABEL.fullmatch(label)
            at_edge, is_known = row >= foot or not self._all, self._confirmed.issuperset(names)
            is_lone = at_edge and [*labels.values()].count(label) == 1
            is_sure = plain and (plain["anywhere"] or is_known or is_lone)
            cannot_be_data = bool(is_sure or (at_edge and self._previous))
            below = (Group.of(numbers[:, run]) for run in later)
            groups = chain(accumulate(self._groups), self._all, accumulate(below))
            if is_summary := _summarises(label, values, groups, at_edge or bool(self._previous)):
                self._confirmed.update(names)
            elif not (block.last or self._all):
                is_summary = cannot_be_data
                self._on_top.append((block.place(row), label, values, is_summary))
            elif not block.last and is_known and all(run.stop == len(block) for run in later):
                is_summary = True  # It heads its group like those before it, but the block ends.
            elif (is_summary := cannot_be_data) and _any(values):
                raise _refusal(block.place(row), label)
            if is_summary:
                start, self._previous = row + 1, names
            if is_summary or plain or at_edge:
                found[row] = is_summary
        self._add(numbers[:, start:])
        for place, label, values, was_dropped in self._on_top if block.last else ():
            # A total that was kept is half of the sum of all the rows.
            is_half = not was_dropped and self._all[0].has("sum", 2 * values)
            if is_half or _summarises(label, values, self._all, likely=True) != was_dropped:
                raise _refusal(place, label)
        return found

    def _label_at(self, block: Block, row: int, beside: str | None) -> str:
        """A statistic's name, unless it is commoner than the label `beside` it or in a series."""
        for column in self._searches:
            (label,) = block.texts(column.position, [row])
            if not (column.kind is Kind.NUMBER and numeral(label)) and statistics_named(label):
                near = block.texts(column.position, range(len(block))[max(0, row - 99) : row + 99])
                alike = [cell for cell in near if cell.strip(digits) == label.strip(digits)]
                is_rare = near.count(label) <= 1 + sum(cell == beside for cell in near)
                return label if is_rare and all(map(statistics_named, alike)) else ""
        return ""

    def _search(self, block: Block, numbers: _Numbers) -> Iterator[tuple[int, str]]:
        """The rows that name a statistic. Where many do, they must summarise most runs of data."""
        for column, patterns in self._searches.items():
            while patterns:
                rows, count = block.matching(column.position, patterns[0]), 0
                runs = [*islice(_runs(rows, len(block)), _COMMON)] if len(rows) >= _COMMON else []
                for run in runs:
                    ends = [row for row in (run.start - 1, run.stop) if 0 <= row < len(block)]
                    pairs = zip(block.texts(column.position, ends), map(numbers, ends), strict=True)
                    count += any(_summarises(*pair, [Group.of(numbers(run))]) for pair in pairs)
                if len(rows) < _COMMON or 2 * count > max(2, len(runs)):
                    yield from zip(rows, block.texts(column.position, rows), strict=True)
                    break
                del patterns[0]

    def _refuse_unlabelled(self, block: Block, below: Floats, values: Floats, row: int) -> None:
        is_blank = any(is_missing(block.texts(c.position, [row])[0]) for c in self._searches)
        if not (self._all or block.last):
            self._on_top.append((block.place(row), "", values, False))
        # Below a mean may come a statistic under a name that is not known here.
        likely = is_blank or bool(self._all and {*self._previous} - {"sum"})
        groups = [*self._all, *islice(self._groups, 1)] or [Group.of(below)]
        if any(group.adds_up_to(values, likely) for group in groups):
            raise _refusal(block.place(row), "")

    def _add(self, data: Floats) -> None:
        if _any(data):
            group, continues = Group.of(data), self._groups and not self._previous
            self._all, self._previous = [sum(self._all, group)], []
            self._groups.appendleft(self._groups.popleft() + group if continues else group)


def _summarises(label: str, values: Floats, groups: Iterable[Group], likely: bool = False) -> bool:
    return any(g.has(name, values, likely) for g in groups for name in statistics_named(label))


def _any(numbers: Floats) -> bool:
    return not np.isnan(numbers).all()


def _runs(marked: Sequence[int], rows: int) -> Iterator[slice]:
    """The stretches of rows between the marked ones."""
    return (slice(a + 1, b) for a, b in pairwise(chain([-1], marked, [rows])) if b > a + 1)


def _refusal(place: str, label: str) -> InputError:
    fault = f"is labelled {quoted(label)}, but is not shown to be that" if label else "looks like a"
    return InputError(
        f"The row at {place} {fault} statistic of the other rows. Delete it, or make its label and "
        "numbers agree. If it is data, give --keep-totals (keep_totals=True in Python)."
    )
