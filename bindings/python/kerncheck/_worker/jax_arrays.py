"""JAX's arrays. They have no strides and cannot be written, so each is a copy, and the backend returns its output."""

import functools
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kerncheck._worker.arrays import Bytes, NumpyArrays, TensorPlace, fitted, spanned_bytes


class JaxArrays(NumpyArrays):
    """The arena stays on the host, and each call gets its tensors from there."""

    name = "JAX"
    is_writable = False

    def __init__(self, memory: str) -> None:
        super().__init__()
        self._always_x64 = jax.config.values["jax_enable_x64"]
        self._has_gpu = memory == "cuda"
        try:
            self._device = jax.devices("cuda" if self._has_gpu else "cpu")[0]
        except RuntimeError as error:
            raise NotImplementedError(f"JAX finds no device for {memory} memory: {error}") from error
        if self._has_gpu:
            self.device_name = self._device.device_kind

    def resident(self) -> NumpyArrays:
        return ResidentJaxArrays(self._device) if self._has_gpu else self

    def admit(self, places: Collection[TensorPlace]) -> None:
        super().admit(places)
        # Without it JAX narrows 64-bit arrays silently; with it for good, a kernel's default types would change.
        is_wide = any(place["dtype"] in ("f64", "c128") for place in places)
        jax.config.update("jax_enable_x64", self._always_x64 or is_wide)

    def present(self, view: Any) -> Any:
        if self._has_gpu:
            self.traffic["bytes_to_device"] += view.nbytes
        return jax.device_put(view.copy(), self._device).block_until_ready()

    def store(self, view: Any, result: Any) -> None:
        if self._has_gpu and isinstance(result, jax.Array):
            self.traffic["bytes_from_device"] += result.nbytes
        super().store(view, result)

    def evict(self, size: int) -> None:
        jnp.zeros(size, np.uint8, device=self._device).block_until_ready()


@dataclass
class _Block:
    """Bytes on the device. JAX's own writes replace the array, and only the harness's passes change it in place."""

    array: Any

    def __len__(self) -> int:
        return len(self.array)


@dataclass(frozen=True)
class _View:
    """A tensor in a block. It holds no array, so that it can be a static argument of a compiled function."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    byte_offset: int
    byte_end: int

    @property
    def order(self) -> list[int]:
        """The axes, from the outermost in memory."""
        return sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis])

    @property
    def is_dense(self) -> bool:
        sizes = [self.shape[axis] for axis in self.order]
        steps = [self.strides[axis] for axis in self.order]
        return 0 in sizes or all(size == 1 or steps[i] == math.prod(sizes[i + 1 :]) for i, size in enumerate(sizes))

    def offsets(self) -> Any:
        indices = jnp.indices(self.shape, sparse=True)
        return sum(index * stride for index, stride in zip(indices, self.strides, strict=True))


@dataclass(frozen=True)
class _Tensor:
    block: _Block
    view: _View

    @property
    def shape(self) -> tuple[int, ...]:
        return self.view.shape


class ResidentJaxArrays(NumpyArrays):
    """For large cases only, as the copies are made on the GPU, by kernels that are compiled for each shape."""

    name = "JAX"
    is_writable = False
    on_device = True

    def __init__(self, device: Any) -> None:
        super().__init__()
        self._device = device

    def block_for(self, host: Bytes) -> Any:
        return _Block(jnp.zeros(len(host), np.uint8, device=self._device))

    def upload(self, block: Any, host: Bytes) -> None:
        block.array = jax.device_put(host.copy(), self._device).block_until_ready()

    def download(self, host: Bytes, block: Any) -> None:
        # An array remembers the values that the host last got of it, and the passes may have changed them since.
        host[...] = np.asarray(block.array.copy())

    def address_of(self, block: Any) -> int:
        return int(block.array.block_until_ready().unsafe_buffer_pointer())

    def view(self, block: Any, place: TensorPlace) -> Any:
        shape, start = tuple(place["shape"]), place["byte_offset"]
        end = start if 0 in shape else start + spanned_bytes(place)
        return _Tensor(block, _View(np.dtype(place["element"]), shape, tuple(place["strides"]), start, end))

    def present(self, view: Any) -> Any:
        return _read(view.block.array, view.view).block_until_ready()

    def converted(self, result: Any) -> Any:
        return result if isinstance(result, jax.Array) else super().converted(result)

    def store(self, view: Any, result: Any) -> None:
        values = fitted(view.view, self.converted(result)).astype(view.view.dtype)
        view.block.array = _written(view.block.array, jax.device_put(values, self._device), view.view)


@functools.partial(jax.jit, static_argnums=1)
def _read(block: Any, view: _View) -> Any:
    elements = block[view.byte_offset : view.byte_end].view(view.dtype)
    if not view.is_dense:
        return elements[view.offsets()]
    return elements.reshape([view.shape[axis] for axis in view.order]).transpose(np.argsort(view.order))


@functools.partial(jax.jit, static_argnums=2)
def _written(block: Any, values: Any, view: _View) -> Any:
    if view.is_dense:
        span = values.transpose(view.order).ravel().view(np.uint8)
    else:
        # As bytes, so that the guards in the gaps keep their bits.
        old = block[view.byte_offset : view.byte_end].reshape(-1, view.dtype.itemsize)
        span = old.at[view.offsets()].set(values[..., None].view(np.uint8)).ravel()
    return jnp.concatenate([block[: view.byte_offset], span, block[view.byte_end :]])
