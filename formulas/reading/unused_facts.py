"""What is stated beside a cost, and would have no effect on its fit."""

import re
from collections.abc import Collection, Iterable

from sympy import Basic

from gradproof.errors import InputError
from gradproof.formulas.reading.algebra.notation import names_in
from gradproof.formulas.reading.problem import CostReader

_ENTRY = re.compile(r"([A-Za-z]+)[\d_]+")


def require_all_used(
    problem: CostReader, guessed: Collection[str], arrays: Iterable[Basic]
) -> None:
    """`guessed` are the names that are not columns."""
    for fact in problem.stated.unused:
        subject = re.split(r"[\W_]", fact.lstrip("\\"))[0]
        is_held = re.search(r"fixed|constant|known|given|sim|[~∼]", fact)
        if is_held and subject in guessed and problem.is_parameter(subject):
            raise InputError(
                f"{subject} would be fitted, with no regard to the fact that {fact}. Give "
                f"it a value, as in {subject} = 1, or a penalty in the cost."
            )
    for inequality in problem.inequalities:
        sides = map(problem.definitions.expand, inequality.args)
        if any(
            problem.is_parameter(n.flat_name) or problem.is_parameter(n.text)
            for side in sides
            for n in names_in(side)
        ):
            raise inequality.error(
                "A fit can keep a parameter above or below a number, as in -1 <= b <= 1, and no "
                "more. Write the cost in parameters that are free of this."
            )
    wholes = {str(array).lower(): array for array in arrays}
    for name in _unused(problem):
        if (entry := _ENTRY.fullmatch(name)) and (whole := wholes.get(entry[1].lower())):
            raise problem.definitions.known[name].body.error(
                f"The cost has {whole} as a whole, so this entry would not be used. Hold a "
                "parameter with --bounds (bounds=), or list columns, as in X = (1, age)."
            )


def unused_names(problem: CostReader, sizes: Collection[str]) -> list[str]:
    """A note on the definitions that have no part in the cost, if there are any."""
    names = [name for name in _unused(problem) if name not in sizes]
    return [f"the cost does not use {', '.join(names)}"] if names else []


def _unused(problem: CostReader) -> list[str]:
    """x₀ = 1 is how the table is read anyway."""
    used = {"x0", *problem.definitions.bodies}
    return [name for name in problem.definitions.known if name not in used]
