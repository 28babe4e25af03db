"""What differs between NumPy, CuPy and PyTorch. The last two are never imported: their user has done that.

GPU work runs on, or in order with, CUDA's legacy default stream. `export` makes that stream wait for the
caller's current one, and `resume` does the reverse.
"""

import ctypes
import functools
import importlib
import sys
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np

_LEGACY_DEFAULT_STREAM = 1  # CUDA's handle for it, and DLPack's name.
_NO_SCOPE = nullcontext()

# Converting these is slow enough to show in a short solve.
_NAMES = {np.dtype(name): name for name in ("float32", "float64", "complex64", "complex128")}


# A solver's callbacks meet the same few vectors again and again. A view owns nothing, so it may outlive one.
@functools.lru_cache(maxsize=64)
def _host_view(address: int, size: int, dtype: str) -> Any:
    if size == 0:
        return np.empty(0, dtype)
    memory = (ctypes.c_char * (size * np.dtype(dtype).itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype)


class NumPy:
    """Also the base of the others. `device` is a CUDA device's number, or None for the host."""

    device: int | None = None
    module: Any = np

    def dtype(self, array: Any) -> str:
        dtype = array.dtype
        return _NAMES.get(dtype) or (
            np.dtype(dtype).name if isinstance(dtype, (type, np.dtype)) else str(dtype)
        )

    def conversion(self, name: str, dtype: str) -> str:
        return f'{name}.astype("{dtype}")'

    def converted(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype, copy=False)

    def adopt(self, array: Any, name: str) -> Any:
        if type(array) is np.ndarray and array.dtype.isnative:
            return array
        parts = array if isinstance(array, (list, tuple)) else [array]
        if any(
            kind is not np.ndarray and issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, parts))
        ):
            raise TypeError(f"{name} is a masked array: fill it, and give its masked rows a weight of 0")
        array = np.asarray(array)
        return array.astype(array.dtype.newbyteorder("="), copy=False)  # FITS and SEG-Y are big-endian.

    def is_sparse(self, array: Any) -> bool:
        return hasattr(array, "tocsr")

    def flat(self, array: Any) -> Any:
        """Contiguous, with a matrix's columns end to end."""
        flat = array.ravel(order="F")
        return flat if flat.flags.aligned else flat.copy()

    def to_host(self, array: Any) -> Any:
        return array

    def from_host(self, array: Any) -> Any:
        return self.module.asarray(array)

    def can_write(self, vector: Any) -> bool:
        """Whether flat() shares its memory, and that may be written."""
        return isinstance(vector, np.ndarray) and vector.flags.carray and vector.dtype.isnative

    def copy(self, flat: Any) -> Any:
        return flat.copy()

    def empty(self, size: int, dtype: str) -> Any:
        return self.module.empty(size, dtype)

    def export(self, flat: Any) -> object:
        return flat

    def export_kind(self, dtype: str) -> object:
        """An array of that dtype in this place. Making it orders later work after the caller's stream."""
        with self.on_device():
            return self.export(self.empty(1, dtype))

    def shares_place(self, other: "NumPy") -> bool:
        return type(self) is type(other) and self.device == other.device

    def resume(self) -> None:
        pass

    def on_device(self) -> AbstractContextManager[object]:
        return _NO_SCOPE

    def on_default_stream(self) -> AbstractContextManager[object]:
        return _NO_SCOPE

    def view(self, address: int, size: int, dtype: str) -> Any:
        return _host_view(address, size, dtype)

    def csr(self, offsets: Any, columns: Any, values: Any, shape: tuple[int, int]) -> Any:
        try:
            sparse = importlib.import_module("scipy.sparse")
        except ImportError as error:
            raise ImportError("the result is a sparse array of SciPy's: install scipy") from error
        return sparse.csr_array((values, columns, offsets), shape=shape)


class CuPy(NumPy):
    def __init__(self, device: int | None = None) -> None:
        self.module = sys.modules["cupy"]
        self.device = self.module.cuda.runtime.getDevice() if device is None else device

    def adopt(self, array: Any, name: str) -> Any:
        return array

    def flat(self, array: Any) -> Any:
        return self.module.ascontiguousarray(array.T).reshape(-1)

    def to_host(self, array: Any) -> Any:
        return array.get()

    def can_write(self, vector: Any) -> bool:
        return bool(vector.flags.c_contiguous)

    def export(self, flat: Any) -> object:
        return flat.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)

    def resume(self) -> None:
        current = self.module.cuda.get_current_stream()
        if current.ptr != 0:
            current.wait_event(self._legacy_stream().record())

    def on_device(self) -> AbstractContextManager[object]:
        scope: AbstractContextManager[object] = self.module.cuda.Device(self.device)
        return scope

    def on_default_stream(self) -> AbstractContextManager[object]:
        scope: AbstractContextManager[object] = self._legacy_stream()
        return scope

    def _legacy_stream(self) -> Any:
        """By its own handle, since CuPy can be told to mean another by the default one."""
        cuda = self.module.cuda
        if hasattr(cuda.Stream, "from_external"):
            return cuda.Stream.from_external(
                SimpleNamespace(__cuda_stream__=lambda: (0, _LEGACY_DEFAULT_STREAM))
            )
        return cuda.ExternalStream(_LEGACY_DEFAULT_STREAM)

    def view(self, address: int, size: int, dtype: str) -> Any:
        if size == 0:
            return self.empty(0, dtype)
        cuda = self.module.cuda
        memory = cuda.UnownedMemory(address, size * np.dtype(dtype).itemsize, None, self.device)
        return self.module.ndarray(size, dtype, cuda.MemoryPointer(memory, 0))

    def csr(self, offsets: Any, columns: Any, values: Any, shape: tuple[int, int]) -> Any:
        sparse = importlib.import_module("cupyx.scipy.sparse")
        matrix = getattr(sparse, "csr_array", sparse.csr_matrix)((values, columns, offsets), shape=shape)
        if matrix.indptr.itemsize < offsets.itemsize:
            raise ValueError(f"this CuPy cannot index {values.size} entries: use PyTorch's tensors")
        return matrix


class PyTorch(NumPy):
    def __init__(self, place: Any, name: str) -> None:
        kind = place.type
        if kind not in ("cpu", "cuda"):
            raise TypeError(f"{name} is on the device '{place}': move it to the CPU or a CUDA device")
        self.module = sys.modules["torch"]
        self.place = place
        self.device = place.index if kind == "cuda" else None

    def dtype(self, array: Any) -> str:
        return str(array.dtype).removeprefix("torch.")

    def conversion(self, name: str, dtype: str) -> str:
        return f"{name}.to(torch.{dtype})"

    def converted(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(self.module, dtype))

    def adopt(self, array: Any, name: str) -> Any:
        if not array.requires_grad:
            return array
        if self.module.is_grad_enabled():
            raise ValueError(
                f"{name} requires a gradient: call warpsolve.torch.solve, which gives one, or pass {name}.detach()"
            )
        return array.detach()

    def is_sparse(self, array: Any) -> bool:
        return bool(array.layout != self.module.strided)

    def flat(self, array: Any) -> Any:
        # DLPack knows nothing of a conjugation or a negation that is still pending.
        if array.ndim == 1 and array.is_contiguous() and not array.is_conj() and not array.is_neg():
            return array
        return array.t().resolve_conj().resolve_neg().contiguous().view(-1)

    def to_host(self, array: Any) -> Any:
        # Unlike numpy(), this leaves the tensor resizable.
        return self.module.clone(array).numpy(force=True)

    def from_host(self, array: Any) -> Any:
        return self.module.tensor(array, device=self.place)

    def can_write(self, vector: Any) -> bool:
        return self.flat(vector) is vector

    def copy(self, flat: Any) -> Any:
        return flat.clone()

    def empty(self, size: int, dtype: str) -> Any:
        return self.module.empty(size, dtype=getattr(self.module, dtype), device=self.place)

    def export(self, flat: Any) -> object:
        # This is what __dlpack__ does, in a fraction of its time.
        if (current := self._other_stream()) is not None:
            self.module.cuda.default_stream(self.device).wait_stream(current)
        return self.module.utils.dlpack.to_dlpack(flat)

    def resume(self) -> None:
        if (current := self._other_stream()) is not None:
            current.wait_stream(self.module.cuda.default_stream(self.device))

    def on_default_stream(self) -> AbstractContextManager[object]:
        if self.device is None:
            return _NO_SCOPE
        cuda = self.module.cuda
        scope: AbstractContextManager[object] = cuda.stream(cuda.default_stream(self.device))
        return scope

    def view(self, address: int, size: int, dtype: str) -> Any:
        if size == 0:
            return self.empty(0, dtype)
        if self.device is None:
            return self.module.from_numpy(NUMPY.view(address, size, dtype))
        layout = {"shape": (size,), "typestr": np.dtype(dtype).str, "data": (address, False), "version": 2}
        return self.module.as_tensor(SimpleNamespace(__cuda_array_interface__=layout), device=self.place)

    def csr(self, offsets: Any, columns: Any, values: Any, shape: tuple[int, int]) -> Any:
        return self.module.sparse_csr_tensor(offsets, columns, values, shape, check_invariants=False)

    def _other_stream(self) -> Any:
        """The current stream, or None if that is the default one."""
        current = None if self.device is None else self.module.cuda.current_stream(self.device)
        return current if current is not None and current.cuda_stream != 0 else None


NUMPY = NumPy()


def is_instance(value: object, module: str, name: str) -> bool:
    """False if that module has not been imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def library_of(array: Any, name: str) -> NumPy:
    if type(array) is np.ndarray:
        return NUMPY
    if is_instance(array, "torch", "Tensor"):
        return PyTorch(array.device, name)
    if is_instance(array, "cupy", "ndarray"):
        return CuPy(array.device.id)
    return NUMPY
