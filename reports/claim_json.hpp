#pragma once

#include "reports/json_node.hpp"
#include "reports/records/report.hpp"

namespace kerncheck {

/// The record, and under `text` its lines for people.
Json claim_to_json(const Claim& claim, const Environment& run);

/// None for a report that is older than claims.
std::optional<Claim> read_claim(const JsonNode& object);

}  // namespace kerncheck
