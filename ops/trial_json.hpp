#pragma once

#include "core/json.hpp"
#include "ops/trial.hpp"

namespace kerncheck {

/// Reads a bare case, a record (`case`, `inputs`, `expected`), or a finding from a report.
Trial trial_from_json(const Json& object);
Json trial_to_json(const Trial& trial);

Json values_to_json(const Values& values, DType dtype);
Json operands_to_json(const Case& problem, const Operands& operands);

}  // namespace kerncheck
