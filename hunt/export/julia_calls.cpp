#include "hunt/export/julia_calls.hpp"

#include <algorithm>

#include "ops/geometry.hpp"

namespace kerncheck {
namespace {

constexpr std::string_view julia_conv = R"jl("YOUR KERNEL GOES HERE, in place of this plain loop. It writes $out."
function $op!(x, w, y, bias; stride, dilation, low_padding, groups, flipkernel, alpha, beta, activation)
    total = zeros(promote_type(wide(eltype($first)), wide(eltype($second))), size($out))
    taps, (channels, filters) = size(w)[1:end-2], size(w)[end-1:end]
    for n in axes(x, ndims(x)), k in 1:filters, c in 1:channels, tap in CartesianIndices(taps)
        channel = (k - 1) ÷ (filters ÷ groups) * channels + c
        place = flipkernel ? Tuple(tap) .- 1 : taps .- Tuple(tap)
        for o in CartesianIndices(size($narrow)[1:end-2])
            i = CartesianIndex((Tuple(o) .- 1) .* stride .+ place .* dilation .- low_padding .+ 1)
            checkbounds(Bool, $wide, i, channel, n) || continue
            $term
        end
    end
    total = alpha .* total
    beta == 0 || (total = total .+ beta .* load.($out))
    bias === nothing || (total = total .+ reshape(load.(bias), map(one, taps)..., length(bias)))
    $out .= stored.(eltype($out), activation.(total))
end)jl";

constexpr std::string_view julia_fft = R"jl("YOUR KERNEL GOES HERE, in place of this plain loop. It writes y."
function $op!(x, y; shape, dims, forward, divisor)
    isempty(y) && return
    signal = ComplexF64.(load.(x))
    for dim in dims
        n = shape[dim]
        signal = mapslices(signal; dims=dim) do line$mirror
            roots = cispi.((forward ? -2 : 2) .* (0:n-1) ./ n)
            [sum(j -> line[j+1] * roots[j*k%n+1], 0:n-1) for k in 0:size(y, dim)-1]
        end
    end
    y .= stored.(eltype(y), signal ./ divisor)
end)jl";

constexpr std::string_view julia_mirror = R"jl(
            # What a half spectrum lacks is the conjugate of its mirror image.
            line = [line; conj.(line[n-length(line)+1:-1:2])])jl";

/// By op.
constexpr std::array<std::string_view, 4> julia_terms{
    "total[o, k, n] += load(x[i, channel, n]) * load(w[tap, c, k])",
    "total[i, channel, n] += load(y[o, k, n]) * conj(load(w[tap, c, k]))",
    "total[tap, c, k] += load(y[o, k, n]) * conj(load(x[i, channel, n]))",
    "total[i, channel, n] += load(x[o, k, n]) * load(w[tap, c, k])"};

/// By activation.
constexpr std::array<std::string_view, 4> julia_activations{"identity", "v -> max(v, 0)", "v -> 1 / (1 + exp(-v))",
                                                            "tanh"};

/// The transformed dimensions, counted from 1, in the case's order.
Dims julia_dims(const Fft& fft) {
  Dims dims;
  for (const int64_t axis : fft.axes) dims.push_back(std::ssize(fft.shape) - axis);
  return dims;
}

std::string julia_divisor(const Fft& fft) {
  if (fft.norm == Norm::none) return "1";
  return fmt::format(fmt::runtime(fft.norm == Norm::by_n ? "{}" : "sqrt({})"), transform_size(fft));
}

std::string fftw_call(const Case& problem) {
  const Fft& fft = problem.fft();
  // Reversed, as FFTW.jl halves the first.
  const std::string dims = julia_axes(julia_dims(fft));
  const std::string scaling = fft.norm == Norm::none ? "" : "\ny ./= " + julia_divisor(fft);
  if (problem.op == Op::fft_r2c)
    return fmt::format(fmt::runtime(fft.forward ? "y .= rfft(x, {}){}" : "y .= conj(rfft(x, {})){}"), dims, scaling);
  if (problem.op == Op::fft_c2r)
    return fmt::format("y .= brfft({}, {}, {}){}", fft.forward ? "conj(x)" : "x", fft.shape[fft.axes.back()], dims,
                       scaling);
  const std::string_view name = fft.forward ? "fft" : "bfft";
  return fmt::format(fmt::runtime(fft.in_place ? "{}!(x, {}){}" : "y .= {}(x, {}){}"), name, dims, scaling);
}

std::string nnlib_call(const Case& problem, bool is_direct) {
  const Conv& conv = problem.conv();
  const bool transposes = problem.op == Op::conv_transpose;
  Dims padding;
  for (const ConvAxis& axis : conv.axes) padding.insert(padding.end(), {axis.high - axis.output_padding, axis.low});
  std::string text =
      fmt::format("cdims = DenseConvDims({}, w; stride={}, padding={}, dilation={}, groups={}, flipkernel={})\n",
                  transposes ? "y" : "x", julia_axes(along_axes(conv, &ConvAxis::stride)), julia_axes(padding),
                  julia_axes(along_axes(conv, &ConvAxis::dilation)), conv.groups, conv.mode == Mode::cross_correlation);
  // By op. A transposed convolution is the data gradient without its conjugate.
  constexpr auto functions = name_list("conv", "∇conv_data", "∇conv_filter", "∇conv_data");
  const std::array<std::string_view, 4> operands{"y, x, w", "x, y, w", "w, x, y",
                                                 is_complex(dtype_of(problem, Role::w)) ? "y, x, conj(w)" : "y, x, w"};
  const auto op = static_cast<size_t>(problem.op);
  text +=
      fmt::format("NNlib.{}{}!({}, cdims", functions[op], is_direct && conv.groups == 1 ? "_direct" : "", operands[op]);
  if (conv.alpha != 1.0 || conv.beta != 0.0)
    text += fmt::format("; alpha=eltype(y)({}), beta=eltype(y)({})", julia_number(conv.alpha), julia_number(conv.beta));
  text += ")";
  if (conv.bias) text += fmt::format("\ny .+= reshape(bias, {}, :)", fmt::join(Dims(conv.axes.size(), 1), ", "));
  return conv.activation == Activation::none ? text : text + fmt::format("\ny .= {}.(y)", name_of(conv.activation));
}

}  // namespace

std::string julia_axes(Dims values) {
  std::reverse(values.begin(), values.end());
  return fmt::format("({}{})", fmt::join(values, ", "), values.size() == 1 ? "," : "");
}

bool is_julia_array(const Case& problem, Role role) {
  const Dims shape = shape_of(problem, role);
  const Dims strides = strides_of(problem, role);
  const Dims packed = packed_strides(shape);
  return element_count(shape) == 0 || std::ranges::all_of(all_axes(shape.size()), [&](int64_t axis) {
           return shape[axis] == 1 || strides[axis] == packed[axis];
         });
}

std::string julia_objection(const Case& problem) {
  const std::string package = is_conv(problem.op) ? "NNlib" : "FFTW.jl";
  const std::optional<DType> dtype = common_dtype(problem);
  const bool is_usual = dtype && (real_type(*dtype) == DType::f32 || real_type(*dtype) == DType::f64);
  if (!is_usual) return package + " has no such op in these dtypes";
  for (const Role role : roles_of(problem)) {
    if (!is_julia_array(problem, role)) return package + " has no such op on these strides";
    if (element_count(shape_of(problem, role)) == 0) return package + " has no such op on an empty tensor";
  }
  if (!is_conv(problem.op)) {
    const bool is_offered = !problem.fft().axes.empty() && (!problem.fft().in_place || problem.op == Op::fft_c2c);
    return is_offered ? "" : "FFTW.jl has no real transform in place, and none over no axes";
  }
  const auto crops = [](const ConvAxis& axis) { return axis.low < 0 || axis.high < axis.output_padding; };
  return std::ranges::any_of(problem.conv().axes, crops) ? "NNlib has no negative padding" : "";
}

std::string julia_package_call(const Case& problem, std::string_view algorithm) {
  return is_conv(problem.op) ? nnlib_call(problem, algorithm == "direct") : fftw_call(problem);
}

std::string julia_kernel(Op op) {
  const std::string name(name_of(op));
  if (!is_conv(op))
    return filled_in(julia_fft, {{"op", name}, {"mirror", std::string(op == Op::fft_c2r ? julia_mirror : "")}});
  return filled_in(julia_conv, {{"op", name},
                                {"out", std::string(name_of(output_role(op)))},
                                {"first", std::string(name_of(factor_roles(op)[0]))},
                                {"second", std::string(name_of(factor_roles(op)[1]))},
                                {"narrow", op == Op::conv_transpose ? "x" : "y"},
                                {"wide", op == Op::conv_transpose ? "y" : "x"},
                                {"term", std::string(julia_terms[static_cast<size_t>(op)])}});
}

std::string julia_kernel_call(const Case& problem) {
  if (!is_conv(problem.op)) {
    const Fft& fft = problem.fft();
    return fmt::format("{}!(x, y; shape={}, dims=Int[{}], forward={}, divisor={})", name_of(problem.op),
                       julia_axes(fft.shape), fmt::join(julia_dims(fft), ", "), fft.forward, julia_divisor(fft));
  }
  const Conv& conv = problem.conv();
  return fmt::format(
      "{}!(x, w, y, {}; stride={}, dilation={}, low_padding={}, groups={},\n"
      "    flipkernel={}, alpha={}, beta={}, activation={})",
      name_of(problem.op), conv.bias ? "bias" : "nothing", julia_axes(along_axes(conv, &ConvAxis::stride)),
      julia_axes(along_axes(conv, &ConvAxis::dilation)), julia_axes(along_axes(conv, &ConvAxis::low)), conv.groups,
      conv.mode == Mode::cross_correlation, julia_number(conv.alpha), julia_number(conv.beta),
      julia_activations[static_cast<size_t>(conv.activation)]);
}

}  // namespace kerncheck
