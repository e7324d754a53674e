"""Costs with right gradients, written by hand, each hard on a numerical check in its own way.

Every entry of PROBLEMS takes a random generator and gives (cost, gradient, x0).
"""

import math

import numpy as np

PROBLEMS = {}


def problem(make):
    PROBLEMS[make.__name__] = make
    return make


def table(random, rows=40):
    X = np.c_[np.ones(rows), random.normal(size=(rows, 2))]
    return X, X @ random.normal(size=3) + random.normal(size=rows)


def houses(random):
    X = np.c_[np.ones(47), random.uniform(800, 4500, 47), random.integers(1, 6, 47)]
    return X, X @ [9e4, 140, -8e3] + random.normal(0, 6e4, 47)


def squares(X, y, dtype=np.float64):
    X, y = X.astype(dtype), y.astype(dtype)
    return (
        lambda w: np.mean((X @ w.astype(dtype) - y) ** 2),
        lambda w: 2 * X.T @ (X @ w.astype(dtype) - y) / len(y),
    )


def optimum(X, y):
    return np.linalg.lstsq(X, y)[0]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def logistic(X, y, guard=lambda p: p):
    def cost(w):
        p = sigmoid(X @ w.astype(X.dtype))
        return -np.mean(y * np.log(guard(p)) + (1 - y) * np.log(guard(1 - p)))

    return cost, lambda w: X.T @ (sigmoid(X @ w.astype(X.dtype)) - y) / len(y)


def labelled(random, dtype=np.float64):
    X, y = table(random)
    return X.astype(dtype), (y > np.median(y)).astype(dtype)


@problem
def line(random):
    return *squares(*table(random)), random.normal(size=3)


@problem
def houses_at_zero(random):
    return *squares(*houses(random)), np.zeros(3)


@problem
def houses_at_the_optimum(random):
    X, y = houses(random)
    return *squares(X, y), optimum(X, y)


@problem
def perfect_fit(random):
    X, w = table(random)[0], random.normal(size=3)
    return *squares(X, X @ w), w


@problem
def timestamps(random):
    X = np.c_[np.ones(30), 1.7e9 + random.uniform(0, 1e6, 30)]
    return *squares(X, random.normal(size=30)), np.zeros(2)


@problem
def far_apart_scales(random):
    X, y = table(random)
    return *squares(X * [1, 1e7, 1e-7], y), random.normal(size=3)


@problem
def huge_offset(random):
    cost, gradient = squares(*table(random))
    return lambda w: cost(w) + 1e14, gradient, random.normal(size=3)


@problem
def offset_wave(random):
    return lambda w: 1e9 + np.sin(w).sum(), np.cos, random.normal(size=3)


@problem
def cancelled_offset(random):
    cost, gradient = squares(*table(random))
    return lambda w: (cost(w) + 1e9) - 1e9, gradient, random.normal(size=3)


@problem
def tiny_cost(random):
    return lambda w: 1e-25 * np.exp(w).sum(), lambda w: 1e-25 * np.exp(w), random.normal(size=3)


@problem
def single_precision(random):
    return *squares(*table(random), np.float32), random.normal(size=3).astype(np.float32)


@problem
def single_precision_houses(random):
    return *squares(*houses(random), np.float32), np.zeros(3, np.float32)


@problem
def single_precision_optimum(random):
    X, y = houses(random)
    return *squares(X, y, np.float32), optimum(X, y)


@problem
def single_precision_beside_double(random):
    cost, gradient = squares(*table(random), np.float32)
    return (
        lambda w: float(cost(w)) / 3 + 0.1 * w @ w,
        lambda w: gradient(w) / 3 + 0.2 * w,
        random.normal(size=3),
    )


@problem
def single_precision_gradient_only(random):
    X, y = table(random)
    y = y + 1000
    return squares(X, y)[0], squares(X, y, np.float32)[1], optimum(X, y)


@problem
def single_precision_log_loss(random):
    return *logistic(*labelled(random, np.float32)), random.normal(size=3)


@problem
def clipped_log_loss_on_raw_features(random):
    X, y = houses(random)
    return *logistic(X, 1.0 * (y > np.median(y)), lambda p: np.clip(p, 1e-7, 1)), np.zeros(3)


@problem
def padded_log_loss(random):
    return *logistic(*labelled(random), lambda p: p + 1e-9), random.normal(size=3)


@problem
def rounded_cost(random):
    cost, gradient = squares(*table(random))
    return lambda w: round(cost(w), 6), gradient, random.normal(size=3)


@problem
def noisy_cost(random):
    cost, gradient = squares(*table(random))
    return lambda w: cost(w) + 1e-7 * random.normal(), gradient, random.normal(size=3)


@problem
def absolute_error(random):
    X, y = table(random, rows=int(random.choice([9, 200, 3000])))
    return (
        lambda w: np.abs(X @ w - y).mean(),
        lambda w: X.T @ np.sign(X @ w - y) / len(y),
        random.normal(size=3),
    )


@problem
def lasso_on_its_kinks(random):
    cost, gradient = squares(*table(random))
    return lambda w: cost(w) + np.abs(w).sum(), lambda w: gradient(w) + np.sign(w), np.zeros(3)


@problem
def beside_a_kink(random):
    x0 = 10.0 ** random.integers(-14, -1, 3)
    return lambda w: np.maximum(w, 0).sum() + w @ w, lambda w: (w >= 0) + 2 * w, x0


@problem
def norm_at_zero(random):
    return np.linalg.norm, lambda w: w / np.linalg.norm(w), np.zeros(3)


@problem
def hinge(random):
    X, y = labelled(random)
    A = X * (2 * y - 1)[:, None]
    return (
        lambda w: np.maximum(0, 1 - A @ w).sum() + w @ w / 2,
        lambda w: w - A.T @ (A @ w < 1),
        random.normal(size=3),
    )


@problem
def huber(random):
    X, y = table(random)

    def cost(w):
        r = np.abs(X @ w - y)
        return np.where(r < 1, r**2 / 2, r - 0.5).mean()

    return cost, lambda w: X.T @ np.clip(X @ w - y, -1, 1) / len(y), random.normal(size=3)


@problem
def jumps(random):
    return lambda w: w @ w + np.floor(3 * w).sum(), lambda w: 2 * w, random.normal(size=3)


@problem
def small_positive_domain(random):
    x0 = 10.0 ** random.uniform(-12, 0, 3)
    return lambda w: sum(map(math.log, w)), lambda w: 1 / w, x0


@problem
def on_the_edge_of_the_domain(random):
    return lambda w: (w**1.5 + w).sum(), lambda w: 1.5 * np.sqrt(w) + 1, np.zeros(3)


@problem
def raises_away_from_x0(random):
    x0, radius = random.normal(size=3), 10.0 ** random.integers(-7, 0)

    def guarded(function):
        def inside(w):
            if np.abs(w - x0).max() > radius:
                raise RuntimeError("outside the trust region")
            return function(w)

        return inside

    return *map(guarded, squares(*table(random))), x0


@problem
def walled(random):
    return (
        lambda w: 1e10 if (w <= 0).any() else w @ np.log(w),
        lambda w: np.log(w) + 1,
        random.uniform(0.001, 1, 3),
    )


@problem
def changes_its_argument(random):
    def cost(w):
        w -= 1
        return w @ w

    def gradient(w):
        w -= 1
        w *= 2
        return w

    return cost, gradient, random.normal(size=3)


@problem
def rosenbrock(random):
    return (
        lambda w: 100 * (w[1] - w[0] ** 2) ** 2 + (1 - w[0]) ** 2,
        lambda w: np.array(
            [-400 * w[0] * (w[1] - w[0] ** 2) - 2 * (1 - w[0]), 200 * (w[1] - w[0] ** 2)]
        ),
        np.ones(2) if random.random() < 0.5 else random.normal(size=2),
    )


@problem
def fast_ripple(random):
    k = 10.0 ** random.integers(1, 6)
    return (
        lambda w: w @ w + np.sin(k * w).sum() / k,
        lambda w: 2 * w + np.cos(k * w),
        random.normal(size=3),
    )


@problem
def narrow_peak_far_from_zero(random):
    return (
        lambda w: -np.exp(-np.sum((w - 1e6) ** 2)),
        lambda w: 2 * (w - 1e6) * np.exp(-np.sum((w - 1e6) ** 2)),
        1e6 + random.normal(size=2),
    )


@problem
def growth_over_years(random):
    t = np.arange(1990.0, 2020)
    y = random.uniform(1, 2, 30)

    def gradient(w):
        growth = np.exp(w[1] * t)
        r = w[0] * growth - y
        return 2 * np.array([r @ growth, r @ (w[0] * t * growth)])

    return lambda w: np.sum((w[0] * np.exp(w[1] * t) - y) ** 2), gradient, np.array([1.0, 1e-3])


@problem
def relu_network(random):
    dtype = random.choice([np.float32, np.float64])
    X, y = (part.astype(dtype) for part in table(random))

    def forward(w):
        w = w.astype(dtype)
        hidden = np.maximum(X @ w[:6].reshape(3, 2), 0)
        return hidden, w[6:], hidden @ w[6:] - y

    def gradient(w):
        hidden, out, r = forward(w)
        return np.r_[(X.T @ (np.outer(r, out) * (hidden > 0))).ravel(), hidden.T @ r] / len(y)

    return lambda w: np.mean(forward(w)[2] ** 2) / 2, gradient, random.normal(size=8)


@problem
def softmax_with_an_idle_shift(random):
    def shares(w):
        odds = np.exp(w[:3] + w[3] - (w[:3] + w[3]).max())
        return odds / odds.sum()

    def gradient(w):
        excess = shares(w) - [1, 0, 0]
        return np.r_[excess, excess.sum()]

    return lambda w: -np.log(shares(w)[0]), gradient, random.normal(size=4)
