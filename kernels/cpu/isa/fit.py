"""Prints the coefficient tables of functions.h and idioms.c, lowest power first. Needs NumPy."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Curve: TypeAlias = Callable[[Array], Array]
erf: Curve = np.vectorize(math.erf)
erfc: Curve = np.vectorize(math.erfc)


def minimax(basis: Array, target: Array) -> Array:
    """Minimises the largest error by Lawson's reweighted least squares."""
    emphasis = np.ones(len(target))
    for _ in range(200):
        root = np.sqrt(emphasis)
        solution: Array = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        emphasis *= np.abs(basis @ solution - target) + 1e-30
        emphasis /= emphasis.sum()
    return solution


def fit(name: str, terms: int, variable: Array, target: Array, weight: Array) -> None:
    """Rounds one coefficient at a time to f32, and lets the later ones make up for it."""
    basis = np.vander(variable, terms, increasing=True) * weight[:, None]
    rest = target * weight
    coefficients = []
    for power in range(terms):
        coefficients.append(np.float32(minimax(basis[:, power:], rest)[0]))
        rest = rest - float(coefficients[-1]) * basis[:, power]
    listed = ", ".join(f"{value:.9g}f" for value in coefficients)
    print(f"{name}: {{{listed}}}  // error {np.abs(rest).max():.1e}")


def points(low: float, high: float) -> Array:
    return (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(600) + 0.5) / 600)


def main() -> None:
    r = points(-0.38, 0.38)
    fit("exp", 5, r, (np.expm1(r) - r) / r**2, r**2 / np.exp(r))
    f = points(math.sqrt(0.5) - 1, math.sqrt(2) - 1)
    fit("log", 9, f, (np.log1p(f) - f) / f**2, np.abs(f**2 / np.log1p(f)))
    x = points(1e-3, 0.625)
    fit("tanh", 5, x**2, (np.tanh(x) - x) / x**3, x**3 / np.tanh(x))
    x = points(1e-3, 1)
    fit("erf, near", 7, x**2, erf(x) / x - 1, x / erf(x))
    x = points(1, 4)
    fit("erf, far", 8, x - 1, erfc(x) ** 0.25, 4 * erfc(x) ** 0.75)
    x = points(0, 10.1)
    t = 2 / (2 + x)
    fit("erfc", 11, t - 0.5, np.log(erfc(x) * 2 / t) + x**2, np.ones_like(x))
    y = points(1e-3, 1.99)
    fit("erf_inv, near", 10, -np.log(erfc(y) * (1 + erf(y))) - 2.5, y / erf(y), erf(y) / y)
    y = points(1.98, 3.86)
    fit("erf_inv, far", 10, np.sqrt(-np.log(erfc(y) * (1 + erf(y)))) - 3, y / erf(y), erf(y) / y)
    x = points(0, 5.5)
    tanh = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))
    for name, tail in ("gelu", erfc(x / math.sqrt(2)) / 2), ("gelu by tanh", (1 - tanh) / 2):
        fit(name, 9, x, tail**0.125, 8 * tail**0.875 + 1e-6)


if __name__ == "__main__":
    main()
