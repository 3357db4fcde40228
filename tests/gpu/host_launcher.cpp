#include <algorithm>

#include "gpu/cutlass/kernel_table.hpp"
#include "gpu/cutlass/launcher.hpp"
#include "gpu/device.hpp"
#include "tests/gpu/stand_in/convolution.hpp"

// In place of launcher.cu: computes on the host what each kernel is told, and is as strict about alignment.
namespace kerncheck::gpu::fprop {
namespace {

using stand_in::require;

TensorView channels_last_view(DType dtype, const std::array<int, 4>& extents) {
  const Dims shape{extents[0], extents[3], extents[1], extents[2]};
  return {nullptr, dtype, shape, packed_strides(shape, {0, 2, 3, 1})};
}

stand_in::Convolution as_convolution(const KernelSpec& spec, const Problem& problem) {
  stand_in::Convolution convolution{
      .tensors = {{channels_last_view(spec.dtype, problem.x_shape), channels_last_view(spec.dtype, problem.w_shape),
                   channels_last_view(spec.dtype, problem.y_shape)}},
      .mode = problem.mode,
      .roughness = {.rounds_to_tf32 = spec.dtype == DType::f32}};
  for (size_t i = 0; i < 2; ++i) {
    require(problem.padding[i] >= 0, "negative padding");
    ConvAxis axis{.stride = problem.stride[i], .dilation = problem.dilation[i], .low = problem.padding[i]};
    axis.high = (problem.y_shape[1 + i] - 1) * axis.stride + axis.span(problem.w_shape[1 + i]) - axis.low -
                problem.x_shape[1 + i];
    convolution.axes.push_back(axis);
  }
  return convolution;
}

void launch_on_host(const KernelSpec& spec, const Problem& problem, const ByRole<std::byte*>& data,
                    cudaStream_t stream) {
  stand_in::Convolution convolution = as_convolution(spec, problem);
  ByRole<std::vector<std::byte>> copies;
  for (const Role role : {Role::x, Role::w, Role::y}) {
    TensorView& tensor = convolution.tensors[role];
    const int64_t access = role == Role::w ? spec.alignment_b : spec.alignment_a;
    require(
        tensor.shape[1] % access == 0 && reinterpret_cast<intptr_t>(data[role]) % (access * size_of(spec.dtype)) == 0,
        "misaligned address");
    copies[role].resize(element_count(tensor.shape) * size_of(spec.dtype));
    tensor.data = copies[role].data();
    check(cudaMemcpyAsync(tensor.data, data[role], copies[role].size(), cudaMemcpyDeviceToHost, stream), "download");
  }
  stand_in::convolve(convolution, problem.alpha, problem.beta);
  check(cudaMemcpyAsync(data[Role::y], copies[Role::y].data(), copies[Role::y].size(), cudaMemcpyHostToDevice, stream),
        "upload");
}

template <size_t Line>
constexpr Launcher host_launcher{[](const Problem& problem) {
                                   return kernel_table[Line].iterator == Iterator::analytic ||
                                          std::max(problem.w_shape[1], problem.w_shape[2]) <= 32;
                                 },
                                 [](const Problem& problem, const ByRole<std::byte*>& data, void* stream) {
                                   launch_on_host(kernel_table[Line], problem, data, static_cast<cudaStream_t>(stream));
                                 }};

}  // namespace

Launcher launcher_at(size_t line) {
  return [&]<size_t... Lines>(std::index_sequence<Lines...> /*lines*/) {
    return std::array{host_launcher<Lines>...}.at(line);
  }
  (std::make_index_sequence<kernel_table.size()>());
}

std::string cutlass_version_text() { return "none (host loops)"; }

}  // namespace kerncheck::gpu::fprop
