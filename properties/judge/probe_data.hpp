#pragma once

#include <functional>

#include "ops/algorithm.hpp"
#include "ops/trial.hpp"
#include "properties/judge/random_values.hpp"
#include "properties/judge/value_range.hpp"

// The data of each probe. docs/judge.md says why it is what it is.
namespace kerncheck {

/// Whether the probe's data is small integers.
constexpr bool has_whole_numbers(Probe probe) { return probe == Probe::exact || probe == Probe::non_finite; }
/// Whether it is one of those that a case gets only on some data seeds, or only where the others leave a gap.
constexpr bool is_value_probe(Probe probe) { return probe >= Probe::sparse; }
/// Whether its data is scaled towards an end of the range.
constexpr bool is_range_probe(Probe probe) {
  return probe == Probe::saturated || probe == Probe::large || probe == Probe::tiny || probe == Probe::subnormal;
}

/// Inputs that keep the values which they have under another seed, so that one plan serves for both seeds.
struct HeldInputs {
  Roles roles;
  uint64_t seed = 0;

  bool operator==(const HeldInputs&) const = default;
};

struct ProbeOrder {
  Probe probe = Probe::exact;
  uint64_t seed = 0;
  /// The exact probe keeps every partial sum exact in it.
  DType accumulator = DType::f32;
  bool hermitian = true;
  /// Whether the same-sign probe may have zeros, and values far from 1.
  bool takes_any_scale = false;
  /// For a range probe.
  Passage passage;
  /// Only for the rounding probe, whose distributions do not depend on the seed.
  HeldInputs held;

  bool operator==(const ProbeOrder&) const = default;
};

/// The order, with nothing held, that gives the role the same values.
ProbeOrder order_for(ProbeOrder order, Role role);

/// The order for a small case, and for a value probe of any case. It is the same for algorithms that can have the same
/// data.
ProbeOrder probe_order(const Trial& trial, Probe probe, const Algorithm& algorithm, bool hermitian);

/// How each tensor's values are drawn.
struct DataPlan {
  ByRole<Distribution> distributions;
  /// The share of one factor's elements that are not made 0.
  Role thinned = Role::w;
  double density = 1;
};

DataPlan data_plan(const Case& problem, const ProbeOrder& order, bool for_projection);
uint64_t data_key(const ProbeOrder& order);

/// Multiplies one tensor by a large power of two and divides the other by it, if both types have the range. That
/// changes no rounding, so only a kernel with a threshold, or with an f16 on its way, can tell.
void scale_apart(const Case& problem, uint64_t seed, const std::array<Role, 2>& roles, DataPlan& plan);

/// Whether one element of the input can be a NaN, and the output can show it.
bool can_hold_nan(const Case& problem, Role role);

/// Whether the probe can tell anything about the case.
bool probe_applies(const Case& problem, Probe probe, const Algorithm& algorithm);

/// The value probes that the trial's case gets on its data seed. Which one a seed asks for does not depend on the case,
/// so a failure keeps its probe while it shrinks.
std::vector<Probe> value_probes(const Trial& trial, const Algorithm& algorithm);

/// The probes of a trial that is judged in full, in the order in which they run.
std::vector<Probe> probes_of(const Trial& trial, const Algorithm& algorithm, bool with_non_finite);
/// How many of those come before the one run that is a repeat. Ordinary data shows best whether two runs differ.
size_t probes_before_repeat(const std::vector<Probe>& probes);

Operands probe_data(const Case& problem, const ProbeOrder& order);

/// Finite values for the output that are not 0, to show whether a kernel reads or skips it.
Values finite_old_output(const Case& problem);

}  // namespace kerncheck
