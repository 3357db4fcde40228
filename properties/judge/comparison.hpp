#pragma once

#include "properties/judge/allowance.hpp"

namespace kerncheck {

/// Holds each element of an output to its allowance. For `least_score`, see Judge::judge.
Judgement compare_output(DType dtype, const Values& got, const reference::WideValues& exact,
                         const Allowances& allowances, const Algorithm& algorithm, double least_score);

}  // namespace kerncheck
