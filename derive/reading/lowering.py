"""Lower a syntax tree, in any notation, to SymPy in index form."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import sympy
from sympy import Expr

from gradproof.derive import symbols
from gradproof.derive.reading import arrays, limits, totals
from gradproof.derive.reading.errors import ShapeError
from gradproof.derive.reading.functions import COMPARISONS, ELEMENTWISE, cases, exp
from gradproof.derive.reading.names import named, picked
from gradproof.derive.reading.numbers import meaning, number
from gradproof.derive.reading.products import multiplied, product
from gradproof.derive.reading.shapes import Shapes, is_array_code
from gradproof.derive.reading.tensors import (
    FEATURES,
    ROWS,
    Axis,
    Frame,
    Positions,
    Tensor,
    constant,
    diagonal_matrix,
    elementwise,
    free_in,
    misfit,
    squeezed,
    stacked,
    transposed,
    widened,
)
from gradproof.derive.reading.tree import Node
from gradproof.derive.written import Named, negated, partial, plus, power


class Lowering:
    """Checks shapes as it goes. No SymPy is built until an entry is asked for."""

    def __init__(self, shapes: Shapes, *, keep_names: bool = False) -> None:
        self.shapes = shapes
        self.keep_names = keep_names
        self.cost: Tensor | None = None
        self.parameters: Node | None = None
        """What a bare ∇ differentiates by."""
        self.any_rate = False
        self.components: set[str] = set()
        """The index of wrt, which no sum without limits runs over."""
        self.bound: dict[str, Axis] = {}
        self.relabelled: set[str] = set()
        self.depth = 0
        self.work = 0
        self.loose: dict[str, Axis] = {}
        self.scope = Node("list")

    def statement(self, node: Node, scope: Node | None = None) -> Tensor:
        self.scope, self.loose = scope or node, {}
        return squeezed(self.value(node))

    def value(self, node: Node) -> Tensor:
        self.work += 1
        if self.work > 2 * limits.SIZE:
            raise node.error("This is too long once its sums are written out. Shorten it.")
        lower: Callable[[Node], Tensor] | None = getattr(self, f"_{node.kind}", None)
        if lower is None:
            raise node.error("This cannot stand here as a value. Write it another way.")
        return lower(node)

    def with_indices(self, node: Node, indices: Mapping[str, Axis]) -> Tensor:
        outer, self.bound = self.bound, {**self.bound, **indices}
        value = self.value(node)
        self.bound = outer
        return value

    def under_sum(
        self, summand: Node, at: Node, indices: Mapping[str, Axis] | None = None
    ) -> Tensor:
        if self.depth >= limits.NESTED_SUMS:
            raise at.error(f"Sums may be nested {limits.NESTED_SUMS} deep. Simplify this one.")
        self.depth += 1
        value = self.with_indices(summand, indices or {})
        self.depth -= 1
        return value

    def require_data(self, summand: Node, at: Node) -> None:
        """A cost that sums a constant over the rows has data that was not marked as such."""
        shapes = self.shapes
        if shapes.settled:
            return
        for name in summand.walk():
            if name.kind == "name" and self.keep_names and shapes.parameters:
                unlisted = {name.text, name.flat_name}.isdisjoint(shapes.parameters)
                if unlisted and shapes.is_open(name.flat_name):
                    shapes.learn(name.flat_name, ROWS)
        raise at.error("Nothing in this sum changes with the row. Index the data, as in km_i.")

    def whole_number(self, node: Node) -> Callable[[Frame], Expr]:
        value = self.value(node)

        def limit(frame: Frame) -> Expr:
            expr = meaning(value.entry(frame, ()), node) if not value.axes else sympy.nan
            if not expr.is_integer:
                raise node.error("The limit of a sum must be a whole number or a size.")
            return expr

        return limit

    def indices(self, scripts: Sequence[Node]) -> dict[str, Axis]:
        letters = [script.text for script in scripts if script.kind == "index"]
        for letter in letters:
            if letter not in self.bound and letter not in self.loose:
                self.loose[letter] = self.shapes.axis_of(letter, self.scope)
        return {letter: self.bound.get(letter) or self.loose[letter] for letter in letters}

    def _number(self, node: Node) -> Tensor:
        return constant(number(node))

    def _cost(self, node: Node) -> Tensor:
        assert self.cost
        return self.cost

    def _parameters(self, node: Node) -> Tensor:
        if self.parameters is None:
            raise node.error("Say what this is differentiated by, as in ∇_w J.")
        return self.value(self.parameters)

    def _index(self, node: Node) -> Tensor:
        letter = node.text
        if letter in self.relabelled:
            raise node.error(f"Where {letter} is used as a number, let its sum end at a size.")
        free = self.indices([node.make("index", text=letter)])
        if free[letter] == ROWS:
            raise node.error(f"{letter} numbers the rows. Write it as an index, as in x_{letter}.")
        return Tensor((), lambda frame, at: frame.indices[letter], free)

    def _name(self, node: Node) -> Tensor:
        if not node.args and (node.text in self.bound or node.text in self.components):
            if node.text not in self.shapes.parameters:
                return self._index(node)
        return named(node, self.indices(node.args), self.shapes, any_rate=self.any_rate)

    def _named(self, node: Node) -> Tensor:
        use, value = node.args[0], self.value(node.args[1])
        if not self.keep_names or value.axes:
            return value
        name, *arguments = use.args if use.kind == "apply" else (use,)
        given = [self.value(argument) for argument in arguments]
        if any(each.axes for each in given) or not {i.text for i in name.letters} <= {*value.free}:
            return value

        def entry(frame: Frame, at: Positions) -> Expr:
            indices = tuple(frame.indices[index.text] for index in name.letters)
            if given:
                label = sympy.Function(name.flat_name)(*(each.entry(frame, ()) for each in given))
            else:
                label = (
                    symbols.array(name.flat_name)[indices]
                    if indices
                    else symbols.scalar(name.flat_name)
                )
            return Named(label, value.entry(frame, ()))

        return replace(value, entry=entry, free=free_in([value, *given]))

    def _entry(self, node: Node) -> Tensor:
        value, *scripts = node.args
        return picked(self.value(value), scripts, self.indices(scripts), self.shapes, node)

    def _over(self, node: Node) -> Tensor:
        return totals.along_index(self, node)

    def _sum(self, node: Node) -> Tensor:
        if node.text == "each":
            raise node.error("A loop can be read only inside sum(...) or mean(...).")
        if len(node.args) == 1:
            return totals.without_limits(self, node, node.args[0], node.text)
        return totals.with_limits(self, node)

    def _list(self, node: Node) -> Tensor:
        return stacked([self.value(item) for item in node.args], node)

    def _negate(self, node: Node) -> Tensor:
        value = self.value(node.args[0])
        return replace(elementwise(negated, [value], node), name=value.name, turned=value.turned)

    def _add(self, node: Node) -> Tensor:
        terms = [self.value(term) for term in node.args]
        vectors = [term for term in terms if term.rank == 1 and term.axes[0].runs]
        if (
            not is_array_code(node.place.text)
            and (FEATURES, ROWS) not in self.shapes.learned.values()
        ):
            for first, second in pairwise(vectors):
                if first.turned != second.turned:
                    raise misfit("added to", second, first, node)
        # With no y, the b of Ax - b is the target.
        has_target = (
            any(e.kind == "name" and e.text[0] in "yY" for e in self.scope.walk())
            if vectors
            else True
        )
        if not has_target and vectors[0].axes == (ROWS,) and len(vectors) == 1:
            alone = [t.name for t, n in zip(terms, node.args, strict=True) if n.size < 3 and t.name]
            targets = [
                n for n in alone if self.shapes.is_open(n) and n not in self.shapes.parameters
            ]
            if targets and node.args[0].kind != "number":
                self.shapes.learn(
                    targets[0]
                    if terms[0].name == targets[0] and len(targets) == 1
                    else targets[-1],
                    ROWS,
                )
        return elementwise(plus, terms, node, "added to")

    def _product(self, node: Node) -> Tensor:
        left, right = map(self.value, node.args)
        # Under a sum over the rows, x·y multiplies the entries of one row.
        in_row = node.text == "·" and self.depth and left.axes == right.axes == (ROWS,)
        return product(left, right, "" if in_row else node.text, self.shapes, node)

    def _quotient(self, node: Node) -> Tensor:
        above, below = map(self.value, node.args)
        result = elementwise(lambda a, b: multiplied(a, power(b, -1)), [above, below], node)
        return result if below.axes else replace(result, turned=above.turned)

    def _power(self, node: Node) -> Tensor:
        base, exponent = node.args
        if base.is_bare_name and base.text == "e" and "e" not in self.shapes.parameters:
            return elementwise(exp, [self.value(exponent)], node)
        if base.kind == "call" and base.text in ("norm", "bars") and exponent.kind == "number":
            if length := self.norm(base, number(exponent)):
                return length
        value = self.value(base)
        if value.rank == 2 and not value.rowwise and not is_array_code(node.place.text):
            if exponent.kind == "negate" and exponent.args[0].is_number(1):
                return arrays.inverse(value, node)
            if node.text == "^" and value.axes[0] == value.axes[1]:
                raise node.error("Write this power of a matrix as a product.")
        return elementwise(power, [value, self.value(exponent)], node)

    def _transpose(self, node: Node) -> Tensor:
        value = self.value(node.args[0])
        if self.shapes.is_open(value.name) and node.args[0].kind == "name":
            self.shapes.learn_vector(value.name)
        if not value.axes and self.shapes.is_open_column(value.name):
            self.shapes.learn(value.name, ROWS, FEATURES)
        if not value.axes and node.text == "'":
            raise node.error("A prime can be read only as a transpose. Write ∂f/∂a instead.")
        if not value.axes and node.text == "T" and not (value.name or "^T" not in node.place.text):
            raise node.error("^T is the transpose, but this is a number. For a power, use **T.")
        return transposed(value)

    def _derivative(self, node: Node) -> Tensor:
        body, *variables = map(self.value, node.args)
        if (
            len(variables) > limits.DERIVATIVE_ORDER
            or body.rank + sum(v.rank for v in variables) > 2
        ):
            raise node.error("This derivative has too many indices. Take one component of it.")

        def entry(frame: Frame, at: Positions) -> Expr:
            by, start = [], body.rank
            for variable in variables:
                by.append(variable.entry(frame, at[start : start + variable.rank]))
                start += variable.rank
            if not all(each.is_Symbol or isinstance(each, sympy.Indexed) for each in by) or any(
                each.is_integer for each in by
            ):
                raise node.args[1].error("A derivative must be taken by a parameter.")
            return partial(body.entry(frame, at[: body.rank]), *by)

        axes = tuple(axis for each in (body, *variables) for axis in each.axes)
        return Tensor(axes, entry, free_in([body, *variables]))

    def _relation(self, node: Node) -> Tensor:
        one, zero = node.make("number", text="1"), node.make("number", text="0")
        return self.cases([(one, node), (zero, node.make("name", text="True"))], node)

    def cases(self, pairs: Sequence[tuple[Node, Node]], node: Node) -> Tensor:
        values = [self.value(value) for value, _ in pairs]
        conditions = [self.condition(condition) for _, condition in pairs]
        count = len(pairs)

        def combine(*parts: Expr) -> Expr:
            return cases(*zip(parts[:count], parts[count:], strict=True))

        return elementwise(combine, [*values, *conditions], node)

    def condition(self, node: Node) -> Tensor:
        if node.is_bare_name and node.text == "True":
            return constant(sympy.true)
        operators = node.text.split()
        if node.kind != "relation" or not set(operators) <= COMPARISONS.keys():
            raise node.error("A condition must be a comparison, such as |r| <= delta.")

        def combine(*sides: Expr) -> Expr:
            links = [
                COMPARISONS[op](*pair) for op, pair in zip(operators, pairwise(sides), strict=True)
            ]
            return sympy.And(*links, evaluate=False) if len(links) > 1 else links[0]

        return elementwise(combine, [self.value(side) for side in node.args], node)

    def norm(self, node: Node, exponent: Expr) -> Tensor | None:
        """A norm to a power, or None for the bars of an absolute value."""
        if node.text == "bars":
            has_matrix = any(each.is_bare_name and each.text == "X" for each in node.walk())
            if self.depth or not has_matrix or not self.shapes.matrices:
                return None
        inside, *orders = [_keyword(each, "ord") for each in node.args] or [node.make("list")]
        if [order.text for order in orders] not in ([], ["1"], ["2"]):
            raise node.error("Only the 1-norm and the 2-norm can be read.")
        value = self.value(inside)
        if self.shapes.is_open(value.name) and inside.kind == "name":
            self.shapes.learn_vector(value.name)
        return arrays.norm(value, int(orders[0].text) if orders else 2, exponent, node)

    def _call(self, node: Node) -> Tensor:
        name, args = node.text, node.args
        if name in ("norm", "bars") and (length := self.norm(node, sympy.S.One)):
            return length
        if name in ELEMENTWISE:
            function, counts = ELEMENTWISE[name]
            if len(args) not in counts:
                wanted = "one argument" if counts.start == 1 else f"{counts.start} arguments"
                raise node.error(f"{name} takes {wanted}, and has {len(args)} here.")
            return elementwise(function, [self.value(arg) for arg in args], node)
        match name, args:
            case (("np.sum" | "mean"), (loop,)) if loop.text == "each":
                total = self.value(loop.make("sum", *loop.args, text="sum"))
                one = loop.make("sum", loop.make("number", text="1"), *loop.args[1:], text="sum")
                return total if name == "np.sum" else self._mean_of(total, one, node)
            case (("np.sum" | "mean" | "bar"), (summand,)):
                return totals.without_limits(self, node, summand, name)
            case (("np.sum" | "mean"), (summand, axis)):
                slot = _integer(_keyword(axis, "axis"))
                return totals.along_axis(self.under_sum(summand, node), slot, node)
            case (("shape" | "size"), (array, axis)):
                return self.length(
                    array, _integer(axis) - (name == "size" and "np." not in node.place.text)
                )
            case "where", (condition, value, other):
                return self.cases(
                    [(value, condition), (other, node.make("name", text="True"))], node
                )
            case "Piecewise", _ if args and all(
                a.kind == "list" and len(a.args) == 2 for a in args
            ):
                return self.cases([(pair.args[0], pair.args[1]) for pair in args], node)
            case "diff", (_, _, *_):
                return self._derivative(node)
            case "transpose", (_,):
                return self._transpose(node.make("transpose", *args, text=".T"))
            case "reshape", (array, *shape):
                return self.reshaped(self.value(array), shape, node)
            case "ones", _:
                return arrays.ones()
            case "eye", _:
                return diagonal_matrix(constant(sympy.S.One))
        return arrays.array_function([self.value(arg) for arg in args], self.shapes, node)

    def _mean_of(self, total: Tensor, terms: Node, node: Node) -> Tensor:
        return elementwise(
            lambda s, n: multiplied(s, power(n, -1)), [total, self.value(terms)], node
        )

    def length(self, array: Node, slot: int) -> Tensor:
        value = self.value(array)
        if slot == 1 and self.shapes.is_open_column(value.name):
            self.shapes.learn(value.name, ROWS, FEATURES)
        if not -value.rank <= slot < value.rank:
            raise array.error(f"This has no axis {slot}. Check its shape.")
        return arrays.length_of([value.axes[slot]])

    def reshaped(self, value: Tensor, shape: Sequence[Node], node: Node) -> Tensor:
        sizes = shape[0].args if len(shape) == 1 and shape[0].kind == "list" else shape
        ones = [size.is_number(1) for size in sizes]
        flat = squeezed(value)
        if flat.rank != 1 or ones not in ([False], [False, True], [True, False]):
            raise ShapeError("Only a vector can be reshaped, to a column or a row.", node.place)
        return widened(flat, ones.index(True)) if any(ones) else flat


def _keyword(argument: Node, name: str) -> Node:
    """The value of `name=value`, or the argument as it is."""
    is_named = argument.kind == "relation" and argument.args[0].text == name
    return argument.args[1] if is_named else argument


def _integer(node: Node) -> int:
    if node.kind == "negate":
        return -_integer(node.args[0])
    if node.kind != "number" or node.text not in ("0", "1", "2"):
        raise node.error("An axis must be 0 or 1.")
    return int(node.text)
