#pragma once

#include "ops/domain.hpp"

namespace kerncheck {

/// A text for each region, with `plain` in place of the defaults that it stands for. None if the domain is every case.
std::vector<std::string> domain_summary(const Domain& domain);

}  // namespace kerncheck
