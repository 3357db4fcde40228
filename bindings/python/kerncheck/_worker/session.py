"""The state of a worker between requests."""

import contextlib
import functools
import mmap
import platform
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kerncheck._worker.arrays import Bytes, CupyArrays, NumpyArrays, TorchArrays
from kerncheck._worker.backend_file import BackendFile
from kerncheck._worker.blocking_stopwatch import stopwatch_for_samples
from kerncheck._worker.caller import Caller, aligned_zeros
from kerncheck._worker.device_link import DeviceLink
from kerncheck._worker.errors import UsageError
from kerncheck._worker.heap import ScatteredHeap
from kerncheck._worker.pages import GuardPages
from kerncheck._worker.stopwatch import Stopwatch
from kerncheck._worker.supervision import Supervision

ARENA_DESCRIPTOR = 4
_BUILT_IN_BACKENDS = Path(__file__).resolve().parents[1] / "backends"

Message = dict[str, Any]


class Session:
    def __init__(self, path: Path) -> None:
        self._heap = ScatteredHeap()
        self._heap.scatter()
        # A framework's own operators mostly allocate behind its allocator's back.
        is_framework = path.resolve().parent == _BUILT_IN_BACKENDS and path.stem.endswith("_backend")
        self._supervision = Supervision(watches_allocations=not is_framework)
        self._backend = BackendFile(path)
        self._arrays = NumpyArrays()
        self._link = DeviceLink(self._arrays)
        self._dtypes: Message = {}
        self._arena: Bytes = np.zeros(0, np.uint8)
        # The arena with the frames behind it.
        self._file = self._arena
        self._pages: GuardPages | None = None
        self._prepare_request: Message = {}
        self._has_sampled = False
        # The first works on the arena. The others are its rivals, on bytes of their own.
        self._callers: list[Caller] = []

    def answer(self, request: Message) -> Message:
        try:
            return self._dispatch(request) | self._link.take_traffic()
        except Exception:
            if self._pages:
                self._pages.note_failure()
            raise
        finally:
            if self._pages and not self._callers:
                self._pages.close()

    def _dispatch(self, request: Message) -> Message:
        match request["call"]:
            case "describe":
                return self._describe(request)
            case "supports":
                return self._supports(request)
            case "prepare":
                return self._prepare(request)
            case "run":
                return {**self._run(request), **self._supervision.news()}
            case "sample":
                return self._sample(request)
            case "limits":
                return self._stopwatch.measure_limits()
            case "passes":
                (self._callers[0] if self._callers else self._link).run_passes(request["passes"])
                return {}
            case "download":
                self._callers[0].download()
                return {}
            case "release":
                return self._release()
            case other:
                raise NotImplementedError(f"the Python worker has no call {other}")

    def _describe(self, request: Message) -> Message:
        given = self._backend.call("describe") if self._backend.defines("describe") else {}
        if not isinstance(given, Mapping):
            raise UsageError(f"describe must return a dict, not {given!r}")
        description = dict(given)
        library = description.pop("arrays", "torch" if self._supervision.triton.has_kernels else "numpy")
        if library == "torch":
            self._describe_triton(description)
        memory = description.setdefault("memory", "cuda" if library == "cupy" else "host")
        if not self._dtypes:
            self._arrays = _array_library(library, memory)
            self._link = DeviceLink(self._arrays)
            self._dtypes = request["dtypes"]
            # A kernel that gets copies of the tensors never comes near their pages.
            if self._arrays.is_writable and not self._arrays.on_device:
                self._pages = GuardPages.load()
        description.setdefault("device", self._arrays.device_name)
        if library != "numpy":
            # A framework loads and compiles much on first use, which must not count as a hang.
            description.setdefault("compiles_on", [])
        if isinstance(versions := description.get("versions", {}), Mapping):
            description["versions"] = {"python": platform.python_version(), **versions}
        return {"description": description, "guard_pages": self._pages.reach if self._pages else "none"}

    def _describe_triton(self, description: Message) -> None:
        triton = self._supervision.triton
        if not triton.has_kernels:
            return
        if isinstance(versions := description.get("versions", {}), Mapping):
            description["versions"] = {**versions, "triton": sys.modules["triton"].__version__}
        if triton.interpreter:
            description["interpreted"] = True
            description["caveats"] = [*description.get("caveats", ()), *sorted(triton.interpreter.caveats)]
        if triton.interpreter and not triton.has_gpu:
            description["memory"] = "host"
        elif triton.has_gpu and not triton.interpreter:
            description.setdefault("memory", "cuda")

    def _admit(self, request: Message) -> None:
        for place in request["tensors"].values():
            row = self._dtypes[place["dtype"]]
            place.update(element=row["python"], element_bytes=row["bytes"])
        self._arrays.admit(request["tensors"].values())

    def _supports(self, request: Message) -> Message:
        self._admit(request)
        offers = self._backend.call("supports", request["case"], algorithm=request["algorithm"])
        if offers is None or offers is True:
            return {}
        if not isinstance(offers, (list, tuple, bool, np.bool_)):
            raise UsageError(f"supports must return a bool, None or a list of algorithms, not {offers!r}")
        if not offers:
            raise NotImplementedError(f"supports returned {offers}")
        if not isinstance(offers, (list, tuple)):
            return {}
        return {"algorithms": [{"name": offer} if isinstance(offer, str) else offer for offer in offers]}

    def _prepare(self, request: Message) -> Message:
        self._admit(request)
        self._heap.scatter()
        self._prepare_request = request
        self._has_sampled = False
        self._callers = [Caller(self._backend, self._arrays, self._link, request, self._memory_for(request))]
        return {"route": self._callers[0].route, "workspace_bytes": self._callers[0].workspace_bytes}

    def _memory_for(self, request: Message) -> Bytes | GuardPages:
        if self._pages and "page_plan" in request:
            self._pages.open(request["page_plan"])
            return self._pages
        size = request["arena_bytes"]
        if size > self._arena.size:
            self._arena = np.frombuffer(mmap.mmap(ARENA_DESCRIPTOR, size), np.uint8)
        return self._arena[:size]

    def _run(self, request: Message) -> Message:
        # Triton's interpreter keeps the state of a launch in globals.
        rivals = 0 if self._supervision.triton.interpreter else request.get("rivals", 0)
        if rivals == 0:
            return self._callers[0].run(self._supervision, request.get("patience"), resident="resident" in request)
        while len(self._callers) <= rivals:
            private = aligned_zeros(self._prepare_request["arena_bytes"])
            self._callers.append(Caller(self._backend, self._arrays, self._link, self._prepare_request, private))
        started = threading.Barrier(rivals + 1)
        done = threading.Event()
        threads = [
            threading.Thread(target=_compete, args=(rival, started, done)) for rival in self._callers[1 : rivals + 1]
        ]
        for thread in threads:
            thread.start()
        try:
            started.wait()
            return {**self._callers[0].run(self._supervision), "rivals": rivals}
        finally:
            done.set()
            for thread in threads:
                thread.join()

    @functools.cached_property
    def _stopwatch(self) -> Stopwatch:
        return stopwatch_for_samples(self._arrays)

    def _sample(self, request: Message) -> Message:
        if request["file_bytes"] > self._file.size:
            self._file = np.frombuffer(mmap.mmap(ARENA_DESCRIPTOR, request["file_bytes"]), np.uint8)
        if not self._has_sampled:
            self._stopwatch.begin_plan()
        self._has_sampled = True
        return self._callers[0].sample(request, self._file, self._stopwatch)

    def _release(self) -> Message:
        callers, self._callers = self._callers, []
        for caller in callers:
            caller.release()
        return {}


def _array_library(name: str, memory: str) -> NumpyArrays:
    if name == "torch":
        return TorchArrays(memory)
    if name == "jax":
        from kerncheck._worker.jax_arrays import JaxArrays

        return JaxArrays(memory)
    if name not in ("numpy", "cupy"):
        raise UsageError(f"arrays must be numpy, torch, jax or cupy, not {name!r}")
    if (name == "cupy") != (memory == "cuda"):
        raise UsageError(f"{name} arrays cannot be in {memory} memory")
    return CupyArrays() if name == "cupy" else NumpyArrays()


def _compete(rival: Caller, started: threading.Barrier, done: threading.Event) -> None:
    started.wait()
    # Only the first caller is judged. A rival that fails has nothing more to contribute.
    with contextlib.suppress(Exception):
        while not done.is_set():
            rival.run()
            time.sleep(0)  # Hands over the interpreter, or the judged caller would wait 5 ms at every step.
