"""What notes often leave unsaid: which rows a cost is for, and what a rate has absorbed."""

import re
from dataclasses import replace

import sympy

from gradproof.formulas.calculus import carry_out, differentiate
from gradproof.formulas.indices import free_symbols, outermost, substitute, summed
from gradproof.formulas.precision import working_precision
from gradproof.formulas.reading import Formula, Reading
from gradproof.formulas.symbols import count
from gradproof.verify.formulas.claims import judge
from gradproof.verify.formulas.evaluation import BITS
from gradproof.verify.formulas.probes import Probes
from gradproof.verify.formulas.scope import setting_of

_ALONE = re.compile(
    r"\$\s*(?:\\(?:math\w+|boldsymbol|bm)\s*)?\{?\\?([A-Za-z]+)\}?\s*(?:\\in\b[^$]*)?(?=\$)"
)


def for_one_row(reading: Reading, *, may_count_rows: bool) -> Reading | None:
    """With the cost of a single row, if the claim is about one. Its 1/n is 1, unless it has n."""
    rows = reading.rows
    rights = [part.right.expr for part in reading.parts]
    totals = [total for total in reading.cost.expr.atoms(sympy.Sum) if _is_over_rows(total, rows)]
    if (
        not totals
        or not rights
        or any(_is_over_rows(t, rows) for r in rights for t in r.atoms(sympy.Sum))
    ):
        return None
    counts_rows = any(rows in free_symbols(right) for right in rights)
    if counts_rows and not may_count_rows:
        return None
    own = [
        index for part in reading.parts for index, size in part.right.free.items() if size == rows
    ]
    if not own:
        return None
    single = with_one_row(reading, keeps_count=counts_rows)
    return replace(single, notes=(*reading.notes, "the cost is that of a single row"))


def with_one_row(reading: Reading, *, keeps_count: bool = False) -> Reading:
    """Each sum over the rows is its one term. With n = 1, a misplaced n cannot show."""
    rows = reading.rows
    formulas = [*(f for p in reading.parts for f in (p.right, p.left) if f), reading.cost]
    own = [index for each in formulas for index, size in each.free.items() if size == rows]
    own.append(count("i"))

    def single(expr: sympy.Expr) -> sympy.Expr:
        if isinstance(expr, sympy.Sum):
            body, limit = outermost(expr)
            if limit[2] == rows:
                return single(substitute(body, {limit[0]: own[0]}))
            return summed(single(body), limit)
        if expr == rows:
            return rows if keeps_count else sympy.S.One
        return expr.func(*map(single, expr.args)) if expr.has(rows) else expr

    def changed(formula: Formula) -> Formula:
        expr = single(formula.expr)
        return replace(formula, expr=expr, written=expr, free={**formula.free, own[0]: rows})

    parts = (
        replace(p, left=p.left and changed(p.left), right=changed(p.right)) for p in reading.parts
    )
    return replace(reading, cost=changed(reading.cost), parts=tuple(parts))


def _is_over_rows(total: sympy.Sum, rows: sympy.Expr) -> bool:
    return any(limit[2] == rows for limit in total.limits)


def symmetric_matrices(text: str, reading: Reading, known: set[str]) -> list[str]:
    """The square matrices known to be so, or named beside the word in a clause with no "not"."""
    clauses = re.findall(r"[^.;,，。\n]{0,60}(?:symmetric|对称)[^.;,，。\n]{0,40}", text)
    words = " ".join(
        each for each in clauses if not re.search(r"\bno[nt]|n't|[非不]|skew|asym|anti", each)
    )
    square = (name for name, shape in reading.arrays.items() if shape[1:] and shape[0] == shape[1])
    # That AᵀA or A + Aᵀ is symmetric says nothing of A.
    named = known.union(_ALONE.findall(words))
    return sorted(named.intersection(map(str, square)))


def step_scale(reading: Reading) -> sympy.Expr | None:
    """The constant, such as 2 or 1/n, that the rate of a right update has absorbed."""
    part = reading.parts[0]
    setting = setting_of(reading, part)
    step = part.wrt - carry_out(part.right.expr, setting.free)
    strangers = free_symbols(step) - free_symbols(reading.cost.expr)
    rates = [name for name in strangers if name.is_Symbol and not name.is_integer]
    if len(rates) != 1:
        return None
    gradient = differentiate(reading.cost.expr, part.wrt, setting.free)
    with working_precision(BITS):
        ratio = Probes(gradient, setting).ratio(substitute(step, {rates[0]: 1}), gradient)
    if ratio is None or not free_symbols(ratio) <= {reading.rows}:
        return None
    scale = -ratio if ratio.could_extract_minus_sign() else ratio
    scaled = (substitute(each.right.expr, {rates[0]: rates[0] / scale}) for each in reading.parts)
    parts = (
        replace(each, right=replace(each.right, expr=right, written=right))
        for each, right in zip(reading.parts, scaled, strict=True)
    )
    return scale if judge(replace(reading, parts=tuple(parts))) else None
