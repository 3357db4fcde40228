"""One thread's tensors, workspace and plan."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from kerncheck._worker.arrays import Bytes, NumpyArrays, TensorPlace, allocates_exactly, spanned_bytes
from kerncheck._worker.backend_file import BackendFile
from kerncheck._worker.errors import UsageError
from kerncheck._worker.stopwatch import Stopwatch

_ALIGNMENT = 256
_GUARD_BYTES = 4096
_GUARD = 0xA5
_STAMP_FACTOR = 0x9E3779B1
_POISON = 0xFF  # Repeated, a NaN in every float type.


def aligned_zeros(size: int) -> Bytes:
    spare = np.zeros(size + _ALIGNMENT, np.uint8)
    return spare[-spare.ctypes.data % _ALIGNMENT :][:size]


def _exact_stretches(places: Iterable[TensorPlace]) -> list[range]:
    """One for each tensor, from the boundary before it so that its alignment stays. Those in place share one."""
    stretches: list[range] = []
    for place in sorted(places, key=lambda place: place["byte_offset"]):
        start = place["byte_offset"] // _ALIGNMENT * _ALIGNMENT
        stop = place["byte_offset"] + spanned_bytes(place)
        if stretches and start < stretches[-1].stop:
            shared = stretches.pop()
            start, stop = shared.start, max(stop, shared.stop)
        stretches.append(range(start, stop))
    return stretches


class Caller:
    """Prepares the case of `request` on the bytes of `arena`."""

    def __init__(self, backend: BackendFile, arrays: NumpyArrays, request: dict[str, Any], arena: Bytes) -> None:
        self._backend = backend
        self._arrays = arrays
        self._case = request["case"]
        self._algorithm = request["algorithm"]
        self._output = request["output"]
        self._arena = arena
        is_exact = arrays.on_device and allocates_exactly()
        self._guard_bytes = 0 if is_exact else _GUARD_BYTES
        self._stretches = _exact_stretches(request["tensors"].values()) if is_exact else [range(len(arena))]
        hosts = [arena[stretch.start : stretch.stop] for stretch in self._stretches]
        self._blocks = [(host, arrays.block_for(host)) for host in hosts]
        self._views = {}
        for name, place in request["tensors"].items():
            (_, block), offset = self._find(place["byte_offset"])
            self._views[name] = arrays.view(block, place | {"byte_offset": offset})
        self._workspace: Bytes | None = None
        self._plan = None
        if backend.defines("prepare"):
            self._plan = backend.call("prepare", self._case, self._tensors(), algorithm=self._algorithm)
        self.route = str(self._of_plan("route") or "")
        self.workspace_bytes = 0
        if size := self._of_plan("workspace_bytes"):
            self._add_workspace(size)
        self._timed_calls = 0

    def run(self) -> dict[str, Any]:
        """Gives the answer to `run`."""
        if self._workspace is not None:
            self._workspace[:] = _GUARD
            self._workspace[self._guard_bytes :][: self.workspace_bytes] = _POISON
        start = time.perf_counter()
        self._upload()
        tensors = self._tensors()
        output = tensors[self._output]
        result, seconds = self._call_kernel(tensors, self._arrays.stopwatch())
        self._keep(result, output, tensors)
        for host, block in self._blocks if self._arrays.on_device else []:
            self._arrays.download(host, block)
        copy_seconds = max(0.0, time.perf_counter() - start - seconds)
        is_overrun = self._workspace is not None and any(
            (self._workspace[first:][: self._guard_bytes] != _GUARD).any()
            for first in (0, self._guard_bytes + self.workspace_bytes)
        )
        return {"workspace_overrun": is_overrun, "seconds": seconds, "copy_seconds": copy_seconds}

    def time(self, order: Mapping[str, Any]) -> float:
        """The seconds inside the calls of a `time` request. An output that is returned is not stored."""
        if order["reload"]:
            self._upload()
        first, stop = order["restore_offset"], order["restore_offset"] + order["restore_bytes"]
        # The order includes the output's guards, which an exact allocation lacks.
        for stretch in self._stretches:
            if stretch.start < stop and first < stretch.stop:
                first, stop = max(first, stretch.start), min(stop, stretch.stop)
        old = self._arena[first:stop]
        old = self._arrays.block_for(old) if self._arrays.on_device else old.copy()
        unstamped = [(self._seen_from(place), int(self._arena[place])) for place in order["stamps"]]

        def stamp(number: int) -> None:
            for index, (seen, byte) in enumerate(unstamped):
                seen[0] = byte ^ (number * _STAMP_FACTOR >> 8 * (index % 4) & 0xFF)

        stopwatch = self._arrays.stopwatch()
        seconds = 0.0
        for _ in range(order["iterations"]):
            self._timed_calls += 1
            stamp(self._timed_calls)
            tensors = self._tensors()
            if order["evict_bytes"]:
                self._arrays.evict(order["evict_bytes"])
            seconds += self._call_kernel(tensors, stopwatch)[1]
            if first < stop:
                self._seen_from(first)[: stop - first] = old
        stamp(0)
        return seconds

    def release(self) -> None:
        self._backend.call("release", self._plan)

    def _find(self, place: int) -> tuple[tuple[Bytes, Any], int]:
        """The bytes and the block that hold a place in the arena, and its place in them."""
        index = next(index for index, stretch in enumerate(self._stretches) if place in stretch)
        return self._blocks[index], place - self._stretches[index].start

    def _seen_from(self, place: int) -> Any:
        """The bytes that the kernel sees, from a place in the arena on."""
        (host, block), offset = self._find(place)
        return (block if self._arrays.on_device else host)[offset:]

    def _upload(self) -> None:
        for host, block in self._blocks if self._arrays.on_device else []:
            self._arrays.upload(block, host)

    def _call_kernel(self, tensors: dict[str, Any], stopwatch: Stopwatch) -> tuple[Any, float]:
        stopwatch.start()
        result = self._backend.call("run", self._case, tensors, plan=self._plan, algorithm=self._algorithm)
        if hasattr(result, "block_until_ready"):  # JAX returns before it has computed.
            result.block_until_ready()
        return result, stopwatch.stop()

    def _keep(self, result: Any, output: Any, tensors: dict[str, Any]) -> None:
        if hasattr(result, "shape") or hasattr(result, "__dlpack__"):
            if result is not output or not self._arrays.is_writable:
                self._arrays.store(self._views[self._output], result)
        elif not self._arrays.is_writable:
            raise UsageError(f"{self._arrays.name} arrays cannot be written, so run must return the output")
        elif tensors.get(self._output, output) is not output:
            name = f"tensors[{self._output!r}]"
            raise UsageError(f"run replaced {name}; write into it ({name}[...] = result), or return the result")

    def _tensors(self) -> dict[str, Any]:
        return {name: self._arrays.present(view) for name, view in self._views.items()}

    def _of_plan(self, key: str) -> Any:
        return self._plan.get(key) if isinstance(self._plan, Mapping) else getattr(self._plan, key, None)

    def _add_workspace(self, size: Any) -> None:
        if not isinstance(size, (int, np.integer)) or size < 0:
            raise UsageError(f"the plan's workspace_bytes must be a whole number, not {size!r}")
        self.workspace_bytes = int(size)
        self._workspace = aligned_zeros(int(size) + 2 * self._guard_bytes)
        block = self._arrays.block_for(self._workspace)
        self._blocks.append((self._workspace, block))
        place = TensorPlace(
            dtype="u8", element="uint8", element_bytes=1, shape=[int(size)], strides=[1], byte_offset=self._guard_bytes
        )
        self._views["workspace"] = self._arrays.view(block, place)
