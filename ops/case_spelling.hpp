#pragma once

#include "core/typed_numbers.hpp"
#include "ops/case.hpp"

namespace kerncheck {

/// Our name for a key as someone wrote it: `x_shape` for `X Shape`, and `dtype.x` for `x_dtype`. Throws an InputError
/// about `what` if there is none.
std::string respell_key(std::string_view what, std::string_view key);
std::optional<std::string> find_case_key(std::string_view key);

/// Like case_from_json, for a case that a person or a spreadsheet wrote: it takes common spellings, numbers and lists
/// as text, and null for a key that is not given.
Case case_as_spelled(const Json& object, DecimalMark mark = DecimalMark::unknown);

}  // namespace kerncheck
