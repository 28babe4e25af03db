"""The user's progress callback and prox, in the form that the native solver calls."""

from collections.abc import Callable
from typing import Any

from warpsolve._arrays import COMPLEX_OF, Dense, Kind, dense
from warpsolve._libraries import PyTorch, library_of
from warpsolve._results import Progress


def watcher(
    on_progress: Callable[[Progress], object], x: Dense | None, image: tuple[int, ...], is_real: bool
) -> Callable[[int, int, float, float], bool]:
    """`x` is given if it holds the iterate during each call."""

    def report(column: int, iteration: int, residual: float, normal: float, iterate: Any) -> None:
        on_progress(
            Progress(
                column=column,
                iteration=iteration,
                residual_norm=residual,
                normal_residual_norm=normal,
                x=iterate,
            )
        )

    def should_cancel(column: int, iteration: int, residual: float, normal: float) -> bool:
        try:
            if x is None:
                report(column, iteration, residual, normal, None)
                return False
            with x.library.on_device(), x.library.on_default_stream():
                held = x.column(column)
                iterate = held.real_part() if is_real else held.copy()
                report(column, iteration, residual, normal, iterate.value(image))
        except StopIteration:
            return True
        return False

    return should_cancel


def proximal_map(
    prox: Callable[[Any, float], Any], kind: Kind, image: tuple[int, ...], size: int
) -> Callable[[int, float], None]:
    """The result is called with the address of the solver's own vector."""
    if not callable(prox):
        raise TypeError(f"prox must be a function of z and the step, not this {type(prox).__name__}")
    library, dtype = kind
    name = "prox(z, step)"
    # Wavelets and denoisers choose their own precision, and the iterate can only be kept in the solver's.
    same_kind = tuple(COMPLEX_OF.keys() if dtype in COMPLEX_OF else COMPLEX_OF.values())

    def apply(address: int, step: float) -> None:
        with library.on_device(), library.on_default_stream():
            z = library.view(address, size, dtype)
            # The callback may change or keep what it is given.
            x = prox(library.copy(z).reshape(image), step)
            if x is None or not library_of(x, name).shares_place(library):
                raise TypeError(f"{name} must return an array of z's library, on z's device")
            if isinstance(library, PyTorch):
                x = x.detach()  # A network's output requires a gradient.
            x = library.adopt(x, name)
            if library.dtype(x) in same_kind:
                x = library.converted(x, dtype)
            checked = dense(x, name, dtype, "z", grid=image)
            if checked.shape != (size,):
                raise ValueError(f"{name} has the shape {tuple(x.shape)}, but must have {image}")
            z[...] = checked.flat

    return apply
