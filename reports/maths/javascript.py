"""A derivation's cost and gradient as JavaScript. No name of the user's becomes code."""

from typing import Any

import sympy
from sympy.printing.jscode import JavascriptCodePrinter

from gradproof.derive.derivation import Derivation


def javascript(derivation: Derivation) -> str:
    """Define `cost(params, data)` and `gradient(params, data)`.

    `params` is flat, in the derivation's order. `data` has `columns` and `constants` in the
    derivation's order too, and the sizes `rows` and `weights`. The caller supplies `sumRows`,
    `sum` and `range`, whose indices start at 1.
    """
    printer = _Printer(derivation)
    components = []
    for parameter in derivation.parameters:
        formula = printer.code(derivation.gradient[parameter.name])
        if parameter.index is not None:
            index = printer.code(parameter.index)
            formula = f"...range(data.weights).map(({index}) => {formula})"
        components.append(f"    {formula},\n")
    return (
        f"function cost(params, data) {{\n  return {printer.code(derivation.cost)};\n}}\n\n"
        f"function gradient(params, data) {{\n  return [\n{''.join(components)}  ];\n}}"
    )


class _Printer(JavascriptCodePrinter):  # type: ignore[misc]
    def __init__(self, derivation: Derivation) -> None:
        super().__init__({"contract": False, "strict": True})
        self._rows = derivation.rows
        self._names = {derivation.rows: "data.rows", derivation.row: "i"}
        self._starts = {}
        for place, column in enumerate(derivation.data.values()):
            self._names[column] = f"data.columns[{place}]"
        for place, constant in enumerate(derivation.constants.values()):
            self._names[constant] = f"data.constants[{place}]"
        before = sympy.Integer(0)
        for parameter in derivation.parameters:
            if parameter.size is None:
                self._names[parameter.symbol] = f"params[{self.code(before)}]"
            else:
                self._names[parameter.size] = "data.weights"
                self._starts[parameter.symbol.base] = before
            before += parameter.size or 1

    def code(self, expr: sympy.Expr) -> str:
        return str(self._print(expr))

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        """What the derivation does not name is an index."""
        return self._names.setdefault(
            symbol, f"j{sum(name[0] == 'j' for name in self._names.values()) + 1}"
        )

    _print_Dummy = _print_Symbol

    def _print_Indexed(self, entry: sympy.Indexed) -> str:
        if entry.base in self._starts:
            return f"params[{self.code(self._starts[entry.base] + entry.indices[0] - 1)}]"
        return self._names[entry.base] + "".join(f"[{self.code(k - 1)}]" for k in entry.indices)

    def _print_Sum(self, total: sympy.Sum) -> str:
        code = self.code(total.function)
        for index, _, size in total.limits:
            over = "sumRows(data" if size == self._rows else f"sum({self.code(size)}"
            code = f"{over}, ({self.code(index)}) => {code})"
        return code

    def _print_Piecewise(self, cases: sympy.Piecewise) -> str:
        branches = "".join(
            f"{self.code(when)} ? {self.code(value)} : " for value, when in cases.args
        )
        return f"({branches}NaN)"

    def _print_BooleanTrue(self, _: Any) -> str:
        return "true"
