"""What the tutorials share: a test image, and a way to compare reconstructions with it."""

import argparse
from typing import Any

import numpy as np

# Each is its brightness, two half-axes, its centre and its tilt in radians.
ELLIPSES = [
    (1.0, 0.72, 0.92, 0.0, 0.0, 0.0),
    (-0.65, 0.66, 0.85, 0.0, 0.01, 0.0),
    (-0.25, 0.11, 0.32, 0.24, 0.02, 0.3),
    (-0.25, 0.15, 0.38, -0.24, 0.02, -0.3),
    (0.25, 0.2, 0.17, 0.0, -0.55, 0.0),
    (0.3, 0.07, 0.07, -0.2, 0.6, 0.0),
    (0.3, 0.05, 0.05, 0.02, 0.62, 0.0),
    (0.3, 0.03, 0.03, 0.2, 0.6, 0.0),
]


def head(side: int) -> Any:
    """A slice through a head, made of ellipses. Each pixel is the mean of four by four points."""
    y, x = (np.indices((4 * side, 4 * side)) + 0.5) / (2 * side) - 1
    fine = np.zeros(x.shape)
    for brightness, width, height, across, down, tilt in ELLIPSES:
        place = (x - across + 1j * (y - down)) * np.exp(-1j * tilt)
        fine += brightness * (np.hypot(place.real / width, place.imag / height) < 1)
    return fine.reshape(side, 4, side, 4).mean(axis=(1, 3))


def error(image: Any, truth: Any) -> float:
    return float(np.linalg.norm(image - truth) / np.linalg.norm(truth))


def picture_file(description: str | None) -> str | None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("picture", nargs="?", help="a file to draw the images in, with Matplotlib")
    file: str | None = parser.parse_args().picture
    return file


def compare(truth: Any, images: dict[str, Any], file: str | None) -> None:
    """Prints each image's error. With a file, draws them all on one grey scale, complex ones by magnitude."""
    for name, image in images.items():
        print(f"{name}: {error(image, truth):.1%}")
    if file is None:
        return
    from matplotlib.figure import Figure

    panels = {"Truth": truth} | {f"{name}: {error(x, truth):.1%}": x for name, x in images.items()}
    figure = Figure(figsize=(2.2 * len(panels), 2.55), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        shown = abs(image) if np.iscomplexobj(image) else image
        axes.imshow(shown, cmap="gray", vmin=0, vmax=abs(truth).max(), interpolation="nearest")
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.savefig(file, dpi=100)
