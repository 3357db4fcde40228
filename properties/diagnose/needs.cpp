#include "properties/diagnose/needs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/edit/sum_edit.hpp"
#include "properties/known/circumstance.hpp"

namespace kerncheck {
namespace {

/// Rounding every axis of a long case up to a multiple can make it thousands of times larger.
bool is_affordable(const Case& variant, const Case& original) {
  return operation_count(variant) <= std::max(1e5, 4 * operation_count(original));
}

Experiments::Result try_instead(Experiments& experiments, const FailingTrial& failing, Case variant) {
  Trial trial = failing.trial;
  trial.problem = std::move(variant);
  trial.inputs.reset();
  trial.expected.reset();
  trial.probe.reset();
  return experiments.look_for(failing.kind(), std::move(trial));
}

class NeedsStudy {
 public:
  NeedsStudy(Experiments& experiments, const FailingTrial& failing)
      : experiments_(experiments), failing_(failing), problem_(failing.problem()) {}

  std::vector<Condition> run() {
    using enum Attribute;
    const bool needs_beta = test("beta != 0");
    test("alpha != 1");
    if (!test("complex alpha or beta") && needs_beta) test("beta != 1");
    test("beta = 0");
    for (const Attribute attribute : {flipkernel, layout, bias, forward, in_place}) test_named(attribute);
    test_first(
        {"activation=relu", "activation=sigmoid", "activation=tanh", "activation!=none|relu", "activation!=none"});
    test_first({"norm=by_sqrt_n", "norm=by_n", "norm!=none"});
    test_dtype();
    for (const char* text : {"stride > 1", "stride = 1"}) test(text);
    test_dilation();
    test("output_padding > 0");
    if (test("groups > 1")) test("depthwise=true");
    test("named_padding!=none");
    if (!test("padding < 0")) test("padding != 0");
    for (const char* text : {"symmetric_padding=false", "last_axes=false", "negative_axes=true", "offset != 0"})
      test(text);
    if (!test("broadcast=true")) test("contiguous=false");
    test_rank();
    test_sizes();
    return std::move(needs_);
  }

 private:
  void test_first(std::initializer_list<const char*> texts) {
    for (const char* text : texts) {
      if (test(text)) return;
    }
  }

  void test_dilation() {
    const std::vector<double> dilations = values_of(Attribute::dilation, problem_);
    if (!dilations.empty() && std::ranges::max(dilations) > 2 &&
        test(fmt::format("dilation > {}", static_cast<int64_t>(std::ranges::max(dilations)) - 1)))
      return;
    test("dilation > 1");
  }

  void test_sizes() {
    using enum Attribute;
    std::vector sizes{batch, channels, filters, taps, is_conv(problem_.op) ? size : length};
    if (with_sum_gathered(experiments_, failing_)) {
      for (const Attribute summed : summed_attributes(problem_.op)) std::erase(sizes, summed);
      sizes.push_back(terms);
    }
    for (const Attribute attribute : sizes) test_size(attribute);
  }

  /// Whether it still fails with `more` added to the attribute's largest values.
  bool fails_with_more(Attribute attribute, int64_t more) {
    const double largest = std::ranges::max(values_of(attribute, problem_));
    const std::optional<Case> variant = edited(problem_, [&](Draft& draft) {
      draft.remap(attribute, [&](size_t /*position*/, double old) {
        return old == largest ? old + static_cast<double>(more) : old;
      });
    });
    return variant && all_hold(needs_, *variant) && is_affordable(*variant, problem_) &&
           try_instead(experiments_, failing_, *variant).failing;
  }

  bool test(std::string text) {
    Condition condition(std::move(text));
    if (!condition.holds(problem_) || goes_away_without(experiments_, failing_, condition, needs_) != true)
      return false;
    needs_.push_back(std::move(condition));
    return true;
  }

  void test_named(Attribute attribute) {
    for (const double value : values_of(attribute, problem_))
      test(constraint_text({attribute, Relation::equal, {value}}));
  }

  void test_dtype() {
    test("dtype=mixed");
    const bool has_complex_twin = common_dtype(problem_) == DType::f32 || common_dtype(problem_) == DType::f64;
    if (is_conv(problem_.op) && !test("complex dtype") && has_complex_twin) test("real dtype");
    test_first({"dtype=f16", "dtype=bf16", "integer dtype", "16-bit dtype", "64-bit dtype", "32-bit dtype"});
  }

  void test_rank() {
    const size_t rank = rank_of(problem_);
    const size_t transformed = is_conv(problem_.op) ? 0 : problem_.fft().axes.size();
    if (transformed > 1) test(fmt::format("axis_count > {}", transformed - 1));
    if (rank > std::max<size_t>(1, transformed)) test(fmt::format("rank > {}", rank - 1));
    test(rank == 1 ? "rank = 1" : fmt::format("rank <= {}", rank));
  }

  void test_size(Attribute attribute) {
    const std::vector<double> values = values_of(attribute, problem_);
    if (values.empty()) return;
    const std::string_view name = name_of(attribute);
    const auto size = static_cast<int64_t>(std::ranges::max(values));
    if (std::ranges::min(values) == 0) {
      test(fmt::format("{} <= 0", name));
      return;
    }
    if (size == 1 && test(fmt::format("{} = 1", name))) return;
    if (attribute == Attribute::length && test_prime_factor(size)) return;
    if (size > 1) test(fmt::format("{} > {}", name, size - 1));
    if (const int64_t radix = largest_prime_factor(size); attribute == Attribute::length && radix > 2 &&
                                                          fails_with_more(attribute, size) &&
                                                          test(fmt::format("length % {} = 0", radix)))
      return;
    if (size % 2 == 0 && test(fmt::format("{} % {} = 0", name, size & -size))) return;
    // An odd kernel width or input size is seldom a matter of vectors; a count often is.
    const int64_t widest = attribute == Attribute::taps ? 2 : 64;
    for (int64_t width = 2; width <= widest; width *= 2) {
      if (!test(fmt::format("{} % {} != 0", name, width))) continue;
      // Multiples may pass only because they are larger, or because one remainder alone fails.
      const Condition small(fmt::format("{} < {}", name, size + 2 * width));
      if (goes_away_without(experiments_, failing_, small, needs_) != true) return;
      const std::optional<int64_t> period = period_of(attribute, 4 * width);
      if (experiments_.is_out_of_restarts()) return needs_.pop_back();
      needs_.back() = Condition(period ? fmt::format("{} % {} = {}", name, *period, size % *period)
                                       : fmt::format("{} < {}", name, (size / width + 1) * width));
      return;
    }
  }

  std::optional<int64_t> period_of(Attribute attribute, int64_t least) {
    constexpr int64_t widest = 64;
    for (int64_t period = least; period <= widest; period *= 2) {
      if (fails_with_more(attribute, period)) return period;
    }
    return std::nullopt;
  }

  bool test_prime_factor(int64_t length) {
    const int64_t prime = largest_prime_factor(length);
    if (prime <= 5) return false;
    int64_t previous = prime - 1;
    while (largest_prime_factor(previous) != previous) --previous;
    return test(fmt::format("prime_factor > {}", previous));
  }

  Experiments& experiments_;
  const FailingTrial& failing_;
  const Case& problem_;
  std::vector<Condition> needs_;
};

std::string earlier_calls_text(const Trial& trial) {
  if (trial.earlier_calls.size() > 1) return fmt::format("{} earlier calls", trial.earlier_calls.size());
  const Case& earlier = trial.earlier_calls[0].problem;
  if (earlier == trial.problem) return "an earlier call with other values";
  std::vector<std::string_view> differing;
  using enum Attribute;
  for (const Attribute attribute :
       {op,    dtype, batch, channels,   filters, size,       taps,   stride,    dilation, padding, groups,  mode,
        alpha, beta,  bias,  activation, layout,  contiguous, offset, last_axes, forward,  norm,    in_place}) {
    if (signature_of(earlier, {attribute}).size() == signature_of(earlier, {}).size()) continue;
    if (values_of(attribute, earlier) != values_of(attribute, trial.problem)) differing.push_back(name_of(attribute));
  }
  constexpr size_t most_named = 3;
  if (differing.empty() || differing.size() > most_named) return "an earlier call";
  return fmt::format("an earlier call that differs in {}", fmt::join(differing, " and "));
}

}  // namespace

std::optional<bool> goes_away_without(Experiments& experiments, const FailingTrial& failing, const Condition& condition,
                                      const std::vector<Condition>& kept, std::optional<FailingTrial>* remaining) {
  std::optional<bool> goes_away;
  for (Case& variant : condition.cases_without(failing.problem())) {
    if (!is_affordable(variant, failing.problem()) || !all_hold(kept, variant)) continue;
    Experiments::Result result = try_instead(experiments, failing, std::move(variant));
    if (result.failing) {
      if (remaining != nullptr) *remaining = std::move(result.failing);
      return false;
    }
    if (result.was_judged) goes_away = true;
  }
  return experiments.is_out_of_restarts() ? std::nullopt : goes_away;
}

std::optional<FailingTrial> with_sum_gathered(Experiments& experiments, const FailingTrial& failing) {
  const Case& problem = failing.problem();
  const bool is_plain_failure = is_about_values(failing.kind()) && failing.trial.earlier_calls.empty();
  if (!is_conv(problem.op) || !is_plain_failure || longest_sum(problem) < 2) return std::nullopt;
  std::optional<FailingTrial> gathered;
  for (const SumAxis along : {SumAxis::space, SumAxis::count}) {
    Draft draft(problem);
    gather_sum(draft, longest_sum(problem), along);
    const std::optional<Case> variant = draft.finish();
    if (!variant || !is_affordable(*variant, problem)) return std::nullopt;
    gathered = try_instead(experiments, failing, *variant).failing;
    if (!gathered || gathered->kind() != failing.kind()) return std::nullopt;
  }
  return gathered;
}

std::vector<Condition> needed_conditions(Experiments& experiments, const FailingTrial& failing) {
  // Any change to the last call alone would undo its collision with the earlier ones, and so seem to be needed.
  if (!failing.trial.earlier_calls.empty()) return {};
  return NeedsStudy(experiments, failing).run();
}

std::vector<std::string> needed_circumstances(Experiments& experiments, const FailingTrial& failing) {
  const Trial& trial = failing.trial;
  std::vector<std::string> needs;
  if (!trial.earlier_calls.empty()) needs.push_back(earlier_calls_text(trial));
  if (trial.concurrent) {
    needs.emplace_back(circumstance::concurrent);
  } else if (trial.rounds > 1) {
    needs.emplace_back(circumstance::several_tries);
  }
  if (trial.probe == Probe::non_finite) needs.emplace_back(circumstance::non_finite);
  if (trial.algorithm == preferred_algorithm || trial.algorithm == every_algorithm || !trial.earlier_calls.empty())
    return needs;
  if (experiments.was_cut_short()) return needs;
  // One at a time, as each that fails may cost a worker.
  const auto passes = [&](const Algorithm& algorithm) {
    Trial on_other = trial;
    on_other.algorithm = algorithm.name;
    const Experiments::Result result = experiments.run(on_other);
    return result.was_judged && !result.failing;
  };
  const Reply offer = experiments.trial_runner().backend().supports(trial.problem, every_algorithm);
  if (std::ranges::any_of(offer.algorithms, passes))
    needs.push_back(std::string(circumstance::algorithm) + trial.algorithm);
  return needs;
}

}  // namespace kerncheck
