"""Shows, without kerncheck, what docs/faults.md lists for OpenVINO. Give names to run only those."""

import importlib
import os
import resource
import signal
import sys
from typing import Any

import numpy as np

# Importing its model converter would send a usage event.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
openvino = importlib.import_module("openvino")
ops = openvino.opset13


def compiled(output: Any, parameter: Any) -> Any:
    model = openvino.Model([output], [parameter])
    return openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


def infer(build: Any, x: Any) -> Any:
    parameter = ops.parameter(x.shape, x.dtype)
    return compiled(build(parameter), parameter)(x)[0]


def ones(*shape: int) -> Any:
    return np.ones(shape, np.float32)


def wide_padding_reads_beyond_the_row() -> tuple[bool, str]:
    y = infer(lambda x: ops.convolution(x, ones(1, 1, 1, 2), [1, 1], [0, 3], [0, 3], [1, 1]), ones(1, 1, 8, 1))
    want, got = [0, 0, 1, 1, 0, 0], y[0, 0, 0].tolist()
    return got != want, f"want {want}, got {got}"


def strided_conv3d_of_one_channel() -> tuple[bool, str]:
    def convolution(x: Any) -> Any:
        return ops.convolution(x, ones(1, 1, 2, 1, 3), [1, 1, 2], [0, 0, 0], [0, 0, 0], [1, 1, 1])

    got = infer(convolution, ones(2, 1, 2, 3, 3))[0].ravel().tolist()
    return got != [6, 6, 6], f"want [6, 6, 6], got {got}"


def output_padding_that_cancels_padding() -> tuple[bool, str]:
    def transposed(x: Any) -> Any:
        return ops.convolution_backprop_data(x, ones(1, 1, 1), [1], pads_begin=[1], pads_end=[0], output_padding=[1])

    got = infer(transposed, np.array([[[1, 2, 3]]], np.float32)).ravel().tolist()
    return got != [2, 3, 0], f"want [2, 3, 0], got {got}"


def activation_of_only_padding_crashes() -> tuple[bool, str]:
    if os.fork() == 0:
        infer(lambda x: ops.relu(ops.convolution(x, ones(2, 1, 1), [2], [1], [1], [2])), ones(2, 1, 1))
        os._exit(0)
    ending = os.WTERMSIG(os.wait()[1])
    return ending == signal.SIGSEGV, f"signal {ending}"


def dft_error(length: int) -> int:
    """The relative error, in units of f32's roundoff."""
    x = np.random.default_rng(0).standard_normal((length, 2)).astype(np.float32)
    want = np.fft.fft(x.astype(float) @ [1, 1j])
    got = infer(lambda x: ops.dft(x, np.array([0])), x) @ [1, 1j]
    return round(float(np.linalg.norm(got - want) / np.linalg.norm(want)) * 2**24)


def dft_loses_digits() -> tuple[bool, str]:
    errors = {length: dft_error(length) for length in (1024, 1000)}
    return errors[1000] > 100, f"error in roundoffs, by length: {errors}"


def rdft_cost(length: int) -> tuple[int, int]:
    """The relative error in roundoffs, and the megabytes by which the process's peak grows."""
    x = np.random.default_rng(0).standard_normal(length).astype(np.float32)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    got, want = infer(lambda x: ops.rdft(x, np.array([0])), x) @ [1, 1j], np.fft.rfft(x.astype(float))
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return round(float(np.linalg.norm(got - want) / np.linalg.norm(want)) * 2**24), grown // 1000


def rdft_is_quadratic() -> tuple[bool, str]:
    costs = {length: rdft_cost(length) for length in (8192, 6561)}
    return costs[6561][1] > 100, f"roundoffs and megabytes, by length: {costs}"


def softplus_of_negative_arguments() -> tuple[bool, str]:
    x = np.linspace(-20, -8, 32, dtype=np.float32).reshape(1, 2, 16)
    y = infer(lambda x: ops.softplus(ops.convolution(x, np.eye(2, dtype=np.float32)[..., None], [1], [0], [0], [1])), x)
    want = np.log1p(np.exp(x.astype(float)))
    worst = np.argmax(abs(y - want))
    detail = f"at {x.flat[worst]:.4g}, want {want.flat[worst]:.3g}, got {y.flat[worst]:.3g}"
    return bool(abs(y - want).max() > 5e-7), detail


def quantized_model(product: Any, x: Any, w: Any, scale: Any) -> Any:
    """product(x, w * scale), in a model of the form that gets int8 kernels."""
    parameter = ops.parameter(x.shape, x.dtype)
    x_float = ops.multiply(ops.convert(parameter, np.float32), np.float32(1))
    w_float = ops.multiply(ops.convert(ops.constant(w), np.float32), np.array(scale, np.float32))
    y = ops.fake_quantize(product(x_float, w_float), *np.array([0, 255, 0, 255], np.float32), levels=256)
    return compiled(y, parameter)


def quantized(product: Any, x: Any, w: Any) -> int:
    """The first element of product(x, w) / 1024."""
    return int(quantized_model(product, x, w, 1 / 1024)(x)[0].flat[0])


def int8_pairs_saturate() -> tuple[bool, str]:
    x, w = np.full((1, 4, 1), 255, np.uint8), np.full((4, 4, 1), 127, np.int8)
    found = {
        "Convolution": quantized(lambda x, w: ops.convolution(x, w, [1], [0], [0], [1]), x, w),
        "ConvolutionBackpropData": quantized(lambda x, w: ops.convolution_backprop_data(x, w, [1]), x, w),
        "MatMul": quantized(lambda x, w: ops.matmul(x, w, False, False), x[..., 0], w[..., 0]),
    }
    return any(value != 127 for value in found.values()), f"want 127, got {found}"


def transposed_int8_pairs_saturate() -> tuple[bool, str]:
    def padded(x: Any, w: Any) -> Any:
        return ops.convolution_backprop_data(x, w, [1], pads_begin=[0], pads_end=[1])

    def dilated(x: Any, w: Any) -> Any:
        return ops.convolution_backprop_data(x, w, [2], dilations=[2])

    x = np.full((1, 4, 2), 255, np.uint8)
    got = [quantized(op, x, np.full((4, 4, taps), 127, np.int8)) for op, taps in ((padded, 1), (dilated, 2))]
    return got != [127, 127], f"want [127, 127], got {got}"


def int8_batch_of_weights_loses_its_scales() -> tuple[bool, str]:
    x, w = np.full((2, 1, 1), 8, np.uint8), np.ones((2, 1, 2), np.int8)
    got = quantized_model(lambda x, w: ops.matmul(x, w, False, False), x, w, [[1, 0.5]])(x)[0].ravel().tolist()
    return got != [8, 4, 8, 4], f"want [8, 4, 8, 4], got {got}"


def int8_strided_pointwise_changes_shape() -> tuple[bool, str]:
    x, w = np.ones((1, 1, 3), np.uint8), np.ones((1, 1, 1), np.int8)
    got = list(quantized_model(lambda x, w: ops.convolution(x, w, [2], [0], [1], [1]), x, w, 0.5).output().shape)
    return got != [1, 1, 2], f"want an output of shape [1, 1, 2], got {got}"


print("openvino", openvino.__version__, flush=True)
for bug in (
    # First, as it forks, and the library's threads would not survive that.
    activation_of_only_padding_crashes,
    wide_padding_reads_beyond_the_row,
    strided_conv3d_of_one_channel,
    output_padding_that_cancels_padding,
    dft_loses_digits,
    rdft_is_quadratic,
    softplus_of_negative_arguments,
    int8_pairs_saturate,
    transposed_int8_pairs_saturate,
    int8_batch_of_weights_loses_its_scales,
    int8_strided_pointwise_changes_shape,
):
    if bug.__name__ in (sys.argv[1:] or [bug.__name__]):
        is_present, detail = bug()
        print("present" if is_present else "absent ", bug.__name__, detail, sep="  ")
