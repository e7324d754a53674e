"""Naming the mistake in a claim that has been refuted, and the smallest fix.

Each guess is a common mistake. It is accepted if undoing it gives the correct value at the
counterexample and at a few general points. A message says whose formula it speaks of.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, product

import sympy

from gradproof.formulas.calculus import differentiate
from gradproof.formulas.indices import (
    SHALLOW,
    additive_terms,
    base_of,
    entries,
    free_symbols,
    substitute,
    sum_depth,
    summed,
)
from gradproof.formulas.inverse import Inverse, OfSquareMatrix
from gradproof.formulas.reading import Reading
from gradproof.formulas.symbols import array, scalar
from gradproof.formulas.written import replaced
from gradproof.verify.formulas import edits
from gradproof.verify.formulas.comparison import Diagnosis
from gradproof.verify.formulas.matrix_notation import quoted, quoted_call
from gradproof.verify.formulas.probes import Probes
from gradproof.verify.formulas.shapes import slip_in
from gradproof.verify.formulas.wording import TRANSPOSED, misscaled, shown
from gradproof.verify.verdict import Mistake

MOST_GUESSES = 60
"""Of each kind."""


@dataclass(frozen=True)
class MistakeFinder:
    """A wrong formula beside the correct one. `wrt` is set if the correct one is a gradient."""

    claim: sympy.Expr
    truth: sympy.Expr
    probes: Probes
    reading: Reading
    wrt: sympy.Expr | None = None
    yours: str = "Your formula"

    def diagnosis(self) -> Diagnosis:
        if self.reading.is_brief:
            return Mistake.OTHER, ""
        of_the_whole = chain(
            self._stray_index(), self._wrong_scale(), self._transposed(), self._wrong_penalty()
        )
        of_parts = chain(
            self._wrong_term(),
            self._lost_factor(),
            self._other_parameter(),
            self._lost_outer_derivative(),
            self._wrong_limit(),
            self._extra_factor(),
            self._wrong_sign_inside(),
            self._wrong_variable(),
            self._split_sum(),
            filter(None, map(slip_in, [self.reading])),
        )
        if sum_depth(self.claim) > 2 * SHALLOW:
            # A deep network has too many parts to try each, but few activations.
            of_parts = chain(self._lost_outer_derivative())
        return next(chain(of_the_whole, of_parts), None) or (Mistake.OTHER, self._correct())

    def _stray_index(self) -> Iterator[Diagnosis]:
        setting = self.probes.setting
        own = free_symbols(self.truth) | free_symbols(self.wrt or sympy.S.One)
        for index in sorted((free_symbols(self.claim) - own) & setting.free.keys(), key=str):
            size, letter = setting.free[index], shown(index)
            if self.probes.agree(summed(self.claim, (index, sympy.S.One, size)), self.truth):
                yield (
                    Mistake.MISSING_SUM,
                    f"{self.yours} is the term for a single {letter}. Sum it over {letter} = 1 to "
                    f"{shown(size)}, with every factor that has {letter} inside the sum.",
                )
            right = self._correct()
            if size == setting.rows:
                yield Mistake.MISSING_SUM, f"Your index {letter} is outside any sum. {right}"
            for other in sorted(own & setting.free.keys(), key=str):
                if self.probes.agree(substitute(self.claim, {index: other}), self.truth):
                    yield Mistake.WRONG_PARAMETER, f"Change your index {letter} to {shown(other)}."
            if not own & setting.free.keys():
                yield Mistake.SHAPE, f"{self.yours} should not depend on {letter}. {right}"

    def _wrong_scale(self) -> Iterator[Diagnosis]:
        ratio = self.probes.ratio(
            self.claim, self.truth, sympy.Mul.make_args(self._scale_of_cost())
        )
        if ratio is None or ratio == 1:
            return
        if ratio == -1:
            yield Mistake.SIGN, f"{self.yours} has the wrong sign. Multiply it by −1."
        if ratio.could_extract_minus_sign():
            size = misscaled(self.claim, -ratio)
            yield (
                Mistake.SIGN,
                f"{self.yours} has the wrong sign, and it {size} Then change its sign.",
            )
        yield Mistake.FACTOR, f"{self.yours} {misscaled(self.claim, ratio)}"

    def _transposed(self) -> Iterator[Diagnosis]:
        free = self.probes.setting.free
        match sorted(free_symbols(self.truth) & free.keys(), key=str):
            case [row, column] if free[row] == free[column]:
                turned = substitute(self.claim, {row: column, column: row})
                if self.probes.agree(turned, self.truth):
                    yield Mistake.TRANSPOSE, f"{self.yours} {TRANSPOSED}"

    def _scale_of_cost(self) -> sympy.Expr:
        factors = (
            sympy.Mul.make_args(edits.with_sizes_outside(self.reading.cost.expr))
            if self.wrt
            else ()
        )
        variable = base_of(self.wrt)
        scale = sympy.Mul(
            *(f for f in factors if variable not in free_symbols(f) and not f.has(sympy.Indexed))
        )
        return -scale if scale.could_extract_minus_sign() else scale

    def _wrong_penalty(self) -> Iterator[Diagnosis]:
        setting = self.probes.setting
        terms = additive_terms(self.reading.cost.expr)
        fit = sympy.Add(*(term for term in terms if setting.data_in(term)))
        penalty = sympy.Add(*(term for term in terms if not setting.data_in(term)))
        strengths = {
            symbol: sympy.S.Zero
            for symbol in free_symbols(sympy.Tuple(penalty, self.claim)) - free_symbols(fit)
            if symbol.is_Symbol and not symbol.is_integer
        }
        if fit == 0 or not (strengths or penalty.has(*map(base_of, self.reading.params))):
            return
        if self.wrt is None:
            unpenalised = (substitute(side, strengths) for side in (self.claim, self.truth))
            if strengths and self.probes.agree(*unpenalised):
                yield Mistake.PENALTY, f"{self.yours} leaves out the penalty. {self._correct()}"
            return
        right = differentiate(penalty, self.wrt, setting.free)
        written = self.claim - differentiate(fit, self.wrt, setting.free)
        # A fault that vanishes with one row lies in a sum, as when Σa is taken for a.
        if right == 0 and self.probes.agree(substitute(written, {setting.rows: 1}), right):
            return
        other_data = {name: array(f"other {name}") for name in setting.data_in(written)}
        if self.probes.agree(written, substitute(written, other_data)):
            yield Mistake.PENALTY, self._about_penalty(written, right)

    def _about_penalty(self, written: sympy.Expr, right: sympy.Expr) -> str:
        if right == 0:
            return f"The cost does not penalise {shown(self.wrt)}. Remove your penalty term."
        if self.probes.agree(written, sympy.S.Zero):
            return f"{self.yours} is missing the penalty's derivative. Add {self._quoted(right)}."
        ratio = self.probes.ratio(written, right)
        if ratio in (None, 1):
            return f"Your penalty term is wrong. The correct one is {self._quoted(right)}."
        mine, correct = self._quoted(right * ratio), self._quoted(right)
        return f"Your penalty term is {mine} where it should be {correct}."

    def _wrong_term(self) -> Iterator[Diagnosis]:
        terms = additive_terms(self.claim)
        for term in terms[:MOST_GUESSES] if len(terms) > 1 else ():
            ratio = self.probes.ratio(term, self.truth - self.claim + term)
            if ratio == -1:
                yield Mistake.SIGN, f"Your term {self._quoted(term)} has the wrong sign."
            if ratio is not None and ratio != 1:
                yield Mistake.FACTOR, f"Your term {self._quoted(term)} {misscaled(term, ratio)}"

    def _lost_factor(self) -> Iterator[Diagnosis]:
        summands = (
            sympy.Mul.make_args(total.function) for total in self.reading.cost.expr.atoms(sympy.Sum)
        )
        weights = {f for factors in summands if any(f.is_Pow for f in factors) for f in factors}
        for lost, rest in islice(edits.without_factors(self.truth), MOST_GUESSES):
            ratio = self.probes.ratio(self.claim, rest)
            is_weight = isinstance(lost, sympy.Indexed) and lost in weights
            is_scale = lost in sympy.Mul.make_args(self.reading.cost.expr)
            if ratio is not None and self.wrt and not (is_weight or is_scale):
                fault = f"{self.yours} is missing the chain rule's factor {self._quoted(lost)}."
                fix = f"Multiply each term by {shown(lost / ratio)}."
                is_whole = self.reading.without_indices
                yield Mistake.CHAIN_RULE, f"{fault} {self._correct() if is_whole else fix}"
            if ratio == 1 or (ratio is not None and is_scale):
                mistake = Mistake.FACTOR if is_weight or is_scale else Mistake.CHAIN_RULE
                yield (
                    mistake,
                    f"{self.yours} is missing the factor {self._quoted(lost)}. {self._correct()}",
                )

    def _lost_outer_derivative(self) -> Iterator[Diagnosis]:
        """The derivative of g(u) was taken for that of u."""
        if self.wrt is None:
            return
        name = base_of(self.wrt)
        fixed = array("held") if isinstance(self.wrt, sympy.Indexed) else scalar("held")
        # One activation may occur several times, under different indices.
        layers: dict[object, dict[sympy.Expr, sympy.Expr]] = {}
        for link, inner in islice(edits.compositions(self.reading.cost.expr), MOST_GUESSES):
            inputs = frozenset(each for each in free_symbols(link) if not each.is_integer)
            # The value of g(u), with the slope of u.
            straight = inner + substitute(link - inner, {name: fixed})
            if name in inputs:
                layers.setdefault((link.func, link.count(link.func), inputs), {})[link] = straight
        for layer in layers.values():
            link, cost = next(iter(layer)), replaced(self.reading.cost.expr, layer)
            slope = differentiate(cost, self.wrt, self.probes.setting.free)
            if self.probes.agree(self.claim, substitute(slope, {fixed: name})):
                call = quoted_call(link, self.reading)
                fault = f"{self.yours} is missing the outer derivative of {call}."
                yield Mistake.CHAIN_RULE, f"{fault} {self._correct()}"

    def _other_parameter(self) -> Iterator[Diagnosis]:
        if self.wrt is None:
            return
        setting = self.probes.setting
        others = [other for other in self.reading.params if not isinstance(other, sympy.Indexed)]
        if isinstance(self.wrt, sympy.Indexed) and self.wrt.rank == 1:
            literal = {i for entry, _ in entries(self.claim) for i in entry.indices if i.is_Integer}
            others += [self.wrt.base[index] for index in sorted(literal)]
        for other in others[:MOST_GUESSES]:
            if other != self.wrt:
                ratio = self.probes.ratio(self.claim, differentiate(self.reading.cost.expr, other))
                if ratio is not None:
                    yield (
                        Mistake.WRONG_PARAMETER,
                        f"{self.yours} is {'' if ratio == 1 else 'a multiple of '}the derivative "
                        f"by {shown(other)}, not by {shown(self.wrt)}. {self._correct()}",
                    )
        for index in sorted(free_symbols(self.wrt) & setting.free.keys(), key=str):
            whole = summed(self.truth, (index, sympy.S.One, setting.free[index]))
            if self.probes.ratio(self.claim, whole) is not None:
                fault = f"{self.yours} adds the derivatives by all the weights into one number."
                yield Mistake.SHAPE, f"{fault} {self._correct()}"

    def _wrong_limit(self) -> Iterator[Diagnosis]:
        ranges = {limit[1:] for total in self.truth.atoms(sympy.Sum) for limit in total.limits}
        limits = {limit for total in self.claim.atoms(sympy.Sum) for limit in total.limits}
        pairs = product(sorted(limits, key=str), sorted(ranges, key=str))
        for limit, (first, last) in islice(pairs, MOST_GUESSES):
            fixed = replaced(self.claim, {limit: sympy.Tuple(limit[0], first, last)})
            if self.probes.agree(fixed, self.truth):
                yield (
                    Mistake.WRONG_PARAMETER,
                    f"Your sum runs from {shown(limit[1])} to {shown(limit[2])}. "
                    f"It should run from {shown(first)} to {shown(last)}.",
                )

    def _extra_factor(self) -> Iterator[Diagnosis]:
        for extra, rest in islice(edits.without_factors(self.claim), MOST_GUESSES):
            if self.probes.agree(rest, self.truth):
                in_cost = free_symbols(extra) <= free_symbols(self.reading.cost.expr)
                mistake = Mistake.CHAIN_RULE if self.wrt and in_cost else Mistake.FACTOR
                yield (
                    mistake,
                    f"{self.yours} has the extra factor {self._quoted(extra)}. Remove it.",
                )

    def _wrong_sign_inside(self) -> Iterator[Diagnosis]:
        for term, fixed in islice(edits.with_a_sign_flipped(self.claim), MOST_GUESSES):
            if self.probes.agree(fixed, self.truth):
                yield Mistake.SIGN, f"Your term {self._quoted(term)} has the wrong sign."

    def _wrong_variable(self) -> Iterator[Diagnosis]:
        known = sorted({entry for entry, _ in entries(self.truth)}, key=str)
        scalars = [param for param in self.reading.params if param.is_Symbol]

        def alternatives(part: sympy.Basic) -> list[sympy.Basic]:
            if not isinstance(part, sympy.Indexed):
                return [param for param in scalars if param != part] if part in scalars else []
            renamed = [e.base[part.indices] for e in known if e.rank == part.rank]
            return [entry for entry in dict.fromkeys(renamed + known) if entry != part]

        changes = edits.with_one_replaced(self.claim, alternatives)
        for old, new, fixed in islice(changes, MOST_GUESSES):
            is_closed = free_symbols(fixed) <= free_symbols(sympy.Tuple(self.claim, self.truth))
            if is_closed and self.probes.agree(fixed, self.truth):
                yield (
                    Mistake.WRONG_PARAMETER,
                    f"{self.yours} has {shown(old)} where it should have {shown(new)}.",
                )

    def _split_sum(self) -> Iterator[Diagnosis]:
        for apart, split in islice(edits.with_sums_split(self.truth), MOST_GUESSES):
            if self.probes.ratio(self.claim, split) is not None:
                fault = "A sum of products is not the product of the sums."
                yield Mistake.OTHER, f"{fault} Keep {self._quoted(apart)} inside. {self._correct()}"

    def _quoted(self, expr: sympy.Expr) -> str:
        return quoted(expr, self.reading)

    def _correct(self) -> str:
        if self.truth.has(Inverse) and not self.reading.cost.expr.has(OfSquareMatrix):
            return (
                "To find the correct formula, set the gradient to zero and solve for the weights."
            )
        return f"The correct formula is {self._quoted(self.truth)}."
