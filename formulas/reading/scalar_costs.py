"""Write out a cost's vectors and matrices entry by entry, and cut it at its sums over the rows."""

import re
from collections.abc import Mapping, Sequence
from itertools import permutations, product
from typing import NamedTuple

import sympy
from sympy import Basic, Expr
from sympy.core.relational import Relational

from gradproof.errors import InputError
from gradproof.formulas import printing
from gradproof.formulas.cost import ROWS, Cost, CostReading, of_outer_row, total
from gradproof.formulas.facts import (
    ClassLabel,
    Fact,
    Inequality,
    OneOf,
    PositiveDefinite,
    Symmetric,
    in_words,
)
from gradproof.formulas.inverse import Determinant, OfSquareMatrix
from gradproof.formulas.reading.table_costs import ONES, TableCost
from gradproof.formulas.symbols import scalar
from gradproof.formulas.written import evaluated, mapped, negated, over, plus, rebuilt, times

_LARGEST_SQUARE, _MOST_TERMS = 4, 1000
_Places = Mapping[Basic, Basic]
_Rows = tuple[Basic, ...]


class Classes(NamedTuple):
    labels: tuple[str, ...] = ()
    are_text: bool = False
    """If so, the target's column holds their places, from 0."""

    @property
    def values(self) -> list[Expr]:
        numbers = range(len(self.labels)) if self.are_text else map(float, self.labels)
        return list(map(sympy.Rational, numbers))


class ScalarCost:
    """`vectors` gives a column for each of the cost's, and `matrices` several for each matrix.

    A matrix that is given none is the target in one-hot form.
    """

    def __init__(
        self,
        read: TableCost,
        vectors: Mapping[str, str],
        matrices: Mapping[str, Sequence[str]],
        target: str,
    ) -> None:
        self._read, self._reading = read, read.reading
        self._vectors, self._matrices, self._target = vectors, matrices, target
        self._labelled = [size for name, size in read.labels if vectors.get(name) == target]
        self._one_hot = [size for name, size in read.widths.items() if name not in matrices]
        # A parameter keeps the spelling in which it was typed.
        typed = re.findall(r"(?<![\w\\])[A-Za-z]+_\d+(?!\w)", str(read.request))
        self._spellings = {name.replace("_", ""): name for name in typed}

    @property
    def columns(self) -> tuple[str, ...]:
        """The target comes last."""
        listed = (column for each in self._matrices.values() for column in each)
        used = dict.fromkeys([*listed, *self._vectors.values()])
        return (*(name for name in used if name not in (ONES, self._target)), self._target)

    @property
    def counts_classes(self) -> bool:
        """Whether one of its sizes is the number of the target's classes."""
        return bool(self._one_hot) or not all(size.is_Integer for size in self._labelled)

    def over(self, classes: Classes) -> Cost:
        """The target's `classes` are needed if it counts them, or if they are text."""
        self._classes, self._counts = classes, dict[str, str]()
        self._summands: list[Expr] = []
        self._params: dict[str, Basic] = {}
        self._compared: dict[str, set[float]] = {}
        self._picked: set[int] = set()
        self._class_indices, self._numbers = set[Basic](), set[Basic]()
        self._axes = self._named_axes()
        if self._read.is_of_one_row:
            outer = self._total(self._scalars(self._read.written, {}, ()))
        else:
            outer = self._scalars(self._read.written, {}, ())
        if not self._params:
            raise InputError(
                "The cost has no parameters: every name in it is a column. Rename those that are "
                "to be fitted."
            )
        for name in self._params.keys() & set(self.columns):
            raise InputError(f"{name} is both a parameter and a column. Rename the parameter.")
        for index in self._class_indices & self._numbers if not classes.are_text else ():
            raise self._class_and_number(str(index))
        if self._is_renumbered and self._picked != {*_upto(classes.labels)}:
            raise InputError(
                f"The cost compares the label with {len(self._picked)} classes, and "
                f"{self._target!r} holds {', '.join(classes.labels)}. Correct the size."
            )
        request, rows, facts = self._read.request, self._reading.rows, self._reading.facts
        if str(rows) in self._read.named_sizes:
            rows = sympy.S(self._read.sizes.get(str(rows), rows))
        formula, definite = printing.text(self._read.written), self._definite()
        inside = [_determinant([row[:k] for row in m[:k]]) > 0 for m in definite for k in _upto(m)]
        if inside:
            outer = sympy.Piecewise((outer, sympy.And(*inside)), (sympy.nan, True), evaluate=False)
        return Cost(
            CostReading(request.text, request.where, formula, self._legend()),
            outer,
            tuple(self._summands),
            tuple(self._params),
            self.columns[:-1],
            self._target,
            self._stated(),
            tuple(
                (column, values)
                for fact in facts
                if (values := _allowed_values(fact))
                and (column := self._vectors.get(fact.name.name))
                and not (column == self._target and classes.labels)
            ),
            int(rows) if rows.is_Integer else None,
            tuple((column, tuple(sorted(each))) for column, each in self._compared.items()),
            tuple(tuple(tuple(map(str, row)) for row in matrix) for matrix in definite),
        )

    @property
    def _is_renumbered(self) -> bool:
        """Whether the label that the cost counts from 1 is something else in the table."""
        labels = self._classes.labels
        return bool(self._labelled) and self._classes.values != list(_upto(labels))

    def _named_axes(self) -> dict[Expr, Sequence[str]]:
        """What each place along an axis is called, for the sizes that the table decides."""
        axes: dict[Expr, Sequence[str]] = {}
        given = [(self._read.widths[name], each) for name, each in self._matrices.items()]
        of_classes = (*self._one_hot, *self._labelled) if self._classes.labels else ()
        for size, labels in given + [(size, self._classes.labels) for size in of_classes]:
            stated = size if size.is_Integer else self._read.sizes.get(size.name)
            if (count := stated or len(axes.get(size, labels))) != len(labels):
                what = "classes" if labels is self._classes.labels else "features"
                raise InputError(
                    f"The cost has {count} {what}, and the table gives {len(labels)}: "
                    f"{', '.join(labels)}. Correct the size, or choose the columns with "
                    "--features (features=)."
                )
            # Two axes of one size may mean different things, so they are only numbered.
            is_shared = tuple(axes.get(size, labels)) != tuple(labels)
            axes[size] = list(map(str, _upto(labels))) if is_shared else labels
        return axes

    def _length(self, size: Expr) -> Expr:
        lengths = {axis: len(labels) for axis, labels in self._axes.items() if axis.is_Symbol}
        stated = {each: self._read.sizes.get(each.name, each) for each in size.free_symbols}
        return sympy.S(size.xreplace(stated | lengths))

    def _legend(self) -> tuple[str, ...]:
        legend = [f"{name} = ({', '.join(each)})" for name, each in self._matrices.items()]
        classes = f"({', '.join(self._classes.labels)})"
        one_hot = [name for name in self._read.widths if name not in self._matrices]
        legend += [f"{name} = {self._target} as one-hot {classes}" for name in one_hot]
        for name, column in self._vectors.items():
            meaning = column
            if column == self._target and self._classes.labels:
                codes = ", ".join(map(str, self._codes(name)))
                meaning = f"{column} with {classes} as ({codes})"
            legend.append(name if name == meaning else f"{name} = {meaning}")
        for name, meaning in self._counts.items():
            if name in self._read.columns and re.search(rf"\b{name}\b", str(self._read.request)):
                raise InputError(
                    f"{name} can be a column or {meaning} here. Write {name}_i for the column, and "
                    "another of n, N, m and T for the number of rows."
                )
            legend.append(f"{name} = {meaning}")
        return tuple(legend)

    def _stated(self) -> tuple[tuple[str, str, float], ...]:
        """A fact about a parameter limits the search."""
        found = []
        for fact in self._reading.facts:
            if type(fact) in (Symmetric, PositiveDefinite):
                continue
            for name, whole in self._params.items():
                if fact.name not in (whole, self._read.first_entries.get(str(whole))):
                    continue
                if not (
                    isinstance(fact, Inequality) and fact.relation != "!=" and fact.bound.is_number
                ):
                    raise InputError(
                        f"A fit can keep a parameter above or below a number, but not so that "
                        f"{in_words(fact)}. Write the cost in parameters that are free of this."
                    )
                found.append((name, fact.relation, float(fact.bound)))
        return tuple(found)

    def _definite(self) -> list[list[list[Expr]]]:
        stated = {fact.name for fact in self._reading.facts if isinstance(fact, PositiveDefinite)}
        indices = sympy.Dummy(integer=True), sympy.Dummy(integer=True)
        return [
            self._square(Determinant(whole[indices], indices, shape[0]), {}, ())
            for whole, shape in self._reading.arrays.items()
            if whole in stated and whole in self._params.values()
        ]

    def _scalars(self, node: Basic, at: _Places, rows: _Rows) -> Basic:
        """`at` gives the place that each index has reached, and `rows` are the rows' indices."""
        if isinstance(node, sympy.Sum):
            return self._sum(node, at, rows)
        if isinstance(node, OfSquareMatrix):
            matrix = self._square(node, at, rows)
            if isinstance(node, Determinant):
                return _determinant(matrix)
            row, column = (self._scalars(each, at, rows) for each in node.args[3:])
            return over(_cofactor(matrix, int(column) - 1, int(row) - 1), _determinant(matrix))
        if node.is_Indexed:
            return self._entry(node, at, rows)
        if node.is_Symbol:
            return self._symbol(node, at)
        if isinstance(node, Relational | sympy.KroneckerDelta) and self._is_renumbered:
            for label, index in permutations(node.args, 2):
                is_label = label.is_Indexed and self._vectors.get(label.base.name) == self._target
                if is_label and index in at and index not in rows:
                    self._class_indices.add(index)
                    return self._comparison(node, label, int(at[index]), rows)
        scalars = mapped(node, lambda arg: self._scalars(arg, at, rows))
        if isinstance(node, sympy.Eq | sympy.KroneckerDelta) and node.has(*at):
            for column, number in permutations(scalars.args, 2):
                if number.is_number and str(column) in self._vectors.values():
                    self._compared.setdefault(str(column), set()).add(float(evaluated(number)))
        return scalars

    def _comparison(self, node: Basic, label: sympy.Indexed, place: int, rows: _Rows) -> Basic:
        """Of a label with a class's number. Both are put as the table has them, in one order."""
        values, row = self._classes.values, label.indices[0]
        if row not in rows:
            raise _unsupported(label)
        self._picked.add(place)
        column = (scalar if row == rows[-1] else of_outer_row)(self._target)
        value = values[(place - 1) % len(values)]
        return rebuilt(node, [column if each == label else value for each in node.args])

    def _symbol(self, node: sympy.Symbol, at: _Places) -> Basic:
        if node == self._reading.rows:
            self._counts[node.name] = "the number of rows"
            return ROWS
        if node in self._axes:
            what = "classes" if self._axes[node] is self._classes.labels else "features"
            self._counts[node.name] = f"the number of {what}"
            return self._length(node)
        if not node.is_integer:
            name = self._spellings.get(node.name, node.name)
            self._params[name] = node
            return scalar(name)
        if not (place := self._length(at.get(node, node))).is_Integer:
            raise _unsupported(node)
        self._numbers.add(node)
        return place

    def _total(self, summand: Expr) -> sympy.Symbol:
        if summand not in self._summands:
            self._summands.append(summand)
        return total(self._summands.index(summand))

    def _sum(self, node: sympy.Sum, at: _Places, rows: _Rows) -> Basic:
        *inner, (index, first, last) = node.args[1:]
        body = rebuilt(node, [node.args[0], *inner]) if inner else node.args[0]
        if (first, last) == (1, self._reading.rows) and not self._read.is_of_one_row:
            # An inner sum that does not mention the outer row is the same for all of them.
            around = tuple(row for row in rows if row in body.free_symbols and row != index)
            if around and len(rows) > 1:
                raise InputError(
                    "The cost has a sum over three rows at a time, and may have two. Rewrite it."
                )
            return self._total(self._scalars(body, at, (*around, index)))
        first, last = (self._length(each.xreplace(at)) for each in (first, last))
        if not (first.is_Integer and last.is_Integer and last - first < _MOST_TERMS):
            raise _unsupported(node)
        places = map(sympy.Integer, range(first, last + 1))
        return plus(*(self._scalars(body, {**at, index: place}, rows) for place in places))

    def _square(self, node: OfSquareMatrix, at: _Places, rows: _Rows) -> list[list[Expr]]:
        entry, (row, column), size = node.args[:3]
        if not (length := self._length(size)).is_Integer:
            raise _unsupported(size)
        if length > _LARGEST_SQUARE:
            raise InputError(
                f"The cost inverts a matrix of {length} rows, or takes its determinant, and may "
                f"do so for {_LARGEST_SQUARE}. Use fewer features."
            )
        places = list(map(sympy.Integer, range(1, length + 1)))
        entries = (
            self._scalars(entry, {**at, row: j, column: k}, rows)
            for j, k in product(places, places)
        )
        return [[next(entries) for _ in places] for _ in places]

    def _entry(self, node: sympy.Indexed, at: _Places, rows: _Rows) -> Basic:
        name, shape = node.base.name, self._reading.arrays[node.base]
        is_data = name in self._vectors or name in self._read.widths
        places, is_outer = [], False
        for index, size in zip(node.indices, shape, strict=True):
            place, length = index.xreplace(at), self._length(size)
            if (
                place.is_Integer
                and length.is_Integer
                and 1 <= place <= length
                and index not in rows
            ):
                places.append((int(place) - 1, size))
            elif size == self._reading.rows and not is_data:
                raise _unsupported(node)
            elif size == self._reading.rows and index in rows:
                is_outer = index != rows[-1]
            else:
                raise _unsupported(node)
        if not is_data:
            if any(isinstance(f, Symmetric) and f.name == node.base for f in self._reading.facts):
                places.sort(key=lambda each: each[0])
            labels = (self._axes[size][k] if size in self._axes else k + 1 for k, size in places)
            name += "".join(f"[{label}]" for label in labels)
            self._params[name] = node.base
            return scalar(name)
        if len(places) != (name in self._read.widths):
            raise _unsupported(node)
        of_row = of_outer_row if is_outer else scalar
        if name in self._vectors:
            column = self._vectors[name]
            return sympy.S.One if column == ONES else self._value(name, of_row(column))
        if name in self._matrices:
            column = self._matrices[name][places[0][0]]
            return sympy.S.One if column == ONES else of_row(column)
        is_class = sympy.Eq(of_row(self._target), self._classes.values[places[0][0]])
        return sympy.Piecewise((1, is_class), (0, True))

    def _value(self, name: str, column: sympy.Symbol) -> Expr:
        """A class stands for the number that the cost knows it by."""
        if self._vectors[name] != self._target or not self._classes.labels:
            return column
        if self._is_renumbered:
            raise self._class_and_number(name)
        values, codes = self._classes.values, self._codes(name)
        if codes == values:
            return column
        return sympy.Piecewise((codes[0], sympy.Eq(column, values[0])), (codes[1], True))

    def _class_and_number(self, name: str) -> InputError:
        return InputError(
            f"The cost has {name} both as a class, numbered from 1, and as a number, and "
            f"{self._target!r} holds {', '.join(self._classes.labels)}. Recode it from 1, or "
            "put the number in a column of its own."
        )

    def _codes(self, name: str) -> list[Expr]:
        labels = self._classes.labels
        if self._labelled:
            return list(map(sympy.Integer, _upto(labels)))
        stated = (f for f in self._reading.facts if isinstance(f, OneOf) and f.name.name == name)
        codes = sorted(next((fact.values for fact in stated), sympy.Range(2)))
        if not self._classes.are_text:
            return self._classes.values
        if len(codes) != len(labels) or len(codes) > 2:
            raise InputError(
                f"The cost takes {name} for a number, and {self._target!r} holds the classes "
                f"{', '.join(labels)}. Use it as a label, as in P_{{i,y_i}} or a one-hot Y."
            )
        return codes


def _upto(items: Sequence[object]) -> range:
    return range(1, len(items) + 1)


def _determinant(matrix: list[list[Expr]]) -> Expr:
    terms = (times(entry, _cofactor(matrix, 0, k)) for k, entry in enumerate(matrix[0]))
    return plus(*terms) if len(matrix) > 1 else matrix[0][0]


def _cofactor(matrix: list[list[Expr]], row: int, column: int) -> Expr:
    rest = [line[:column] + line[column + 1 :] for line in matrix[:row] + matrix[row + 1 :]]
    minor = _determinant(rest) if rest else sympy.S.One
    return negated(minor) if (row + column) % 2 else minor


def _allowed_values(fact: Fact) -> tuple[float, ...]:
    """Empty unless the fact lists them. A label that is used as an index must name a class."""
    if isinstance(fact, ClassLabel) and fact.classes.is_Integer:
        return tuple(map(float, range(1, fact.classes + 1)))
    return tuple(map(float, fact.values)) if isinstance(fact, OneOf) else ()


def _unsupported(part: Basic) -> InputError:
    return InputError(
        f"The table does not say what {printing.text(part)} runs over. A sum takes every row, one "
        "at a time, and a vector of parameters has an entry for each feature, as in X w. State any "
        "other size with --where (where=), as in W in R^(3 x d), and write other data as columns."
    )
