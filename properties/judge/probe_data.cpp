#include "properties/judge/probe_data.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/geometry.hpp"
#include "properties/judge/random_values.hpp"

namespace kerncheck {
namespace {

bool squashes(const Conv& conv) {
  return conv.activation == Activation::sigmoid || conv.activation == Activation::tanh;
}

/// Without hypot, whose last bit differs between libraries and could tip a choice of data.
double rough_size(Scalar value) { return std::abs(value.real()) + std::abs(value.imag()); }

/// Whether the products of a sum may all have one sign, so that it grows with their number and not with its root.
bool sums_grow_linearly(const Case& problem) {
  const auto roles = factor_roles(problem.op);
  return std::ranges::all_of(roles, [&](Role role) {
    return dtype_of(problem, role) == DType::u8 || is_broadcast(shape_of(problem, role), strides_of(problem, role));
  });
}

/// Zeroes all but about the plan's density of a factor, keeping the first, last and tile-edge terms of each sum.
void thin(const Case& problem, Operands& operands, const DataPlan& plan, uint64_t key) {
  const Role role = plan.thinned;
  const size_t unsummed_axis = problem.op == Op::conv_forward ? 0 : 1;
  const Dims shape = shape_of(problem, role);
  const std::vector<uint64_t> steps = counter_steps(strides_of(problem, role));
  for_each_element(shape, [&](int64_t index, const Dims& at) {
    constexpr int64_t tile = 32;
    uint64_t counter = key;
    bool is_corner = true;
    bool is_tile_edge = false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      counter += steps[axis] * at[axis];
      if (axis == unsummed_axis || steps[axis] == 0) continue;
      is_corner = is_corner && (at[axis] == 0 || at[axis] == shape[axis] - 1);
      is_tile_edge = is_tile_edge || (shape[axis] > tile && (at[axis] + 1) % tile <= 1);
    }
    const double chance = unit_interval(mix_bits(counter));
    if (!is_corner && chance >= (is_tile_edge ? 8 : 1) * plan.density) operands[role][index] = 0;
  });
}

DataPlan plan_with(const Case& problem, const std::array<Distribution, 2>& factors, const Distribution& addends) {
  DataPlan plan{.distributions = {{addends, addends, addends, addends}},
                .thinned = problem.op == Op::conv_backward_filter ? Role::y : Role::w};
  for (size_t i = 0; i < factors.size(); ++i) plan.distributions[factor_roles(problem.op)[i]] = factors[i];
  return plan;
}

DataPlan exact_conv_plan(const Case& problem, DType accumulator, bool for_projection) {
  const Conv& conv = problem.conv();
  const DType output = dtype_of(problem, output_role(problem.op));
  const double terms = static_cast<double>(longest_sum(problem)) * (is_complex(output) ? 2 : 1);
  const double grid = scalar_grid(conv);
  const double gain = std::max(1.0, rough_size(conv.alpha) / (grid > 0 && !is_integer(output) ? grid : 1));
  // A projection needs outputs that are neither clipped nor rounded, in millions of elements.
  const bool is_signed = !for_projection || output != DType::u8;
  const double deviations = for_projection ? 7 : 4;
  // The number of terms of magnitude `size` whose sum nearly always stays exact in so many bits.
  const auto terms_within = [&](int bits, double size) {
    const double room = std::ldexp(1.0, bits) / (gain * size);
    return sums_grow_linearly(problem) || !is_signed ? room * 2 / deviations : room * room / (deviations * deviations);
  };
  // Gauss's trick can make a partial sum four times the sum of the magnitudes.
  const auto terms_always_exact = [&](double most) {
    return std::ldexp(1.0, precision_bits(accumulator)) / (8 * gain * most * most);
  };

  // Where it costs no terms, the sums fit the narrowest float, so that only a gross error can show here.
  const int preferred_bits = std::min(precision_bits(DType::bf16), precision_bits(output));
  double most = squashes(conv) ? 1 : 3;
  const auto mean_square = [&] { return (most + 1) * (2 * most + 1) / 6; };
  while (most > 1 && terms > std::min(terms_within(preferred_bits, mean_square()), terms_always_exact(most))) --most;

  const Distribution factor{true, most, is_signed};
  DataPlan plan = plan_with(problem, {factor, factor}, {true, squashes(conv) ? 2.0 : 9.0, is_signed});
  plan.density =
      std::min(1.0, std::min(terms_within(precision_bits(output), 1), terms_always_exact(1)) / std::max(1.0, terms));
  return plan;
}

/// The range for a typical output, where the output's type or activation has a say in it.
std::pair<double, double> wanted_output_range(const Case& problem, DType accumulator) {
  const DType output = real_type(dtype_of(problem, output_role(problem.op)));
  if (squashes(problem.conv())) return {0, 1};
  if (size_of(output) == 1) return {32, 96};
  if (output == DType::f16 || accumulator == DType::f16) return {0, 256};
  return output == DType::i32 ? std::pair(0x1p10, 0x1p27) : std::pair(0.0, HUGE_VAL);
}

DataPlan rounding_conv_plan(const Case& problem, DType accumulator, bool is_signed) {
  const std::array<Role, 2> roles = factor_roles(problem.op);
  std::array<Distribution, 2> factors;
  for (size_t i = 0; i < roles.size(); ++i) {
    const DType dtype = dtype_of(problem, roles[i]);
    factors[i] = {is_integer(dtype), is_integer(dtype) ? std::min(1000.0, highest_value(dtype)) : 1, is_signed};
  }
  const double terms = std::max(1.0, static_cast<double>(longest_sum(problem)));
  const double growth = !is_signed || sums_grow_linearly(problem) ? terms / 4 : std::sqrt(terms) / 3;
  const double alpha = problem.conv().alpha == 0.0 ? 1 : std::clamp(rough_size(problem.conv().alpha), 0x1p-6, 0x1p20);
  const auto typical = [&] { return alpha * growth * factors[0].most * factors[1].most; };
  const auto [lowest, highest] = wanted_output_range(problem, accumulator);
  const auto room_to_halve = [](const Distribution& factor) { return factor.most / (factor.is_integral ? 1 : 0x1p-8); };
  while (typical() > highest) {
    Distribution& factor = *std::ranges::max_element(factors, {}, room_to_halve);
    if (room_to_halve(factor) < 2) break;
    factor.most = factor.is_integral ? std::floor(factor.most / 2) : factor.most / 2;
  }
  const auto room_to_double = [](const Distribution& factor) { return factor.is_integral ? 0 : 0x1p10 / factor.most; };
  while (typical() < lowest) {
    Distribution& factor = *std::ranges::max_element(factors, {}, room_to_double);
    if (room_to_double(factor) < 2) break;
    factor.most *= 2;
  }

  // As large as the products' sum, so that neither hides an error in the other.
  const double addend = std::ldexp(1.0, std::ilogb(std::clamp(typical(), 1.0, std::max(1.0, highest))));
  return plan_with(problem, factors, {is_integer(dtype_of(problem, output_role(problem.op))), addend, is_signed});
}

DataPlan fft_plan(const Case& problem, const ProbeOrder& order) {
  const DType in = dtype_of(problem, Role::x);
  const bool is_small_integers = order.probe == Probe::exact || order.probe == Probe::non_finite;
  Distribution distribution{is_small_integers || is_integer(in), 1, order.probe != Probe::same_sign};
  if (distribution.is_integral) distribution.most = is_small_integers ? 3 : 127;
  const bool may_overflow = order.accumulator == DType::f16 || real_type(dtype_of(problem, Role::y)) == DType::f16;
  // Unnormalised, the first output of same-sign data is the sum of all inputs.
  while (may_overflow && distribution.most * static_cast<double>(transform_size(problem.fft())) > 0x1p14) {
    if (distribution.is_integral && distribution.most < 2) break;
    distribution.most /= 2;
  }
  return {.distributions = {{distribution}}};
}

bool has_wide_range(DType dtype) { return !is_integer(dtype) && real_type(dtype) != DType::f16; }

/// A power of two changes no rounding, so only a kernel with a threshold, or with an f16 on its way, can tell. A
/// convolution's factors move in opposite directions, which leaves their products as they were. The seeds take turns,
/// so that an experiment on a few of them meets every variant.
void vary_scale(const Case& problem, uint64_t seed, DataPlan& plan) {
  const double scale = seed % 2 == 0 ? 0x1p-30 : 0x1p30;
  const auto [first, second] = is_conv(problem.op) ? factor_roles(problem.op) : std::array{Role::x, Role::y};
  if (has_wide_range(dtype_of(problem, first)) && has_wide_range(dtype_of(problem, second))) {
    plan.distributions[first].most *= scale;
    plan.distributions[second].most /= scale;
  }
  // Two real transforms may be done as one complex one, and then an all-zero one has the other's errors.
  if (!is_conv(problem.op) || seed % 3 != 0) return;
  for (Distribution& distribution : plan.distributions.items) distribution.has_zeros = true;
}

/// The operand that never meets the zeros of padding, which a kernel may or may not multiply.
Role data_role(Op op) { return op == Op::conv_backward_data ? Role::y : Role::x; }

void plant_non_finite(const Case& problem, Operands& operands, uint64_t key) {
  Values& values = operands[data_role(problem.op)];
  const uint64_t bits = mix_bits(key);
  // Correct kernels disagree on what an infinity becomes under an activation or in complex arithmetic.
  const bool takes_infinity = is_conv(problem.op) && problem.conv().activation == Activation::none &&
                              !is_complex(dtype_of(problem, output_role(problem.op)));
  // The first element is its own mirror image, so c2r's input stays Hermitian.
  values[problem.op == Op::fft_c2r ? 0 : (bits >> 1U) % values.size()].real(takes_infinity && bits % 2 == 0 ? HUGE_VAL
                                                                                                            : NAN);
}

}  // namespace

double scalar_grid(const Conv& conv) {
  constexpr int most_fraction_bits = 6;
  for (int bits = 0; bits <= most_fraction_bits; ++bits) {
    const auto is_on_grid = [&](double part) { return std::ldexp(part, bits) == std::floor(std::ldexp(part, bits)); };
    if (std::ranges::all_of(std::array{conv.alpha.real(), conv.alpha.imag(), conv.beta.real(), conv.beta.imag()},
                            is_on_grid)) {
      return std::ldexp(1.0, -bits);
    }
  }
  return 0;
}

bool probe_applies(const Case& problem, Probe probe, DType accumulator) {
  if (probe == Probe::non_finite) {
    const Role role = data_role(problem.op);
    const Dims shape = shape_of(problem, role);
    const bool has_floats =
        !is_integer(dtype_of(problem, role)) && !is_integer(dtype_of(problem, output_role(problem.op)));
    return has_floats && element_count(shape) > 0 && !is_broadcast(shape, strides_of(problem, role)) &&
           (!is_conv(problem.op) || problem.conv().alpha != 0.0);
  }
  // An FFT is never exact. Small integers only make a small failure easy to read.
  constexpr int64_t most_read = 64;
  if (!is_conv(problem.op)) return probe != Probe::exact || element_count(problem.fft().shape) <= most_read;
  // Beyond this, an honest sum of same-sign terms stops growing.
  return probe != Probe::same_sign ||
         static_cast<double>(longest_sum(problem)) * unit_roundoff(accumulator) <= 1.0 / 16;
}

void for_each_mirror_pair(const Case& problem, const Dims& steps, const std::function<void(int64_t, int64_t)>& visit) {
  const Fft& fft = problem.fft();
  const Dims strides = strides_of(problem, Role::x);
  const int64_t halved = fft.axes.back();
  Dims plane = shape_of(problem, Role::x);
  const int64_t planes = std::exchange(plane[halved], 1);
  for (int64_t k = 0; k < planes; ++k) {
    if (k != 0 && 2 * k != fft.shape[halved] && strides[halved] != 0) continue;
    for_each_element(plane, [&](int64_t /*index*/, const Dims& at) {
      const int64_t offset = offset_of(at, steps) + k * steps[halved];
      int64_t mirror = offset;
      for (const int64_t axis : fft.axes) {
        if (strides[axis] != 0) mirror += ((plane[axis] - at[axis]) % plane[axis] - at[axis]) * steps[axis];
      }
      if (mirror <= offset) visit(offset, mirror);
    });
  }
}

uint64_t data_key(const ProbeOrder& order) {
  return mix_bits(order.seed * names_of(Probe{}).size() + static_cast<uint64_t>(order.probe) + 1);
}

ProbeOrder probe_order(const Trial& trial, Probe probe, const Algorithm& algorithm, bool hermitian) {
  const DType accumulator = accumulator_of(algorithm, trial.problem);
  // A transform may mix its two factors.
  const bool mixes_factors = is_conv(trial.problem.op) && algorithm.kind == AlgorithmClass::transform;
  const bool has_f16 = accumulator == DType::f16 || algorithm.input_rounding == InputRounding::f16;
  return {probe, trial.data_seed, size_of(accumulator) > 2 ? DType::f32 : accumulator, hermitian,
          probe == Probe::same_sign && !mixes_factors && !has_f16};
}

DataPlan data_plan(const Case& problem, const ProbeOrder& order, bool for_projection) {
  if (!is_conv(problem.op)) return fft_plan(problem, order);
  if (order.probe == Probe::exact || order.probe == Probe::non_finite)
    return exact_conv_plan(problem, order.accumulator, for_projection);
  return rounding_conv_plan(problem, order.accumulator, order.probe != Probe::same_sign);
}

Operands probe_data(const Case& problem, const ProbeOrder& order) {
  const uint64_t key = data_key(order);
  DataPlan plan = data_plan(problem, order, false);
  if (order.takes_any_scale) vary_scale(problem, order.seed, plan);
  Operands operands;
  for (const Role role : roles_of(problem)) {
    if (role != output_role(problem.op) || reads_old_output(problem))
      operands[role] = random_values(problem, role, plan.distributions[role], key);
  }
  if (plan.density < 1) thin(problem, operands, plan, ~key);
  if (problem.op == Op::fft_c2r && order.hermitian) {
    Values& x = operands[Role::x];
    for_each_mirror_pair(problem, packed_strides(shape_of(problem, Role::x)),
                         [&](int64_t i, int64_t mirror) { x[i] = i == mirror ? x[i].real() : std::conj(x[mirror]); });
  }
  if (order.probe == Probe::non_finite && probe_applies(problem, order.probe, order.accumulator))
    plant_non_finite(problem, operands, key);
  return operands;
}

Values finite_old_output(const Case& problem) {
  Values values =
      random_values(problem, output_role(problem.op), {.is_integral = true, .most = 20, .is_signed = false}, 0);
  // Far from what a small case computes, and within every dtype.
  for (Scalar& value : values) value += Scalar(100, value.imag() != 0 ? 100 : 0);
  return values;
}

}  // namespace kerncheck
