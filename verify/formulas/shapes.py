"""Slips with matrices: shapes that do not fit, a transpose, a product, a sum along an axis."""

from itertools import chain

from gradproof.formulas.calculus import carry_out, differentiate
from gradproof.formulas.domain import conditions
from gradproof.formulas.indices import base_of, indices_of
from gradproof.formulas.reading import Part, Reading
from gradproof.formulas.written import partial
from gradproof.verify.formulas.comparison import Diagnosis
from gradproof.verify.formulas.matrix_notation import quoted
from gradproof.verify.formulas.points import Sampler
from gradproof.verify.formulas.probes import Probes
from gradproof.verify.formulas.scope import index_sizes, setting_of
from gradproof.verify.formulas.setting import Setting
from gradproof.verify.formulas.wording import TRANSPOSED, shown
from gradproof.verify.verdict import Mistake, Status, Verdict


def judge_misshapen(reading: Reading) -> Verdict:
    """The counterexample is any point with unequal sizes, and the gradient there."""
    wrt = next(iter((*reading.wrt, *reading.params)), None)
    if wrt is None:
        return Verdict(Status.REFUTED, str(reading.misshapen), "", Mistake.SHAPE)
    free = {**reading.cost.free, **index_sizes(reading, wrt)}
    gradient = differentiate(reading.cost.expr, wrt, free)
    domain = conditions(reading.cost.expr)
    sampler = Sampler(
        Setting(reading.rows, reading.arrays, free, domain, facts=reading.facts), [gradient]
    )
    counterexample = None
    for point in chain(sampler.easy_points(), sampler.general_points(6, 2)):
        if (expected := point.value_if_any(gradient, domain)) is not None:
            counterexample = point.counterexample(expected, None)
            break
    if reading.transposed and all(_seems_right(reading, part) for part in reading.transposed):
        return Verdict(
            Status.REFUTED, f"Your formula {TRANSPOSED}", "", Mistake.TRANSPOSE, counterexample
        )
    name = shown(base_of(wrt) if reading.without_indices and len(indices_of(wrt)) < 2 else wrt)
    derivative = f"The derivative by {name} is {quoted(gradient, reading)}." if reading.wrt else ""
    slip = slip_in(reading)
    if reading.cost.free and reading.wrt and not slip:
        # Where a cost is no single number, which of its names are arrays is only a guess.
        advice = "The cost was read as having many values. State the shapes with where."
        return Verdict(Status.UNDECIDED, f"{reading.misshapen} {advice}")
    mistake, advice = slip or (Mistake.SHAPE, derivative)
    if all(len(indices_of(param)) < 2 for param in reading.params):
        # With a vector of weights there is one way to fit the shapes, so the misfit says it all.
        mistake = Mistake.SHAPE
    explanation = f"{reading.misshapen} {advice}".rstrip()
    return Verdict(Status.REFUTED, explanation, "", mistake, counterexample)


def slip_in(reading: Reading) -> Diagnosis | None:
    """The first edit of the claim's own text that makes it right at a few general points."""
    if not reading.is_brief and any(len(shape) > 1 for shape in reading.arrays.values()):
        for repair, repaired in reading.repairs():
            if all(_seems_right(repaired, part) for part in repaired.parts):
                return Mistake(repair.slip), repair.advice
    return None


def _seems_right(reading: Reading, part: Part) -> bool:
    if part.kind == "solution":
        return False
    setting = setting_of(reading, part)
    truth = part.left.expr if part.left else partial(reading.cost.expr, part.wrt)
    truth, claim = (carry_out(side, setting.free) for side in (truth, part.right.expr))
    if part.kind == "update":
        rates = claim.free_symbols - reading.cost.expr.free_symbols
        scales = [rate for rate in rates if rate.is_Symbol and not rate.is_integer]
        return Probes(truth, setting).ratio(part.wrt - claim, truth, scales) in scales
    return Probes(truth, setting).agree(claim, truth)
