"""One thread's tensors, workspace and plan."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from kerncheck._worker.arrays import Bytes, NumpyArrays, TensorPlace, allocates_exactly, spanned_bytes
from kerncheck._worker.backend_file import BackendFile
from kerncheck._worker.device_link import DeviceLink
from kerncheck._worker.errors import UsageError, refusal_text
from kerncheck._worker.heap import memcmp
from kerncheck._worker.pages import GuardPages
from kerncheck._worker.stopwatch import Stopwatch
from kerncheck._worker.supervision import SupervisedCall, Supervision

_ALIGNMENT = 256
_GUARD_BYTES = 4096
_GUARD = 0xA5
_LINE_BYTES = 64
_END_BYTES = 1024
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
    """Prepares the case of `request` on the bytes of `arena`, or on pages that have been opened for it."""

    def __init__(
        self,
        backend: BackendFile,
        arrays: NumpyArrays,
        link: DeviceLink,
        request: dict[str, Any],
        arena: Bytes | GuardPages,
    ) -> None:
        self._backend = backend
        self._arrays = arrays = arrays.resident() if "passes" in request else arrays
        self._link = link
        self._case = request["case"]
        self._algorithm = request["algorithm"]
        self._output = request["output"]
        self._pages = arena if isinstance(arena, GuardPages) else None
        is_exact = arrays.on_device and allocates_exactly()
        self._guard_bytes = 0 if is_exact else _GUARD_BYTES
        self._stretches: list[range] = []
        self._blocks: list[tuple[Bytes, Any]] = []
        if not isinstance(arena, GuardPages):
            self._stretches = _exact_stretches(request["tensors"].values()) if is_exact else [range(len(arena))]
            hosts = [arena[stretch.start : stretch.stop] for stretch in self._stretches]
            self._blocks = [(host, arrays.block_for(host)) for host in hosts]
        self._views = {}
        for name, place in request["tensors"].items():
            if self._pages:
                block, offset = arrays.block_for(self._pages.tensor(place)), 0
            else:
                (_, block), offset = self._find(place["byte_offset"])
            self._views[name] = arrays.view(block, place | {"byte_offset": offset})
        if "passes" in request:
            self.run_passes(request["passes"])
        else:
            self._upload()
        # With its guards.
        self._workspace: Any = None
        self._plan = None
        self._has_run = False
        if backend.defines("prepare"):
            self._plan = backend.call("prepare", self._case, self._tensors(), algorithm=self._algorithm)
        self.route = str(self._of_plan("route") or "")
        self.workspace_bytes = 0
        if size := self._of_plan("workspace_bytes"):
            self._add_workspace(size)

    def run(
        self, supervision: Supervision | None = None, patience: float | None = None, *, resident: bool = False
    ) -> dict[str, Any]:
        """Gives the answer to `run`. Only the caller that is judged is supervised."""
        self._poison_workspace()
        start = time.perf_counter()
        if not resident:
            self._upload()
        call = self._supervised(supervision, patience) if supervision else None
        refusal, seconds = {}, 0.0
        try:
            seconds = self._call_kernel(self._arrays.stopwatch(), call=call)
        except NotImplementedError as error:
            # It may have written before it refused.
            refusal = {"status": "unsupported", "message": refusal_text(error).encode(errors="replace").decode()}
        if not resident:
            self.download()
        copy_seconds = max(0.0, time.perf_counter() - start - seconds)
        answer = {"workspace_overrun": self._is_workspace_overrun(), "seconds": seconds, "copy_seconds": copy_seconds}
        if call and call.overrun:
            return {**answer, "workspace_overrun": True, "message": call.overrun}
        return {**answer, **refusal}

    def sample(self, order: Mapping[str, Any], file: Bytes, stopwatch: Stopwatch) -> dict[str, Any]:
        """Gives the answer to `sample`. `file` starts with the arena."""
        if order["reload"]:
            self._poison_workspace()
            self._upload()
        inputs = [(extent["begin"], self._seen(extent)) for extent in order["inputs"]]
        output = self._seen(order["output"])
        size = len(output)
        # The copies push some of the tensors out of the nearest caches, and reading these brings them back.
        tensors = [output, *(seen for _, seen in inputs)] if inputs and not order["evict_bytes"] else []
        tensors = [tensor for tensor in tensors if len(tensor) > 0]
        warm = stopwatch.warm if self._arrays.on_device else lambda tensor: tensor[::_LINE_BYTES].max()
        # The end is copied first, or a thread that is still writing could stay ahead of the copy.
        rest = max(0, size - _END_BYTES)
        parts = [slice(start, stop) for start, stop in ((rest, size), (0, rest)) if start < stop]
        copy_in: Callable[[Any, Bytes], None] = self._link.upload if self._arrays.on_device else np.copyto
        copy_out: Callable[[Bytes, Any], None] = self._link.download if self._arrays.on_device else np.copyto
        seconds: list[float] = []
        differing: list[int] = []
        for index, call in enumerate(order["calls"]):
            for begin, seen in inputs:
                copy_in(seen, file[call["frame"] + begin :][: len(seen)])
            for tensor in tensors:
                warm(tensor)
            kept = file[order["kept"] + len(differing) * size :][:size]
            seconds.append(self._call_kernel(stopwatch, order["evict_bytes"]))
            for part in parts:
                copy_out(kept[part], output[part])
            if memcmp(kept.ctypes.data, file[call["expected"] :].ctypes.data, size) != 0:
                differing.append(index)
        self.download()
        answer = {"workspace_overrun": self._is_workspace_overrun(), "call_seconds": seconds, "differing": differing}
        return answer | stopwatch.take_readings(len(seconds))

    def download(self) -> None:
        for host, block in self._blocks if self._arrays.on_device else []:
            self._link.download(host, block)

    def run_passes(self, place: int) -> None:
        self._link.run_passes(place, self._blocks[0][1])

    def release(self) -> None:
        self._backend.call("release", self._plan)

    def _find(self, place: int) -> tuple[tuple[Bytes, Any], int]:
        """The bytes and the block that hold a place in the arena, and its place in them."""
        index = next(index for index, stretch in enumerate(self._stretches) if place in stretch)
        return self._blocks[index], place - self._stretches[index].start

    def _seen(self, extent: Mapping[str, int]) -> Any:
        """What the kernel sees of these bytes of the arena."""
        (host, block), offset = self._find(extent["begin"])
        return (block if self._arrays.on_device else host)[offset:][: extent["end"] - extent["begin"]]

    def _upload(self) -> None:
        for host, block in self._blocks if self._arrays.on_device else []:
            self._link.upload(block, host)

    def _poison_workspace(self) -> None:
        if self._pages:
            self._pages.before_run()
        elif self._workspace is not None:
            self._workspace[:] = _GUARD
            self._workspace[self._guard_bytes :][: self.workspace_bytes] = _POISON

    def _is_workspace_overrun(self) -> bool:
        if self._pages:
            return self._pages.is_workspace_overrun()
        if self._workspace is None or self._guard_bytes == 0:
            return False
        guards = [
            self._workspace[first:][: self._guard_bytes] for first in (0, self._guard_bytes + self.workspace_bytes)
        ]
        return any(bool((guard != _GUARD).any()) for guard in guards)

    def _supervised(self, supervision: Supervision, patience: float | None) -> SupervisedCall:
        is_first, self._has_run = not self._has_run, True
        inputs = [view for name, view in self._views.items() if name not in (self._output, "workspace")]
        is_empty = any(0 in view.shape for view in self._views.values())
        return SupervisedCall(supervision, inputs, is_empty=is_empty, is_first=is_first, patience=patience)

    def _call_kernel(self, stopwatch: Stopwatch, evict_bytes: int = 0, call: SupervisedCall | None = None) -> float:
        """Leaves the output in its tensor, and gives the seconds until it had been computed."""
        tensors = self._tensors()
        output = tensors[self._output]
        if evict_bytes:
            self._arrays.evict(evict_bytes)
        stopwatch.start()
        try:
            result = call.run(lambda: self._compute(tensors)) if call else self._compute(tensors)
        except BaseException:
            stopwatch.cancel()
            raise
        seconds = stopwatch.stop()
        self._keep(result, output, tensors, call)
        return seconds

    def _compute(self, tensors: dict[str, Any]) -> Any:
        result = self._backend.call("run", self._case, tensors, plan=self._plan, algorithm=self._algorithm)
        if hasattr(result, "block_until_ready"):  # JAX returns before it has computed.
            result.block_until_ready()
        elif hasattr(result, "shape") or hasattr(result, "__dlpack__"):
            # A lazy array computes when it is converted.
            result = self._arrays.converted(result)
        return result

    def _store(self, result: Any, call: SupervisedCall | None) -> None:
        """What the kernel left unwritten in an output of its own stays so in ours, where the harness finds it."""
        view = self._views[self._output]
        is_like_ours = self._arrays.is_writable and type(result) is type(view) and result.shape == view.shape
        suspects = call.suspects(result, self._arrays.name) if call and is_like_ours else None
        if call is None or suspects is None:
            self._arrays.store(view, result)
            return
        # The second call may write into the same memory.
        result = result.copy() if isinstance(result, np.ndarray) else result.detach().clone()
        unwritten = call.unwritten(suspects, lambda: self._compute(self._tensors()))
        old = view[unwritten]
        self._arrays.store(view, result)
        view[unwritten] = old

    def _keep(self, result: Any, output: Any, tensors: dict[str, Any], call: SupervisedCall | None) -> None:
        if hasattr(result, "shape") or hasattr(result, "__dlpack__"):
            if result is not output or not self._arrays.is_writable:
                self._store(result, call)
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
        if "workspace" in self._views:
            raise UsageError("the plan asks for a workspace, so no tensor of the epilogue can have that name")
        self.workspace_bytes = int(size)
        if self._pages:
            host, self._guard_bytes = self._pages.workspace(int(size)), 0
        else:
            host = aligned_zeros(int(size) + 2 * self._guard_bytes)
        block = self._arrays.block_for(host)
        if self._arrays.is_writable:
            self._workspace = block if self._arrays.on_device else host
        else:
            # The kernel gets only copies of it, so it is poisoned once, and has no guards to check.
            host[:] = _POISON
            if self._arrays.on_device:
                self._link.upload(block, host)
        place = TensorPlace(
            dtype="u8",
            element="uint8",
            element_bytes=1,
            shape=[int(size)],
            strides=[1],
            byte_offset=self._guard_bytes,
            slot=-1,
        )
        self._views["workspace"] = self._arrays.view(block, place)
