#pragma once

#include "ops/case.hpp"

namespace kerncheck {

/// The layer of a problem such as `mb50ic64ih56oc64kh3ph1n"name"`, in f32. Throws InputError.
Case parse_benchdnn_problem(std::string_view text, bool is_transposed);

}  // namespace kerncheck
