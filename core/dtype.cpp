#include "core/dtype.hpp"

#include <dlpack/dlpack.h>
#include <fp16.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/enum_table.hpp"
#include "core/rounding.hpp"

namespace kerncheck {
namespace {

using Format = DTypeRow::Format;

template <class T>
T read_as(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write_as(std::byte* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

template <auto Load>
void loading(const std::byte* stored, int64_t byte_step, double* values, int64_t value_step, int64_t count) {
  // One channel of a large tensor has a cache line for each element, and processors do not look across pages.
  constexpr uint64_t elements_ahead = 32;
  const uint64_t ahead = elements_ahead * static_cast<uint64_t>(byte_step);
  for (int64_t i = 0; i < count; ++i) {
    __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<uintptr_t>(stored + i * byte_step) + ahead));
    values[i * value_step] = Load(stored + i * byte_step);
  }
}

template <auto Store>
void storing(std::byte* stored, int64_t byte_step, const double* values, int64_t value_step, int64_t count) {
  for (int64_t i = 0; i < count; ++i) Store(stored + i * byte_step, values[i * value_step]);
}

template <class T>
void store_native(std::byte* address, double value) {
  write_as(address, static_cast<T>(value));
}

template <class T>
constexpr Format native_format(DType type) {
  using Limits = std::numeric_limits<T>;
  return {type,
          sizeof(T),
          Limits::digits,
          Limits::is_integer ? 0 : Limits::min(),
          Limits::lowest(),
          Limits::max(),
          loading<read_as<T>>,
          storing<store_native<T>>};
}

double load_f16(const std::byte* at) { return fp16_ieee_to_fp32_value(read_as<uint16_t>(at)); }
void store_f16(std::byte* at, double value) { write_as(at, fp16_ieee_from_fp32_value(static_cast<float>(value))); }
double load_bf16(const std::byte* at) { return std::bit_cast<float>(uint32_t{read_as<uint16_t>(at)} << 16U); }
void store_bf16(std::byte* at, double value) { write_as<uint16_t>(at, std::bit_cast<uint32_t, float>(value) >> 16U); }

/// The upper half of an f16.
double load_e5m2(const std::byte* at) { return fp16_ieee_to_fp32_value(read_as<uint8_t>(at) << 8U); }
void store_e5m2(std::byte* at, double value) {
  write_as<uint8_t>(at, fp16_ieee_from_fp32_value(static_cast<float>(value)) >> 8U);
}

// An f16 with a leading 0 in its exponent has the same bits, and is 2^8 times smaller. Only all ones is a NaN.
constexpr unsigned e4m3_nan = 0x7F;
double load_e4m3(const std::byte* at) {
  const unsigned bits = read_as<uint8_t>(at);
  return (bits & e4m3_nan) == e4m3_nan ? NAN
                                       : 256 * fp16_ieee_to_fp32_value((bits & 0x80U) << 8U | (bits & 0x7FU) << 7U);
}
void store_e4m3(std::byte* at, double value) {
  const unsigned half = fp16_ieee_from_fp32_value(static_cast<float>(value / 256));
  write_as<uint8_t>(at, std::isnan(value) ? e4m3_nan : (half >> 8U & 0x80U) | (half >> 7U & 0x7FU));
}

// kDLFloat8_e4m3fn and kDLFloat8_e5m2, which headers before DLPack 1.1 lack.
constexpr uint8_t dlpack_e4m3 = 10;
constexpr uint8_t dlpack_e5m2 = 12;

constexpr EnumTable<DType, DTypeRow> dtype_rows = [] {
  using enum DType;
  constexpr Format half{f16, 2, 11, 0x1p-14, -65504, 65504, loading<load_f16>, storing<store_f16>};
  constexpr Format brain{bf16, 2, 8, FLT_MIN, -0x1.fep127, 0x1.fep127, loading<load_bf16>, storing<store_bf16>};
  constexpr Format e4m3{f8e4m3, 1, 4, 0x1p-6, -448, 448, loading<load_e4m3>, storing<store_e4m3>, true};
  constexpr Format e5m2{f8e5m2, 1, 3, 0x1p-14, -57344, 57344, loading<load_e5m2>, storing<store_e5m2>};
  constexpr Format single = native_format<float>(f32);
  constexpr Format twice = native_format<double>(f64);
  return EnumTable<DType, DTypeRow>{{
      {f16, {half, kDLFloat, "float16", f16, "float16 fp16 half"}},
      {bf16, {brain, kDLBfloat, "bfloat16", f32, "bfloat16 bfp16"}},
      {f32, {single, kDLFloat, "float32", f32, "float32 fp32 single torch.float"}},
      {f64, {twice, kDLFloat, "float64", f64, "float64 fp64 double"}},
      {c32, {half, kDLComplex, "complex32", c64, "complex32 chalf complexhalf complexf16 cf16"}},
      {c64, {single, kDLComplex, "complex64", c64, "complex64 torch.cfloat complexfloat complexf32 cf32"}},
      {c128, {twice, kDLComplex, "complex128", c128, "complex128 cdouble complexdouble complexf64 cf64"}},
      {i8, {native_format<int8_t>(i8), kDLInt, "int8", i8, "int8 s8"}},
      {u8, {native_format<uint8_t>(u8), kDLUInt, "uint8", u8, "uint8"}},
      {i32, {native_format<int32_t>(i32), kDLInt, "int32", i32, "int32 s32 torch.int"}},
      {f8e4m3, {e4m3, dlpack_e4m3, "float8_e4m3fn", f16, "float8e4m3fn f8e4m3fn fp8e4m3 e4m3", true}},
      {f8e5m2, {e5m2, dlpack_e5m2, "float8_e5m2", f16, "float8e5m2 fp8e5m2 e5m2", true}},
  }};
}();

double round_part(DType part, long double value) {
  if (part == DType::f32) return static_cast<float>(value);
  if (part == DType::f64 || value == 0) return static_cast<double>(value);
  const Format& format = row_of(part).part;
  if (is_integer(part)) {
    return std::isnan(value) ? 0 : std::clamp(static_cast<double>(std::rint(value)), format.lowest, format.highest);
  }
  if (format.saturates) value = std::clamp<long double>(value, format.lowest, format.highest);
  if (!std::isfinite(value)) return static_cast<double>(value);
  // Rounded here, in one step: going through float would round twice.
  const auto size =
      static_cast<double>(std::clamp<long double>(std::abs(value), format.smallest_normal, format.highest));
  // Adding this pushes the bits below the last place off the end. Where the conversion to double has raised the size to
  // a power of two, the value rounds to that at either place.
  const long double shift = 3 * binade_of(size) * unit_roundoff(part) / std::numeric_limits<long double>::epsilon();
  const auto rounded = std::copysign(static_cast<double>((value + shift) - shift), static_cast<double>(value));
  return std::abs(rounded) > format.highest ? std::copysign(HUGE_VAL, rounded) : rounded;
}

}  // namespace

const DTypeRow& row_of(DType dtype) { return dtype_rows[dtype]; }
int64_t size_of(DType dtype) { return row_of(dtype).part.size * (is_complex(dtype) ? 2 : 1); }
bool is_complex(DType dtype) { return real_type(dtype) != dtype; }
bool is_integer(DType dtype) { return smallest_normal(dtype) == 0; }
bool is_fp8(DType dtype) { return size_of(dtype) == 1 && !is_integer(dtype); }
bool saturates(DType dtype) { return is_integer(dtype) || row_of(dtype).part.saturates; }
DType real_type(DType dtype) { return row_of(dtype).part.type; }
int precision_bits(DType dtype) { return row_of(dtype).part.bits; }
double unit_roundoff(DType dtype) { return 1.0 / static_cast<double>(int64_t{1} << precision_bits(dtype)); }
double smallest_normal(DType dtype) { return row_of(dtype).part.smallest_normal; }
double lowest_value(DType dtype) { return row_of(dtype).part.lowest; }
double highest_value(DType dtype) { return row_of(dtype).part.highest; }

std::optional<DType> complex_type(DType dtype) {
  for (const DType candidate : all_of_enum<DType>()) {
    if (is_complex(candidate) && real_type(candidate) == real_type(dtype)) return candidate;
  }
  return std::nullopt;
}

DType with_precision(DType dtype, DType precision) {
  return is_complex(dtype) ? complex_type(precision).value_or(DType::c64) : real_type(precision);
}

Scalar round_to(DType dtype, WideScalar value) {
  const DType part = real_type(dtype);
  return {round_part(part, value.real()), part == dtype ? 0 : round_part(part, value.imag())};
}

Scalar load_element(DType dtype, const std::byte* address) {
  const Format& part = row_of(dtype).part;
  std::array<double, 2> parts{};
  part.load(address, part.size, parts.data(), 1, part.type == dtype ? 1 : 2);
  return {parts[0], parts[1]};
}

void store_element(DType dtype, std::byte* address, Scalar value) {
  const Format& part = row_of(dtype).part;
  const std::array parts{value.real(), value.imag()};
  part.store(address, part.size, parts.data(), 1, part.type == dtype ? 1 : 2);
}

}  // namespace kerncheck
