"""Tensors in each array library's own type, as views of a block of bytes."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from collections.abc import Collection
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from kerncheck._worker.errors import UsageError
from kerncheck._worker.stopwatch import EventStopwatch, Stopwatch

Bytes = NDArray[np.uint8]

_LARGEST_E4M3 = 448


class TensorPlace(TypedDict):
    """An entry of a request's `tensors`, with NumPy's and PyTorch's name for its dtype, and an element's size."""

    dtype: str
    element: str
    element_bytes: int
    shape: list[int]
    strides: list[int]
    byte_offset: int
    slot: int


def allocates_exactly() -> bool:
    """Whether each tensor on a device must end where an allocation does, for compute-sanitizer to see past it."""
    return os.environ.get("KERNCHECK_EXACT_ALLOCATIONS") == "1"


def spanned_bytes(place: TensorPlace) -> int:
    """An empty tensor counts as one element."""
    shape, strides = place["shape"], place["strides"]
    span = 1 if 0 in shape else 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    return span * place["element_bytes"]


class NumpyArrays:
    """NumPy's way. The other libraries override what differs."""

    name = "NumPy"
    # Whether a block is a copy of the host's bytes rather than the bytes themselves.
    on_device = False
    is_writable = True
    device_name = ""

    def __init__(self) -> None:
        # The bytes that `present` and `store` have moved between the host and a GPU, by the key of an answer.
        self.traffic: Counter[str] = Counter()

    def resident(self) -> NumpyArrays:
        """The library for a case that the harness fills and checks on the device."""
        return self

    def admit(self, places: Collection[TensorPlace]) -> None:
        """Gets ready for a case with these tensors, or refuses it."""
        for place in places:
            lack = f"{self.name} has no {place['dtype']}"
            if not hasattr(np, place["element"]) and place["element"].startswith("complex"):
                raise NotImplementedError(lack)
            if not hasattr(np, place["element"]) and "ml_dtypes" not in sys.modules:
                raise NotImplementedError(f"{lack}, unless the backend imports ml_dtypes")

    def block_for(self, host: Bytes) -> Any:
        """The bytes themselves, or on a device as many zeros."""
        return host

    def upload(self, block: Any, host: Bytes) -> None:
        """Only called if on_device."""

    def download(self, host: Bytes, block: Any) -> None:
        """Only called if on_device. Waits for all of the device's work first."""

    def stopwatch(self) -> Stopwatch:
        return Stopwatch()

    def stream(self) -> int:
        """The cudaStream_t that the library works on. Only called if on_device."""
        raise NotImplementedError

    def address_of(self, block: Any) -> int:
        """Only called if on_device."""
        raise NotImplementedError

    def evict(self, size: int) -> None:
        """Writes so many bytes on a GPU, to empty its cache."""

    def view(self, block: Any, place: TensorPlace) -> Any:
        dtype = np.dtype(place["element"])
        strides = [stride * dtype.itemsize for stride in place["strides"]]
        return np.ndarray(place["shape"], dtype, block, place["byte_offset"], strides)

    def present(self, view: Any) -> Any:
        """What the backend gets for a view, in one call."""
        return view

    def converted(self, result: Any) -> Any:
        """An array that a kernel returned, as one of this library's."""
        if _is_tensor(result):
            result = _resolved(result).cpu()
            # NumPy lacks these types, and a wider one holds their values.
            if result.dtype.is_complex and result.element_size() < 8:
                return result.cfloat().numpy()
            return (result.float() if re.search("bfloat|float8", str(result.dtype)) else result).numpy()
        only_dlpack = hasattr(result, "__dlpack__") and not hasattr(result, "__array__")
        return np.from_dlpack(result) if only_dlpack else np.asarray(result)

    def store(self, view: Any, result: Any) -> None:
        view[...] = fitted(view, self.converted(result))


class TorchArrays(NumpyArrays):
    name = "PyTorch"

    def __init__(self, memory: str) -> None:
        import torch

        super().__init__()
        self._torch: Any = torch
        self.on_device = memory == "cuda"
        if self.on_device:
            if not torch.cuda.is_available():
                raise NotImplementedError("it asks for CUDA memory, but PyTorch finds no CUDA device")
            self.device_name = torch.cuda.get_device_name()

    def admit(self, places: Collection[TensorPlace]) -> None:
        """PyTorch has every dtype."""

    def block_for(self, host: Bytes) -> Any:
        if self.on_device:
            return self._torch.zeros(len(host), dtype=self._torch.uint8, device="cuda")
        return self._torch.from_numpy(host)

    def upload(self, block: Any, host: Bytes) -> None:
        block.copy_(self._torch.from_numpy(host))
        self._torch.cuda.synchronize()

    def download(self, host: Bytes, block: Any) -> None:
        self._torch.cuda.synchronize()
        self._torch.from_numpy(host).copy_(block)

    def stopwatch(self) -> Stopwatch:
        if not self.on_device:
            return Stopwatch()
        cuda = self._torch.cuda
        return EventStopwatch(lambda: cuda.Event(enable_timing=True), cuda.synchronize, cuda.Event.elapsed_time)

    def stream(self) -> int:
        return int(self._torch.cuda.current_stream().cuda_stream)

    def address_of(self, block: Any) -> int:
        return int(block.data_ptr())

    def evict(self, size: int) -> None:
        self._torch.zeros(size, dtype=self._torch.uint8, device="cuda")

    def view(self, block: Any, place: TensorPlace) -> Any:
        dtype = getattr(self._torch, place["element"])
        shape, strides, start = place["shape"], place["strides"], place["byte_offset"]
        stop = start + spanned_bytes(place)
        # Through DLPack each tensor gets a storage of its own, or autograd and torch.compile would see aliases.
        return self._torch.from_dlpack(block[start:stop]).view(dtype).as_strided(shape, strides)

    def present(self, view: Any) -> Any:
        # A new handle, so that requires_grad and .grad do not outlive a call.
        return view.detach()

    def converted(self, result: Any) -> Any:
        return result if isinstance(result, (np.ndarray, self._torch.Tensor)) else self._torch.from_dlpack(result)

    def store(self, view: Any, result: Any) -> None:
        if isinstance(result, np.ndarray):
            # PyTorch takes neither negative strides nor the types of ml_dtypes.
            result = result.astype(np.float32) if re.search("bfloat|float8", str(result.dtype)) else result.copy()
        if not isinstance(result, self._torch.Tensor):
            result = self._torch.from_dlpack(result)
        view.copy_(fitted(view, _resolved(result)))


class CupyArrays(NumpyArrays):
    name = "CuPy"
    on_device = True

    def __init__(self) -> None:
        import cupy

        super().__init__()
        self._cupy: Any = cupy
        if allocates_exactly():
            cupy.cuda.set_allocator(None)
        try:
            self.device_name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
        except RuntimeError as error:
            raise NotImplementedError(f"CuPy finds no CUDA device: {error}") from error

    def block_for(self, host: Bytes) -> Any:
        return self._cupy.zeros(len(host), np.uint8)

    def upload(self, block: Any, host: Bytes) -> None:
        block.set(host)
        self._cupy.cuda.runtime.deviceSynchronize()

    def download(self, host: Bytes, block: Any) -> None:
        self._cupy.cuda.runtime.deviceSynchronize()
        block.get(out=host)

    def stopwatch(self) -> Stopwatch:
        cuda = self._cupy.cuda
        return EventStopwatch(cuda.Event, cuda.runtime.deviceSynchronize, cuda.get_elapsed_time)

    def stream(self) -> int:
        return int(self._cupy.cuda.get_current_stream().ptr)

    def address_of(self, block: Any) -> int:
        return int(block.data.ptr)

    def evict(self, size: int) -> None:
        self._cupy.zeros(size, np.uint8)

    def view(self, block: Any, place: TensorPlace) -> Any:
        dtype = np.dtype(place["element"])
        strides = tuple(stride * dtype.itemsize for stride in place["strides"])
        return self._cupy.ndarray(tuple(place["shape"]), dtype, block.data + place["byte_offset"], strides)

    def converted(self, result: Any) -> Any:
        if isinstance(result, (np.ndarray, self._cupy.ndarray)):
            return result
        result = _resolved(result) if _is_tensor(result) else result
        return self._cupy.from_dlpack(result) if hasattr(result, "__dlpack__") else self._cupy.asarray(result)

    def store(self, view: Any, result: Any) -> None:
        view[...] = fitted(view, self._cupy.asarray(self.converted(result)))


def _is_tensor(result: Any) -> bool:
    return "torch" in sys.modules and isinstance(result, sys.modules["torch"].Tensor)


def _resolved(tensor: Any) -> Any:
    """Its memory may hold the conjugate or the negative of its values, and autograd may be watching it."""
    return tensor.detach().to_dense().resolve_conj().resolve_neg()


def fitted(view: Any, result: Any) -> Any:
    """Assignment would broadcast a wrong shape, and drop an imaginary part or a fraction, without a word."""
    if tuple(result.shape) != tuple(view.shape):
        raise UsageError(f"it returned shape {list(result.shape)}, but the output has shape {list(view.shape)}")
    returned, wanted = str(result.dtype), str(view.dtype)
    if ("complex" in returned and "complex" not in wanted) or ("int" in wanted and returned != wanted):
        raise UsageError(f"it returned {returned}, but the output is {wanted}")
    # f8e4m3 saturates, but the conversions of ml_dtypes and of older PyTorch overflow to NaN.
    return result.clip(-_LARGEST_E4M3, _LARGEST_E4M3) if "e4m3" in wanted and "float8" not in returned else result
