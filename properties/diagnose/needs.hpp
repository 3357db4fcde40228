#pragma once

#include "properties/diagnose/experiments.hpp"
#include "properties/edit/condition.hpp"

namespace kerncheck {

/// The conditions of the case without which the failure goes away, each found by trying the case without it.
std::vector<Condition> needed_conditions(Experiments& experiments, const FailingTrial& failing);

/// What the failure needs beyond its case: earlier calls, rounds, rivals, a NaN, an algorithm.
std::vector<std::string> needed_circumstances(Experiments& experiments, const FailingTrial& failing);

/// Whether the failure goes away without the condition. Nothing if no such case could be judged.
/// Only cases that still meet `kept` are tried. If it stays, `remaining` is set to the failure without the condition.
std::optional<bool> goes_away_without(Experiments& experiments, const FailingTrial& failing, const Condition& condition,
                                      const std::vector<Condition>& kept,
                                      std::optional<FailingTrial>* remaining = nullptr);

/// If the failure stays whether its sums run over a count or over space: the one with all terms along the count.
std::optional<FailingTrial> with_sum_gathered(Experiments& experiments, const FailingTrial& failing);

/// In elements. No remainder by more is tried.
constexpr int64_t widest_vector = 64;

/// The steps of needed_conditions, which a family's strategy takes in its own order. Each keeps what is needed.
class NeedsSearch {
 public:
  NeedsSearch(Experiments& experiments, const FailingTrial& failing) : experiments_(experiments), failing_(failing) {}

  /// Whether the case meets the condition, and the failure goes away without it.
  bool test(std::string text);
  /// Stops at the first that is needed.
  void test_first(std::initializer_list<const char*> texts);
  /// The value that the case has, of an attribute whose values are names.
  void test_named(Attribute attribute);
  void test_precision();
  void test_storage();
  /// A rank up to `implied` goes without saying.
  void test_rank(size_t implied);
  /// That a size is 0, or 1, or no smaller than it is. True if that leaves nothing to ask about its remainders.
  bool test_bound(Attribute attribute);
  /// Its remainders by powers of two, up to the widest.
  void test_remainders(Attribute attribute, int64_t widest);

  /// Whether it still fails with `more` added to the attribute's largest values.
  bool fails_with_more(Attribute attribute, int64_t more);
  bool fails_with_sum_gathered() { return with_sum_gathered(experiments_, failing_).has_value(); }
  [[nodiscard]] int64_t largest(Attribute attribute) const;
  [[nodiscard]] const Case& problem() const { return failing_.problem(); }
  [[nodiscard]] FindingKind kind() const { return failing_.kind(); }

  std::vector<Condition> needs;

 private:
  Experiments& experiments_;
  const FailingTrial& failing_;
};

}  // namespace kerncheck
