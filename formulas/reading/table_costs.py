"""Read a cost against a table's columns, and find which of its names the table must supply."""

import re
from collections.abc import Collection

from sympy import Expr

from gradproof.errors import InputError
from gradproof.formulas.cost import CostRequest
from gradproof.formulas.facts import OneHot
from gradproof.formulas.reading.choices import Choices, only_reading
from gradproof.formulas.reading.conventions import COUNTS, is_data
from gradproof.formulas.reading.model_names import check_spelling
from gradproof.formulas.reading.problem import CostReader
from gradproof.formulas.reading.records import Reading
from gradproof.formulas.reading.sources import Texts
from gradproof.formulas.written import nodes, summed, unfolded

_CALLED = re.compile(
    r"(?<![A-Za-z])([Pp]hi|Gamma|[Pp]si|Beta|[BFfgh])\s*(?:\\left|\\[bB]igg?l?)?\("
)
_DEFINITIONS = {"Phi": "(1 + erf(z/sqrt(2)))/2", "Gamma": "tgamma(z)"}
_LIST = re.compile(r"\s*([A-Za-z]\w*)\s*=\s*(?:\((.*,.*)\)|\[(.*)\])\s*")
_SIZE = re.compile(r"\s*([A-Za-z])\s*=\s*(\d+)\s*")
_UNIT_COLUMN = re.compile(r"[xX][_{(^i,)}]*0[_{(^i)}]*\s*=\s*1\s*")
ONES = "1"
"""Stands for a column of ones."""


class TableCost:
    """Names that are not columns are parameters."""

    def __init__(self, request: CostRequest, columns: Collection[str]) -> None:
        self.request, self.columns = request, columns
        lists = {text: _listed_columns(text, columns) for text in request.where}
        self.listed = dict(filter(None, lists.values()))
        """The columns that `where` gives a matrix, as in Y = (height, weight)."""
        where = [text for text in request.where if lists[text] is None]
        self.sizes = {size[1]: int(size[2]) for size in map(_SIZE.fullmatch, where) if size}
        """As in K = 3."""
        texts = Texts(request.text, where, columns)
        if texts.maximize:
            raise InputError("A fit minimises its cost. Write a minus sign in place of the max.")

        def read(choices: Choices) -> Reading:
            problem = CostReader(texts, choices, [], keep_names=True)
            names = {node.flat_name: node for node in problem.tree.walk() if node.kind == "name"}
            quoted = re.findall("`([^`]+)`", str(request))
            guessed = {
                n: names[n]
                for n in names
                if n not in (*columns, *quoted, *problem.definitions.known)
            }
            check_spelling({n: guessed[n] for n in guessed if not is_data(n)}, columns, names)
            for name in guessed.keys() & set(_CALLED.findall(str(request))):
                raise names[name].error(
                    f"{name} can be a function or a parameter here. Define it with where, as in "
                    f"{name}(z) = {_DEFINITIONS.get(name, '...')}, or write {name}*(...)."
                )
            if problem.aliases.has_features or problem.aliases.has_tilde:
                raise InputError(
                    "The cost has x only as φ(x) or x̃, which the table does not give. Define that "
                    "with --where (where=), or name a column."
                )
            problem.read_cost()
            for fact in problem.stated.unused:
                subject = re.split(r"[\W_]", fact.lstrip("\\"))[0]
                is_held = re.search(r"fixed|constant|known|given|sim|[~∼]", fact)
                if is_held and subject in guessed and problem.is_parameter(subject):
                    raise InputError(
                        f"{subject} would be fitted, with no regard to the fact that {fact}. Give "
                        f"it a value, as in {subject} = 1, or a penalty in the cost."
                    )
            reading = problem.reading([])
            widths = {str(n) for s in reading.arrays.values() for n in s if n != reading.rows}
            counts = [n for n in guessed if n in COUNTS and not problem.is_parameter(n)]
            counts = [n for n in counts if n not in widths]
            if len(counts) > 1 and not any(names[name].args for name in counts):
                raise names[counts[0]].error(
                    f"{' and '.join(counts)} would each be the number of rows. Use one letter for "
                    "that, and a name other than n, N, m and T for a parameter."
                )
            return reading

        self.reading = reading = only_reading(read, lambda found: found.cost.expr)
        self.written = unfolded(reading.cost.written)
        self.notes = [f"{note[0].upper()}{note[1:]}." for note in reading.notes]
        used = {node.base for node in nodes(self.written) if node.is_Indexed}
        shapes = {array.name: shape for array, shape in reading.arrays.items() if array in used}
        data = {name: shape for name, shape in shapes.items() if reading.rows in shape}
        self.is_of_one_row = not data and any(map(is_data, shapes))
        """Whether x and y are vectors that stand for one example, with no index for its row."""
        if self.is_of_one_row:
            data = {n: (reading.rows, *s) for n, s in shapes.items() if is_data(n) or n in columns}
        if reading.cost.free or self.is_of_one_row:
            self.notes.append("The cost is that of one row, so it was summed over the rows.")
        self._sum_over_rows()
        self.vectors = [name for name, shape in data.items() if len(shape) == 1]
        """The names that have a value for each row."""
        symbols = sorted(each.name for each in self.written.free_symbols if each.is_Symbol)
        self.means = {n: n.removesuffix("_bar") for n in symbols if n.endswith("_bar")}
        self.means = {n: of for n, of in self.means.items() if of in columns or of in self.vectors}
        """As x̄ is that of x."""
        self.vectors += [name for name in self.means.values() if name not in self.vectors]
        self.widths: dict[str, Expr] = {}
        """Each matrix of data, with the number of its columns."""
        for name, shape in data.items():
            if len(others := [size for size in shape if size != reading.rows]) != len(shape) - 1:
                raise InputError(
                    f"{name} has a column for every row, and a table does not give that. Write its "
                    "entries as a formula in two rows, as in exp(-(x_i - x_j)^2)."
                )
            self.widths |= {name: others[0]} if others else {}
        for name in self.listed.keys() - self.widths.keys():
            raise InputError(
                f"{name} is given columns, but is not a matrix of data in the cost. Use it as one, "
                f"as in {name} w, or leave out its columns."
            )
        self.one_hot = {fact.name.name for fact in reading.facts if isinstance(fact, OneHot)}
        is_used = self.listed or "x0" in self.vectors or not self.widths
        if not is_used and any(map(_UNIT_COLUMN.fullmatch, where)):
            raise InputError(
                "The cost does not set x₀ apart from the features. In place of x_0 = 1, list the "
                "columns, as in X = (1, age, dose), or add an intercept, as in X w + b."
            )

    def _sum_over_rows(self) -> None:
        rows = self.reading.rows
        for index, size in self.reading.cost.free.items():
            sums = (node for node in nodes(self.written) if getattr(node, "limits", None))
            if any(last == rows for node in sums for _, _, last in node.limits):
                raise InputError(
                    "The cost has a column outside its sum over the rows. Put the whole cost in "
                    "sum(...), or if a parameter shares its name with a column, rename it."
                )
            self.written = summed(self.written, index, size)


def _listed_columns(text: str, columns: Collection[str]) -> tuple[str, tuple[str, ...]] | None:
    if (found := _LIST.fullmatch(text)) is None:
        return None
    names = tuple(name.strip(" `") for name in (found[2] or found[3]).split(","))
    return (found[1], names) if {ONES} != {*names} <= {ONES, *columns} else None
