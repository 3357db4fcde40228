#pragma once

#include "ops/case.hpp"

namespace kerncheck {

/// One line for people, without the op and without defaults: `x c128[1,1,2]  w c128[1,1,2]  beta=1 ...`.
std::string case_summary(const Case& problem);

/// One name if every tensor has it (the precision for r2c and c2r), else `x=u8,w=f16,y=f32`.
std::string dtype_summary(const Case& problem);

/// With the fewest digits that identify a value of `dtype`.
std::string scalar_text(Scalar value, DType dtype = DType::f64);

}  // namespace kerncheck
