"""Shows, without kerncheck, what docs/faults.md lists for PyTorch. Give names to run only those."""

import signal
import subprocess
import sys

import torch


def half_gradient_sums_in_half() -> tuple[bool, str]:
    x = torch.ones(4000, 1, 2, dtype=torch.half)
    w = torch.ones(1, 1, 2, dtype=torch.half, requires_grad=True)
    torch.conv1d(x, w).sum().backward()
    return w.grad[0, 0, 0].item() != 4000, f"want 4000, got {w.grad[0, 0, 0].item()}"


def bf16_filter_gradient_reads_past_x() -> tuple[bool, str]:
    memory = torch.full([64], torch.nan, dtype=torch.bfloat16)
    x = memory[:1].fill_(1).view(1, 1, 1)
    dw = torch.nn.grad.conv1d_weight(x, (16, 1, 1), torch.ones(1, 16, 1, dtype=torch.bfloat16), stride=2)
    return bool((dw != 1).any()), f"want 1, got {dw[0].item()}"


def bf16_gradients_spread_infinity() -> tuple[bool, str]:
    pair = torch.tensor([2, torch.inf], dtype=torch.bfloat16).view(1, 1, 2, 1).permute(0, 3, 1, 2)
    ones = torch.ones(1, 1, 2, 1, dtype=torch.bfloat16).permute(0, 3, 1, 2)
    first = {
        "dw": torch.nn.grad.conv2d_weight(pair, (1, 1, 1, 2), ones[..., :1]).flatten()[0].item(),
        "dx": torch.nn.grad.conv2d_input((1, 1, 1, 3), ones, pair).flatten()[0].item(),
        "transposed": torch.conv_transpose2d(pair, ones).flatten()[0].item(),
    }
    return any(value != 2 for value in first.values()), f"want 2 as the first element, got {first}"


def bf16_conv3d_with_padding_is_wrong() -> tuple[bool, str]:
    x = torch.zeros(1, 1, 2, 2, 1, dtype=torch.bfloat16).permute(0, 4, 1, 2, 3)
    x[0, 0, 0, 0, 0] = 1
    w = torch.ones(1, 5, 2, 2, 1, dtype=torch.bfloat16).permute(0, 4, 1, 2, 3)
    y = torch.conv3d(x, w, padding=(2, 0, 0)).item()
    return y != 1, f"want 1, got {y}"


def bf16_conv3d_filter_gradient_reads_before_x() -> tuple[bool, str]:
    memory = torch.full([128], torch.nan, dtype=torch.bfloat16)
    x = memory[64:66].fill_(1).view(1, 1, 1, 2, 1).permute(0, 4, 1, 2, 3)
    dy = torch.ones(1, 2, 1, 2, 1, dtype=torch.bfloat16).permute(0, 4, 1, 2, 3)
    dw = torch.nn.grad.conv3d_weight(x, (1, 1, 2, 1, 1), dy, padding=(1, 0, 0)).flatten().tolist()
    # With channels first and many filters it reads before its own copy of x, so the heap is given NaNs.
    freed = [torch.full([size], torch.nan, dtype=torch.bfloat16) for size in (16, 32, 64, 256, 1024, 4096) * 50]
    del freed
    x, dy = torch.ones(1, 1, 1, 1, 1, dtype=torch.bfloat16), torch.ones(1, 32, 2, 1, 1, dtype=torch.bfloat16)
    wide = torch.nn.grad.conv3d_weight(x, (32, 1, 2, 1, 1), dy, padding=(1, 0, 0))
    first = wide[0].flatten().tolist()
    return dw != [2, 2] or first != [1, 1], f"want [2, 2], got {dw}; with channels first want [1, 1], got {first}"


def filter_gradient_rejects_a_stride_on_a_unit_axis() -> tuple[bool, str]:
    w = torch.ones(4).as_strided((1, 2, 2, 1), (4, 1, 2, 4)).requires_grad_()
    try:
        torch.conv2d(torch.ones(4).as_strided((1, 2, 2, 1), (4, 1, 2, 2)), w).backward()
    except RuntimeError as error:
        return True, str(error)
    return False, "no error"


def grouped_filter_gradient_depends_on_strides() -> tuple[bool, str]:
    def gradient(strides: tuple[int, ...]) -> list[complex]:
        x = torch.empty_strided((1, 4, 2, 1), strides, dtype=torch.cfloat).copy_(torch.arange(8).view(1, 4, 2, 1))
        w = torch.empty_strided((2, 2, 1, 1), (2, 1, 2, 2), dtype=torch.cfloat).zero_().requires_grad_()
        dy = torch.tensor([1, 1, 1, 1j]).view(1, 2, 2, 1)
        return list(torch.autograd.grad(torch.conv2d(x, w, groups=2), w, dy)[0].flatten().tolist())

    want, got = gradient((8, 2, 1, 1)), gradient((1, 1, 4, 8))
    return want != got, f"want {want}, got {got}"


def no_input_channels_give_no_output_channels() -> tuple[bool, str]:
    shape = list(torch.conv1d(torch.ones(1, 0, 1), torch.ones(3, 0, 1)).shape)
    return shape != [1, 3, 1], f"want shape [1, 3, 1], got {shape}"


def fft_over_eight_axes_fails() -> tuple[bool, str]:
    try:
        return False, str(torch.fft.rfftn(torch.ones([2] * 8)).shape)
    except RuntimeError as error:
        return True, str(error)


def no_input_channels_give_no_bias_gradient() -> tuple[bool, str]:
    dy, x, w = torch.ones(1, 1, 1), torch.ones(1, 0, 1), torch.ones(1, 0, 1)
    db = torch.ops.aten.convolution_backward(dy, x, w, [1], [1], [0], [1], False, [0], 1, [False, False, True])[2]
    return db.item() != 1, f"want 1, got {db.item()}"


def dilated_half_bias_gradient_sums_in_half() -> tuple[bool, str]:
    x, w = torch.ones(4000, 1, 1, dtype=torch.half), torch.ones(1, 1, 1, dtype=torch.half)
    bias = torch.zeros(1, dtype=torch.half, requires_grad=True)
    (db,) = torch.autograd.grad(torch.conv1d(x, w, bias, dilation=2).sum(), bias)
    return db.item() != 4000, f"want 4000, got {db.item()}"


def threads_round_their_shares_of_one_bias() -> tuple[bool, str]:
    dy = torch.zeros(1, 1, 32770, dtype=torch.bfloat16)
    dy[0, 0, [0, 1, -1]] = torch.tensor([256, 1, -256], dtype=dy.dtype)
    bias = torch.zeros(1, dtype=dy.dtype, requires_grad=True)
    gradients = {}
    for threads in (1, 2):
        torch.set_num_threads(threads)
        y = torch.conv1d(torch.zeros_like(dy), torch.zeros(1, 1, 1, dtype=dy.dtype), bias)
        gradients[threads] = torch.autograd.grad(y, bias, dy)[0].item()
    return gradients[2] != 1, f"want 1, got by the number of threads {gradients}"


def grouped_convolution_depends_on_strides() -> tuple[bool, str]:
    x = torch.arange(8.0).view(1, 4, 2, 1).contiguous(memory_format=torch.channels_last)
    w = torch.empty_strided((2, 2, 2, 1), (4, 1, 2, 4)).copy_(torch.arange(8.0).view(2, 2, 2, 1))
    y = torch.conv2d(x, w, groups=2).flatten().tolist()
    return y != [14, 126], f"want [14, 126], got {y}"


def convolution_of_only_padding_crashes() -> tuple[bool, str]:
    call = "torch.conv1d(torch.ones(2, 3, 1).mT, torch.ones(1, 1, 1), torch.ones(1), stride=4, padding=1, dilation=5)"
    status = subprocess.run([sys.executable, "-c", f"import torch; {call}"], check=False).returncode
    return status == -signal.SIGSEGV, f"exit status {status}"


def uses_engine(name: str) -> bool:
    if is_built := name in torch.backends.quantized.supported_engines:
        torch.backends.quantized.engine = name
    return is_built


def fbgemm_saturates_pairs() -> tuple[bool, str]:
    if not uses_engine("fbgemm"):
        return False, "no FBGEMM"
    x = torch.quantize_per_tensor(torch.full([1, 2], 255.0), 1, 0, torch.quint8)
    w = torch.quantize_per_tensor(torch.full([1, 2], 127.0), 1, 0, torch.qint8)
    y = torch.ops.quantized.linear(x, torch.ops.quantized.linear_prepack(w), 256, 0).int_repr().item()
    return y != 253, f"want 253, got {y}"


def qnnpack_clamp_reorders_channels_last() -> tuple[bool, str]:
    if not uses_engine("qnnpack"):
        return False, "no QNNPACK"
    x = torch.quantize_per_tensor(torch.arange(4.0).view(1, 2, 1, 2), 1, 0, torch.quint8)
    y = x.contiguous(memory_format=torch.channels_last).clamp(0, 9).int_repr().flatten().tolist()
    return y != [0, 1, 2, 3], f"want [0, 1, 2, 3], got {y}"


print("torch", torch.__version__)
for bug in (
    half_gradient_sums_in_half,
    bf16_filter_gradient_reads_past_x,
    bf16_gradients_spread_infinity,
    bf16_conv3d_with_padding_is_wrong,
    bf16_conv3d_filter_gradient_reads_before_x,
    filter_gradient_rejects_a_stride_on_a_unit_axis,
    grouped_filter_gradient_depends_on_strides,
    no_input_channels_give_no_output_channels,
    fft_over_eight_axes_fails,
    no_input_channels_give_no_bias_gradient,
    dilated_half_bias_gradient_sums_in_half,
    grouped_convolution_depends_on_strides,
    convolution_of_only_padding_crashes,
    fbgemm_saturates_pairs,
    qnnpack_clamp_reorders_channels_last,
    threads_round_their_shares_of_one_bias,
):
    if bug.__name__ in (sys.argv[1:] or [bug.__name__]):
        is_present, detail = bug()
        print("present" if is_present else "absent ", bug.__name__, detail, sep="  ")
