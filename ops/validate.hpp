#pragma once

#include "ops/case.hpp"

namespace kerncheck {

/// Throws an InputError that names the key and the cause, unless the case is valid.
void validate(const Case& problem);

bool is_valid(const Case& problem);

}  // namespace kerncheck
