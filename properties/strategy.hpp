#pragma once

#include <map>

#include "ops/family.hpp"
#include "ops/trial.hpp"
#include "properties/edit/size_lever.hpp"
#include "properties/generate/lane.hpp"

// How the cases of one op family are drawn, judged, shrunk, projected and explained. Each family has a folder beside
// this file.
namespace kerncheck {

class Chooser;
class DeviceArena;
class FeatureSet;
class NeedsSearch;
class Rng;
class SeededData;
struct Algorithm;
struct CoverageRow;
struct DataPlan;
struct ErrorModel;
struct FactorRow;
struct Hypothesis;
struct LargeJudgement;
struct ProbeOrder;
struct Ties;
struct WorkloadShape;

using TwinChange = void (*)(Draft&, Rng&);
using Settings = std::vector<std::pair<Attribute, double>>;

/// What a family's findings may say of sizes, the plainest first.
struct SizeVocabulary {
  /// These may have any bound, one value, or a remainder.
  std::vector<Attribute> sizes;
  /// These only a lower bound.
  std::vector<Attribute> totals;
  /// Those of the sizes whose odd factors may matter too.
  std::vector<Attribute> factored;
  /// Conditions between two attributes.
  std::vector<std::string> relations;
  /// Those of the sizes and totals that say more than how large a case is, as a stride does.
  std::vector<Attribute> features;
};

struct DrawStrategy {
  virtual std::vector<FactorRow> factors(Op op) const = 0;
  /// Those that some case of the op can have, in their order.
  virtual std::vector<Extension> extensions(Op /*op*/) const { return {}; }
  /// A valid case of the request's op, with packed and aligned tensors.
  virtual Case draw(Chooser& choose) const = 0;
  /// Orders of a tensor's axes in memory: the case's own, then any other that has a name.
  virtual std::vector<Dims> layouts(const Case& problem, Role role) const = 0;

  /// What programs really run, and the classes into which libraries part such cases. They make the op's regions.
  virtual std::vector<WorkloadShape> workloads(Op op) const = 0;
  virtual std::vector<std::vector<std::string>> classes(Op op) const = 0;
  /// Between them, these have every dtype, layout and option with which programs run the workload.
  virtual std::vector<FeatureSet> real_variants(Op op, const WorkloadShape& workload) const = 0;
  /// Any mix of those.
  virtual FeatureSet draw_variant(Op op, Rng& rng) const = 0;
  /// What the sized cases of one op may take in a pass, by ProjectStrategy::estimated_seconds.
  virtual double seconds_for_cover(Op op) const = 0;
  /// Sizes at the limits of indices and tables. Every pass has each once.
  virtual std::vector<WorkloadShape> extremes(Op op, Rng& rng) const = 0;
  /// With the levels that the workload's own shape has.
  virtual FeatureSet features_of(const WorkloadShape& workload, FeatureSet features) const = 0;
  /// Makes the features those of a small case with the window of the layer whose turn it is, if the family has layers.
  virtual std::optional<WorkloadShape> aim_at_layer(FeatureSet& features, uint64_t turn, Rng& rng) const = 0;

  /// The sizes that a claim gives the largest of. A tensor is grown by the first few, so the outermost come first.
  virtual std::vector<Attribute> main_sizes(Op op) const = 0;

  /// Moves plain features towards those that a narrow kernel takes. `varied` is an ordinary draw to borrow from.
  virtual void aim_at_narrow_kernel(FeatureSet& features, const FeatureSet& varied, Rng& rng) const = 0;
  /// How many refusals in a row show that a backend does not take an op.
  virtual int most_refusals() const = 0;
  /// Changes of the family's own keys, any of which a cache might overlook.
  virtual std::vector<TwinChange> twin_changes(const Case& problem) const = 0;
  virtual Probe twin_probe() const = 0;
  /// Whether some elements of an input follow from others.
  virtual bool has_tied_inputs(Op op) const = 0;
  /// The features that a run should cover, beyond those of every family.
  virtual std::vector<CoverageRow> coverage() const = 0;
  /// Whether a case with the first of these features cannot have the second.
  virtual bool rules_out(std::string_view first, std::string_view second) const = 0;
  /// Constraints on the family's own attributes, for the cases of run_usual_method.
  virtual std::string_view usual_cases() const = 0;
};

struct ShrinkStrategy {
  /// What the family's own keys add to a case's complexity.
  virtual double complexity(const Case& problem) const = 0;
  /// The values that switch each of its features off, and those that only make one plainer.
  virtual Settings defaults(Op op) const = 0;
  virtual Settings plainer_values() const = 0;
  /// The same ones, in the same order, for all cases of one rank that have the same steps.
  virtual std::vector<SizeLever> levers(const Case& problem) const = 0;
  virtual void add_size_edits(std::vector<Edit>& edits, const Case& problem) const = 0;
};

struct ProjectStrategy {
  virtual bool can_project(const Case& problem) const = 0;
  /// Whether judging the case in full would take more than a few tenths of a second.
  virtual bool is_slow_in_full(const Case& problem) const = 0;
  /// The nearest case that the exact probe can be projected on. Nothing if the rounding probe is projected instead.
  virtual std::optional<Case> exact_variant(const Case& problem) const = 0;
  virtual Ties ties(const Case& problem, const DataPlan& plan, const ProbeOrder& order) const = 0;
  /// Keeps what it needs of the inputs, which the run may destroy, and gives the check to make after it.
  virtual std::function<LargeJudgement()> prepare_check(const SeededData& memory, const Case& problem,
                                                        const DataPlan& plan, const ProbeOrder& order,
                                                        const Algorithm& algorithm) const = 0;
  /// Whether less than the whole output is needed on the host to judge it.
  virtual bool can_check_on_device(const Case& problem) const = 0;
  /// As prepare_check, but the check gives nothing if it has a doubt. The arguments must outlive it.
  virtual std::function<std::optional<LargeJudgement>()> prepare_device_check(const DeviceArena& memory,
                                                                              const Case& problem, const DataPlan& plan,
                                                                              const ProbeOrder& order,
                                                                              const Algorithm& algorithm) const = 0;
  /// About how long a tuned kernel and these checks take on one core.
  virtual double estimated_seconds(const Case& problem) const = 0;
  /// What that check takes beside the tensors.
  virtual double working_bytes(const Case& problem) const = 0;
};

struct ExplainStrategy {
  /// Tries each feature that a failure may need, in the order in which a finding lists them. Its sizes come after.
  virtual void find_needs(NeedsSearch& search) const = 0;
  virtual SizeVocabulary size_vocabulary() const = 0;
  /// Ways to make a case larger that no lever has, such as by another axis.
  virtual std::vector<Growth> growths(const Case& problem) const = 0;
  /// Edits that each put all the terms of the case's sums along one axis, the plainest last.
  virtual std::vector<Edit> sum_gatherings(const Case& problem) const = 0;
  /// The usual mistakes, the likeliest first.
  virtual std::vector<Hypothesis> hypotheses(const Case& problem) const = 0;
  /// The attributes in which a finding may say that an earlier call differs.
  virtual std::vector<Attribute> cache_keys() const = 0;
  virtual bool is_on_border(const Dims& output_shape, const Dims& at) const = 0;
};

struct Strategy {
  const DrawStrategy& drawing;
  const ShrinkStrategy& shrinking;
  const ProjectStrategy& projecting;
  const ExplainStrategy& explaining;
  const ErrorModel& errors;
};

const Strategy& strategy_of(FamilyId family);
inline const Strategy& strategy_of(Op op) { return strategy_of(family_id(op)); }

}  // namespace kerncheck
