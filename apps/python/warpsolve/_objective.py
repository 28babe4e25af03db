"""The objective's value at a solution. What the summary's norms do not give is summed where x lies."""

import math
from typing import Any

from warpsolve._arrays import Dense
from warpsolve._results import Objective, Problem


def add_objectives(
    columns: list[dict[str, Any]], x: Dense, problem: Problem, arrays: dict[str, Dense]
) -> None:
    """To each column's summary. `arrays` are the options' own, by their native names."""
    sums: dict[str, list[float]] = {}
    # Squares of x over this stay in range.
    unit = 1.0
    if problem.prior or problem.damp == "given" or problem.l1 or problem.smooth or problem.tv:
        sizes = [column["solution_norm"] for column in columns]
        unit = max((size for size in sizes if 0 < size < math.inf), default=1.0)
        with x.library.on_device():
            sums = _sums(x, unit, problem, arrays)
    for k, column in enumerate(columns):
        pulled = unit * math.sqrt(sums["change"][k]) if "change" in sums else column["solution_norm"]
        terms = (
            _half_square(column["residual_norm"]),
            _half_square(column["damp"] * pulled) if column["damp"] else 0.0,
            unit * sums["l1"][k] if problem.l1 else 0.0,
            _half_square(problem.smooth * unit * math.sqrt(sums["smooth"][k])) if problem.smooth else 0.0,
            problem.tv * unit * sums["tv"][k] if problem.tv else 0.0,
        )
        column["objective"] = Objective(sum(terms), *terms)


def _half_square(number: float) -> float:
    return number * number / 2  # A power would raise an error where this overflows.


def _sums(x: Dense, unit: float, problem: Problem, arrays: dict[str, Dense]) -> dict[str, list[float]]:
    """For each column of x / unit."""

    def rows_of(array: Dense) -> Any:
        """A row for each of its columns, in double and in x's library and place."""
        flat = array.flat
        if not array.library.shares_place(x.library):
            flat = x.library.from_host(array.library.to_host(flat))
        is_complex = array.dtype.startswith("complex") and x.dtype.startswith("complex")
        flat = x.library.converted(
            flat if is_complex else flat.real, "complex128" if is_complex else "float64"
        )
        return flat.reshape(array.count, array.shape[0])

    def summed(elements: Any) -> list[float]:
        sums: list[float] = elements.reshape(x.count, x.shape[0]).sum(1).tolist()
        return sums

    own, sums = rows_of(x) / unit, {}
    if problem.prior or problem.damp == "given":
        change = own - rows_of(arrays["prior"]) / unit if problem.prior else own
        if problem.damp == "given":
            change = change * rows_of(arrays["damp_factors"])
        sums["change"] = summed(abs(change) ** 2)
    if problem.l1:
        sums["l1"] = summed(
            abs(own) * (rows_of(arrays["l1_factors"]) if problem.l1 == "given" else problem.l1)
        )
    if problem.shape and (problem.smooth or problem.tv):
        images = own.reshape(x.count, *problem.shape)
        squares = 0 * images.real
        for axis in range(1, images.ndim):
            earlier, later = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
            squares[earlier] += abs(images[later] - images[earlier]) ** 2
        if problem.smooth:
            sums["smooth"] = summed(squares)
        if problem.tv:
            sums["tv"] = summed(squares**0.5)
    return sums
