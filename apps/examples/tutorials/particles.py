"""Magnetic particle imaging: a real, positive 50 x 50 concentration from 800 complex harmonics."""

from typing import Any

import numpy as np
from pictures import compare, picture_file

import warpsolve

SAMPLES = 1632  # In one round of the field-free point.
HARMONICS = np.arange(30, 430)  # The drive field swamps the lower ones.
STEEPNESS = 25  # Of the particles' magnetisation, over half of the field of view.


def spectra(places: Any) -> Any:
    """A column for a particle at each place x + i y: the harmonics that it induces in two coils."""
    phase = 2 * np.pi * np.arange(SAMPLES)[:, None] / SAMPLES
    field = STEEPNESS * (places - np.sin(16 * phase + 0.4) - 1j * np.sin(17 * phase))
    strength = np.maximum(abs(field), 1e-3)
    moment = (1 / np.tanh(strength) - 1 / strength) * field / strength  # Langevin's function.
    rate = 1j * HARMONICS[:, None]  # A coil sees the moment's rate of change.
    coils = [rate * np.fft.rfft(part, axis=0)[HARMONICS] for part in (moment.real, moment.imag)]
    return np.vstack(coils) / SAMPLES


def grid(side: int) -> Any:
    y, x = (np.indices((side, side)) + 0.5) * 2 / side - 1
    return x + 1j * y


def simulate(side: int = 50) -> tuple[Any, Any, Any]:
    """The system matrix, a measurement with noise, and the true concentration: a ring, a bar and two spots."""
    z = grid(2 * side)
    fine = 1.0 * (abs(abs(z + 0.3 + 0.25j) - 0.35) < 0.08)
    fine += 0.7 * ((abs(z.real) < 0.65) & (abs(z.imag - 0.58) < 0.08))
    fine += 1.0 * (abs(z - 0.5 + 0.45j) < 0.14) + 0.5 * (abs(z - 0.5 - 0.08j) < 0.14)
    # The particles lie on a finer grid than the matrix knows, as real ones do.
    clean = spectra(z[fine > 0]) @ fine[fine > 0] / 4
    noise = np.random.default_rng(0).standard_normal(2 * len(clean)).view("complex128")
    noise *= 0.005 * np.linalg.norm(clean) / np.linalg.norm(noise)
    truth = fine.reshape(side, 2, side, 2).mean(axis=(1, 3))
    # The receiver resonates, and amplifies the noise with the signal.
    gain = np.tile(1 / (1 - (HARMONICS / 80) ** 2 + 1j * HARMONICS / 800), 2)
    A = gain[:, None] * spectra(grid(side).ravel())
    return A.astype("complex64"), (gain * (clean + noise)).astype("complex64"), truth


def main(file: str | None) -> None:
    A, b, truth = simulate()
    solver = warpsolve.Solver(A)
    shape = truth.shape
    plain = solver.solve(b, shape=shape, damp=1.0)
    real = solver.solve(b, shape=shape, weights="rows", real=True, damp="gcv")
    positive = solver.solve(
        b, shape=shape, weights="rows", real=True, damp=real.damp, lower=0, iterations=200
    )
    print(f"The chosen damping is {real.damp:.2g}")
    compare(truth, {"Damped": plain.x, "Weighted, real": real.x, "And positive": positive.x}, file)


if __name__ == "__main__":
    main(picture_file(__doc__))
