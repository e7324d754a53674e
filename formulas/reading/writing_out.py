"""Write values out as formulas in index form, and the whole problem as a reading."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sympy import Expr, Integer, Symbol

from gradproof.formulas import symbols
from gradproof.formulas.domain import SIGNS, Condition
from gradproof.formulas.facts import Fact
from gradproof.formulas.indices import free_symbols
from gradproof.formulas.prover.proofs import proved_equal
from gradproof.formulas.reading.algebra.dimensions import Dimension
from gradproof.formulas.reading.algebra.numbers import meaning
from gradproof.formulas.reading.algebra.shapes import sizes_of
from gradproof.formulas.reading.algebra.tensors import (
    THE_ROW,
    Frame,
    Positions,
    Tensor,
)
from gradproof.formulas.reading.assumptions import assumed_facts, check_satisfiable
from gradproof.formulas.reading.conventions import (
    is_data,
)
from gradproof.formulas.reading.errors import FormulaError
from gradproof.formulas.reading.given import Given
from gradproof.formulas.reading.ranges import check_ranges
from gradproof.formulas.reading.records import Formula, Reading
from gradproof.formulas.reading.texts import (
    name_nodes,
)
from gradproof.formulas.reading.tree import Node
from gradproof.formulas.written import unfolded


class Writer(Given):
    def is_parameter(self, name: str) -> bool:
        return self.shapes.is_parameter(name)

    def frame(self, *values: Tensor) -> tuple[Frame, dict[Symbol, Expr]]:
        """Where to write these values, and their free indices."""
        frame, rows = self.shapes.frame(), self.shapes.rows
        free = {}
        for name, axis in {n: a for v in (self.cost, *values) for n, a in v.free.items()}.items():
            index, frame = frame.fresh(axis, name)
            frame = frame.binding(name, index)
            free[index] = axis.size if axis.runs else axis.length
            if axis == rows and THE_ROW not in frame.indices:
                frame = frame.binding(THE_ROW, index)
        if THE_ROW not in frame.indices and any(rows in v.axes for v in (self.cost, *values)):
            index, frame = frame.fresh(rows)
            frame = frame.binding(THE_ROW, index)
            free[index] = rows.size
        return frame, free

    def positions(
        self,
        axes: Sequence[Dimension],
        frame: Frame,
        free: dict[Symbol, Expr],
        letters: Sequence[Expr] = (),
        *,
        same_row: bool = False,
    ) -> tuple[list[Positions], Frame]:
        """Every kind of entry along some axes: the listed ones, and one free index for the rest.

        That index is taken from `letters`, or with `same_row` is the row that the cost is about.
        """
        found: list[Positions] = [()]
        for number, axis in enumerate(axes):
            options = [Integer(position) for position in range(axis.listed)]
            if axis.runs and number < len(letters):
                options.append(letters[number])
            elif same_row and axis == frame.rows and axis not in axes[:number]:
                options.append(frame.indices[THE_ROW])
            elif axis.runs:
                index, frame = frame.fresh(axis, "" if axis == frame.rows else "kl"[number > 0])
                free[index] = axis.size
                options.append(index)
            found = [(*before, option) for before in found for option in options]
        return found, frame

    def components(self, variable: Tensor) -> list[Expr]:
        frame, free = self.frame(variable)
        positions, frame = self.positions(variable.axes, frame, free)
        return [variable.entry(frame, at) for at in positions]

    def formula(
        self, value: Tensor, frame: Frame, at: Positions, free: dict[Symbol, Expr], node: Node
    ) -> Formula:
        written = value.entry(frame, at)
        plain = unfolded(written) if self.keep_names else written
        present = free_symbols(plain)
        variables = (each.args[1] for each in node.walk() if each.kind == "derivative")
        has_derivative = any(v.kind != "named" or v.args[0].text != "#argument" for v in variables)
        free = {index: size for index, size in free.items() if index in present}
        names_cost = any(each.kind == "cost" for each in node.walk())
        return Formula(meaning(plain, node), written, free, has_derivative, names_cost)

    def reading(self, wrt: Sequence[Expr]) -> Reading:
        shapes = self.shapes
        frame, free = self.frame()
        positions, frame = self.positions(self.cost.axes, frame, free, same_row=True)
        cost = self.formula(self.cost, frame, positions[-1], free, self.tree)
        provisos = tuple(each for node in self.inequalities for each in self.conditions(node))
        facts = self.all_facts()
        if provisos:
            check_satisfiable(provisos, facts, self.inequalities[-1])
        for identity in self.identities:
            self.check_identity(identity)
        arrays = {}
        params: list[Expr] = []
        for name, shape in shapes.used.items():
            if sizes := sizes_of(shape):
                arrays[symbols.array(name)] = sizes
            for slot, axis in enumerate(shape):
                if axis.runs and axis.listed and len(sizes) == 2:
                    first = f"{name.lower()}0" if is_data(name) else name + ("0_k", "k_0")[slot]
                    arrays[
                        symbols.array(
                            first if shapes.rows not in shape or is_data(name) else f"{name}0"
                        )
                    ] = (sizes[1 - slot],)
            if self.is_parameter(name):
                # With no index, π would be the number.
                entry = [self.tree.make("index", text="k")] * (name == "pi" and len(shape) == 1)
                params += self.components(
                    self.lowering.statement(self.tree.make("name", *entry, text=name))
                )
        check_ranges(self.as_given, cost.written, arrays)
        arguments = self.left.args[1:] if self.left and self.left.kind == "apply" else ()
        listed = (name for each in arguments for name in each.walk() if name.kind == "name")
        return Reading(
            cost,
            (),
            tuple(wrt),
            tuple(params),
            arrays,
            shapes.rows.size,
            shapes.features.size if shapes.features.runs else shapes.features.length,
            choices=tuple(self.choices.made.values()),
            notes=self.all_notes(),
            facts=facts,
            fixed=frozenset(each.flat_name for each in name_nodes(self.stated.fixed, "A fact")),
            sought=frozenset(
                each.flat_name for each in listed if self.is_parameter(each.flat_name)
            ),
            shapes=tuple(shapes.summary()),
            cost_name=self.name,
            provisos=provisos,
        )

    def conditions(self, inequality: Node) -> Iterator[Condition]:
        """Each link of a stated 0 < k < n."""
        sides = map(self.definitions.expand, inequality.args)
        for relation, (left, right) in zip(inequality.text.split(), pairwise(sides), strict=True):
            gap = self.lowering.statement(left.make("add", left, right.make("negate", right)))
            if gap.axes or gap.free:
                raise left.error("An array can be compared only with a number, as in x_i > 0.")
            yield Condition(self.formula(gap, self.frame()[0], (), {}, left).expr, SIGNS[relation])

    def check_identity(self, identity: Node) -> None:
        """An equation that defines nothing may be passed over only if it always holds."""
        reason = "Only a name can be defined, as in r_i = ... or H(x) = ..."
        for left, right in pairwise(map(self.definitions.expand, identity.args)):
            gap = left.make("add", left, right.make("negate", right))
            try:
                value = self.lowering.statement(gap)
            except FormulaError:
                raise left.error(reason) from None
            frame, free = self.frame(value)
            positions, frame = self.positions(value.axes, frame, free)
            for at in positions:
                entry = self.formula(value, frame, at, free, gap)
                if not proved_equal(entry.expr, Integer(0), sizes=entry.free):
                    raise left.error(f"{reason} This equation is not known to hold always.")

    def all_notes(self) -> tuple[str, ...]:
        weights = (
            f"{name} is a diagonal matrix of row weights" for name in sorted(self.shapes.diagonal)
        )
        return tuple(
            dict.fromkeys([*self.notes, *self.aliases.notes, *weights, *self.shapes.notes])
        )

    def all_facts(self) -> tuple[Fact, ...]:
        return assumed_facts(self.stated.values, self.lowering)
