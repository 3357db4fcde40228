#include "tests/gpu/stand_in/convolution.hpp"

#include <bit>

#include "backends/selftest/compute.hpp"
#include "ops/geometry.hpp"
#include "reference/convolution.hpp"
#include "tests/gpu/stand_in/device_arithmetic.hpp"

namespace kerncheck::stand_in {
namespace {

double nearest_tf32(double value) {
  constexpr uint32_t last_place = 1U << 13U;
  const uint32_t bits = std::bit_cast<uint32_t>(static_cast<float>(value)) + last_place / 2;
  return std::bit_cast<float>(bits & ~(last_place - 1));
}

Case as_case(const Convolution& convolution) {
  const auto& [x, w, y, bias] = convolution.tensors.fixed();
  Case problem{.op = convolution.op,
               .parameters = Conv{.x_shape = x.shape,
                                  .w_shape = w.shape,
                                  .axes = convolution.axes,
                                  .groups = convolution.groups,
                                  .mode = convolution.mode}};
  for (const Role role : {Role::x, Role::w, Role::y}) problem.storage[role].dtype = convolution.tensors[role].dtype;
  require(x.shape.size() == convolution.axes.size() + 2 && x.shape[1] == convolution.groups * w.shape[1] &&
              w.shape[0] % convolution.groups == 0 && y.shape == shape_of(problem, Role::y),
          "the shapes of x, w and y do not fit the convolution");
  return problem;
}

Values winograd_products(const Convolution& convolution, const Operands& operands) {
  const TensorView& w = convolution.tensors[Role::w];
  const int64_t tile = convolution.roughness.winograd_tile;
  const int64_t outputs = convolution.op == Op::conv_backward_filter ? w.shape[2] : tile - w.shape[2] + 1;
  std::array<selftest::Reals, 2> factors;
  for (size_t i = 0; i < factors.size(); ++i) {
    for (const Scalar value : operands[factor_roles(convolution.op)[i]]) factors[i].push_back(value.real());
  }
  const selftest::Reals sums = selftest::by_winograd(
      outputs, tile - outputs + 1, tile < 13 ? w.dtype : DType::f32)({as_case(convolution), factors[0], factors[1]});
  return {sums.begin(), sums.end()};
}

/// The sums over one in every `parts` elements of the first factor, from element `part` on.
Values partial_products(const Convolution& convolution, size_t part, size_t parts) {
  Operands operands;
  for (const Role role : factor_roles(convolution.op)) {
    operands[role] = read_values(convolution.tensors[role]);
    if (!convolution.roughness.rounds_to_tf32) continue;
    for (Scalar& value : operands[role]) value = nearest_tf32(value.real());
  }
  if (convolution.roughness.winograd_tile != 0) return winograd_products(convolution, operands);
  Values& first = operands[factor_roles(convolution.op)[0]];
  for (size_t i = 0; i < first.size(); ++i) {
    if (i % parts != part) first[i] = 0;
  }
  const bool has_fp8_factors = is_fp8(convolution.tensors[factor_roles(convolution.op)[0]].dtype);
  Values sums;
  const std::array sets{&std::as_const(operands)};
  for (const WideScalar& sum : reference::convolution_sums(as_case(convolution), sets)[0].sums.as<long double>()) {
    sums.push_back(round_to(convolution.compute_type, sum));
    if (has_fp8_factors) sums.back() = as_fp8_sum(sums.back().real());
  }
  return sums;
}

}  // namespace

Values products(const Convolution& convolution) { return partial_products(convolution, 0, 1); }

void store_rounded(const TensorView& tensor, Values values) {
  for (Scalar& value : values) value = converted_on_device(tensor.dtype, value);
  write_values(tensor, values);
}

void convolve(const Convolution& convolution, double alpha, double beta) {
  const TensorView& out = convolution.tensors[output_role(convolution.op)];
  // Each part costs a whole convolution here.
  const size_t parts = std::min<int64_t>(convolution.roughness.splits, 3);
  for (size_t part = 0; part < parts; ++part, beta = 1) {
    Values result = partial_products(convolution, part, parts);
    if (const std::optional<DType> staged = convolution.roughness.staged_in) {
      for (Scalar& value : result) value = round_to(*staged, WideScalar(value));
    }
    const Values old = beta != 0 ? read_values(out) : Values(result.size());
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = (out.dtype == DType::i8 ? scaled_in_f32(alpha, result[i].real()) : alpha * result[i]) + beta * old[i];
    store_rounded(out, std::move(result));
  }
}

}  // namespace kerncheck::stand_in
