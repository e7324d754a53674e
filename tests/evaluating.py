"""Evaluate a derivation's formulas on a small table, with nothing but SymPy."""

import sympy


def value(expr, numbers, columns):
    """`numbers` and `columns` are by name. Columns are lists, or lists of rows."""
    rows = len(columns["y"]) if "y" in columns else 0
    known = {"n": rows, "T": rows, "m": rows, "N": rows} | numbers
    expr = sympy.sympify(expr)
    expr = expr.xreplace(
        {s: sympy.S(known[s.name]) for s in expr.atoms(sympy.Symbol) if _known(s, known, columns)}
    )
    return _summed_out(expr, columns)


def _known(symbol, known, columns):
    return symbol.name in known and symbol.name not in columns


def _summed_out(expr, columns):
    if isinstance(expr, sympy.Sum):
        *inner, (index, first, last) = expr.limits
        body = sympy.Sum(expr.function, *inner) if inner else expr.function
        terms = (body.xreplace({index: sympy.Integer(at)}) for at in range(first, last + 1))
        return sympy.Add(*(_summed_out(term, columns) for term in terms))
    if isinstance(expr, sympy.Indexed):
        entry = columns[expr.base.name]
        for index in expr.indices:
            entry = entry[index - 1]
        return sympy.S(entry)
    return expr.func(*(_summed_out(arg, columns) for arg in expr.args)) if expr.args else expr
