"""The faults of OpenVINO that examples/framework_bugs/openvino_bugs.py shows."""

from pathlib import Path

from kerncheck.backends.framework import ANY_MESSAGE, Bug

_RELEASES = ("2026.5", "2026.5")
# An experiment costs a compilation for each probe, so a diagnosis of each would take all of a default run's time.
BUGS = [
    Bug(
        "conv_forward",
        "wrong_result out_of_bounds",
        "channels <= 1, filters <= 1, a window of padding alone",
        "with one channel and one filter, an output that sees only padding gets values from beyond its row",
        _RELEASES,
        message=ANY_MESSAGE,
    ),
    Bug(
        "conv_forward",
        "crash",
        "epilogue!=none, a window of padding alone, stride > 1, dilation > 1",
        "a dilated convolution with an activation crashes if its outputs see only padding",
        _RELEASES,
        message=ANY_MESSAGE,
    ),
    Bug(
        "conv_transpose",
        "wrong_result",
        "taps = 1, stride = 1, padding > 0, output_padding > 0",
        "a transposed convolution of one tap ignores padding that its output padding makes up for",
        _RELEASES,
        message=ANY_MESSAGE,
    ),
    Bug(
        "fft_c2c fft_r2c fft_c2r",
        "precision",
        "prime_factor > 2",
        "a transform whose length is no power of two loses digits",
        _RELEASES,
        message=ANY_MESSAGE,
    ),
    Bug(
        "fft_r2c fft_c2r",
        "error",
        "prime_factor > 2",
        "a real transform whose length is no power of two takes memory in the square of that length",
        _RELEASES,
        message="for its twiddle factors",
    ),
    Bug(
        "conv_forward conv_transpose matmul",
        "precision",
        "epilogue has softplus",
        "SoftPlus is off by about 1e-6 for negative arguments, which can be more than its value",
        _RELEASES,
        message=ANY_MESSAGE,
    ),
    Bug(
        "conv_forward",
        "error",
        "quantization!=none, taps = 1, stride > 1, padding > 0",
        "a quantized convolution of one tap with a stride and padding is compiled to an output of another shape",
        _RELEASES,
        message="infers an output of shape",
    ),
]
_WITH_AVX512 = [
    Bug(
        "conv_forward",
        "wrong_result",
        "rank = 3, channels = 1, stride > 1, taps > 1, output_size <= 1",
        "with AVX-512, a strided 3-D convolution of one channel is wrong if its output is one wide",
        _RELEASES,
        message=ANY_MESSAGE,
    ),
    Bug(
        "matmul",
        "wrong_result precision",
        "quantization=per_channel, w_rank > 2, batch > 1",
        "with AVX-512, an int8 matmul with a batch of weights has its scales right only for the first of them",
        _RELEASES,
        message=ANY_MESSAGE,
    ),
]
_WITH_VNNI = [
    Bug(
        "conv_transpose",
        "wrong_result precision",
        f"quantization!=none, terms > 1, {geometry}",
        "where it falls back on a GEMM, each pair of int8 products saturates to 16 bits despite VNNI",
        _RELEASES,
        message=ANY_MESSAGE,
    )
    for geometry in ("stride = 1, padding > 0", "stride > 1, dilation > 1")
]
_WITHOUT_VNNI = [
    Bug(
        "conv_forward conv_transpose matmul",
        "wrong_result precision",
        "quantization!=none, terms > 1",
        "on a processor without VNNI, each pair of int8 products saturates to 16 bits",
        _RELEASES,
        message=ANY_MESSAGE,
    )
]
_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
BUGS += _WITH_AVX512 if "avx512f" in _FLAGS else []
BUGS += _WITH_VNNI if _FLAGS & {"avx_vnni", "avx512_vnni"} else _WITHOUT_VNNI
