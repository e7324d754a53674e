"""What a cost and a claim are read as."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from sympy import Expr, IndexedBase, Symbol

from gradproof.formulas.domain import Condition
from gradproof.formulas.facts import Fact
from gradproof.formulas.matrix_expressions import MatrixClaim
from gradproof.formulas.reading.repairs import Repair

DENOMINATOR_LAYOUT = "the Jacobian has a row for each variable (denominator layout)"

Kind = Literal["gradient", "update", "solution", "equation", "state"]


@dataclass(frozen=True)
class Formula:
    """One scalar expression in index form, with its definitions substituted."""

    expr: Expr
    written: Expr
    """The same, unevaluated: terms keep the author's order, and x/x is still a division."""
    free: Mapping[Symbol, Expr]
    """Each free index, with the size that it runs up to from 1."""
    has_derivative: bool = False
    """The author left a derivative in it to be worked out. A g′(z) does not count."""
    names_cost: bool = False


@dataclass(frozen=True)
class Part:
    """One scalar claim.

    `right` is the cost's derivative by `wrt` (gradient), the next value of `wrt` (update), the
    value of `wrt` at which the gradient is zero (solution), equal to `left` (equation), or the
    next value of a state, such as a velocity, that the following update of `wrt` uses (state).
    """

    kind: Kind
    wrt: Expr | None
    left: Formula | None
    right: Formula
    variable: str = ""
    """The name that an equation's left side is the cost's first derivative by, or a state's."""
    is_verbatim: bool = False
    """Whether an equation's sides are typed alike. Worked out, other sides may look alike too."""


@dataclass(frozen=True)
class Reading:
    """One way to read a cost together with a claim about it."""

    cost: Formula
    parts: tuple[Part, ...]
    wrt: tuple[Expr, ...]
    params: tuple[Expr, ...]
    """Every scalar of the cost that is not a size, and w[k] or W[k, l] for its weights."""
    arrays: Mapping[IndexedBase, tuple[Expr, ...]]
    """The shape of each array."""
    rows: Expr
    features: Symbol
    misshapen: str | None = None
    """Why the claim's matrices do not fit together, if they do not. There are then no parts."""
    choices: tuple[str, ...] = ()
    """How each ambiguity was settled."""
    notes: tuple[str, ...] = ()
    """The conventions that were assumed."""
    facts: tuple[Fact, ...] = ()
    fixed: frozenset[str] = frozenset()
    """The names that are stated to be constant."""
    shapes: tuple[str, ...] = ()
    """Such as "W is k × d", for each array."""
    transposed: tuple[Part, ...] = ()
    """Where a misshapen claim has its matrix's shape reversed, the parts of its transpose."""
    denominator_layout: tuple[Part, ...] = ()
    """The parts of a square Jacobian in the other layout, since its sizes cannot show which."""
    cost_name: str = ""
    """The cost's left side, such as J or log L."""
    in_matrices: Callable[[], MatrixClaim | None] = field(
        default=lambda: None, compare=False, repr=False
    )
    """The same claim as its author wrote it, if that was in whole vectors and matrices."""
    without_indices: bool = False
    """Whether the claim is about vectors or matrices, and picks no entry of any."""
    maximize: bool | None = None
    """Whether updates should go uphill. None leaves that to the objective."""
    sought: frozenset[str] = frozenset()
    """The names under the min or max that the cost begins with, or else the b of its J(b)."""
    sign: str = ""
    """The <, <=, > or >= by which the claim's last side is also said to compare with 0."""
    sign_of_entries: bool = False
    """Whether that sign is of each entry. That of a whole Hessian is its definiteness."""
    unless_proved: str = ""
    """Why to refuse if the claim is not proved, since it may then be about a special case."""
    is_brief: bool = False
    """Only the status is wanted, so no time goes on naming a mistake."""
    on_batch: bool = False
    """Whether the claim's sums run over a batch, which is read as the cost's rows."""
    on_whole_columns: bool = False
    """Whether the claim has a value for every row, as x·(a + bx − y) has, and names no row i."""
    provisos: tuple[Condition, ...] = ()
    """Such as the claim's "for i ≠ j", or a stated k < n."""
    repairs: Callable[[], Iterable[tuple[Repair, "Reading"]]] = field(
        default=tuple, compare=False, repr=False
    )
    """Reads the claim again after each small edit, and gives those whose shapes fit."""
