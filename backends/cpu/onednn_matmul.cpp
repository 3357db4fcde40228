#include "backends/cpu/libraries.hpp"
#include "backends/cpu/onednn.hpp"
#include "backends/cpu/onednn_int8.hpp"
#include "backends/cpu/onednn_kernel.hpp"
#include "backends/cpu/threads.hpp"

namespace kerncheck::cpu {
namespace {

using dnnl::memory;
using lowering::Detour;
using lowering::LibraryRefusal;
using lowering::MatmulProblem;

/// The stride of an axis of 1 means nothing, but oneDNN takes it for a leading dimension. And it broadcasts by an
/// extent of 1, not by a stride of 0.
memory::desc describe_matrices(const lowering::View& view) {
  const auto [is_row_major, pitch] = blas_layout(view).value();
  const bool is_shared = view.strides[0] == 0;
  return {{is_shared ? 1 : view.shape[0], view.shape[1], view.shape[2]},
          data_type_of(view.dtype),
          dnnl::memory::dims{is_shared ? pitch * view.shape[is_row_major ? 1 : 2] : view.strides[0],
                             is_row_major ? pitch : 1, is_row_major ? 1 : pitch}};
}

double multiply_adds(const MatmulProblem& problem) {
  return static_cast<double>(element_count(problem.tensors[Role::y].shape)) *
         static_cast<double>(problem.tensors[Role::x].shape[2]);
}

/// What oneDNN's interface has no words for, or its manual rules out.
std::optional<LibraryRefusal> inexpressible(const MatmulProblem& problem) {
  const auto& [x, w, y, unused] = problem.tensors.fixed();
  const lowering::Epilogue& epilogue = problem.epilogue;
  if (is_int8_product(problem.tensors, epilogue)) {
    if (std::optional<LibraryRefusal> refusal = int8_obstacle(problem.tensors, epilogue, x.shape[2])) return refusal;
  } else if (x.dtype != DType::f32 || w.dtype != DType::f32 || y.dtype != DType::f32) {
    return LibraryRefusal{"only f32 or int8", Detour::widen};
  }
  if (std::optional<LibraryRefusal> refusal = post_op_obstacle(epilogue)) return refusal;
  if (epilogue.bias && epilogue.bias->strides[0] != 1) return LibraryRefusal{"the bias has gaps", Detour::epilogue};
  if (y.shape[0] > 1 && x.strides[0] == 0 && w.strides[0] == 0) return LibraryRefusal{"neither factor has the batch"};
  // One of the last two axes must be contiguous, and for the output it must be the last.
  for (const Role role : {Role::x, Role::w, Role::y}) {
    const std::optional<lowering::BlasLayout> layout = blas_layout(problem.tensors[role]);
    if (!layout || (role == Role::y && !layout->is_row_major))
      return LibraryRefusal{"a tensor has no contiguous axis where it needs one", lowering::pack_detour(role)};
  }
  return std::nullopt;
}

/// Why oneDNN's first choice is not this backend's, if it is not. It can still be asked for by name.
std::optional<LibraryRefusal> flaw_of(std::string_view implementation, const MatmulProblem& problem) {
  const lowering::Epilogue& epilogue = problem.epilogue;
  if (auto flaw = common_flaw(implementation, multiply_adds(problem), epilogue)) return flaw;
  if (is_int8_product(problem.tensors, epilogue) && has_narrow_pairs(implementation))
    return LibraryRefusal{"its int8 kernel is not exact without VNNI", Detour::widen};
  if (!is_gemm(implementation)) return std::nullopt;
  const auto has_gaps = [&](Role role) {
    const lowering::View& view = problem.tensors[role];
    const lowering::BlasLayout layout = blas_layout(view).value();
    return layout.leading_dimension != view.shape[layout.is_row_major ? 2 : 1];
  };
  for (const Role role : {Role::x, Role::w}) {
    if (epilogue.quantization && has_gaps(role))
      return LibraryRefusal{"its int8 gemm may copy the gaps too, and ignores a lack of memory",
                            lowering::pack_detour(role)};
  }
  // In version 3, the scales are such an operand.
  const bool has_scales = epilogue.quantization && epilogue.quantization->scale.size() > 1 && DNNL_VERSION_MAJOR >= 3;
  if ((has_scales || std::ranges::any_of(epilogue.chain, &Step::has_tensor)) &&
      !problem.tensors[Role::y].is_packed({0, 1, 2}))
    return LibraryRefusal{"its gemm misreads an operand if y has gaps", Detour::epilogue};
  return std::nullopt;
}

class OnednnMatmul : public lowering::MatmulLibrary {
 public:
  [[nodiscard]] std::string_view name() const override { return "onednn"; }

  lowering::LibraryOffer offer(const MatmulProblem& problem, bool every) override {
    if (std::optional<LibraryRefusal> refusal = inexpressible(problem)) return *refusal;
    // A kernel is made for a number of threads.
    const ScopedThreads threads(multiply_adds(problem));
    return offer_or_refusal([&] { return plan(problem, every); });
  }

  lowering::LibraryOffer offer_named(const MatmulProblem& problem, std::string_view algorithm) override {
    return only_named(offer(problem, true), algorithm);
  }

 private:
  [[nodiscard]] lowering::LibraryOffer plan(const MatmulProblem& problem, bool every) const {
    const memory::desc x = describe_matrices(problem.tensors[Role::x]);
    const memory::desc w = describe_matrices(problem.tensors[Role::w]);
    const memory::desc y = describe_matrices(problem.tensors[Role::y]);
    std::vector<OnednnArgument> arguments{
        {DNNL_ARG_SRC, Role::x, x}, {DNNL_ARG_WEIGHTS, Role::w, w}, {DNNL_ARG_DST, Role::y, y, true}};
    memory::desc bias;
    if (const auto& view = problem.epilogue.bias) {
      bias = {{1, 1, view->shape[0]}, data_type_of(view->dtype), memory::format_tag::abc};
      arguments.push_back({DNNL_ARG_BIAS, Role::bias, bias});
    }
    const Attributes attributes = attributes_for(problem.epilogue, problem.tensors[Role::y].shape);
    dnnl::primitive_desc implementation =
        find_implementation<dnnl::matmul>(attributes.primitive, std::tuple(x, w, bias, y));
    if (!implementation) return LibraryRefusal{"no implementation"};
    const bool is_int8 = is_int8_product(problem.tensors, problem.epilogue);
    if (const auto flaw = flaw_of(implementation.impl_info_str(), problem); flaw && !every) return *flaw;
    return kernels_of(implementation, common_algorithm(name(), is_int8, problem.epilogue), every, [&] {
      return std::make_shared<OnednnKernel>(implementation, arguments, attributes, multiply_adds(problem));
    });
  }
};

}  // namespace

std::unique_ptr<lowering::MatmulLibrary> make_onednn_matmul_library() { return std::make_unique<OnednnMatmul>(); }

}  // namespace kerncheck::cpu
