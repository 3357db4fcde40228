#include "backends/cpu/onednn_attributes.hpp"

#include "backends/cpu/onednn.hpp"

namespace kerncheck::cpu {
namespace {

using dnnl::memory;
using lowering::Epilogue;

struct Eltwise {
  dnnl::algorithm algorithm = dnnl::algorithm::eltwise_linear;
  double alpha = 0;
  double beta = 0;

  bool operator==(const Eltwise&) const = default;
};

/// None for a step that is a binary post-op, and for most uses of an earlier value, which oneDNN cannot express.
std::vector<Eltwise> eltwise_for(const Step& step, size_t index) {
  using enum dnnl::algorithm;
  if (step.operand == StepOperand::step) {
    if (step.source == index && step.fn == Pointwise::add) return {{eltwise_linear, 2}};
    if (step.source == index && step.fn == Pointwise::mul) return {{eltwise_square}};
    return {};
  }
  switch (step.fn) {
    case Pointwise::relu: return {{eltwise_relu}};
    case Pointwise::sigmoid: return {{eltwise_logistic}};
    case Pointwise::tanh: return {{eltwise_tanh}};
    case Pointwise::gelu: return {{eltwise_gelu_erf}};
    case Pointwise::gelu_tanh: return {{eltwise_gelu_tanh}};
    case Pointwise::silu: return {{eltwise_swish, 1}};
    case Pointwise::mish: return {{eltwise_mish}};
    case Pointwise::elu: return {{eltwise_elu, 1}};
    // Version 2 ignores the parameters of these two.
    case Pointwise::softplus: return {{eltwise_soft_relu, 1}};
    case Pointwise::hardswish: return {{eltwise_hardswish, 1.0 / 6, 0.5}};
    case Pointwise::hardsigmoid: return {{eltwise_linear, 1.0 / 6, 0.5}, {eltwise_clip, 0, 1}};
    case Pointwise::leaky_relu: return {{eltwise_relu, step.value}};
    case Pointwise::clamp: return {{eltwise_clip, step.value, step.upper_bound}};
    case Pointwise::none:
    case Pointwise::add:
    case Pointwise::sub:
    case Pointwise::mul:
    case Pointwise::div:
    case Pointwise::min:
    case Pointwise::max: break;
  }
  return {};
}

dnnl::algorithm binary_for(Pointwise fn) {
  using enum dnnl::algorithm;
  static const std::map<Pointwise, dnnl::algorithm> algorithms{
      {Pointwise::add, binary_add}, {Pointwise::sub, binary_sub}, {Pointwise::mul, binary_mul},
      {Pointwise::div, binary_div}, {Pointwise::min, binary_min}, {Pointwise::max, binary_max}};
  return algorithms.at(fn);
}

/// Whether f32 holds a parameter to its full precision.
bool fits_f32(double parameter) {
  return parameter == 0 || std::isinf(parameter) || std::isnormal(static_cast<float>(parameter));
}

bool repeats_with_other_parameters(const std::vector<Eltwise>& operations) {
  return std::ranges::any_of(operations, [&](const Eltwise& one) {
    return *std::ranges::find(operations, one.algorithm, &Eltwise::algorithm) != one;
  });
}

template <class T>
memory constant_of(const memory::desc& description, const auto& values) {
  memory constant(description, cpu_engine());
  std::ranges::transform(values, static_cast<T*>(constant.get_data_handle()),
                         [](auto value) { return static_cast<T>(value); });
  return constant;
}

class AttributeWriter {
 public:
  AttributeWriter(const Epilogue& epilogue, const Dims& shape) : epilogue_(epilogue), shape_(shape) {}

  Attributes write() && {
    if (epilogue_.quantization) add_quantization(*epilogue_.quantization);
    if (epilogue_.alpha != 1.0) add_eltwise({.alpha = epilogue_.alpha.real()});
    written_.reads_output = epilogue_.beta != 0.0;
    if (written_.reads_output) operations_.append_sum(static_cast<float>(epilogue_.beta.real()));
    for (size_t i = 0; i < epilogue_.chain.size(); ++i) {
      const Step& step = epilogue_.chain[i];
      if (step.has_tensor()) add_binary(step);
      if (step.operand == StepOperand::value) add_binary(step.fn, {step.value});
      for (const Eltwise& eltwise : eltwise_for(step, i)) add_eltwise(eltwise);
    }
    written_.primitive.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    written_.primitive.set_post_ops(operations_);
    return std::move(written_);
  }

 private:
  void add_eltwise(const Eltwise& eltwise) {
    const auto alpha = static_cast<float>(eltwise.alpha);
    const auto beta = static_cast<float>(eltwise.beta);
#if DNNL_VERSION_MAJOR >= 3
    operations_.append_eltwise(eltwise.algorithm, alpha, beta);
#else
    operations_.append_eltwise(1, eltwise.algorithm, alpha, beta);
#endif
  }

  /// The argument of a binary post-op that is appended next.
  [[nodiscard]] int next_operand() const { return DNNL_ARG_ATTR_MULTIPLE_POST_OP(operations_.len()) | DNNL_ARG_SRC_1; }

  /// One value, or one for each channel, in the output's rank.
  [[nodiscard]] memory::desc describe_broadcast(int64_t count) const {
    Dims shape(shape_.size(), 1);
    shape[epilogue_.channel_axis] = count;
    return describe(shape, DType::f32, packed_strides(shape));
  }

  void add_binary(const Step& step) {
    const lowering::View& view = epilogue_.operand_of(step);
    const bool is_per_element = step.operand == StepOperand::element;
    const memory::desc given = is_per_element ? describe(view) : describe_broadcast(view.shape[0]);
    written_.operands.push_back({next_operand(), step.role, given});
    // Its kernels want a whole tensor in the output's layout, which they may have yet to choose.
    operations_.append_binary(binary_for(step.fn), is_per_element ? describe_as_any(view.shape, view.dtype) : given);
  }

  void add_binary(Pointwise fn, const std::vector<double>& constants) {
    const memory::desc description = describe_broadcast(std::ssize(constants));
    written_.constants[next_operand()] = constant_of<float>(description, constants);
    operations_.append_binary(binary_for(fn), description);
  }

  void add_zero_point(int argument, int64_t zero_point) {
    if (zero_point == 0) return;
#if DNNL_VERSION_MAJOR >= 3
    written_.primitive.set_zero_points_mask(argument, 0);
#else
    written_.primitive.set_zero_points(argument, 0, {DNNL_RUNTIME_S32_VAL});
#endif
    written_.constants[DNNL_ARG_ATTR_ZERO_POINTS | argument] =
        constant_of<int32_t>({{1}, memory::data_type::s32, memory::format_tag::a}, std::array{zero_point});
  }

  void add_scales(const std::vector<double>& scales) {
#if DNNL_VERSION_MAJOR >= 3
    // Its own scales would leave out the bias.
    add_binary(Pointwise::mul, scales);
#else
    written_.primitive.set_output_scales(scales.size() == 1 ? 0 : 1 << epilogue_.channel_axis,
                                         {scales.begin(), scales.end()});
#endif
  }

  void add_quantization(const Quantization& quantization) {
    add_zero_point(DNNL_ARG_SRC, quantization.x_zero_point);
    add_zero_point(DNNL_ARG_WEIGHTS, quantization.w_zero_point[0]);
    if (quantization.scale != std::vector{1.0}) add_scales(quantization.scale);
    if (quantization.y_zero_point == 0) return;
    // Its own zero point for the output is added before the rounding, which moves ties.
    add_eltwise({dnnl::algorithm::eltwise_round});
    add_eltwise({.alpha = 1, .beta = static_cast<double>(quantization.y_zero_point)});
  }

  const Epilogue& epilogue_;
  const Dims& shape_;
  dnnl::post_ops operations_;
  Attributes written_;
};

}  // namespace

std::optional<lowering::LibraryRefusal> post_op_obstacle(const Epilogue& epilogue) {
  const auto unfused = [](const char* reason) { return lowering::LibraryRefusal{reason, lowering::Detour::epilogue}; };
  if (epilogue.bias && epilogue.alpha != 1.0) return unfused("bias comes before scaling");
  if (epilogue.quantization && !std::ranges::all_of(epilogue.quantization->scale, fits_f32))
    return unfused("a scale is beyond the range of f32");
  std::vector<Eltwise> all;
  if (epilogue.alpha != 1.0) all.push_back({.alpha = epilogue.alpha.real()});
  for (size_t i = 0; i < epilogue.chain.size(); ++i) {
    const Step& step = epilogue.chain[i];
    if (step.has_tensor()) {
      const lowering::View& view = epilogue.operand_of(step);
      if (step.operand != StepOperand::element && !view.is_packed({0})) return unfused("an operand has gaps");
      if (overlaps_itself(view.shape, view.strides)) return unfused("the elements of an operand overlap");
    }
    const std::vector<Eltwise> own = eltwise_for(step, i);
    if (step.operand == StepOperand::step && own.empty()) return unfused("no post-op reads an earlier value");
    if (!fits_f32(step.value) || !fits_f32(step.upper_bound)) return unfused("a constant is beyond the range of f32");
    all.insert(all.end(), own.begin(), own.end());
  }
  if (dnnl_version()->major < 3 && repeats_with_other_parameters(all))
    return unfused("it would give a function the parameters of its first use");
  return std::nullopt;
}

Attributes attributes_for(const Epilogue& epilogue, const Dims& shape) {
  return AttributeWriter(epilogue, shape).write();
}

}  // namespace kerncheck::cpu
