"""Exact elastic-net codes, by following the solution's path from zero down to the wanted penalty.

    code = argmin ½‖x − aD‖² + l1‖a‖₁ + ½ l2‖a‖²

Iterative solvers reach the same objective but often the wrong support, on which the dictionary's gradient depends.
"""

from __future__ import annotations

import numpy as np

from d4l_ros.values import Array
from d4l_ros.values.kernels import inlined, kernel

L1 = 0.06  # low enough that a weak signal, such as a tile of snow, still has codes
L2 = 0.01  # above zero, so that the codes stay unique when atoms coincide
_LANES = 16  # rows are padded to whole SIMD registers


def gram_matrix(dictionary: Array, l2: float = L2) -> Array:
    """DD' + l2 I, for atoms as rows (k, m)."""
    gram = dictionary @ dictionary.T
    gram.flat[:: len(gram) + 1] += l2
    return gram


def encode(signals: Array, dictionary: Array, *, l1: float = L1, l2: float = L2) -> Array:
    """The codes (n, k) of signals (n, m) over atoms (k, m), in their own precision: float32 or float64."""
    correlations = signals @ dictionary.T
    number = correlations.dtype.type
    constants = np.array([l1, 0, 1, 4 * np.finfo(number).eps, np.finfo(number).eps ** 4], number)
    bits = np.zeros(2 * _padded(len(dictionary)), f'i{correlations.itemsize}')
    return _homotopy(gram_matrix(dictionary, l2).astype(number), correlations, constants, bits.view(number), bits)


def dictionary_gradient(signals: Array, dictionary: Array, codes: Array, code_gradient: Array, l2: float = L2) -> Array:
    """A loss's gradient (k, m) in the atoms, from its gradient (n, k) in the codes (n, k) of signals (n, m).

    This differentiates the codes' optimality conditions on their support (Mairal, Bach and Ponce, 2012).
    """
    adjoint = _solve_on_supports(gram_matrix(dictionary, l2), codes, code_gradient.astype(codes.dtype))
    cross = adjoint.T @ codes
    return adjoint.T @ signals - (cross + cross.T) @ dictionary


def _padded(length: int) -> int:
    return -(-length // _LANES) * _LANES


@kernel
def _homotopy(gram: Array, correlations: Array, constants: Array, urgency: Array, urgency_bits: Array) -> Array:
    """Lower the penalty event by event; at each, one atom joins or leaves the support S.

    Vectors have two parts: one entry per atom, then one per slot of S. `state` holds the residual's correlations and
    the coefficients, and falls by `slope` per unit of penalty. With RR' the inverse of gram[S, S], the rows of
    `factor` are those of [R' gram[S, :] | −R'], so that every update is a contiguous loop and none a triangular solve.
    """
    # Literals would promote float32 arithmetic to float64.
    l1, zero, one, tiny, tiniest = constants
    n_signals, n_atoms = correlations.shape
    slots = len(urgency) // 2
    codes = np.zeros_like(correlations)
    factor = np.zeros((n_atoms, 2 * slots), gram.dtype)
    state, slope, row = np.zeros_like(urgency), np.zeros_like(urgency), np.zeros_like(urgency)
    may_rise, may_fall = np.zeros_like(urgency), np.zeros_like(urgency)
    coefficients, rates, leaving = state[slots:], slope[slots:], urgency[slots:]
    support = np.zeros(n_atoms, np.int64)
    for signal in range(n_signals):
        for i in range(2 * slots):
            state[i] = slope[i] = zero
        penalty = zero
        for i in range(n_atoms):
            state[i] = correlations[signal, i]
            may_rise[i] = may_fall[i] = one
            penalty = max(penalty, abs(state[i]))
        size, dropped = 0, -1
        for _ in range(20 * n_atoms if penalty > l1 else 0):
            # The next event has the largest inverse distance. Floats above zero order as their bits do, and a
            # maximum of integers vectorises.
            for i in range(n_atoms):
                rise = may_rise[i] * (one - slope[i]) / max(penalty - state[i], tiny)
                fall = may_fall[i] * (one + slope[i]) / max(penalty + state[i], tiny)
                urgency[i] = max(rise, fall)
            width = min(slots + (size + _LANES) // _LANES * _LANES, 2 * slots)
            for i in range(width - slots):
                leaving[i] = rates[i] * coefficients[i] / max(coefficients[i] * coefficients[i], tiniest)
            event = _largest(urgency_bits, width)
            soonest = urgency[event]
            done = soonest * (penalty - l1) <= one
            step = penalty - l1 if done else one / soonest
            for i in range(width):
                state[i] -= step * slope[i]
            if done:
                break
            penalty -= step
            if dropped >= 0:
                may_rise[dropped] = may_fall[dropped] = one
                dropped = -1
            if event < slots:
                for i in range(width):
                    row[i] = zero
                for i in range(n_atoms):
                    row[i] = gram[event, i]
                row[slots + size] = -one
                _join(factor, slope, row, event, size, width, one if state[event] > zero else -one)
                may_rise[event] = may_fall[event] = zero
                support[size] = event
                size += 1
            else:
                size -= 1
                dropped, support[event - slots] = support[event - slots], support[size]
                # It sits on the boundary that it has just left, so for one event only the other is open.
                may_rise[dropped], may_fall[dropped] = (zero, one) if state[dropped] > zero else (one, zero)
                _leave(factor, slope, row, event, size, width, zero)
                last = slots + size
                for t in range(size):
                    factor[t, event], factor[t, last] = factor[t, last], zero
                state[event], slope[event] = state[last], slope[last]
                state[last] = slope[last] = zero
        for i in range(size):
            codes[signal, support[i]] = coefficients[i]
    return codes


@inlined
def _largest(bits: Array, length: int) -> int:
    best = bits[0]
    for i in range(length):
        best = max(best, bits[i])
    place = np.int32(0)
    for i in range(length):
        place = max(place, np.int32(i) if bits[i] == best else np.int32(0))
    return int(place)


@inlined
def _join(factor: Array, slope: Array, row: Array, atom: int, size: int, width: int, sign: float) -> None:
    """Append the part of `row` that the present rows do not explain."""
    # Four rows at a time, as the loop is bound by its stores.
    for t in range(0, size - 3, 4):
        a, b, c, d = factor[t, atom], factor[t + 1, atom], factor[t + 2, atom], factor[t + 3, atom]
        for i in range(width):
            row[i] -= a * factor[t, i] + b * factor[t + 1, i] + c * factor[t + 2, i] + d * factor[t + 3, i]
    for t in range(size // 4 * 4, size):
        weight = factor[t, atom]
        for i in range(width):
            row[i] -= weight * factor[t, i]
    scale, gain = np.sqrt(row[atom]) / row[atom], (sign - slope[atom]) / row[atom]
    for i in range(width):
        factor[size, i] = row[i] * scale
        slope[i] += gain * row[i]
    for i in range(width, factor.shape[1]):
        factor[size, i] = 0


@inlined
def _leave(factor: Array, slope: Array, row: Array, column: int, last: int, width: int, zero: float) -> None:
    """Reflect the rows so that only the last one touches `column`; the caller then forgets that row."""
    squared = zero
    for i in range(width):
        row[i] = zero
    for t in range(last + 1):
        weight = factor[t, column]
        squared += weight * weight
        for i in range(width):
            row[i] += weight * factor[t, i]
    gain, corner = slope[column] / squared, factor[last, column]
    length = np.sqrt(squared) if corner > zero else -np.sqrt(squared)
    for i in range(width):
        slope[i] -= gain * row[i]
        row[i] = (row[i] + length * factor[last, i]) / (squared + length * corner)
    for t in range(last):
        weight = factor[t, column]
        for i in range(width):
            factor[t, i] -= weight * row[i]


@kernel
def _solve_on_supports(gram: Array, codes: Array, right: Array) -> Array:
    """For each row, gram[S, S]⁻¹ right[S] on the code's support S and zero elsewhere, by Gaussian elimination."""
    n_atoms = len(gram)
    solution = np.zeros_like(codes)
    support = np.empty(n_atoms, np.uint64)
    system = np.empty((n_atoms, n_atoms + 1), gram.dtype)
    for row in range(len(codes)):
        size = 0
        for atom in range(n_atoms):
            support[size] = atom
            size += codes[row, atom] != 0
        for i in range(size):
            for j in range(i, size):
                system[i, j] = gram[support[i], support[j]]
            system[i, size] = right[row, support[i]]
        for pivot in range(size):
            for i in range(pivot + 1, size):
                weight = system[pivot, i] / system[pivot, pivot]
                for j in range(np.uint64(i), np.uint64(size + 1)):
                    system[i, j] -= weight * system[pivot, j]
        for i in range(size - 1, -1, -1):
            rest = system[i, size]
            for j in range(i + 1, size):
                rest -= system[i, j] * solution[row, support[j]]
            solution[row, support[i]] = rest / system[i, i]
    return solution
