#pragma once

#include <variant>
#include <vector>

#include "core/dtype.hpp"

namespace kerncheck::reference {

/// Results of the reference, in the type that they were computed in. Only a case that needs long double pays for it: a
/// processor takes many times as long to load or store one.
class WideValues {
 public:
  WideValues() = default;
  template <class Real>
  explicit WideValues(std::vector<std::complex<Real>> values) : values_(std::move(values)) {}

  /// Calls `use` on the vector itself, which is the way for a loop over all of them.
  template <class Use>
  decltype(auto) visit(Use use) const {
    return std::visit(use, values_);
  }

  [[nodiscard]] size_t size() const {
    return visit([](const auto& values) { return values.size(); });
  }
  WideScalar operator[](int64_t index) const {
    return visit([&](const auto& values) { return WideScalar(values[index]); });
  }
  /// To double.
  [[nodiscard]] Scalar rounded(int64_t index) const {
    return visit([&](const auto& values) { return Scalar(values[index]); });
  }
  template <class Real>
  [[nodiscard]] std::vector<std::complex<Real>> as() const {
    return visit([](const auto& values) { return std::vector<std::complex<Real>>(values.begin(), values.end()); });
  }

 private:
  std::variant<std::vector<Scalar>, std::vector<WideScalar>> values_;
};

}  // namespace kerncheck::reference
