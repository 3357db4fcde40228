#pragma once

#include "core/json.hpp"
#include "ops/case.hpp"

namespace kerncheck {

/// Reads and validates a case. Throws an InputError that names the key and the cause.
Case case_from_json(const Json& object);
Case parse_case(std::string_view text);

/// The canonical form: every default filled in. case_from_json gives the same case back.
Json case_to_json(const Case& problem);

}  // namespace kerncheck
