"""What passes between the host and a GPU: copies, which are counted, and the harness's own passes."""

import contextlib
import ctypes
import functools
import os
from typing import Any

from kerncheck._worker.arrays import Bytes, NumpyArrays, allocates_exactly


class DeviceLink:
    def __init__(self, arrays: NumpyArrays) -> None:
        self._arrays = arrays.resident()
        self._traffic = arrays.traffic

    def upload(self, block: Any, host: Bytes) -> None:
        self._arrays.upload(block, host)
        self._traffic["bytes_to_device"] += len(host)

    def download(self, host: Bytes, block: Any) -> None:
        self._arrays.download(host, block)
        self._traffic["bytes_from_device"] += len(host)

    def take_traffic(self) -> dict[str, int]:
        """The keys of an answer, for the copies since it was last asked."""
        keys = ("bytes_to_device", "bytes_from_device") if self._arrays.on_device else ()
        return {key: self._traffic.pop(key, 0) for key in keys}

    def run_passes(self, place: int, arena: Any = None) -> None:
        """The harness sees from the batch itself whether it has been run."""
        if not self._arrays.on_device or allocates_exactly() or (library := _passes_library()) is None:
            return
        copies = [] if arena is None else [0, len(arena), self._arrays.address_of(arena)]
        numbers = (ctypes.c_uint64 * len(copies))(*copies)
        library.kerncheck_run_passes(ctypes.c_int64(place), numbers, ctypes.c_int64(len(copies) // 3))


@functools.cache
def _passes_library() -> ctypes.CDLL | None:
    # It needs the CUDA runtime that kerncheck was built for.
    with contextlib.suppress(OSError):
        if path := os.environ.get("KERNCHECK_DEVICE_PASSES"):
            return ctypes.CDLL(path)
    return None
