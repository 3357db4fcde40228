#include "hunt/export/python_calls.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

constexpr std::string_view python_conv =
    R"py(def $op(x, w, y, bias, *, stride, dilation, low_padding, groups, flips, alpha, beta, activation):
    """YOUR KERNEL GOES HERE, in place of this plain loop. It writes $out."""
    first, second = load($first), load($second)
    total = np.zeros($out.shape, np.result_type(first, second))
    for k, c, *tap in np.ndindex(*w.shape):
        channel = k // (w.shape[0] // groups) * w.shape[1] + c
        place = [n - 1 - t if flips else t for t, n in zip(tap, w.shape[2:])]
        for o in np.ndindex(*$narrow.shape[2:]):
            i = [a * s + t * d - p for a, s, t, d, p in zip(o, stride, place, dilation, low_padding)]
            if all(0 <= a < n for a, n in zip(i, $wide.shape[2:])):
                $term
    total = alpha * total
    if beta != 0:
        total = total + beta * load($out)
    if bias is not None:
        total = total + load(bias).reshape(-1, *[1] * len(stride))
    store($out, activation(total) if activation else total))py";

constexpr std::string_view python_fft = R"py(def $op(x, y, *, shape, axes, forward, divisor):
    """YOUR KERNEL GOES HERE, in place of this plain loop. It writes y."""
    signal = load(x).astype(np.clongdouble)
    pi = np.arccos(np.longdouble(-1))
    for axis in axes:
        n = shape[axis]
        j = np.arange(n)
        lines = np.moveaxis(signal, axis, -1)$mirror
        roots = np.exp((-2j if forward else 2j) * (pi * j / n))
        signal = np.stack([lines @ roots[j * k % n] for k in range(y.shape[axis])], axis)
    store(y, (signal / divisor).astype(complex)))py";

constexpr std::string_view python_mirror = R"py(
        # What a half spectrum lacks is the conjugate of its mirror image.
        lines = np.concatenate([lines, lines[..., n - j[lines.shape[-1] :]].conj()], -1))py";

/// By op.
constexpr std::array<std::string_view, 4> python_terms{
    "total[(..., k, *o)] += first[(..., channel, *i)] * second[(k, c, *tap)]",
    "total[(..., channel, *i)] += first[(..., k, *o)] * second[(k, c, *tap)].conj()",
    "total[(k, c, *tap)] += first[(..., k, *o)] @ second[(..., channel, *i)].conj()",
    "total[(..., channel, *i)] += first[(..., k, *o)] * second[(k, c, *tap)]"};

/// By activation.
constexpr std::array<std::string_view, 4> python_activations{"None", "lambda v: np.maximum(v, 0)",
                                                             "lambda v: 1 / (1 + np.exp(-v))", "np.tanh"};

}  // namespace

std::string python_kernel(Op op) {
  const std::string name(name_of(op));
  if (!is_conv(op))
    return filled_in(python_fft, {{"op", name}, {"mirror", std::string(op == Op::fft_c2r ? python_mirror : "")}});
  return filled_in(python_conv, {{"op", name},
                                 {"out", std::string(name_of(output_role(op)))},
                                 {"first", std::string(name_of(factor_roles(op)[0]))},
                                 {"second", std::string(name_of(factor_roles(op)[1]))},
                                 {"narrow", op == Op::conv_transpose ? "x" : "y"},
                                 {"wide", op == Op::conv_transpose ? "y" : "x"},
                                 {"term", std::string(python_terms[static_cast<size_t>(op)])}});
}

std::string python_kernel_call(const Case& problem) {
  if (!is_conv(problem.op)) {
    const Fft& fft = problem.fft();
    return fmt::format("{}(x, y, shape={}, axes={}, forward={}, divisor={}{})", name_of(problem.op),
                       python_tuple(fft.shape), python_tuple(fft.axes), fft.forward ? "True" : "False",
                       fft.norm == Norm::none ? 1 : transform_size(fft), fft.norm == Norm::by_sqrt_n ? "**0.5" : "");
  }
  const Conv& conv = problem.conv();
  return fmt::format(
      "{}(\n    x, w, y, {}, stride={}, dilation={}, low_padding={}, groups={},\n"
      "    flips={}, alpha={}, beta={}, activation={},\n)",
      name_of(problem.op), conv.bias ? "bias" : "None", python_tuple(along_axes(conv, &ConvAxis::stride)),
      python_tuple(along_axes(conv, &ConvAxis::dilation)), python_tuple(along_axes(conv, &ConvAxis::low)), conv.groups,
      conv.mode == Mode::convolution ? "True" : "False", python_number(conv.alpha), python_number(conv.beta),
      python_activations[static_cast<size_t>(conv.activation)]);
}

}  // namespace kerncheck
