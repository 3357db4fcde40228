#pragma once

#include "backends/lowering/cached_fft_library.hpp"
#include "backends/lowering/conv_library.hpp"
#include "backends/plugin/implementation.hpp"

namespace kerncheck::lowering {

/// A whole backend, from a device's few primitives. A device adds its libraries, the preferred ones first.
class LoweredBackend : public plugin::Implementation {
 public:
  plugin::Plans plan(const Case& problem, std::string_view algorithm) override;

 protected:
  explicit LoweredBackend(ForEach for_each) : for_each_(for_each) {}

  void add(std::unique_ptr<ConvLibrary> library) { conv_libraries_.push_back(std::move(library)); }
  void add(std::unique_ptr<FftLibrary> library) { fft_libraries_.emplace_back(std::move(library)); }
  /// For Description::statistics.
  [[nodiscard]] std::map<std::string, int64_t> plan_cache_statistics() const;

 private:
  plugin::Plans plan_conv(const Case& problem, std::string_view algorithm);
  plugin::Plans plan_fft(const Case& problem, std::string_view algorithm);

  ForEach for_each_;
  std::vector<std::unique_ptr<ConvLibrary>> conv_libraries_;
  std::list<CachedFftLibrary> fft_libraries_;
};

}  // namespace kerncheck::lowering
