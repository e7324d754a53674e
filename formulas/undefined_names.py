"""Names that a cost leaves undefined, though they stand for something that the parameters move."""

import re
from collections.abc import Collection, Iterator

import sympy

from gradproof.errors import InputError
from gradproof.formulas.indices import additive_terms, free_symbols
from gradproof.formulas.printing import text
from gradproof.formulas.reading import Reading
from gradproof.formulas.reading.conventions import (
    PENALTIES,
    PREDICTIONS,
    is_data,
    is_input,
    is_target,
)

_LOSS = re.compile(r"(?i:[mr]+se|sse|rss|b?ce|nll|\w*(?:loss|cost))|[LJ]|[CEJL](?:0|_\w+)")
_OF_ONE_ROW = re.compile(r"[erlL]|ell|loss(?:es)?|(?:var)?eps(?:ilon)?|res(?:id\w*)?|err\w*")


def check_defined(
    reading: Reading,
    params: Collection[sympy.Basic],
    settled: Collection[tuple[sympy.Basic, sympy.Basic]] = (),
) -> None:
    """A prediction moves with the parameters, so it is constant only if that is stated.

    `settled` has the pairs of a name and a parameter whose relation is known in some other way.
    """
    for param in sorted((each for each in params if not is_prediction(str(each))), key=str):
        for name in sorted(_may_depend_on(reading, param), key=str):
            if str(name) not in reading.fixed and (name, param) not in settled:
                raise InputError(
                    f"{text(name)} has no definition, though it may depend on {text(param)}. "
                    "Define it with where, or state that it is constant."
                )


def is_prediction(name: str) -> bool:
    return name.lower() in {*PREDICTIONS, "yhat"}


def _may_depend_on(reading: Reading, param: sympy.Basic) -> Iterator[sympy.Basic]:
    """A ŷ, and whatever stands for the fit if the parameter is found only in a penalty.

    That is the h of Σ(hᵢ − yᵢ)² + λw², the e of Σeᵢ² + λw², or the L of L + λw².
    """
    cost, arrays = reading.cost.expr, reading.arrays
    yield from (name for name in free_symbols(cost) if is_prediction(str(name)))
    terms = [{n for n in free_symbols(term) if not n.is_integer} for term in additive_terms(cost)]
    own = {name for names in terms if param in names for name in names}
    if str(param) in PENALTIES or own & arrays.keys() - {param}:
        return
    for names in terms:
        if param in names or any(is_input(str(name)) for name in names):
            continue
        targets = {arrays[name] for name in names & arrays.keys() if is_target(str(name))}
        for name in (name for name in names if not is_data(str(name))):
            if name in arrays:
                is_fit = arrays[name] in targets or bool(_OF_ONE_ROW.fullmatch(str(name)))
            else:
                is_fit = not names & arrays.keys() and bool(_LOSS.fullmatch(str(name)))
            if is_fit:
                yield name
