"""What is recorded of a function, and the SymPy classes of those that SymPy lacks.

`functions` fills the tables, so import them from there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import methodcaller
from typing import Any, NamedTuple

import mpmath
import sympy
from sympy import Expr
from sympy.core.function import AppliedUndef, ArgumentIndexError


class Domain(NamedTuple):
    """A function has a value where `of(arguments) relation 0` holds."""

    of: Callable[..., Expr]
    relation: str


class FloatError(NamedTuple):
    """How an error passes through a function in float64, and what the library adds to it."""

    relative_in: bool = False
    """Whether the argument's error is measured as a share of the argument."""
    relative_out: bool = False
    """Whether it comes out as a share of the result. Otherwise it is multiplied by `slope`."""
    own_relative: float = 0.0
    own_absolute: float = 0.0
    slope: float = 1.0


@dataclass(frozen=True)
class Function:
    """A function that stays a node of the formula, from reading to printing."""

    node: Any
    """Its SymPy class."""
    printed: str
    ball: Callable[..., Any] | None
    """Its value on Arb's balls. None for a choice between cases, which is made exactly."""
    arguments: int = 1
    domain: Domain | None = None
    """None if it has a value everywhere."""
    definition: Callable[..., Expr] | None = None
    """An equal formula in other functions, with the same domain."""
    derivatives: Callable[..., tuple[Expr | None, ...]] | None = None
    """By each argument. SymPy's own classes know theirs."""
    odd: bool = False
    positive: bool = False
    numpy: str | None = None
    """Its name in `np` or in SciPy's `special`, or a call with {} for each argument. Without one,
    code computes the definition."""
    mpmath: Callable[..., Any] | None = None
    """For SymPy's `evalf`, where mpmath has no function of the node's name."""
    error: FloatError | None = None
    """Without this, certificates enclose the definition or, if there is none, use Arb."""
    limits: tuple[Expr | int, Expr | int] | None = None
    """At −∞ and at +∞."""


class Call(NamedTuple):
    """What the reader makes of a call, and the numbers of arguments that it accepts."""

    build: Callable[..., Expr]
    counts: range


FUNCTIONS: dict[str, Function] = {}
"""By the name of the node's class."""
CALLS: dict[str, Call] = {}
SPELLINGS: dict[str, str] = {}
"""The key in `CALLS` of each way of writing a function."""


def function_of(expr: sympy.Basic) -> Function | None:
    """The entry for a call. An author's own function has none, whatever its name."""
    if isinstance(expr, Unspecified):
        return expr.entry
    return None if isinstance(expr, AppliedUndef) else FUNCTIONS.get(type(expr).__name__)


class _Node(sympy.Function):  # type: ignore[misc]
    """A real function that SymPy lacks, or that it would evaluate at any cost, as Γ(10⁹)."""

    is_real = True

    def fdiff(self, argindex: int = 1) -> Expr:
        derivatives = FUNCTIONS[type(self).__name__].derivatives
        if derivatives is None or (derivative := derivatives(*self.args)[argindex - 1]) is None:
            raise ArgumentIndexError(self, argindex)
        return derivative

    def _eval_mpmath(self) -> Any:
        own = FUNCTIONS[type(self).__name__].mpmath
        return (own or getattr(mpmath, type(self).__name__)), self.args

    def _eval_is_extended_positive(self) -> bool | None:
        return FUNCTIONS[type(self).__name__].positive or None


class _DefinedNode(_Node):
    """SymPy's `evalf` and `lambdify` know it by its definition."""

    def _definition(self) -> Expr:
        definition = FUNCTIONS[type(self).__name__].definition
        assert definition is not None
        return definition(*self.args)

    def _eval_evalf(self, precision: int) -> Expr:
        return self._definition()._eval_evalf(precision)

    def _pythoncode(self, printer: Any) -> str:
        return f"({printer._print(self._definition())})"

    _numpycode = _mpmathcode = _pythoncode


class Unspecified(sympy.Function):  # type: ignore[misc]
    """Any smooth function, or a derivative of it. The prover knows it by its argument alone."""

    is_real = True
    entry: Function
    stem: str
    order: int

    def fdiff(self, argindex: int = 1) -> Expr:
        return unspecified(self.stem, self.order + 1)(*self.args)


@lru_cache(maxsize=256)
def unspecified(name: str, order: int = 0) -> Any:
    """The class of g, g′ or g″. Counterexamples take the sigmoid for g."""

    def ball(u: Any) -> Any:
        # Each derivative is a polynomial in s, since s′ = s − s².
        polynomial = sympy.Poly(s := sympy.Dummy())
        for _ in range(order):
            polynomial = polynomial.diff(s) * (s - s**2)
        value = 1 / (1 + (-u).exp())
        return sum(int(c) * value**k for (k,), c in polynomial.terms())

    printed = name + "'" * order
    node: Any = type(f"any {printed}", (Unspecified,), {"stem": name, "order": order})
    node.entry = Function(node, printed, ball)
    return node


def add_shorthand(
    spellings: str, build: Callable[..., Expr], fewest: int = 1, most: int = 0
) -> None:
    """A function that is written out in others as it is read."""
    name = spellings.split()[0]
    CALLS[name] = Call(build, range(fewest, max(fewest, most) + 1))
    SPELLINGS.update(dict.fromkeys(spellings.split(), name))


def add_function(node: Any, spellings: str, **fields: Any) -> Any:
    """Enter a SymPy class, or the name of a new one, and return the class.

    Bind a new class to its own name in `functions`, where pickle will look for it.
    """
    if isinstance(node, str):
        base = _DefinedNode if "definition" in fields else _Node
        node = type(node, (base,), {"__module__": "gradproof.formulas.functions"})
    name = node.__name__
    entry = Function(node, **{"printed": name, "ball": methodcaller(name), **fields})
    FUNCTIONS[name] = entry
    if spellings:
        add_shorthand(spellings, partial(node, evaluate=False), entry.arguments)
    return node
