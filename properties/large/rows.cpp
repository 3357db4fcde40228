#include "properties/large/rows.hpp"

#include <fp16.h>

#include <array>
#include <bit>
#include <cmath>

#include "core/dispatched.hpp"

namespace kerncheck {
namespace {

template <class Stored, class Convert>
[[gnu::always_inline]] inline void convert_row(const std::byte* first, int64_t step, int64_t count,
                                               double* __restrict row, Convert convert) {
  const auto* stored = reinterpret_cast<const Stored*>(first);
  if (step == 1) {
    for (int64_t i = 0; i < count; ++i) row[i] = convert(stored[i]);
  } else if (step == 2) {
    for (int64_t i = 0; i < count; ++i) row[i] = convert(stored[2 * i]);
  } else {
    for (int64_t i = 0; i < count; ++i) row[i] = convert(stored[i * step]);
  }
}

}  // namespace

KERNCHECK_DISPATCHED void load_row(DType part, const std::byte* first, int64_t step, int64_t count, double* row) {
  const auto as_is = [](auto value) { return value; };
  switch (part) {
    case DType::f32: return convert_row<float>(first, step, count, row, as_is);
    case DType::f16:
      return convert_row<uint16_t>(first, step, count, row,
                                   [](uint16_t bits) { return fp16_ieee_to_fp32_value(bits); });
    case DType::bf16:
      return convert_row<uint16_t>(first, step, count, row,
                                   [](uint32_t bits) { return std::bit_cast<float>(bits << 16U); });
    case DType::i8: return convert_row<int8_t>(first, step, count, row, as_is);
    case DType::u8: return convert_row<uint8_t>(first, step, count, row, as_is);
    case DType::i32: return convert_row<int32_t>(first, step, count, row, as_is);
    case DType::f8e4m3:
    case DType::f8e5m2: return row_of(part).part.load(first, step, row, 1, count);
    case DType::f64:
    case DType::c32:
    case DType::c64:
    case DType::c128: return convert_row<double>(first, step, count, row, as_is);
  }
}

KERNCHECK_DISPATCHED int64_t snap_row(double* row, int64_t count, double grid, double slack) {
  // Adding this pushes the bits below the grid off the end.
  const double shift = 0x1.8p52 * grid;
  int64_t strays = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double snapped = (row[i] + shift) - shift;
    strays += std::abs(row[i] - snapped) <= slack ? 0 : 1;
    row[i] = snapped;
  }
  return strays;
}

KERNCHECK_DISPATCHED void add_row(double* __restrict sums, const double* row, int64_t count, double factor) {
  for (int64_t i = 0; i < count; ++i) sums[i] += factor * row[i];
}

KERNCHECK_DISPATCHED double dot_row(const double* row, const double* weights, int64_t count) {
  // Several vectors of sums, so that no addition waits for the one before.
  constexpr int64_t lanes = 16;
  std::array<double, lanes> sums{};
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane) sums[lane] += row[i + lane] * weights[i + lane];
  }
  double sum = 0;
  for (; i < count; ++i) sum += row[i] * weights[i];
#pragma omp simd reduction(+ : sum)
  for (int64_t lane = 0; lane < lanes; ++lane) sum += sums[lane];
  return sum;
}

}  // namespace kerncheck
