#pragma once

#include "ops/case.hpp"

// The work that a case stands for, by the usual conventions, whatever an algorithm really does.
namespace kerncheck {

/// Real operations: 2 for each tap of a real convolution, padding included, and 5 n log2 n for a complex FFT.
double nominal_flops(const Case& problem);

/// Each tensor once, and an output that is also read twice.
double nominal_bytes(const Case& problem);

}  // namespace kerncheck
