"""Find the levels of the text columns that are used, which takes a pass of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gradproof.errors import InputError
from gradproof.tables.assembly import Assembly
from gradproof.tables.names import counted, fold, listing, quoted, tidy
from gradproof.tables.passes import Job, Walk
from gradproof.tables.rows import Chunk
from gradproof.tables.table import Block, Column, Kind

MOST_LEVELS = 1000
Levels = dict[int, Counter[str]]
_GENOTYPE = re.compile(r"(?:(\w)\1)+")


def with_levels(assembly: Assembly, walk: Walk, preview: Block, intercept: bool) -> Assembly:
    """Indicators of all the levels add up to a constant, so only one such set is ever whole."""
    used = list(assembly.plan.used)
    inputs = used[: assembly.inputs]
    texts = {index: column for index, column in enumerate(inputs) if column.kind is Kind.TEXT}
    if not texts:
        return assembly
    job = Job(partial(_levels, texts), partial(_union, texts))
    has_constant = intercept
    for index, found in (walk.run(assembly, job)[1] or {}).items():
        levels, merged = merged_levels(used[index], found)
        levels = in_order(levels, preview.categories(used[index].position))
        if used[index].coded:
            used[index] = replace(used[index], levels=levels, note=merged.strip())
            continue
        column = replace(used[index], levels=levels, indicated=levels[has_constant:])
        against = f", each against {quoted(levels[0])}" if has_constant else ""
        made = counted(len(column.indicated), "indicator column")
        used[index] = replace(column, note=f"Made {made} from {column.name!r}{against}.{merged}")
        has_constant = True
    return replace(assembly, plan=replace(assembly.plan, used=tuple(used)))


def in_order(levels: tuple[str, ...], categories: Sequence[str]) -> tuple[str, ...]:
    """The levels in the order that their type lists them, if it lists them all."""
    order = {tidy(level): place for place, level in enumerate(categories)}
    return tuple(sorted(levels, key=order.__getitem__)) if order.keys() >= set(levels) else levels


def merged_levels(column: Column, found: Counter[str]) -> tuple[tuple[str, ...], str]:
    """The levels in order, with DIESEL and diesel as their commonest spelling, and a note."""
    spellings = defaultdict(list)
    for level in sorted(found, key=lambda level: (fold(level), -found[level], level)):
        folded = fold(level)
        spellings[level if _GENOTYPE.fullmatch(folded) else folded].append(level)
    merged = [alike for alike in spellings.values() if len(alike) > 1]
    for alike in merged:
        if len(alike[0]) < 3 and alike[0].casefold() != "no":  # As with mW and MW, or Co and CO.
            raise InputError(
                f"Column {column.name!r} holds {listing(alike)}, which differ only in case. Spell "
                "them alike if they are one level, and rename one if they are two."
            )
    note = "".join(f" Read {listing(alike)} as one level." for alike in merged[:3])
    return tuple(alike[0] for alike in spellings.values()), note


def _levels(texts: dict[int, Column], chunk: Chunk) -> Levels:
    found = {index: Counter(chunk.columns[index].tolist()) for index in texts}
    return _union(texts, found, defaultdict(Counter))


def _union(texts: dict[int, Column], first: Levels, second: Levels) -> Levels:
    levels = {index: first[index] + second[index] for index in texts}
    for index, found in levels.items():
        if len(found) > MOST_LEVELS:
            raise InputError(
                f"Column {texts[index].name!r} holds text with over {MOST_LEVELS:,} different "
                f"values, such as {listing(sorted(found)[:3])}: too many for indicator columns. "
                "Group the values, or leave the column out."
            )
    return levels
