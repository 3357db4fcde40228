#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "core/dtype.hpp"

namespace kerncheck::reference {

/// exp(-2 pi i k / n), exact on the axes.
inline WideScalar root_of_unity(int64_t k, int64_t n) {
  // Whole quarter turns are taken out in integers, so sine and cosine only see small, accurate angles.
  const int64_t turn = (k % n + n) % n;
  const int64_t quarters = (8 * turn + n) / (2 * n);
  const long double angle = std::numbers::pi_v<long double> * (4 * turn - quarters * n) / (2 * n);
  WideScalar root{std::cos(angle), -std::sin(angle)};
  for (int64_t i = 0; i < quarters; ++i) root = {root.imag(), -root.real()};
  return root;
}

/// The one-dimensional transform, out[k] = sum over j of in[j] * exp(-+2 pi i j k / n), straight from that formula.
template <class Real>
class NaiveDft {
 public:
  using Line = std::vector<std::complex<Real>>;

  NaiveDft(int64_t n, bool forward) {
    for (int64_t k = 0; k < n; ++k) roots_.emplace_back(root_of_unity(forward ? k : -k, n));
  }

  void transform(Line& line) const {
    thread_local Line in;
    in = line;
    for (size_t k = 0; k < in.size(); ++k) line[k] = element(in, k);
  }

  [[nodiscard]] std::complex<Real> element(const Line& in, size_t k) const {
    Real real = 0;
    Real imag = 0;
    size_t turn = 0;
    for (const auto& value : in) {
      real += value.real() * roots_[turn].real() - value.imag() * roots_[turn].imag();
      imag += value.real() * roots_[turn].imag() + value.imag() * roots_[turn].real();
      turn += k;
      if (turn >= in.size()) turn -= in.size();
    }
    return {real, imag};
  }

 private:
  Line roots_;
};

}  // namespace kerncheck::reference
