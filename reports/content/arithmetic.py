"""A straight line through a small table, worked by hand in exact fractions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import sympy
from sympy import Expr, Rational

from gradproof.derive.symbols import scalar
from gradproof.derive.written import (
    Mark,
    marked,
    minus,
    negated,
    over,
    partial,
    plus,
    replaced,
    times,
)
from gradproof.numeric.descent import Plain, Vector, descend
from gradproof.reports.content.exact import as_typed, cells, equals, outcome, shown
from gradproof.reports.content.study import Study, slots_of, straight_line
from gradproof.reports.document import (
    Block,
    Equation,
    Equations,
    Section,
    Table,
    paragraph,
    say,
    text,
)

_MOST_ROWS = 50
_ROWS_LEFT_OPEN = 12
_STEPS_WORKED = 3


def arithmetic_sections(study: Study) -> list[Section]:
    fit, line = study.fit, straight_line(study.fit)
    transformed = fit.model is not None and not fit.model.target.is_Symbol
    if line is None or fit.rows > _MOST_ROWS or fit.weighted or fit.ridge or transformed:
        return []
    derivation = study.derivation
    symbols = dict(
        zip(slots_of(fit, derivation), (p.symbol for p in derivation.parameters), strict=True)
    )
    table = _Table(
        list(map(as_typed, study.columns[line[1]].tolist())),
        list(map(as_typed, study.observed.tolist())),
        symbols[line[0]],
        symbols.get(fit.intercept_name or ""),
    )
    renamed = (line[1], fit.target) != ("x", "y")
    blocks = [
        paragraph(
            "The table is small enough to work by hand{}. The arithmetic is exact; a number too "
            "long to print is rounded, and marked ≈.",
            say(", with $x$ for {} and $y$ for {}", line[1], fit.target) if renamed else "",
        ),
        *table.closed_form(),
        *_first_steps(study, table),
    ]
    return [Section(text("The arithmetic, by hand"), blocks, folded=fit.rows > _ROWS_LEFT_OPEN)]


@dataclass(frozen=True)
class _Table:
    x: list[Rational]
    y: list[Rational]
    slope: sympy.Symbol
    intercept: sympy.Symbol | None

    def closed_form(self) -> list[Block]:
        """Through the origin, the same sums are taken about zero instead of about the means."""
        centred, rows = self.intercept is not None, len(self.x)
        x_mean, y_mean = (sum(column) / rows * int(centred) for column in (self.x, self.y))
        dx, dy = [x - x_mean for x in self.x], [y - y_mean for y in self.y]
        squares, products = [a * a for a in dx], [a * b for a, b in zip(dx, dy, strict=True)]
        slope = sum(products) / sum(squares)
        intercept = y_mean - slope * x_mean
        quotient = over(shown(sum(products)), shown(sum(squares)))
        reason = text("The slope is the sum of the products over the sum of the squares.")
        relation = equals(sum(products), sum(squares))
        answers = [
            Equation(self.slope, relation, quotient, reason, further=outcome(slope, quotient))
        ]
        data = {"$x$": self.x, "$y$": self.y}
        if not centred:
            sums = _tabulate({**data, "$x^2$": squares, "$xy$": products})
            return [sums, Equations(answers), *self._residuals(slope, intercept)]

        means = []
        for name, column in (("x", self.x), ("y", self.y)):
            total = over(shown(sum(column)), shown(Rational(rows)))
            bar, further = marked(scalar(name), Mark.BAR), outcome(sum(column) / rows, total)
            means.append(Equation(bar, equals(sum(column)), total, further=further))
        working = minus(shown(y_mean), times(shown(slope), shown(x_mean)))
        reason = say("The line passes through the point of means.")
        relation = equals(y_mean, slope, x_mean)
        answers.append(
            Equation(self.intercept, relation, working, reason, further=outcome(intercept))
        )
        deviations = {
            r"$x - \bar{x}$": dx,
            r"$y - \bar{y}$": dy,
            r"$(x - \bar{x})^2$": squares,
            r"$(x - \bar{x})(y - \bar{y})$": products,
        }
        return [
            Equations(means),
            _tabulate({**data, **deviations}),
            Equations(answers),
            *self._residuals(slope, intercept),
        ]

    def _residuals(self, slope: Rational, intercept: Rational) -> list[Block]:
        predictions = [intercept + slope * x for x in self.x]
        residuals = [y - predicted for y, predicted in zip(self.y, predictions, strict=True)]
        return [
            paragraph("The line's predictions, and what they leave over:"),
            _tabulate(
                {
                    "$x$": self.x,
                    "$y$": self.y,
                    r"prediction $\hat{y}$": predictions,
                    r"residual $y - \hat{y}$": residuals,
                    r"$(y - \hat{y})^2$": [residual**2 for residual in residuals],
                }
            ),
        ]


def _tabulate(columns: dict[str, list[Rational]]) -> Table:
    whole = all(value.q == 1 for value in (*columns["$x$"], *columns["$y$"]))
    labels = [text(str(row + 1)) for row in range(len(columns["$x$"]))]
    printed = [cells([*column, sum(column)], decimal=not whole) for column in columns.values()]
    *rows, total = zip([*labels, text("sum")], *printed, strict=True)
    return Table([text("row"), *map(say, columns)], rows, "l" + "r" * len(columns), total)


def _first_steps(study: Study, table: _Table) -> list[Block]:
    symbols = [parameter.symbol for parameter in study.derivation.parameters]
    gradient = _gradient_on(study, table)
    curvatures = np.linalg.eigvalsh(np.array(sympy.Matrix(gradient).jacobian(symbols), dtype=float))
    if not 0 < curvatures[-1] < math.inf:
        return []
    rate = Rational(10) ** math.floor(math.log10(1.5 / curvatures[-1]))

    def slopes(point: Vector) -> Vector:
        values = dict(zip(symbols, point, strict=True))
        return np.array([component.xreplace(values) for component in gradient])

    start, rates = (np.full(len(symbols), value) for value in (sympy.S.Zero, rate))
    path = descend(slopes, start, Plain(rates), _STEPS_WORKED).points
    cost = study.derivation.objective.cost
    derivatives = [
        Equation(
            partial(cost, symbol), equals(*component.atoms(Rational)), _written(component, symbols)
        )
        for symbol, component in zip(symbols, gradient, strict=True)
    ]
    blocks: list[Block] = [
        paragraph("Descent needs the derivatives above, with the table's numbers put in:"),
        Equations(derivatives),
        paragraph(
            r"Start from zero, with the learning rate $\alpha$ = {}. Each step subtracts $\alpha$ "
            "times the derivative, taken at the values from before the step.",
            shown(rate, decimal=True),
        ),
    ]
    lines = []
    for step, (before, after) in enumerate(pairwise(path), 1):
        values = {symbol: shown(v, decimal=True) for symbol, v in zip(symbols, before, strict=True)}
        for place, symbol in enumerate(symbols):
            slope = replaced(_written(gradient[place], symbols), values)
            working = sympy.Add(
                values[symbol], negated(times(shown(rate, decimal=True), slope)), evaluate=False
            )
            reason = text(f"Step {step}") if place == 0 else ()
            lines.append(Equation(symbol, ":=", working, reason, further=outcome(after[place])))
    return [*blocks, Equations(lines)]


def _gradient_on(study: Study, table: _Table) -> list[Expr]:
    """The derived gradient, with its sums carried out on the table."""
    derivation = study.derivation
    values = {
        array[row]: value
        for name, array in derivation.data.items()
        for row, value in enumerate(table.y if name == derivation.target else table.x, 1)
    }
    rows = {derivation.rows: sympy.Integer(len(table.x))}
    return [
        component.xreplace(rows).doit().xreplace(values).expand()
        for component in derivation.gradient.values()
    ]


def _written(component: Expr, symbols: Sequence[sympy.Symbol]) -> Expr:
    parts = component.as_coefficients_dict()
    terms = [
        symbol if parts[symbol] == 1 else times(shown(parts[symbol]), symbol)
        for symbol in symbols
        if parts[symbol]
    ]
    return plus(*terms, *[shown(parts[sympy.S.One])] * bool(parts[sympy.S.One]))
