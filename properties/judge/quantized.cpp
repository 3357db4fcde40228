#include "properties/judge/quantized.hpp"

#include <algorithm>
#include <numeric>

#include "ops/geometry.hpp"
#include "ops/product/family.hpp"

namespace kerncheck {
namespace {

/// No partial sum of an honest kernel then comes near the end of i32.
constexpr double largest_typical_sum = 0x1p26;

double rounded_down(int64_t sum, double scale) { return std::floor(static_cast<double>(sum) * scale); }
double rounded_up(int64_t sum, double scale) { return std::ceil(static_cast<double>(sum) * scale); }

double middle_zero_point(const Quantization& quantization, Role role) {
  if (role == Role::x) return static_cast<double>(quantization.x_zero_point);
  const Dims& zeros = quantization.w_zero_point;
  const int64_t mean = std::reduce(zeros.begin(), zeros.end()) / std::max<int64_t>(1, std::ssize(zeros));
  return static_cast<double>(mean);
}

/// The mean and the mean square of a factor less its zero point. Values beyond its range are drawn at the end of it.
std::array<double, 2> moments_of(const Case& problem, Role role, int reach) {
  const DType dtype = dtype_of(problem, role);
  const double zero = middle_zero_point(problem.epilogue().quantization.value(), role);
  std::array<double, 2> moments{};
  for (const double room : {highest_value(dtype) - zero, lowest_value(dtype) - zero}) {
    const double inside = std::min<double>(reach, std::abs(room));
    const double outside = reach - inside;
    moments[0] += std::copysign(inside * (inside + 1) / 2 + outside * inside, room) / (2 * reach);
    moments[1] += (inside * (inside + 1) * (2 * inside + 1) / 6 + outside * inside * inside) / (2 * reach);
  }
  return moments;
}

/// The size of a typical output less its zero point. The exact probe stays inside 8 bits, and the rounding probe
/// reaches both ends.
double wanted_output(const Case& problem, Probe probe) {
  if (probe == Probe::same_sign) return HUGE_VAL;
  if (dtype_of(problem, Role::y) == DType::i32) return probe == Probe::exact ? 0x1p8 : 0x1p28;
  return probe == Probe::exact ? 30 : 120;
}

}  // namespace

Judgement judge_quantized(const Judge& judge, const Values& got, Requantization declared) {
  const reference::Epilogue epilogue(judge.problem(), judge.inputs());
  Judgement best{.errors = {.score = HUGE_VAL}};
  // The answer may be a record's own, from which a rule then differs as it does from the definition.
  std::vector<std::pair<int64_t, Scalar>> disputed_with_shifts;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    const Scalar sum = judge.sums()[i].sum;
    if (got[i] != judge.exact().rounded(i) || !epilogue.do_rules_agree(i, sum))
      disputed_with_shifts.emplace_back(i, judge.exact()[i] - epilogue.apply(i, sum));
  }
  RequantizationSet fitting;
  for (size_t number = 0; number < fitting.size(); ++number) {
    const auto rule = static_cast<Requantization>(number);
    Judgement judgement;
    for (const std::pair<int64_t, Scalar>& disputed : disputed_with_shifts) {
      const int64_t i = disputed.first;
      const WideScalar sum = judge.sums()[i].sum;
      Scalar wanted;
      const auto gives_it = [&](reference::Requantizer way) {
        wanted = Scalar(epilogue.apply(i, sum, way)) + disputed.second;
        return wanted == got[i];
      };
      if (std::ranges::any_of(reference::requantizers_of(rule), gives_it)) continue;
      judgement.wrong.push_back(i);
      const double error = std::abs(got[i] - wanted);
      if (error > judgement.errors.ulps)
        std::tie(judgement.errors.ulps, judgement.worst, judgement.wanted) = std::tuple(error, i, wanted);
    }
    fitting[number] = judgement.wrong.empty();
    const bool is_better = best.passed() ? false : best.wrong.empty() || judgement.wrong.size() < best.wrong.size();
    if ((declared != rule && declared != Requantization::any) || !is_better) continue;
    best = std::move(judgement);
    best.errors.score = best.wrong.empty() ? 0 : HUGE_VAL;
  }
  // What no rule gives, and is neither neighbour of the scaled sum, is a wrong sum or a wrong range.
  const auto is_beyond_rounding = [&](int64_t i) {
    const auto gives_it = [&](reference::Requantizer way) {
      return Scalar(epilogue.apply(i, judge.sums()[i].sum, way)) == got[i];
    };
    const auto follows = [&](Requantization rule) {
      return std::ranges::any_of(reference::requantizers_of(rule), gives_it);
    };
    return !gives_it(rounded_down) && !gives_it(rounded_up) &&
           std::ranges::none_of(all_of_enum<Requantization>(), follows);
  };
  best.is_gross = std::ranges::any_of(best.wrong, is_beyond_rounding);
  best.requantizations = fitting;
  return best;
}

double typical_quantized_sum(const Case& problem, int64_t terms, int reach) {
  const auto [x_mean, x_square] = moments_of(problem, Role::x, reach);
  const auto [w_mean, w_square] = moments_of(problem, Role::w, reach);
  const auto count = static_cast<double>(std::max<int64_t>(1, terms));
  const double drift = count * x_mean * w_mean;
  return std::sqrt(count * x_square * w_square + drift * drift);
}

DataPlan quantized_plan(const Case& problem, const ProductForm& form, Probe probe) {
  const Quantization& quantization = problem.epilogue().quantization.value();
  const double scale = quantization.scale.empty() ? 1 : std::ranges::max(quantization.scale);
  const double wanted = std::min(largest_typical_sum, wanted_output(problem, probe) / scale);
  int reach = whole_byte_reach;
  while (reach > 1 && typical_quantized_sum(problem, form.longest_sum, reach) > wanted) reach = reach * 3 / 4;
  DataPlan plan;
  for (const Role role : {Role::x, Role::w}) {
    plan.distributions[role] = {
        .is_integral = true, .most = static_cast<double>(reach), .centre = middle_zero_point(quantization, role)};
  }
  const double typical = std::min(wanted, typical_quantized_sum(problem, form.longest_sum, reach));
  plan.distributions[Role::bias] = {.is_integral = true, .most = std::ceil(std::max(1.0, typical / 2))};
  return plan;
}

void aim_at_ties(const Case& problem, const reference::ProductSums& sums, uint64_t key, Operands& inputs) {
  // So many ties on either side of an output are tried. The other outputs of its channel move with it.
  constexpr int most_moved = 24;
  Values& bias = inputs[Role::bias];
  if (sums.empty()) return;
  const int64_t stride = packed_strides(shape_of(problem, Role::y))[channel_axis(problem)];
  for (int64_t channel = 0; channel < std::ssize(bias); ++channel) {
    const auto anywhere = static_cast<int64_t>(mix_bits(key + channel) % sums.size());
    const double sum = sums[anywhere + (channel - anywhere / stride % std::ssize(bias)) * stride].sum.real();
    const double scale = problem.epilogue().quantization.value().scale_of(channel);
    const double first = std::floor((sum + bias[channel].real()) * scale) + 0.5;
    double nearest = HUGE_VAL;
    for (int moved = 0; moved <= 2 * most_moved; ++moved) {
      const double tie = first + (moved % 2 == 0 ? moved / 2 : -(moved + 1) / 2);
      const double total = std::rint(tie / scale);
      const double distance = std::abs(total * scale - tie);
      if (distance >= nearest || std::abs(total - sum) > largest_typical_sum) continue;
      nearest = distance;
      bias[channel] = total - sum;
    }
  }
}

}  // namespace kerncheck
