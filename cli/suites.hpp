#pragma once

#include "suites/trial_file.hpp"

namespace kerncheck {

/// The file of that name if there is one, else a built-in suite.
TrialFile read_suite(const std::string& name_or_path);

std::vector<std::string> built_in_suites();

/// Gives each case this dtype (a complex case, its precision) and this batch, where they are given.
void rescale_suite(TrialFile& suite, std::optional<DType> dtype, std::optional<int64_t> batch);

}  // namespace kerncheck
