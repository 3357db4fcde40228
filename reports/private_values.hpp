// Keeps the values of --backend-env and --against-env out of reports.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"

namespace kerncheck {

/// The settings of a command line, also those whose option is mistyped or was not repeated.
std::vector<std::string> settings_among(const std::vector<std::string>& words);

/// A command line for a shell, with only the names of the settings whose values are not shown.
std::string shown_command(const std::vector<std::string>& words);

/// Three hex digits that stand for all the values that are not shown, or nothing if there are none. They tell nearly
/// any two runs apart, and are far too few to tell a key or a password by.
std::string digest_of_values(std::vector<std::string> settings);

/// A report of a release that stored the values, as this one would have written it. None for a report without any.
std::optional<Json> without_private_values(const Json& report);

}  // namespace kerncheck
