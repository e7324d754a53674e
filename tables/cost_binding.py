"""Match the data in a cost with a table's columns."""

import re
from collections.abc import Sequence

from gradproof.errors import InputError
from gradproof.formulas.cost import Cost, CostRequest
from gradproof.formulas.reading.conventions import is_input, is_target
from gradproof.formulas.reading.scalar_costs import Classes, ScalarCost
from gradproof.formulas.reading.table_costs import ONES, TableCost
from gradproof.tables.classes import with_classes
from gradproof.tables.lookup import Choice, Lookup
from gradproof.tables.names import listing, locate
from gradproof.tables.passes import TableRows
from gradproof.tables.rows import Chunk
from gradproof.tables.table import Column, Kind

_ROLE = "part of a cost"


def bind_cost(
    request: CostRequest,
    lookup: Lookup,
    features: Sequence[Column] | None,
    target: Column | None,
    given_apart: bool,
    copies: Sequence[Column | None],
) -> Choice:
    """y stands for the target. If that is `given_apart`, some columns may be `copies` of it."""
    read = TableCost(request, lookup.names)
    lookup.notes += read.notes
    of_features, of_target = _unlisted_matrices(read, bool(target) or given_apart)
    y = of_target or _target_name(read, target)
    lookup.classes = bool(of_target) or y in dict(read.labels)
    listed = {
        c: lookup.numeric(c, _ROLE) for each in read.listed.values() for c in {*each} - {ONES}
    }
    columns: dict[str, Column] = {}
    ones = []
    for name in [*read.vectors, *filter(None, [of_target])]:
        spelled = [each for each in lookup.names if each.replace("_", "") == name]
        if name == y and (target or given_apart):
            columns |= {name: target} if target else {}
        elif locate(name, lookup.names) is not None:
            columns[name] = lookup.find(name) if name == y else lookup.numeric(name, _ROLE)
        elif len(spelled) == 1:
            columns[name] = lookup.numeric(spelled[0], _ROLE)
        elif name == y and (read.widths or not lookup.table.named):
            columns[name] = lookup.default_target([*(features or ()), *listed.values()])
        elif name == "x0" and read.widths.keys() & {"x", "X"}:
            ones.append(name)
        elif name not in ("x", "X"):
            raise lookup.unknown(name)
    if (given_apart and y is None) or (target and target not in columns.values()):
        raise InputError("The cost does not use the target. Call it y there, or give no target.")
    others = lookup.others([*columns.values(), *listed.values(), *copies])
    for name in set(read.vectors) - {*columns, *ones, y}:
        # A plain x is the one feature, or the one column that is left.
        if read.widths or len(left := others if features is None else features) != 1:
            raise lookup.unknown(name)
        columns[name], features, others = lookup.numeric(left[0].name, _ROLE), None, []
    is_text = of_target in columns and columns[of_target].kind is Kind.TEXT
    if of_target and not (is_text or of_target in read.one_hot):
        one = f"{of_target} = [{columns[of_target].name}] or " if of_target in columns else ""
        raise InputError(
            f"{of_target} is a matrix here. Say with --where (where=) that it is one-hot, or list "
            f"its columns, as in {one}{of_target} = [height, weight]."
        )

    if features is not None and of_features is None:
        raise InputError("Features are the columns of X, and the cost has no X. Leave them out.")
    if of_features and not (features := others if features is None else features):
        raise lookup.none_numeric(f"a column of {of_features}")
    features = [lookup.numeric(column.name, _ROLE) for column in features or ()]
    used = dict(sorted(listed.items())) | {c.name: c for c in (*features, *columns.values())}
    if not (used or given_apart):
        raise InputError(f"The cost uses none of the columns, which are {listing(lookup.names)}.")
    names = {name: column.name for name, column in columns.items()} | dict.fromkeys(ones, ONES)
    last = names.get(y, lookup.spare_name()) if y else list(used)[-1]
    matrices = {of_features: [column.name for column in features]} if of_features else {}
    vectors = {name: names.get(name, last) for name in read.vectors}
    cost = ScalarCost(read, vectors, {**matrices, **read.listed}, last)
    inputs = tuple(used[name] for name in cost.columns[:-1])
    return Choice(inputs, None if given_apart else used[last], last, cost=cost)


def _target_name(read: TableCost, target: Column | None) -> str | None:
    """y, or else the target's own name, or such a name as y_true."""
    spelt_out = [n for n in read.vectors if is_target(n) and n not in read.columns and "_" in n]
    names = ("y", "Y", *([target.name] if target else []), *spelt_out * (len(spelt_out) == 1))
    return next((name for name in names if name in read.vectors), None)


def _unlisted_matrices(read: TableCost, has_target: bool) -> tuple[str | None, str | None]:
    """That of the features and that of the target."""
    names = [name for name in read.widths if name not in read.listed]
    has_target |= len(read.widths) > 1
    of_target = [n for n in names if is_target(n) and (has_target or n in read.columns)]
    of_target = of_target or [n for n in names if n in read.one_hot and not is_input(n)]
    of_features = [name for name in names if name not in of_target]
    for first, second, *_ in (each for each in (of_features, of_target) if len(each) > 1):
        raise InputError(
            f"The cost has the matrices {first} and {second}. List the columns of one with --where "
            f"(where=), as in {second} = [height, weight]."
        )
    return next(iter(of_features), None), next(iter(of_target), None)


def with_its_classes(
    choice: Choice, rows: TableRows, order: Sequence[str]
) -> tuple[Cost, TableRows, tuple[str, ...]]:
    """The cost for the classes that the target holds, rows with any text numbered, and notes."""
    cost, target = choice.cost, choice.target
    assert cost is not None
    is_text = target.kind is Kind.TEXT if target else rows.reduce(_has_text, max)
    if not (is_text or cost.counts_classes):
        return cost.over(Classes()), rows, ()
    coded, labels, note = with_classes(rows, cost.columns[-1], False, order)
    is_text = is_text or labels == ("False", "True")
    # The cost shows how it numbers the classes, so only the merging of spellings needs a note.
    notes = tuple(re.findall(r"Read .* as one level\.", note))
    return cost.over(Classes(labels, is_text)), coded if is_text else rows, notes


def _has_text(chunk: Chunk) -> bool:
    return chunk.target.dtype == object
