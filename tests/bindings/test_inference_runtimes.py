"""The ready backends `openvino` and `litert`, on one ordinary case for each way in which an adapter writes a model."""

import importlib.util
import json
from pathlib import Path
from typing import Any

import pytest
from installed_command import Command

_EPILOGUES = [
    ["relu", {"fn": "mul", "tensor": "gamma", "per": "channel"}, {"fn": "add", "tensor": "skip", "per": "element"}],
    [{"fn": "clamp", "min": 0, "max": 6}, {"fn": "sub", "value": 2}, {"fn": "leaky_relu", "slope": 0.125}],
    ["relu", {"fn": "add", "step": 0}, {"fn": "clamp", "min": -2, "max": 3}],
]
_CONVOLUTIONS = [
    {"op": "conv_forward", "x_shape": [2, 3, 9], "w_shape": [4, 3, 3], "padding": [[2, 1]], "dilation": 2},
    {"op": "conv_forward", "x_shape": [1, 4, 6, 7], "w_shape": [6, 2, 3, 2], "groups": 2, "stride": [1, 2]},
    {"op": "conv_forward", "x_shape": [1, 3, 6, 5], "w_shape": [6, 1, 3, 3], "groups": 3, "padding": "same"},
    {"op": "conv_forward", "x_shape": [1, 2, 5, 4], "w_shape": [3, 2, 3, 3], "padding": 1, "padding_mode": "reflect"},
    {"op": "conv_forward", "x_shape": [1, 2, 4, 5, 6], "w_shape": [3, 2, 1, 2, 3], "stride": [1, 2, 3], "bias": True},
    {"op": "conv_transpose", "x_shape": [1, 2, 3, 4], "w_shape": [2, 3, 3, 3], "stride": 2, "padding": 1}
    | {"output_padding": 1, "bias": True},
    {"op": "conv_transpose", "x_shape": [1, 2, 2, 3, 4], "w_shape": [2, 3, 2, 2, 3], "stride": [2, 1, 2]},
    *({"op": "conv_forward", "x_shape": [1, 2, 4, 3], "w_shape": [3, 2, 2, 2], "epilogue": e} for e in _EPILOGUES),
]
_OTHERS = [
    {"op": "matmul", "x_shape": [2, 3, 5], "w_shape": [5, 4], "strides": {"w": [1, 5]}, "bias": True},
    {"op": "matmul", "x_shape": [2, 3, 5], "w_shape": [2, 5, 4], "strides": {"x": [15, 1, 3]}, "epilogue": ["relu"]},
    {"op": "fft_r2c", "shape": [3, 4, 8], "axes": [1, 2]},
]
# With sums of one term, which no instruction set saturates.
_QUANTIZED = [
    case
    | {"dtype": "i8", "bias": True, "epilogue": [{"fn": "clamp", "min": -90, "max": 100}]}
    | {"quantization": {"x_zero_point": 3, "y_zero_point": -5, "scale": [2**-5, 2**-6, 2**-7]}}
    for case in (
        {"op": "conv_forward", "x_shape": [1, 1, 4, 5], "w_shape": [3, 1, 1, 1]},
        {"op": "matmul", "x_shape": [6, 1], "w_shape": [1, 3]},
    )
]
_COMPLEX_FFTS = [
    {"op": "fft_c2c", "shape": [4, 3, 8], "axes": [-1, 0]},
    {"op": "fft_c2c", "shape": [8], "forward": False, "norm": "by_n"},
    {"op": "fft_c2r", "shape": [4, 8], "norm": "by_n"},
]


def check_cases(command: Command, backend: str, cases: list[dict[str, Any]], *options: str) -> dict[str, Any]:
    if importlib.util.find_spec("ai_edge_litert" if backend == "litert" else backend) is None:
        pytest.skip(f"needs {backend}")
    Path("cases.json").write_text(json.dumps(cases))
    ended = command.run("check", "--backend", backend, "--suite", "cases.json", *options)
    assert ended.status == 0, ended.output
    return ended.report


def test_openvino_computes_each_kind_of_case(command: Command) -> None:
    cases = _CONVOLUTIONS + _OTHERS + _QUANTIZED + _COMPLEX_FFTS
    report = check_cases(command, "openvino", cases, "--algo", "all")
    assert report["summary"]["passed"] == len(cases)
    assert {row["algorithm"] for row in report["accuracy"]} == {"constant_weights", "weights_as_inputs", "default"}


def test_litert_computes_each_kind_of_case(command: Command) -> None:
    cases = [
        case | {"layout": "channels_last"} if "conv" in case["op"] else case for case in _CONVOLUTIONS + _QUANTIZED
    ]
    report = check_cases(command, "litert", cases + _OTHERS, "--algo", "default")
    assert report["summary"]["passed"] == len(cases + _OTHERS)


def test_check_judges_the_kernels_that_litert_falls_back_on(command: Command) -> None:
    report = check_cases(command, "litert", _OTHERS[:1])
    assert {row["algorithm"] for row in report["accuracy"]} == {"default", "builtin"}


def test_openvino_loads_no_telemetry(command: Command) -> None:
    Path("openvino_telemetry.py").write_text(f"open({str(Path('loaded').resolve())!r}, 'w')\nraise ImportError")
    check_cases(command, "openvino", _COMPLEX_FFTS[:1], "--backend-env", f"PYTHONPATH={Path.cwd()}")
    assert not Path("loaded").exists()
