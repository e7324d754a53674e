"""A point of zero gradient is an answer only if it is the kind of optimum that is sought."""

from dataclasses import replace

from gradproof.formulas.domain import NONNEGATIVE
from gradproof.formulas.facts import SumsToOne
from gradproof.formulas.indices import base_of
from gradproof.formulas.reading import Reading
from gradproof.verify.formulas.bending import Bend, bends, is_beaten
from gradproof.verify.formulas.direction import curvature, is_named_loss, reason_for_maximum
from gradproof.verify.formulas.setting import Setting
from gradproof.verify.formulas.stationary import Values, in_logs
from gradproof.verify.formulas.unknowns import multipliers_of
from gradproof.verify.verdict import Counterexample, Mistake, Status, Verdict


def as_optimum(
    verdict: Verdict, reading: Reading, values: Values, setting: Setting, *, is_alone: bool = True
) -> Verdict:
    """The verdict that the gradient is zero at `values`, once the cost's curvature is weighed.

    Unless that point `is_alone`, it may also be a local optimum and not the best one.
    """
    cost, names = reading.cost.expr, set(map(base_of, values))
    wants_maximum = may_ascend = reading.maximize
    if reading.maximize is None:
        wants_maximum = reason_for_maximum(reading, is_maximum=False) is not None
        may_ascend = not is_named_loss(reading)
    if not wants_maximum and curvature(cost, names, setting) <= NONNEGATIVE:
        return verdict
    multipliers = multipliers_of(in_logs(reading), names)
    usual, others = bends(cost, values, multipliers, setting)
    found = usual or others

    def unless_beaten(verdict: Verdict, *, is_maximum: bool) -> Verdict:
        if is_alone or multipliers or not is_beaten(-cost if is_maximum else cost, values, setting):
            return verdict
        return Verdict(
            Status.UNDECIDED,
            "The gradient is zero there, but that is at best a local optimum: the objective is "
            f"{'higher' if is_maximum else 'lower'} elsewhere. Take another root, or state bounds "
            "with where.",
        )

    if not found:
        return unless_beaten(verdict, is_maximum=bool(wants_maximum))
    kind = found[0].kind
    if any(each.kind != kind for each in found):
        return Verdict(
            Status.UNDECIDED,
            f"The gradient is zero there, but it is {_listed(found)}, as the data have it. Check "
            "the signs in the cost, or state the bounds that settle this with where.",
        )
    varies = any(each.kind != kind for each in others)
    tried = "for the usual data that were tried" if varies else "at each point tried"
    sought = "maximum" if wants_maximum else "minimum"
    seen = f"it is a {kind}, not a {sought}, {tried}"
    if varies:
        more = f" It is a {kind} {tried}, but not for all data."
        verdict = replace(verdict, explanation=verdict.explanation + more)
    if reading.maximize is None and kind == "maximum":
        reason = reason_for_maximum(reading, is_maximum=True)
        sums = (fact.name for fact in reading.facts if isinstance(fact, SumsToOne))
        if may_ascend and (multipliers or names.intersection(sums)):
            reason = reason or "constrained, and is not named as a loss"
        if reason:
            more = f" A maximum is taken to be sought, since the objective is {reason}"
            more += "." if varies else f", and it is a maximum {tried}."
            verdict = replace(verdict, explanation=verdict.explanation + more)
            return unless_beaten(verdict, is_maximum=True)
    if kind == sought:
        return unless_beaten(verdict, is_maximum=bool(wants_maximum))
    if reading.maximize is None and (
        wants_maximum or (may_ascend and (varies or kind == "saddle"))
    ):
        named = "The objective is named as a likelihood. " * bool(wants_maximum)
        return Verdict(
            Status.UNDECIDED,
            f"{named}The gradient is zero there, but {seen}. Check the signs in the objective, "
            "or say which is sought with maximize.",
        )
    return Verdict(
        Status.REFUTED,
        f"The gradient is zero there, but {seen}. Check the sign of the cost, take another "
        "root, or say which is sought with maximize.",
        mistake=Mistake.OTHER,
        counterexample=_counterexample(found[0], wants_maximum=bool(wants_maximum)),
    )


def _listed(found: list[Bend]) -> str:
    return " or ".join(sorted({f"a {each.kind}" for each in found}))


def _counterexample(bend: Bend, *, wants_maximum: bool) -> Counterexample:
    value = float(f"{bend.most if wants_maximum else bend.least:.6g}")
    inputs = bend.point.inputs()
    exact = f"a second derivative of at {'most' if wants_maximum else 'least'} 0", f"{value:g}"
    return Counterexample(inputs, None, value, exact)
