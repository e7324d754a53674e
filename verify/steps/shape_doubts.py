"""Reasons not to refute a line that depends on shapes which the notes leave open."""

import re
from collections.abc import Iterator

import sympy

from gradproof.formulas.indices import indices_of
from gradproof.formulas.reading import Reading
from gradproof.verify.steps.names import (
    has_derivative,
    is_cost_name,
)
from gradproof.verify.steps.refutation import SLIPS, Refutation
from gradproof.verify.verdict import Mistake

_NO_VARIABLE = re.compile(r"(?:\\nabla|∇)\s*(?:\^\{?2\}?|²)(?!\s*_)")
_ROW_INDEX = re.compile(r"_\{?\(?i|\^\{?\(?i|ᵢ|\[i|_\{?n\b")
_X_LAST = re.compile(r"[)\]](?:\s|\\cdot|\\times|[*.]|\\\w+\{)*X")
_OVER_X = re.compile(r"\}\s*\{[^{}]*X[^{}]*X[^{}]*[-+]")
_OTHER_SIZE = re.compile(r"Your sum runs from (\d) to \w+\. It should run from \1 to \w+\.")
_INDEX_CLASH = re.compile(r"The upper and lower indices|The index (\w) runs up to")
# A factor such as σ′(z) or (1 − a) may be applied entry by entry, with no sign for that.
_ENTRYWISE = re.compile(
    r"['′*]|prime|\(\s*1\s*-|times|cdot\s*(?:\\\w+\{)?[xX]|\)\s*\}?X|partial(?![^}]*[LEJC])[^}]*\}\s*\{"
)
_TRANSPOSE = re.compile(r"\^\W*(?:math\w+\W*)?(?:T|top)|\]\s*T")
_SAME_RANK = re.compile(r"The claim is a matrix of .*, but must be a matrix")
_SPECIAL_MATRIX = re.compile(
    r"(?i:symmetr|definite|covariance|orthogonal|diagonal|kernel|对称|对角|正交|正定|协方差)"
    r"|([A-Z])[^=,$]{0,9}=[^=,$]{0,12}\1(?:_\w)?\}?\^\W*(?:T|top)\W*[,$]"
)
_TWICE = re.compile(r"\(\s*((?:\\\w+\{)?[A-Z]\}?)\s*\+\s*\1\s*(?:\\right)?\)")
_LACKS_TRANSPOSE = re.compile(r"Your ([A-Z]\S*?)ᵀ? should be \1ᵀ?\.")


def doubts_of_shapes(line: Refutation) -> Iterator[str]:
    outline, claim, mistake = line.outline, line.claim, line.verdict.mistake
    plain = [body for d, body in line.context.choices if d.is_cost or "(" not in d.left]
    has_matrix = "X" in outline.names_in(line.context.cost or "", *plain, *outline.given_where)
    uses_matrix = "X" in outline.names_in(*map(line.context.spelt, (claim.left, claim.right)))
    uses_matrix &= "X" not in outline.variables_in(claim.left)  # A variable holds no examples.
    # A column of ones matters only beside an intercept that has a name of its own.
    has_matrix |= (
        outline.layout == "rows"
        and line.kinds in ({"solution"}, {"equation"})
        and len(line.reading.params) == 1
    )
    is_slip = mistake in (*SLIPS, Mistake.PENALTY)
    # The X of (Xw − y)·X may be in the wrong place only by a loose way of writing products.
    is_loose = _X_LAST.search(claim.right) or not any(map(indices_of, line.reading.wrt))
    has_layout = outline.layout == "rows" or (outline.layout and "^{-1}" in claim.right)
    is_misfit = bool(line.reading.misshapen and has_layout) and not is_loose
    is_known = has_matrix or is_misfit or (line.is_confirmed and mistake is not Mistake.OTHER)
    if uses_matrix and not (has_matrix or ((is_known or is_slip) and "solution" not in line.kinds)):
        yield "the layout of X is not stated, nor whether it has a column of ones"
    if line.reading.misshapen and _OVER_X.search(claim.right):
        yield "it divides by a product of X, which may then be a single column"
    clash = _INDEX_CLASH.match(line.verdict.explanation)
    entries = [each for each in line.reading.cost.expr.atoms(sympy.Indexed) if each.rank > 1]
    is_repeated = any(sum(e.has(i) for e in entries) > 1 for i in line.reading.cost.free)
    if is_repeated and line.context.is_aside and mistake not in SLIPS:
        yield "its repeated indices may be summed over"
    is_misindexed = clash and not (clash[1] == "i" and re.search(r"_\W*i\b", claim.left))
    is_misindexed = is_misindexed and "partial" not in claim.right
    is_turned = line.reading.transposed and line.has_layout and is_by_matrix(line.reading)
    if mistake in SLIPS or is_misindexed or is_turned:
        return
    is_product = line.reading.misshapen and "be multiplied" in line.verdict.explanation
    # No layout explains a matrix that must be transposed, if the author transposes others.
    is_forgotten = _LACKS_TRANSPOSE.search(line.verdict.explanation) and any(
        has_derivative(each.left) and _TRANSPOSE.search(side)
        for each in outline.equations
        for side in each.sides
    )
    is_spelt_out = "odot" in claim.right or not _ENTRYWISE.search(claim.right)
    is_plain = (line.has_layout or is_forgotten) and is_spelt_out
    minds_shapes = line.has_layout or _TRANSPOSE.search(claim.right)
    is_other_size = _SAME_RANK.match(line.verdict.explanation) and not line.reading.transposed
    if is_other_size and minds_shapes and not _ENTRYWISE.search(claim.right):
        return
    if is_product and (is_plain or _is_matrix_identity(line)):
        return
    if _OTHER_SIZE.match(line.verdict.explanation):
        yield "the two sizes may be the same"
    if mistake is Mistake.SHAPE and _NO_VARIABLE.search(claim.left):
        yield "its ∇ does not say by which of the cost's arguments"
    if mistake is Mistake.SHAPE and uses_matrix and re.search(r"_\{?j\b", claim.left):
        yield "it may be meant for all the entries at once"
    subjects = [each.subject for each in line.derivatives]
    is_laid_out = "X" in outline.names_in(line.context.cost or "", *outline.given_where)
    is_laid_out = (is_laid_out and uses_matrix) or is_misfit
    if line.reading.transposed or (
        mistake is Mistake.SHAPE and not (is_laid_out and all(map(is_cost_name, subjects)))
    ):
        yield "the shapes and the layout of its vectors are not stated"
    needs_symmetry = re.match(r"It is right if \S+ is symmetric", line.verdict.explanation)
    is_general = line.context.is_aside and any(len(s) > 1 for s in line.reading.arrays.values())
    # Whoever takes A to be symmetric writes 2A, and not A + A.
    is_general &= not _TWICE.search(claim.right)
    reasons = (needs_symmetry, is_general, _SPECIAL_MATRIX.search(outline.document.text))
    if sum(map(bool, reasons)) > 1:
        yield "it may rest on a fact about its matrices, such as symmetry"
    if mistake is Mistake.MISSING_SUM and not _ROW_INDEX.search(claim.right):
        yield "its product may be one of vectors, with the sum implied"
    if (
        len(subjects) > 2
        and has_derivative(claim.left)
        and mistake in (Mistake.MISSING_SUM, Mistake.OTHER)
    ):
        yield "a chain rule may leave its sum implied"
    is_whole = len({part.wrt for part in line.reading.parts}) > 1 and "begin" not in claim.right
    is_whole = is_whole and not re.search(r"_\{?j", claim.left)
    if (
        is_whole
        and mistake in (Mistake.CHAIN_RULE, Mistake.WRONG_PARAMETER)
        and "[" not in claim.right
    ):
        yield "its x may have an entry 1 for the intercept"


def _is_matrix_identity(line: Refutation) -> bool:
    """A formula with transposes fixes the shapes of its names, and a product must fit them."""
    is_written = line.outline.stands_alone(line.claim.left)
    return is_written and bool(re.search(r"\^\W*(?:T|top)|Vert|\\\|", line.claim.left))


def is_by_matrix(reading: Reading) -> bool:
    return any(len(indices_of(each)) == 2 for each in reading.wrt)
