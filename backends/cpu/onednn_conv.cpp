#include "backends/cpu/libraries.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/cpu/onednn.hpp"
#include "backends/cpu/onednn_int8.hpp"
#include "backends/cpu/onednn_kernel.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/lowering/quantized_product.hpp"
#include "ops/geometry.hpp"

namespace kerncheck::cpu {
namespace {

using dnnl::memory;
using lowering::ConvProblem;
using lowering::Detour;
using lowering::LibraryRefusal;

constexpr std::array conv_tensors{Role::x, Role::w, Role::y};

/// With groups, w has an axis for them.
lowering::View grouped_view(const ConvProblem& problem, Role role) {
  const lowering::View& view = problem.tensors[role];
  return role == Role::w && problem.groups > 1 ? view.split_first_axis(problem.groups) : view;
}

bool is_int8(const ConvProblem& problem) {
  return problem.op == Op::conv_forward && is_int8_product(problem.tensors, problem.epilogue);
}

/// A gradient's descriptor keeps a bare pointer to `forward`, and follows it on the way to its next implementation.
dnnl::primitive_desc first_implementation(const ConvProblem& problem, const ByRole<memory::desc>& tensors,
                                          const dnnl::primitive_attr& attributes,
                                          dnnl::convolution_forward::primitive_desc& forward) {
  const auto each_axis = [&](int64_t ConvAxis::*field) { return onednn_dims(along_axes(problem.axes, field)); };
  memory::dims gaps = each_axis(&ConvAxis::dilation);
  for (int64_t& gap : gaps) --gap;
  const auto geometry =
      std::tuple(each_axis(&ConvAxis::stride), gaps, each_axis(&ConvAxis::low), each_axis(&ConvAxis::high));
  const auto direct = dnnl::algorithm::convolution_direct;
  const auto& [x, w, y, bias] = tensors.fixed();
  const auto kind =
      problem.op == Op::conv_forward ? dnnl::prop_kind::forward_inference : dnnl::prop_kind::forward_training;
  forward = find_implementation<dnnl::convolution_forward>(
      attributes, std::tuple_cat(std::tuple(kind, direct, x, w, bias, y), geometry));
  if (problem.op == Op::conv_forward || !forward) return forward;
  if (problem.is_bias_gradient) {
    return find_implementation<dnnl::convolution_backward_weights>(
        attributes, std::tuple_cat(std::tuple(direct, x, w, bias, y), geometry), forward);
  }
  const auto gradient = std::tuple_cat(std::tuple(direct, x, w, y), geometry);
  if (problem.op == Op::conv_backward_data) {
    return find_implementation<dnnl::convolution_backward_data>(attributes, gradient, forward);
  }
  return find_implementation<dnnl::convolution_backward_weights>(attributes, gradient, forward);
}

int argument_id(Op op, Role role) {
  const bool is_gradient = op != Op::conv_forward && (role == Role::y || role == output_role(op));
  if (role == Role::x) return is_gradient ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC;
  if (role == Role::w) return is_gradient ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS;
  return is_gradient ? DNNL_ARG_DIFF_DST : DNNL_ARG_DST;
}

/// In a bias gradient, lowering's w is oneDNN's bias.
lowering::View bias_of(const ConvProblem& problem) {
  if (!problem.is_bias_gradient) return problem.epilogue.bias.value();
  lowering::View bias = problem.tensors[Role::w];
  bias.shape.resize(1);
  bias.strides.resize(1);
  return bias;
}

std::vector<OnednnArgument> arguments_of(const ConvProblem& problem) {
  std::vector<OnednnArgument> arguments;
  if (problem.epilogue.bias) arguments.push_back({DNNL_ARG_BIAS, Role::bias, describe(bias_of(problem))});
  for (const Role role : conv_tensors) {
    const int id = argument_id(problem.op, role);
    if (role == Role::w && problem.is_bias_gradient) {
      // It computes that gradient only along with the filters'.
      arguments.push_back({DNNL_ARG_DIFF_BIAS, role, describe(bias_of(problem)), true});
      arguments.push_back({id});
    } else {
      arguments.push_back({id, role, describe(grouped_view(problem, role)), role == output_role(problem.op)});
    }
  }
  return arguments;
}

double positions(const ConvProblem& problem, Role role) {
  const Dims& shape = problem.tensors[role].shape;
  return static_cast<double>(shape[0] * spatial_elements(shape));
}

/// At most, as a stride steps over some.
double multiply_adds(const ConvProblem& problem) {
  return std::max(positions(problem, Role::x), positions(problem, Role::y)) *
         static_cast<double>(element_count(problem.tensors[Role::w].shape));
}

std::optional<LibraryRefusal> type_obstacle(const ConvProblem& problem) {
  if (is_int8(problem)) {
    if (problem.epilogue.quantization && lowering::has_w_zero_point(*problem.epilogue.quantization))
      return LibraryRefusal{"no zero point for w", Detour::widen};
    const Dims& w = problem.tensors[Role::w].shape;
    return int8_obstacle(problem.tensors, problem.epilogue, w[1] * spatial_elements(w));
  }
  if (std::ranges::any_of(conv_tensors, [&](Role role) { return problem.tensors[role].dtype != DType::f32; }))
    return LibraryRefusal{"only f32, or int8 forward", Detour::widen};
  return std::nullopt;
}

/// What oneDNN's interface has no words for.
std::optional<LibraryRefusal> inexpressible(const ConvProblem& problem) {
  const lowering::Epilogue& epilogue = problem.epilogue;
  if (problem.mode == Mode::convolution) return LibraryRefusal{"no convolution mode", Detour::flip};
  if (std::optional<LibraryRefusal> refusal = type_obstacle(problem)) return refusal;
  if (problem.is_bias_gradient && !bias_of(problem).is_packed({0}))
    return LibraryRefusal{"the bias has gaps", Detour::pack_w};
  if (problem.op != Op::conv_forward && epilogue.scales()) {
    return LibraryRefusal{"no post-ops on a gradient", Detour::scaling};
  }
  if (problem.op != Op::conv_forward && epilogue.is_fused()) {
    return LibraryRefusal{"no post-ops on a gradient", Detour::epilogue};
  }
  if (std::optional<LibraryRefusal> refusal = post_op_obstacle(epilogue)) return refusal;
  if (std::ranges::any_of(problem.axes, [](const ConvAxis& axis) { return axis.low < 0 || axis.high < 0; })) {
    return LibraryRefusal{"no negative padding", Detour::pad};
  }
  return std::nullopt;
}

/// Why oneDNN's first choice is not this backend's, if it is not. It can still be asked for by name.
std::optional<LibraryRefusal> flaw_of(std::string_view implementation, const ConvProblem& problem) {
  if (auto flaw = common_flaw(implementation, multiply_adds(problem), problem.epilogue)) return flaw;
  if (is_int8(problem) && has_narrow_pairs(implementation))
    return LibraryRefusal{"its int8 kernel is not exact without VNNI", Detour::widen};
  // Measured on resnet50 with channels first, a residual and relu made it up to a hundred times as slow.
  const Steps& chain = problem.epilogue.chain;
  const bool is_relu_at_most = chain.empty() || (chain.size() == 1 && chain[0].fn == Pointwise::relu);
  if (is_gemm(implementation) && !is_relu_at_most && multiply_adds(problem) > most_reference_work)
    return LibraryRefusal{"its im2col applies post-ops by its reference code", Detour::epilogue};
  const lowering::View& y = problem.tensors[Role::y];
  if (is_gemm(implementation) && y.is_packed(layout_order(Layout::channels_last, y.shape.size())) &&
      std::ranges::any_of(chain, &Step::has_tensor))
    return LibraryRefusal{"its im2col for channels last misreads an operand", Detour::epilogue};
  // One of the known findings. What it overwrites may be the barrier that its threads wait at.
  constexpr int64_t widest_vector = 16;
  const bool overruns =
      problem.op == Op::conv_backward_filter && implementation.find("jit_1x1") != std::string_view::npos &&
      positions(problem, Role::x) != positions(problem, Role::y) && problem.tensors[Role::w].shape[1] < widest_vector;
  if (overruns) return LibraryRefusal{"its strided 1x1 filter gradient is wrong for few channels"};
  return std::nullopt;
}

class OnednnLibrary : public lowering::ConvLibrary {
 public:
  explicit OnednnLibrary(Reordered reordered) : reordered_(reordered) {}

  [[nodiscard]] std::string_view name() const override {
    return reordered_ == Reordered::all ? "onednn-blocked" : "onednn";
  }

  /// With channels first it has only im2col.
  [[nodiscard]] std::optional<Layout> fastest_layout(const ConvProblem& problem) const override {
    const Dims& w = problem.tensors[Role::w].shape;
    // On one channel im2col is the faster.
    if (w[1] * problem.groups == 1) return std::nullopt;
    // Some of its filter gradients for channels last have known faults, which a case must not be steered into.
    const bool is_strided = std::ranges::any_of(problem.axes, [](const ConvAxis& axis) { return axis.stride > 1; });
    const ConvAxis& width = problem.axes.back();
    const bool is_at_risk = problem.axes.size() == 3 || (is_strided && element_count(w) == w[0] * w[1]) ||
                            (width.stride > 1 && width.dilation > 1 && width.low > 0);
    if (problem.op == Op::conv_backward_filter && is_at_risk) return std::nullopt;
    return Layout::channels_last;
  }

  [[nodiscard]] bool has_bias_gradient() const override { return true; }

  lowering::LibraryOffer offer(const ConvProblem& problem, bool every) override {
    if (std::optional<LibraryRefusal> refusal = inexpressible(problem)) return *refusal;
    // A kernel is made for a number of threads.
    const ScopedThreads threads(multiply_adds(problem));
    return offer_or_refusal([&] { return plan(problem, every); });
  }

  lowering::LibraryOffer offer_named(const ConvProblem& problem, std::string_view algorithm) override {
    return only_named(offer(problem, true), algorithm);
  }

 private:
  [[nodiscard]] lowering::LibraryOffer plan(const ConvProblem& problem, bool every) const {
    const std::vector<OnednnArgument> arguments = arguments_of(problem);
    ByRole<memory::desc> asked;
    if (problem.epilogue.bias || problem.is_bias_gradient) asked[Role::bias] = describe(bias_of(problem));
    for (const Role role : conv_tensors) {
      const lowering::View view = grouped_view(problem, role);
      asked[role] =
          role == Role::w || reordered_ == Reordered::all ? describe_as_any(view.shape, view.dtype) : describe(view);
    }
    const Attributes attributes = attributes_for(problem.epilogue, problem.tensors[Role::y].shape);
    dnnl::convolution_forward::primitive_desc forward;
    dnnl::primitive_desc implementation = first_implementation(problem, asked, attributes.primitive, forward);
    if (!implementation) return LibraryRefusal{"no implementation"};
    if (const auto flaw = flaw_of(implementation.impl_info_str(), problem); flaw && !every) return *flaw;
    return kernels_of(implementation, common_algorithm(name(), is_int8(problem), problem.epilogue), every, [&] {
      return std::make_shared<OnednnKernel>(implementation, arguments, attributes, multiply_adds(problem));
    });
  }

  Reordered reordered_;
};

}  // namespace

std::unique_ptr<lowering::ConvLibrary> make_onednn_library(Reordered reordered) {
  return std::make_unique<OnednnLibrary>(reordered);
}

std::string onednn_version() {
  const dnnl::version_t& version = *dnnl::version();
  return fmt::format("{}.{}.{}", version.major, version.minor, version.patch);
}

}  // namespace kerncheck::cpu
