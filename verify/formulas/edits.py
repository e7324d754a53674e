"""Small changes to a formula, one of which may turn a wrong claim into the right one."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

import sympy

from gradproof.formulas.functions import sigmoid_argument
from gradproof.formulas.indices import free_symbols, outermost, summed
from gradproof.formulas.written import evaluated, mapped, rebuilt, replaced

Edit = tuple[sympy.Expr, sympy.Expr]
"""The part that was changed, and the whole formula afterwards."""


def with_sizes_outside(expr: sympy.Expr) -> sympy.Expr:
    """With a factor such as 1/(2n) in front of its sum, where a matrix form has it inside."""
    if expr.is_Add or expr.is_Mul:
        return expr.func(*map(with_sizes_outside, expr.args))
    if not isinstance(expr, sympy.Sum):
        return expr
    body, limit = outermost(expr)
    body = with_sizes_outside(body)
    scale, rest = sympy.sift(
        sympy.Mul.make_args(body),
        lambda f: all(name.is_integer and name != limit[0] for name in free_symbols(f)),
        binary=True,
    )
    return sympy.Mul(*scale, summed(sympy.Mul(*rest), limit))


def without_factors(expr: sympy.Expr) -> Iterator[Edit]:
    """With a factor, or two that stand together, left out wherever they occur."""
    groups: dict[tuple[sympy.Expr, ...], None] = {}
    for product in _subexpressions(expr, sympy.Mul):
        factors = [f for f in product.args if any(not s.is_integer for s in free_symbols(f))]
        groups |= dict.fromkeys([*combinations(factors, 1), *combinations(factors, 2)])
    for group in sorted(groups, key=len):
        yield sympy.Mul(*group), _without(expr, set(group))


def _without(expr: sympy.Basic, factors: set[sympy.Expr]) -> sympy.Basic:
    if expr.is_Mul and factors <= set(expr.args):
        return sympy.Mul(*(factor for factor in expr.args if factor not in factors))
    # A factor of the derivative is not one of an exponent or of a function's argument.
    linear = expr.is_Add or expr.is_Mul or isinstance(expr, sympy.Sum)
    return mapped(expr, lambda arg: _without(arg, factors)) if linear else expr


def compositions(expr: sympy.Expr) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
    """Each sigmoid or other function of one argument, with that argument."""
    yield from spelled_out_sigmoids(expr).items()
    for call in _subexpressions(expr, sympy.Function):
        if len(call.args) == 1 and isinstance(call.args[0], sympy.Expr):
            yield call, call.args[0]
    for call in _subexpressions(expr, sympy.Max):
        if len(call.args) == 2 and call.args[0] == 0:
            yield call, call.args[1]


def spelled_out_sigmoids(expr: sympy.Expr) -> dict[sympy.Expr, sympy.Expr]:
    """Each 1/(1 + e⁻ᵘ) of which `expr` has a power, with its u."""
    found = (1 / power.base for power in _subexpressions(expr, sympy.Pow) if power.exp.is_negative)
    return {each: evaluated(u) for each in found if (u := sigmoid_argument(each)) is not None}


def with_a_sign_flipped(expr: sympy.Expr) -> Iterator[Edit]:
    for bracket in _subexpressions(expr, sympy.Add):
        for term in bracket.args:
            flipped = sympy.Add(*(-arg if arg == term else arg for arg in bracket.args))
            yield term, replaced(expr, {bracket: flipped})


def with_sums_split(expr: sympy.Expr) -> Iterator[Edit]:
    """With Σ f·g taken for Σ f · Σ g."""
    for total in _subexpressions(expr, sympy.Sum):
        body, limit = outermost(total)
        for factor in body.args if body.is_Mul else ():
            if limit[0] in free_symbols(factor):
                apart = summed(factor, limit) * summed(body / factor, limit)
                yield factor, replaced(expr, {total: apart})


def with_one_replaced(
    expr: sympy.Basic, alternatives: Callable[[sympy.Basic], Iterable[sympy.Basic]]
) -> Iterator[tuple[sympy.Basic, sympy.Basic, sympy.Basic]]:
    """One occurrence of a part, one of its alternatives, and `expr` with that in its place."""
    for alternative in alternatives(expr):
        yield expr, alternative, alternative
    if not isinstance(expr, sympy.Indexed):
        for place, arg in enumerate(expr.args):
            for old, new, changed in with_one_replaced(arg, alternatives):
                yield (
                    old,
                    new,
                    rebuilt(expr, [*expr.args[:place], changed, *expr.args[place + 1 :]]),
                )


def _subexpressions(expr: sympy.Basic, kind: type) -> list[sympy.Expr]:
    return list(dict.fromkeys(n for n in sympy.preorder_traversal(expr) if isinstance(n, kind)))
