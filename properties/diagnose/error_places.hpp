#pragma once

#include "properties/diagnose/experiments.hpp"

namespace kerncheck {

/// Where in the output the wrong elements lie, such as "6 of 24 elements, all in y[:, 2, 3:5]". Empty if there are
/// none.
std::string error_places(const FailingTrial& failing);

}  // namespace kerncheck
