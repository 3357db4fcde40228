#pragma once

#include "reports/json_node.hpp"
#include "reports/records/report.hpp"

// The `environment` that reports of every kind have.
namespace kerncheck {

Json environment_to_json(const Environment& environment);

/// With what the report has of it under other keys.
Environment read_environment(const JsonNode& report, std::string_view key = "environment");
/// From an environment, or an entry of `backends`.
Description read_backend_description(const JsonNode& object);

/// The value of one of its keys, for a message.
std::string setting_text(const Json& value);

}  // namespace kerncheck
