"""A Python backend of a few lines, for a test to give a fault."""

import sys
from pathlib import Path


def pointwise_kernel(body):
    """A right kernel for one tap and one channel, with `body` run before it returns y."""
    domain = "plain, op=conv_forward, rank=1, batch=1, channels=1, filters=1, taps=1, size<60"
    Path("mine.py").write_text(
        "import os, subprocess, time\n"
        "calls, shapes = 0, []\n"
        f"def describe(): return {{'domain': {domain!r}}}\n"
        "def run(case, tensors):\n"
        "    global calls\n"
        "    calls += 1\n"
        "    y = tensors['x'] * tensors['w']\n"
        + "".join(f"    {line}\n" for line in body.splitlines())
        + "    return y\n"
    )
    return ("--backend", "python:mine.py", "--backend-env", f"KERNCHECK_PYTHON={sys.executable}")
