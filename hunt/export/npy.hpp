#pragma once

#include "ops/case.hpp"

namespace kerncheck {

/// The dtype itself; for bf16 and c32, which NumPy lacks, the next wider one.
DType npy_dtype(DType dtype);

/// A .npy file of version 1.0, in row-major order, with elements of npy_dtype(dtype).
std::string npy_bytes(const Values& values, const Dims& shape, DType dtype);

}  // namespace kerncheck
