"""The functions that a formula may use, each described once.

The reader, the printers, the calculus, the prover, the generated code and the ball arithmetic all
look a function up here. To add one, call `add_function` or `add_shorthand` below.
`tests/formulas/test_functions.py` then checks each of its fields against mpmath.

No check rests on the field that made what it checks: the prover reads `definition`, while
counterexamples are evaluated with `ball`; descent runs `numpy` on the derived gradient, while a
certificate differentiates the model afresh, one operation at a time.
"""

from functools import partial
from typing import Any

import mpmath
import sympy
from sympy import Expr, S, nan, oo, pi

from gradproof.errors import InputError
from gradproof.formulas.function_registry import (
    CALLS,
    FUNCTIONS,
    SPELLINGS,
    Call,
    Domain,
    FloatError,
    Function,
    Unspecified,
    add_function,
    add_shorthand,
    function_of,
    unspecified,
)
from gradproof.formulas.written import (
    Named,
    evaluated,
    minus,
    negated,
    nodes,
    over,
    plus,
    power,
    times,
)

__all__ = [
    "CALLS",
    "FUNCTIONS",
    "SPELLINGS",
    "Call",
    "FloatError",
    "Function",
    "Unspecified",
    "function_of",
    "unspecified",
]

LIBRARY_ERROR = 2.0**-48
"""The error allowed to NumPy and SciPy. It is at least 16 units in the last place."""


exp, log, absolute = (partial(node, evaluate=False) for node in (sympy.exp, sympy.log, sympy.Abs))
_max, _min = (partial(node, evaluate=False) for node in (sympy.Max, sympy.Min))


def cases(*pairs: tuple[Expr, sympy.Basic]) -> Expr:
    return sympy.Piecewise(*pairs, evaluate=False)


# Exponentials and logarithms.

add_function(
    sympy.exp,
    "exp Exp",
    positive=True,
    error=FloatError(relative_out=True, own_relative=LIBRARY_ERROR),
    limits=(0, oo),
    numpy="np.exp",
)
add_function(
    sympy.log,
    "",
    printed="ln",
    domain=Domain(lambda u: u, ">"),
    error=FloatError(relative_in=True, own_relative=LIBRARY_ERROR),
    limits=(nan, oo),
    numpy="np.log",
)
sigmoid: Any = add_function(
    "sigmoid",
    "sigmoid sigm expit logistic plogis",
    ball=lambda u: 1 / (1 + (-u).exp()),
    definition=lambda u: 1 / (1 + sympy.exp(-u)),
    derivatives=lambda u: (sigmoid(u) * (1 - sigmoid(u)),),
    positive=True,
)
add_shorthand(
    "log ln Log", lambda u, base=None: log(u) if base is None else over(log(u), log(base)), 1, 2
)
add_shorthand("log2", lambda u: over(log(u), log(2)))
add_shorthand("log10", lambda u: over(log(u), log(10)))
add_shorthand("log1p", lambda u: log(plus(S.One, u)))
add_shorthand("expm1", lambda u: minus(exp(u), S.One))
add_shorthand("logaddexp", lambda a, b: log(plus(exp(a), exp(b))), 2)
add_shorthand("softplus", lambda u: log(plus(S.One, exp(u))))
add_shorthand("sigmoid'", lambda u: times(sigmoid(u), minus(S.One, sigmoid(u))))

# Circular and hyperbolic functions.

_WAVE = FloatError(own_absolute=LIBRARY_ERROR)
_COS_NOT_ZERO, _SIN_NOT_ZERO = Domain(sympy.cos, "!="), Domain(sympy.sin, "!=")
_WITHIN_ONE = Domain(lambda u: 1 - u**2, ">=")

add_function(sympy.sin, "sin Sin", error=_WAVE, numpy="np.sin")
add_function(sympy.cos, "cos Cos", error=_WAVE, numpy="np.cos")
add_function(
    sympy.tan,
    "tan Tan",
    domain=_COS_NOT_ZERO,
    definition=lambda u: sympy.sin(u) / sympy.cos(u),
    numpy="np.tan",
)
add_function(
    sympy.cot, "cot", domain=_SIN_NOT_ZERO, definition=lambda u: sympy.cos(u) / sympy.sin(u)
)
add_function(sympy.sec, "sec", domain=_COS_NOT_ZERO, definition=lambda u: 1 / sympy.cos(u))
add_function(sympy.csc, "csc", domain=_SIN_NOT_ZERO, definition=lambda u: 1 / sympy.sin(u))


def _of_degrees(function: Any, angle: Expr) -> Expr:
    return function(over(times(pi, angle), sympy.Integer(180)), evaluate=False)


for _circular in (sympy.sin, sympy.cos, sympy.tan):
    add_shorthand(f"{_circular}d", partial(_of_degrees, _circular))
add_function(
    sympy.asin,
    "asin arcsin",
    printed="arcsin",
    domain=_WITHIN_ONE,
    odd=True,
    numpy="np.arcsin",
)
add_function(sympy.acos, "acos arccos", printed="arccos", domain=_WITHIN_ONE, numpy="np.arccos")
add_function(
    sympy.atan,
    "atan arctan",
    printed="arctan",
    odd=True,
    error=FloatError(own_relative=LIBRARY_ERROR),
    limits=(-pi / 2, pi / 2),
    numpy="np.arctan",
)
add_function(
    sympy.sinh, "sinh", definition=lambda u: (sympy.exp(u) - sympy.exp(-u)) / 2, numpy="np.sinh"
)
add_function(
    sympy.cosh,
    "cosh",
    definition=lambda u: (sympy.exp(u) + sympy.exp(-u)) / 2,
    positive=True,
    numpy="np.cosh",
)
add_function(
    sympy.tanh, "tanh", definition=lambda u: 1 - 2 / (sympy.exp(2 * u) + 1), numpy="np.tanh"
)
add_function(
    sympy.coth, "coth", domain=Domain(sympy.sinh, "!="), definition=lambda u: 1 / sympy.tanh(u)
)
add_function(
    sympy.csch, "csch", domain=Domain(sympy.sinh, "!="), definition=lambda u: 1 / sympy.sinh(u)
)
add_function(sympy.sech, "sech", definition=lambda u: 1 / sympy.cosh(u), positive=True)
add_function(sympy.asinh, "asinh arcsinh", odd=True, numpy="np.arcsinh")
add_function(sympy.acosh, "acosh arccosh", domain=Domain(lambda u: u - 1, ">="), numpy="np.arccosh")
add_function(
    sympy.atanh,
    "atanh arctanh",
    domain=Domain(lambda u: 1 - u**2, ">"),
    odd=True,
    numpy="np.arctanh",
)

# Special functions.

# The steepest slope of erf is 2/√π.
_ERF = FloatError(own_absolute=LIBRARY_ERROR, slope=1.13)
# Γ and its kin have poles at 0, −1, −2, ..., which are the zeros of 1/Γ.
rgamma: Any = add_function("rgamma", "", printed="1/Γ", numpy="special.rgamma")
_NO_POLE = Domain(lambda *args: S.One if args[-1].is_positive else rgamma(args[-1]), "!=")


def _polygamma_ball(order: Any, u: Any) -> Any:
    from flint import acb

    # The order is a whole number, though its ball may have been given a radius.
    return acb(u).polygamma(acb(order.unique_fmpz())).real


def _polygamma_of_whole_order(order: Expr, u: Expr) -> Expr:
    if not (order.is_Integer and 0 <= order <= 20):
        raise InputError("The order of polygamma must be a whole number from 0 to 20.")
    return polygamma(order, u) if order else digamma(u)


add_function(sympy.erf, "erf", odd=True, numpy="special.erf", error=_ERF, limits=(-1, 1))
add_function(
    sympy.erfc,
    "erfc",
    definition=lambda u: 1 - sympy.erf(u),
    positive=True,
    numpy="special.erfc",
    error=_ERF,
    limits=(2, 0),
)
gamma: Any = add_function(
    "gamma",
    "gamma tgamma",
    printed="Gamma",
    domain=_NO_POLE,
    derivatives=lambda u: (gamma(u) * digamma(u),),
    numpy="special.gamma",
)
lgamma: Any = add_function(
    "lgamma",
    "lgamma gammaln loggamma",
    ball=lambda u: abs(u.gamma()).log(),
    domain=_NO_POLE,
    definition=lambda u: sympy.log(sympy.Abs(gamma(u))),
    derivatives=lambda u: (digamma(u),),
    numpy="special.gammaln",
)
digamma: Any = add_function(
    "digamma",
    "digamma",
    domain=_NO_POLE,
    definition=lambda u: polygamma(0, u),
    derivatives=lambda u: (polygamma(1, u),),
    numpy="special.digamma",
)
polygamma: Any = add_function(
    "polygamma",
    "",
    arguments=2,
    ball=_polygamma_ball,
    domain=_NO_POLE,
    derivatives=lambda order, u: (None, polygamma(order + 1, u)),
    numpy="special.polygamma",
)
add_shorthand("polygamma", _polygamma_of_whole_order, 2)
add_shorthand("trigamma", lambda u: polygamma(1, u))


def _faddeeva(z: Any) -> Any:
    return mpmath.exp(-z * z) * mpmath.erfc(-1j * z)


def _faddeeva_ball(u: Any, v: Any) -> Any:
    """w(z) = exp(−z²)·erfc(−iz), at z = u + iv.

    Far from zero each factor varies far faster than w, so w is taken at the ball's middle. Above
    the real axis, √π·w′ = i∫t·exp(izt − t²/4)dt over t > 0, and integrating by parts twice gives
    |w′| < 2/|z|². Below it, w(z) = 2·exp(−z²) − w(−z) adds at most 4·|z·exp(−z²)|.
    """
    from flint import acb, arb

    z, error = acb(u, v), arb(0)
    if abs(z) > 2:
        slope = 2 / abs(z) ** 2 + (0 if v >= 0 else 4 * abs(z) * (v * v - u * u).exp())
        z, error = z.mid(), arb(0, (slope * (u.rad() + v.rad())).abs_upper())
    return (-z * z).exp() * acb(z.imag, -z.real).erfc() + acb(error, error)


def _faddeeva_slope(u: Expr, v: Expr) -> tuple[Expr, Expr]:
    """The real and imaginary parts of w′(z) = 2i/√π − 2z·w(z)."""
    real, imaginary = wofz_re(u, v), wofz_im(u, v)
    return 2 * (v * imaginary - u * real), 2 / sympy.sqrt(pi) - 2 * (u * imaginary + v * real)


def _voigt(x: Expr, sigma: Expr, gamma: Expr) -> Expr:
    """A Gaussian of standard deviation |σ| convolved with a Lorentzian of half-width γ."""
    width = sympy.sqrt(2) * sympy.Abs(sigma)
    return wofz_re(x / width, gamma / width) / (sympy.sqrt(pi) * width)


def _voigt_ball(x: Any, sigma: Any, gamma: Any) -> Any:
    width = type(sigma)(2).sqrt() * abs(sigma)
    return _faddeeva_ball(x / width, gamma / width).real / (width.pi().sqrt() * width)


def _voigt_slopes(*arguments: Expr) -> tuple[Expr, ...]:
    letters = sympy.symbols("x s g", cls=sympy.Dummy, real=True)
    given = dict(zip(letters, arguments, strict=True))
    return tuple(_voigt(*letters).diff(letter).xreplace(given) for letter in letters)


wofz_re: Any = add_function(
    "wofz_re",
    "wofz_re",
    arguments=2,
    ball=lambda u, v: _faddeeva_ball(u, v).real,
    derivatives=lambda u, v: (_faddeeva_slope(u, v)[0], -_faddeeva_slope(u, v)[1]),
    numpy="special.wofz({} + 1j * {}).real",
    mpmath=lambda u, v: _faddeeva(mpmath.mpc(u, v)).real,
)
wofz_im: Any = add_function(
    "wofz_im",
    "wofz_im",
    arguments=2,
    ball=lambda u, v: _faddeeva_ball(u, v).imag,
    derivatives=lambda u, v: _faddeeva_slope(u, v)[::-1],
    numpy="special.wofz({} + 1j * {}).imag",
    mpmath=lambda u, v: _faddeeva(mpmath.mpc(u, v)).imag,
)
voigt: Any = add_function(
    "voigt",
    "voigt voigt_profile",
    arguments=3,
    ball=_voigt_ball,
    domain=Domain(lambda x, sigma, gamma: sigma, "!="),
    definition=_voigt,
    derivatives=_voigt_slopes,
)

# Powers, and choices between cases.


def _step(value: Expr, at_zero: Expr) -> Expr:
    above, below = (side(value, 0, evaluate=False) for side in (sympy.Gt, sympy.Lt))
    return cases((S.One, above), (S.Zero, below), (at_zero, sympy.true))


def _huber(residual: Expr, delta: Expr) -> Expr:
    near = sympy.Le(absolute(residual), delta, evaluate=False)
    far = times(delta, minus(absolute(residual), times(S.Half, delta)))
    return cases((times(S.Half, power(residual, 2)), near), (far, sympy.true))


add_function(
    sympy.Abs,
    "abs Abs absolute fabs",
    ball=abs,
    error=FloatError(),
    limits=(oo, oo),
    numpy="np.abs",
)
add_function(sympy.sign, "sign sgn Sign", ball=None, numpy="np.sign")
add_function(sympy.floor, "", ball=None, numpy="np.floor")
add_function(sympy.Max, "", printed="max", ball=None, numpy="np.maximum")
add_function(sympy.Min, "", printed="min", ball=None, numpy="np.minimum")
add_shorthand("max Max maximum", _max, 2, 8)
add_shorthand("min Min minimum", _min, 2, 8)
add_shorthand("clip clamp", lambda u, low, high: _min(_max(u, low), high), 3)
add_shorthand("relu ReLU", lambda u: _max(0, u))
add_shorthand("heaviside", _step, 2)
add_shorthand("huber Huber", _huber, 2)
add_shorthand("KroneckerDelta", sympy.KroneckerDelta, 2)
add_shorthand("pow power Pow", power, 2)
add_shorthand("square", lambda u: power(u, 2))
add_shorthand("sqrt Sqrt", lambda u: power(u, S.Half))
add_shorthand("cbrt", lambda u: times(sympy.sign(u), power(absolute(u), sympy.Rational(1, 3))))
add_shorthand("negative", negated)
add_shorthand("add", plus, 2)
add_shorthand("subtract", minus, 2)
add_shorthand("divide", over, 2)
add_shorthand("Rational Fraction", over, 2)

# SymPy brings these in where it cannot tell that a value is real. Ours always are.
add_function(sympy.re, "", ball=lambda u: u, definition=lambda u: u)
add_function(sympy.conjugate, "", ball=lambda u: u, definition=lambda u: u)
add_function(sympy.im, "", ball=lambda u: 0 * u, definition=lambda u: S.Zero)


def sigmoid_argument(expr: sympy.Basic) -> Expr | None:
    """u, if `expr` is sigmoid(u), or if its author has spelled that out as 1/(1 + exp(−u))."""
    if isinstance(expr, sigmoid):
        return expr.args[0]
    if not (expr.is_Mul or expr.is_Pow or isinstance(expr, Named)):
        return None
    growth = next((node for node in nodes(expr) if isinstance(node, sympy.exp)), None)
    if growth is None or evaluated(expr) != 1 / (1 + evaluated(growth)):
        return None
    return negated(growth.args[0])


def softplus_argument(expr: sympy.Basic) -> Expr | None:
    """u, if `expr` is log(1 + exp(u))."""
    terms = sympy.Add.make_args(expr.args[0]) if isinstance(expr, sympy.log) else ()
    others = [term for term in terms if term != 1]
    is_softplus = len(terms) == 2 and len(others) == 1 and isinstance(others[0], sympy.exp)
    return others[0].args[0] if is_softplus else None
