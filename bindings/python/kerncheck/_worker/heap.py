"""The C library's heap, in which a kernel's scratch arrays lie."""

import ctypes
import os
import random

_CHUNK_COUNT = 512
_SIZE_CLASSES = 10

_libc = ctypes.CDLL(None)
_malloc = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("malloc", _libc))
_free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", _libc))
# Unlike NumPy's comparison, it allocates nothing.
memcmp = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(("memcmp", _libc))


class ScatteredHeap:
    """Holes at random places, so that the alignment of a kernel's scratch differs between workers and averages out."""

    def __init__(self) -> None:
        self._chunks: list[int] = []
        # Its own, as a backend may seed the module's.
        self._random = random.Random()

    def scatter(self) -> None:
        """Makes new holes, if this worker is one that is timed."""
        if "KERNCHECK_SCATTER" not in os.environ:
            return
        while len(self._chunks) < _CHUNK_COUNT:
            self._chunks.append(_malloc(self._random.randint(1, 16 << self._random.randrange(_SIZE_CLASSES))))
        self._random.shuffle(self._chunks)
        while len(self._chunks) > _CHUNK_COUNT // 2:
            _free(self._chunks.pop())
