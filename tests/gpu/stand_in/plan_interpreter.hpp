#pragma once

#include "tests/gpu/stand_in/machine.hpp"

namespace kerncheck::stand_in {

/// What a plan's JSON does not say.
struct PlanArithmetic {
  bool uses_tensor_cores = false;
  /// Whether relu keeps a NaN.
  bool propagates_nan = false;
  bool reduces_in_output_type = false;
  bool compiles_at_run_time = false;
  int64_t winograd_tile = 0;
  int64_t workspace_bytes = 0;
  /// The ways in which a knob splits each sum, and the workspace that this adds.
  int64_t splits = 1;
  int64_t workspace_for_splits = 0;
};

/// Computes what an execution plan's JSON describes. `pointers` are device addresses, by tensor id.
void interpret_plan(const std::string& plan_json, const std::map<int64_t, void*>& pointers, PlanArithmetic arithmetic);

}  // namespace kerncheck::stand_in
