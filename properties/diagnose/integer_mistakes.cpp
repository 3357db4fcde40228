#include "properties/diagnose/integer_mistakes.hpp"

#include <algorithm>

#include "ops/geometry.hpp"
#include "reference/epilogue.hpp"

namespace kerncheck {
namespace {

double scaled_in_f32(int64_t sum, double scale) { return static_cast<float>(sum) * static_cast<float>(scale); }

constexpr std::array<std::pair<std::string_view, reference::Requantizer>, 3> wrong_roundings{{
    {"ties were rounded away from zero", [](int64_t sum, double s) { return std::round(scaled_in_f32(sum, s)); }},
    {"the scaled sum was cut towards zero", [](int64_t sum, double s) { return std::trunc(scaled_in_f32(sum, s)); }},
    {"the scaled sum was rounded down", [](int64_t sum, double s) { return std::floor(scaled_in_f32(sum, s)); }},
}};

bool was_rounded_by(reference::Requantizer rounding, const FailingTrial& sample) {
  const Judge& judge = *sample.failure().judge;
  if (values_of(Attribute::quantization, judge.problem()) <= Numbers{0}) return false;
  const reference::Epilogue epilogue(judge.problem(), judge.inputs());
  const Values& got = sample.failure().got;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    if (got[i] != Scalar(epilogue.apply(i, judge.sums().sums[i], rounding))) return false;
  }
  return true;
}

/// Whether the output is the low byte of one that would be right in i32.
bool has_wrapped_around(const FailingTrial& sample) {
  const Judge& judge = *sample.failure().judge;
  Case wide = judge.problem();
  DType& dtype = wide.storage[output_role(wide.op)].dtype;
  if (dtype != DType::i8 && dtype != DType::u8) return false;
  dtype = DType::i32;
  const Judge in_i32(wide, judge.inputs(), judge.probe());
  Values got = sample.failure().got;
  for (size_t i = 0; i < got.size(); ++i)
    got[i] += 256 * std::rint((static_cast<double>(in_i32.exact()[i].real()) - got[i].real()) / 256);
  return in_i32.judge(got, sample.outcome.algorithm).passed();
}

}  // namespace

std::string matching_integer_mistake(std::span<const FailingTrial> samples) {
  for (const auto& mistake : wrong_roundings) {
    if (std::ranges::all_of(samples, [&](const FailingTrial& s) { return was_rounded_by(mistake.second, s); }))
      return std::string(mistake.first);
  }
  return std::ranges::all_of(samples, has_wrapped_around) ? "the output wraps around, and does not saturate" : "";
}

}  // namespace kerncheck
