"""Whether a true claim answers the question that was asked."""

from collections.abc import Sequence

import sympy

from gradproof.errors import InputError
from gradproof.formulas.indices import base_of, free_symbols, indices_of
from gradproof.formulas.prover import proved_equal
from gradproof.formulas.reading import Part, Reading
from gradproof.formulas.reading.conventions import is_data
from gradproof.formulas.reading.texts import Source, name_nodes
from gradproof.formulas.written import nodes

_NO_ANSWER = "This does not answer the question"


def check_answered(
    reading: Reading, parts: Sequence[Part], wrt: Source | None, *, for_marks: bool
) -> None:
    """Raise InputError unless the claim says something of each parameter in `wrt`.

    `for_marks`, it must also be worked out to the end, and be about a derivative or a parameter.
    """
    parts = [
        part
        for part in parts
        if not _is_restatement(reading, part) and (_is_worked_out(reading, part) or not for_marks)
    ]
    if not parts:
        raise InputError(
            f"{_NO_ANSWER}: it only restates something, or leaves a derivative to be worked out. "
            "Give a gradient, an update or a solution in terms of the data and the parameters."
        )
    subjects = (_subject(reading, part, most=1 if for_marks else 2) for part in parts)
    answered = [subject for subject in subjects if subject is not None]
    stems = {str(base_of(param)) for param in (*reading.params, *reading.wrt)}
    for name in name_nodes(wrt, "wrt") if wrt is not None else ():
        name = name.args[0] if name.kind == "power" else name
        is_entry = name.flat_name != name.text
        given = {
            str(base_of(subject))
            for subject in answered
            if is_entry or all(index.is_Symbol for index in indices_of(subject))
        }
        given |= {part.variable for part in parts}
        # The k of a filter's Gₖ is part of its name.
        given |= {each.removesuffix(f"_{index.text}") for each in given for index in name.letters}
        members = {stem for stem in stems if stem.rstrip("0123456789") == name.flat_name}
        if not (
            {name.flat_name, name.text, name.text.partition("_")[0]} & given
            or (members and members <= given)
        ):
            raise InputError(
                f"{_NO_ANSWER}, which is about {name.flat_name}. Give the derivative by "
                f"{name.flat_name}, or leave out wrt to check the claim by itself."
            )


def _is_worked_out(reading: Reading, part: Part) -> bool:
    if part.left is None:
        return not part.right.has_derivative
    if part.wrt is not None:
        return True
    # The slope of x² is about the data alone, unless that is the cost.
    names = free_symbols(sympy.Tuple(part.left.expr, part.right.expr))
    params = {name for name in map(base_of, reading.params) if not is_data(str(name))}
    is_related = names & params or not params
    is_related = is_related or part.left.names_cost or part.right.names_cost
    return bool(is_related) and part.left.has_derivative != part.right.has_derivative


def _subject(reading: Reading, part: Part, *, most: int) -> sympy.Expr | None:
    """The parameter that a part is about, which d/db Σ(…) = … names by writing out the cost."""
    for side in (part.left.expr, part.right.expr) if part.left else ():
        is_slope = isinstance(side, sympy.Derivative) and side.derivative_count <= most
        if is_slope and proved_equal(side.expr, reading.cost.expr):
            return side.variables[0]
    return part.wrt


def _is_restatement(reading: Reading, part: Part) -> bool:
    """As 1 = 1 is, or a gradient that is given in terms of ∂E/∂θ."""
    if part.left is None:
        bodies = (n.expr for n in nodes(part.right.written) if isinstance(n, sympy.Derivative))
        return part.kind == "gradient" and part.right.names_cost and reading.cost.written in bodies
    sides = part.left.written, part.right.written
    return not free_symbols(sympy.Tuple(*sides)) or (part.left.has_derivative and part.is_verbatim)
