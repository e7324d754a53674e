"""Match the shape of a claim with that of its subject, and cut it into scalar claims."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from sympy import Expr

from gradproof.formulas.matrix_expressions import MatrixClaim
from gradproof.formulas.reading.algebra.derivatives import ENTRYWISE, as_entrywise, is_variable
from gradproof.formulas.reading.algebra.tensors import THE_ROW, Frame, Positions, Tensor, transposed
from gradproof.formulas.reading.algebra.whole_arrays import NeedsIndices, WholeArrays
from gradproof.formulas.reading.costs import matrix_cost_of
from gradproof.formulas.reading.errors import ShapeError
from gradproof.formulas.reading.optimisers import NEW, OLD
from gradproof.formulas.reading.problem import CostReader
from gradproof.formulas.reading.records import DENOMINATOR_LAYOUT, Kind, Part, Reading
from gradproof.formulas.reading.tree import Node, free_indices

Pending = Callable[[], Iterator[Part]]


class Parts:
    """Every statement is lowered before any is written out, since a later one may name a size."""

    def __init__(self, problem: CostReader) -> None:
        self.problem = problem
        self.shapes = problem.shapes
        self.variables: list[tuple[Node, Tensor]] = []
        self.pending: list[Pending] = []
        self.transposed: list[Pending] = []
        self.other_layout: list[Pending] = []
        self.claimed: list[tuple[Kind, Node]] = []
        self.values: list[Tensor] = []
        self.has_other_rank = False
        """Whether a claim has more or fewer axes than its parameter, as after a wrong sum."""
        self.classes = problem.cost.free.keys() - {"i", "n"} if problem.has_softmax else set()
        """The t of a cost −log pₜ, which a claim may compare with its own indices."""
        self.shapes.units = {*self.classes, *"ijkl" * problem.is_identity}

    def reading(self, misshapen: str | None) -> Reading:
        wrt: list[Expr] = []
        for subject, variable in self.variables:
            wrt += self.problem.components(variable)
            if not all(map(is_variable, wrt)):
                raise subject.error("A derivative must be taken by a parameter.")
        parts = [
            part for each in (self.transposed if misshapen else self.pending) for part in each()
        ]
        reading = self.problem.reading(list(dict.fromkeys(wrt)))
        whole = any(self.shapes.rows in value.axes for value in self.values)
        reading = replace(reading, in_matrices=self.in_matrices, on_whole_columns=whole)
        picks = (
            each.letters for _, node in self.claimed for each in node.walk() if each.kind == "name"
        )
        is_array = any(variable.axes for _, variable in self.variables)
        reading = replace(reading, without_indices=is_array and not any(picks))
        if misshapen:
            return replace(reading, misshapen=misshapen, transposed=tuple(parts))
        is_all_jacobians = len(self.other_layout) == len(self.pending)
        others = [part for each in self.other_layout * is_all_jacobians for part in each()]
        return replace(reading, parts=tuple(parts), denominator_layout=tuple(others))

    def in_matrices(self) -> MatrixClaim | None:
        """None unless the statements are of one kind, some about an array, and none has indices."""
        kinds = {kind for kind, _ in self.claimed}
        is_whole = kinds in ({"gradient"}, {"update"}, {"solution"})
        is_whole &= len(self.claimed) >= len(self.pending)
        # One gradient or update whose products do not fit has no value, but its subject is known.
        is_whole &= len(self.claimed) in (kinds != {"solution"}, len(self.values))
        if not is_whole or not any(variable.axes for _, variable in self.variables):
            return None
        cost = matrix_cost_of(self.problem, [subject for subject, _ in self.variables])
        arrays = WholeArrays(self.shapes)
        try:
            values = tuple(map(arrays.of, self.values))
        except NeedsIndices:
            return None
        if cost is None or any(
            arrays.definitions.get(name, value) != value for name, value in cost.definitions.items()
        ):
            return None
        definitions = {**cost.definitions, **arrays.definitions}
        kind, node = self.claimed[0]
        return MatrixClaim(cost, values, definitions, self.problem.typed, node.place.text, kind)

    def add(self, kind: Kind, subject: Node, node: Node, state: str = "") -> None:
        """A gradient, an update or a solution, which has the shape of its parameter."""
        lowering, rows = self.problem.lowering, self.shapes.rows
        variable = self.problem.variable(subject)
        self.variables.append((subject, variable))
        self.claimed.append((kind, node))
        self.ask_about_unit_column(subject, node)
        lowering.parameters, lowering.any_rate = subject, kind in ("update", "state")
        for name in (state + OLD, state + NEW) if state else ():
            self.shapes.stated[name] = self.shapes.of(
                subject.text if subject.letters else subject.flat_name
            )
        lowering.components = {*variable.free, *self.classes}
        if kind == "gradient" and variable.rank == 2:
            node = self.in_layout(node)
        value = lowering.statement(node, node.make("list", subject, node))
        self.values.append(value)
        self.has_other_rank |= value.rank != variable.rank and not value.free
        # A row that is left over is a missing sum, which is for the verdict to name.
        along = [axis for axis in value.axes if axis != rows or rows in variable.axes]
        letters = [
            n for n, axis in value.free.items() if n not in variable.free and axis in variable.axes
        ]
        letters.sort(key=lambda name: variable.axes.index(value.free[name]))
        if len(along) == variable.rank and all(map(lambda a, b: a.unify(b), along, variable.axes)):
            letters = []
        elif len(variable.free) == len(along) == 1 and self.means_one_entry(node, variable, value):
            letters = list(variable.free)
        elif (value.axes and (along or variable.axes)) or not all(a.runs for a in variable.axes):
            if variable.rank == 2 and value.axes[::-1] == variable.axes:
                self.transposed.append(
                    partial(self.entries, kind, variable, transposed(value), node)
                )
            raise self.wrong_shape(value, variable, node)
        elif len(letters) != variable.rank or variable.axes[:1] == variable.axes[1:]:
            # Otherwise, for the whole of w, a claim about xⱼ is about every j.
            letters = []
        self.pending.append(partial(self.entries, kind, variable, value, node, letters, state))

    def in_layout(self, gradient: Node) -> Node:
        """In the numerator layout, the derivative by a matrix has the shape of its transpose."""
        if self.problem.stated.layout != "numerator":
            return gradient
        if any(e.kind == "derivative" and e.args[1].kind != "named" for e in gradient.walk()):
            raise gradient.error("In the numerator layout, write this side with no derivative.")
        if "nabla" in gradient.place.text or "∇" in gradient.place.text:
            raise gradient.error("Authors differ on whether a layout turns ∇. Write ∂f/∂X.")
        self.problem.notes.append("in the numerator layout, the claim is the gradient's transpose")
        return gradient.make("transpose", gradient, text="T")

    def entries(
        self,
        kind: Kind,
        variable: Tensor,
        value: Tensor,
        node: Node,
        letters: Sequence[str] = (),
        state: str = "",
    ) -> Iterator[Part]:
        problem, rows = self.problem, self.shapes.rows
        frame, free = problem.frame(variable, value)
        own = [frame.indices[letter] for letter in letters]
        positions, frame = problem.positions(variable.axes, frame, free, own)
        for at in positions if variable.axes or not own else [tuple(own)]:
            others = iter(at)
            places = tuple(
                frame.indices[THE_ROW]
                if axis == rows and rows not in variable.axes
                else next(others)
                for axis in value.axes
            )
            inner = frame
            for letter, position in zip(letters, at, strict=False):
                inner = inner.binding(letter, position)
            right = problem.formula(value, inner, places, free, node)
            yield Part(kind, variable.entry(inner, at[: variable.rank]), None, right, state)

    def wrong_shape(self, value: Tensor, wanted: Tensor, node: Node) -> ShapeError:
        shapes = self.shapes
        shapes.name_sizes()
        reason = f"The claim is {shapes.described(value)}, but must be {shapes.described(wanted)}."
        if value.rank == 2 and value.axes[::-1] == wanted.axes:
            reason += (
                " That is the shape of its transpose, as in the numerator layout. Here a gradient "
                "has the shape of its parameter."
            )
        return ShapeError(reason, node.place)

    def means_one_entry(self, node: Node, variable: Tensor, vector: Tensor) -> bool:
        """A matrix formula may be given for wₖ, but xᵢ in place of xᵢₖ has lost an index."""
        ((letter, axis),) = variable.free.items()
        if variable.axes or axis not in vector.axes or any(e.kind == "index" for e in node.walk()):
            return False
        return self.problem.choices.likelier(
            "entry",
            f"the claim as entry {letter} of its vector",
            "the claim as a whole vector",
            node.place,
        )

    def ask_about_unit_column(self, subject: Node, value: Node) -> None:
        """The derivative by θ₀ is often written with x₀ = 1 taken for granted."""
        shapes = self.shapes
        from_zero = any(axis.runs and axis.listed for axis in shapes.of(subject.text))
        if not from_zero or shapes.unit_column or not any(i.is_number(0) for i in subject.args):
            return
        if any(each.kind == "name" and each.flat_name.lower() == "x0" for each in value.walk()):
            return
        shapes.unit_column = self.problem.choices.likelier(
            "x0",
            "x₀ as 1 (say so with where x_0 = 1)",
            "x₀ as a column like any other",
            subject.place,
        )

    def add_equation(self, left: Node, right: Node, wrt: Sequence[Node]) -> None:
        problem, lowering = self.problem, self.problem.lowering
        both = left.make("list", left, right)
        if any(each.kind == "parameters" for each in both.walk()):
            lowering.parameters = together(wrt or problem.likely_parameters())
        lowering.any_rate, lowering.components = False, {*self.classes}
        for each in both.walk():
            for name in each.args[1:] if each.kind == "derivative" else ():
                if name.kind == "name":
                    lowering.components |= set(problem.variable(name).free)
        if left.kind == "derivative":
            lowering.components |= free_indices(left)
        if left.kind == "derivative" and (rank := lowering.statement(left.args[0], both).rank):
            is_flat = lowering.statement(right, both).rank <= rank
            left = as_entrywise(lowering, left) if is_flat else left
        first, second = (lowering.statement(side, both) for side in (left, right))
        if left.text == ENTRYWISE and not second.axes:
            second = replace(first, entry=partial(_everywhere, second), free=second.free)
        by_row = all(axis == self.shapes.rows for axis in (*first.axes, *second.axes))
        is_zero = left.is_number(0) or right.is_number(0)
        layout = problem.stated.layout
        is_jacobian = first.rank == second.rank == 2 and self.is_jacobian(left)
        if (
            layout
            and not is_jacobian
            and first.rank == second.rank == 2
            and left.kind == "derivative"
        ):
            second = lowering.statement(self.in_layout(right), both)
        if layout and any(each.kind == "derivative" for each in right.walk()) and first.rank == 2:
            raise right.error("With a stated layout, write this side with no derivative.")
        is_reversed = not layout and first.axes != second.axes == first.axes[::-1]
        if is_jacobian and (is_reversed or layout == "denominator"):
            problem.notes.append(DENOMINATOR_LAYOUT)
            second = transposed(second)
        if first.rank != second.rank and not by_row and not is_zero:
            raise self.wrong_shape(second, first, right)
        if not all(map(lambda a, b: a.unify(b), first.axes, second.axes)):
            raise self.wrong_shape(second, first, right)
        self.pending.append(partial(self.sides, (first, second), (left, right)))
        if is_jacobian and first.axes[0] == first.axes[1] and not layout:
            other = first, transposed(second)
            self.other_layout.append(partial(self.sides, other, (left, right)))

    def is_jacobian(self, node: Node) -> bool:
        if node.kind != "derivative" or node.text == ENTRYWISE:
            return False
        return len(node.args) > 2 or self.problem.lowering.statement(node.args[0]).rank == 1

    def sides(self, sides: Sequence[Tensor], nodes: Sequence[Node]) -> Iterator[Part]:
        problem = self.problem
        frame, free = problem.frame(*sides)
        axes = max((side.axes for side in sides), key=len)
        same_row = not any(side.free for side in sides) or any(not side.axes for side in sides)
        positions, frame = problem.positions(axes, frame, free, same_row=same_row)
        is_verbatim = _unnamed(nodes[0]) == _unnamed(nodes[1])
        for at in positions:
            first, second = (
                problem.formula(side, frame, at[: side.rank], free, node)
                for side, node in zip(sides, nodes, strict=True)
            )
            yield Part("equation", None, first, second, _variable_of(nodes[0]), is_verbatim)


def _everywhere(number: Tensor, frame: Frame, _: Positions) -> Expr:
    return number.entry(frame, ())


def _unnamed(node: Node) -> Node:
    return _unnamed(node.args[1]) if node.kind == "named" else node


def _variable_of(left: Node) -> str:
    """The z of ∂E/∂z, whether it is a parameter, a defined name or squared."""
    left = left.args[1] if left.kind == "named" else left
    if left.kind == "derivative" and left.args[1].args[:1] == (Node("name", "#argument"),):
        return "#argument"
    is_of_cost = left.kind == "derivative" and left.args[0].kind == "cost" and len(left.args) == 2
    names = (each for each in left.args[1].walk() if each.kind == "name") if is_of_cost else None
    return next(names, Node("name")).flat_name if names else ""


def together(names: Sequence[Node]) -> Node:
    return names[0] if len(names) == 1 else names[0].make("list", *names)
