#pragma once

#include "ops/case.hpp"

namespace kerncheck {

/// The case as one line of JSON, without the keys that have their default. It reads back as the same case.
std::string suite_line(const Case& problem);

/// Equal for two cases that differ only in their names, or in how they were spelled.
std::string case_identity(const Case& problem);

}  // namespace kerncheck
