#pragma once

#include "properties/generate/features.hpp"
#include "properties/generate/lane.hpp"
#include "properties/generate/regions.hpp"
#include "properties/generate/workload_shape.hpp"

namespace kerncheck {

/// A case at the sizes of real workloads, and what it was drawn from.
struct SizedCase {
  WorkloadShape workload;
  FeatureSet variant;
  Case problem;
  ClassMask classes = 0;
  /// An estimate, for a tuned kernel on one core.
  double seconds = 0;
  /// An extreme that the domain has made too dear to run. It keeps its place, so that the run can say so.
  bool is_too_slow = false;
};

/// By that estimate. Only a family's extremes may take longer.
double most_seconds_for_sized_case(Op op);

/// The real workloads of one lane, as near as a backend takes them, and cases that enter their regions at little cost.
class RealSizes {
 public:
  RealSizes(Lane lane, FeatureSpace space);

  /// Each says which classes some real workload meets. They make the regions, and depend on no seed.
  [[nodiscard]] const std::vector<ClassMask>& real_classes() const { return real_classes_; }
  /// A greedy cover of the regions within a fixed budget, and the family's extremes; from cheap to dear.
  [[nodiscard]] std::vector<SizedCase> cover(Rng& rng) const;

 private:
  /// Nothing if the draw falls outside the domain, or takes longer than that.
  [[nodiscard]] std::optional<SizedCase> draw(const WorkloadShape& workload, const FeatureSet& features, Rng& rng,
                                              double most_seconds = HUGE_VAL) const;
  /// Lowers the sizes until it lies inside.
  [[nodiscard]] std::optional<SizedCase> draw_lowered(WorkloadShape workload, const FeatureSet& features,
                                                      Rng& rng) const;
  /// As near to it as the domain allows.
  [[nodiscard]] std::optional<SizedCase> draw_extreme(const WorkloadShape& extreme, Rng& rng) const;
  /// Both give nothing for a case that is too dear.
  [[nodiscard]] std::optional<SizedCase> draw_candidate(Rng& rng) const;
  [[nodiscard]] std::optional<SizedCase> draw_neighbour(const SizedCase& sized, Rng& rng) const;
  [[nodiscard]] std::optional<SizedCase> draw_affordable(const WorkloadShape& workload, const FeatureSet& variant,
                                                         Rng& rng) const;

  Op op_;
  Lane lane_;
  FeatureSpace space_;
  std::vector<WorkloadShape> workloads_;
  std::vector<ClassMask> real_classes_;
};

}  // namespace kerncheck
