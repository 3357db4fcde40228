"""PyTorch's convolutions, their gradients, torch.fft and its matmuls, on tensors with the case's own strides."""

from collections.abc import Callable
from typing import Any

import torch

from kerncheck._case import Case, low_padding
from kerncheck.backends import fft_module, matmul, torch_quantized
from kerncheck.backends.framework import (
    BARE_CONVOLUTION,
    Bug,
    chosen_memory,
    factors_and_output,
    known_findings,
    limit_output_padding,
)
from kerncheck.backends.torch_epilogue import apply_epilogue

_FLOATS = "dtype=f16|bf16|f32|f64|c64|c128"
_CONVOLUTION = f"{BARE_CONVOLUTION}, {_FLOATS}, padding>=0, epilogue=any"
_DIRECT_OPS = "op=conv_forward|conv_backward_data|conv_backward_filter"
_MIXED = f"{BARE_CONVOLUTION}, dtype=mixed, x_dtype=f32|c64, w_dtype=f32|c64, y_dtype=f32|c64, bias=false, padding>=0"
_DOMAIN = [
    f"{_CONVOLUTION}, {_DIRECT_OPS}, symmetric_padding=true",
    f"{_CONVOLUTION}, op=conv_transpose, symmetric_padding=true",
    f"{_CONVOLUTION}, {_DIRECT_OPS}, named_padding=same, stride=1",
    f"{_CONVOLUTION}, {_DIRECT_OPS}, padding_mode=reflect|replicate|circular, empty=false",
    f"{BARE_CONVOLUTION}, op=conv_backward_bias, dtype=f16|bf16|f32|f64, padding>=0, symmetric_padding=true",
    f"{_MIXED}, {_DIRECT_OPS}|conv_transpose, symmetric_padding=true",
    f"{fft_module.DOMAIN}, dtype=f32|f64",
    f"{matmul.BARE}, {_FLOATS}, epilogue=any",
    f"{matmul.LINEAR}, {_FLOATS}, epilogue=any",
    f"{matmul.SCALED}, {_FLOATS}, rank<=3, equal_ranks=true, shared_factor=none, epilogue=any",
]
_FP8 = "f8e4m3|f8e5m2"
_FP8_MATMUL = "op=matmul, alpha=1, beta=0, activation=none, rank=2"
_CPU_DOMAIN = [
    f"{_FP8_MATMUL}, dtype={_FP8}",
    f"{_FP8_MATMUL}, x_dtype={_FP8}, w_dtype={_FP8}, y_dtype=f16|bf16|f32, epilogue=any",
    *(torch_quantized.DOMAIN if torch_quantized.ENGINES else []),
]

_RELEASES = ("2.13", "2.16")
_RELEASE_OF_CI = ("2.13", "2.13")
_SATURATED_PAIRS = "on a processor without VNNI, FBGEMM saturates each pair of u8 by i8 products to 16 bits"
_BUGS = [
    Bug(
        "conv_forward conv_backward_data conv_backward_filter",
        "error",
        "channels <= 0",
        "with no input channels, the output has no channels either",
        _RELEASES,
    ),
    Bug(
        "conv_forward conv_backward_data",
        "wrong_result",
        "layout=channels_last, contiguous=false, groups > 1, group_channels > 1, taps <= 1",
        "a grouped filter with channels last and an unusual stride on an axis of size 1 is read in the wrong order",
        _RELEASE_OF_CI,
    ),
    Bug(
        "conv_forward",
        "crash",
        "dtype=f32, layout=channels_last, bias=true, taps <= 1, stride > 1, dilation > 1, padding != 0",
        "a dilated convolution of one tap with channels last and a bias, whose outputs see only padding, crashes",
        _RELEASE_OF_CI,
    ),
    Bug(
        "conv_backward_bias",
        "wrong_result",
        "channels <= 0",
        "with no input channels, the bias gradient is 0",
        _RELEASE_OF_CI,
    ),
    Bug(
        "conv_backward_bias",
        "precision",
        "16-bit dtype, group_filters <= 1, terms > 32768",
        "with one filter, each thread's share of the bias gradient is rounded to 16 bits",
        _RELEASE_OF_CI,
    ),
    *(
        Bug(op, "wrong_result", f"quantization!=none, {terms} > 1", _SATURATED_PAIRS, _RELEASE_OF_CI, "fbgemm")
        for op, terms in (("conv_forward", "terms"), ("matmul", "k"))
    ),
    Bug(
        "conv_forward",
        "wrong_result",
        "quantization!=none, epilogue!=none, filters > 1, output_image > 1",
        "QNNPACK's clamp reorders a tensor that has its channels last, as a convolution's output does",
        _RELEASE_OF_CI,
        "qnnpack",
    ),
    Bug(
        "conv_backward_filter",
        "wrong_result",
        "dtype=bf16, stride > 1",
        "oneDNN's bf16 filter gradient multiplies memory beyond x by zero, so a NaN there spoils it",
        _RELEASES,
    ),
    Bug(
        "conv_backward_filter conv_backward_data conv_transpose",
        "wrong_result",
        "dtype=bf16, a NaN or infinity in the input",
        "oneDNN's bf16 kernels spread an infinity to an element that does not depend on it",
        _RELEASE_OF_CI,
    ),
    Bug(
        "conv_forward",
        "wrong_result",
        "dtype=bf16, rank > 2, layout=channels_last, padding != 0",
        "a padded 3-D bf16 convolution with channels last drops taps",
        _RELEASES,
    ),
    *(
        Bug(
            "conv_backward_filter",
            "wrong_result",
            f"dtype=bf16, rank > 2, layout={layout}, padding != 0",
            "the filter gradient of a padded 3-D bf16 convolution reads before x",
            releases,
        )
        for layout, releases in (("channels_last", _RELEASES), ("channels_first", _RELEASE_OF_CI))
    ),
    Bug(
        "conv_backward_filter",
        "error",
        "contiguous=false, rank <= 2, channels > 1",
        'a filter with an unusual stride on an axis of size 1 gets "grad_weight must be contiguous"',
        _RELEASES,
    ),
    Bug(
        "conv_backward_filter",
        "wrong_result",
        "complex dtype, contiguous=false, groups > 1, taps = 1",
        "the grouped complex filter gradient changes with the strides of x",
        _RELEASES,
    ),
    Bug("fft_c2c fft_r2c fft_c2r", "error", "axis_count > 7", "MKL is given more axes than it takes", _RELEASES),
]


def faults_on_cpu() -> list[dict[str, Any]]:
    return known_findings(_BUGS, torch.__version__)


def describe() -> dict[str, Any]:
    memory = chosen_memory()
    return {
        "name": "torch",
        "versions": {"torch": str(torch.__version__)},
        "arrays": "torch",
        "memory": memory,
        "domain": _DOMAIN + (_CPU_DOMAIN if memory == "host" else []),
        "algorithms": [{"name": name, "class": "unknown"} for name in ("default", "autograd")],
        "known_findings": faults_on_cpu() if memory == "host" else [],
    }


def supports(case: Case) -> list[dict[str, Any]]:
    if case["op"].startswith("fft"):
        return [{"name": "default"}]
    if "quantization" in case:
        return torch_quantized.offers(case)
    if case["op"] == "matmul":
        return _matmul_offers(case)
    limit_output_padding(case, or_dilation=True)
    has_no_filter = 0 in case["w_shape"][: 2 if case["op"] == "conv_transpose" else 1]
    if has_no_filter or (0 in case["x_shape"][2:] and 0 not in case["x_shape"][:2]):
        raise NotImplementedError("PyTorch wants at least one filter, and no empty spatial axis")
    if case["op"] == "conv_backward_bias":
        # On the CPU, only the kernel for dilation keeps its sum in 16 bits.
        dtype = case["dtype"]["y"]
        is_narrow = dtype in ("f16", "bf16") and max(case["dilation"]) > 1 and chosen_memory() == "host"
        return [{"name": "default", "class": "direct", **({"accumulator": dtype} if is_narrow else {})}]
    factors, output = factors_and_output(case)
    dtype = case["dtype"][output]
    if all(case["dtype"][name] != dtype for name in factors):
        raise NotImplementedError("PyTorch gives no complex output from two real factors")
    has_autograd = _is_gradient(case) and set(case["dtype"].values()) <= {"c64", "c128"}
    names = ["default", "autograd"] if has_autograd else ["default"]
    if chosen_memory() == "cuda":
        takes_tf32 = dtype in ("f32", "c64") and torch.backends.cudnn.allow_tf32
        return [{"name": name, "input_rounding": "tf32" if takes_tf32 else "none"} for name in names]
    if dtype in ("f16", "bf16") and case["op"] != "conv_forward":
        # Its own CPU kernels round to 16 bits after each tap or image; see docs/backends.md.
        return [{"name": "default", "accumulator": dtype, "class": "direct"}]
    return [{"name": name} for name in names]


def run(case: Case, tensors: dict[str, Any], algorithm: str) -> Any:
    if case["op"].startswith("fft"):
        return fft_module.transform(torch.fft, case, tensors["x"])
    if "quantization" in case:
        return torch_quantized.run(case, tensors, algorithm)
    if case["op"] == "conv_backward_bias":
        return _bias_gradient(case, tensors["y"])
    product = _multiply(case, tensors) if case["op"] == "matmul" else _convolution_or_gradient(case, tensors, algorithm)
    return apply_epilogue(case, product, tensors) if "epilogue" in case else product


def _convolution_or_gradient(case: Case, tensors: dict[str, Any], algorithm: str) -> Any:
    pads_apart = "padding_mode" in case or any(low != high for low, high in case["padding"])
    if _is_gradient(case) and (algorithm == "autograd" or pads_apart):
        return _gradient_by_autograd(case, tensors)
    factors, output = factors_and_output(case)
    first, second = (tensors[name] for name in factors)

    def product(a: Any, b: Any) -> Any:
        if _is_gradient(case):
            return _real_gradient(case, a, b)
        return _convolve(case, a, b, tensors.get("bias"))

    if first.dtype == second.dtype and not (first.is_complex() and _is_gradient(case)):
        return product(first, second)
    if case["op"] == "conv_backward_filter":
        return _by_parts(lambda y, x: product(x, y), second, first, tensors[output], conjugates=True)
    return _by_parts(product, first, second, tensors[output], conjugates=_is_gradient(case))


def _matmul_offers(case: Case) -> list[dict[str, Any]]:
    if chosen_memory() == "host":
        return matmul.offers()
    takes_tf32 = case["dtype"]["y"] in ("f32", "c64") and torch.backends.cuda.matmul.allow_tf32
    return matmul.offers(input_rounding="tf32" if takes_tf32 else "none", truncates=True)


def _multiply(case: Case, tensors: dict[str, Any]) -> Any:
    x, w = tensors["x"], tensors["w"]
    if x.dtype != tensors["y"].dtype:
        one = torch.ones(())
        return torch._scaled_mm(x, w, one, one, tensors.get("bias"), out_dtype=tensors["y"].dtype)
    if case["bias"]:
        return torch.nn.functional.linear(x, w.T, tensors["bias"])
    if not matmul.is_scaled(case):
        return torch.matmul(x, w)
    function = torch.addmm if x.ndim == 2 else torch.baddbmm
    return function(tensors["y"], x, w, alpha=matmul.scalar(case, "alpha"), beta=matmul.scalar(case, "beta"))


def _is_gradient(case: Case) -> bool:
    return case["op"] in ("conv_backward_data", "conv_backward_filter")


def _by_parts(product: Callable[[Any, Any], Any], a: Any, b: Any, out: Any, *, conjugates: bool) -> Any:
    """What PyTorch has no call for: a real by a complex factor, and a complex gradient without the forward pass.

    `conjugates` applies to b. Two complex factors take three real products, as in PyTorch's own complex convolution.
    """

    def join(real: Any, imag: Any) -> Any:
        # PyTorch would resize the output to fit a result of the wrong shape, and so hide that.
        return torch.complex(real, imag, out=out if real.shape == out.shape else None)

    if not b.is_complex():
        return join(product(a.real, b), product(a.imag, b))
    b_imag = -b.imag if conjugates else b.imag
    if not a.is_complex():
        return join(product(a, b.real), product(a, b_imag))
    reals, imags = product(a.real, b.real), product(a.imag, b_imag)
    sums = product(a.real + a.imag, b.real + b_imag)
    return join(reals - imags, sums.sub_(reals).sub_(imags))


def _real_gradient(case: Case, first: Any, second: Any) -> Any:
    """Of x from y and w, or of w from x and y."""
    settings = case["stride"], low_padding(case), case["dilation"], case["groups"]
    if case["op"] == "conv_backward_data":
        return getattr(torch.nn.grad, f"conv{first.ndim - 2}d_input")(case["x_shape"], second, first, *settings)
    return getattr(torch.nn.grad, f"conv{first.ndim - 2}d_weight")(first, case["w_shape"], second, *settings)


def _bias_gradient(case: Case, y: Any) -> Any:
    """The call that autograd makes, which needs only the shapes of x and w."""
    x, w = (y.new_zeros(1).expand(case[key]) for key in ("x_shape", "w_shape"))
    settings = case["stride"], low_padding(case), case["dilation"], False, case["output_padding"], case["groups"]
    return torch.ops.aten.convolution_backward(y, x, w, case["w_shape"][:1], *settings, [False, False, True])[2]


def _gradient_by_autograd(case: Case, tensors: dict[str, Any]) -> Any:
    # The output stands in for the operand that the case lacks.
    variable = tensors[factors_and_output(case)[1]].zero_().requires_grad_()
    return torch.autograd.grad(_convolve(case, tensors["x"], tensors["w"], None), variable, tensors["y"])[0]


def _convolve(case: Case, x: Any, w: Any, bias: Any) -> Any:
    if case["op"] == "conv_transpose":
        function = getattr(torch.nn.functional, f"conv_transpose{len(case['stride'])}d")
        padding = low_padding(case)
        return function(x, w, bias, case["stride"], padding, case["output_padding"], case["groups"], case["dilation"])
    written = case["as_written"].get("padding")
    if "padding_mode" in case:
        # As torch.nn.Conv2d does.
        x = torch.nn.functional.pad(x, [size for pair in case["padding"][::-1] for size in pair], case["padding_mode"])
        written = 0
    elif written is None or (written == "same" and max(case["stride"]) > 1):
        written = low_padding(case)
    function = getattr(torch.nn.functional, f"conv{len(case['stride'])}d")
    return function(x, w, bias, case["stride"], written, case["dilation"], case["groups"])
