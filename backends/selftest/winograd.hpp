#pragma once

#include "backends/selftest/compute.hpp"

namespace kerncheck::selftest {

/// A 2-D convolution or one of its gradients, with no stride or dilation, by F(outputs x outputs, taps x taps).
/// Transformed tiles are stored in `tile_dtype`.
RealKernel by_winograd(int64_t outputs, int64_t taps, std::optional<DType> tile_dtype = {});

}  // namespace kerncheck::selftest
