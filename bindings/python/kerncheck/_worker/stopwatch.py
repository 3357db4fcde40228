"""Clocks for one call of a kernel."""

import time
from collections.abc import Callable
from typing import Any


class Stopwatch:
    """A steady clock."""

    def __init__(self) -> None:
        self._started = 0.0

    def start(self) -> None:
        self._started = time.perf_counter()

    def stop(self) -> float:
        return time.perf_counter() - self._started


class EventStopwatch(Stopwatch):
    """CUDA events. It waits for the whole device at both ends, so that work on another stream counts too."""

    def __init__(
        self, make_event: Callable[[], Any], synchronize: Callable[[], Any], milliseconds: Callable[[Any, Any], float]
    ) -> None:
        super().__init__()
        self._events = make_event(), make_event()
        self._synchronize = synchronize
        self._milliseconds = milliseconds

    def start(self) -> None:
        self._synchronize()
        self._events[0].record()

    def stop(self) -> float:
        self._synchronize()
        self._events[1].record()
        self._events[1].synchronize()
        return self._milliseconds(*self._events) / 1000
