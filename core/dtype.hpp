#pragma once

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>

#include "core/names.hpp"

namespace kerncheck {

enum class DType { f16, bf16, f32, f64, c32, c64, c128, i8, u8, i32, f8e4m3, f8e5m2 };
constexpr auto names_of(DType /*tag*/) {
  return name_list("f16", "bf16", "f32", "f64", "c32", "c64", "c128", "i8", "u8", "i32", "f8e4m3", "f8e5m2");
}

/// Holds a value of any dtype exactly.
using Scalar = std::complex<double>;
/// Holds a reference result, which is more precise than any dtype.
using WideScalar = std::complex<long double>;

struct DTypeRow {
  /// Of the type itself, or of each of its two parts.
  struct Format {
    DType type;
    int64_t size;
    int bits;
    double smallest_normal;
    double lowest;
    double highest;
    /// Each takes `count` values, whose steps are in bytes and in doubles.
    void (*load)(const std::byte* stored, int64_t byte_step, double* values, int64_t value_step, int64_t count);
    void (*store)(std::byte* stored, int64_t byte_step, const double* values, int64_t value_step, int64_t count);
    /// Whether a float has no infinity, so that what is too large becomes its largest value.
    bool saturates = false;
  } part;
  /// A DLDataTypeCode.
  uint8_t dlpack_code;
  /// As NumPy and PyTorch call it, and the nearest type that NumPy itself has and that holds its values.
  std::string_view numpy_name;
  DType numpy_type;
  /// Its other names, folded, with spaces between them.
  std::string_view spellings;
  bool is_opt_in = false;
};

const DTypeRow& row_of(DType dtype);

int64_t size_of(DType dtype);
bool is_complex(DType dtype);
bool is_integer(DType dtype);
bool is_fp8(DType dtype);
/// Whether values beyond its range become the nearest end of it, and not infinite.
bool saturates(DType dtype);
/// The type of each part of a complex type; a real type itself.
DType real_type(DType dtype);
/// Nothing for bf16, fp8 and the integers.
std::optional<DType> complex_type(DType dtype);
/// The same kind of number with the precision of `precision`; c64 where that has no complex type.
DType with_precision(DType dtype, DType precision);

/// Significand bits, the hidden one included; value bits for an integer. Every integer below 2^bits is exact.
int precision_bits(DType dtype);
double unit_roundoff(DType dtype);
/// 0 for an integer.
double smallest_normal(DType dtype);
double lowest_value(DType dtype);
double highest_value(DType dtype);

/// The nearest value of the type, ties to even. What is beyond its range saturates, or else becomes infinite.
Scalar round_to(DType dtype, WideScalar value);

Scalar load_element(DType dtype, const std::byte* address);
/// `value` must be one that the type holds (see round_to).
void store_element(DType dtype, std::byte* address, Scalar value);

/// The value with only `bits` after the point of its mantissa: rounded to nearest, or else cut towards zero.
inline double with_mantissa(double value, int bits, bool truncates = false) {
  int exponent = 0;
  const double scaled = std::ldexp(std::frexp(value, &exponent), bits + 1);
  return std::ldexp(truncates ? std::trunc(scaled) : std::rint(scaled), exponent - bits - 1);
}

}  // namespace kerncheck
