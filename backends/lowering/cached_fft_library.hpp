#pragma once

#include "backends/lowering/fft_library.hpp"
#include "backends/lowering/plan_cache.hpp"

namespace kerncheck::lowering {

/// A library behind a plan cache.
class CachedFftLibrary : public FftLibrary {
 public:
  explicit CachedFftLibrary(std::unique_ptr<FftLibrary> library) : library_(std::move(library)) {}

  [[nodiscard]] std::string_view name() const override { return library_->name(); }
  [[nodiscard]] bool needs_hermitian_input() const override { return library_->needs_hermitian_input(); }
  [[nodiscard]] bool has_half_precision() const override { return library_->has_half_precision(); }
  [[nodiscard]] bool is_slow_on_strided_reals() const override { return library_->is_slow_on_strided_reals(); }
  std::shared_ptr<const FftKernel> plan(const FftProblem& problem) override {
    return cache_.get(problem, [&] { return library_->plan(problem); });
  }

  [[nodiscard]] CacheStatistics statistics() const { return cache_.statistics(); }

 private:
  /// More than a model's distinct transforms; few enough that their twiddle tables stay small.
  static constexpr size_t capacity = 256;

  std::unique_ptr<FftLibrary> library_;
  PlanCache<FftProblem, const FftKernel> cache_{capacity};
};

}  // namespace kerncheck::lowering
