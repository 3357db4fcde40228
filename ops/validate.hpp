#pragma once

#include <fmt/core.h>

#include "core/errors.hpp"
#include "ops/case.hpp"

namespace kerncheck {

/// Throws an InputError that names the key and the cause, unless the case is valid.
void validate(const Case& problem);

bool is_valid(const Case& problem);

/// The product of the extents that are not 0, which cannot overflow. The limits on a tensor's size apply to this.
double elements_but_for_empty_axes(const Dims& shape);

// For the families' own rules.

template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

void validate_size(std::string_view what, const Dims& shape);

}  // namespace kerncheck
