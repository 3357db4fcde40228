#pragma once

#include <memory>

#include "ops/case.hpp"

namespace kerncheck::lowering {

/// Strides count elements of each side's own type.
struct FftAxis {
  int64_t length = 1;
  int64_t in_stride = 1;
  int64_t out_stride = 1;

  auto operator<=>(const FftAxis&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs
};

/// One unnormalised, batched transform, as a library is asked for it. It is also the plan cache's key.
struct FftProblem {
  Op op = Op::fft_c2c;
  /// r2c is always forward, c2r never.
  bool forward = true;
  /// A real type.
  DType precision = DType::f32;
  /// One to three, each longer than 1. The last is the halved one.
  std::vector<FftAxis> axes;
  /// Merged as far as their strides allow.
  std::vector<FftAxis> batch;
  bool in_place = false;
  /// In bytes.
  int64_t in_alignment = base_alignment;
  int64_t out_alignment = base_alignment;

  auto operator<=>(const FftProblem&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs
};

/// May be run from several threads, each with its own workspace. c2r may destroy its input.
class FftKernel {
 public:
  virtual ~FftKernel() = default;
  virtual void run(std::byte* in, std::byte* out, std::byte* workspace, void* stream) const = 0;

  size_t workspace_bytes = 0;
};

class FftLibrary {
 public:
  virtual ~FftLibrary() = default;
  /// Also the name of its algorithm.
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Whether c2r goes wrong on imaginary parts that a Hermitian input would not have.
  [[nodiscard]] virtual bool needs_hermitian_input() const = 0;
  /// Whether it computes some problems in f16.
  [[nodiscard]] virtual bool has_half_precision() const { return false; }
  /// Whether two transposing copies cost less than an r2c or c2r along an outer axis.
  [[nodiscard]] virtual bool is_slow_on_strided_reals() const { return false; }
  /// Null if the library cannot express the problem. It must take f32 and f64 when packed, aligned and out of place.
  virtual std::shared_ptr<const FftKernel> plan(const FftProblem& problem) = 0;
};

}  // namespace kerncheck::lowering
