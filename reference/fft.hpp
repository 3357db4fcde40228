#pragma once

#include "ops/case.hpp"
#include "reference/wide_values.hpp"

namespace kerncheck::reference {

/// The definition of the three FFT ops: a DFT along each axis in turn.
/// Like NumPy, c2r ignores what makes its input not Hermitian.
WideValues fft(const Case& problem, const Values& x);

}  // namespace kerncheck::reference
