#include "gpu/cufft_fft.hpp"

#include <cufftXt.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "backends/lowering/embedded_layout.hpp"
#include "gpu/device.hpp"

namespace kerncheck::gpu {
namespace {

using lowering::EmbeddedLayout;
using lowering::EmbeddedSide;
using lowering::FftProblem;

/// cuFFT has no function for this.
std::string cufft_status_name(cufftResult status) {
  switch (status) {
    case CUFFT_INVALID_PLAN: return "CUFFT_INVALID_PLAN";
    case CUFFT_ALLOC_FAILED: return "CUFFT_ALLOC_FAILED";
    case CUFFT_INVALID_VALUE: return "CUFFT_INVALID_VALUE";
    case CUFFT_INTERNAL_ERROR: return "CUFFT_INTERNAL_ERROR";
    case CUFFT_EXEC_FAILED: return "CUFFT_EXEC_FAILED";
    case CUFFT_SETUP_FAILED: return "CUFFT_SETUP_FAILED";
    case CUFFT_NO_WORKSPACE: return "CUFFT_NO_WORKSPACE";
    default: return fmt::format("cufftResult {}", static_cast<int>(status));
  }
}

void check_cufft(cufftResult status, std::string_view call) {
  if (status != CUFFT_SUCCESS) throw std::runtime_error(fmt::format("{}: {}", call, cufft_status_name(status)));
}

int cufft_version() {
  int version = 0;
  check_cufft(cufftGetVersion(&version), "cufftGetVersion");
  return version;
}

cudaDataType cufft_type(DType precision, bool complex) {
  if (precision == DType::f16) return complex ? CUDA_C_16F : CUDA_R_16F;
  if (precision == DType::f32) return complex ? CUDA_C_32F : CUDA_R_32F;
  return complex ? CUDA_C_64F : CUDA_R_64F;
}

bool is_packed_side(const EmbeddedSide& side, Dims shape, bool is_halved) {
  if (is_halved) shape.back() = shape.back() / 2 + 1;
  return side.embed == shape && side.stride == 1 && side.distance == element_count(shape);
}

/// Whether cuFFT's basic layout, for which it takes no strides, is the same one. In place it pads a real side.
bool is_basic_layout(const FftProblem& problem, const EmbeddedLayout& layout) {
  return (problem.op == Op::fft_c2c || !problem.in_place) &&
         is_packed_side(layout.in, layout.lengths, problem.op == Op::fft_c2r) &&
         is_packed_side(layout.out, layout.lengths, problem.op == Op::fft_r2c);
}

/// The rules that planning does not check, or not before it is too late.
bool meets_cufft_rules(const FftProblem& problem, const EmbeddedLayout& layout) {
  // A real side too must be aligned like the complex type.
  if (std::min(problem.in_alignment, problem.out_alignment) < 2 * size_of(problem.precision)) return false;
  // With a stride on its input, r2c may use that input as scratch.
  if (problem.op == Op::fft_r2c && layout.in.stride != 1) return false;
  if (problem.precision != DType::f16) return true;
  return std::ranges::all_of(layout.lengths, [](uint64_t length) { return std::has_single_bit(length); }) &&
         (problem.op != Op::fft_c2r || layout.out.stride == 1);
}

/// In the cuFFT of CUDA 11.1, a plan with a prime factor above 7 is right only the first time.
bool is_single_use(const EmbeddedLayout& layout) {
  const int version = cufft_version();
  return version >= 10300 && version <= 10400 &&
         std::ranges::any_of(layout.lengths, [](int64_t length) { return largest_prime_factor(length) > 7; });
}

class CufftPlan {
 public:
  CufftPlan() { check_cufft(cufftCreate(&handle_), "cufftCreate"); }
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() {
    // Its tables may still be in use, on any stream.
    cudaDeviceSynchronize();
    cufftDestroy(handle_);
  }

  /// Gives the size of the workspace, or nothing if cuFFT does not support the problem.
  std::optional<size_t> make(const FftProblem& problem, const EmbeddedLayout& layout) const {
    using Sizes = std::vector<long long>;
    Sizes lengths(layout.lengths.begin(), layout.lengths.end());
    Sizes in(layout.in.embed.begin(), layout.in.embed.end());
    Sizes out(layout.out.embed.begin(), layout.out.embed.end());
    const bool basic = is_basic_layout(problem, layout);
    size_t workspace_bytes = 0;
    check_cufft(cufftSetAutoAllocation(handle_, 0), "cufftSetAutoAllocation");
    const cufftResult status = cufftXtMakePlanMany(handle_, static_cast<int>(lengths.size()), lengths.data(),  //
                                                   basic ? nullptr : in.data(), layout.in.stride, layout.in.distance,
                                                   cufft_type(problem.precision, problem.op != Op::fft_r2c),  //
                                                   basic ? nullptr : out.data(), layout.out.stride, layout.out.distance,
                                                   cufft_type(problem.precision, problem.op != Op::fft_c2r),  //
                                                   layout.batch, &workspace_bytes, cufft_type(problem.precision, true));
    if (status == CUFFT_NOT_SUPPORTED || status == CUFFT_NOT_IMPLEMENTED || status == CUFFT_INVALID_SIZE) {
      return std::nullopt;
    }
    check_cufft(status, "cufftXtMakePlanMany");
    return workspace_bytes;
  }

  void execute(bool forward, std::byte* in, std::byte* out, std::byte* workspace, void* stream) const {
    // The stream and the workspace are state of the plan, which callers share through the cache.
    const std::scoped_lock lock(mutex_);
    check_cufft(cufftSetStream(handle_, static_cast<cudaStream_t>(stream)), "cufftSetStream");
    check_cufft(cufftSetWorkArea(handle_, workspace), "cufftSetWorkArea");
    check_cufft(cufftXtExec(handle_, in, out, forward ? CUFFT_FORWARD : CUFFT_INVERSE), "cufftXtExec");
  }

 private:
  cufftHandle handle_ = 0;
  mutable std::mutex mutex_;
};

class CufftKernel : public lowering::FftKernel {
 public:
  CufftKernel(FftProblem problem, EmbeddedLayout layout, std::unique_ptr<CufftPlan> plan)
      : problem_(std::move(problem)), layout_(std::move(layout)), reusable_plan_(std::move(plan)) {
    if (is_single_use(layout_)) reusable_plan_.reset();
  }

  void run(std::byte* in, std::byte* out, std::byte* workspace, void* stream) const override {
    if (reusable_plan_) return reusable_plan_->execute(problem_.forward, in, out, workspace, stream);
    const CufftPlan fresh;
    if (fresh.make(problem_, layout_) != workspace_bytes)
      throw std::runtime_error("cuFFT planned differently this time");
    fresh.execute(problem_.forward, in, out, workspace, stream);
  }

 private:
  FftProblem problem_;
  EmbeddedLayout layout_;
  std::unique_ptr<CufftPlan> reusable_plan_;
};

class CufftLibrary : public lowering::FftLibrary {
 public:
  [[nodiscard]] std::string_view name() const override { return "cufft"; }
  [[nodiscard]] bool needs_hermitian_input() const override { return true; }
  [[nodiscard]] bool has_half_precision() const override { return true; }

  std::shared_ptr<const lowering::FftKernel> plan(const FftProblem& problem) override {
    const std::optional<EmbeddedLayout> layout = lowering::embedded_layout(problem);
    if (!layout || !meets_cufft_rules(problem, *layout)) return nullptr;
    auto plan = std::make_unique<CufftPlan>();
    const std::optional<size_t> work_area_bytes = plan->make(problem, *layout);
    if (!work_area_bytes) return nullptr;
    auto kernel = std::make_shared<CufftKernel>(problem, *layout, std::move(plan));
    kernel->workspace_bytes = *work_area_bytes;
    return kernel;
  }
};

}  // namespace

std::unique_ptr<lowering::FftLibrary> make_cufft_library() { return std::make_unique<CufftLibrary>(); }

std::string cufft_version_text() {
  const int version = cufft_version();
  return fmt::format("{}.{}.{}", version / 1000, version % 1000 / 100, version % 100);
}

}  // namespace kerncheck::gpu
