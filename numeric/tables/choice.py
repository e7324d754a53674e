"""Choose the target, the inputs and the weights among a table's columns."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradproof.derive.errors import InputError
from gradproof.derive.model import Model
from gradproof.numeric.tables.names import fold, listing, locate, quoted, unknown_column
from gradproof.numeric.tables.numerals import numeral
from gradproof.numeric.tables.options import option
from gradproof.numeric.tables.table import Column, Kind, Table

_WORD = re.compile(r"`([^`]+)`|(?<![\w\\])([^\W\d]\w*+)(?!\s*\()")
_REASONS = {
    Kind.TEXT: "it holds text; name it as a feature to get indicator columns",
    Kind.DATE: "it holds dates; name it as a feature to get days",
    Kind.ROW_NUMBERS: "it only numbers the rows",
    Kind.EMPTY: "it is empty",
}


@dataclass(frozen=True)
class Request:
    """What the user asked for. The target and the weights are names, values or None."""

    target: Any
    features: str | Iterable[Any] | None
    model: Any
    weight: Any

    def expected_names(self) -> Set[str]:
        names = [name for name in (self.target, self.weight) if isinstance(name, str)]
        if isinstance(self.features, str):
            names += self.features.split(",")
        elif self.features is not None:
            names += map(str, self.features)
        if self.model is not None:
            names += _words(" ".join(_sides(self.model)))
        return frozenset(map(fold, names))


@dataclass(frozen=True)
class Choice:
    inputs: tuple[Column, ...]
    target: Column | None
    """None where the values were given apart from the table, as for the weights."""
    weight: Column | None
    target_name: str
    model: Model | None
    left_out: dict[str, str]
    notes: tuple[str, ...]


def is_name(target: object) -> bool:
    """Frames may label their columns with whole numbers."""
    return isinstance(target, str | int | np.integer)


class Chooser:
    def __init__(self, table: Table, columns: Sequence[Column], request: Request) -> None:
        self._table = table
        self._columns = columns
        self._names = [column.name for column in columns]
        self._request = request
        self._target_given = request.target is not None and not is_name(request.target)
        self._notes: list[str] = []

    def choose(self) -> Choice:
        request = self._request
        weight = self._numeric(request.weight, "the weights") if is_name(request.weight) else None
        target = self._numeric(request.target, "the target") if is_name(request.target) else None
        model = None
        if request.model is None:
            inputs, target = self._without_model(target, weight)
            name = self._given_name() if target is None else target.name
        else:
            model, inputs, target = self._with_model(target, weight)
            name = model.target_column
        used = {column.position for column in (*inputs, target, weight) if column is not None}
        unused = "it is not in the model" if model else "it is not among the features"
        by_default = model is None and request.features is None
        left_out = {
            column.name: _REASONS.get(column.kind, "it is the target") if by_default else unused
            for column in self._columns
            if column.position not in used and not self._is_margin(column)
        }
        return Choice(tuple(inputs), target, weight, name, model, left_out, tuple(self._notes))

    def _without_model(
        self, target: Column | None, weight: Column | None
    ) -> tuple[list[Column], Column | None]:
        features = self._features()
        defaulted = self._request.target is None
        if defaulted:
            target = self._last_numeric([*(features or ()), weight])
        if features is not None:
            if target is not None and target.position in [column.position for column in features]:
                raise InputError(f"Column {target.name!r} is the target, so it is not a feature.")
            return features, target
        taken = [column.position for column in (target, weight, self._copy_of_target()) if column]
        features = [c for c in self._columns if c.kind is Kind.NUMBER and c.position not in taken]
        if not features:
            raise InputError(
                f"There is no numeric column to use as a feature among {listing(self._names)}. "
                "Name text or date columns as features, or if the columns have run together, "
                "give the separator."
            )
        if defaulted:
            names = listing(column.name for column in features)
            self._notes[-1] = (
                f"{self._notes[-1][:-1]}, and the other numeric ones as features: {names}."
            )
        return features, target

    def _features(self) -> list[Column] | None:
        features = self._request.features
        if features is None:
            return None
        names = self._split(features) if isinstance(features, str) else features
        chosen = [self._find(name) for name in names]
        positions = [column.position for column in chosen]
        if len(set(positions)) < len(positions):
            twice = next(column for column in chosen if positions.count(column.position) > 1)
            raise InputError(f"The features name {twice.name!r} twice. Name it once.")
        return chosen

    def _split(self, text: str) -> list[str]:
        """Cut at the commas that are not part of a name."""
        parts, names = text.split(","), []
        while parts:
            joined = (",".join(parts[:count]) for count in range(len(parts), 1, -1))
            name = next(
                (name for name in joined if locate(name, self._names) is not None), parts[0]
            )
            parts = parts[name.count(",") + 1 :]
            names.append(name.strip().strip("`"))
        return [name for name in names if name]

    def _with_model(
        self, target: Column | None, weight: Column | None
    ) -> tuple[Model, list[Column], Column | None]:
        left, right = _sides(self._request.model)
        known = {column.name: column for column in self._columns}
        words = _words(f"{left} {right}")
        for word in words:
            column = None if word in known else self._respelled(word, words, word in _words(left))
            if column is not None:
                known[word] = known.pop(column.name)
        on_left = [name for name in known if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", left)]
        name = next(
            (
                name
                for name, column in known.items()
                if target and column.position == target.position
            ),
            None,
        )
        if self._target_given:
            name = next(iter(on_left or _words(left)), None) or self._given_name()
        elif target is None and not on_left and not (left and self._table.named):
            target = self._last_numeric([weight, *(known.get(word) for word in _words(right))])
            name = target.name
        if target is not None and not self._table.named and left and not on_left:
            name = next(iter(_words(left)), name)
            known[name or target.name] = known.pop(target.name)
        if not self._table.named and "x" in words and name != "x":
            self._call_sole_input_x(known, name or next(iter(on_left), None), weight)
        model = self._read(known, name)
        if not self._target_given:
            target = self._modelled(known, model.target_column)
        return model, [self._modelled(known, name) for name in model.inputs], target

    def _respelled(self, word: str, words: Sequence[str], on_left: bool) -> Column | None:
        """The column that a model names in another case. A lone letter is likelier a parameter."""
        position = locate(word, self._names)
        if position is None or any(other != word and fold(other) == fold(word) for other in words):
            return None
        return self._columns[position] if len(word) > 1 or word in "xyXY" or on_left else None

    def _call_sole_input_x(
        self, known: dict[str, Column], target: str | None, weight: Column | None
    ) -> None:
        others = [
            name
            for name, column in known.items()
            if column.kind is Kind.NUMBER and name != target and column != weight
        ]
        if len(others) != 1:
            raise unknown_column("x", self._names)
        known["x"] = known.pop(others[0])

    def _read(self, known: dict[str, Column], target: str | None) -> Model:
        model = self._request.model
        if not isinstance(model, Model):
            from gradproof.derive.reading import read_model

            names = list(known) if target is None or target in known else [*known, target]
            model = read_model(model, columns=names, target=target)
        repeated = {
            fold(h) for h, name in zip(self._table.headings, self._names, strict=True) if h != name
        }
        for name in model.params:
            if fold(name) in repeated:
                raise unknown_column(name, self._names)
        if not model.inputs and len(model.params) > 1:
            raise InputError(
                f"The model uses no column: {listing(model.params)} are all parameters. "
                f"The columns are {listing(self._names)}. {self._table.header_remark}".strip()
            )
        return model  # type: ignore[no-any-return]

    def _modelled(self, known: dict[str, Column], name: str) -> Column:
        column = self._numeric(known[name].name if name in known else name, "part of a model")
        return replace(column, name=name)

    def _find(self, name: object) -> Column:
        position = locate(str(name), self._names)
        if position is None and name == "y" and not self._table.named:
            return self._last_numeric([])
        if position is None:
            raise unknown_column(str(name), self._names, self._table.header_remark)
        column = self._columns[position]
        if column.kind is Kind.EMPTY:
            raise InputError(f"Column {column.name!r} has no values, so there are no rows to fit.")
        return replace(column, kind=Kind.NUMBER) if column.kind is Kind.ROW_NUMBERS else column

    def _numeric(self, name: object, role: str) -> Column:
        column = self._find(name)
        if column.kind is Kind.TEXT:
            preview = self._table.preview()
            cells = preview.texts(column.position, range(min(len(preview), 100)))
            row = next((row for row, cell in enumerate(cells) if cell and not numeral(cell)), None)
            example = (
                "" if row is None else f", such as {quoted(cells[row])} at {preview.place(row)}"
            )
            raise InputError(
                f"Column {column.name!r} holds text{example}, so it cannot be {role}. "
                "Use a numeric column."
            )
        return column

    def _last_numeric(self, taken: Iterable[Column | None]) -> Column:
        positions = [column.position for column in taken if column is not None]
        columns = [column for column in self._columns if not self._is_margin(column)]
        numeric = [c for c in columns if c.kind is Kind.NUMBER and c.position not in positions]
        if not numeric:
            raise InputError(
                f"There is no numeric column to use as the target among {listing(self._names)}. "
                "If the columns have run together, give the separator, as in "
                f"{option('separator', ':')}."
            )
        target = numeric[-1]
        last = "last" if target is columns[-1] else "last numeric"
        last = "last remaining" if any(p > target.position for p in positions) else last
        self._notes.append(f"Took the {last} column, {target.name!r}, as the target.")
        return target

    def _is_margin(self, column: Column) -> bool:
        """An empty column with no name is only a separator at the edge of each row."""
        unnamed = not self._table.named or not self._table.headings[column.position]
        return column.kind is Kind.EMPTY and unnamed

    def _given_name(self) -> str:
        name = getattr(self._request.target, "name", None)
        if isinstance(name, str) and name and self._table.named and self._request.model is None:
            return name
        return "target" if "y" in self._names else "y"

    def _copy_of_target(self) -> Column | None:
        """In fit(frame, frame["price"]), the price is not meant to predict itself."""
        name = getattr(self._request.target, "name", None)
        if not self._target_given or name not in self._names or not self._table.preview().last:
            return None
        column = self._columns[self._names.index(name)]
        values = self._table.preview().typed(column.position)
        target = np.asarray(self._request.target)
        comparable = (
            values is not None and values.dtype.kind in "fiub" and target.dtype.kind in "fiub"
        )
        return column if comparable and np.array_equal(values, target, equal_nan=True) else None  # type: ignore[arg-type]


def _sides(model: Any) -> tuple[str, str]:
    """The text on each side of a model's equals sign, only to look for names in."""
    if isinstance(model, Model):
        return f"`{model.target_column}`", " ".join(f"`{name}`" for name in model.inputs)
    if hasattr(model, "lhs"):
        return str(model.lhs), str(model.rhs)
    text = str(model)
    sign = re.match(r"(?:`[^`]*`|[^=~`])*+[=~]", text)
    return (text[: sign.end() - 1], text[sign.end() :]) if sign else ("", text)


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(quoted or bare for quoted, bare in _WORD.findall(text)))
