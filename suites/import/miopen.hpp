#pragma once

#include "suites/import/workload.hpp"

namespace kerncheck {

bool looks_like_miopen(std::string_view text);

/// Reads the MIOpenDriver commands in a log or a script.
void read_miopen(std::string_view text, const std::string& source, Workload& workload);

}  // namespace kerncheck
