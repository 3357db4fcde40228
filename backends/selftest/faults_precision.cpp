#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/selftest/compute.hpp"

// Kernels whose arithmetic is not what they declare.
namespace kerncheck::selftest {
namespace {

template <DType Wanted>
bool convolves_in(const Case& p) {
  return any_conv(p) && common_dtype(p) == Wanted;
}

bool writes_i8(const Case& p) { return any_conv(p) && dtype_of(p, output_role(p.op)) == DType::i8; }

/// As the instruction that multiplies u8 by i8 does: products are added in pairs, in 16 bits with saturation.
Reals sum_in_saturating_pairs(const RealProblem& real) {
  Reals sums = real.zeros();
  std::vector<std::optional<double>> waiting(sums.size());
  for (const Product& p : real.products) {
    const double product = real.first[p.first] * real.second[p.second];
    if (const std::optional<double> other = std::exchange(waiting[p.output], std::nullopt)) {
      sums[p.output] += std::clamp<double>(*other + product, INT16_MIN, INT16_MAX);
    } else {
      waiting[p.output] = product;
    }
  }
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += waiting[i].value_or(0);
  return sums;
}

}  // namespace

std::vector<Kernel> precision_faults() {
  using enum FindingKind;
  return {
      {"silent_tf32", "f32 inputs are rounded to TF32", convolves_in<DType::f32>, computing_by({sum_with_tf32_inputs}),
       precision},
      {"tf32_for_long_sums", "TF32 is used once a sum is long enough to pay",
       [](const Case& p) {
         return convolves_in<DType::f32>(p) && p.op == Op::conv_forward && p.conv().w_shape[1] >= 64;
       },
       computing_by({sum_with_tf32_inputs}), precision, 64},
      {"bf16_accumulator", "bf16 is summed in bf16 (PyTorch 68048)", convolves_in<DType::bf16>,
       computing_by({summing_in(DType::bf16)}), precision, 2},
      {"f16_accumulator", "The f16 filter gradient is summed in f16",
       [](const Case& p) { return convolves_in<DType::f16>(p) && p.op == Op::conv_backward_filter; },
       computing_by({summing_in(DType::f16)}), precision, 2},
      {"f64_in_f32", "c128 transforms are computed in f32",
       [](const Case& p) { return p.op == Op::fft_c2c && common_dtype(p) == DType::c128; },
       computing_by({.is_single = true}), precision},
      {"alpha_as_float", "alpha passes through a float on its way to an f64 kernel", convolves_in<DType::f64>,
       misreading([](Case& p, Operands& /*in*/) { p.conv().alpha = static_cast<float>(p.conv().alpha.real()); }),
       precision},
      {"norm_as_float", "1/sqrt(n) is a float",
       [](const Case& p) { return any_fft(p) && p.fft().norm == Norm::by_sqrt_n; },
       altering([](const Case& p, const Dims& /*at*/, Scalar value) {
         const double root = std::sqrt(static_cast<double>(transform_size(p.fft())));
         return value * root * static_cast<double>(static_cast<float>(1 / root));
       }),
       precision, 2},
      {"bf16_through_f16", "bf16 inputs pass through f16, which has more digits but less range",
       convolves_in<DType::bf16>, misreading([](Case& p, Operands& in) {
         for (Scalar& value : in[factor_roles(p.op)[0]]) value = round_to(DType::f16, value);
       }),
       wrong_result},
      {"tiny_gradients_skipped", "Gradients below 1e-8 are taken for 0", has_op<Op::conv_backward_data>,
       misreading([](Case& /*p*/, Operands& in) {
         for (Scalar& value : in[Role::y]) value *= std::abs(value) < 1e-8 ? 0 : 1;
       }),
       wrong_result},
      {"imaginary_weights_skipped", "The test for a zero weight looks only at its real part", has_op<Op::conv_forward>,
       misreading([](Case& /*p*/, Operands& in) {
         for (Scalar& value : in[Role::w]) value *= value.real() == 0 ? 0 : 1;
       }),
       wrong_result},
      {"i8_wraps", "An i8 output wraps round and does not saturate", writes_i8,
       altering([](const Case& /*p*/, const Dims& /*at*/, Scalar value) {
         return Scalar(static_cast<int8_t>(std::llrint(value.real())));
       }),
       wrong_result},
      {"i8_rounds_away", "An i8 output rounds halves away from zero", writes_i8,
       altering([](const Case& /*p*/, const Dims& /*at*/, Scalar value) { return Scalar(std::round(value.real())); }),
       wrong_result},
      {"pair_saturation", "u8 by i8 products saturate in pairs",
       [](const Case& p) {
         return p.op == Op::conv_forward && dtype_of(p, Role::x) == DType::u8 && dtype_of(p, Role::w) == DType::i8;
       },
       computing_by({sum_in_saturating_pairs}), wrong_result, 2},
      {.name = "atomics_undeclared",
       .about = "Declared deterministic, but sums in any order (PyTorch 3659)",
       .is_triggered = has_op<Op::conv_backward_filter>,
       .run = computing_by({sum_in_random_order}),
       .kind = nondeterministic,
       .least_size = 3,
       .declared = {.deterministic = true}},
  };
}

}  // namespace kerncheck::selftest
