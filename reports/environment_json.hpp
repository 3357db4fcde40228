#pragma once

#include "reports/json_node.hpp"
#include "reports/records/report.hpp"

// The `environment` that reports of every kind have.
namespace kerncheck {

Json environment_to_json(const Environment& environment);

/// Without the backend's domain, which may name what only a later release knows.
Environment read_environment(const JsonNode& stored);

/// The value of one of its keys, for a message.
std::string setting_text(const Json& value);

}  // namespace kerncheck
