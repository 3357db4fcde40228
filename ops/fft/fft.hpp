#pragma once

#include <bitset>

#include "core/tensor.hpp"

// The parameters of an FFT, and its shape arithmetic. docs/cases.md gives the meaning of every field.
namespace kerncheck {

constexpr size_t max_rank = 8;

enum class Norm { none, by_sqrt_n, by_n };
constexpr auto names_of(Norm /*tag*/) { return name_list("none", "by_sqrt_n", "by_n"); }

struct Fft {
  Dims shape;
  /// Never negative.
  Dims axes;
  /// By axis of `shape`: whether `axes` was written with its negative number.
  std::bitset<max_rank> counted_from_end;
  bool forward = true;
  Norm norm = Norm::none;
  bool in_place = false;

  bool operator==(const Fft&) const = default;
};

/// The product of the transformed extents.
int64_t transform_size(const Fft& fft);
/// The shape of the real side with the padding that an in-place transform gives it.
Dims pitched_real_shape(const Fft& fft);

}  // namespace kerncheck
