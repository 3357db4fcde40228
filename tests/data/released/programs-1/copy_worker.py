#!/usr/bin/env python3
"""A whole worker, as a pattern for another language: kerncheck check --backend worker:copy_worker.py

Its kernel is the simplest there is: an FFT over no axes, which is a copy.
"""

import json
import math
import mmap
import socket

SOCKET, ARENA = 3, 4
COMPLEX64_BYTES = 8

channel = socket.socket(fileno=SOCKET)
for line in channel.makefile("rb"):
    request = json.loads(line)
    answer: dict[str, object] = {"status": "ok"}
    if request["call"] == "describe":
        answer["description"] = {"name": "copy", "domain": "plain, op=fft_c2c, axis_count=0, last_axes=any"}
    elif request["call"] == "prepare":
        arena = mmap.mmap(ARENA, request["arena_bytes"])
        x, y = request["tensors"]["x"], request["tensors"]["y"]
    elif request["call"] == "run":
        arena.move(y["byte_offset"], x["byte_offset"], COMPLEX64_BYTES * math.prod(x["shape"]))
    elif request["call"] not in ("supports", "release"):
        answer = {"status": "unsupported", "message": f"no call {request['call']}"}
    channel.sendall(json.dumps(answer).encode() + b"\n")
