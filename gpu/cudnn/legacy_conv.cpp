
#include <fmt/format.h>

#include <algorithm>

#include "gpu/cudnn/engine.hpp"
#include "gpu/cudnn/legacy_bias_gradient.hpp"
#include "gpu/cudnn/legacy_descriptors.hpp"

namespace kerncheck::gpu::cudnn {
namespace {

using lowering::ConvProblem;
using lowering::Detour;
using lowering::LibraryRefusal;

struct LegacyAlgorithm {
  Op op;
  int value;
  std::string_view name;
  AlgorithmClass kind = AlgorithmClass::direct;
  /// It adds partial sums to the output in any order, so they are rounded to the output's type.
  bool adds_atomically = false;
};

constexpr auto by_transform = AlgorithmClass::transform;

/// The most general of each direction first.
constexpr auto legacy_algorithms = std::to_array<LegacyAlgorithm>({
    {Op::conv_forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, "fwd-implicit_gemm"},
    {Op::conv_forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, "fwd-implicit_precomp_gemm"},
    {Op::conv_forward, CUDNN_CONVOLUTION_FWD_ALGO_GEMM, "fwd-gemm"},
    {Op::conv_forward, CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, "fwd-direct"},
    {Op::conv_forward, CUDNN_CONVOLUTION_FWD_ALGO_FFT, "fwd-fft", by_transform},
    {Op::conv_forward, CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, "fwd-fft_tiling", by_transform},
    {Op::conv_forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, "fwd-winograd", by_transform},
    {Op::conv_forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, "fwd-winograd_nonfused", by_transform},
    {Op::conv_backward_data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, "bwd_data-0", AlgorithmClass::direct, true},
    {Op::conv_backward_data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, "bwd_data-1"},
    {Op::conv_backward_data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, "bwd_data-fft", by_transform},
    {Op::conv_backward_data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING, "bwd_data-fft_tiling", by_transform},
    {Op::conv_backward_data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD, "bwd_data-winograd", by_transform},
    {Op::conv_backward_data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, "bwd_data-winograd_nonfused",
     by_transform},
    {Op::conv_backward_filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, "bwd_filter-0", AlgorithmClass::direct, true},
    {Op::conv_backward_filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, "bwd_filter-1"},
    {Op::conv_backward_filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, "bwd_filter-3", AlgorithmClass::direct, true},
    {Op::conv_backward_filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT, "bwd_filter-fft", by_transform},
    {Op::conv_backward_filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING, "bwd_filter-fft_tiling", by_transform},
    {Op::conv_backward_filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD, "bwd_filter-winograd", by_transform},
    {Op::conv_backward_filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED, "bwd_filter-winograd_nonfused",
     by_transform},
});

/// A problem in the legacy API's descriptors.
class LegacyProblem {
 public:
  LegacyProblem(const ConvProblem& problem, Layout layout, cudnnMathType_t math)
      : op_(problem.op),
        dtype_(problem.tensors[Role::x].dtype),
        x_(legacy_tensor(dtype_, problem.tensors[Role::x].shape, layout)),
        y_(legacy_tensor(dtype_, problem.tensors[Role::y].shape, layout)),
        w_(filter(problem.tensors[Role::w].shape, layout)),
        conv_(convolution(problem, math)),
        alpha_(dtype_, problem.epilogue.alpha),
        beta_(dtype_, problem.epilogue.beta) {}

  /// Throws Error if the algorithm does not take the problem.
  [[nodiscard]] size_t workspace_bytes(cudnnHandle_t handle, int algorithm) const {
    size_t bytes = 0;
    if (op_ == Op::conv_forward) {
      check(cudnnGetConvolutionForwardWorkspaceSize(handle, x_.get(), w_.get(), conv_.get(), y_.get(),
                                                    static_cast<cudnnConvolutionFwdAlgo_t>(algorithm), &bytes),
            "cudnnGetConvolutionForwardWorkspaceSize");
    } else if (op_ == Op::conv_backward_data) {
      check(cudnnGetConvolutionBackwardDataWorkspaceSize(handle, w_.get(), y_.get(), conv_.get(), x_.get(),
                                                         static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm), &bytes),
            "cudnnGetConvolutionBackwardDataWorkspaceSize");
    } else {
      check(cudnnGetConvolutionBackwardFilterWorkspaceSize(handle, x_.get(), y_.get(), conv_.get(), w_.get(),
                                                           static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm),
                                                           &bytes),
            "cudnnGetConvolutionBackwardFilterWorkspaceSize");
    }
    return bytes;
  }

  void execute(cudnnHandle_t handle, int algorithm, const lowering::LibraryArguments& arguments, size_t bytes) const {
    const auto& [x, w, y, bias] = arguments.data.fixed();
    const void* alpha = alpha_.address();
    const void* beta = beta_.address();
    if (op_ == Op::conv_forward) {
      check(cudnnConvolutionForward(handle, alpha, x_.get(), x, w_.get(), w, conv_.get(),
                                    static_cast<cudnnConvolutionFwdAlgo_t>(algorithm), arguments.workspace, bytes, beta,
                                    y_.get(), y),
            "cudnnConvolutionForward");
    } else if (op_ == Op::conv_backward_data) {
      check(cudnnConvolutionBackwardData(handle, alpha, w_.get(), w, y_.get(), y, conv_.get(),
                                         static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm), arguments.workspace,
                                         bytes, beta, x_.get(), x),
            "cudnnConvolutionBackwardData");
    } else {
      check(cudnnConvolutionBackwardFilter(handle, alpha, x_.get(), x, y_.get(), y, conv_.get(),
                                           static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm), arguments.workspace,
                                           bytes, beta, w_.get(), w),
            "cudnnConvolutionBackwardFilter");
    }
  }

 private:
  [[nodiscard]] std::shared_ptr<cudnnFilterStruct> filter(const Dims& given, Layout layout) const {
    const Dims shape = with_unit_axis(given);
    auto result = create_legacy(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
    check(cudnnSetFilterNdDescriptor(result.get(), data_type(dtype_),
                                     layout == Layout::channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                     static_cast<int>(shape.size()), narrowed(shape).data()),
          "cudnnSetFilterNdDescriptor");
    return result;
  }

  [[nodiscard]] std::shared_ptr<cudnnConvolutionStruct> convolution(const ConvProblem& problem,
                                                                    cudnnMathType_t math) const {
    ConvAxes axes = problem.axes;
    if (axes.size() == 1) axes.insert(axes.begin(), ConvAxis{});
    const auto each_axis = [&](int64_t ConvAxis::*field) { return narrowed(along_axes(axes, field)); };
    auto result = create_legacy(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
    check(cudnnSetConvolutionNdDescriptor(result.get(), static_cast<int>(axes.size()), each_axis(&ConvAxis::low).data(),
                                          each_axis(&ConvAxis::stride).data(), each_axis(&ConvAxis::dilation).data(),
                                          convolution_mode(problem.mode), data_type(compute_type(dtype_))),
          "cudnnSetConvolutionNdDescriptor");
    check(cudnnSetConvolutionGroupCount(result.get(), static_cast<int>(problem.groups)),
          "cudnnSetConvolutionGroupCount");
    check(cudnnSetConvolutionMathType(result.get(), math), "cudnnSetConvolutionMathType");
    return result;
  }

  Op op_;
  DType dtype_;
  std::shared_ptr<cudnnTensorStruct> x_;
  std::shared_ptr<cudnnTensorStruct> y_;
  std::shared_ptr<cudnnFilterStruct> w_;
  std::shared_ptr<cudnnConvolutionStruct> conv_;
  LegacyScalar alpha_;
  LegacyScalar beta_;
};

class LegacyKernel : public lowering::LibraryKernel {
 public:
  LegacyKernel(std::shared_ptr<HandlePool> handles, LegacyProblem problem, int value)
      : handles_(std::move(handles)), problem_(std::move(problem)), value_(value) {
    workspace_bytes = problem_.workspace_bytes(handles_->lease().get(), value_);
  }

  void run(const lowering::LibraryArguments& arguments) const override {
    problem_.execute(handles_->lease(arguments.stream).get(), value_, arguments, workspace_bytes);
  }

 private:
  std::shared_ptr<HandlePool> handles_;
  LegacyProblem problem_;
  int value_;
};

/// The layout that x, w and y are all packed in. Some algorithms plan other strides and then fail to run them.
std::optional<Layout> common_layout(const ConvProblem& problem) {
  for (const Layout layout : all_of_enum<Layout>()) {
    const Dims order = layout_order(layout, problem.axes.size() + 2);
    const auto& [x, w, y, bias] = problem.tensors.fixed();
    if (x.is_packed(order) && w.is_packed(order) && y.is_packed(order)) return layout;
  }
  return std::nullopt;
}

std::optional<LibraryRefusal> legacy_obstacle(const ConvProblem& problem) {
  const auto& [x, w, y, bias] = problem.tensors.fixed();
  if (x.dtype != w.dtype || x.dtype != y.dtype || is_integer(x.dtype) || is_fp8(x.dtype)) {
    return LibraryRefusal{"only one float type", Detour::widen};
  }
  if (problem.epilogue.is_fused()) return LibraryRefusal{"no epilogue", Detour::epilogue};
  for (const ConvAxis& axis : problem.axes) {
    if (axis.low != axis.high || axis.low < 0) return LibraryRefusal{"only symmetric padding", Detour::pad};
    if (std::max({axis.low, axis.stride, axis.dilation}) > INT32_MAX) return LibraryRefusal{"only 32-bit geometry"};
  }
  for (const Role role : {Role::x, Role::w, Role::y}) {
    const lowering::View& view = problem.tensors[role];
    if (view.alignment() < assumed_alignment)
      return LibraryRefusal{"only aligned tensors", lowering::pack_detour(role)};
    if (element_count(view.shape) > INT32_MAX) return LibraryRefusal{"only tensors under 2^31 elements"};
  }
  if (!common_layout(problem)) return LibraryRefusal{"only packed tensors of one layout"};
  return std::nullopt;
}

class LegacyLibrary : public lowering::ConvLibrary {
 public:
  LegacyLibrary(std::shared_ptr<HandlePool> handles, Policy policy) : handles_(std::move(handles)), policy_(policy) {}

  [[nodiscard]] std::string_view name() const override { return legacy_name; }
  [[nodiscard]] bool has_bias_gradient() const override { return true; }

  lowering::LibraryOffer offer(const ConvProblem& problem, bool every) override {
    if (problem.is_bias_gradient) return offer_bias_gradient(handles_, problem);
    if (std::optional<LibraryRefusal> refusal = legacy_obstacle(problem)) return *refusal;
    const DType dtype = problem.tensors[Role::x].dtype;
    const bool uses_tf32 = dtype == DType::f32 && policy_.allows_tf32;
    const bool uses_tensor_cores = uses_tf32 || size_of(dtype) == 2;
    // The default math type would let f32 go through TF32.
    const LegacyProblem described(problem, *common_layout(problem),
                                  uses_tensor_cores ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH);

    lowering::LibraryKernels kernels;
    for (const LegacyAlgorithm& entry : legacy_algorithms) {
      if (entry.op != problem.op || (!every && !kernels.empty())) continue;
      const std::string algorithm = fmt::format("{}/{}", legacy_name, entry.name);
      try {
        auto kernel = std::make_shared<LegacyKernel>(handles_, described, entry.value);
        kernel->algorithm = {.name = algorithm,
                             .accumulator = entry.adds_atomically ? dtype : compute_type(dtype),
                             .input_rounding = uses_tf32 ? InputRounding::tf32 : InputRounding::none,
                             .truncates = uses_tensor_cores,
                             .deterministic = !entry.adds_atomically,
                             .kind = entry.kind,
                             .propagates_nan = false};
        if (entry.name.find("winograd") != std::string_view::npos) kernel->algorithm.winograd = winograd_of(problem);
        if (kernel->workspace_bytes <= policy_.most_workspace_bytes) kernels.push_back(std::move(kernel));
      } catch (const Error& error) {
        if (!error.is_refusal()) kernels.push_back(failed_kernel(algorithm, error));
      }
    }
    if (kernels.empty()) return LibraryRefusal{"no algorithm"};
    return kernels;
  }

 private:
  std::shared_ptr<HandlePool> handles_;
  Policy policy_;
};

}  // namespace

std::unique_ptr<lowering::ConvLibrary> make_legacy_library(std::shared_ptr<HandlePool> handles, Policy policy) {
  return std::make_unique<LegacyLibrary>(std::move(handles), policy);
}

}  // namespace kerncheck::gpu::cudnn
