#pragma once

#include <functional>

#include "ops/algorithm.hpp"
#include "ops/trial.hpp"
#include "properties/judge/random_values.hpp"

// The data of each probe. docs/judge.md says why it is what it is.
namespace kerncheck {

struct ProbeOrder {
  Probe probe = Probe::exact;
  uint64_t seed = 0;
  /// The exact probe keeps every partial sum exact in it.
  DType accumulator = DType::f32;
  bool hermitian = true;
  /// Whether the same-sign probe may have zeros, and values far from 1.
  bool takes_any_scale = false;

  bool operator==(const ProbeOrder&) const = default;
};

/// The order for a small case. It is the same for algorithms that can have the same data.
ProbeOrder probe_order(const Trial& trial, Probe probe, const Algorithm& algorithm, bool hermitian);

/// How each tensor's values are drawn.
struct DataPlan {
  ByRole<Distribution> distributions;
  /// The share of one factor's elements that are not made 0.
  Role thinned = Role::w;
  double density = 1;
};

/// For a projection, the exact probe also keeps every output exact in its own type.
DataPlan data_plan(const Case& problem, const ProbeOrder& order, bool for_projection);
uint64_t data_key(const ProbeOrder& order);

/// Where c2r's half spectrum holds both an element and its mirror image, which must be conjugates, calls
/// `visit(the later's offset, the earlier's)`, by `steps`. An element may be its own image.
void for_each_mirror_pair(const Case& problem, const Dims& steps, const std::function<void(int64_t, int64_t)>& visit);

/// Whether the probe can tell anything about the case.
bool probe_applies(const Case& problem, Probe probe, DType accumulator);

Operands probe_data(const Case& problem, const ProbeOrder& order);

/// Finite values for the output that are not 0, to show whether a kernel reads or skips it.
Values finite_old_output(const Case& problem);

/// The largest power of two, at most 1, of which alpha and beta are multiples. 0 if they need more than a few bits.
double scalar_grid(const Conv& conv);

}  // namespace kerncheck
