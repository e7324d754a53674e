"""Free and bound indices. SymPy's own `subs` lets a sum capture an index; nothing here does."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count as numbers

import sympy
from sympy.core.relational import Relational

from gradproof.formulas.inverse import OfSquareMatrix
from gradproof.formulas.symbols import count

Limit = tuple[sympy.Symbol, sympy.Expr, sympy.Expr]
"""An index, with its first and last values."""

Sizes = Mapping[sympy.Expr, sympy.Expr]
"""For each free index, the size that it runs up to, from 1."""


SHALLOW = 3
"""Sums within sums, as far as SymPy's own methods take no time to speak of."""


class DeepSum(sympy.Sum):  # type: ignore[misc]
    """A sum over many layers of sums, as in a network.

    SymPy finds a sum's free symbols by building its body anew, which asks for those of each sum
    inside several times over. The time would multiply with every layer.
    """

    @property
    def free_symbols(self) -> set[sympy.Basic]:
        names = {getattr(name, "label", name) for name in free_symbols(self)}
        return names | {each for each in self.atoms(sympy.Indexed) if each.base.label in names}

    is_number = False


@lru_cache(maxsize=1 << 14)
def sum_depth(expr: sympy.Basic) -> int:
    """How many sums stand one within another. Σᵢ Σⱼ counts once."""
    if isinstance(expr, sympy.Indexed):
        return 0
    return max(map(sum_depth, expr.args), default=0) + isinstance(expr, sympy.Sum)


def sum_node(body: sympy.Expr, *limits: sympy.Tuple) -> sympy.Expr:
    """`Sum(body, *limits)`, without the constructor's walks over the whole body."""
    kind = DeepSum if sum_depth(body) >= SHALLOW else sympy.Sum
    total = sympy.Expr.__new__(kind, body, *limits)
    total.is_commutative = True
    return total


def summed(body: sympy.Expr, *limits: Limit) -> sympy.Expr:
    if body == 0:
        return sympy.S.Zero
    inner = body.args if isinstance(body, sympy.Sum) else (body,)
    return sum_node(*inner, *(sympy.Tuple(*limit) for limit in limits))


def with_arguments(node: sympy.Basic, args: Sequence[sympy.Basic]) -> sympy.Basic:
    """`node.func(*args)`. SymPy is not asked to simplify a function of many layers of sums."""
    is_function = isinstance(node, sympy.Function | sympy.Max | sympy.Min | Relational)
    depth = max(map(sum_depth, args)) if is_function else 0
    if depth >= SHALLOW or (depth and _has_nothing_to_cancel(node, *args)):
        return node.func(*args, evaluate=False)
    built = node.func(*args)
    if isinstance(built, Relational) and (first := built.canonical) != first.canonical:
        # Among cases, SymPy would turn such as u - v > 2v - 2u round and round for ever.
        return built.func(built.lhs - built.rhs, 0)
    return built


def _has_nothing_to_cancel(node: sympy.Basic, *args: sympy.Basic) -> bool:
    """SymPy is slow to see that it cannot simplify max(0, u), or exp or log without the other."""
    if isinstance(node, sympy.Max | sympy.Min):
        return len(args) == 2 and 0 in args and not any(isinstance(a, node.func) for a in args)
    if isinstance(node, sympy.exp):
        return not args[0].has(sympy.log)
    return isinstance(node, sympy.log) and len(args) == 1 and not isinstance(args[0], sympy.exp)


def outermost(total: sympy.Sum) -> tuple[sympy.Expr, Limit]:
    """What a sum adds up and over which index, where SymPy has merged nested sums into one."""
    body, *inner, (index, first, last) = total.args
    return (summed(body, *inner) if inner else body), (index, first, last)


@lru_cache(maxsize=1 << 14)
def free_symbols(expr: sympy.Basic) -> frozenset[sympy.Basic]:
    """The scalars, arrays and free indices that `expr` depends on."""
    if isinstance(expr, sympy.Symbol | sympy.IndexedBase):
        return frozenset([expr])
    if isinstance(expr, sympy.Sum):
        body, (index, *ends) = outermost(expr)
        return (free_symbols(body) - {index}).union(*map(free_symbols, ends))
    if isinstance(expr, OfSquareMatrix):
        entry, indices, *rest = expr.args
        return (free_symbols(entry) - set(indices)).union(*map(free_symbols, rest))
    return frozenset().union(*map(free_symbols, expr.args))


def fresh_index(like: sympy.Symbol, taken: Collection[sympy.Basic]) -> sympy.Symbol:
    """An index whose name is not that of anything `taken`."""
    names = {str(symbol) for symbol in taken}
    return next(count(name) for n in numbers(2) if (name := f"{like.name}{n}") not in names)


def substitute(expr: sympy.Expr, values: Mapping[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """Replace symbols and array entries, all at once.

    A key `w[k]` with symbolic indices stands for every entry of `w`.
    """
    present = free_symbols(expr)
    values = {key: value for key, value in values.items() if base_of(key) in present}
    if not values:
        return expr
    if expr in values:
        return sympy.sympify(values[expr], strict=True)
    if isinstance(expr, sympy.Sum):
        body, (index, first, last) = outermost(expr)
        body, index = _renamed_apart(body, index, values)
        limit = (index, substitute(first, values), substitute(last, values))
        return summed(substitute(body, values), limit)
    if isinstance(expr, OfSquareMatrix):
        entry, (r, c), *rest = expr.args
        entry, r = _renamed_apart(entry, r, values)
        entry, c = _renamed_apart(entry, c, values)
        return expr.func(substitute(entry, values), (r, c), *(substitute(a, values) for a in rest))
    rebuilt = with_arguments(expr, [substitute(arg, values) for arg in expr.args])
    if isinstance(rebuilt, sympy.Indexed):
        for key, value in values.items():
            if base_of(key) == rebuilt.base and _is_pattern(key):
                return substitute(value, dict(zip(key.indices, rebuilt.indices, strict=True)))
    return rebuilt


def base_of(variable: sympy.Expr) -> sympy.Expr:
    """The array of an entry; a scalar itself."""
    return variable.base if isinstance(variable, sympy.Indexed) else variable


def indices_of(variable: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """The indices of an entry; none for a scalar."""
    return tuple(variable.indices) if isinstance(variable, sympy.Indexed) else ()


def _is_pattern(key: sympy.Expr) -> bool:
    return isinstance(key, sympy.Indexed) and all(index.is_Symbol for index in key.indices)


def _renamed_apart(
    body: sympy.Expr, index: sympy.Symbol, values: Mapping[sympy.Expr, sympy.Expr]
) -> tuple[sympy.Expr, sympy.Symbol]:
    """Rename a bound index if the substitution would replace it or bring in its namesake."""
    involved: set[sympy.Basic] = set()
    for key, value in values.items():
        own = set(key.indices) if _is_pattern(key) else set()
        involved |= (free_symbols(key) | free_symbols(sympy.sympify(value, strict=True))) - own
    if index not in involved:
        return body, index
    renamed = fresh_index(index, involved | free_symbols(body))
    return substitute(body, {index: renamed}), renamed


def entries(
    expr: sympy.Basic, limits: tuple[Limit, ...] = ()
) -> Iterator[tuple[sympy.Indexed, dict[sympy.Symbol, Limit]]]:
    """Every array entry in `expr`, with the limits of the indices that are bound there."""
    if isinstance(expr, sympy.Indexed):
        yield expr, {limit[0]: limit for limit in limits}
    elif isinstance(expr, sympy.Sum):
        body, limit = outermost(expr)
        yield from entries(body, (*limits, limit))
    elif isinstance(expr, OfSquareMatrix):
        entry, indices, size, *_ = expr.args
        yield from entries(entry, (*limits, *((index, sympy.S.One, size) for index in indices)))
    else:
        for arg in expr.args:
            yield from entries(arg, limits)


def axis_limits(expr: sympy.Basic) -> dict[tuple[sympy.IndexedBase, int], list[Limit]]:
    """The limits of the sums that run along each axis of each array."""
    found: dict[tuple[sympy.IndexedBase, int], list[Limit]] = {}
    for entry, bound in entries(expr):
        for axis, index in enumerate(entry.indices):
            if index in bound:
                found.setdefault((entry.base, axis), []).append(bound[index])
    return found


def implied_sizes(expr: sympy.Basic) -> dict[sympy.Expr, sympy.Expr]:
    """The size of each free index that lies on array axes whose sums all end at that size."""
    along = axis_limits(expr)
    ends = {last for limits in along.values() for _, _, last in limits}
    candidates: dict[sympy.Expr, set[sympy.Expr]] = {}
    for entry, bound in entries(expr):
        for axis, index in enumerate(entry.indices):
            if index.is_Symbol and index not in bound and index not in ends:
                lasts = (last for _, _, last in along.get((entry.base, axis), ()))
                candidates.setdefault(index, set()).update(lasts)
    return {index: lasts.pop() for index, lasts in candidates.items() if len(lasts) == 1}


def is_at_most(small: sympy.Expr, large: sympy.Expr) -> bool:
    """Whether one whole-number expression never exceeds another. False if unknown."""
    return bool(small == large or (large - small).is_nonnegative)


def additive_terms(expr: sympy.Expr) -> list[sympy.Expr]:
    """The terms of `expr`, with a common factor such as the 1/n of (A + B)/n given to each."""
    if expr.is_Add:
        return [term for arg in expr.args for term in additive_terms(arg)]
    brackets = [factor for factor in sympy.Mul.make_args(expr) if factor.is_Add]
    if len(brackets) == 1 and brackets[0].has(sympy.Sum):
        return [expr / brackets[0] * term for term in additive_terms(brackets[0])]
    return [expr]
