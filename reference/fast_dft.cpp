#include "reference/fast_dft.hpp"

#include <bit>

#include "reference/dft.hpp"

namespace kerncheck::reference {
namespace {

/// Without the operator's slow recovery of infinities.
template <class Real>
std::complex<Real> times(std::complex<Real> a, std::complex<Real> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// The n-th roots of unity, each the product of two from short tables: long double's sine is slow.
class RootTable {
 public:
  explicit RootTable(int64_t n) : shift_(std::bit_width(static_cast<uint64_t>(n)) / 2) {
    for (int64_t k = 0; k < int64_t{1} << shift_; ++k) fine_.push_back(root_of_unity(k, n));
    for (int64_t k = 0; k < n; k += int64_t{1} << shift_) coarse_.push_back(root_of_unity(k, n));
  }

  WideScalar operator[](uint64_t k) const { return times(coarse_[k >> shift_], fine_[k & (fine_.size() - 1)]); }

 private:
  uint64_t shift_;
  std::vector<WideScalar> fine_;
  std::vector<WideScalar> coarse_;
};

template <class Line>
void reverse_index_bits(Line& line) {
  for (size_t i = 1, mirror = 0; i < line.size(); ++i) {
    size_t bit = line.size() / 2;
    for (; (mirror & bit) != 0; bit /= 2) mirror ^= bit;
    mirror |= bit;
    if (i < mirror) std::swap(line[i], line[mirror]);
  }
}

}  // namespace

template <class Real>
FastDft<Real>::FastDft(int64_t n, bool forward) : forward_(forward) {
  const auto length = static_cast<size_t>(n);
  const size_t padded = std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1);
  const RootTable roots(static_cast<int64_t>(padded));
  twiddles_.resize(padded);
  for (size_t k = 0; k < padded / 2; ++k) twiddles_[padded / 2 + k] = static_cast<std::complex<Real>>(roots[k]);
  for (size_t i = padded / 2; i-- > 1;) twiddles_[i] = twiddles_[2 * i];
  if (padded == length) return;

  // jk = (j^2 + k^2 - (k - j)^2) / 2, which makes the transform a convolution with exp(i pi j^2 / n).
  const RootTable half_turns(2 * n);
  chirp_spectrum_.resize(padded);
  for (size_t j = 0, square = 0; j < length; square = (square + 2 * j + 1) % (2 * length), ++j) {
    chirp_.emplace_back(half_turns[square]);
    chirp_spectrum_[j] = chirp_spectrum_[(padded - j) % padded] = std::conj(chirp_[j]) / static_cast<Real>(padded);
  }
  split(chirp_spectrum_.data(), padded);
}

template <class Real>
void FastDft<Real>::transform(Line& line) const {
  const auto conjugate_if_inverse = [&] {
    if (forward_) return;
    for (auto& value : line) value = std::conj(value);
  };
  conjugate_if_inverse();
  if (chirp_.empty()) {
    split(line.data(), line.size());
    reverse_index_bits(line);
  } else {
    convolve_with_chirp(line);
  }
  conjugate_if_inverse();
}

template <class Real>
void FastDft<Real>::convolve_with_chirp(Line& line) const {
  Line work(chirp_spectrum_.size());
  for (size_t j = 0; j < line.size(); ++j) work[j] = times(line[j], chirp_[j]);
  split(work.data(), work.size());
  for (size_t j = 0; j < work.size(); ++j) work[j] = times(work[j], chirp_spectrum_[j]);
  join(work.data(), work.size());
  for (size_t k = 0; k < line.size(); ++k) line[k] = times(work[k], chirp_[k]);
}

template <class Real>
void FastDft<Real>::split(std::complex<Real>* values, size_t count) const {
  const size_t half = count / 2;
  for (size_t k = 0; k < half; ++k) {
    const auto difference = values[k] - values[half + k];
    values[k] += values[half + k];
    values[half + k] = times(difference, twiddles_[half + k]);
  }
  if (half < 2) return;
  split(values, half);
  split(values + half, half);
}

template <class Real>
void FastDft<Real>::join(std::complex<Real>* values, size_t count) const {
  const size_t half = count / 2;
  if (half >= 2) {
    join(values, half);
    join(values + half, half);
  }
  for (size_t k = 0; k < half; ++k) {
    const auto turned = times(values[half + k], std::conj(twiddles_[half + k]));
    values[half + k] = values[k] - turned;
    values[k] += turned;
  }
}

template class FastDft<float>;
template class FastDft<double>;
template class FastDft<long double>;

}  // namespace kerncheck::reference
