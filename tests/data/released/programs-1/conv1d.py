"""A backend file: kerncheck check --backend python:conv1d.py"""

from typing import Any

import numpy as np


def describe() -> dict[str, Any]:
    return {"domain": "plain, op=conv_forward, rank=1, stride=any, padding>=0"}


def run(case: dict[str, Any], tensors: dict[str, Any]) -> None:
    x = np.pad(tensors["x"], [(0, 0), (0, 0), *case["padding"]])
    windows = np.lib.stride_tricks.sliding_window_view(x, case["w_shape"][2], axis=2)
    tensors["y"][...] = np.einsum("ncit,kct->nki", windows[:, :, :: case["stride"][0]], tensors["w"])
