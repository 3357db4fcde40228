#include "backends/worker/host/plugin_call.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/case_json.hpp"
#include "ops/geometry.hpp"

namespace kerncheck {

// The C header's numbers are fixed for ever, and core's enums are cast to them.
static_assert(static_cast<int>(Op::conv_transpose) == KERNCHECK_CONV_TRANSPOSE);
static_assert(static_cast<int>(Op::fft_c2r) == KERNCHECK_FFT_C2R);
static_assert(static_cast<int>(Op::matmul) == KERNCHECK_MATMUL);
static_assert(static_cast<int>(Op::conv_backward_bias) == KERNCHECK_CONV_BACKWARD_BIAS);
static_assert(static_cast<int>(PaddingMode::circular) == KERNCHECK_PAD_CIRCULAR);
static_assert(static_cast<int>(Pointwise::max) == KERNCHECK_FN_MAX);
static_assert(static_cast<int>(StepOperand::step) == KERNCHECK_OPERAND_STEP);
static_assert(static_cast<int>(Mode::convolution) == KERNCHECK_CONVOLUTION);
static_assert(static_cast<int>(Layout::channels_last) == KERNCHECK_CHANNELS_LAST);
static_assert(static_cast<int>(Activation::tanh) == KERNCHECK_TANH);
static_assert(static_cast<int>(Norm::by_n) == KERNCHECK_BY_N);

void PluginCall::point_to_epilogue(const ProductEpilogue& epilogue) {
  epilogue_ = epilogue;
  for (const Step& step : epilogue_.steps) {
    const bool is_clamp = step.fn == Pointwise::clamp;
    steps_.push_back({.fn = static_cast<kerncheck_fn>(step.fn),
                      .operand = static_cast<kerncheck_operand>(step.operand),
                      .value = is_clamp ? 0 : step.value,
                      .min = is_clamp ? step.value : 0,
                      .max = step.upper_bound,
                      .step = static_cast<int32_t>(step.source),
                      .name = step.has_tensor() ? step.tensor.c_str() : nullptr,
                      .tensor = step.has_tensor() ? &tensors_[step.role].descriptor : nullptr});
  }
  call_.steps = steps_.data();
  call_.step_count = static_cast<int32_t>(steps_.size());
  const std::optional<Quantization>& given = epilogue_.quantization;
  if (!given) return;
  w_zero_points_.assign(given->w_zero_point.begin(), given->w_zero_point.end());
  quantization_ = {.x_zero_point = static_cast<int32_t>(given->x_zero_point),
                   .y_zero_point = static_cast<int32_t>(given->y_zero_point),
                   .w_zero_point = w_zero_points_.data(),
                   .w_zero_point_count = std::ssize(w_zero_points_),
                   .scale = given->scale.data(),
                   .scale_count = std::ssize(given->scale)};
  call_.quantization = &quantization_;
}

void PluginCall::point_to(const Conv& conv) {
  point_to_epilogue(conv);
  call_.conv = &conv_;
  conv_ = {.spatial_rank = static_cast<int32_t>(conv.axes.size()),
           .mode = static_cast<kerncheck_mode>(conv.mode),
           .layout = static_cast<kerncheck_layout>(conv.layout),
           .activation = static_cast<kerncheck_activation>(conv.activation),
           .groups = conv.groups,
           .alpha = {conv.alpha.real(), conv.alpha.imag()},
           .beta = {conv.beta.real(), conv.beta.imag()},
           .padding_mode = static_cast<kerncheck_padding_mode>(conv.padding_mode)};
  for (size_t i = 0; i < conv.axes.size(); ++i) {
    conv_.stride[i] = conv.axes[i].stride;
    conv_.dilation[i] = conv.axes[i].dilation;
    conv_.padding_low[i] = conv.axes[i].low;
    conv_.padding_high[i] = conv.axes[i].high;
    conv_.output_padding[i] = conv.axes[i].output_padding;
  }
}

void PluginCall::point_to(const Fft& fft) {
  call_.fft = &fft_;
  fft_ = {.rank = static_cast<int32_t>(fft.shape.size()),
          .axis_count = static_cast<int32_t>(fft.axes.size()),
          .forward = fft.forward ? 1 : 0,
          .in_place = fft.in_place ? 1 : 0,
          .norm = static_cast<kerncheck_norm>(fft.norm)};
  std::ranges::copy(fft.shape, std::begin(fft_.shape));
  std::ranges::copy(fft.axes, std::begin(fft_.axes));
}

void PluginCall::point_to(const Matmul& matmul) {
  point_to_epilogue(matmul);
  call_.matmul = &matmul_;
  matmul_ = {.m = matmul.m(),
             .n = matmul.n(),
             .k = matmul.k(),
             .alpha = {matmul.alpha.real(), matmul.alpha.imag()},
             .beta = {matmul.beta.real(), matmul.beta.imag()},
             .activation = static_cast<kerncheck_activation>(matmul.activation)};
}

PluginCall::PluginCall(const Json& request, CallMemory* memory, Memory kind)
    : case_json_(to_text(request.at("case"))), algorithm_(request.at("algorithm").get<std::string>()) {
  const Case problem = case_from_json(request.at("case"));
  call_.op = static_cast<kerncheck_op>(problem.op);
  call_.case_json = case_json_.c_str();
  call_.algorithm = algorithm_.c_str();
  std::visit([this](const auto& parameters) { point_to(parameters); }, problem.parameters);

  const ByRole<const DLTensor**> slots{{&call_.x, &call_.w, &call_.y, &call_.bias}};
  const Roles roles = roles_of(problem);
  std::vector<Extent> extents;
  for (const Role role : roles) {
    const Json& entry = request.at("tensors").at(tensor_name(problem, role));
    const DType dtype = dtype_of(problem, role);
    Tensor& tensor = tensors_[role];
    tensor.shape = shape_of(problem, role);
    tensor.strides = strides_of(problem, role);
    if (memory != nullptr && !memory->is_paged()) {
      const int64_t bytes = spanned_elements(tensor.shape, tensor.strides) * size_of(dtype);
      const int64_t begin = read_integer(entry.at("byte_offset"), "byte_offset", 0, memory->arena_bytes() - bytes);
      extents.push_back({begin, begin + bytes});
    }
    tensor.descriptor = {.device = {kind == Memory::cuda ? kDLCUDA : kDLCPU, 0},
                         .ndim = static_cast<int>(tensor.shape.size()),
                         .dtype = {row_of(dtype).dlpack_code, static_cast<uint8_t>(8 * size_of(dtype)), 1},
                         .shape = tensor.shape.data(),
                         .strides = tensor.strides.data()};
    if (!is_epilogue_tensor(role)) *slots[role] = &tensor.descriptor;
  }
  if (memory == nullptr) return;
  if (memory->is_paged()) {
    for (const Role role : roles) tensors_[role].descriptor.data = memory->paged_tensor(role);
    return;
  }
  const std::vector<std::byte*> addresses = memory->place(extents);
  for (size_t i = 0; i < roles.size(); ++i) tensors_[roles[i]].descriptor.data = addresses[i];
}

}  // namespace kerncheck
